package translate_test

import (
	"strings"
	"testing"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/translate"
)

// The rows are the limitations in Google's pages on host maintenance policies and on placement policies.
func TestWhatForcesTheMaintenancePolicy(t *testing.T) {
	check := func(what string, in translate.Input, want string) {
		t.Helper()
		var got string
		if vm, _ := translate.Instance(in); vm.Scheduling != nil {
			got = vm.Scheduling.OnHostMaintenance
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", what, got, want)
		}
	}
	for want, machineTypes := range map[string]string{
		"TERMINATE": `c3-standard-192-metal c4-standard-288-lssd-metal x4-megamem-960-metal z4m-highmem-192-metal-cd h4d-highmem-192-lssd
			z3-highmem-88 z3-highmem-176 z3-highmem-88-highlssd z3-highmem-176-standardlssd z3-highmem-192-highlssd-metal
			z4d-highmem-192-highlssd z4d-highmem-384-standardlssd z4m-highmem-192 a2-highgpu-1g g4-standard-48 ct6e-standard-4t`,
		"MIGRATE": "z3-highmem-8-highlssd z3-highmem-44-highlssd z3-highmem-14-standardlssd z3-highmem-88-standardlssd",
		"": `e2-small n2-standard-4 c4-standard-288-lssd h3-standard-88
			z4d-highmem-96-highlssd z4d-highmem-192-standardlssd z4m-highmem-48`,
	} {
		for machineType := range strings.FieldsSeq(machineTypes) {
			check(machineType, translationInput(t, "machineType: "+machineType), want)
		}
	}
	for _, fields := range []string{
		"preemptible: true", "provisioningModel: Spot, machineType: z3-highmem-8-highlssd",
		"gpus: [{type: nvidia-tesla-t4}]", "confidentialCompute: Enabled",
	} {
		check(fields, translationInput(t, fields), "TERMINATE")
	}
	for distance, want := range []string{"", "TERMINATE", "TERMINATE", ""} {
		in := translationInput(t, "machineType: c3-standard-4")
		in.References.MaxDistance = int64(distance)
		check("compact placement", in, want)
	}
}
