package simulation

import (
	"fmt"
	"slices"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/test/simulation/internal/fakekube"
)

// These histories cover what takes too long on a real clock, or needs a fault of the API server. test/drain has the rest.

var (
	withDrains     = setup{drains: true}
	ofControlPlane = with(func(wanted *machineManifest) { wanted.controlPlane = true })
	slowPod        = podManifest{stopTime: 25 * time.Second}
	budgetedPod    = podManifest{budgeted: true}
)

// joined returns new machines, once each has its Node.
func (w *world) joined(count int, wanted machineManifest) (machines []*trackedMachine) {
	for range count {
		machines = append(machines, w.create(fmt.Sprint("node-", len(w.machines)), wanted))
	}
	for _, m := range machines {
		w.await("a Node for "+m.name, func() bool { return w.status(m).phase == machinev1.PhaseRunning })
	}
	return machines
}

func (w *world) awaitDrain(m *trackedMachine, reason condition.Reason, words ...string) {
	w.t.Helper()
	w.await(fmt.Sprintf("%s to show %s with %q", m.name, reason, words), func() bool {
		return w.status(m).drain == reason && containsAll(w.status(m).drainMessage, words)
	})
}

// look returns a copy of what is known of the pod.
func (w *world) look(pod *trackedPod) (seen trackedPod) {
	w.locked(func() { seen = *pod })
	return seen
}

func (w *world) awaitEviction(pod *trackedPod) {
	w.t.Helper()
	w.await("the eviction of "+pod.name, func() bool { return !w.look(pod).evictedAt.IsZero() })
}

func (w *world) cordoned(m *trackedMachine) (cordoned bool) {
	w.locked(func() { cordoned = w.nodes[m.name] != nil && w.nodes[m.name].cordoned })
	return cordoned
}

func (w *world) setCordon(m *trackedMachine, cordoned bool) {
	node := nodeNamed(m.name)
	w.update(node, func() { node.Spec.Unschedulable = cordoned })
}

// lives returns how long each pod that was put back had run when it was evicted.
func (w *world) lives() (lives []time.Duration) {
	w.locked(func() {
		for _, pod := range w.pods {
			if pod.replacement && !pod.evictedAt.IsZero() {
				lives = append(lives, pod.evictedAt.Sub(pod.createdAt))
			}
		}
	})
	return lives
}

func TestPodsThatArePutBackGetAGrowingGap(t *testing.T) {
	script(t, withDrains, func(w *world) {
		m := w.joined(1, ofControlPlane)[0]
		w.setBudget(true)
		guard := w.schedule(m, budgetedPod)
		w.schedule(m, podManifest{putBack: true})
		w.delete(m)
		w.sleep(10 * time.Minute)
		// The gap does not start again with the process.
		w.crash()
		w.start()
		w.sleep(80 * time.Minute)

		lives := w.lives()
		w.check(len(lives) > 8 && lives[0] >= 4*time.Second, "got lives of %v", lives)
		for i := 2; i < len(lives); i++ {
			w.check(lives[i] >= min(lives[i-1]*3/2, 999*time.Second) && lives[i] < 1010*time.Second, "got lives of %v", lives)
		}
		w.setBudget(false)
		waited := timed(func() { w.awaitEviction(guard) })
		w.check(waited < 6*time.Second, "the budget's pod was evicted after %v", waited)
		w.check(w.within(time.Minute, func() bool { return w.calls("instances.delete") > 0 }), "the drain does not end")
	})
}

func TestAWorkloadThatIgnoresTheCordonDoesNotHoldTheDrain(t *testing.T) {
	script(t, withDrains, func(w *world) {
		m := w.joined(1, defaultManifest)[0]
		w.schedule(m, podManifest{putBack: true, stopTime: slowPod.stopTime})
		w.schedule(m, podManifest{putBack: true})
		w.delete(m)
		took := timed(func() { w.awaitCalls("instances.delete", 1) })
		w.check(took < 3*slowPod.stopTime, "the drain took %v", took)
	})
}

func TestABudgetProtectsAPodThatIsPutBackAfterTheLastRound(t *testing.T) {
	script(t, withDrains, func(w *world) {
		m := w.joined(1, defaultManifest)[0]
		w.schedule(m, podManifest{putBack: true, budgeted: true, stopTime: 3 * time.Second})
		w.delete(m)
		w.await("the eviction of the second pod", func() bool { return len(w.lives()) == 1 })
		w.setBudget(true)
		w.awaitDrain(m, condition.ReasonDisruptionBudget, "pod-3")
		w.sleep(time.Hour)
		w.setBudget(false)
		w.awaitGone(m)
	})
}

// The scheduler may bind a pod just after the cordon.
func TestABudgetProtectsAPodThatArrivesDuringTheDrain(t *testing.T) {
	script(t, withDrains, func(w *world) {
		m := w.joined(1, defaultManifest)[0]
		w.setBudget(true)
		first := w.schedule(m, podManifest{stopTime: 3 * time.Second})
		w.delete(m)
		w.awaitEviction(first)
		var late *trackedPod
		w.locked(func() { late = w.trackPod(first.node, budgetedPod) })
		w.must(w.kube.Create(w.ctx, late.object()))
		w.awaitDrain(m, condition.ReasonDisruptionBudget, late.name)
	})
}

func TestABlockedDrainIsQuietAndGoesOnWithinSeconds(t *testing.T) {
	script(t, withDrains, func(w *world) {
		m := w.joined(1, defaultManifest)[0]
		w.setBudget(true)
		pod := w.schedule(m, budgetedPod)
		w.delete(m)
		w.awaitDrain(m, condition.ReasonDisruptionBudget, "machines/web holds pod machines/"+pod.name)
		before := w.activity()
		w.sleep(3 * time.Hour)
		w.check(w.activity() == before, "went from %+v to %+v", before, w.activity())
		w.setBudget(false)
		waited := timed(func() { w.awaitEviction(pod) })
		w.check(waited < 6*time.Second, "the pod was evicted after %v", waited)
	})
}

func TestAPodThatOutstaysItsGraceIsNamedAndFreesItsSlot(t *testing.T) {
	script(t, setup{drains: true, maxDrains: 1}, func(w *world) {
		both := w.joined(2, defaultManifest)
		stuck := w.schedule(both[0], podManifest{stopTime: 10 * time.Minute})
		w.schedule(both[1], slowPod)
		w.delete(both[0])
		w.awaitEviction(stuck)
		w.delete(both[1])
		w.awaitDrain(both[1], condition.ReasonDrainQueued)
		w.awaitDrain(both[0], condition.ReasonPodStuck, stuck.name)
		w.awaitGone(both[1])
		w.check(w.look(stuck).goneAt.IsZero(), "the second Node waited for the stuck pod")
	})
}

func TestADrainThatOnlyWaitsForASlotStopsBlamingItsBudget(t *testing.T) {
	script(t, setup{drains: true, maxDrains: 1}, func(w *world) {
		both := w.joined(2, defaultManifest)
		w.setBudget(true)
		held, slow := w.schedule(both[0], budgetedPod), w.schedule(both[1], podManifest{stopTime: time.Minute})
		w.delete(both[0])
		w.awaitDrain(both[0], condition.ReasonDisruptionBudget)
		w.delete(both[1])
		w.awaitEviction(slow)
		w.sleep(20 * time.Second)
		w.check(w.status(both[0]).drain == condition.ReasonDisruptionBudget, "got %s", w.status(both[0]).drainMessage)
		w.setBudget(false)
		w.awaitDrain(both[0], condition.ReasonDrainQueued, held.name)
		w.awaitEviction(held)
		w.check(!w.look(slow).goneAt.IsZero(), "the pods of two Nodes were stopping at once")
	})
}

func TestADrainThatCannotGoOnFreesItsSlot(t *testing.T) {
	for name, obstruct := range map[string]func(w *world, first, second *trackedMachine){
		"the other control-plane Node has taken its place": func(w *world, first, second *trackedMachine) {
			w.setCordon(second, true)
			w.setCordon(first, false)
		},
		"its Node cannot be read": func(w *world, first, second *trackedMachine) {
			w.setCordon(second, true)
			w.locked(func() {
				w.intercept = func(request fakekube.Request, send func() error) error {
					if request.Kind == "Node" && request.Name == first.name && w.look(w.pods[1]).evictedAt.IsZero() {
						return apierrors.NewServiceUnavailable("down")
					}
					return send()
				}
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			script(t, setup{drains: true, maxDrains: 1}, func(w *world) {
				both := w.joined(2, ofControlPlane)
				first, second := w.schedule(both[0], slowPod), w.schedule(both[1], slowPod)
				w.delete(both[0])
				w.awaitEviction(first)
				obstruct(w, both[0], both[1])
				w.delete(both[1])
				w.awaitEviction(second)
			})
		})
	}
}

func TestTheLimitHoldsAcrossRestarts(t *testing.T) {
	script(t, setup{drains: true, maxDrains: 2}, func(w *world) {
		all := w.joined(8, defaultManifest)
		for _, m := range all {
			w.schedule(m, slowPod)
		}
		for _, m := range slices.Backward(all) {
			w.delete(m)
		}
		most := 0
		for tick := 1; len(w.livingMachines()) > 0 && tick < 600; tick++ {
			if w.sleep(time.Second); tick%10 == 0 {
				w.crash()
				w.start()
			}
			w.locked(func() {
				notStopping := func(p *trackedPod) bool { return p.evictedAt.IsZero() || !p.goneAt.IsZero() }
				most = max(most, len(slices.DeleteFunc(slices.Clone(w.pods), notStopping)))
			})
		}
		w.check(most == 2, "the pods of %d Nodes were stopping at once", most)
	})
}

func TestAPreemptedNodeWaitsForNoSlot(t *testing.T) {
	script(t, setup{drains: true, maxDrains: 1}, func(w *world) {
		both := w.joined(2, defaultManifest)
		first, urgent := w.schedule(both[0], slowPod), w.schedule(both[1], slowPod)
		w.delete(both[0])
		w.awaitEviction(first)
		node := nodeNamed(both[1].name)
		w.updateStatus(node, func() {
			node.Status.Conditions = []corev1.NodeCondition{{Type: "Terminating", Status: corev1.ConditionTrue}}
		})
		w.delete(both[1])
		waited := timed(func() { w.awaitEviction(urgent) })
		w.check(waited < time.Second, "its pod was evicted after %v", waited)
	})
}

// A MachineSet's controller deletes 20 Machines a second, and kubectl may be slower.
func TestEvictionsWaitForAScaleDownToEndButNotForEver(t *testing.T) {
	for count, wantWait := range map[int]bool{10: true, 60: false} {
		t.Run(fmt.Sprint(count), func(t *testing.T) {
			script(t, withDrains, func(w *world) {
				all := w.joined(count, defaultManifest)
				pod := w.schedule(all[0], slowPod)
				for _, m := range all {
					w.delete(m)
					w.sleep(700 * time.Millisecond)
				}
				waited := w.look(pod).evictedAt.IsZero()
				w.check(waited == wantWait, "the first Node's pod waited for the last deletion: %v", waited)
			})
		})
	}
}

func TestAStaleListOfPodsDoesNotEndADrain(t *testing.T) {
	script(t, withDrains, func(w *world) {
		all := w.joined(3, defaultManifest)
		w.setBudget(true)
		w.locked(func() { w.lags["Pod"] = time.Minute })
		for _, m := range all {
			w.schedule(m, budgetedPod)
			w.delete(m)
		}
		for _, m := range all {
			w.awaitDrain(m, condition.ReasonDisruptionBudget)
		}
	})
}

func TestAStaleListDoesNotHideAPodThatWasPutBack(t *testing.T) {
	script(t, withDrains, func(w *world) {
		m := w.joined(1, defaultManifest)[0]
		w.schedule(m, podManifest{putBack: true, budgeted: true})
		// On a Node that is down, the second pod counts as gone while the list still has it.
		w.must(w.cloud.StopVM(project, m.manifest.zone, m.name))
		w.sleep(time.Minute)
		w.locked(func() { w.lags["Pod/pod-3"] = time.Minute })
		w.delete(m)
		w.awaitGone(m)
	})
}

func TestACordonWithoutAnAnswerKeepsOtherControlPlaneNodesWaiting(t *testing.T) {
	script(t, withDrains, func(w *world) {
		both := w.joined(2, ofControlPlane)
		w.schedule(both[0], slowPod)
		w.schedule(both[1], slowPod)
		// Each cordon of the first Node times out, and the first of them takes effect later.
		sent := false
		w.locked(func() {
			w.intercept = func(request fakekube.Request, send func() error) error {
				if !request.Write || request.Kind != "Node" || request.Name != both[0].name || request.Verb != "patch" {
					return send()
				}
				if !sent {
					sent = true
					w.after(10*time.Second, func() { w.must(send()) })
				}
				return apierrors.NewTimeoutError("no answer", 0)
			}
		})
		w.delete(both[0])
		w.awaitDrain(both[0], condition.ReasonDrainError, "cordoning")
		w.delete(both[1])
		w.awaitDrain(both[1], condition.ReasonControlPlaneCordoned, both[0].name)
		w.awaitGone(both[0])
		w.awaitGone(both[1])
	})
}

func TestAVMThatIsFoundOnlyDuringTheDeletionIsDrained(t *testing.T) {
	for name, backup := range map[string]func(*world, *trackedMachine) export{
		"the clean manifest": (*world).originalFile,
		"a backup from during the insert": func(w *world, m *trackedMachine) export {
			return m.exports[slices.IndexFunc(m.exports, func(file export) bool {
				seen, _ := w.api.read(file.object)
				return containsAll(seen.record, []string{`"sent"`})
			})]
		},
	} {
		t.Run(name, func(t *testing.T) {
			script(t, withDrains, func(w *world) {
				m := w.joined(1, defaultManifest)[0]
				pod := w.schedule(m, slowPod)
				w.crash()
				file := backup(w, m)
				file.object.SetFinalizers([]string{machinev1.MachineFinalizer})
				w.restoreFrom(m, file)
				w.delete(m)
				w.start()
				w.converge()
				w.check(!w.look(pod).evictedAt.IsZero(), "the pod was not evicted")
			})
		})
	}
}

func TestANodeThatJoinsWhileAHookHoldsTheDeletionIsDrained(t *testing.T) {
	script(t, withDrains, func(w *world) {
		m := w.create("ash", defaultManifest)
		w.awaitRunning(m)
		stored := w.machine(m)
		w.update(stored, func() {
			stored.Spec.LifecycleHooks.PreTerminate = []machinev1.LifecycleHook{{Name: "Backup", Owner: "test"}}
		})
		w.delete(m)
		w.sleep(time.Minute)
		w.requireEvent(m, "DrainSkipped")
		w.registerNode(stored)
		pod := w.schedule(m, slowPod)
		w.update(stored, func() { stored.Spec.LifecycleHooks.PreTerminate = nil })
		w.awaitEviction(pod)
		w.check(w.cordoned(m), "the Node was not cordoned")
	})
}

func TestANodeThatIsUncordonedInMidDrainIsDrainedAfresh(t *testing.T) {
	script(t, withDrains, func(w *world) {
		m := w.joined(1, ofControlPlane)[0]
		w.setBudget(true)
		w.schedule(m, budgetedPod)
		w.delete(m)
		w.sleep(time.Hour)
		w.setCordon(m, false)
		pod := w.schedule(m, slowPod)
		waited := timed(func() { w.awaitEviction(pod) })
		w.check(waited < 10*time.Second && w.cordoned(m), "the new pod was evicted after %v", waited)
	})
}

func TestADrainEndsAlthoughTheReplyToItsLastReportWasLost(t *testing.T) {
	script(t, withDrains, func(w *world) {
		m := w.joined(1, defaultManifest)[0]
		w.schedule(m, podManifest{})
		w.delete(m)
		w.await("the cordon", func() bool { return w.cordoned(m) })
		w.onNextWrite(func(request fakekube.Request) bool { return request.Kind == "Machine" }, func(send func() error) error {
			w.locked(func() { w.lags["Machine"] = 10 * time.Second })
			w.must(send())
			return apierrors.NewTimeoutError("the reply was lost", 0)
		})
		w.awaitGone(m)
	})
}
