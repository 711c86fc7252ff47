package gcpprovider

import (
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	machinev1 "github.com/openshift/api/machine/v1beta1"
)

// leaves lists the kind of each scalar, and of each list or map on the way to it, by its JSON path.
func leaves(path, containers string, t reflect.Type, found map[string]string) {
	switch t.Kind() {
	case reflect.Pointer:
		leaves(path, containers, t.Elem(), found)
	case reflect.Slice, reflect.Map:
		leaves(path, containers+t.Kind().String()+" of ", t.Elem(), found)
	case reflect.Struct:
		for _, field := range Fields(t) {
			leaves(strings.TrimPrefix(path+"."+field.Name, "."), containers, field.Type, found)
		}
	default:
		found[path] = containers + t.Kind().String()
	}
}

// An update of OpenShift's module can add a field, which must then be added to InstanceSpec.
func TestEveryFieldOfOpenShiftsTypeIsDecoded(t *testing.T) {
	theirs, ours := map[string]string{}, map[string]string{}
	leaves("", "", reflect.TypeFor[machinev1.GCPMachineProviderSpec](), theirs)
	leaves("", "", reflect.TypeFor[providerSpec](), ours)
	for path := range ours {
		if !InProviderSpec(path) {
			delete(ours, path)
		}
	}
	if diff := cmp.Diff(theirs, ours); diff != "" || len(ours) < 40 {
		t.Errorf("%d fields; OpenShift's (-) and ours (+) differ:\n%s", len(ours), diff)
	}
}

func TestExtraSpecExtendsListEntriesByPosition(t *testing.T) {
	type disk struct {
		Image string `json:"image"`
		Extra int    `json:"extra"`
	}
	var spec struct {
		Disks []disk `json:"disks"`
	}
	tree, _ := readJSON([]byte(`{"disks": [{"image": "a", "extra": 1}, {"image": "b"}, {"image": "c"}]}`))
	d := newDecoder()
	d.value("", tree, reflect.ValueOf(&spec).Elem())
	d.extraSpec("disks: [{}, {extra: 2}]", reflect.ValueOf(&spec).Elem())
	if diff := cmp.Diff([]disk{{"a", 0}, {"b", 2}, {"c", 0}}, spec.Disks); diff != "" {
		t.Error(diff)
	}
	if len(d.findings) != 1 || d.findings[0].Path != "disks[0].extra" || !d.findings[0].Warning {
		t.Errorf("want one warning, of the field in the provider spec; got %s", d.findings)
	}
}
