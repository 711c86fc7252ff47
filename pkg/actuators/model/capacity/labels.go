package capacity

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

const (
	// AnnotationPrefix starts the keys that the autoscaler reads on a group.
	AnnotationPrefix = "capacity.cluster-autoscaler.kubernetes.io/"
	labelsAnnotation = AnnotationPrefix + "labels"
	// DerivedAnnotation is set on a MachineSet by the controller. It tells the capacity labels that follow the template
	// from a user's own values for the same keys.
	DerivedAnnotation = "capacity.gce-actuator.dev/derived-labels"

	// AcceleratorLabel makes the autoscaler wait for a Node's GPUs, instead of adding Nodes until a driver has loaded.
	AcceleratorLabel = "cluster-api/accelerator"
	betaArchLabel    = "beta.kubernetes.io/arch"
)

// factLabels returns what the kubelet, Google's cloud provider and its disk driver put on a Node, apart from the hostname
// and the architecture.
func factLabels(system, machineType, zone string) map[string]string {
	region := names.RegionOf(zone)
	return map[string]string{
		corev1.LabelOSStable: system, "beta.kubernetes.io/os": system,
		corev1.LabelInstanceTypeStable: machineType, corev1.LabelInstanceType: machineType,
		corev1.LabelTopologyRegion: region, corev1.LabelFailureDomainBetaRegion: region,
		corev1.LabelTopologyZone: zone, corev1.LabelFailureDomainBetaZone: zone, "topology.gke.io/zone": zone,
	}
}

// Labels returns the labels that every Node of that spec gets. Each machine API has its own interruptibleLabel.
func Labels(spec *gcpprovider.Spec, node Node, windows bool, interruptibleLabel string) map[string]string {
	system := infrav1.Linux
	if windows {
		system = infrav1.Windows
	}
	labels := factLabels(string(system), node.MachineType, spec.Zone)
	labels[corev1.LabelArchStable], labels[betaArchLabel], labels[AcceleratorLabel] = node.Architecture, node.Architecture, node.GPUType
	maps.DeleteFunc(labels, func(_, value string) bool { return value == "" })
	givesUpSpot := slices.ContainsFunc(spec.Fallback, func(f infrav1.Fallback) bool { return f.ProvisioningModel == infrav1.Standard })
	if gcpprovider.Interruptible(spec) && !givesUpSpot {
		labels[interruptibleLabel] = ""
	}
	return labels
}

// SetLabels puts the predicted labels in a group's annotations, and removes those of an earlier prediction. The user's
// entries keep their place and, unless they contradict a fact, their value.
func SetLabels(annotations, predicted map[string]string) {
	own, wanted := ownLabels(annotations), maps.Clone(predicted)
	maps.Copy(wanted, own)
	if architecture, ok := wanted[corev1.LabelArchStable]; ok {
		wanted[betaArchLabel] = architecture
	}
	var entries []string
	for entry := range strings.SplitSeq(annotations[labelsAnnotation], ",") {
		key, _, isLabel := strings.Cut(strings.TrimSpace(entry), "=")
		if value, ok := wanted[key]; ok {
			entries = append(entries, key+"="+value)
			delete(wanted, key)
		} else if !isLabel && key != "" {
			entries = append(entries, key)
		}
	}
	annotations[labelsAnnotation] = strings.Join(append(entries, sortedEntries(wanted)...), ",")
	annotations[DerivedAnnotation] = strings.Join(sortedEntries(withoutFacts(maps.Clone(predicted))), ",")
}

// ownLabels returns the capacity labels that the user wrote.
func ownLabels(annotations map[string]string) map[string]string {
	own := withoutFacts(parseLabels(annotations[labelsAnnotation]))
	for key, value := range parseLabels(annotations[DerivedAnnotation]) {
		if own[key] == value {
			delete(own, key)
		}
	}
	return own
}

func withoutFacts(labels map[string]string) map[string]string {
	for key := range factLabels("", "", "") {
		delete(labels, key)
	}
	delete(labels, betaArchLabel)
	return labels
}

// parseLabels skips what is not a label, as the autoscaler does.
func parseLabels(list string) map[string]string {
	labels := map[string]string{}
	for entry := range strings.SplitSeq(list, ",") {
		if key, value, ok := strings.Cut(strings.TrimSpace(entry), "="); ok {
			labels[key] = value
		}
	}
	return labels
}

func sortedEntries(labels map[string]string) (entries []string) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		entries = append(entries, key+"="+labels[key])
	}
	return entries
}

// AwaitsGPUs reports whether a group's Nodes will offer their GPUs as GPUResource. The autoscaler takes a Node with
// AcceleratorLabel for unready until it does, so GPUs that are renamed or offered through DRA must not have that label.
func AwaitsGPUs(annotations map[string]string) bool {
	return cmp.Or(annotations[AnnotationPrefix+"gpu-type"], GPUResource) == GPUResource && annotations[AnnotationPrefix+"dra-driver"] == ""
}

// AcceleratorValue returns the value of AcceleratorLabel for a group's VM with that accelerator, or "" for no label.
func AcceleratorValue(annotations map[string]string, accelerator string) string {
	if !isGPU(accelerator) || !AwaitsGPUs(annotations) {
		return ""
	}
	return cmp.Or(ownLabels(annotations)[AcceleratorLabel], accelerator)
}
