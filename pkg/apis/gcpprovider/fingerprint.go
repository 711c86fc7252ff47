package gcpprovider

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
)

// InPlace reports whether an edit to a field, named as in Fingerprints, is
// applied to a running VM. Any other edit needs a new Machine.
func InPlace(field string) bool {
	switch field {
	case "labels", "tags", "gcpMetadata", "targetPools", "deletionProtection":
		return true
	}
	return false
}

// Fingerprints returns a hash of eight hex digits for each top-level field of
// the spec that is set, and for each option that shapes the VM, under its
// annotation's short name. Unset, zero and empty hash alike, and so do sets in
// any order. The hashes are stored on Machines and never change between releases.
func Fingerprints(spec *Spec, options Options) map[string]string {
	sorted := *spec
	sorted.Tags, sorted.TargetPools = sortedSet(spec.Tags), sortedSet(spec.TargetPools)
	sorted.Metadata = slices.DeleteFunc(slices.Clone(spec.Metadata), func(item *machinev1.GCPMetadata) bool { return item == nil })
	slices.SortStableFunc(sorted.Metadata, func(a, b *machinev1.GCPMetadata) int { return strings.Compare(a.Key, b.Key) })

	prints := map[string]string{}
	add := func(name string, value reflect.Value) {
		if form := canonical(value); form != nil {
			encoded, _ := json.Marshal(form) // holds only maps, lists and scalars
			sum := sha256.Sum256(encoded)
			prints[name] = hex.EncodeToString(sum[:4])
		}
	}
	fields := reflect.ValueOf(sorted)
	for _, field := range jsonFields(fields.Type()) {
		if field.name != "apiVersion" && field.name != "kind" && field.name != "metadata" {
			add(field.name, fields.FieldByIndex(field.index))
		}
	}
	add(optionInternalAddress, reflect.ValueOf(options.InternalAddress.annotation()))
	add(optionExternalAddress, reflect.ValueOf(options.ExternalAddress.annotation()))
	add(optionResourcePolicies, reflect.ValueOf(sortedSet(options.ResourcePolicies)))
	add(optionReservation, reflect.ValueOf(options.Reservation))
	return prints
}

func (a AddressSource) annotation() string {
	if a.Pool != "" {
		return "pool:" + a.Pool
	}
	return a.Name
}

// canonical returns value as a JSON tree without zero fields, or nil if nothing
// is left, so that a field which a later API adds leaves the hashes as they are.
func canonical(value reflect.Value) any {
	switch value.Kind() {
	case reflect.Pointer:
		if value.IsNil() {
			return nil
		}
		return canonical(value.Elem())
	case reflect.Struct:
		set := map[string]any{}
		for _, field := range jsonFields(value.Type()) {
			if form := canonical(value.FieldByIndex(field.index)); form != nil {
				set[field.name] = form
			}
		}
		if len(set) == 0 {
			return nil
		}
		return set
	case reflect.Slice:
		if value.Len() == 0 {
			return nil
		}
		entries := make([]any, value.Len())
		for i := range entries {
			entries[i] = canonical(value.Index(i))
		}
		return entries
	case reflect.Map:
		if value.Len() == 0 {
			return nil
		}
	}
	if value.IsZero() {
		return nil
	}
	return value.Interface()
}
