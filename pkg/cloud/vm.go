package cloud

import (
	"context"
	"maps"
	"slices"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// Metadata is left out: user data would be nearly all of each reply.
const (
	vmFields = "name,id,status,labels,machineType,deletionProtection," +
		"scheduling(preemptible,provisioningModel),networkInterfaces(networkIP,accessConfigs(natIP))"
	vmListFields = "nextPageToken,items(" + vmFields + ")"
)

// VM holds the few fields of an instance that we keep in memory. It is shared, so never change one.
type VM struct {
	Name   string
	ID     uint64
	Status string
	Labels map[string]string
	// MachineType is the short name.
	MachineType        string
	Interruptible      bool
	DeletionProtection bool
	// The addresses are those of the first interface.
	InternalIP  string
	ExternalIPs []string
}

// Stopped reports whether the VM has stopped or is stopping, as it also is while being deleted.
func (v *VM) Stopped() bool {
	return slices.Contains([]string{"PENDING_STOP", "STOPPING", "DEPROVISIONING", "STOPPED", "TERMINATED"}, v.Status)
}

func summarize(instance *compute.Instance) *VM {
	if instance == nil {
		return nil
	}
	vm := &VM{
		Name:               instance.Name,
		ID:                 instance.Id,
		Status:             instance.Status,
		Labels:             instance.Labels,
		MachineType:        names.LastSegment(instance.MachineType),
		DeletionProtection: instance.DeletionProtection,
	}
	if scheduling := instance.Scheduling; scheduling != nil {
		vm.Interruptible = scheduling.Preemptible || scheduling.ProvisioningModel == "SPOT"
	}
	if len(instance.NetworkInterfaces) > 0 {
		first := instance.NetworkInterfaces[0]
		vm.InternalIP = first.NetworkIP
		for _, access := range first.AccessConfigs {
			if access.NatIP != "" {
				vm.ExternalIPs = append(vm.ExternalIPs, access.NatIP)
			}
		}
	}
	return vm
}

func (v *VM) equal(other *VM) bool {
	if v == nil || other == nil {
		return v == other
	}
	return v.ID == other.ID && v.Status == other.Status && v.MachineType == other.MachineType &&
		v.Interruptible == other.Interruptible && v.DeletionProtection == other.DeletionProtection &&
		v.InternalIP == other.InternalIP && slices.Equal(v.ExternalIPs, other.ExternalIPs) && maps.Equal(v.Labels, other.Labels)
}

// ReadVM reads a VM directly. It returns nil only if Google says that this very VM does not exist.
func (c *Client) ReadVM(ctx context.Context, key names.Instance) (*VM, error) {
	instance, err := c.getInstance(ctx, key, vmFields)
	return summarize(instance), err
}
