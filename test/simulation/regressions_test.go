package simulation

import (
	"errors"
	"testing"
	"time"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/test/simulation/internal/fakekube"
)

// Histories that the controller once got wrong, cut down to what matters.

func statusWrite(request fakekube.Request) bool { return request.Verb == "patch status" }

func objectWrite(request fakekube.Request) bool { return request.Verb == "patch" }

func TestStalePassDoesNotFailTheNextMachineOfThatName(t *testing.T) {
	t.Parallel()
	for name, fits := range map[string]func(fakekube.Request) bool{"status": statusWrite, "annotations": objectWrite} {
		t.Run(name, func(t *testing.T) {
			script(t, setup{}, func(w *world) {
				old := w.create("ash", plain)
				vm := w.awaitRunning(old)
				w.sleep(time.Minute)
				next := make(chan *life, 1)
				w.onNextWrite(fits, func(send func() error) error {
					w.abandon(old)
					next <- w.create("ash", plain)
					return send()
				})
				w.rob(old, vm)
				w.awaitRunning(<-next)
			})
		})
	}
}

func TestWaitingForATakenNameWritesNothing(t *testing.T) {
	onBoth(t, setup{}, func(w *world) {
		w.must(w.cloud.Seed(emulator.Foreign{Project: project, Zone: zoneA, Name: "ash"}))
		l := w.create("ash", plain)
		w.awaitReason(l, condition.ReasonInstanceConflict)
		w.sleep(5 * time.Second)
		before := w.activity()
		w.sleep(10 * time.Minute)
		w.check(w.activity() == before && w.calls("instances.insert") == 1, "%d inserts; went from %+v to %+v", w.calls("instances.insert"), before, w.activity())
		w.must(w.cloud.DeleteVM(project, zoneA, "ash"))
		w.awaitRunning(l)
	})
}

func TestSlowInsertThatLandsAfterItsRepeatFailedLeaksNoVM(t *testing.T) {
	onBoth(t, setup{facts: emulator.Facts{RerunFailedRequests: true}}, func(w *world) {
		w.impose(emulator.Fault{Match: inserts, Effect: emulator.Delay, Delay: longestDelay, Times: 1})
		w.impose(once(usualRunsOut))
		l := w.create("ash", plain)
		w.awaitReason(l, condition.ReasonStockout)
		w.delete(l)
		w.sleep(longestDelay)
		w.awaitGone(l)
	})
}

func TestForgottenRequestIDBuildsNoSecondVM(t *testing.T) {
	onBoth(t, setup{facts: emulator.Facts{RequestIDLifetime: shortestRequestIDLife}}, func(w *world) {
		l := w.create("ash", plain)
		w.awaitCalls("instances.insert", 1)
		w.crash()
		w.sleep(2 * shortestRequestIDLife)
		w.rob(l, w.vmsOf(l)[0])
		w.start()
		w.awaitReason(l, condition.ReasonInstanceLost)
	})
}

func TestInsertThatNeverLeftDelaysNoDeletion(t *testing.T) {
	onBoth(t, setup{}, func(w *world) {
		w.crash()
		l := w.create("ash", plain)
		w.onNextWrite(objectWrite, func(send func() error) error {
			err := send()
			w.delete(l)
			return errors.Join(err, errors.New("the reply was lost"))
		})
		w.start()
		took := timed(func() { w.awaitGone(l) })
		w.check(took < 10*time.Second && w.calls("instances.insert") == 0, "gone after %v and %d inserts", took, w.calls("instances.insert"))
	})
}

func TestOldListDoesNotPassAnEarlierVMOffForAdoption(t *testing.T) {
	onBoth(t, setup{latencies: emulator.Latencies{Call: 50 * time.Millisecond, Delete: time.Second}}, func(w *world) {
		first := w.inherit("ash", plain)
		w.awaitRunning(first)
		w.delete(first)
		w.awaitGone(first)
		w.sleep(2 * time.Second)
		second := w.inherit("ash", plain)
		w.sleep(2 * time.Minute)
		w.awaitRunning(second)
	})
}

// The tags are back to what they were, so the slow call's fingerprint fits again.
func TestSlowEditThatLandsAfterALaterOneIsUndone(t *testing.T) {
	onBoth(t, setup{}, func(w *world) {
		l := w.create("ash", with(func(wanted *wish) { wanted.colour = "red" }))
		vm := w.awaitRunning(l)
		w.impose(emulator.Fault{Match: emulator.Match{Method: "instances.setTags"}, Effect: emulator.Delay, Delay: longestDelay, Times: 1})
		w.edit(l, func(wanted *wish) { wanted.colour = "blue" })
		w.awaitCalls("instances.setTags", 1)
		w.edit(l, func(wanted *wish) { wanted.colour = "red" })
		w.sleep(10 * time.Minute)
		w.check(w.drift(l, vm) == "", "it %s", w.drift(l, vm))
	})
}

func TestJoinThatEndsDuringDeletionLeavesNoEntryInThePool(t *testing.T) {
	onBoth(t, setup{latencies: emulator.Latencies{Boot: time.Second, Delete: time.Second, Operation: 3 * time.Second}}, func(w *world) {
		l := w.create("ash", with(func(wanted *wish) { wanted.pools = []string{"east"} }))
		w.awaitCalls("targetPools.addInstance", 1)
		w.delete(l)
		w.awaitGone(l)
		w.sleep(time.Minute)
		members := w.cloud.TargetPools(project)[0].Instances
		w.check(len(members) == 0, "the pool lists %v", members)
	})
}

func TestRestartRepeatsALostInsertDespiteTheResolversPause(t *testing.T) {
	onBoth(t, setup{addresses: true}, func(w *world) {
		lift := w.impose(emulator.Fault{Match: inserts, Effect: emulator.LoseRequest})
		l := w.create("ash", plain)
		w.awaitCalls("instances.insert", 1)
		w.crash()
		lift()
		w.start()
		w.check(w.within(time.Minute, func() bool { return w.view(l).reason == condition.ReasonRunning }), "it shows %s", w.view(l).reason)
	})
}
