package instance_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// withQueue runs a test during a shortage of flex-start VMs, under each belief about their operations.
func withQueue(t *testing.T, test func(f *fixture, endShortage func())) {
	for _, atOnce := range []bool{false, true} {
		t.Run(fmt.Sprint("operation ends at once: ", atOnce), func(t *testing.T) {
			withFacts(t, emulator.Facts{QueuedInsertsEndAtOnce: atOnce}, func(f *fixture) {
				shortage := f.google.Inject(emulator.Stockout(emulator.Match{ProvisioningModel: "FLEX_START"}))
				test(f, func() { f.google.Clear(shortage) })
			})
		})
	}
}

func (f *fixture) createFlex(name string) *machine {
	m := f.create(name)
	m.Spec.MachineType, m.Spec.ProvisioningModel = "g2-standard-4", infrav1.FlexStart
	m.Spec.MaxRunDuration, m.Spec.RequestValidForDuration = "1d", "1h"
	return m
}

func TestAQueuedVMIsAWaitThatSurvivesARestart(t *testing.T) {
	withQueue(t, func(f *fixture, endShortage func()) {
		m := f.createFlex("ash")
		f.run(20 * time.Minute)
		m.require(instance.Pending, condition.ReasonQueued)
		f.engine.Suspend(m.Key)
		m.wake()
		f.run(20 * time.Minute)
		m.require(instance.Pending, condition.ReasonQueued)

		endShortage()
		f.run(2 * time.Minute)
		m.require(instance.Exists, condition.ReasonRunning)
		if inserts := f.writes("instances.insert"); inserts != 1 {
			f.Errorf("%d inserts", inserts)
		}
	})
}

func TestADeletionEndsTheWaitInTheQueue(t *testing.T) {
	for name, before := range map[string]func(*machine){
		"as it is":         func(*machine) {},
		"after a restart":  func(m *machine) { m.fixture.engine.Suspend(m.Key) },
		"with a lost spec": func(m *machine) { m.fixture.engine.Suspend(m.Key); m.Spec = nil },
	} {
		t.Run(name, func(t *testing.T) {
			withQueue(t, func(f *fixture, endShortage func()) {
				m := f.createFlex("ash")
				f.run(10 * time.Minute)
				before(m)
				m.delete()
				// After a restart, an earlier copy of the insert is awaited for five minutes.
				f.run(2 * time.Minute)
				left := f.google.VMs(project)
				endShortage()
				f.run(5 * time.Minute)
				if m.status.Outcome != instance.Gone || len(left)+len(f.google.VMs(project))+len(f.google.Disks(project)) > 0 {
					f.Errorf("outcome %d, %+v, with VMs %v and then %v", m.status.Outcome, m.ready(), left, f.google.Resources(project))
				}
			})
		})
	}
}

func TestAPausedMachineStaysInTheQueue(t *testing.T) {
	withQueue(t, func(f *fixture, _ func()) {
		m := f.createFlex("ash")
		f.run(time.Minute)
		m.Paused = true
		m.delete()
		f.run(10 * time.Minute)
		m.require(instance.Deleting, condition.ReasonPaused)
		if deletes := f.writes("instances.delete"); deletes > 0 {
			f.Errorf("%d deletes", deletes)
		}
		m.Paused = false
		m.wake()
		f.run(3 * time.Minute)
		m.require(instance.Gone, "")
	})
}

func TestAWaitThatRunsOutLeadsToTheFallback(t *testing.T) {
	withQueue(t, func(f *fixture, _ func()) {
		m := f.createFlex("ash")
		m.Spec.Fallback = []infrav1.Fallback{{ProvisioningModel: infrav1.Standard}}
		f.run(59 * time.Minute)
		m.require(instance.Pending, condition.ReasonQueued)
		f.run(4 * time.Minute)
		m.require(instance.Exists, condition.ReasonRunning, "provisioningModel=Standard")
		built := f.google.Instance(project, zone, "ash").Scheduling
		if built.ProvisioningModel != "STANDARD" || built.MaxRunDuration == nil {
			f.Errorf("the fallback has %+v", built)
		}
	})
}

func TestAllMachinesJoinTheQueueAgain(t *testing.T) {
	withQueue(t, func(f *fixture, _ func()) {
		var pool []*machine
		for i := range 20 {
			pool = append(pool, f.createFlex(fmt.Sprint("gpu-", i)))
		}
		f.run(64 * time.Minute)
		for _, m := range pool {
			m.require(instance.Pending, condition.ReasonQueued)
		}
		if inserts := f.writes("instances.insert"); inserts != 2*len(pool) {
			f.Errorf("%d inserts", inserts)
		}
	})
}
