package sandbox

import (
	"slices"
	"strings"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

// newNode returns a Node as it is once the kubelet, Google's cloud provider and its disk driver have each had their say.
func newNode(m *nodeVM, instance *compute.Instance, ready bool) *corev1.Node {
	hardware, system, architecture := m.Hardware(), "linux", "amd64"
	if hardware.Architecture == "ARM64" {
		architecture = "arm64"
	}
	forWindows := func(item *compute.MetadataItems) bool { return strings.HasPrefix(item.Key, "sysprep-") }
	if slices.ContainsFunc(instance.Metadata.Items, forWindows) {
		system = "windows"
	}
	region := m.Zone[:strings.LastIndexByte(m.Zone, '-')]
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: m.node, Labels: map[string]string{
			// The kubelet's.
			corev1.LabelHostname: m.Name,
			corev1.LabelOSStable: system, "beta.kubernetes.io/os": system,
			corev1.LabelArchStable: architecture, "beta.kubernetes.io/arch": architecture,
			// The cloud provider's.
			corev1.LabelInstanceTypeStable: m.MachineType, corev1.LabelInstanceType: m.MachineType,
			corev1.LabelTopologyZone: m.Zone, corev1.LabelFailureDomainBetaZone: m.Zone,
			corev1.LabelTopologyRegion: region, corev1.LabelFailureDomainBetaRegion: region,
			// The disk driver's.
			"topology.gke.io/zone": m.Zone,
		}},
		Spec: corev1.NodeSpec{ProviderID: providerID(m.VM)},
		Status: corev1.NodeStatus{
			Addresses: nodeAddresses(m, instance),
			Capacity: corev1.ResourceList{
				corev1.ResourcePods:   resource.MustParse("110"),
				corev1.ResourceCPU:    *resource.NewQuantity(emulator.GuestCPUs(instance), resource.DecimalSI),
				corev1.ResourceMemory: *resource.NewQuantity(hardware.MemoryMb<<20, resource.BinarySI),
			},
			Conditions: nodeConditions(ready),
			NodeInfo: corev1.NodeSystemInfo{
				KubeletVersion: "v" + condaKubernetes, OSImage: "simulated", OperatingSystem: system, Architecture: architecture,
			},
		},
	}
}

// nodeAddresses lists those of every interface. If the first internal IP is withheld, so are the others.
func nodeAddresses(m *nodeVM, instance *compute.Instance) (addresses []corev1.NodeAddress) {
	for _, nic := range instance.NetworkInterfaces {
		if m.InternalIP != "" && nic.NetworkIP != "" {
			addresses = append(addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: nic.NetworkIP})
		}
		// The cloud provider calls an IPv6 address internal even if it is external.
		ipv6 := nic.Ipv6Address
		for _, access := range nic.Ipv6AccessConfigs {
			ipv6 = access.ExternalIpv6
		}
		if ipv6 != "" {
			addresses = append(addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: ipv6})
		}
		for _, access := range nic.AccessConfigs {
			addresses = append(addresses, corev1.NodeAddress{Type: corev1.NodeExternalIP, Address: access.NatIP})
		}
	}
	return append(addresses, corev1.NodeAddress{Type: corev1.NodeHostName, Address: m.Hostname()})
}

func nodeConditions(ready bool) []corev1.NodeCondition {
	conditions := []corev1.NodeCondition{
		{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady"},
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory"},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure"},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID"},
	}
	now := metav1.Now()
	for i := range conditions {
		conditions[i].LastHeartbeatTime, conditions[i].LastTransitionTime = now, now
		if !ready {
			conditions[i].Status, conditions[i].Reason = corev1.ConditionUnknown, "NodeStatusUnknown"
		}
	}
	return conditions
}
