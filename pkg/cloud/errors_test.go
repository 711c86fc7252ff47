package cloud_test

import (
	"strings"
	"testing"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

func TestFaultsAreClassifiedByReasonOnEitherRoute(t *testing.T) {
	for _, test := range []struct {
		google emulator.Error
		want   cloud.ErrorClass
	}{
		{emulator.Error{Status: 403, Reason: "rateLimitExceeded"}, cloud.Throttled},
		{emulator.Error{Status: 403, Reason: "quotaExceeded"}, cloud.Quota},
		{emulator.Error{Status: 403, Reason: "forbidden", Code: "PERMISSIONS_ERROR"}, cloud.Denied},
		{emulator.Error{Status: 403, Reason: "accessNotConfigured"}, cloud.Denied},
		{emulator.Error{Status: 400, Reason: "resourceNotReady"}, cloud.Transient},
		{emulator.Error{Status: 400, Reason: "aReasonNobodyHasSeen"}, cloud.Transient},
		{emulator.Error{Status: 400, Reason: "invalid"}, cloud.Invalid},
		{emulator.Error{Status: 400, Reason: "invalid", Message: "The referenced subnetwork resource cannot be found."}, cloud.NotFound},
		{
			emulator.Error{Status: 400, Reason: "badRequest", Message: "Resource cannot be deleted if it's protected against deletion."},
			cloud.Protected,
		},
		{emulator.Error{Status: 400, Reason: "resourceInUseByAnotherResource"}, cloud.InUse},
		{emulator.Error{Status: 400, Reason: "ipSpaceExhausted"}, cloud.Capacity},
		{emulator.Error{Status: 404, Reason: "notFound", Code: "RESOURCE_NOT_FOUND"}, cloud.NotFound},
		{emulator.Error{Status: 409, Reason: "alreadyExists", Code: "RESOURCE_ALREADY_EXISTS"}, cloud.AlreadyExists},
		{emulator.Error{Status: 412, Reason: "conditionNotMet"}, cloud.Stale},
		{
			emulator.Error{Status: 412, Reason: "conditionNotMet", Message: "Constraint constraints/compute.vmExternalIpAccess violated"},
			cloud.Invalid,
		},
		{emulator.Error{Status: 413, Reason: "fieldSizeTooLarge"}, cloud.Invalid},
		{emulator.Error{Status: 503, Reason: "zoneResourcePoolExhaustedWithDetails"}, cloud.Capacity},
	} {
		for _, effect := range []emulator.Effect{emulator.Refuse, emulator.FailOperation} {
			t.Run(test.google.Reason+"/"+string(effect), func(t *testing.T) {
				withRig(t, emulator.Config{}, func(r *rig) {
					r.google.Inject(emulator.Fault{Match: emulator.Match{Method: "instances.insert"}, Effect: effect, Error: &test.google})
					_, err := r.insert(smallVM("vm"))
					got := cloud.Classify(err)
					if got == nil || got.Class != test.want || got.Uncertain || got.OperationFailed != (effect == emulator.FailOperation) {
						r.Errorf("got %#v, want a certain error of class %s", got, test.want)
					}
				})
			})
		}
	}
}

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
