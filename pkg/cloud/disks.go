package cloud

import (
	"context"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// OpenShift's stock role allows only disks.setLabels, whose fingerprint needs disks.get.
var (
	disksGet          = declare("disks.get", reads, "compute.disks.get")
	disksResize       = declare("disks.resize", writes, "compute.disks.resize")
	disksUpdate       = declare("disks.update", writes, "compute.disks.update")
	disksSetLabels    = declare("disks.setLabels", writes, "compute.disks.setLabels")
	disksAddPolicy    = declare("disks.addResourcePolicies", writes, "compute.disks.addResourcePolicies", "compute.resourcePolicies.use")
	disksRemovePolicy = declare("disks.removeResourcePolicies", writes, "compute.disks.removeResourcePolicies")
)

// DiskState is what can change about a disk that is in use.
type DiskState struct {
	DiskSettings
	Labels           map[string]string
	LabelFingerprint string
	// Policies are the links of its resource policies.
	Policies []string
}

// DiskSettings are a disk's size and performance. In a change, zero leaves a setting as it is.
type DiskSettings struct{ SizeGB, IOPS, Throughput int64 }

// ReadDisk reads a disk in the VM's zone.
func (c *Client) ReadDisk(ctx context.Context, vm names.Instance, name string) (DiskState, error) {
	const fields = "sizeGb,provisionedIops,provisionedThroughput,labels,labelFingerprint,resourcePolicies"
	disk, err := do(ctx, c, disksGet, locationOf(vm), c.api().Disks.Get(vm.Project, vm.Zone, name).Fields(fields))
	if err != nil {
		return DiskState{}, err
	}
	return DiskState{
		DiskSettings: DiskSettings{SizeGB: disk.SizeGb, IOPS: disk.ProvisionedIops, Throughput: disk.ProvisionedThroughput},
		Labels:       disk.Labels, LabelFingerprint: disk.LabelFingerprint, Policies: disk.ResourcePolicies,
	}, nil
}

// SetDiskLabels replaces all the labels of a disk in the VM's zone, and waits.
func (c *Client) SetDiskLabels(ctx context.Context, vm names.Instance, name string, labels map[string]string, fingerprint string) error {
	body := &compute.ZoneSetLabelsRequest{Labels: labels, LabelFingerprint: fingerprint, ForceSendFields: []string{"Labels"}}
	return c.writeAndWait(ctx, disksSetLabels, locationOf(vm), sending(c.api().Disks.SetLabels(vm.Project, vm.Zone, name, body)))
}

// AddDiskPolicy attaches a resource policy to a disk in the VM's zone, and waits. Google takes one in each call.
func (c *Client) AddDiskPolicy(ctx context.Context, vm names.Instance, name, policy string) error {
	body := &compute.DisksAddResourcePoliciesRequest{ResourcePolicies: []string{policy}}
	return c.writeAndWait(ctx, disksAddPolicy, locationOf(vm), sending(c.api().Disks.AddResourcePolicies(vm.Project, vm.Zone, name, body)))
}

// RemoveDiskPolicy detaches a resource policy from a disk in the VM's zone, and waits.
func (c *Client) RemoveDiskPolicy(ctx context.Context, vm names.Instance, name, policy string) error {
	body := &compute.DisksRemoveResourcePoliciesRequest{ResourcePolicies: []string{policy}}
	remove := c.api().Disks.RemoveResourcePolicies(vm.Project, vm.Zone, name, body)
	return c.writeAndWait(ctx, disksRemovePolicy, locationOf(vm), sending(remove))
}

// ResizeDisk grows a disk of any type in the VM's zone, and waits.
func (c *Client) ResizeDisk(ctx context.Context, vm names.Instance, name string, sizeGB int64) error {
	resize := c.api().Disks.Resize(vm.Project, vm.Zone, name, &compute.DisksResizeRequest{SizeGb: sizeGB})
	return c.writeAndWait(ctx, disksResize, locationOf(vm), sending(resize))
}

// UpdateDisk changes a Hyperdisk in the VM's zone, and waits.
func (c *Client) UpdateDisk(ctx context.Context, vm names.Instance, name string, change DiskSettings) error {
	var paths []string
	include := func(path string, value int64) int64 {
		if value != 0 {
			paths = append(paths, path)
		}
		return value
	}
	disk := &compute.Disk{
		Name:                  name,
		SizeGb:                include("sizeGb", change.SizeGB),
		ProvisionedIops:       include("provisionedIops", change.IOPS),
		ProvisionedThroughput: include("provisionedThroughput", change.Throughput),
	}
	update := c.api().Disks.Update(vm.Project, vm.Zone, name, disk).Paths(paths...)
	return c.writeAndWait(ctx, disksUpdate, locationOf(vm), sending(update))
}
