package capacity_test

import (
	"maps"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/capacity"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

func TestLabelsAreThoseOfARealNode(t *testing.T) {
	want := map[string]string{
		// From the kubelet's initialNode. The hostname and Windows's build number cannot be known beforehand.
		"kubernetes.io/os": "windows", "beta.kubernetes.io/os": "windows",
		"kubernetes.io/arch": "amd64", "beta.kubernetes.io/arch": "amd64",
		// From the cloud node controller, to which Google's provider adds none.
		"node.kubernetes.io/instance-type": "n1-standard-4", "beta.kubernetes.io/instance-type": "n1-standard-4",
		"topology.kubernetes.io/zone": "us-central1-ai1a", "failure-domain.beta.kubernetes.io/zone": "us-central1-ai1a",
		"topology.kubernetes.io/region": "us-central1", "failure-domain.beta.kubernetes.io/region": "us-central1",
		// From the disk driver's NodeGetInfo. Every zonal volume selects Nodes by it.
		"topology.gke.io/zone": "us-central1-ai1a",
		// From the Machine.
		"interruptible": "", "cluster-api/accelerator": "nvidia-tesla-t4",
	}
	spec := decode[gcpprovider.Spec](t,
		"machineType: n1-standard-4, zone: us-central1-ai1a, preemptible: true, gpus: [{type: nvidia-tesla-t4}]")
	if diff := cmp.Diff(want, capacity.Labels(spec, capacity.Of(spec, &compute.MachineType{}, 0), true, "interruptible")); diff != "" {
		t.Error(diff)
	}
}

func TestSetLabelsTellsTheUsersFromEarlierPredictions(t *testing.T) {
	const key = capacity.AnnotationPrefix + "labels"
	predicted := map[string]string{"kubernetes.io/os": "linux", capacity.AcceleratorLabel: "new"}
	for _, c := range []struct{ name, labels, derived, want string }{
		{"none", "", "", "cluster-api/accelerator=new,kubernetes.io/os=linux"},
		{"the user's", "z=1, flag,cluster-api/accelerator=mine", "", "z=1,flag,cluster-api/accelerator=mine,kubernetes.io/os=linux"},
		{"edited", "cluster-api/accelerator=mine", "cluster-api/accelerator=old", "cluster-api/accelerator=mine,kubernetes.io/os=linux"},
		{
			"outdated", "spot=,cluster-api/accelerator=old", "cluster-api/accelerator=old,spot=",
			"cluster-api/accelerator=new,kubernetes.io/os=linux",
		},
		{
			"wrong facts", "kubernetes.io/os=a,kubernetes.io/os=b,node.kubernetes.io/instance-type=c", "",
			"kubernetes.io/os=linux,cluster-api/accelerator=new",
		},
	} {
		annotations := map[string]string{key: c.labels, capacity.DerivedAnnotation: c.derived}
		capacity.SetLabels(annotations, predicted)
		again := maps.Clone(annotations)
		capacity.SetLabels(again, predicted)
		if annotations[key] != c.want || !maps.Equal(again, annotations) {
			t.Errorf("%s: got %v and then %v, want %s", c.name, annotations, again, c.want)
		}
	}
}

func TestAcceleratorValue(t *testing.T) {
	for _, c := range []struct{ key, value, accelerator, want string }{
		{"gpu-type", "nvidia.com/gpu", "nvidia-l4", "nvidia-l4"},
		{"labels", "cluster-api/accelerator=mine", "nvidia-l4", "mine"},
		{"labels", "cluster-api/accelerator=mine", "", ""},
		{"gpu-type", "", "ct5lp", ""},
		{"gpu-type", "nvidia.com/mig-1g.5gb", "nvidia-tesla-a100", ""},
		{"dra-driver", "gpu.nvidia.com", "nvidia-l4", ""},
	} {
		if got := capacity.AcceleratorValue(map[string]string{capacity.AnnotationPrefix + c.key: c.value}, c.accelerator); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
