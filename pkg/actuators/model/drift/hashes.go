package drift

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

var specType = reflect.TypeFor[gcpprovider.Spec]()

// effects holds the effect of an edit by the key of the field's hash, without any index.
var effects = func() map[string]Effect {
	table := map[string]Effect{LoadBalancer: InPlace}
	for _, field := range gcpprovider.Fields(specType) {
		if key, hashed := hashKey(field); hashed {
			table[key] = Effect(field.Tag.Get("edit"))
			for _, part := range ownHashFields(field.Type) {
				table[key+"."+part.Name] = Effect(part.Tag.Get("edit"))
			}
		}
	}
	return table
}()

func hashKey(field reflect.StructField) (string, bool) {
	key := cmp.Or(field.Tag.Get("hash"), field.Name)
	return key, key != "-"
}

// ownHashFields returns the fields of a list's entries that are hashed apart from the list.
func ownHashFields(list reflect.Type) (fields []reflect.StructField) {
	if list.Kind() == reflect.Slice && list.Elem().Kind() == reflect.Struct {
		for _, field := range gcpprovider.Fields(list.Elem()) {
			if hasOwnHash(field) {
				fields = append(fields, field)
			}
		}
	}
	return fields
}

func hasOwnHash(field reflect.StructField) bool { return field.Tag.Get("edit") != "" }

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

// FieldHashes returns eight hex digits for each field that is set and has the tag edit. Unset, zero and empty values
// hash alike, so a field that a later release adds is no edit of the machines that do not use it.
//
// The hashes are stored in records, so a change to them needs a step in Migrate.
func FieldHashes(spec *gcpprovider.Spec) map[string]string {
	hashes := map[string]string{}
	value := reflect.ValueOf(Sorted(spec)).Elem()
	for _, field := range gcpprovider.Fields(specType) {
		key, hashed := hashKey(field)
		whole := value.FieldByIndex(field.Index)
		tree := canonical(whole)
		if !hashed || tree == nil {
			continue
		}
		hashes[key] = hashOf(tree)
		for _, part := range ownHashFields(field.Type) {
			for i, entry := range whole.Seq2() {
				if tree := canonical(entry.FieldByIndex(part.Index)); tree != nil {
					hashes[EntryKey(key+"."+part.Name, int(i.Int()))] = hashOf(tree)
				}
			}
		}
	}
	return hashes
}

// Migrate rewrites stored hashes from when the sizes and labels of disks were part of the hash of disks. Such hashes are
// recognised by hashing the spec in that way, so they stay as they are while the disks are edited.
func Migrate(stored, wanted map[string]string, spec *gcpprovider.Spec) {
	for _, included := range [][]string{{DiskSize, DiskLabels}, {DiskLabels}} {
		if stored[Disks] == wanted[Disks] {
			return
		}
		split := map[string]string{Disks: wanted[Disks]}
		disks, _ := canonical(reflect.ValueOf(spec.Disks)).([]any)
		for i, disk := range spec.Disks {
			for _, part := range ownHashFields(reflect.TypeOf(spec.Disks)) {
				field, tree := Disks+"."+part.Name, canonical(reflect.ValueOf(disk).FieldByIndex(part.Index))
				if tree != nil && slices.Contains(included, field) {
					entry := map[string]any{part.Name: tree}
					others, _ := disks[i].(map[string]any)
					maps.Copy(entry, others)
					disks[i], split[EntryKey(field, i)] = entry, wanted[EntryKey(field, i)]
				}
			}
		}
		if stored[Disks] == hashOf(disks) {
			maps.Copy(stored, split)
		}
	}
}

// Scarcity joins the hashes of the fields that have the tag scarce.
func Scarcity(hashes map[string]string) (joined string) {
	for _, field := range gcpprovider.Fields(specType) {
		if key, _ := hashKey(field); field.Tag.Get("scarce") != "" {
			joined += hashes[key] + "/"
		}
	}
	return joined
}

func hashOf(tree any) string {
	// Maps, lists and scalars always encode.
	encoded, _ := json.Marshal(tree)
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:4])
}

// canonical returns value as a JSON tree without the fields that are zero or have their own hash, or nil if nothing is left.
func canonical(value reflect.Value) any {
	if value.IsZero() {
		return nil
	}
	switch value.Kind() {
	case reflect.String:
		if duration, ok := reflect.TypeAssert[infrav1.Duration](value); ok {
			// 1d and 24h are the same.
			return duration.Value().Seconds()
		}
	case reflect.Pointer:
		if address, ok := reflect.TypeAssert[*infrav1.AddressSource](value); ok {
			// Records hold the hash of an address as its annotation spells it.
			return address.String()
		}
		return canonical(value.Elem())
	case reflect.Struct:
		entries := map[string]any{}
		for _, field := range gcpprovider.Fields(value.Type()) {
			if tree := canonical(value.FieldByIndex(field.Index)); tree != nil && !hasOwnHash(field) {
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
			entries[i] = canonical(value.Index(i))
		}
		return entries
	case reflect.Map:
		if value.Len() == 0 {
			return nil
		}
	}
	return value.Interface()
}
