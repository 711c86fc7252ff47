package manifest

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

// UnknownField is the message of Decode's warning about a field that the type lacks.
const UnknownField = "unknown field, which the API server drops or refuses"

// Decode fills an API type, as the API server would. Each value of the wrong
// type is an error and each unknown field a warning, with paths from the
// object's root; they are left out, and the rest is still decoded. Faults in
// status, which kubectl apply drops, are not reported.
func (d *Document) Decode(into any) gcpprovider.Findings {
	var f filter
	encoded, err := json.Marshal(f.keep("", d.root, reflect.TypeOf(into)))
	if err == nil {
		err = json.Unmarshal(encoded, into)
	}
	if err != nil {
		f.report("", err.Error(), false)
	}
	return f.findings
}

// filter keeps the part of a tree that fits a Go type.
type filter struct{ findings gcpprovider.Findings }

func (f *filter) report(path, message string, warning bool) {
	if path != "status" && !strings.HasPrefix(path, "status.") {
		f.findings = append(f.findings, gcpprovider.Finding{Path: path, Message: message, Warning: warning})
	}
}

func (f *filter) keep(path string, n *node, t reflect.Type) any {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if n.shape == scalar && n.value == nil {
		return nil
	}
	opaque := reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
	switch kind := t.Kind(); {
	case !opaque && n.shape == object && (kind == reflect.Struct || kind == reflect.Map):
		return f.keepEntries(path, n, t)
	case !opaque && n.shape == list && kind == reflect.Slice:
		items := make([]any, len(n.children))
		for i, item := range n.children {
			items[i] = f.keep(n.pathOf(path, i), item.node, t.Elem())
		}
		return items
	}
	tree := n.tree()
	encoded, _ := json.Marshal(tree) // holds only JSON's own types
	if err := json.Unmarshal(encoded, reflect.New(t).Interface()); err == nil {
		return tree
	} else if t == reflect.TypeFor[metav1.Time]() {
		f.report(path, "must be a time like 2006-01-02T15:04:05Z", false)
	} else if opaque {
		f.report(path, "is not valid: "+err.Error(), false)
	} else {
		f.report(path, "must be "+expected(t), false)
	}
	return nil
}

func (f *filter) keepEntries(path string, n *node, t reflect.Type) map[string]any {
	entries := map[string]any{}
	if t.Kind() == reflect.Map {
		for i, entry := range n.children {
			entries[entry.key] = f.keep(n.pathOf(path, i), entry.node, t.Elem())
		}
		return entries
	}
	fields := fieldTypes(t)
	for i, entry := range n.children {
		if fieldType, known := fields[entry.key]; known {
			entries[entry.key] = f.keep(n.pathOf(path, i), entry.node, fieldType)
			continue
		}
		// Older API servers printed this null in every template.
		if entry.key == "creationTimestamp" && entry.node.value == nil {
			continue
		}
		message := UnknownField
		for name := range fields {
			if strings.EqualFold(name, entry.key) {
				message += "; spell it " + name
			}
		}
		f.report(n.pathOf(path, i), message, true)
	}
	return entries
}

func fieldTypes(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct:
			maps.Copy(fields, fieldTypes(field.Type))
		case name != "" && name != "-":
			fields[name] = field.Type
		}
	}
	return fields
}

func expected(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "text; put a number, true, false, yes or no in quotes"
	case reflect.Bool:
		return "true or false, without quotes"
	case reflect.Struct, reflect.Map:
		return "a map"
	case reflect.Slice:
		return `a list (each entry starts with "- ")`
	case reflect.Float32, reflect.Float64:
		return "a number, without quotes"
	}
	return "a whole number in range, without quotes"
}
