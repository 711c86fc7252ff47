// Package capacity says what a Node would offer, for an autoscaler that scales from zero.
package capacity

import (
	"strings"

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
	return Node{
		CPUs:      machineType.GuestCpus,
		MemoryMiB: machineType.MemoryMb,
		GPUs:      gpuCount(spec, machineType),
		// Google's GB are 2^30 bytes.
		DiskGiB:      max(gcpprovider.BootDisk(spec).SizeGB, imageGB),
		Architecture: Architecture(machineType),
	}
}

// SizingImage returns the image from which the boot disk takes its size, or the zero value.
func SizingImage(spec *gcpprovider.Spec) (image gcpprovider.Image) {
	if disk := gcpprovider.BootDisk(spec); disk.SizeGB == 0 {
		image, _ = gcpprovider.ParseImage(disk.Image)
	}
	return image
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

// Architecture returns amd64 or arm64. Where the catalogue does not say which, the type's name decides.
func Architecture(machineType *compute.MachineType) string {
	switch machineType.Architecture {
	case "ARM64":
		return "arm64"
	case "X86_64":
		return "amd64"
	}
	return gcpprovider.GuessArchitecture(machineType.Name)
}
