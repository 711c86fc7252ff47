package emulator

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
)

// object is a JSON object as it was sent. Unlike Google's Go types, it tells an absent field from a zero or a null.
type object = map[string]any

// parseObject reads a body that parseCall has already accepted, or that the emulator has encoded.
func parseObject(text []byte) object {
	var parsed object
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&parsed) // An empty body is an empty object.
	return parsed
}

// mergePatch applies a JSON merge patch (RFC 7386): objects merge, a null removes, and all else replaces.
func mergePatch(target, patch object) object {
	if target == nil {
		target = object{}
	}
	for name, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(target, name)
		case object:
			inner, _ := target[name].(object)
			target[name] = mergePatch(inner, value)
		default:
			target[name] = value
		}
	}
	return target
}

// decodeObject makes one of Google's types, in which ForceSendFields names the numbers and booleans that were sent as zero.
func decodeObject[W any](sent object) *W {
	decoded := new(W)
	text, _ := json.Marshal(sent) // It came from JSON, and fits the type.
	_ = json.Unmarshal(text, decoded)
	markZeros(reflect.ValueOf(decoded), sent)
	return decoded
}

func markZeros(v reflect.Value, sent any) {
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Slice:
		items, _ := sent.([]any)
		for i := range min(len(items), v.Len()) {
			markZeros(v.Index(i), items[i])
		}
	case reflect.Struct:
		fields, _ := sent.(object)
		w := wireTypeOf(v.Type())
		for _, f := range w.fields {
			switch value := v.FieldByIndex(f.index); fields[f.name].(type) {
			case bool, json.Number:
				if value.IsZero() && w.forced != nil {
					alwaysSend(v.FieldByIndex(w.forced).Addr().Interface().(*[]string), f.goName)
				}
			case object, []any:
				markZeros(value, fields[f.name])
			}
		}
	}
}

// alwaysSend makes replies show these fields even when they are zero.
func alwaysSend(forced *[]string, names ...string) {
	*forced = slices.Compact(slices.Sorted(slices.Values(slices.Concat(*forced, names))))
}

// orDefault returns a field's value, or its default if the request left it out.
func orDefault[N int64 | float64](value N, forced []string, name string, whenUnset N) N {
	if value == 0 && !slices.Contains(forced, name) {
		return whenUnset
	}
	return value
}

// changedFields returns those of the masks in which two resources differ. A zero equals an absent field.
func changedFields[W any](before, after *W, masks ...string) (changed []string) {
	plain := func(resource *W, only mask) string {
		return string(encode(decodeWithoutZeros[W](encode(resource, only)), nil))
	}
	for _, text := range masks {
		if only, _ := parseMask(text); plain(before, only) != plain(after, only) {
			changed = append(changed, text)
		}
	}
	return changed
}

func decodeWithoutZeros[W any](text []byte) *W {
	decoded := new(W)
	_ = json.Unmarshal(text, decoded) // The emulator has encoded it from this type.
	return decoded
}
