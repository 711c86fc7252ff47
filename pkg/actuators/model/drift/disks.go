package drift

import (
	"slices"
	"strings"

	"google.golang.org/api/compute/v1"
	"k8s.io/utils/ptr"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// Attached returns, for each disk of an insert request, the disk of the VM that was made from it, or nil. A Node's VM also
// has the volumes of its pods, and a change to one of those could not be undone.
func Attached(request, vm *compute.Instance) []*compute.AttachedDisk {
	found, others := make([]*compute.AttachedDisk, len(request.Disks)), slices.Clone(vm.Disks)
	// Only the disks that we made have the token in their names. A VM that was rebuilt by hand may have just the label.
	named := hasToken(vm) && slices.ContainsFunc(vm.Disks, func(disk *compute.AttachedDisk) bool {
		return strings.Contains(disk.Source, vm.Labels[records.OwnerLabel])
	})
	for i, want := range request.Disks {
		at := slices.IndexFunc(others, func(have *compute.AttachedDisk) bool {
			switch {
			case want.Boot || have.Boot:
				return want.Boot == have.Boot
			case want.Type == "SCRATCH" || have.Type == "SCRATCH":
				return want.Type == have.Type
			case named:
				return names.LastSegment(have.Source) == want.InitializeParams.DiskName
			}
			// Google numbers the disks that come without a device name, and volume drivers always give one.
			return strings.HasPrefix(have.DeviceName, "persistent-disk-")
		})
		if at >= 0 {
			found[i] = others[at]
			others = slices.Delete(others, at, at+1)
		}
	}
	return found
}

// CanGrow reports whether a disk of that size can be given the size that the spec asks for.
func CanGrow(sizeGB int64, wanted infrav1.Disk) bool {
	return wanted.SizeGB == 0 || wanted.SizeGB == sizeGB || wanted.SizeGB > sizeGB && wanted.Type != gcpprovider.LocalSSD
}

func (in *inspection) disks() {
	attached := Attached(in.want, in.have)
	for i, have := range attached {
		in.check(Disks, have != nil, "the VM lacks disk %d", i)
		if have == nil {
			continue
		}
		want := in.want.Disks[i]
		in.check(Disks, want.AutoDelete == have.AutoDelete, "autoDelete is %t on disk %d", have.AutoDelete, i)
		in.check(Disks, want.Interface == "" || want.Interface == have.Interface, "disk %d is attached by %s", i, have.Interface)
		if key := want.DiskEncryptionKey; key != nil {
			used := ptr.Deref(have.DiskEncryptionKey, compute.CustomerEncryptionKey{}).KmsKeyName
			in.check(Disks, strings.HasPrefix(used+"/", key.KmsKeyName+"/"), "disk %d is not encrypted with that key", i)
		}
	}
	for i, have := range attached {
		switch want := in.spec.Disks[i]; {
		case have == nil || want.SizeGB == 0:
		case CanGrow(have.DiskSizeGb, want):
			in.check(EntryKey(DiskSize, i), want.SizeGB == have.DiskSizeGb, "the disk has %d GB", have.DiskSizeGb)
		default:
			in.check(EntryKey(DiskSize, i), false, "the disk has %d GB, which cannot become %d", have.DiskSizeGb, want.SizeGB)
			in.found[len(in.found)-1].Effect = Replace
		}
	}
}
