package capacity_test

import (
	"testing"

	"google.golang.org/api/compute/v1"
	"sigs.k8s.io/yaml"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/capacity"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

func decode[T any](t *testing.T, fields string) *T {
	t.Helper()
	value := new(T)
	if err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestOf(t *testing.T) {
	const gpusAndTPUs = `accelerators: [{guestAcceleratorType: nvidia-l4, guestAcceleratorCount: 2},
		{guestAcceleratorType: ct5lp, guestAcceleratorCount: 4}]`
	for _, c := range []struct {
		name, spec, machineType string
		imageGB                 int64
		want                    capacity.Node
	}{
		{"size", "", "guestCpus: 4, memoryMb: 16384", 0, capacity.Node{CPUs: 4, MemoryMiB: 16384, Architecture: "amd64"}},
		{"boot disk", "disks: [{sizeGb: 500}, {boot: true, sizeGb: 64}]", "", 10, capacity.Node{DiskGiB: 64, Architecture: "amd64"}},
		{"image's size", "disks: [{boot: true}]", "", 10, capacity.Node{DiskGiB: 10, Architecture: "amd64"}},
		{"attached GPUs", "gpus: [{type: a, count: 4}]", "", 0, capacity.Node{GPUs: 4, GPUType: "a", Architecture: "amd64"}},
		{"a GPU without a count", "gpus: [{type: a}]", "", 0, capacity.Node{GPUs: 1, GPUType: "a", Architecture: "amd64"}},
		{"built-in GPUs", "", gpusAndTPUs, 0, capacity.Node{GPUs: 2, GPUType: "nvidia-l4", Architecture: "amd64"}},
		{"Arm by the catalogue", "", "name: z9-standard-4, architecture: ARM64", 0, capacity.Node{Architecture: "arm64"}},
		{"Arm by the name", "", "name: t2a-standard-4", 0, capacity.Node{Architecture: "arm64"}},
		{"the catalogue overrides the name", "", "name: t2a-standard-4, architecture: X86_64", 0, capacity.Node{Architecture: "amd64"}},
	} {
		got := capacity.Of(decode[gcpprovider.Spec](t, c.spec), decode[compute.MachineType](t, c.machineType), c.imageGB)
		if got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}

func TestSizingImage(t *testing.T) {
	for disks, want := range map[string]gcpprovider.Image{
		"[{image: data}, {boot: true, image: family/os}]": {Name: "os", Family: true},
		"[{boot: true, image: os, sizeGb: 64}]":           {},
		"[]":                                              {},
	} {
		if got := capacity.SizingImage(decode[gcpprovider.Spec](t, "disks: "+disks)); got != want {
			t.Errorf("%s: got %+v, want %+v", disks, got, want)
		}
	}
}

func TestCPUsAreThoseThatTheGuestSees(t *testing.T) {
	for _, c := range []struct {
		machineType, features string
		vCPUs, want           int64
	}{
		{"c3-standard-44", "threadsPerCore: 1", 44, 22},
		{"c3-standard-44", "threadsPerCore: 2", 44, 44},
		{"c3-standard-44", "visibleCoreCount: 8", 44, 16},
		{"c3-standard-44", "visibleCoreCount: 8, threadsPerCore: 1", 44, 8},
		{"n1-standard-1", "", 1, 1},
		{"n1-standard-1", "threadsPerCore: 1", 1, 1},
		{"t2d-standard-8", "threadsPerCore: 1", 8, 8},
		{"c4a-standard-8", "visibleCoreCount: 4", 8, 4},
	} {
		spec := decode[gcpprovider.Spec](t, "advancedMachineFeatures: {"+c.features+"}")
		machineType := &compute.MachineType{Name: c.machineType, GuestCpus: c.vCPUs}
		larger := &compute.MachineType{Name: c.machineType, GuestCpus: 200}
		own, fallback := capacity.Of(spec, machineType, 0).CPUs, capacity.Of(spec, larger, 0, machineType).CPUs
		if own != c.want || fallback != c.want {
			t.Errorf("%s with %s offers %d CPUs, and %d as a fallback; want %d", c.machineType, c.features, own, fallback, c.want)
		}
	}
}
