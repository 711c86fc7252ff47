package simulation

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// These are faults that users of other controllers have reported. The inputs are made up.

// https://github.com/cloudpilot-ai/karpenter-provider-gcp/issues/169
func TestReportStockoutIsLoggedAsSuccess(t *testing.T) {
	t.Parallel()
	for code, reason := range map[string]condition.Reason{
		"ZONE_RESOURCE_POOL_EXHAUSTED":    condition.ReasonStockout,
		"IP_SPACE_EXHAUSTED_WITH_DETAILS": condition.ReasonSubnetworkFull,
	} {
		t.Run(code, func(t *testing.T) {
			onBothAPIs(t, setup{}, func(w *world) {
				failure := &emulator.Error{Status: http.StatusServiceUnavailable, Code: code}
				w.inject(emulator.Fault{Match: inserts, Effect: emulator.FailOperation, Error: failure})
				m := w.create("ash", defaultManifest)
				w.awaitReason(m, reason, code, zoneA)
				w.check(w.status(m).providerID == "", "a machine without a VM has a providerID")
			})
		})
	}
}

// https://github.com/cloud-bulldozer/scale-ci-deploy/issues/71
func TestReportMachineFailsSayingOnlyThatItsVMIsMissing(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		w.inject(emulator.QuotaExceeded(emulator.Match{}, "SSD_TOTAL_GB", 500))
		m := w.create("ash", defaultManifest)
		w.await("the failing VM to show", func() bool { return len(w.vmsOf(m)) > 0 })
		// A new process remembers nothing, and so must learn the cause from the cloud.
		w.crash()
		w.start()
		w.awaitReason(m, condition.ReasonQuotaExceeded, "SSD_TOTAL_GB")
		seen := w.status(m)
		w.check(seen.providerID == "" && len(seen.addresses) == 0 && !seen.failed, "the machine shows %+v", seen)
	})
}

// https://github.com/cloudpilot-ai/karpenter-provider-gcp/issues/242
func TestReportObjectIsRemovedWhileItsVMStillRuns(t *testing.T) {
	const slow = 4 * time.Minute
	onBothAPIs(t, setup{latencies: emulator.Latencies{Boot: time.Second, Delete: slow}}, func(w *world) {
		m := w.create("ash", defaultManifest)
		w.awaitRunning(m)
		took := timed(func() {
			w.delete(m)
			w.awaitCalls("instances.delete", 1)
			// These machines would wait if the deletion held a worker, because there are more of them than workers.
			for _, name := range []string{"birch", "cedar", "elm", "fir"} {
				w.awaitRunning(w.create(name, defaultManifest))
			}
			w.check(slices.Contains(w.livingMachines(), m), "the others waited for the deletion")
			w.awaitGone(m)
		})
		w.check(took >= slow && w.calls("instances.delete") == 1, "gone after %v and %d deletes", took, w.calls("instances.delete"))
	})
}

// https://github.com/cloudpilot-ai/karpenter-provider-gcp/pull/268
func TestReportOneFailedPollMakesTwoVMs(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		poll := w.cloud.Inject(once(emulator.Outage(emulator.Match{Method: "zoneOperations.*"})))
		w.awaitRunning(w.create("ash", defaultManifest))
		w.check(w.cloud.Fault(poll).Hits == 1 && w.calls("instances.insert") == 1,
			"%d inserts after %d failed polls", w.calls("instances.insert"), w.cloud.Fault(poll).Hits)
	})
}

// https://github.com/kubernetes-sigs/cluster-api-provider-gcp/issues/651
func TestReportZoneIsForgottenAfterAMove(t *testing.T) {
	script(t, setup{api: clusterAPI{}}, func(w *world) {
		cluster := &clusterv1.Cluster{ObjectMeta: named(clusterID)}
		w.updateStatus(cluster, func() { cluster.Status.FailureDomains = []clusterv1.FailureDomain{{Name: zoneB}} })
		m := w.trackMachine("ash", with(func(wanted *machineManifest) { wanted.zone = zoneB }), "creates")
		object := w.api.blank(m.name).(*infrav1.GCEMachine)
		w.api.setSpec(w, object, m)
		object.Spec.Zone = ""
		w.must(w.kube.Create(w.ctx, object))
		vm := w.awaitRunning(m)

		w.crash()
		w.updateStatus(cluster, func() { cluster.Status.FailureDomains = nil })
		w.restore(m)
		w.start()
		w.check(w.awaitRunning(m).ID == vm.ID, "the VM was replaced")
		w.check(w.object(m).(*infrav1.GCEMachine).Status.FailureDomain == zoneB, "the status does not show zone %s", zoneB)
	})
}

// https://github.com/hashicorp/terraform-provider-google/issues/10972
func TestReportTemporaryConditionArrivesAsA400(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		endFault := w.inject(emulator.Fault{Match: inserts, Effect: emulator.Refuse, Error: notReady})
		m := w.create("ash", defaultManifest)
		w.awaitReason(m, condition.ReasonResourceBusy, "resourceNotReady")
		w.sleep(2 * time.Minute)
		w.check(w.calls("instances.insert") <= 12, "%d inserts in two minutes is no backoff", w.calls("instances.insert"))
		endFault()
		w.awaitRunning(m)
	})
}

// https://github.com/cloudpilot-ai/karpenter-provider-gcp/issues/334
func TestReportMachineThatNeverLaunchedCannotBeDeleted(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		w.inject(emulator.QuotaExceeded(emulator.Match{}, "NVIDIA_T4_GPUS", 0))
		m := w.create("ash", defaultManifest)
		w.awaitReason(m, condition.ReasonQuotaExceeded)
		w.awaitCalls("instances.insert", 2)
		w.dropSecret(userDataSecret)
		w.delete(m)
		took := timed(func() { w.awaitGone(m) })
		w.check(took < 15*time.Second, "deletion took %v", took)
	})
}

// https://github.com/openshift/cluster-api-provider-gcp/issues/112
func TestReportPreemptionNoticeIsMissed(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		m := w.create("ash", with(func(wanted *machineManifest) { wanted.spot = true }))
		vm := w.awaitRunning(m)
		w.sleep(time.Minute)
		w.stop(m, vm)
		took := timed(func() { w.awaitReason(m, condition.ReasonPreempted) })
		w.check(w.status(m).failed && took < 40*time.Second, "after %v the machine shows %+v", took, w.status(m))
	})
}

// https://github.com/kubernetes/autoscaler/issues/7976
func TestReportAutoscalerCannotShrinkPastAVMThatNeverJoined(t *testing.T) {
	script(t, setup{api: neverJoins{}}, func(w *world) {
		m := w.create("ash", with(func(wanted *machineManifest) { wanted.spot = true }))
		w.stop(m, w.awaitRunning(m))
		took := timed(func() { w.awaitFailed(m) })
		status := w.machine(m).Status
		w.check(status.NodeRef == nil && status.ErrorMessage != nil && strings.Contains(*status.ErrorMessage, "preempted"),
			"the status is %+v", status)
		w.check(took < 40*time.Second, "it took %v", took)
	})
}

type neverJoins struct{ machineAPI }

func (neverJoins) join(*world, string) {}

// createEdited creates a Machine whose spec holds fields that a machineManifest lacks.
func (w *world) createEdited(name string, wanted machineManifest, edit func(*machinev1.GCPMachineProviderSpec) any) *trackedMachine {
	m := w.trackMachine(name, wanted, "creates")
	stored := w.api.blank(name).(*machinev1.Machine)
	w.api.setSpec(w, stored, m)
	stored.Spec.ProviderSpec.Value = rawSpec(edit(providerSpec(m)))
	w.must(w.kube.Create(w.ctx, stored))
	return m
}

// OCPBUGS-7366
func TestReportControlPlaneMachineHangsOnAUserSuppliedVPC(t *testing.T) {
	t.Parallel()
	for _, host := range []string{project, "shared-vpc-host"} {
		t.Run(host, func(t *testing.T) {
			script(t, setup{}, func(w *world) {
				controlPlane := with(func(wanted *machineManifest) { wanted.controlPlane = true })
				m := w.createEdited("ash", controlPlane, func(spec *machinev1.GCPMachineProviderSpec) any {
					spec.NetworkInterfaces = []*machinev1.GCPNetworkInterface{{ProjectID: host, Network: "net-a", Subnetwork: "sub-a"}}
					return spec
				})
				vm := w.awaitRunning(m)
				w.await("the backend service to list the VM", func() bool { return w.behindBackendService(vm) })
				group, err := w.compute().InstanceGroups.Get(project, zoneA, clusterID+"-master-"+zoneA).Do()
				w.must(err)
				w.check(strings.HasSuffix(group.Network, "/projects/"+host+"/global/networks/net-a") &&
					strings.HasSuffix(group.Subnetwork, "/projects/"+host+"/regions/"+region+"/subnetworks/sub-a"),
					"the group is on %s, %s", group.Network, group.Subnetwork)
			})
		})
	}
}

// OpenShift bug 1880757
func TestReportShippedRoleLacksAPermissionTheCodeUses(t *testing.T) {
	t.Parallel()
	for _, permission := range []string{"compute.subnetworks.useExternalIp", "compute.images.get", "compute.targetPools.removeInstance"} {
		for route, inOperation := range map[string]bool{"refusal": false, "operation": true} {
			t.Run(permission+"/"+route, func(t *testing.T) {
				script(t, setup{facts: emulator.Facts{PermissionErrorsInOperation: inOperation}}, func(w *world) {
					w.cloud.SetRole(project, slices.DeleteFunc(emulator.StockRole(), func(held string) bool { return held == permission }))
					m := w.createEdited("ash", inEastPool, func(spec *machinev1.GCPMachineProviderSpec) any {
						spec.NetworkInterfaces[0].PublicIP, spec.Disks[0].Image = true, "node"
						spec.ShieldedInstanceConfig.SecureBoot = machinev1.SecureBootPolicyEnabled
						return spec
					})
					if strings.Contains(permission, "targetPools") {
						w.await("the VM to join its pool", func() bool { return w.status(m).applied == condition.ReasonUpToDate })
						w.delete(m)
					}
					w.awaitReason(m, condition.ReasonPermissionDenied, permission)
					w.cloud.SetRole(project, emulator.StockRole())
					if !w.status(m).deleting {
						w.awaitRunning(m)
						w.delete(m)
					}
					w.awaitGone(m)
				})
			})
		}
	}
}

// https://github.com/kubernetes-sigs/cluster-api-provider-gcp/issues/625
func TestReportOrdinaryWaitingLooksLikeTheFailure(t *testing.T) {
	script(t, setup{api: clusterAPI{}}, func(w *world) {
		w.crash()
		m := w.create("ash", defaultManifest)
		owner := &clusterv1.Machine{ObjectMeta: named(m.id)}
		w.update(owner, func() { owner.Spec.Bootstrap.DataSecretName = nil })
		w.start()
		w.awaitReason(m, "WaitingForBootstrapData", "dataSecretName")
		w.sleep(time.Hour)
		w.check(meta.IsStatusConditionFalse(w.object(m).(*infrav1.GCEMachine).Status.Conditions, clusterv1.ReadyCondition),
			"the machine is not said to be unready")
		w.check(w.activity().events == 0 && w.calls("instances.insert") == 0, "waiting caused %+v", w.activity())

		w.update(owner, func() { owner.Spec.Bootstrap.DataSecretName = new(userDataSecret) })
		took := timed(func() { w.awaitCalls("instances.insert", 1) })
		w.check(took < time.Second, "the wait ended after %v", took)
	})
}

func TestMissingSecretIsAWaitThatEndsAtOnce(t *testing.T) {
	t.Parallel()
	for _, name := range []string{credentialsSecret, userDataSecret} {
		t.Run(name, func(t *testing.T) {
			onBothAPIs(t, setup{}, func(w *world) {
				w.dropSecret(name)
				m := w.create("ash", defaultManifest)
				w.awaitReason(m, condition.ReasonSecretMissing, name)
				w.sleep(10 * time.Minute)
				w.putSecret(name)
				took := timed(func() { w.awaitCalls("instances.insert", 1) })
				w.check(took < time.Second, "the wait ended after %v", took)
			})
		})
	}
}
