package gcpprovider

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	machinev1 "github.com/openshift/api/machine/v1beta1"
)

var fieldsByType sync.Map

// Fields returns the fields of a struct as JSON sees them: under their JSON names, and with inlined structs flattened.
func Fields(t reflect.Type) []reflect.StructField {
	if known, ok := fieldsByType.Load(t); ok {
		return known.([]reflect.StructField)
	}
	var fields []reflect.StructField
	for field := range t.Fields() {
		field.Name, _, _ = strings.Cut(field.Tag.Get("json"), ",")
		if field.Name != "" {
			fields = append(fields, field)
		} else if field.Anonymous {
			for _, inlined := range Fields(field.Type) {
				inlined.Index = slices.Concat(field.Index, inlined.Index)
				fields = append(fields, inlined)
			}
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}

func fieldNamed(t reflect.Type, name string) (reflect.StructField, bool) {
	for _, field := range Fields(t) {
		if field.Name == name {
			return field, true
		}
	}
	return reflect.StructField{}, false
}

// elementType returns what a pointer or a list holds, or else t itself.
func elementType(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return t
}

// indexOrKey matches a list's index, or a map's key and all that follows it.
var indexOrKey = regexp.MustCompile(`\[\d+\]|\[.*`)

// SchemaPath turns the path of a value, such as disks[0].labels[team], into that of its field, disks.labels.
func SchemaPath(path string) string { return indexOrKey.ReplaceAllString(path, "") }

// InProviderSpec reports whether OpenShift's type has the field at path.
func InProviderSpec(path string) bool {
	t := reflect.TypeFor[machinev1.GCPMachineProviderSpec]()
	for name := range strings.SplitSeq(SchemaPath(path), ".") {
		field, ok := fieldNamed(t, name)
		if !ok {
			return false
		}
		t = elementType(field.Type)
	}
	return true
}

// TopField returns the first name in a path.
func TopField(path string) string { return path[:strings.IndexAny(path+".", ".[")] }
