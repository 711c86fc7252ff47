package simulation

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

var (
	usualTypeStockout = emulator.Stockout(emulator.Match{Zone: zoneA, MachineType: usualType})
	withFallback      = with(func(wanted *machineManifest) { wanted.fallback = "machineType=" + fallbackType })
	autoscaled        = with(func(wanted *machineManifest) { wanted.autoscaled = true })
)

func (w *world) createMany(prefix string, count int, wanted machineManifest) (machines []*trackedMachine) {
	for i := range count {
		machines = append(machines, w.create(fmt.Sprintf("%s-%03d", prefix, i), wanted))
	}
	return machines
}

func (w *world) awaitAll(machines []*trackedMachine, reason condition.Reason) {
	w.t.Helper()
	w.await("all to show "+string(reason), func() bool {
		return !slices.ContainsFunc(machines, func(m *trackedMachine) bool { return w.status(m).reason != reason })
	})
}

// busiestMinute returns the most inserts of the usual type in zone A in any sixty seconds since that time, and their total.
func (w *world) busiestMinute(since time.Time) (most, total int) {
	var times []time.Time
	for _, write := range w.cloud.Writes(project) {
		if write.Method == "instances.insert" && write.Zone == zoneA && write.MachineType == usualType && !write.Time.Before(since) {
			times = append(times, write.Time)
		}
	}
	for first, last := 0, 0; last < len(times); last++ {
		for times[last].Sub(times[first]) > time.Minute {
			first++
		}
		most = max(most, last-first+1)
	}
	return most, len(times)
}

func TestKnownStockoutCostsAtMostTwoProbesAMinute(t *testing.T) {
	t.Parallel()
	for name, boot := range map[string]time.Duration{"slow refusal": 10 * time.Second, "quick refusal": 100 * time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			script(t, setup{latencies: emulator.Latencies{Call: 50 * time.Millisecond, Boot: boot}}, func(w *world) {
				elsewhere := with(func(wanted *machineManifest) { wanted.zone = zoneB })
				usual := timed(func() { w.awaitAll(w.createMany("before", 10, elsewhere), condition.ReasonRunning) })
				endFault := w.inject(usualTypeStockout)
				w.awaitReason(w.create("scout", defaultManifest), condition.ReasonStockout)

				known := time.Now()
				waiting, flexible := w.createMany("waits", 50, defaultManifest), w.createMany("flexible", 50, withFallback)
				meanwhile := timed(func() { w.awaitAll(w.createMany("during", 10, elsewhere), condition.ReasonRunning) })
				w.sleep(6 * time.Minute)
				most, total := w.busiestMinute(known)
				w.check(most <= 2 && total >= 6, "%d probes in one minute, and %d in six", most, total)
				w.check(meanwhile <= usual+time.Second, "a zone with stock took %v, and %v before", meanwhile, usual)
				for _, m := range waiting {
					seen := w.status(m)
					w.check(seen.reason == condition.ReasonStockout && strings.Contains(seen.message, zoneA) && !seen.failed,
						"%s shows %+v", m, seen)
				}
				for _, m := range flexible {
					w.check(w.status(m).reason == condition.ReasonRunning && w.vmsOf(m)[0].MachineType == fallbackType,
						"%s shows %+v", m, w.status(m))
				}

				endFault()
				recovery := timed(func() { w.awaitAll(waiting, condition.ReasonRunning) })
				w.check(recovery < 45*time.Second+2*boot, "recovery took %v", recovery)
				w.t.Logf("%d probes in all, %d in the busiest minute; ten machines elsewhere took %v, and %v before; recovery took %v",
					total, most, meanwhile, usual, recovery)
			})
		})
	}
}

func TestFallbackShowsAndIsNoEdit(t *testing.T) {
	script(t, setup{}, func(w *world) {
		w.inject(emulator.Stockout(emulator.Match{ProvisioningModel: "SPOT"}))
		w.inject(usualTypeStockout)
		const built = "machineType=" + fallbackType + "+provisioningModel=Standard"
		m := w.create("ash", with(func(wanted *machineManifest) {
			wanted.spot, wanted.fallback = true, "machineType="+fallbackType+",provisioningModel=Standard,"+built
		}))
		spec := string(w.machine(m).Spec.ProviderSpec.Value.Raw)
		vm := w.awaitRunning(m)
		w.check(vm.MachineType == fallbackType && !vm.Spot && vm.Zone == zoneA, "the VM is %+v", vm)
		var tried []string
		for _, write := range w.cloud.Writes(project) {
			tried = append(tried, write.MachineType+" "+write.ProvisioningModel)
		}
		inOrder := []string{usualType + " SPOT", fallbackType + " SPOT", usualType + " STANDARD", fallbackType + " STANDARD"}
		w.check(slices.Equal(tried, inOrder), "tried %q", tried)

		w.crash()
		w.cloud.Clear()
		w.restore(m)
		w.start()
		w.awaitReason(m, condition.ReasonRunning, built)
		stored := w.machine(m)
		_, interruptible := stored.Labels[machinecontroller.MachineInterruptibleInstanceLabelName]
		w.check(stored.Labels[machinecontroller.MachineInstanceTypeLabelName] == fallbackType && !interruptible,
			"the labels are %v", stored.Labels)
		events := w.eventsOf(m, "Fallback")
		w.check(len(events) == 1 && strings.Contains(events[0].Message, built), "the events are %v", events)
		w.check(w.status(m).applied == condition.ReasonUpToDate && string(stored.Spec.ProviderSpec.Value.Raw) == spec,
			"it is taken for an edit: %s", w.status(m).applied)
	})
}

func TestEditingTheSpecToTheFallbackThatWasBuiltNeedsNoNewMachine(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		w.inject(usualTypeStockout)
		m := w.create("ash", withFallback)
		w.awaitRunning(m)
		w.edit(m, func(wanted *machineManifest) { wanted.machineType, wanted.fallback = fallbackType, "" })
		w.sleep(time.Minute)
		w.check(w.status(m).applied == condition.ReasonUpToDate && w.status(m).message == "", "it shows %+v", w.status(m))
	})
}

func TestFallbackKeepsTheArchitecture(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		w.inject(usualTypeStockout)
		stuck := w.create("ash", with(func(wanted *machineManifest) { wanted.fallback = "machineType=t2a-standard-4" }))
		lucky := w.create("birch", with(func(wanted *machineManifest) {
			wanted.fallback = "machineType=t2a-standard-4,machineType=" + fallbackType
		}))
		w.check(w.awaitRunning(lucky).MachineType == fallbackType, "the second fallback was not used")
		w.awaitReason(stuck, condition.ReasonStockout, "must keep the architecture")
		isArm := func(write emulator.Write) bool { return write.MachineType == "t2a-standard-4" }
		w.check(!slices.ContainsFunc(w.cloud.Writes(project), isArm), "an Arm VM was asked for")
	})
}

func TestFallbackNeedsBothARequestAndAStockout(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		w.inject(once(emulator.Fault{Match: inserts, Effect: emulator.FailOperation, Error: internalError}))
		w.check(w.awaitRunning(w.create("ash", withFallback)).MachineType == usualType, "a temporary fault caused a fallback")

		w.inject(emulator.Stockout(emulator.Match{ProvisioningModel: "SPOT"}))
		m := w.create("birch", with(func(wanted *machineManifest) { wanted.spot = true }))
		w.sleep(time.Hour)
		w.check(w.status(m).reason == condition.ReasonStockout && w.status(m).providerID == "", "after an hour it shows %+v", w.status(m))
	})
}

func TestWhoFailsFast(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		wanted    machineManifest
		atMinimum bool
		fails     bool
	}{
		"no MachineSet":           {wanted: defaultManifest},
		"no MachineSet, Fail":     {wanted: with(func(wanted *machineManifest) { wanted.onStockout = "Fail" }), fails: true},
		"above the minimum":       {wanted: autoscaled, fails: true},
		"above the minimum, Wait": {wanted: with(func(wanted *machineManifest) { wanted.autoscaled, wanted.onStockout = true, "Wait" })},
		"at the minimum":          {wanted: autoscaled, atMinimum: true},
		"above it, with a fallback": {
			wanted: with(func(wanted *machineManifest) { wanted.autoscaled, wanted.fallback = true, withFallback.fallback }),
		},
	} {
		t.Run(name, func(t *testing.T) {
			script(t, setup{}, func(w *world) {
				if set := autoscaledMachineSet(); c.atMinimum {
					w.update(set, func() { set.Spec.Replicas = new(int32(1)) })
				}
				w.inject(usualTypeStockout)
				m := w.create("ash", c.wanted)
				w.sleep(29 * time.Second)
				w.check(!w.status(m).failed, "it failed before it was 30 s old")
				w.sleep(2 * time.Second)
				if !c.fails {
					w.sleep(20 * time.Minute)
					w.check(!w.status(m).failed, "it failed: %s", w.status(m).message)
					return
				}
				// The autoscaler reads errorMessage, of a Machine that has no providerID.
				stored := w.machine(m)
				message := stored.Status.ErrorMessage
				namesCause := message != nil && strings.Contains(*message, "ZONE_RESOURCE_POOL_EXHAUSTED")
				w.check(w.status(m).failed && w.status(m).outOfResources && stored.Spec.ProviderID == nil && namesCause,
					"at 31 s the status is %+v", stored.Status)
			})
		})
	}
}

func TestAMachineDoesNotGiveUpOnAStockoutThatEndedBeforeItWasMade(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		w.inject(once(usualTypeStockout))
		w.awaitReason(w.create("ash", defaultManifest), condition.ReasonStockout)
		w.sleep(2 * time.Second)
		m := w.create("birch", with(func(wanted *machineManifest) { wanted.onStockout = "Fail" }))
		w.sleep(2 * time.Minute)
		w.check(w.status(m).reason == condition.ReasonRunning, "it shows %+v", w.status(m))
	})
}

func (w *world) autoscale(minimum, replicas int32) {
	set := autoscaledMachineSet()
	w.update(set, func() {
		set.Annotations["machine.openshift.io/cluster-api-autoscaler-node-group-min-size"] = fmt.Sprint(minimum)
		set.Spec.Replicas = &replicas
	})
}

// The autoscaler would not remove a failed Machine below the minimum, and a MachineSet would not replace it.
func TestOnlyTheReplicasAboveTheMinimumFailFast(t *testing.T) {
	script(t, setup{}, func(w *world) {
		w.autoscale(2, 2)
		endFault := w.inject(usualTypeStockout)
		baseline := w.createMany("baseline", 2, autoscaled)
		w.sleep(time.Minute)
		w.autoscale(2, 3)
		added := w.create("added", autoscaled)
		w.awaitFailed(added)
		w.sleep(5 * time.Minute)
		endFault()
		w.awaitAll(baseline, condition.ReasonRunning)
	})
}

func TestQuotaErrorNamesMetricAndLimit(t *testing.T) {
	t.Parallel()
	for _, effect := range []emulator.Effect{emulator.FailOperation, emulator.Refuse} {
		t.Run(string(effect), func(t *testing.T) {
			onBothAPIs(t, setup{}, func(w *world) {
				fault := emulator.QuotaExceeded(emulator.Match{}, "N2_CPUS", 24)
				fault.Effect = effect
				endFault := w.inject(fault)
				m := w.create("ash", defaultManifest)
				w.awaitReason(m, condition.ReasonQuotaExceeded, "N2_CPUS", "Limit: 24")
				w.check(len(w.eventsOf(m, string(condition.ReasonQuotaExceeded))) == 1, "there is not one warning")
				endFault()
				w.awaitRunning(m)
			})
		})
	}
}

// The test plays the worst health check and MachineSet there could be: they replace a Failed Machine at once.
func TestHealthCheckCausesNoStormOfMachines(t *testing.T) {
	script(t, setup{}, func(w *world) {
		const replicas, minutes = 10, 5
		w.autoscale(0, replicas)
		endFault := w.inject(usualTypeStockout)
		machines := w.createMany("first", replicas, autoscaled)
		w.awaitAll(machines, condition.ReasonStockout)
		known, made := time.Now(), 0
		replaceFailed := func() {
			for i, m := range machines {
				if w.status(m).failed {
					w.delete(m)
					made++
					machines[i] = w.create(fmt.Sprint("next-", made), autoscaled)
				}
			}
			w.sleep(200 * time.Millisecond)
		}
		for time.Since(known) < minutes*time.Minute {
			replaceFailed()
		}
		most, total := w.busiestMinute(known)
		w.check(made > replicas && made <= 2*replicas*minutes+replicas,
			"%d replacements for %d replicas in %d minutes", made, replicas, minutes)
		w.check(most <= 2 && len(w.livingMachines()) <= 2*replicas,
			"%d inserts in one minute; %d Machines are left", most, len(w.livingMachines()))
		w.t.Logf("%d replacements for %d replicas in %d minutes, and %d inserts", made, replicas, minutes, total)

		endFault()
		w.await("all replicas to run", func() bool {
			replaceFailed()
			return !slices.ContainsFunc(machines, func(m *trackedMachine) bool { return w.status(m).reason != condition.ReasonRunning })
		})
	})
}
