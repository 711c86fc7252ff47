package simulation

import (
	"strings"
	"testing"
	"time"

	"github.com/openshift/machine-api-operator/pkg/util/conditions"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// These are cases in which openshift/machine-api-provider-gcp (065e2b6) goes wrong against an emulated cloud.

func TestRateLimitOr503FromAnyCallFailsNoMachine(t *testing.T) {
	t.Parallel()
	for name, makeFault := range map[string]func(emulator.Match) emulator.Fault{"rate limit": emulator.Throttle, "503": emulator.Outage} {
		for _, method := range []string{
			"machineTypes.get", "images.get", "instances.insert", "zoneOperations.get",
			"instances.get", "instances.list", "targetPools.get",
		} {
			t.Run(name+"/"+method, func(t *testing.T) {
				script(t, setup{}, func(w *world) {
					id := w.cloud.Inject(once(makeFault(emulator.Match{Method: method})))
					m := w.createEdited("ash", inEastPool, func(spec *machinev1.GCPMachineProviderSpec) any {
						spec.ShieldedInstanceConfig.SecureBoot = "Enabled"
						return spec
					})
					w.await("the fault to strike", func() bool { return w.cloud.Fault(id).Hits == 1 })
					w.awaitRunning(m)
				})
			})
		}
	}
}

func TestOutageOfTheMachineTypeCatalogueEndsNoProcess(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		endFault := w.inject(emulator.Outage(emulator.Match{Method: "machineTypes.*"}))
		m := w.create("ash", defaultManifest)
		w.awaitReason(m, condition.ReasonCloudUnavailable, "machineType")
		w.sleep(20 * time.Minute)
		endFault()
		w.awaitRunning(m)
	})
}

func TestAnotherClustersVMIsNeitherAdoptedNorDeleted(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		w.createForeignVM(zoneA, "ash", map[string]string{records.ClusterLabel("another"): "owned"})
		m := w.create("ash", defaultManifest)
		w.awaitReason(m, condition.ReasonInstanceConflict, "instances/ash")
		w.delete(m)
		w.awaitGone(m)
		w.check(len(w.cloud.Writes(project)) == 0, "the cloud saw %v", w.cloud.Writes(project))
	})
}

func TestMisspeltFieldIsNamed(t *testing.T) {
	script(t, setup{}, func(w *world) {
		m := w.createEdited("ash", defaultManifest, func(spec *machinev1.GCPMachineProviderSpec) any {
			return struct {
				*machinev1.GCPMachineProviderSpec
				Misspelt bool `json:"preemptable"`
			}{spec, true}
		})
		w.awaitRunning(m)
		understood := conditions.Get(w.machine(m), condition.SpecUnderstood)
		w.check(understood != nil && understood.Status == "False" && strings.Contains(understood.Message, "preemptable") &&
			strings.Contains(understood.Message, "preemptible"), "the condition is %+v", understood)
		w.check(len(w.eventsOf(m, string(condition.ReasonSpecWarnings))) == 1, "there is not one warning")
	})
}

func TestDeletionNeedsNoPoolImageSubnetworkUserDataOrValidSpec(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		m := w.create("ash", inEastPool)
		w.await("the VM to join its pool", func() bool { return w.status(m).applied == condition.ReasonUpToDate })
		const inRegion = "projects/" + project + "/regions/" + region
		for _, path := range []string{inRegion + "/targetPools/east", inRegion + "/subnetworks/nodes", image} {
			w.must(w.cloud.Remove(path))
		}
		w.dropSecret(userDataSecret)
		w.edit(m, func(wanted *machineManifest) { wanted.invalid, wanted.zone = true, zoneB })
		w.delete(m)
		took := timed(func() { w.awaitGone(m) })
		w.check(took < 30*time.Second, "deletion took %v", took)
	})
}
