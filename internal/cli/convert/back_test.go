package convert_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/gceactuator/gce-actuator/internal/cli/convert"
	"github.com/gceactuator/gce-actuator/internal/manifest"
)

func printed(t *testing.T, objects []client.Object, problems manifest.Diagnostics) string {
	t.Helper()
	var text bytes.Buffer
	if err := convert.Write(&text, objects); err != nil || problems.Count(manifest.Error) > 0 {
		t.Fatal(err, problems)
	}
	return text.String()
}

func requireFields(t *testing.T, doc *manifest.Document, fields map[string]string) {
	t.Helper()
	for path, text := range fields {
		var want, got any
		if err := yaml.Unmarshal([]byte(text), &want); err != nil {
			t.Fatal(err)
		}
		_ = yaml.Unmarshal(doc.JSON(path), &got)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s, wanted (-) and got (+):\n%s", path, diff)
		}
	}
}

const (
	ourKinds = "---\n{apiVersion: infrastructure.gce-actuator.dev/v1alpha1, "
	cluster  = ourKinds + `kind: GCECluster, metadata: {name: shop}, spec: {projectID: shop-project, region: r1, zones: [r1-a, r1-b],
  network: {network: net, subnetwork: nodes}, credentialsSecret: {name: key}, controlPlaneEndpoint: {host: api, port: 443}}}
`
	template = ourKinds + `kind: GCEMachineTemplate, metadata: {name: big}, spec: {template: {spec: {machineType: n4-standard-8,
  disks: [{boot: true, autoDelete: true, image: os}, {autoDelete: true, type: hyperdisk-balanced, provisionedIops: 6000}]}}}}
`
	deployment = `---
{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, metadata: {name: pool}, spec: {clusterName: shop, template: {spec: {
  failureDomain: r1-b, version: v1.34.0, bootstrap: {configRef: {apiGroup: g, kind: K, name: c}},
  infrastructureRef: {apiGroup: infrastructure.gce-actuator.dev, kind: GCEMachineTemplate, name: big}}}}}
`
)

func TestTheClustersDefaultsAreWrittenIntoAMachineSet(t *testing.T) {
	objects, problems := convert.ToMachineAPI(manifest.Parse("in", []byte(cluster+template+deployment)), "")
	set := manifest.Parse("out", []byte(printed(t, objects, problems)))
	requireFields(t, set.Documents[0], map[string]string{
		"spec.template.spec.providerSpec.value": `{apiVersion: machine.openshift.io/v1beta1, kind: GCPMachineProviderSpec,
  projectID: shop-project, region: r1, zone: r1-b, machineType: n4-standard-8, credentialsSecret: {name: key},
  networkInterfaces: [{network: net, subnetwork: nodes}],
  disks: [{boot: true, autoDelete: true, image: os}, {autoDelete: true, type: hyperdisk-balanced}]}`,
		"spec.template.metadata.annotations": `{gce-actuator.dev/extra-spec: "disks:\n- {}\n- provisionedIops: 6000\n"}`,
	})
	for _, want := range []string{"spec.template.spec.version: warning", "bootstrap.configRef: warning"} {
		if !strings.Contains(fmt.Sprint(problems), want) {
			t.Errorf("%q is not in %v", want, problems)
		}
	}
}

func TestTheMachinesOfADeploymentAreNotConvertedBesideIt(t *testing.T) {
	pool := manifest.Parse("in", []byte(deployment)).Documents[0]
	member := fmt.Sprintf(`---
{apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine,
  metadata: {name: m, namespace: %q, labels: {cluster.x-k8s.io/deployment-name: %s}},
  spec: {clusterName: shop, infrastructureRef: {kind: GCEMachine, name: m}}}
`, pool.Namespace, pool.Name)
	objects, problems := convert.ToMachineAPI(manifest.Parse("in", []byte(cluster+template+deployment+member)), "")
	if len(objects) != 1 || problems.Count(manifest.Error) > 0 {
		t.Errorf("got %d objects and %v", len(objects), problems)
	}
}

func TestWhatMachineAPICannotBuildIsRefused(t *testing.T) {
	edited := func(old, edit string) string { return strings.Replace(cluster+template+deployment, old, edit, 1) }
	for want, input := range map[string]string{
		"has no valid GCECluster":  template + deployment,
		"that is not in the input": cluster + deployment,
		"that has errors":          edited("6000", "-1"),
		"failureDomain: is unset":  edited("failureDomain: r1-b, ", ""),
		"export the object as":     edited("v1beta2", "v1beta1"),
		"spec.replicas: must be":   edited("clusterName: shop,", "clusterName: shop, replicas: many,"),
		"has no OnInitialization": edited("version:",
			"taints: [{key: k, effect: NoSchedule, propagation: OnInitialization}], version:"),
	} {
		objects, problems := convert.ToMachineAPI(manifest.Parse("in", []byte(input)), "")
		if len(objects) > 0 || problems.Count(manifest.Error) == 0 || !strings.Contains(fmt.Sprint(problems), want) {
			t.Errorf("want an error with %q, got %d objects and %v", want, len(objects), problems)
		}
	}
}

func TestThereAndBackPlansTheSameRequests(t *testing.T) {
	const bare = ourKinds + "kind: GCECluster, metadata: {name: shop, namespace: %q}, " +
		"spec: {region: r1, controlPlaneEndpoint: {host: a, port: 1}}}\n"
	const maxSize = "metadata.annotations[machine.openshift.io/cluster-api-autoscaler-node-group-max-size]"
	for file, fields := range map[string]map[string]string{
		"machine.yaml": {"kind": "Machine", "spec.providerID": ""},
		"machineset.yaml": {
			"spec.replicas": "2", "spec.deletePolicy": "Oldest", "spec.template.spec.taints": "[{key: gpu, effect: NoSchedule}]",
			maxSize:                              "'9'",
			"spec.template.spec.lifecycleHooks":  "{preDrain: [{name: Backup, owner: backup-operator}]}",
			"spec.template.spec.metadata.labels": "{node-role.kubernetes.io/render: ''}",
		},
	} {
		original := manifest.Read([]string{"testdata/" + file}, nil)
		objects, problems := convert.Run(original, "shop")
		there := printed(t, objects, problems) + fmt.Sprintf(bare, original.Documents[0].Namespace)
		objects, problems = convert.ToMachineAPI(manifest.Parse("there", []byte(there)), "")
		back := manifest.Parse("back", []byte(printed(t, objects, problems)))
		if diff := cmp.Diff(requests(t, original), requests(t, back)); diff != "" {
			t.Errorf("%s, before (-) and after (+):\n%s", file, diff)
		}
		requireFields(t, back.Documents[0], fields)
	}
}
