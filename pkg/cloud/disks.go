package cloud

import (
	"context"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// OpenShift's stock role allows none of these.
var (
	disksGet    = declare("disks.get", reads, "compute.disks.get")
	disksResize = declare("disks.resize", writes, "compute.disks.resize")
	disksUpdate = declare("disks.update", writes, "compute.disks.update")
)

// DiskSettings are what can change on a disk that is in use. In a change, zero leaves a setting as it is.
type DiskSettings struct{ SizeGB, IOPS, Throughput int64 }

// ReadDisk returns the settings of a disk in the VM's zone.
func (c *Client) ReadDisk(ctx context.Context, vm names.Instance, name string) (DiskSettings, error) {
	get := c.api().Disks.Get(vm.Project, vm.Zone, name).Fields("sizeGb,provisionedIops,provisionedThroughput")
	disk, err := do(ctx, c, disksGet, locationOf(vm), get)
	if err != nil {
		return DiskSettings{}, err
	}
	return DiskSettings{SizeGB: disk.SizeGb, IOPS: disk.ProvisionedIops, Throughput: disk.ProvisionedThroughput}, nil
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
