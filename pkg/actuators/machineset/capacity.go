package machineset

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	compute "google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

// Upstream's autoscaler reads only the new keys, and OpenShift's up to 4.18 only the old.
const (
	newKey = "capacity.cluster-autoscaler.kubernetes.io/"
	oldKey = "machine.openshift.io/"

	gpuResource = "nvidia.com/gpu"
)

// hardware is what Google's catalogue says about a template.
type hardware struct {
	machineType *compute.MachineType
	// imageGB is the size that a boot disk gets by default, or 0 if that is not known.
	imageGB int64
}

// withCapacity returns set's annotations with the capacity of one of its Machines.
func withCapacity(set *machinev1.MachineSet, spec *gcpprovider.Spec, found hardware) map[string]string {
	annotations := map[string]string{}
	maps.Copy(annotations, set.Annotations)
	cpus, mebibytes := strconv.FormatInt(found.machineType.GuestCpus, 10), strconv.FormatInt(found.machineType.MemoryMb, 10)
	annotations[oldKey+"vCPU"], annotations[newKey+"cpu"] = cpus, cpus
	annotations[oldKey+"memoryMb"], annotations[newKey+"memory"] = mebibytes, mebibytes+"Mi"

	gpus := strconv.FormatInt(gpuCount(spec, found.machineType), 10)
	annotations[oldKey+"GPU"], annotations[newKey+"gpu-count"] = gpus, gpus
	// Any other resource name is the user's, as for shared or partitioned GPUs.
	if name := annotations[newKey+"gpu-type"]; gpus != "0" && name == "" {
		annotations[newKey+"gpu-type"] = gpuResource
	} else if gpus == "0" && name == gpuResource {
		delete(annotations, newKey+"gpu-type")
	}

	if disk := bootDisk(spec); disk != nil && max(disk.SizeGB, found.imageGB) > 0 {
		// Google's GB are 2^30 bytes.
		annotations[newKey+"ephemeral-disk"] = strconv.FormatInt(max(disk.SizeGB, found.imageGB), 10) + "Gi"
	}

	system := "linux"
	if set.Spec.Template.Labels["machine.openshift.io/os-id"] == "Windows" {
		system = "windows"
	}
	annotations[newKey+"labels"] = mergeLabels(annotations[newKey+"labels"], map[string]string{
		"kubernetes.io/arch":               architecture(spec, found.machineType),
		"kubernetes.io/os":                 system,
		"node.kubernetes.io/instance-type": spec.MachineType,
		"topology.kubernetes.io/zone":      spec.Zone,
	})
	return annotations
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

// mergeLabels sets ours in a k=v,k=v list, and leaves every other entry as and where it is.
func mergeLabels(list string, ours map[string]string) string {
	var entries []string
	missing := maps.Clone(ours)
	for entry := range strings.SplitSeq(list, ",") {
		key, _, _ := strings.Cut(strings.TrimSpace(entry), "=")
		if value, ok := missing[key]; ok {
			entries = append(entries, key+"="+value)
			delete(missing, key)
		} else if _, repeated := ours[key]; !repeated && key != "" {
			entries = append(entries, entry)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(missing)) {
		entries = append(entries, key+"="+missing[key])
	}
	return strings.Join(entries, ",")
}
