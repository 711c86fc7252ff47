// Package drift compares the spec that a VM was given with the spec that is wanted now, and says what each
// difference calls for. The controller and gcectl plan both use it.
//
// Its table of fields is read from these tags on the fields of gcpprovider.Spec:
//
//	edit:"replace"  The Effect of an edit. Every top-level field has this tag. A field of a list's entries that has
//	                it gets a hash of its own for each entry, such as disks[0].sizeGb.
//	hash:"NAME"     The key of the field's hash, if that is not its JSON name. With "-" the field has no hash.
//	scarce:"true"   The field narrows the hosts that can run the VM, so a stockout says nothing about other values.
package drift

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// Effect says what an edit of a field calls for.
type Effect string

const (
	// None means that the VM is right as it is.
	None Effect = "none"
	// InPlace means that the controller changes the existing VM.
	InPlace Effect = "inPlace"
	// Replace means that only a new machine gets the new value.
	Replace Effect = "replace"
)

// The keys of the hashes of the fields that change in place. Those of a disk go through EntryKey.
const (
	Labels             = "labels"
	Tags               = "tags"
	Metadata           = "gcpMetadata"
	TargetPools        = "targetPools"
	DeletionProtection = "deletionProtection"
	DiskSize           = Disks + ".sizeGb"
	DiskIOPS           = Disks + ".provisionedIops"
	DiskThroughput     = Disks + ".provisionedThroughput"
	DiskLabels         = Disks + ".labels"
	// ResourcePolicies changes in place only as far as the policies are for disks, which a spec does not show. The engine
	// notes any other edit in the record: see records.Instance.NeedsReplacement.
	ResourcePolicies = "resource-policies"
	// LoadBalancer is no field of the spec. It stands for a control-plane VM's instance group and backend service.
	LoadBalancer = "loadBalancer"
)

// The keys of some fields that need a new machine.
const (
	MachineType     = "machineType"
	ServiceAccounts = "serviceAccounts"
	// Disks stands for all that cannot change about the disks.
	Disks = "disks"
)

// VM is one side of a comparison.
type VM struct {
	// Hashes holds what FieldHashes returned.
	Hashes map[string]string
	// Project and Zone say where the VM is or would be, whether or not its spec names the project.
	Project, Zone string
	// Disks, if both sides have them, tell a disk that can grow from one that cannot. A record holds only their hashes.
	Disks []infrav1.Disk
}

// Difference is a field whose hashes differ.
type Difference struct {
	// Field is the key of the hash.
	Field  string
	Effect Effect
}

// Compare returns the differences between a VM as it is and as it is wanted, sorted by field.
func Compare(stored, wanted VM) []Difference {
	if maps.Equal(stored.Hashes, wanted.Hashes) {
		return nil
	}
	var differences []Difference
	keys := slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(stored.Hashes)), maps.Keys(wanted.Hashes))))
	for _, key := range slices.Compact(keys) {
		effect, known := EffectOf(key)
		field, index := SplitKey(key)
		list := gcpprovider.TopField(key)
		switch {
		case !known, stored.Hashes[key] == wanted.Hashes[key]:
		// Entries are matched by position, which means nothing once the list itself has been edited.
		case list != key && stored.Hashes[list] != wanted.Hashes[list]:
		// These two have defaults, and writing a default out or leaving it out again changes nothing.
		case key == "projectID" && stored.Project == wanted.Project:
		case key == "region" && names.RegionOf(stored.Zone) == names.RegionOf(wanted.Zone):
		case field == DiskSize && index < min(len(stored.Disks), len(wanted.Disks)) &&
			!CanGrow(stored.Disks[index].SizeGB, wanted.Disks[index]):
			differences = append(differences, Difference{Field: key, Effect: Replace})
		default:
			differences = append(differences, Difference{Field: key, Effect: effect})
		}
	}
	return differences
}

// EffectOf returns the effect of an edit to the field whose hash has that key, and whether there is such a field.
func EffectOf(key string) (Effect, bool) {
	effect, hashed := effects[gcpprovider.SchemaPath(key)]
	return effect, hashed
}

// KeyOf returns the key of the hash that covers the value at a path, such as disks[0].type, unless the tag hash names another.
func KeyOf(path string) string {
	list := gcpprovider.TopField(path)
	if entry, rest, _ := strings.Cut(path, "."); effects[list+"."+gcpprovider.TopField(rest)] != "" {
		return entry + "." + gcpprovider.TopField(rest)
	}
	return list
}

// EntryKey returns the key of a field, such as DiskSize, in one entry of its list.
func EntryKey(field string, index int) string {
	return strings.Replace(field, ".", "["+strconv.Itoa(index)+"].", 1)
}

// SplitKey undoes EntryKey. Any other key is returned as it is.
func SplitKey(key string) (field string, index int) {
	_, rest, _ := strings.Cut(key, "[")
	digits, _, _ := strings.Cut(rest, "]")
	number, _ := strconv.ParseUint(digits, 10, 16)
	return gcpprovider.SchemaPath(key), int(number)
}
