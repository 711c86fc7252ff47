package emulator

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// This file encodes replies. Google's generated MarshalJSON methods are slow, because they encode a
// value again at each level of nesting, and they cannot apply a field mask. This encoder also
// flattens embedded structs, so a stored resource can be Google's type plus private state.

type wireField struct {
	name, goName string
	index        []int
	typ          reflect.Type
	quoted       bool
}

type wireType struct {
	fields []*wireField
	byName map[string]*wireField
	forced []int // It is the index of the ForceSendFields field.
}

var wireTypes sync.Map

func wireTypeOf(t reflect.Type) *wireType {
	if known, ok := wireTypes.Load(t); ok {
		return known.(*wireType)
	}
	w := &wireType{byName: map[string]*wireField{}}
	w.collect(t, nil)
	wireTypes.Store(t, w)
	return w
}

// collect adds a struct's fields. An outer field hides an embedded one of the same JSON name.
func (w *wireType) collect(t reflect.Type, at []int) {
	var embedded []reflect.StructField
	for f := range t.Fields() {
		f.Index = slices.Concat(at, f.Index)
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name == "<plural>" {
			// An aggregated list names its items after their kind, which a generic type's tag cannot do.
			name = plural(kindName(f.Type))
		}
		switch {
		case f.Anonymous && f.IsExported():
			embedded = append(embedded, f)
		case f.Name == "ForceSendFields":
			w.forced = f.Index
		case name != "" && name != "-" && w.byName[name] == nil:
			field := &wireField{name, f.Name, f.Index, f.Type, strings.Contains(options, "string")}
			w.fields, w.byName[name] = append(w.fields, field), field
		}
	}
	for _, f := range embedded {
		w.collect(f.Type, f.Index)
	}
}

func plural(noun string) string {
	if stem, ok := strings.CutSuffix(noun, "y"); ok {
		return stem + "ies"
	}
	if strings.HasSuffix(noun, "s") {
		return noun + "es"
	}
	return noun + "s"
}

// mask is a parsed fields parameter. A nil mask keeps everything.
type mask map[string]mask

func parseMask(text string) (mask, bool) {
	if text == "" {
		return nil, true
	}
	m := mask{}
	rest, ok := m.parseList(strings.ReplaceAll(text, " ", ""))
	return m, ok && rest == ""
}

func (m mask) parseList(text string) (string, bool) {
	for {
		rest, ok := m.parseItem(text)
		if !ok || !strings.HasPrefix(rest, ",") {
			return rest, ok
		}
		text = rest[1:]
	}
}

func (m mask) parseItem(text string) (string, bool) {
	end := strings.IndexAny(text, ",/.()")
	if end < 0 {
		end = len(text)
	}
	name, rest := text[:end], text[end:]
	if rest == "" || rest[0] == ',' || rest[0] == ')' {
		m[name] = nil
		return rest, name != ""
	}
	inner, seen := m[name]
	if inner == nil {
		inner = mask{}
	}
	if !seen {
		m[name] = inner
	}
	if rest[0] != '(' {
		return inner.parseItem(rest[1:])
	}
	rest, ok := inner.parseList(rest[1:])
	rest, closed := strings.CutPrefix(rest, ")")
	return rest, ok && closed
}

func (m mask) keeps(name string) (mask, bool) {
	if m == nil {
		return nil, true
	}
	if inner, ok := m[name]; ok {
		return inner, true
	}
	inner, ok := m["*"]
	return inner, ok
}

var rawMessage = reflect.TypeFor[json.RawMessage]()

func elementOf(t reflect.Type) reflect.Type {
	for t != rawMessage && (t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice) {
		t = t.Elem()
	}
	return t
}

// unknownField returns a name in the mask that the type lacks.
func (m mask) unknownField(t reflect.Type) string {
	t = elementOf(t)
	for _, name := range slices.Sorted(maps.Keys(m)) {
		unknown := name
		switch {
		case t.Kind() == reflect.Map:
			unknown = m[name].unknownField(t.Elem())
		case name == "*" || t == rawMessage:
			continue
		case t.Kind() == reflect.Struct && wireTypeOf(t).byName[name] != nil:
			unknown = m[name].unknownField(wireTypeOf(t).byName[name].typ)
		}
		if unknown != "" {
			return unknown
		}
	}
	return ""
}

func appendJSON(out []byte, v reflect.Value, m mask) []byte {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		if v.IsNil() {
			return append(out, "null"...)
		}
		return appendJSON(out, v.Elem(), m)
	case reflect.Struct:
		return appendStruct(out, v, m)
	case reflect.Map:
		return appendMap(out, v, m)
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			return append(out, v.Bytes()...)
		}
		out = append(out, '[')
		for i := range v.Len() {
			out = appendJSON(separate(out), v.Index(i), m)
		}
		return append(out, ']')
	}
	scalar, _ := json.Marshal(v.Interface()) // A string, number or boolean always encodes.
	return append(out, scalar...)
}

// separate appends a comma, unless the next value is the first of its object or array.
func separate(out []byte) []byte {
	if last := out[len(out)-1]; last != '{' && last != '[' {
		return append(out, ',')
	}
	return out
}

func appendStruct(out []byte, v reflect.Value, m mask) []byte {
	w := wireTypeOf(v.Type())
	var forced []string
	if w.forced != nil {
		if names := v.FieldByIndex(w.forced); names.Len() > 0 {
			forced = names.Interface().([]string)
		}
	}
	out = append(out, '{')
	for _, f := range w.fields {
		inner, kept := m.keeps(f.name)
		if !kept {
			continue
		}
		value := v.FieldByIndex(f.index)
		if isEmpty(value) && !slices.Contains(forced, f.goName) {
			continue
		}
		out = append(separate(out), `"`+f.name+`":`...)
		if f.quoted {
			out = append(appendJSON(append(out, '"'), value, nil), '"')
		} else {
			out = appendJSON(out, value, inner)
		}
	}
	return append(out, '}')
}

func isEmpty(v reflect.Value) bool {
	if v.Kind() == reflect.Slice || v.Kind() == reflect.Map {
		return v.Len() == 0
	}
	return v.IsZero()
}

func appendMap(out []byte, v reflect.Value, m mask) []byte {
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	out = append(out, '{')
	for _, key := range keys {
		if inner, kept := m.keeps(key.String()); kept {
			out = appendJSON(append(appendJSON(separate(out), key, nil), ':'), v.MapIndex(key), inner)
		}
	}
	return append(out, '}')
}

func encode(value any, m mask) []byte { return appendJSON(nil, reflect.ValueOf(value), m) }

func sameJSON(a, b any) bool { return string(encode(a, nil)) == string(encode(b, nil)) }

// clone copies one of Google's types deeply. Strings stay shared.
func clone[T any](value *T) *T {
	copyDeeply(reflect.ValueOf(&value).Elem())
	return value
}

func copyDeeply(v reflect.Value) {
	if !v.CanSet() || v.IsZero() {
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		fresh := reflect.New(v.Type().Elem())
		fresh.Elem().Set(v.Elem())
		v.Set(fresh)
		copyDeeply(fresh.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			copyDeeply(v.Field(i))
		}
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		for i := range v.Len() {
			copyDeeply(v.Index(i))
		}
	case reflect.Map:
		fresh := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			fresh.SetMapIndex(key, value)
		}
		v.Set(fresh)
	}
}
