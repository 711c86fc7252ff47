package instance

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

const (
	// probePause keeps probes under two a minute.
	probePause = 35 * time.Second
	// probeLease frees the turn of a prober that never reports back.
	probeLease   = 2 * time.Minute
	shortageLife = 5 * time.Minute
	// failFastAge also bounds how fast a health check can churn through replacements.
	failFastAge = 30 * time.Second
)

// offer is a kind of VM that can run out.
type offer struct {
	project, zone, machineType string
	interruptible              bool
	// extras tells apart VMs of one type that draw on other stock.
	extras string
}

// choice is the spec or one of its fallbacks.
type choice struct {
	// fallback is "" for the spec itself.
	fallback string
	spec     *gcpprovider.Spec
	offer    offer
}

func (p *pass) choices(where names.Instance) []*choice {
	if p.subject.Spec == nil {
		return nil
	}
	extras := p.fingerprints["gpus"] + "/" + p.fingerprints["confidentialCompute"] + "/" + p.fingerprints["reservation"]
	var choices []*choice
	add := func(fallback string, spec *gcpprovider.Spec) {
		choices = append(choices, &choice{fallback, spec, offer{where.Project, where.Zone, spec.MachineType, gcpprovider.Interruptible(spec), extras}})
	}
	add("", p.subject.Spec)
	for _, fallback := range p.subject.Spec.Fallback {
		add(fallback.String(), gcpprovider.WithFallback(p.subject.Spec, fallback))
	}
	return choices
}

// choose returns the first choice worth an insert. With none, it says why, and when to ask again.
func (p *pass) choose(where names.Instance) (*choice, *condition.Problem, time.Time) {
	var first *condition.Problem
	notes, retryAt := "", time.Now().Add(probePause)
	for _, choice := range p.choices(where) {
		if useless := p.memory.useless[choice.fallback]; useless != nil {
			notes += " Fallback " + choice.fallback + " cannot be used: " + useless.Message
			continue
		}
		// Each choice gets its turn before any gets a second.
		shortage := p.memory.tried[choice.fallback]
		if shortage == nil {
			var nextProbe time.Time
			if shortage, nextProbe = p.shortages.admit(choice.offer, p.memory); shortage == nil {
				return choice, nil, time.Time{}
			}
			retryAt = slices.MinFunc([]time.Time{retryAt, nextProbe}, time.Time.Compare)
		} else {
			p.shortages.await(choice.offer, p.memory)
		}
		if first = cmp.Or(first, shortage); choice.fallback != "" {
			notes += " Fallback " + choice.fallback + " cannot be had either."
		}
	}
	p.memory.tried = nil
	p.memory.problem = &condition.Problem{Reason: first.Reason, Message: first.Message + notes}
	return nil, p.memory.problem, retryAt
}

// outOfCapacity waits, unless failing gets the user a VM elsewhere sooner.
func (p *pass) outOfCapacity(ctx context.Context, shortage *condition.Problem, retryAt time.Time) (Status, error) {
	failFast := p.subject.Spec.OnStockout == infrav1.StockoutFail
	if p.subject.Spec.OnStockout == "" && p.subject.Autoscaled != nil {
		var err error
		if failFast, err = p.subject.Autoscaled(ctx); err != nil {
			return Status{}, err
		}
	}
	if failFast {
		deadline := p.subject.Created.Add(failFastAge)
		if !time.Now().Before(deadline) {
			return p.fail(condition.Problemf(shortage.Reason, "%s This Machine has given up, so that another can be tried. With on-stockout set to Wait, new Machines keep waiting.", shortage.Message)), nil
		}
		retryAt = slices.MinFunc([]time.Time{retryAt, deadline}, time.Time.Compare)
	}
	p.memory.wakeAt(retryAt)
	return notReady(Pending, shortage), nil
}

// shortages remembers what has run out, so that a hundred Machines need not each find out.
type shortages struct {
	mu    sync.Mutex
	known map[offer]*shortage
}

type shortage struct {
	problem   *condition.Problem
	nextProbe time.Time
	prober    *memory
	waiting   map[*memory]bool
}

func (s *shortage) expired() bool { return time.Since(s.nextProbe) > shortageLife }

// admit returns nil if the offer is not known to be short, or it is this object's turn to probe.
func (s *shortages) admit(wanted offer, asker *memory) (*condition.Problem, time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.known[wanted]
	switch {
	case known == nil || known.expired():
	case !time.Now().Before(known.nextProbe):
		known.prober, known.nextProbe = asker, time.Now().Add(probeLease)
	case known.prober != asker:
		known.waiting[asker] = true
		return known.problem, known.nextProbe
	}
	return nil, time.Time{}
}

func (s *shortages) await(wanted offer, waiter *memory) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.known[wanted]; known != nil {
		known.waiting[waiter] = true
	}
}

func (s *shortages) note(short offer, problem *condition.Problem) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.known, func(_ offer, known *shortage) bool { return known.expired() })
	known := s.known[short]
	if known == nil {
		known = &shortage{problem: problem, waiting: map[*memory]bool{}}
		s.known = with(s.known, short, known)
	}
	// Google's words may differ each time, and every waiting Machine would be rewritten with them.
	if known.problem.Reason != problem.Reason {
		known.problem = problem
	}
	known.prober, known.nextProbe = nil, time.Now().Add(probePause)
	maps.DeleteFunc(known.waiting, func(waiter *memory, _ bool) bool { return waiter.ctx.Err() != nil })
}

func (s *shortages) clear(available offer) {
	s.mu.Lock()
	known := s.known[available]
	delete(s.known, available)
	s.mu.Unlock()
	if known != nil {
		for waiter := range known.waiting {
			waiter.wake()
		}
	}
}
