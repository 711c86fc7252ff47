package instance

import (
	"maps"
	"slices"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/drift"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// No valid spec has a longer list, or a longer key, label or tag in one. The labels of all disks count as one list.
const mostEntries, longestEntry = 256, 128

// wantedEntries lists the labels, tags, metadata keys and load balancers that the spec asks for.
func (r *reconcile) wantedEntries() records.Managed {
	spec := r.machine.Spec
	if spec == nil {
		return records.Managed{}
	}
	var keys []string
	for _, entry := range spec.Metadata {
		keys = append(keys, entry.Key)
	}
	pools := slices.DeleteFunc(slices.Clone(spec.TargetPools), func(pool string) bool { return !names.Valid(pool) })
	wanted := records.Managed{
		Labels: bounded(slices.Collect(maps.Keys(spec.Labels)), mostEntries), Tags: bounded(spec.Tags, mostEntries),
		Metadata: bounded(keys, mostEntries), TargetPools: bounded(pools, mostEntries),
	}
	if r.hashes[drift.LoadBalancer] != "" && names.Valid(r.machine.Membership.Group) {
		wanted.InstanceGroups = []string{r.machine.Membership.Group}
	}
	room := mostEntries
	for i, disk := range spec.Disks {
		labels := bounded(slices.Collect(maps.Keys(disk.Labels)), room)
		setEntries(&wanted, drift.EntryKey(drift.DiskLabels, i), labels)
		room -= len(labels)
	}
	return wanted
}

// bounded keeps a record valid and small enough to save, although the spec of an adopted VM may be invalid.
func bounded(items []string, most int) []string {
	items = slices.DeleteFunc(union(items, nil), func(item string) bool { return len(item) > longestEntry })
	return items[:min(len(items), most)]
}

// noteDiskLabels lists the keys of the disks' labels in a record that has only their hashes.
func (r *reconcile) noteDiskLabels() {
	for i := range r.machine.Spec.Disks {
		if key := drift.EntryKey(drift.DiskLabels, i); r.record.Managed.DiskLabels[i] == nil && r.applied(drift.Disks) && r.applied(key) {
			setEntries(&r.record.Managed, key, entriesOf(r.wantedEntries(), key))
		}
	}
}

// listOf returns the list that belongs to a field of the VM as a whole, or nil if it has none.
func listOf(m *records.Managed, field string) *[]string {
	return map[string]*[]string{
		drift.Labels: &m.Labels, drift.Tags: &m.Tags, drift.Metadata: &m.Metadata,
		drift.TargetPools: &m.TargetPools, drift.LoadBalancer: &m.InstanceGroups, drift.ResourcePolicies: &m.DiskPolicies,
	}[field]
}

// entriesOf returns the entries that belong to the field with that key.
func entriesOf(m records.Managed, key string) []string {
	if field, index := drift.SplitKey(key); field == drift.DiskLabels {
		return m.DiskLabels[index]
	} else if list := listOf(&m, field); list != nil {
		return *list
	}
	return nil
}

// setEntries replaces the entries of the field with that key, if it is one that has any.
func setEntries(m *records.Managed, key string, entries []string) {
	field, index := drift.SplitKey(key)
	switch list := listOf(m, field); {
	case list != nil:
		*list = entries
	case field != drift.DiskLabels:
	case len(entries) > 0:
		m.DiskLabels = with(m.DiskLabels, index, entries)
	default:
		delete(m.DiskLabels, index)
	}
}
