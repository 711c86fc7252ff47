package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gceactuator/gce-actuator/internal/cli/plan"
	"github.com/gceactuator/gce-actuator/internal/manifest"
)

const (
	gceClusterYAML = `apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCECluster
metadata: {name: shop}
spec: {projectID: shop-project, region: us-east1, network: {subnetwork: nodes}}
---
`
	gceTemplateYAML = `apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCEMachineTemplate
metadata: {name: small}
spec:
  template:
    spec: {machineType: e2-small, disks: [{boot: true, autoDelete: true, image: node}]}
---
`
	gceDeploymentYAML = `apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: %s}
spec:
  clusterName: shop
  template:
    spec:
      failureDomain: "%s"
      infrastructureRef: {apiGroup: infrastructure.gce-actuator.dev, kind: GCEMachineTemplate, name: small}
---
`
)

func TestATemplateIsPlannedWhereItIsUsed(t *testing.T) {
	text := gceClusterYAML + gceTemplateYAML +
		fmt.Sprintf(gceDeploymentYAML, "fixed", "us-east1-c") + fmt.Sprintf(gceDeploymentYAML, "free", "")
	entries, problems := plan.Run(manifest.Parse("f", []byte(text)), "")
	var got []string
	for _, entry := range entries {
		got = append(got, strings.Join([]string{entry.Instance.Name, entry.Zone, entry.Instance.NetworkInterfaces[0].Subnetwork}, " "))
	}
	const subnetwork = "projects/shop-project/regions/us-east1/subnetworks/nodes"
	want := []string{"fixed-xxxxx us-east1-c " + subnetwork, "free-xxxxx us-east1-ZONE " + subnetwork}
	if !slices.Equal(got, want) || len(problems) > 0 {
		t.Errorf("planned %q with %v", got, problems)
	}
	entries, problems = plan.Run(manifest.Parse("f", []byte(gceTemplateYAML)), "")
	if len(entries) != 1 || entries[0].Zone != "REGION-ZONE" || len(problems) > 0 {
		t.Errorf("a template alone gave %v with %v", entries, problems)
	}
}

func TestClusterAPIFaultsAreNamedOnceByPath(t *testing.T) {
	const machine, spec = "machineType: e2-small", "spec.template.spec."
	for _, c := range []struct{ old, new, want string }{
		{machine, "machineType: a/b", "error " + spec + "machineType"},
		{machine, machine + ", providerID: gce://p/z/n", "error " + spec + "providerID"},
		{machine, machine + ", preemptible: true, provisioningModel: Spot", "error " + spec + "provisioningModel"},
		{machine, machine + ", internalAddress: {}", "error " + spec + "internalAddress"},
		{machine, machine + ", externalAddress: {pool: 'a b c'}", "error " + spec + "externalAddress"},
		{machine, machine + ", fallback: [{}]", "error " + spec + "fallback[0]"},
		{machine, machine + ", operatingSystem: Windows", "error " + spec + "operatingSystem"},
		{machine, machine + ", labels: {tier: 1}", "error " + spec + "labels[tier]"},
		{machine, machine + ", userDataSecret: {name: x}", "warning " + spec + "userDataSecret"},
		{machine, machine + ", zone: us-east1-b", "warning " + spec + "zone"},
		{"autoDelete: true, ", "", "warning " + spec + "disks[0].autoDelete"},
		{
			"  template:\n    spec: {", "  template:\n    metadata: {annotations: {gce-actuator.dev/fallback: x}}\n    spec: {",
			"warning spec.template.metadata.annotations[gce-actuator.dev/fallback]",
		},
		{"name: workers", "name: 9.workers", "error metadata.name"},
		{"region: us-east1, ", "", "error spec.region"},
		{"region: us-east1", "region: us-east1, zones: [us-west1-a]", "error spec.zones[0]"},
		{"subnetwork: nodes", "subnetwork: ../x", "error spec.network.subnetwork"},
		{
			"region: us-east1", "region: us-east1, controlPlaneLoadBalancer: {backendService: A}",
			"error spec.controlPlaneLoadBalancer.backendService",
		},
	} {
		text := gceClusterYAML + gceTemplateYAML + fmt.Sprintf(gceDeploymentYAML, "workers", "us-east1-c")
		_, problems := plan.Run(manifest.Parse("f", []byte(strings.Replace(text, c.old, c.new, 1))), "")
		if len(problems) != 1 || fmt.Sprint(problems[0].Severity, " ", problems[0].Path) != c.want {
			t.Errorf("%q: got %v, want %s", c.new, problems, c.want)
		}
	}
}
