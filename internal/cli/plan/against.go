package plan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/gceactuator/gce-actuator/internal/manifest"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/drift"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

// Action says how an entry differs from the old manifests.
type Action string

const (
	Added     Action = "added"
	Changed   Action = "changed"
	Unchanged Action = "unchanged"
	Removed   Action = "removed"
)

// Effect says what becomes of a change.
type Effect string

const (
	// NoEffect changes leave existing VMs as they are, and call for no new ones.
	NoEffect Effect = "none"
	// InPlace changes reach what exists.
	InPlace Effect = "inPlace"
	// NewMachinesOnly changes leave existing VMs as they are.
	NewMachinesOnly Effect = "newMachinesOnly"
	// InPlaceOnMachines changes are to a template, and so for new Machines only,
	// but the same edit to an existing Machine is applied in place.
	InPlaceOnMachines Effect = "newMachinesOrEditInPlace"
	// InPlaceIfForDisks changes are to resource policies that the manifests lack. On an existing Machine, those for
	// disks are changed in place, and any other needs a new Machine.
	InPlaceIfForDisks Effect = "inPlaceIfForDisks"
	// Refused changes are to a field that is fixed once the object exists.
	Refused Effect = "refused"
)

// Change is one field that differs. Old or New is null where the field is unset.
type Change struct {
	Path   string          `json:"path"`
	Old    json.RawMessage `json:"old"`
	New    json.RawMessage `json:"new"`
	Effect Effect          `json:"effect"`
	// Reason says why a change to a GCECluster is refused.
	Reason string `json:"reason,omitempty"`

	// edit is what the controller makes of a change to a field of a VM's spec that has a hash.
	edit drift.Effect
	// unsure is set if that holds only for policies that are for disks.
	unsure bool
}

// Against returns entries with their actions and changes since old, followed by
// the entries that only old has.
func Against(entries, old []Entry) []Entry {
	identity := func(e Entry) [4]string { return [4]string{e.Kind, e.Namespace, e.Name, e.variant} }
	before, kept := map[[4]string]Entry{}, map[[4]string]bool{}
	for _, entry := range old {
		before[identity(entry)] = entry
	}
	marked := make([]Entry, 0, len(entries))
	object := func(e Entry) [4]string { return [4]string{e.Kind, e.Namespace, e.Name} }
	refused := map[[4]string]bool{}
	for _, entry := range entries {
		switch earlier, existed := before[identity(entry)]; {
		case entry.Action != "":
			// The API server refuses the whole edit, so all that the object has stays.
			refused[object(entry)] = true
		case !existed:
			entry.Action = Added
		default:
			kept[identity(entry)] = true
			entry.Action, entry.Changes = Unchanged, entry.changesSince(earlier)
			if len(entry.Changes) > 0 {
				entry.Action = Changed
			}
		}
		marked = append(marked, entry)
	}
	for _, entry := range old {
		if !kept[identity(entry)] && !refused[object(entry)] {
			entry.Action = Removed
			marked = append(marked, entry)
		}
	}
	return marked
}

func (e Entry) changesSince(earlier Entry) []Change {
	changes := changesBetween("", earlier.compared, e.compared)
	if e.desired != nil {
		return judgePart(changes, earlier, e)
	}
	if e.Instance != nil {
		changes = judgeVM(changes, earlier, e)
	}
	for i, change := range changes {
		changes[i].Effect = e.effect(change)
	}
	return changes
}

// reencode copies a value into another type by way of JSON. The API types that it is given always encode and fit.
func reencode(from, into any) {
	encoded, _ := json.Marshal(from)
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	_ = decoder.Decode(into)
}

// changesBetween descends into maps, and into lists of maps. Any other value changes as a whole.
func changesBetween(path string, old, current any) (changes []Change) {
	oldMap, wasMap := old.(map[string]any)
	currentMap, isMap := current.(map[string]any)
	oldList, _ := old.([]any)
	currentList, _ := current.([]any)
	switch {
	case reflect.DeepEqual(old, current):
	case wasMap || isMap:
		keys := slices.Concat(slices.Collect(maps.Keys(oldMap)), slices.Collect(maps.Keys(currentMap)))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			changes = append(changes, changesBetween(manifest.Join(path, key), oldMap[key], currentMap[key])...)
		}
	case len(oldList) == len(currentList) && len(oldList) > 0 && reflect.TypeOf(oldList[0]) == reflect.TypeOf(oldMap):
		for i := range oldList {
			changes = append(changes, changesBetween(fmt.Sprintf("%s[%d]", path, i), oldList[i], currentList[i])...)
		}
	default:
		return []Change{{Path: path, Old: shown(path, old), New: shown(path, current)}}
	}
	return changes
}

func shown(path string, value any) json.RawMessage {
	if key, ok := strings.CutPrefix(path, "gcpMetadata."); ok && gcpprovider.IsUserDataKey(key) && value != nil {
		value = redacted
	}
	encoded, _ := json.Marshal(value)
	return encoded
}
