package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/drift"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// VM says what a Machine's VM is, which need not be what its spec asks for now.
type VM struct {
	Zone        string `json:"zone"`
	MachineType string `json:"machineType"`
	// ProvisioningModel is Standard, Spot, Preemptible, or another as the spec spells it. It is missing if only the spec
	// could tell, and has been edited since.
	ProvisioningModel string `json:"provisioningModel,omitempty"`
	// Image is the boot disk's. It is missing if the spec's disks are not those that the VM was built with.
	Image string `json:"image,omitempty"`
}

// VMGroup counts VMs that are alike. The times are those at which their Machines were created.
type VMGroup struct {
	VM
	Count  int       `json:"count"`
	Oldest time.Time `json:"oldest"`
	Newest time.Time `json:"newest"`
}

// GroupVMs returns the VMs that those Machines have, with the oldest group first.
func GroupVMs(all []*Machine) []VMGroup {
	groups, at := []VMGroup{}, map[VM]int{}
	known := specHashes{}
	for _, m := range slices.SortedStableFunc(slices.Values(all), func(a, b *Machine) int { return a.Created.Compare(b.Created) }) {
		if !m.hasVM() {
			continue
		}
		vm := m.vm(known)
		if _, seen := at[vm]; !seen {
			at[vm], groups = len(groups), append(groups, VMGroup{VM: vm, Oldest: m.Created.UTC()})
		}
		group := &groups[at[vm]]
		group.Count, group.Newest = group.Count+1, m.Created.UTC()
	}
	return groups
}

func (m *Machine) hasVM() bool {
	reason := condition.Reason(m.condition(m.readiness).Reason)
	return m.VMState != "" && !m.Failed() && reason != condition.ReasonInstanceLost && reason != condition.ReasonPreempted
}

// specHashes saves work, since the Machines of a set share few specs.
type specHashes map[*gcpprovider.Spec]map[string]string

func (m *Machine) vm(known specHashes) VM {
	vm := VM{ProvisioningModel: infrav1.Standard}
	vm.Zone, vm.MachineType = m.ZoneAndType()
	if m.interruptible {
		vm.ProvisioningModel = infrav1.Spot
	}
	spec := m.Description().Spec
	if spec == nil {
		return vm
	}
	if known[spec] == nil {
		known[spec] = drift.FieldHashes(spec)
	}
	// Without a record, nothing says that the spec has been edited.
	record := cmp.Or(m.Description().OwnRecord(), &records.Instance{})
	applied := maps.Clone(record.Applied)
	if applied != nil {
		drift.Migrate(applied, known[spec], spec)
	}
	asBuilt := func(field string) bool {
		return applied == nil || applied[field] == known[spec][field] && !slices.Contains(record.Differs, field)
	}

	const model = "provisioningModel"
	switch {
	case m.interruptible && spec.Preemptible && asBuilt("preemptible"):
		vm.ProvisioningModel = "Preemptible"
	case m.interruptible, strings.Contains(record.Fallback, infrav1.Fallback{ProvisioningModel: infrav1.Standard}.String()):
	case asBuilt(model) && !gcpprovider.Interruptible(spec):
		vm.ProvisioningModel = cmp.Or(spec.ProvisioningModel, infrav1.Standard)
	case !asBuilt(model) && applied[model] != "":
		vm.ProvisioningModel = ""
	}
	if len(spec.Disks) > 0 && asBuilt(drift.Disks) {
		boot := slices.IndexFunc(spec.Disks, func(disk infrav1.Disk) bool { return disk.Boot })
		vm.Image = spec.Disks[max(boot, 0)].Image
	}
	return vm
}
