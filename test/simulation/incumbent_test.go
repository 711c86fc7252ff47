package simulation

import (
	"strings"
	"testing"
	"time"

	"github.com/openshift/machine-api-operator/pkg/util/conditions"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// Where openshift/machine-api-provider-gcp (065e2b6) goes wrong against an emulated cloud.

func TestRateLimitOr503FromAnyCallFailsNoMachine(t *testing.T) {
	t.Parallel()
	for name, makeFault := range map[string]func(emulator.Match) emulator.Fault{"rate limit": emulator.Throttle, "503": emulator.Outage} {
		for _, method := range []string{"machineTypes.get", "images.get", "instances.insert", "zoneOperations.get", "instances.get", "instances.list", "targetPools.get"} {
			t.Run(name+"/"+method, func(t *testing.T) {
				script(t, setup{}, func(w *world) {
					id := w.cloud.Inject(once(makeFault(emulator.Match{Method: method})))
					l := w.createEdited("ash", with(func(wanted *wish) { wanted.pools = []string{"east"} }), func(spec *gcpprovider.Spec) any {
						spec.ShieldedInstanceConfig.SecureBoot = "Enabled"
						return spec
					})
					w.await("the fault to strike", func() bool { return w.cloud.Fault(id).Hits == 1 })
					w.awaitRunning(l)
				})
			})
		}
	}
}

func TestOutageOfTheMachineTypeCatalogueEndsNoProcess(t *testing.T) {
	onBoth(t, setup{}, func(w *world) {
		lift := w.impose(emulator.Outage(emulator.Match{Method: "machineTypes.*"}))
		l := w.create("ash", plain)
		w.awaitReason(l, condition.ReasonCloudUnavailable, "machineType")
		w.sleep(20 * time.Minute)
		lift()
		w.awaitRunning(l)
	})
}

func TestAnotherClustersVMIsNeitherAdoptedNorDeleted(t *testing.T) {
	onBoth(t, setup{}, func(w *world) {
		w.squat(zoneA, "ash", map[string]string{records.ClusterLabel("another"): "owned"})
		l := w.create("ash", plain)
		w.awaitReason(l, condition.ReasonInstanceConflict, "instances/ash")
		w.delete(l)
		w.awaitGone(l)
		w.check(len(w.cloud.Writes(project)) == 0, "the cloud saw %v", w.cloud.Writes(project))
	})
}

func TestMisspeltFieldIsNamed(t *testing.T) {
	script(t, setup{}, func(w *world) {
		l := w.createEdited("ash", plain, func(spec *gcpprovider.Spec) any {
			return struct {
				*gcpprovider.Spec
				Misspelt bool `json:"preemptable"`
			}{spec, true}
		})
		w.awaitRunning(l)
		understood := conditions.Get(w.machine(l), condition.SpecUnderstood)
		w.check(understood != nil && understood.Status == "False" && strings.Contains(understood.Message, "preemptable") &&
			strings.Contains(understood.Message, "preemptible"), "the condition is %+v", understood)
		w.check(len(w.eventsOf(l, string(condition.ReasonSpecWarnings))) == 1, "there is not one warning")
	})
}

func TestDeletionNeedsNoPoolImageSubnetworkUserDataOrValidSpec(t *testing.T) {
	onBoth(t, setup{}, func(w *world) {
		l := w.create("ash", with(func(wanted *wish) { wanted.pools = []string{"east"} }))
		w.await("the VM to join its pool", func() bool { return w.view(l).applied == condition.ReasonUpToDate })
		for _, path := range []string{"projects/" + project + "/regions/" + region + "/targetPools/east", "projects/" + project + "/regions/" + region + "/subnetworks/nodes", image} {
			w.must(w.cloud.Remove(path))
		}
		w.dropSecret(userDataSecret)
		w.edit(l, func(wanted *wish) { wanted.invalid, wanted.zone = true, zoneB })
		w.delete(l)
		took := timed(func() { w.awaitGone(l) })
		w.check(took < 30*time.Second, "deletion took %v", took)
	})
}
