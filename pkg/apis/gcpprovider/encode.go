package gcpprovider

import (
	"encoding/json"
	"reflect"

	"sigs.k8s.io/yaml"

	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// ExtraSpecAnnotation is the key of the annotation that holds the fields which OpenShift's provider spec lacks.
const ExtraSpecAnnotation = AnnotationPrefix + optionExtraSpec

// A Setting is a field of a spec that is set.
type Setting struct {
	// Path is like disks[1].storagePool.
	Path  string
	Field reflect.StructField
	Value reflect.Value
}

// Settings returns every field of spec that is set, at any depth. A group or list comes before the fields in it.
func Settings(spec *infrav1.InstanceSpec) []Setting { return settingsIn("", reflect.ValueOf(spec)) }

func settingsIn(path string, value reflect.Value) (settings []Setting) {
	switch value = reflect.Indirect(value); value.Kind() {
	case reflect.Slice:
		for i := range value.Len() {
			settings = append(settings, settingsIn(indexPath(path, i), value.Index(i))...)
		}
	case reflect.Struct:
		for _, field := range Fields(value.Type()) {
			at, inner := fieldPath(path, field.Name), value.FieldByIndex(field.Index)
			empty := (inner.Kind() == reflect.Slice || inner.Kind() == reflect.Map) && inner.Len() == 0
			if !inner.IsZero() && !empty {
				settings = append(append(settings, Setting{at, field, inner}), settingsIn(at, inner)...)
			}
		}
	}
	return settings
}

// Encode is the inverse of Parse. It returns the JSON of a provider spec with the fields that OpenShift's type has, and
// the others as the text of ExtraSpecAnnotation, which is empty if there are none.
func Encode(spec *Spec) (raw []byte, extraSpec string) {
	whole, _ := json.Marshal(spec) // API types always encode, and so do their parts below.
	tree, _ := readJSON(whole)
	own, extra := splitObject("", reflect.TypeFor[Spec](), tree.(map[string]any))
	own["apiVersion"], own["kind"] = apiVersions[0], providerSpecKind
	raw, _ = json.Marshal(own)
	if len(extra) == 0 {
		return raw, ""
	}
	text, _ := yaml.Marshal(extra)
	return raw, string(text)
}

// splitObject divides the JSON of a struct of type t between the provider spec and the annotation.
func splitObject(path string, t reflect.Type, object map[string]any) (own, extra map[string]any) {
	own, extra = map[string]any{}, map[string]any{}
	for name, value := range object {
		field, _ := fieldNamed(t, name)
		at, element := fieldPath(path, name), elementType(field.Type)
		switch entries, isList := value.([]any); {
		case !InProviderSpec(at), at == modelField && value != infrav1.Spot:
			extra[name] = value
		case element.Kind() != reflect.Struct:
			own[name] = value
		case isList:
			var rest []map[string]any
			if own[name], rest = splitList(at, element, entries); len(rest) > 0 {
				extra[name] = rest
			}
		default:
			var rest map[string]any
			if own[name], rest = splitObject(at, element, value.(map[string]any)); len(rest) > 0 {
				extra[name] = rest
			}
		}
	}
	return own, extra
}

// splitList keeps an empty entry in the annotation only where a later one needs its position.
func splitList(path string, t reflect.Type, entries []any) (own, extra []map[string]any) {
	used := 0
	for i, entry := range entries {
		first, rest := splitObject(path, t, entry.(map[string]any))
		own, extra = append(own, first), append(extra, rest)
		if len(rest) > 0 {
			used = i + 1
		}
	}
	return own, extra[:used]
}
