package drift

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

var specType = reflect.TypeFor[gcpprovider.Spec]()

// FieldSet is the version of this release's set of fields. A record keeps the version that its VM was built with.
var FieldSet = newestField(specType)

// effects holds the effect of an edit by the key of the field's hash.
var effects = func() map[string]Effect {
	table := map[string]Effect{LoadBalancer: InPlace}
	for _, field := range gcpprovider.Fields(specType) {
		if key, hashed := hashKey(field); hashed {
			table[key] = Effect(field.Tag.Get("edit"))
		}
	}
	return table
}()

func hashKey(field reflect.StructField) (string, bool) {
	key := cmp.Or(field.Tag.Get("hash"), field.Name)
	return key, key != "-"
}

func since(field reflect.StructField) int {
	// A test checks that the tag is a number.
	version, _ := strconv.Atoi(cmp.Or(field.Tag.Get("since"), "0"))
	return version
}

func newestField(t reflect.Type) (version int) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice:
		return newestField(t.Elem())
	case reflect.Struct:
		for _, field := range gcpprovider.Fields(t) {
			version = max(version, since(field), newestField(field.Type))
		}
	}
	return version
}

// Sorted returns a shallow copy of spec in which each list whose order does not matter is sorted.
func Sorted(spec *gcpprovider.Spec) *gcpprovider.Spec {
	sorted := *spec
	for _, set := range []*[]string{&sorted.Tags, &sorted.TargetPools, &sorted.ResourcePolicies} {
		*set = slices.Compact(slices.Sorted(slices.Values(*set)))
	}
	sorted.Metadata = slices.SortedStableFunc(slices.Values(spec.Metadata), func(a, b infrav1.MetadataItem) int {
		return cmp.Compare(a.Key, b.Key)
	})
	return &sorted
}

// FieldHashes returns eight hex digits for each top-level field that is set. It leaves out the fields that are newer
// than fieldSet, because the release that built the VM ignored them. Unset, zero and empty values hash alike.
//
// The hashes are stored in records, so they must never change between releases.
func FieldHashes(spec *gcpprovider.Spec, fieldSet int) map[string]string {
	hashes := map[string]string{}
	value := reflect.ValueOf(Sorted(spec)).Elem()
	for _, field := range gcpprovider.Fields(specType) {
		key, hashed := hashKey(field)
		if !hashed || since(field) > fieldSet {
			continue
		}
		if tree := canonical(value.FieldByIndex(field.Index), fieldSet); tree != nil {
			// Maps, lists and scalars always encode.
			encoded, _ := json.Marshal(tree)
			sum := sha256.Sum256(encoded)
			hashes[key] = hex.EncodeToString(sum[:4])
		}
	}
	return hashes
}

// canonical returns value as a JSON tree without zero or newer fields, or nil if nothing is left.
func canonical(value reflect.Value, fieldSet int) any {
	if value.IsZero() {
		return nil
	}
	switch value.Kind() {
	case reflect.Pointer:
		if address, ok := reflect.TypeAssert[*infrav1.AddressSource](value); ok {
			// Records hold the hash of an address as its annotation spells it.
			return address.String()
		}
		return canonical(value.Elem(), fieldSet)
	case reflect.Struct:
		entries := map[string]any{}
		for _, field := range gcpprovider.Fields(value.Type()) {
			if tree := canonical(value.FieldByIndex(field.Index), fieldSet); tree != nil && since(field) <= fieldSet {
				entries[field.Name] = tree
			}
		}
		if len(entries) == 0 {
			return nil
		}
		return entries
	case reflect.Slice:
		if value.Len() == 0 {
			return nil
		}
		entries := make([]any, value.Len())
		for i := range entries {
			entries[i] = canonical(value.Index(i), fieldSet)
		}
		return entries
	case reflect.Map:
		if value.Len() == 0 {
			return nil
		}
	}
	return value.Interface()
}
