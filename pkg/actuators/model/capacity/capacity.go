// Package capacity says what a Node would offer, for an autoscaler that scales from zero.
package capacity

import (
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

// GPUResource is the name under which a Node offers its GPUs.
const GPUResource = "nvidia.com/gpu"

// Node is the hardware of one VM.
type Node struct {
	CPUs, MemoryMiB, GPUs int64
	// DiskGiB is the boot disk's size, or 0 if that is not known.
	DiskGiB int64
	// Architecture is amd64 or arm64.
	Architecture string
}

// Of describes the VM that spec asks for. imageGB is the boot image's size, or 0 if that is not known.
func Of(spec *gcpprovider.Spec, machineType *compute.MachineType, imageGB int64) Node {
	node := Node{
		CPUs: machineType.GuestCpus, MemoryMiB: machineType.MemoryMb,
		GPUs: gpuCount(spec, machineType), Architecture: architecture(spec, machineType),
	}
	if disk := bootDisk(spec); disk != nil {
		node.DiskGiB = max(disk.SizeGB, imageGB) // Google's GB are 2^30 bytes.
	}
	return node
}

// SizingImage returns the image from which the boot disk takes its size, or the zero value.
func SizingImage(spec *gcpprovider.Spec) (image gcpprovider.Image) {
	if disk := bootDisk(spec); disk != nil && disk.SizeGB == 0 {
		image, _ = gcpprovider.ParseImage(disk.Image)
	}
	return image
}

func bootDisk(spec *gcpprovider.Spec) *machinev1.GCPDisk {
	if i := slices.IndexFunc(spec.Disks, func(disk *machinev1.GCPDisk) bool { return disk.Boot }); i >= 0 {
		return spec.Disks[i]
	}
	return nil
}

func gpuCount(spec *gcpprovider.Spec, machineType *compute.MachineType) int64 {
	if len(spec.GPUs) > 0 {
		return int64(max(spec.GPUs[0].Count, 1))
	}
	var count int64
	for _, builtIn := range machineType.Accelerators {
		// The catalogue lists TPUs as accelerators too.
		if strings.HasPrefix(builtIn.GuestAcceleratorType, "nvidia") {
			count += builtIn.GuestAcceleratorCount
		}
	}
	return count
}

func architecture(spec *gcpprovider.Spec, machineType *compute.MachineType) string {
	switch machineType.Architecture {
	case "ARM64":
		return "arm64"
	case "X86_64":
		return "amd64"
	}
	return gcpprovider.GuessArchitecture(spec.MachineType)
}
