package manifest

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	strictjson "sigs.k8s.io/json"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

// UnknownField is the message of Decode's warning about a field that the type lacks.
const UnknownField = "unknown field, which the API server drops or refuses"

// Decode fills an empty API object with the API server's own decoder. A value of the wrong type is an error, and an
// unknown field is a warning. Both are left out, and the rest is still decoded. Faults in status are not reported,
// because kubectl apply drops it.
func (d *Document) Decode(into runtime.Object) gcpprovider.Findings {
	s := faultSearch{empty: into}
	valid := s.keepValid("", d.root, func(value any) any { return value })
	if err := strictjson.UnmarshalCaseSensitivePreserveInts(encode(valid), into); err != nil {
		s.report("", err.Error(), false)
	}
	return s.findings
}

// The decoder names only the first value of a wrong type, and not its index or key. A faultSearch finds them all by
// decoding smaller and smaller parts of the object.
type faultSearch struct {
	empty    runtime.Object
	findings gcpprovider.Findings
}

// keepValid returns n's value without the parts that do not decode. wrap builds an object that holds only its
// argument, at n's path.
func (s *faultSearch) keepValid(path string, n node, wrap func(any) any) any {
	unknown, err := s.try(wrap(n.value))
	if !unknown && err == nil {
		return n.value
	}
	switch n.value.(type) {
	case map[string]any:
		valid := map[string]any{}
		if _, err := s.try(wrap(valid)); err != nil {
			break
		}
		for key, child := range n.children() {
			wrapChild := func(value any) any { return wrap(map[string]any{key: value}) }
			if unknown, _ := s.try(wrapChild(nil)); !unknown {
				valid[key] = s.keepValid(Join(path, key), child, wrapChild)
			} else if key != "creationTimestamp" || child.value != nil { // Older API servers printed this null in every template.
				s.report(Join(path, key), UnknownField+s.spellingAdvice(key, wrapChild), true)
			}
		}
		return valid
	case []any:
		valid := []any{}
		if _, err := s.try(wrap(valid)); err != nil {
			break
		}
		for index, child := range n.children() {
			valid = append(valid, s.keepValid(n.childPath(path, index), child, func(value any) any { return wrap([]any{value}) }))
		}
		return valid
	}
	s.report(path, describeDecodeError(path, err), false)
	return nil
}

func (s *faultSearch) try(object any) (hasUnknownField bool, err error) {
	unknown, err := strictjson.UnmarshalStrict(encode(object), s.empty.DeepCopyObject(), strictjson.DisallowUnknownFields)
	return len(unknown) > 0, err
}

// spellingAdvice names the field that differs from key only in letter case. encoding/json ignores case, and gives
// the field's real name when it refuses a value.
func (s *faultSearch) spellingAdvice(key string, wrap func(any) any) string {
	fitsNoField := [][]bool{{true}}
	if refusal, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(encode(wrap(fitsNoField)), s.empty.DeepCopyObject())); ok {
		if name := refusal.Field[strings.LastIndex(refusal.Field, ".")+1:]; strings.EqualFold(name, key) {
			return "; spell it " + name
		}
	}
	return ""
}

func (s *faultSearch) report(path, message string, warning bool) {
	if path != "status" && !strings.HasPrefix(path, "status.") {
		s.findings = append(s.findings, gcpprovider.Finding{Path: path, Message: message, Warning: warning})
	}
}

func describeDecodeError(path string, err error) string {
	if _, ok := errors.AsType[*time.ParseError](err); ok || strings.HasSuffix(path, "Timestamp") {
		return "must be a time like 2006-01-02T15:04:05Z"
	}
	wrongType, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return "is not valid: " + err.Error()
	}
	switch wrongType.Type.Kind() {
	case reflect.String:
		if wrongType.Value == "object" && strings.Contains(path, "annotations[") {
			return "must be text; to write YAML in an annotation, put | after its key"
		}
		return "must be text; put a number, true, false, yes or no in quotes"
	case reflect.Bool:
		return "must be true or false, without quotes"
	case reflect.Struct, reflect.Map:
		return "must be a map"
	case reflect.Slice:
		return `must be a list (each entry starts with "- ")`
	case reflect.Float32, reflect.Float64:
		return "must be a number, without quotes"
	}
	return "must be a whole number in range, without quotes"
}
