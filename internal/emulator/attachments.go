package emulator

import (
	"cmp"
	"fmt"
	"slices"

	compute "google.golang.org/api/compute/v1"
)

func countLocalSSDs(disks []*compute.AttachedDisk) (count int64) {
	for _, d := range disks {
		if d.Type == "SCRATCH" {
			count++
		}
	}
	return count
}

// addBundledSSDs appends the local SSDs that come with the VM's type, as far as the request does not list them.
func addBundledSSDs(v *vm) {
	for range v.shape().ssds - countLocalSSDs(v.Disks) {
		v.Disks = append(v.Disks, &compute.AttachedDisk{Type: "SCRATCH", AutoDelete: true, Interface: "NVME",
			InitializeParams: &compute.AttachedDiskInitializeParams{DiskType: "local-ssd"}})
	}
}

// normalizeAttachment checks a disk's interface and device name, and fills in their defaults.
func normalizeAttachment(v *vm, field string, a *compute.AttachedDisk) *Error {
	onlyNVMe := isThirdGenerationOrLater(v.machineType())
	if onlyNVMe || v.confidentialType() != "" || v.series() == "t2a" {
		a.Interface = cmp.Or(a.Interface, "NVME")
	}
	a.Interface = cmp.Or(a.Interface, "SCSI")
	earlier := v.Disks[:a.Index]
	if a.Type == "SCRATCH" {
		a.DeviceName = cmp.Or(a.DeviceName, fmt.Sprintf("local-ssd-%d", countLocalSSDs(earlier)))
	}
	a.DeviceName = cmp.Or(a.DeviceName, fmt.Sprintf("persistent-disk-%d", a.Index))
	switch {
	case onlyNVMe && a.Interface == "SCSI":
		return invalid(field+".interface", a.Interface, "Machine type %s supports only the NVME disk interface.", v.machineType())
	case slices.ContainsFunc(earlier, func(other *compute.AttachedDisk) bool { return other.DeviceName == a.DeviceName }):
		return invalid(field+".deviceName", a.DeviceName, "Device names must be distinct.")
	}
	return checkEnum(field+".interface", a.Interface, "NVME", "SCSI")
}

func normalizeLocalSSD(v *vm, field string, a *compute.AttachedDisk) *Error {
	params := cmp.Or(a.InitializeParams, &compute.AttachedDiskInitializeParams{})
	size := cmp.Or(v.shape().ssdGB, localSSDGB)
	switch {
	case v.series() == "e2":
		return badRequest("[%s, local-ssd] features are not compatible for creating instance.", v.machineType())
	case a.Boot || !a.AutoDelete || lastPart(params.DiskType) != "local-ssd" || cmp.Or(params.DiskSizeGb, size) != size:
		return invalid(field, a.Type,
			"A scratch disk is a %d GB local-ssd that is deleted with the instance, and cannot be booted from.", size)
	}
	a.DiskSizeGb, a.InitializeParams = size, nil
	return nil
}
