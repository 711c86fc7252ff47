package cloud_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

const period = 31 * time.Second

func (r *rig) watch(name, label string) (*cloud.Watch, *atomic.Int32) {
	wakes := &atomic.Int32{}
	return r.client.WatchVM(cloud.WatchOptions{Key: keyOf(name), Label: label, Wake: func() { wakes.Add(1) }}), wakes
}

func TestOneListServesAZoneAndWakesOnlyWhatChanged(t *testing.T) {
	withRig(t, emulator.Config{}, func(r *rig) {
		owned := map[string]string{clusterLabel: "owned"}
		r.ok(r.google.Seed(emulator.Foreign{Project: project, Zone: zone, Name: "vm", Count: 600, Labels: owned}))
		r.ok(r.google.Seed(emulator.Foreign{Project: project, Zone: zone, Name: "other", Count: 2000}))
		watches, wakes := make([]*cloud.Watch, 600), make([]*atomic.Int32, 600)
		for i := range watches {
			watches[i], wakes[i] = r.watch(fmt.Sprintf("vm-%05d", i), clusterLabel)
		}
		time.Sleep(time.Second)
		r.ok(r.google.StopVM(project, zone, "vm-00001"))
		r.ok(r.google.DeleteVM(project, zone, "vm-00002"))
		time.Sleep(period)

		if calls := r.google.Calls(project); calls["instances.list"] != 4 || calls["instances.get"] != 1 {
			r.Errorf("calls: %v; want two lists of two pages, and one read of the missing VM", calls)
		}
		if stopped, deleted := watches[1].Latest(), watches[2].Latest(); stopped.VM.Status != "TERMINATED" || !deleted.Absent {
			r.Errorf("stopped: %+v; deleted: %+v", stopped.VM, deleted)
		}
		if got := [3]int32{wakes[0].Load(), wakes[1].Load(), wakes[2].Load()}; got != [3]int32{1, 2, 2} {
			r.Errorf("wakes: %v", got)
		}

		for _, watch := range watches {
			watch.Stop()
		}
		time.Sleep(3 * period)
		if calls := r.google.Calls(project); calls.Total() != 5 {
			r.Errorf("calls after the last watch ended: %v", calls)
		}
	})
}

func TestNoFaultOfAListMakesAVMAbsent(t *testing.T) {
	for name, fault := range map[string]emulator.Fault{
		"partial": {Match: emulator.Match{Method: "instances.list"}, Effect: emulator.PartialList},
		"outage":  emulator.Outage(emulator.Match{}),
		"no project": {Effect: emulator.Refuse, Error: &emulator.Error{
			Status: 404, Reason: "notFound", Message: "The resource 'projects/test-project' was not found",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, emulator.Config{}, func(r *rig) {
				var watches []*cloud.Watch
				for _, vm := range []string{"a", "b"} {
					r.create(vm)
					watch, _ := r.watch(vm, clusterLabel)
					watches = append(watches, watch)
				}
				id := r.google.Inject(fault)
				time.Sleep(4 * period)
				for _, watch := range watches {
					if seen := watch.Latest(); seen.Absent || (seen.Err == nil) != (name == "partial") {
						r.Errorf("during the fault: %+v", seen)
					}
				}
				r.google.Clear(id)
				time.Sleep(period)
				for _, watch := range watches {
					if seen := watch.Latest(); seen.VM == nil || seen.Err != nil {
						r.Errorf("after the fault: %+v", seen)
					}
				}
			})
		})
	}
}

func TestALabelThatIsNoKeyStaysOutOfTheFilter(t *testing.T) {
	withRig(t, emulator.Config{}, func(r *rig) {
		r.create("vm")
		watch, _ := r.watch("vm", `x = owned) OR ("`)
		time.Sleep(time.Second)
		if seen := watch.Latest(); seen.VM == nil || seen.Err != nil {
			r.Errorf("got %+v", seen)
		}
	})
}
