package gcpprovider

import (
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// flattened lists the groups of Google's request whose fields the spec has without the group.
var flattened = []string{"scheduling", "params", "initializeParams"}

// suggestExtraField says what to write in place of a key that the annotation extra-spec does not have at path, whose type is t.
func suggestExtraField(path, key string, t reflect.Type) string {
	if slices.Contains(flattened, key) {
		return "write the fields under it one level up, without " + key
	}
	var usable []string
	for _, field := range Fields(t) {
		if at := fieldPath(path, field.Name); !InProviderSpec(at) || at == modelField || len(extraPaths(at, field.Type)) > 0 {
			usable = append(usable, field.Name)
		}
	}
	if len(usable) > 0 && isNear(key, nearest(key, usable)) {
		return "the nearest known one is " + nearest(key, usable)
	}
	for _, other := range extraPaths("", reflect.TypeFor[infrav1.InstanceSpec]()) {
		if strings.HasSuffix(strings.ToLower("."+other), "."+strings.ToLower(key)) {
			return "its place is " + other
		}
	}
	if len(usable) == 0 {
		return "remove it"
	}
	return "the fields here are " + strings.Join(usable, ", ")
}

// isNear reports whether a word could be a slip for the known one.
func isNear(word, known string) bool {
	return len(word) <= 2*len(known) && levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(known)) <= max(len(known)/4, 2)
}

// PolicyAnnotationLike returns the one of PolicyAnnotations that key is, or is a misspelling of. It returns "" if there is none.
func PolicyAnnotationLike(key string) string {
	domain, name, _ := strings.Cut(key, "/")
	meant := nearest(AnnotationPrefix+name, PolicyAnnotations)
	if isNear(domain+"/", AnnotationPrefix) && isNear(name, strings.TrimPrefix(meant, AnnotationPrefix)) {
		return meant
	}
	return ""
}

// extraPaths lists the fields under path, whose type is t, that only the annotation can set.
func extraPaths(path string, t reflect.Type) (paths []string) {
	if t.Kind() == reflect.Slice {
		path += "[0]"
	}
	if t = elementType(t); t.Kind() == reflect.Struct {
		for _, field := range Fields(t) {
			at := fieldPath(path, field.Name)
			if !InProviderSpec(at) {
				paths = append(paths, at)
			}
			paths = append(paths, extraPaths(at, field.Type)...)
		}
	}
	return paths
}
