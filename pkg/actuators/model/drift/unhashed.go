package drift

import (
	"reflect"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

// UnhashedDifferences returns the JSON names of the fields that have no hash and differ between two specs.
func UnhashedDifferences(a, b *gcpprovider.Spec) (differing []string) {
	if a == b {
		return nil
	}
	for _, field := range gcpprovider.Fields(specType) {
		value := func(spec *gcpprovider.Spec) any {
			return canonical(reflect.ValueOf(spec).Elem().FieldByIndex(field.Index))
		}
		if _, hashed := hashKey(field); !hashed && !reflect.DeepEqual(value(a), value(b)) {
			differing = append(differing, field.Name)
		}
	}
	return differing
}
