package instance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/drift"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// pass is one look at one object.
type pass struct {
	*Engine
	subject *Machine
	memory  *memory
	// record is a working copy. It has no token until it is first needed.
	record records.Instance
	// stored is the record as the object has it, or "" if it has none of its own.
	stored string
	// fingerprints is nil if the spec cannot be decoded.
	fingerprints map[string]string
}

// run prepares a pass and takes its step. unsure is the phase to report if it cannot be taken.
func (m *Engine) run(ctx context.Context, subject *Machine, unsure Outcome, step func(*pass, context.Context) (Status, error)) (Status, error) {
	p := &pass{Engine: m, subject: subject, memory: m.recall(subject)}
	if subject.ResourceVersion != "" && subject.ResourceVersion == p.memory.outdated {
		// The cache has yet to show our own save, and will call again when it does.
		return Status{Outcome: unsure}, nil
	}
	if err := p.loadRecord(ctx); err != nil {
		if problem, ok := errors.AsType[*condition.Problem](err); ok {
			return notReady(unsure, problem), nil
		}
		return Status{}, err
	}
	p.noteWishes()
	return step(p, ctx)
}

func (p *pass) loadRecord(ctx context.Context) error {
	parsed, err := records.ParseInstance(p.subject.Record)
	switch {
	case err == nil && parsed.BelongsTo(p.subject.Namespace, p.subject.Name):
		p.record, p.stored, p.memory.record = *parsed, p.subject.Record, p.subject.Record
		return nil
	case p.memory.record != "":
		// Someone replaced the object's annotations. Without its record it would disown its VM.
		if parsed, err = records.ParseInstance(p.memory.record); err != nil {
			return err
		}
		p.record = *parsed
		return p.save(ctx)
	case err != nil && p.subject.Record != "":
		return condition.Problemf(condition.ReasonRecordUnreadable, "annotation %s cannot be read: %v. Nothing is created or deleted until it is "+
			"restored from a backup, or a controller that reads it is running.", records.Annotation, err)
	}
	p.record = records.Instance{Version: records.InstanceVersion, Namespace: p.subject.Namespace, Name: p.subject.Name}
	return nil
}

// noteWishes gives an edited spec, or a changed Secret, a fresh start.
func (p *pass) noteWishes() {
	if p.subject.Spec != nil {
		if p.record.Applied == nil {
			p.record.FieldSet = drift.FieldSet
		}
		p.fingerprints = drift.FieldHashes(p.subject.Spec, p.record.FieldSet)
		if p.subject.InstanceGroup != "" && p.subject.BackendService != "" {
			p.fingerprints[loadBalancerField] = p.subject.InstanceGroup + "/" + p.subject.BackendService
		}
	}
	wishes := fmt.Sprint(p.fingerprints, p.subject.Paused)
	if spec := p.subject.Spec; spec != nil {
		wishes += fmt.Sprint(spec.Fallback, spec.OnStockout)
	}
	if p.memory.wishes != wishes {
		p.memory.wishes = wishes
		p.memory.clearSetbacks()
		p.memory.withdrawInsert()
		if p.memory.lookup != nil {
			p.memory.lookup.cancel()
			p.memory.lookup = nil
		}
	}
	if p.memory.nudged.Swap(false) {
		p.memory.retryAt = time.Time{}
	}
}

// save stores the record now, and fails if the pass is working from a stale object.
func (p *pass) save(ctx context.Context) error {
	if err := p.ensureToken(); err != nil {
		return err
	}
	encoded := p.record.Encode()
	if err := p.subject.Save(ctx, encoded); err != nil {
		return fmt.Errorf("saving the record: %w", err)
	}
	if encoded != p.subject.Record {
		p.memory.outdated = p.subject.ResourceVersion
	}
	p.stored, p.memory.record = encoded, encoded
	return nil
}

func (p *pass) ensureToken() error {
	if p.record.Token != "" {
		return nil
	}
	var err error
	p.record.Token, err = records.NewToken(p.config.Random)
	return err
}

// hadVM reports whether the object shows a VM that the record does not: one that another
// controller made, or whose record was lost.
func (p *pass) hadVM() bool {
	_, own := p.subject.OwnProviderID()
	return own || p.subject.Provisioned && !p.subject.CopiedProviderID()
}

func (p *pass) count(reason condition.Reason, zone string) {
	p.config.OnEvent(Event{Reason: reason, Zone: zone, Age: time.Since(p.subject.Created)})
}

// waiting turns a *Problem into a status, and passes any other error on.
func waiting(phase Outcome, err error) (Status, error) {
	if problem, ok := errors.AsType[*condition.Problem](err); ok {
		return notReady(phase, problem), nil
	}
	return Status{}, err
}

func (p *pass) ensure(ctx context.Context) (Status, error) {
	if p.record.State == records.Built {
		if !p.memory.observed && slices.Contains(slices.Collect(maps.Values(p.record.Applied)), unapplied) {
			p.memory.editDoubt = time.Now().Add(settleTime)
		}
		if p.memory.insert != nil {
			p.memory.insert.cancel()
			p.memory.insert = nil
		}
		return p.observe(ctx, nil)
	}
	if p.memory.insert == nil && p.hadVM() {
		return p.takeOver(ctx)
	}
	status, err := p.create(ctx)
	// An idle record says that nobody has asked for a VM, so that the object can be deleted even if
	// its credentials never work. It is not worth a write when an insert is about to follow.
	if err == nil && p.stored == "" && p.memory.untouched && status.troubled() {
		err = p.save(ctx)
	}
	return status, err
}

func (s *Status) troubled() bool { return len(s.Conditions) > 0 && !s.Conditions[0].Reason.Routine() }
