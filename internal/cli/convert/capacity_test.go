package convert_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gceactuator/gce-actuator/internal/cli/convert"
	"github.com/gceactuator/gce-actuator/internal/manifest"
)

const capacityKey = "capacity.cluster-autoscaler.kubernetes.io/"

func convertSet(t *testing.T, annotations string) (map[string]string, manifest.Diagnostics) {
	t.Helper()
	objects, problems := convert.Run(manifest.Parse("set", fmt.Appendf(nil, `
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  name: ml
  annotations: {%s,
    machine.openshift.io/cluster-api-autoscaler-node-group-min-size: "0",
    machine.openshift.io/cluster-api-autoscaler-node-group-max-size: "9"}
spec:
  selector: {matchLabels: {set: ml}}
  template:
    metadata: {labels: {set: ml}}
    spec:
      metadata: {labels: {node-role.kubernetes.io/ml: ""}}
      providerSpec:
        value: {zone: us-central1-a, machineType: g2-standard-4, provisioningModel: Spot, networkInterfaces: [{}],
          disks: [{boot: true, autoDelete: true, image: os}]}
`, strings.ReplaceAll(annotations, "$", capacityKey))), "shop")
	if len(objects) != 2 {
		t.Fatal(problems)
	}
	return objects[1].GetAnnotations(), problems
}

func TestWhatOnlyTheUserKnowsOfANodeIsCarriedOver(t *testing.T) {
	annotations, _ := convertSet(t,
		`$labels: "team=ml", $taints: "gpu=true:NoSchedule", $gpu-type: nvidia.com/gpu.shared, $gpu-count: "1", $cpu: "4"`)
	for key, want := range map[string]string{
		"taints": "gpu=true:NoSchedule", "gpu-type": "nvidia.com/gpu.shared", "gpu-count": "1", "cpu": "",
	} {
		if got := annotations[capacityKey+key]; got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
	if labels := annotations[capacityKey+"labels"]; !strings.HasPrefix(labels, "team=ml") {
		t.Errorf("the labels are %q", labels)
	}
}

func TestTheAutoscalerIsToldOfTheNodesThatClusterAPIMakes(t *testing.T) {
	const derived = "cluster-api/accelerator=nvidia-l4,kubernetes.io/arch=amd64,machine.openshift.io/interruptible-instance="
	annotations, _ := convertSet(t, `$labels: "`+derived+`", capacity.gce-actuator.dev/derived-labels: "`+derived+`"`)
	want := []string{
		"beta.kubernetes.io/instance-type=g2-standard-4", "beta.kubernetes.io/os=linux", "cluster.x-k8s.io/interruptible=",
		"failure-domain.beta.kubernetes.io/region=us-central1", "failure-domain.beta.kubernetes.io/zone=us-central1-a",
		"kubernetes.io/os=linux", "node-role.kubernetes.io/ml=", "node.kubernetes.io/instance-type=g2-standard-4",
		"topology.gke.io/zone=us-central1-a", "topology.kubernetes.io/region=us-central1", "topology.kubernetes.io/zone=us-central1-a",
	}
	if diff := cmp.Diff(want, strings.Split(annotations[capacityKey+"labels"], ",")); diff != "" || len(annotations) != 3 {
		t.Errorf("the annotations are %v:\n%s", annotations, diff)
	}
}

func TestDefaultsThatChangeTheirSourceAreNamed(t *testing.T) {
	_, problems := convertSet(t, "a: b")
	for _, field := range []string{"projectID", "credentialsSecret", "networkInterfaces[0]"} {
		if !slices.ContainsFunc(problems, func(p manifest.Diagnostic) bool { return strings.HasSuffix(p.Path, ".value."+field) }) {
			t.Errorf("no warning at %s", field)
		}
	}
}
