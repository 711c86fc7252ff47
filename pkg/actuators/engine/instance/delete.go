package instance

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"github.com/gceactuator/gce-actuator/pkg/actuators/support/remedy"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// A deletion that goes well is not worth a condition until it has lasted this long.
const deletionNoticeAfter = 20 * time.Second

var deleting = &condition.Problem{Reason: condition.ReasonDeleting, Message: "The VM is being deleted."}

func (p *pass) delete(ctx context.Context) (Status, error) {
	memory := p.memory
	if !memory.deleting {
		memory.deleting, memory.search = true, nil
		memory.clearSetbacks()
		memory.withdrawInsert()
		if memory.lookup != nil {
			memory.lookup.cancel()
		}
	}
	if memory.gone {
		return Status{Outcome: Gone}, nil
	}
	// A join that is under way must not land after we have left.
	if memory.edit != nil && memory.edit.outcome() == nil {
		memory.edit.cancel()
		return Status{Outcome: Deleting}, nil
	}

	for _, step := range []func(context.Context) (*Status, error){p.settleInsert, p.findUnrecorded} {
		if p.record.State == records.Built {
			break
		}
		if status, err := step(ctx); err != nil {
			return waiting(Deleting, err)
		} else if status != nil {
			return *status, nil
		}
	}
	status, err := p.removeVM(ctx)
	if err != nil {
		return waiting(Deleting, err)
	}
	return status, nil
}

func (p *pass) gone() Status {
	p.memory.gone = true
	return Status{Outcome: Gone}
}

// settleInsert returns a status for as long as an insert may still make a VM.
func (p *pass) settleInsert(ctx context.Context) (*Status, error) {
	if p.memory.insert == nil {
		if p.record.State != records.Sent || p.hadVM() {
			return nil, nil
		}
		client, err := p.recordedClient(ctx)
		if err != nil {
			return nil, err
		}
		p.startInsert(client, nil, nil)
	}
	running := p.memory.insert
	result := running.outcome()
	switch {
	case result == nil:
		finishing := condition.Problemf(condition.ReasonDeleting, "The VM is still being created, and is deleted once that has ended.")
		return new(notReady(Deleting, cmp.Or(running.trouble.Load(), finishing))), nil
	case result.built:
		p.noteBuilt(running, result)
		return nil, p.save(ctx)
	}
	err := p.closeAttempt(ctx, running, result)
	p.memory.clearSetbacks()
	return nil, err
}

type searchResult struct {
	where names.Instance
	vm    *cloud.VM
	err   *cloud.Error
}

// search reads the VM at the record's location directly. It returns nil until the answer is there.
func (p *pass) search(client *cloud.Client) *searchResult {
	where := p.record.Location()
	if p.memory.search == nil {
		p.memory.search = start(p.memory, func(ctx context.Context, _ *progress) searchResult {
			vm, err := client.ReadVM(ctx, where)
			return searchResult{where: where, vm: vm, err: cloud.Classify(err)}
		})
	}
	result := p.memory.search.outcome()
	if result == nil {
		return nil
	}
	if p.memory.search = nil; result.where != where {
		return p.search(client)
	}
	return result
}

// findUnrecorded looks for a VM that the record does not show. It returns no status once it has put
// one in the record.
func (p *pass) findUnrecorded(ctx context.Context) (*Status, error) {
	// Our idle record shows that we never made a VM, and the object shows that nobody else has.
	neverHadVM := !p.hadVM() && (p.stored != "" || p.memory.untouched)
	if neverHadVM && p.record.VM == "" {
		return new(p.gone()), nil
	}
	client, err := p.locateUnrecorded(ctx)
	problem, blocked := errors.AsType[*condition.Problem](err)
	switch {
	case blocked && (neverHadVM || !p.hadVM() && problem.Reason == condition.ReasonProjectUnknown):
		return new(p.gone()), nil
	case err != nil:
		return nil, err
	case client == nil && p.hadVM():
		return nil, invalidSpec(p.specFaults())
	case client == nil:
		return new(p.gone()), nil
	case p.memory.resting():
		return nil, p.memory.problem
	}

	result := p.search(client)
	if result == nil {
		return &Status{Outcome: Deleting}, nil
	}
	switch failure := result.err; {
	case failure == nil && result.vm == nil:
		return new(p.gone()), nil
	case failure == nil:
		adopted, err := p.adopt(ctx, result.vm, false)
		if adopted {
			return nil, p.save(ctx)
		}
		if _, notOurs := errors.AsType[*condition.Problem](err); notOurs {
			return new(p.gone()), nil
		}
		return nil, err
	case !p.hadVM() && (failure.Class == cloud.NotFound || failure.Class == cloud.Invalid),
		neverHadVM && failure.Class == cloud.Denied:
		return new(p.gone()), nil
	}
	p.memory.setBack(remedy.Explain("looking for the VM", result.err))
	return nil, p.memory.problem
}

// removeVM deletes the recorded VM.
func (p *pass) removeVM(ctx context.Context) (Status, error) {
	memory := p.memory
	if running := memory.removal; running != nil {
		result := running.outcome()
		if result == nil {
			if p.subject.Paused {
				running.cancel()
			}
			return p.removing(running), nil
		}
		if memory.removal = nil; *result == nil {
			return p.gone(), nil
		}
		memory.setBack(*result)
	}
	if p.subject.Paused {
		return Status{}, paused
	}
	if memory.resting() {
		return Status{}, memory.problem
	}
	client, err := p.recordedClient(ctx)
	if err != nil {
		return Status{}, err
	}

	job := &removal{client: client, record: p.record, failedDeletes: &memory.deletes}
	if spec := p.subject.Spec; spec != nil {
		// Protection that someone else put on the VM is not ours to lift.
		job.ourProtection = spec.DeletionProtection
		job.liftProtection = !spec.DeletionProtection && p.record.Applied[protectionField] != ""
		if spec.DeletionProtection && p.record.Applied[protectionField] == "" {
			p.record.Applied = with(maps.Clone(p.record.Applied), protectionField, unapplied)
			if err := p.save(ctx); err != nil {
				return Status{}, err
			}
		}
	}
	if memory.watch != nil {
		job.lastSeen = memory.watch.Latest().VM
		// Its going is no news, and would cost a read.
		memory.stopWatch()
	}
	memory.removal = start(memory, job.run)
	return p.removing(memory.removal), nil
}

func (p *pass) removing(running *task[*condition.Problem]) Status {
	if trouble := running.trouble.Load(); trouble != nil {
		return notReady(Deleting, trouble)
	}
	if notice := running.started.Add(deletionNoticeAfter); time.Now().Before(notice) {
		p.memory.wakeAt(notice)
		return Status{Outcome: Deleting}
	}
	return notReady(Deleting, deleting)
}
