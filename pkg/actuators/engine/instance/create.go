package instance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gceactuator/gce-actuator/pkg/actuators/support/remedy"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// An insert that the limiter has held for this long is reported as throttled.
const throttleNoticeAfter = 20 * time.Second

// create is a pass over an object that has had no VM.
func (p *pass) create(ctx context.Context) (Status, error) {
	if running := p.memory.insert; running != nil {
		result := running.outcome()
		if result == nil {
			return p.creating(running.holdUp(p.memory)), nil
		}
		if result.built {
			return p.observe(ctx, p.noteBuilt(running, result))
		}
		if result.other != nil {
			adopted, err := p.adopt(ctx, result.other, true)
			if adopted {
				return p.observe(ctx, result.other)
			}
			if result.problem, _ = errors.AsType[*condition.Problem](err); result.problem == nil {
				return Status{}, err
			}
			p.memory.stopWatch()
			p.memory.watchVM(running.client, &running.record, p.subject.ClusterID, result.other)
		}
		if err := p.closeAttempt(ctx, running, result); err != nil {
			return Status{}, err
		}
	}
	if p.record.State == records.Sent {
		return p.resume(ctx)
	}
	return p.beginAttempt(ctx)
}

// creating is the status while work is under way. A setback stays on show during its retry.
func (p *pass) creating(holdUp *condition.Problem) Status {
	return notReady(Pending, cmp.Or(holdUp, p.memory.problem, &condition.Problem{Reason: condition.ReasonCreating, Message: "Compute Engine is being asked for the VM."}))
}

func (p *pass) fail(problem *condition.Problem) Status {
	if !p.memory.failed {
		p.count(problem.Reason, p.zone())
	}
	p.memory.problem, p.memory.failed = problem, true
	return notReady(Failed, problem)
}

func (p *pass) zone() string {
	if p.record.Zone != "" || p.subject.Spec == nil || len(p.subject.Findings.Errors()) > 0 {
		return p.record.Zone
	}
	return p.subject.Spec.Zone
}

func invalidSpec(faults gcpprovider.Findings) *condition.Problem {
	return condition.Problemf(condition.ReasonInvalidSpec, "%s", faults.String())
}

func (p *pass) specFaults() gcpprovider.Findings {
	return append(p.subject.Findings.Errors(), gcpprovider.ValidateName(p.subject.VMName).Errors()...)
}

var paused = &condition.Problem{Reason: condition.ReasonPaused, Message: "Nothing is written to the cloud while the option paused is set. Remove it to go on."}

func (p *pass) beginAttempt(ctx context.Context) (Status, error) {
	if faults := p.specFaults(); len(faults) > 0 {
		return p.fail(invalidSpec(faults)), nil
	}
	switch {
	case p.memory.failed:
		return notReady(Failed, p.memory.problem), nil
	case p.subject.Paused:
		return notReady(Pending, paused), nil
	case p.memory.resting() && p.memory.problem.Reason == condition.ReasonSubnetworkFull:
		return p.outOfCapacity(ctx, p.memory.problem, p.memory.retryAt)
	case p.memory.resting():
		return notReady(Pending, p.memory.problem), nil
	}

	client, err := p.specClient(ctx)
	if err != nil {
		return waiting(Pending, err)
	}
	where, err := p.specLocation(client)
	if err != nil {
		return waiting(Pending, err)
	}
	if err := p.awaitName(ctx, where); err != nil {
		return waiting(Pending, err)
	}
	request, err := p.gather(ctx, where)
	if err != nil {
		return waiting(Pending, err)
	}
	choice, shortage, retryAt := p.choose(where)
	if choice == nil {
		return p.outOfCapacity(ctx, shortage, retryAt)
	}
	if ready, problem := p.complete(client, request, choice); problem != nil {
		return p.refused(ctx, choice, problem)
	} else if !ready {
		return p.creating(p.memory.lookup.trouble.Load()), nil
	}

	p.record.SetLocation(where)
	p.record.Credentials, p.record.Fallback, p.record.State = p.specCredentialsName(), choice.fallback, records.Sent
	p.record.Applied, p.record.Managed = unjoined(p.fingerprints), p.wanted()
	p.record.SentAt = time.Now().Unix()
	// Before the save, which may take effect even if it reports an error.
	p.memory.unsent = p.record.Encode()
	if err := p.save(ctx); err != nil {
		return Status{}, err
	}
	p.startInsert(client, request, choice)
	return p.creating(nil), nil
}

// awaitName returns a *Problem for as long as the VM that the last insert ran into is in the way.
// Watching it costs no write, and the next insert checks whatever the watch shows.
func (p *pass) awaitName(ctx context.Context, where names.Instance) error {
	if watch := p.memory.watch; watch != nil && watch.key == where {
		if sighting := watch.Latest(); sighting.Err == nil && sighting.VM != nil && !p.record.Owns(sighting.VM.ID, sighting.VM.Labels) {
			if err := p.checkAdoption(ctx, where, sighting.VM); err != nil {
				// Nothing else tells of another object giving up its claim.
				p.memory.wakeAt(time.Now().Add(lastRetry))
				return err
			}
		}
	}
	p.memory.stopWatch()
	return nil
}

// refused deals with a choice that failed before anything was sent.
func (p *pass) refused(ctx context.Context, choice *choice, problem *condition.Problem) (Status, error) {
	p.noteRefusal(choice, problem)
	return p.beginAttempt(ctx)
}

// noteRefusal decides what follows from a failed attempt: a fallback, a wait, or the end.
func (p *pass) noteRefusal(choice *choice, problem *condition.Problem) {
	permanent := problem.Reason == condition.ReasonRequestRefused || problem.Reason == condition.ReasonInvalidSpec
	switch {
	case permanent && choice.fallback == "":
		p.fail(problem)
		return
	case permanent:
		// The spec itself may yet be built.
		p.memory.useless = with(p.memory.useless, choice.fallback, problem)
	case problem.Reason == condition.ReasonStockout || problem.Reason == condition.ReasonQuotaExceeded:
		p.memory.tried, p.memory.problem = with(p.memory.tried, choice.fallback, problem), problem
	default:
		p.memory.setBack(problem)
	}
	p.count(problem.Reason, choice.offer.zone)
}

func with[K comparable, V any](items map[K]V, key K, value V) map[K]V {
	if items == nil {
		items = map[K]V{}
	}
	items[key] = value
	return items
}

// resume carries on with an attempt that an earlier process may have sent. The same request is sent
// again under the same id; if it can no longer be made, the attempt is only followed to its end.
func (p *pass) resume(ctx context.Context) (Status, error) {
	client, err := p.recordedClient(ctx)
	if err != nil {
		return waiting(Pending, err)
	}
	where := p.record.Location()
	choices := p.choices(where)
	index := slices.IndexFunc(choices, func(c *choice) bool { return c.fallback == p.record.Fallback })
	if index < 0 || p.subject.Paused || len(p.specFaults()) > 0 || !maps.Equal(unjoined(p.fingerprints), p.record.Applied) {
		p.startInsert(client, nil, nil)
		return p.creating(nil), nil
	}

	request, err := p.gather(ctx, where)
	// A moment's wait is no reason to give up on repeating the request.
	if problem, wait := errors.AsType[*condition.Problem](err); err != nil && (!wait || problem.Reason.Routine()) {
		return waiting(Pending, err)
	}
	if request != nil {
		ready, problem := p.complete(client, request, choices[index])
		if problem != nil {
			request = nil
		} else if !ready {
			return p.creating(p.memory.lookup.trouble.Load()), nil
		}
	}
	// Nothing changes, but this fails if the object has moved on, and perhaps is being deleted.
	if err := p.save(ctx); err != nil {
		return Status{}, err
	}
	p.startInsert(client, request, choices[index])
	return p.creating(nil), nil
}

// noteBuilt puts a successful insert in the working record, and returns the VM if it was seen.
func (p *pass) noteBuilt(running *insertTask, result *insertResult) *cloud.VM {
	p.record = running.record
	p.record.State, p.record.InstanceID, p.record.SentAt = records.Built, result.id, 0
	if !result.noted {
		result.noted = true
		p.memory.clearSetbacks()
		p.config.Secrets.Release(p.memory.secretUser(userData))
		p.count(condition.ReasonRunning, p.record.Zone)
	}
	return result.vm
}

// closeAttempt records that an attempt has ended without a VM.
func (p *pass) closeAttempt(ctx context.Context, ended *insertTask, result *insertResult) error {
	if p.record.State == records.Sent && p.record.Attempt == ended.record.Attempt {
		p.record.State, p.record.Applied, p.record.Managed, p.record.Fallback = records.Idle, nil, records.Managed{}, ""
		if p.record.SentAt = 0; result.spent {
			p.record.Attempt++
		}
		if err := p.save(ctx); err != nil {
			return err
		}
	}
	p.memory.insert = nil
	// A refusal of a spec that has since been edited says nothing about the new one.
	if result.problem != nil && ended.choice != nil && ended.wishes == p.memory.wishes {
		p.noteRefusal(ended.choice, result.problem)
	}
	return nil
}

// insertProblem is cloudProblem for a refused insert. A network may yet be made, so its absence is
// a wait; an image or a type that Google does not know is a fault of the spec.
func insertProblem(choice *choice, failure *cloud.Error) *condition.Problem {
	doing := fmt.Sprintf("creating a VM of type %s in %s", choice.offer.machineType, choice.offer.zone)
	if failure.Class == cloud.NotFound {
		for _, part := range []struct{ collection, field string }{
			{"/images/", "disks[].image"}, {"/machineTypes/", "machineType"}, {"/acceleratorTypes/", "gpus[].type"}, {"/diskTypes/", "disks[].type"},
		} {
			if strings.Contains(failure.Message, part.collection) {
				return condition.Problemf(condition.ReasonRequestRefused, "%s: %s. Correct the spec.", part.field, remedy.Quote(failure))
			}
		}
	}
	return remedy.Explain(doing, failure)
}
