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
	usualRunsOut = emulator.Stockout(emulator.Match{Zone: zoneA, MachineType: usualType})
	withSpare    = with(func(wanted *wish) { wanted.fallback = "machineType=" + spareType })
	autoscaled   = with(func(wanted *wish) { wanted.autoscaled = true })
)

func (w *world) createMany(prefix string, count int, wanted wish) (lives []*life) {
	for i := range count {
		lives = append(lives, w.create(fmt.Sprintf("%s-%03d", prefix, i), wanted))
	}
	return lives
}

func (w *world) awaitAll(lives []*life, reason condition.Reason) {
	w.t.Helper()
	w.await("all to show "+string(reason), func() bool {
		return !slices.ContainsFunc(lives, func(l *life) bool { return w.view(l).reason != reason })
	})
}

// busiestMinute returns the most inserts of the scarce kind in any sixty seconds since then.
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
				elsewhere := with(func(wanted *wish) { wanted.zone = zoneB })
				usual := timed(func() { w.awaitAll(w.createMany("before", 10, elsewhere), condition.ReasonRunning) })
				lift := w.impose(usualRunsOut)
				w.awaitReason(w.create("scout", plain), condition.ReasonStockout)

				known := time.Now()
				waiting, flexible := w.createMany("waits", 50, plain), w.createMany("flexible", 50, withSpare)
				meanwhile := timed(func() { w.awaitAll(w.createMany("during", 10, elsewhere), condition.ReasonRunning) })
				w.sleep(6 * time.Minute)
				most, total := w.busiestMinute(known)
				w.check(most <= 2 && total >= 6, "%d probes in one minute, and %d in six", most, total)
				w.check(meanwhile <= usual+time.Second, "a zone with stock took %v, and %v before", meanwhile, usual)
				for _, l := range waiting {
					seen := w.view(l)
					w.check(seen.reason == condition.ReasonStockout && strings.Contains(seen.message, zoneA) && !seen.failed, "%s shows %+v", l, seen)
				}
				for _, l := range flexible {
					w.check(w.view(l).reason == condition.ReasonRunning && w.vmsOf(l)[0].MachineType == spareType, "%s shows %+v", l, w.view(l))
				}

				lift()
				recovery := timed(func() { w.awaitAll(waiting, condition.ReasonRunning) })
				w.check(recovery < 45*time.Second+2*boot, "recovery took %v", recovery)
				w.t.Logf("%d probes in all, %d in the busiest minute; ten machines elsewhere took %v, and %v before; recovery took %v", total, most, meanwhile, usual, recovery)
			})
		})
	}
}

func TestFallbackShowsAndIsNoEdit(t *testing.T) {
	script(t, setup{}, func(w *world) {
		w.impose(emulator.Stockout(emulator.Match{ProvisioningModel: "SPOT"}))
		w.impose(usualRunsOut)
		const built = "machineType=" + spareType + "+provisioningModel=Standard"
		l := w.create("ash", with(func(wanted *wish) {
			wanted.spot, wanted.fallback = true, "machineType="+spareType+",provisioningModel=Standard,"+built
		}))
		spec := string(w.machine(l).Spec.ProviderSpec.Value.Raw)
		vm := w.awaitRunning(l)
		w.check(vm.MachineType == spareType && !vm.Spot && vm.Zone == zoneA, "the VM is %+v", vm)
		var tried []string
		for _, write := range w.cloud.Writes(project) {
			tried = append(tried, write.MachineType+" "+write.ProvisioningModel)
		}
		w.check(slices.Equal(tried, []string{usualType + " SPOT", spareType + " SPOT", usualType + " STANDARD", spareType + " STANDARD"}), "tried %q", tried)

		w.crash()
		w.cloud.Clear()
		w.restore(l)
		w.start()
		w.awaitReason(l, condition.ReasonRunning, built)
		m := w.machine(l)
		_, interruptible := m.Labels[machinecontroller.MachineInterruptibleInstanceLabelName]
		w.check(m.Labels[machinecontroller.MachineInstanceTypeLabelName] == spareType && !interruptible, "the labels are %v", m.Labels)
		events := w.eventsOf(l, "Fallback")
		w.check(len(events) == 1 && strings.Contains(events[0].Message, built), "the events are %v", events)
		w.check(w.view(l).applied == condition.ReasonUpToDate && string(m.Spec.ProviderSpec.Value.Raw) == spec, "it is taken for an edit: %s", w.view(l).applied)
	})
}

func TestFallbackKeepsTheArchitecture(t *testing.T) {
	onBoth(t, setup{}, func(w *world) {
		w.impose(usualRunsOut)
		stuck := w.create("ash", with(func(wanted *wish) { wanted.fallback = "machineType=t2a-standard-4" }))
		lucky := w.create("birch", with(func(wanted *wish) { wanted.fallback = "machineType=t2a-standard-4,machineType=" + spareType }))
		w.check(w.awaitRunning(lucky).MachineType == spareType, "the second fallback was not used")
		w.awaitReason(stuck, condition.ReasonStockout, "must keep the architecture")
		w.check(!slices.ContainsFunc(w.cloud.Writes(project), func(write emulator.Write) bool { return write.MachineType == "t2a-standard-4" }), "an Arm VM was asked for")
	})
}

func TestFallbackNeedsBothARequestAndAShortage(t *testing.T) {
	onBoth(t, setup{}, func(w *world) {
		w.impose(once(emulator.Fault{Match: inserts, Effect: emulator.FailOperation, Error: internalError}))
		w.check(w.awaitRunning(w.create("ash", withSpare)).MachineType == usualType, "a passing fault caused a fallback")

		w.impose(emulator.Stockout(emulator.Match{ProvisioningModel: "SPOT"}))
		l := w.create("birch", with(func(wanted *wish) { wanted.spot = true }))
		w.sleep(time.Hour)
		w.check(w.view(l).reason == condition.ReasonStockout && w.view(l).providerID == "", "after an hour it shows %+v", w.view(l))
	})
}

func TestWhoFailsFast(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		wanted    wish
		atMinimum bool
		fails     bool
	}{
		"no MachineSet":            {wanted: plain},
		"no MachineSet, Fail":      {wanted: with(func(wanted *wish) { wanted.onStockout = "Fail" }), fails: true},
		"above the minimum":        {wanted: autoscaled, fails: true},
		"above the minimum, Wait":  {wanted: with(func(wanted *wish) { wanted.autoscaled, wanted.onStockout = true, "Wait" })},
		"at the minimum":           {wanted: autoscaled, atMinimum: true},
		"above it, with a way out": {wanted: with(func(wanted *wish) { wanted.autoscaled, wanted.fallback = true, withSpare.fallback })},
	} {
		t.Run(name, func(t *testing.T) {
			script(t, setup{}, func(w *world) {
				if set := autoscaledMachineSet(); c.atMinimum {
					w.update(set, func() { set.Spec.Replicas = new(int32(1)) })
				}
				w.impose(usualRunsOut)
				l := w.create("ash", c.wanted)
				w.sleep(29 * time.Second)
				w.check(!w.view(l).failed, "it failed before it was 30 s old")
				if w.sleep(2 * time.Second); !c.fails {
					w.sleep(20 * time.Minute)
					w.check(!w.view(l).failed, "it failed: %s", w.view(l).message)
					return
				}
				// The autoscaler reads errorMessage, of a Machine that has no providerID.
				m := w.machine(l)
				w.check(w.view(l).failed && w.view(l).outOfResources && m.Spec.ProviderID == nil && m.Status.ErrorMessage != nil &&
					strings.Contains(*m.Status.ErrorMessage, "ZONE_RESOURCE_POOL_EXHAUSTED"), "at 31 s the status is %+v", m.Status)
			})
		})
	}
}

func (w *world) autoscale(minimum, replicas int32) {
	set := autoscaledMachineSet()
	w.update(set, func() {
		set.Annotations["machine.openshift.io/cluster-api-autoscaler-node-group-min-size"], set.Spec.Replicas = fmt.Sprint(minimum), &replicas
	})
}

// The autoscaler would not remove a failed Machine below the minimum, and a MachineSet would not replace it.
func TestOnlyTheReplicasAboveTheMinimumFailFast(t *testing.T) {
	script(t, setup{}, func(w *world) {
		w.autoscale(2, 2)
		lift := w.impose(usualRunsOut)
		baseline := w.createMany("baseline", 2, autoscaled)
		w.sleep(time.Minute)
		w.autoscale(2, 3)
		added := w.create("added", autoscaled)
		w.awaitFailed(added)
		w.sleep(5 * time.Minute)
		lift()
		w.awaitAll(baseline, condition.ReasonRunning)
	})
}

func TestQuotaErrorNamesMetricAndLimit(t *testing.T) {
	t.Parallel()
	for _, effect := range []emulator.Effect{emulator.FailOperation, emulator.Refuse} {
		t.Run(string(effect), func(t *testing.T) {
			onBoth(t, setup{}, func(w *world) {
				fault := emulator.QuotaExceeded(emulator.Match{}, "N2_CPUS", 24)
				fault.Effect = effect
				lift := w.impose(fault)
				l := w.create("ash", plain)
				w.awaitReason(l, condition.ReasonQuotaExceeded, "N2_CPUS", "Limit: 24")
				w.check(len(w.eventsOf(l, string(condition.ReasonQuotaExceeded))) == 1, "there is not one warning")
				lift()
				w.awaitRunning(l)
			})
		})
	}
}

// The test plays the worst health check and MachineSet there could be: they replace a Failed Machine at once.
func TestHealthCheckCausesNoStormOfMachines(t *testing.T) {
	script(t, setup{}, func(w *world) {
		const replicas, minutes = 10, 5
		w.autoscale(0, replicas)
		lift := w.impose(usualRunsOut)
		lives := w.createMany("first", replicas, autoscaled)
		w.awaitAll(lives, condition.ReasonStockout)
		known, made := time.Now(), 0
		replaceFailed := func() {
			for i, l := range lives {
				if w.view(l).failed {
					w.delete(l)
					made++
					lives[i] = w.create(fmt.Sprint("next-", made), autoscaled)
				}
			}
			w.sleep(200 * time.Millisecond)
		}
		for time.Since(known) < minutes*time.Minute {
			replaceFailed()
		}
		most, total := w.busiestMinute(known)
		w.check(made > replicas && made <= 2*replicas*minutes+replicas, "%d replacements for %d replicas in %d minutes", made, replicas, minutes)
		w.check(most <= 2 && len(w.living()) <= 2*replicas, "%d inserts in one minute; %d Machines are left", most, len(w.living()))
		w.t.Logf("%d replacements for %d replicas in %d minutes, and %d inserts", made, replicas, minutes, total)

		lift()
		w.await("all replicas to run", func() bool {
			replaceFailed()
			return !slices.ContainsFunc(lives, func(l *life) bool { return w.view(l).reason != condition.ReasonRunning })
		})
	})
}
