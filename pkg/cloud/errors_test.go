package cloud_test

import (
	"strings"
	"testing"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

func TestAWriteWithoutAClearAnswerIsUncertain(t *testing.T) {
	for _, effect := range []emulator.Effect{emulator.LoseReply, emulator.LoseRequest, emulator.Refuse} {
		withRig(t, emulator.Config{}, func(r *rig) {
			r.google.Inject(emulator.Fault{Match: emulator.Match{Method: "instances.insert"}, Effect: effect})
			_, err := r.insert(smallVM("vm"))
			if got := cloud.Classify(err); got == nil || got.Class != cloud.Transient || !got.Uncertain {
				r.Errorf("%s: got %#v, want an uncertain, transient error", effect, got)
			}
		})
	}
}

func TestAQuotaErrorNamesMetricAndLimit(t *testing.T) {
	withRig(t, emulator.Config{}, func(r *rig) {
		insert := emulator.Match{Method: "instances.insert"}
		r.google.Inject(emulator.Fault{Match: insert, Effect: emulator.FailOperation, Error: &emulator.Error{
			Status: 403, Reason: "quotaExceeded", Message: "Quota exceeded.", QuotaMetric: "compute.googleapis.com/n2_cpus", QuotaLimit: 24,
		}})
		if _, err := r.insert(smallVM("vm")); err == nil || !strings.Contains(err.Error(), "n2_cpus, limit 24") {
			r.Errorf("got %v", err)
		}
	})
}

func TestOnlyA404AboutTheVMProvesItAbsent(t *testing.T) {
	withRig(t, emulator.Config{}, func(r *rig) {
		if vm, err := r.client.ReadVM(r.ctx, keyOf("never-made")); vm != nil || err != nil {
			r.Errorf("a VM that was never made: %v, %v", vm, err)
		}
		r.create("vm")
		r.google.Inject(emulator.Fault{Effect: emulator.Refuse, Error: &emulator.Error{
			Status: 404, Reason: "notFound", Message: "The resource 'projects/" + project + "' was not found",
		}})
		if _, err := r.client.ReadVM(r.ctx, keyOf("vm")); err == nil {
			r.Error("a 404 about the project passed for a missing VM")
		}
	})
}
