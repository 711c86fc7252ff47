package clusterapi

import (
	"slices"
	"testing"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

func zonesOf(machines []infrav1.GCEMachine) (zones []string) {
	for _, machine := range machines {
		zones = append(zones, machine.Status.FailureDomain)
	}
	slices.Sort(zones)
	return slices.Compact(zones)
}

func TestAnAIZoneIsAFailureDomainOnlyIfNamed(t *testing.T) {
	t.Parallel()
	const aiZone = "us-central1-ai1a"
	f := startCluster(env.Project(t))
	isDomain := func() bool {
		return slices.ContainsFunc(f.infra.Status.FailureDomains, func(d clusterv1.FailureDomain) bool { return d.Name == aiZone })
	}
	f.Must(f.Get(f.infra))
	if isDomain() {
		t.Errorf("the failure domains are %v", f.infra.Status.FailureDomains)
	}
	f.Edit(f.infra, func() { f.infra.Spec.Zones = []string{aiZone} })
	f.Await(f.infra, "the named zone", isDomain)
}

// The autoscaler takes a group's next Node to have the labels of one that it has, the zone included.
func TestAnAutoscaledDeploymentKeepsToOneZone(t *testing.T) {
	t.Parallel()
	f := startCluster(env.Project(t))
	deployment := f.deployment("autoscaled", "small", 6)
	deployment.Annotations = map[string]string{clusterv1.AutoscalerMinSizeAnnotation: "0", clusterv1.AutoscalerMaxSizeAnnotation: "9"}
	f.Create(f.template("small", "e2-standard-2"), deployment)
	if zones := zonesOf(f.awaitFleet(6, "e2-standard-2")); len(zones) != 1 {
		t.Errorf("the machines are in %v", zones)
	}
}

func TestMachinesSpreadOverTheZonesThatHaveTheirType(t *testing.T) {
	t.Parallel()
	f := startCluster(env.Project(t))
	var built []infrav1.GCEMachine
	// These names hash to all four zones.
	for _, name := range []string{"arm-a", "arm-b", "arm-c", "arm-d"} {
		machine, infra := f.machine(name)
		infra.Spec.MachineType, infra.Spec.Disks[0].Image = "t2a-standard-4", "node-aarch64"
		f.Create(infra, machine)
		f.Await(infra, "a VM or a refusal", func() bool {
			return infra.Status.FailureDomain != "" || condition(infra.Status.Conditions, "Ready").Reason == "RequestRefused"
		})
		built = append(built, *infra)
	}
	if zones := zonesOf(built); len(zones) < 2 || slices.Contains(zones, "") {
		t.Errorf("the machines are in %q", zones)
	}
}

func TestATemplatesCapacityIsTrueOfItsFallbacks(t *testing.T) {
	t.Parallel()
	f := startCluster(env.Project(t))
	template := f.template("large", "n2-standard-8")
	template.Labels = map[string]string{clusterv1.ClusterNameLabel: clusterName}
	template.Spec.Template.Spec.Fallback = []infrav1.Fallback{{MachineType: "n2-highmem-2"}}
	f.Create(template)
	f.awaitReason(template, &template.Status.Conditions, "CapacityKnown", "Known")
	if capacity := template.Status.Capacity; capacity.Cpu().String() != "2" || capacity.Memory().String() != "16Gi" {
		t.Errorf("the template offers %s CPUs and %s", capacity.Cpu(), capacity.Memory())
	}
}
