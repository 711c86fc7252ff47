package instance

import (
	"cmp"
	"context"
	"strings"

	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// This file holds what is particular to a machine that chooses its zone.

// searchBeforeFirstInsert returns nil once it is known that the machine has no VM in any zone. A machine that was restored
// without its record looks like a new one, and its insert would not fail on the name of a VM that is in another zone.
func (r *reconcile) searchBeforeFirstInsert(ctx context.Context) (*Status, error) {
	if r.state.search == nil {
		return nil, nil
	}
	status, err := r.state.search.step(ctx, r)
	switch {
	case err != nil:
		return nil, err
	case status != nil && len(status.Conditions) == 0:
		return new(notReady(Pending, cmp.Or(r.state.search.retry.problem, creating))), nil
	case status != nil:
		return new(r.state.search.retry.status(Pending)), nil
	}
	r.state.search = nil
	if r.record.State != records.Built {
		return nil, nil
	}
	found, err := r.observe(ctx, nil)
	return &found, err
}

// zonesToTry returns at least one zone, in the order in which they are tried.
func (c *creation) zonesToTry(r *reconcile, q *request) []string {
	m := r.machine
	c.home = cmp.Or(c.home, m.Spec.Zone)
	if len(m.Zones) == 0 || q.input.References.Collocated {
		return []string{m.Spec.Zone}
	}
	return m.ZoneOrder(c.home)
}

// mayWorkElsewhere reports whether Google's refusal of the spec may be about one zone, as when that lacks the type or the GPU.
func (c *creation) mayWorkElsewhere(r *reconcile, refused *choice, problem *condition.Problem) bool {
	if len(r.machine.Zones) < 2 || problem.Reason != condition.ReasonRequestRefused {
		return false
	}
	// Our own words, which name the zone too, end at the first colon.
	_, googles, _ := strings.Cut(problem.Message, ": ")
	return refused.zone != c.home || strings.Contains(googles, refused.zone)
}

// refusedEverywhere returns the first zone's refusal of the spec, unless one of the zones has not refused it.
func (c *creation) refusedEverywhere(zones []string) *condition.Problem {
	for _, zone := range zones {
		if c.unusable[choiceKey{zone: zone}] == nil {
			return nil
		}
	}
	return c.unusable[choiceKey{zone: zones[0]}]
}

// moveTo has the rest of the reconcile see the machine as later ones will, once the record names that zone.
func (r *reconcile) moveTo(zone string) {
	r.machine = &Machine{Description: r.machine.In(zone), Hooks: r.machine.Hooks}
	r.hashSpec()
}
