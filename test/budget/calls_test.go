package budget

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

func atMost[T int | time.Duration](t *testing.T, what string, got, limit T) {
	t.Helper()
	if got > limit {
		t.Errorf("%s: %v, and the budget is %v", what, got, limit)
	}
}

func TestCallsOverAFleetsLife(t *testing.T) {
	const size = 1000
	// A slow API server makes each stage longer, and a longer stage has more polls.
	for _, spacing := range []time.Duration{0, 30 * time.Millisecond} {
		t.Run(fmt.Sprint(spacing, " apart"), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				f := newFleet(t, size, emulator.Config{})
				for _, zone := range zones {
					if err := f.cloud.Seed(emulator.Foreign{Project: project, Zone: zone, Name: "other", Count: 2000}); err != nil {
						t.Fatal(err)
					}
				}
				f.spacing = spacing
				atMost(t, "inserts", f.ensure().calls["instances.insert"], size)
				f.spacing = spacing / 10
				atMost(t, "calls to look at every VM again", f.ensure().calls.Total(), len(zones))
				atMost(t, "tokens", f.cloud.Stats().Tokens, 1)
				f.restart()
				atMost(t, "calls after a restart", f.ensure().calls.Total(), len(zones))
				f.spacing = spacing
				atMost(t, "deletes", f.delete().calls["instances.delete"], size)
				atMost(t, "calls in all", f.cloud.Stats().Calls.Total(), size*24/10)
				atMost(t, "VMs left", len(f.cloud.VMs(project)), 0)
			})
		})
	}
}

func TestAnIdleFleetCostsOneListPerZoneAndPeriod(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(t, 90, emulator.Config{})
		f.ensure()
		before := f.cloud.Stats().Calls.Total()
		time.Sleep(10 * time.Minute)
		const periods = 20
		calls := f.cloud.Stats().Calls.Total() - before
		atMost(t, "calls in ten minutes", calls, periods*len(zones))
		// The last period may end just after the ten minutes.
		if least := (periods - 1) * len(zones); calls < least {
			t.Errorf("there were only %d calls in ten minutes, and an inventory that keeps running makes at least %d", calls, least)
		}
	})
}

func TestPollingAddsLittleToTheWaitOfAFew(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(t, 10, emulator.Config{})
		atMost(t, "virtual time to create", f.ensure().time, latencies.Insert+latencies.Boot+1500*time.Millisecond)
		atMost(t, "virtual time to delete", f.delete().time, latencies.Delete+1500*time.Millisecond)
	})
}

func TestAFleetArrivesUnderAQuota(t *testing.T) {
	// The virtual clock starts on the minute, so the last 500 inserts cannot be accepted before the next.
	const least = time.Minute + 8*time.Second
	for _, spacing := range []time.Duration{0, 20 * time.Millisecond} {
		t.Run(fmt.Sprint(spacing, " apart"), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				f := newFleet(t, 2000, emulator.Config{Limits: emulator.Limits{CallsPerMinute: 1500, OperationsInFlight: 500}})
				f.spacing = spacing
				spent := f.ensure()
				atMost(t, "virtual time", spent.time, least*12/10)
				atMost(t, "refused calls", spent.refused, spent.calls.Total()/20)
			})
		})
	}
}
