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
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// Faults that users of other controllers have reported. The inputs are made up.

// https://github.com/cloudpilot-ai/karpenter-provider-gcp/issues/169
func TestReportStockoutIsLoggedAsSuccess(t *testing.T) {
	t.Parallel()
	for code, reason := range map[string]condition.Reason{
		"ZONE_RESOURCE_POOL_EXHAUSTED":    condition.ReasonStockout,
		"IP_SPACE_EXHAUSTED_WITH_DETAILS": condition.ReasonSubnetworkFull,
	} {
		t.Run(code, func(t *testing.T) {
			onBoth(t, setup{}, func(w *world) {
				w.impose(emulator.Fault{Match: inserts, Effect: emulator.FailOperation, Error: &emulator.Error{Status: http.StatusServiceUnavailable, Code: code}})
				l := w.create("ash", plain)
				w.awaitReason(l, reason, code, zoneA)
				w.check(w.view(l).providerID == "", "a machine without a VM has a providerID")
			})
		})
	}
}

// https://github.com/cloud-bulldozer/scale-ci-deploy/issues/71
func TestReportMachineFailsSayingOnlyThatItsVMIsMissing(t *testing.T) {
	onBoth(t, setup{}, func(w *world) {
		w.impose(emulator.QuotaExceeded(emulator.Match{}, "SSD_TOTAL_GB", 500))
		l := w.create("ash", plain)
		w.await("the doomed VM to show", func() bool { return len(w.vmsOf(l)) > 0 })
		// A new process has nothing to go by but the cloud.
		w.crash()
		w.start()
		w.awaitReason(l, condition.ReasonQuotaExceeded, "SSD_TOTAL_GB")
		seen := w.view(l)
		w.check(seen.providerID == "" && len(seen.addresses) == 0 && !seen.failed, "the machine shows %+v", seen)
	})
}

// https://github.com/cloudpilot-ai/karpenter-provider-gcp/issues/242
func TestReportObjectIsRemovedWhileItsVMStillRuns(t *testing.T) {
	const slow = 4 * time.Minute
	onBoth(t, setup{latencies: emulator.Latencies{Boot: time.Second, Delete: slow}}, func(w *world) {
		l := w.create("ash", plain)
		w.awaitRunning(l)
		took := timed(func() {
			w.delete(l)
			w.awaitCalls("instances.delete", 1)
			// More machines than there are workers, of which the deletion holds none.
			for _, name := range []string{"birch", "cedar", "elm", "fir"} {
				w.awaitRunning(w.create(name, plain))
			}
			w.check(slices.Contains(w.living(), l), "the others waited for the deletion")
			w.awaitGone(l)
		})
		w.check(took >= slow && w.calls("instances.delete") == 1, "gone after %v and %d deletes", took, w.calls("instances.delete"))
	})
}

// https://github.com/cloudpilot-ai/karpenter-provider-gcp/pull/268
func TestReportOneFailedPollMakesTwoVMs(t *testing.T) {
	onBoth(t, setup{}, func(w *world) {
		poll := w.cloud.Inject(once(emulator.Outage(emulator.Match{Method: "zoneOperations.*"})))
		w.awaitRunning(w.create("ash", plain))
		w.check(w.cloud.Fault(poll).Hits == 1 && w.calls("instances.insert") == 1, "%d inserts after %d failed polls", w.calls("instances.insert"), w.cloud.Fault(poll).Hits)
	})
}

// https://github.com/kubernetes-sigs/cluster-api-provider-gcp/issues/651
func TestReportZoneIsForgottenAfterAMove(t *testing.T) {
	script(t, setup{api: clusterAPI{}}, func(w *world) {
		cluster := &clusterv1.Cluster{ObjectMeta: named(clusterID)}
		w.updateStatus(cluster, func() { cluster.Status.FailureDomains = []clusterv1.FailureDomain{{Name: zoneB}} })
		l := w.newLife("ash", with(func(wanted *wish) { wanted.zone = zoneB }), "creates")
		object := w.api.blank(l.name).(*infrav1.GCEMachine)
		w.api.shape(w, object, l)
		object.Spec.Zone = ""
		w.must(w.kube.Create(w.ctx, object))
		vm := w.awaitRunning(l)

		w.crash()
		w.updateStatus(cluster, func() { cluster.Status.FailureDomains = nil })
		w.restore(l)
		w.start()
		w.check(w.awaitRunning(l).ID == vm.ID, "the VM was replaced")
		w.check(w.object(l).(*infrav1.GCEMachine).Status.FailureDomain == zoneB, "the status does not show zone %s", zoneB)
	})
}

// https://github.com/hashicorp/terraform-provider-google/issues/10972
func TestReportPassingConditionArrivesAsA400(t *testing.T) {
	onBoth(t, setup{}, func(w *world) {
		lift := w.impose(emulator.Fault{Match: inserts, Effect: emulator.Refuse, Error: notReady})
		l := w.create("ash", plain)
		w.awaitReason(l, condition.ReasonCloudUnavailable, "resourceNotReady")
		w.sleep(2 * time.Minute)
		w.check(w.calls("instances.insert") <= 12, "%d inserts in two minutes is no backoff", w.calls("instances.insert"))
		lift()
		w.awaitRunning(l)
	})
}

// https://github.com/cloudpilot-ai/karpenter-provider-gcp/issues/334
func TestReportMachineThatNeverLaunchedCannotBeDeleted(t *testing.T) {
	onBoth(t, setup{}, func(w *world) {
		w.impose(emulator.QuotaExceeded(emulator.Match{}, "NVIDIA_T4_GPUS", 0))
		l := w.create("ash", plain)
		w.awaitReason(l, condition.ReasonQuotaExceeded)
		w.awaitCalls("instances.insert", 2)
		w.dropSecret(userDataSecret)
		w.delete(l)
		took := timed(func() { w.awaitGone(l) })
		w.check(took < 15*time.Second, "deletion took %v", took)
	})
}

// https://github.com/openshift/cluster-api-provider-gcp/issues/112
func TestReportPreemptionNoticeIsMissed(t *testing.T) {
	onBoth(t, setup{}, func(w *world) {
		l := w.create("ash", with(func(wanted *wish) { wanted.spot = true }))
		vm := w.awaitRunning(l)
		w.sleep(time.Minute)
		w.stop(l, vm)
		took := timed(func() { w.awaitReason(l, condition.ReasonPreempted) })
		w.check(w.view(l).failed && took < 40*time.Second, "after %v the machine shows %+v", took, w.view(l))
	})
}

// https://github.com/kubernetes/autoscaler/issues/7976
func TestReportAutoscalerCannotShrinkPastAVMThatNeverJoined(t *testing.T) {
	script(t, setup{api: neverJoins{}}, func(w *world) {
		l := w.create("ash", with(func(wanted *wish) { wanted.spot = true }))
		w.stop(l, w.awaitRunning(l))
		took := timed(func() { w.awaitFailed(l) })
		status := w.machine(l).Status
		w.check(status.NodeRef == nil && status.ErrorMessage != nil && strings.Contains(*status.ErrorMessage, "preempted"), "the status is %+v", status)
		w.check(took < 40*time.Second, "it took %v", took)
	})
}

type neverJoins struct{ machineAPI }

func (neverJoins) join(*world, string) {}

// createEdited creates a Machine whose spec holds more than a wish can say.
func (w *world) createEdited(name string, wanted wish, edit func(*gcpprovider.Spec) any) *life {
	l := w.newLife(name, wanted, "creates")
	m := w.api.blank(name).(*machinev1.Machine)
	w.api.shape(w, m, l)
	m.Spec.ProviderSpec.Value = rawSpec(edit(providerSpec(l)))
	w.must(w.kube.Create(w.ctx, m))
	return l
}

// OCPBUGS-7366
func TestReportControlPlaneMachineHangsOnAUserSuppliedVPC(t *testing.T) {
	t.Parallel()
	for _, host := range []string{project, "shared-vpc-host"} {
		t.Run(host, func(t *testing.T) {
			script(t, setup{}, func(w *world) {
				l := w.createEdited("ash", with(func(wanted *wish) { wanted.controlPlane = true }), func(spec *gcpprovider.Spec) any {
					spec.NetworkInterfaces = []*machinev1.GCPNetworkInterface{{ProjectID: host, Network: "net-a", Subnetwork: "sub-a"}}
					return spec
				})
				vm := w.awaitRunning(l)
				w.await("the backend service to list the VM", func() bool { return w.behindBackendService(vm) })
				group, err := w.compute().InstanceGroups.Get(project, zoneA, clusterID+"-master-"+zoneA).Do()
				w.must(err)
				w.check(strings.HasSuffix(group.Network, "/projects/"+host+"/global/networks/net-a") &&
					strings.HasSuffix(group.Subnetwork, "/projects/"+host+"/regions/"+region+"/subnetworks/sub-a"), "the group is on %s, %s", group.Network, group.Subnetwork)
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
					l := w.createEdited("ash", with(func(wanted *wish) { wanted.pools = []string{"east"} }), func(spec *gcpprovider.Spec) any {
						spec.NetworkInterfaces[0].PublicIP, spec.Disks[0].Image = true, "node"
						spec.ShieldedInstanceConfig.SecureBoot = machinev1.SecureBootPolicyEnabled
						return spec
					})
					if strings.Contains(permission, "targetPools") {
						w.await("the VM to join its pool", func() bool { return w.view(l).applied == condition.ReasonUpToDate })
						w.delete(l)
					}
					w.awaitReason(l, condition.ReasonPermissionDenied, permission)
					w.cloud.SetRole(project, emulator.StockRole())
					if !w.view(l).deleting {
						w.awaitRunning(l)
						w.delete(l)
					}
					w.awaitGone(l)
				})
			})
		}
	}
}

// https://github.com/kubernetes-sigs/cluster-api-provider-gcp/issues/625
func TestReportOrdinaryWaitingLooksLikeTheFailure(t *testing.T) {
	script(t, setup{api: clusterAPI{}}, func(w *world) {
		w.crash()
		l := w.create("ash", plain)
		owner := &clusterv1.Machine{ObjectMeta: named(l.id)}
		w.update(owner, func() { owner.Spec.Bootstrap.DataSecretName = nil })
		w.start()
		w.awaitReason(l, "WaitingForBootstrapData", "dataSecretName")
		w.sleep(time.Hour)
		w.check(meta.IsStatusConditionFalse(w.object(l).(*infrav1.GCEMachine).Status.Conditions, clusterv1.ReadyCondition), "the machine is not said to be unready")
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
			onBoth(t, setup{}, func(w *world) {
				w.dropSecret(name)
				l := w.create("ash", plain)
				w.awaitReason(l, condition.ReasonSecretMissing, name)
				w.sleep(10 * time.Minute)
				w.putSecret(name)
				took := timed(func() { w.awaitCalls("instances.insert", 1) })
				w.check(took < time.Second, "the wait ended after %v", took)
			})
		})
	}
}
