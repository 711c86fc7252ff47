package metrics

import (
	"fmt"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gceactuator/gce-actuator/internal/fleet"
	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

func TestUsersCannotMultiplySeries(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	activity := NewActivity(registry)
	for i := range 5000 {
		for _, zone := range []string{fmt.Sprintf("made-up1-%d", i), fmt.Sprintf("\xff%d", i), ""} {
			activity.Event(instance.Event{Reason: condition.ReasonStockout, Zone: zone})
		}
	}
	families, err := registry.Gather()
	if err != nil || len(families) != 4 {
		t.Fatalf("got %d metrics and the error %v", len(families), err)
	}
	for _, family := range families {
		// This one has no label, so its one series is there from the start.
		if family.GetName() == prefix+"drain_duration_seconds" && len(family.GetMetric()) == 1 {
			continue
		}
		total := 0.0
		for _, series := range family.GetMetric() {
			total += series.GetCounter().GetValue()
		}
		if len(family.GetMetric()) != 201 || total != 15000 && family.GetName() != prefix+"preemptions_total" {
			t.Errorf("%s has %d series that add up to %v", family.GetName(), len(family.GetMetric()), total)
		}
	}
}

func TestOneScrapeNamesALimitedNumberOfSets(t *testing.T) {
	named, counts := setNames{}, map[string]int{}
	for i := range 2 * mostSets {
		counts[named.value(fleet.Ref{Namespace: "ns", Name: fmt.Sprint("set-", i)}).Name]++
	}
	if len(counts) != mostSets+1 || counts[other] != mostSets {
		t.Errorf("%d names were given, and %d sets count as other", len(counts), counts[other])
	}
	if got := (setNames{}).value(fleet.Ref{Name: "\xff"}).Name; got != other {
		t.Errorf("a name that no set can have became %q", got)
	}
}
