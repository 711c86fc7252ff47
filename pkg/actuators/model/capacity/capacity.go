// Package capacity says what a Node would offer, for an autoscaler that scales from zero.
package capacity

import (
	"strings"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

// GPUResource is the name under which a Node offers its GPUs.
const GPUResource = "nvidia.com/gpu"

// Node is the hardware that a VM has at least, whichever fallback is built.
type Node struct {
	CPUs, MemoryMiB, GPUs int64
	// DiskGiB is the boot disk's size, or 0 if that is not known.
	DiskGiB int64
	// Architecture is amd64 or arm64.
	Architecture string
	// MachineType and GPUType are empty if they differ between fallbacks.
	MachineType, GPUType string
}

// Of describes the VM that spec asks for. imageGB is the boot image's size, or 0 if that is not known.
func Of(spec *gcpprovider.Spec, machineType *compute.MachineType, imageGB int64, fallbacks ...*compute.MachineType) Node {
	node := Node{
		CPUs:      guestCPUs(spec, machineType),
		MemoryMiB: machineType.MemoryMb,
		// Google's GB are 2^30 bytes.
		DiskGiB:      max(gcpprovider.BootDisk(spec).SizeGB, imageGB),
		Architecture: Architecture(machineType),
		MachineType:  spec.MachineType,
	}
	node.GPUType, node.GPUs = gpusOf(spec, machineType)
	for _, fallback := range fallbacks {
		if Architecture(fallback) != node.Architecture {
			continue // It is never built.
		}
		gpuType, gpus := gpusOf(spec, fallback)
		node.CPUs, node.MemoryMiB = min(node.CPUs, guestCPUs(spec, fallback)), min(node.MemoryMiB, fallback.MemoryMb)
		node.GPUs, node.MachineType = min(node.GPUs, gpus), ""
		if gpuType != node.GPUType {
			node.GPUType = ""
		}
	}
	return node
}

// guestCPUs is cores times threads, either of which the spec can lower.
func guestCPUs(spec *gcpprovider.Spec, machineType *compute.MachineType) int64 {
	features, threads := spec.AdvancedMachineFeatures, gcpprovider.GuessThreadsPerCore(machineType.Name)
	cores := (machineType.GuestCpus + threads - 1) / threads
	if features.VisibleCoreCount > 0 {
		cores = min(cores, features.VisibleCoreCount)
	}
	if features.ThreadsPerCore > 0 {
		threads = min(threads, features.ThreadsPerCore)
	}
	return min(cores*threads, machineType.GuestCpus)
}

// SizingImage returns the image from which the boot disk takes its size, or the zero value.
func SizingImage(spec *gcpprovider.Spec) (image gcpprovider.Image) {
	if disk := gcpprovider.BootDisk(spec); disk.SizeGB == 0 {
		image, _ = gcpprovider.ParseImage(disk.Image)
	}
	return image
}

func gpusOf(spec *gcpprovider.Spec, machineType *compute.MachineType) (gpuType string, count int64) {
	if len(spec.GPUs) > 0 {
		return spec.GPUs[0].Type, int64(max(spec.GPUs[0].Count, 1))
	}
	for _, builtIn := range machineType.Accelerators {
		if isGPU(builtIn.GuestAcceleratorType) {
			gpuType, count = builtIn.GuestAcceleratorType, count+builtIn.GuestAcceleratorCount
		}
	}
	return gpuType, count
}

// Google counts TPUs as accelerators too.
func isGPU(accelerator string) bool { return strings.HasPrefix(accelerator, "nvidia") }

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
