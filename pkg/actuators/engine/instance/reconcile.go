package instance

import (
	"context"
	"fmt"
	"time"

	"k8s.io/klog/v2"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/drift"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/async"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// reconcile is one call of Ensure or Delete. It starts at most one job, and never waits for it.
type reconcile struct {
	engine  *Engine
	machine *Machine
	state   *state
	deleted bool

	// record is a working copy. It has no token until one is needed.
	record records.Instance
	// stored is the record as the machine has it, or "" if it has none of its own.
	stored string
	// hashes has a hash for each field of the spec. It is nil if the spec cannot be decoded.
	hashes map[string]string
	// These two say what has changed since the last reconcile.
	specChanged, dependencyChanged bool
}

// run takes one step, and sets the timer for the next.
func (r *reconcile) run(ctx context.Context) (Status, error) {
	undecided := Unknown
	if r.deleted {
		undecided = Deleting
	}
	if version := r.machine.ResourceVersion; version != "" && version == r.state.staleVersion {
		// The cache does not show our own save yet. It brings another reconcile when it does.
		return Status{Outcome: undecided}, nil
	}

	status, err := r.step(ctx)
	if r.state.panicked {
		r.restartAfterPanic()
	}
	if r.state.afterPanic.backingOff() {
		status, err = r.state.afterPanic.status(undecided), nil
	}
	if err != nil {
		status, err = waiting(undecided, err)
	}

	if !status.recheckAt.IsZero() {
		r.state.timer.Reset(time.Until(status.recheckAt))
	} else if err == nil {
		r.state.timer.Stop()
	}
	return status, err
}

// step decides the phase, drops the state of those that have ended, and takes the phase's next step.
func (r *reconcile) step(ctx context.Context) (Status, error) {
	s := r.state
	s.afterPanic.refresh(r)
	if s.afterPanic.backingOff() {
		return Status{}, nil
	}
	if err := r.loadRecord(ctx); err != nil {
		return Status{}, err
	}
	r.noteChanges()

	switch {
	case r.deleted:
		if s.deletion == nil {
			s.deletion = beginDeletion(s)
		}
		s.creation, s.adoption, s.update = nil, nil, nil
		return s.deletion.step(ctx, r)

	case r.record.State == records.Built:
		if s.update == nil {
			s.update = resumeUpdate(&r.record)
		}
		s.creation.stop()
		s.creation, s.adoption = nil, nil
		return r.observe(ctx, nil)

	case r.hadVM() && !s.creation.inserting():
		if s.adoption == nil {
			s.adoption = &adoption{}
		}
		s.creation.stop()
		s.creation = nil
		return s.adoption.step(ctx, r)

	default:
		if s.creation == nil {
			s.creation = &creation{}
		}
		s.adoption = nil
		return s.creation.step(ctx, r)
	}
}

// restartAfterPanic drops all that is known of the machine, as a crash would. Work then resumes from the record.
func (r *reconcile) restartAfterPanic() {
	r.log("Starting again from the record, because background work panicked")
	backoff := r.state.afterPanic
	r.engine.Forget(r.machine.Key)
	r.state = r.engine.stateFor(r.machine)
	r.state.afterPanic = backoff
	r.state.afterPanic.recordFailure(r, condition.Problemf(condition.ReasonInternalError,
		"Work on the VM stopped because %v. It is tried again by itself. Please report this.", async.ErrPanic))
}

func (r *reconcile) loadRecord(ctx context.Context) error {
	m := r.machine
	parsed, err := records.ParseInstance(m.Record)
	switch {
	case err == nil && parsed.BelongsTo(m.Namespace, m.Name):
		r.record, r.stored, r.state.record = *parsed, m.Record, m.Record
		return nil
	case r.state.record != "":
		// Someone replaced the machine's annotations. Without its record it would disown its VM.
		if parsed, err = records.ParseInstance(r.state.record); err != nil {
			return err
		}
		r.record = *parsed
		r.log("Restoring the record, which was removed or damaged")
		return r.save(ctx)
	case err != nil && m.Record != "":
		return condition.Problemf(condition.ReasonRecordUnreadable, "annotation %s cannot be read: %v. Nothing is created or "+
			"deleted until it is restored from a backup, or a controller that reads it is running.", records.Annotation, err)
	}
	r.record = records.Instance{Version: records.InstanceVersion, Namespace: m.Namespace, Name: m.Name}
	return nil
}

func (r *reconcile) noteChanges() {
	m, specHash := r.machine, ""
	if m.Spec != nil {
		if r.record.Applied == nil {
			r.record.FieldSet = drift.FieldSet
		}
		r.hashes = drift.FieldHashes(m.Spec, r.record.FieldSet)
		if m.InstanceGroup != "" && m.BackendService != "" {
			r.hashes[drift.LoadBalancer] = m.InstanceGroup + "/" + m.BackendService
		}
		specHash = fmt.Sprint(r.hashes, m.Spec.Fallback, m.Spec.OnStockout, m.Paused)
	}
	r.specChanged, r.state.specHash = specHash != r.state.specHash, specHash
	r.dependencyChanged = r.state.dependencyChanged.Swap(false)
}

// save stores the record now. It fails if the reconcile is working from a stale object.
func (r *reconcile) save(ctx context.Context) error {
	if err := r.ensureToken(); err != nil {
		return err
	}
	encoded := r.record.Encode()
	if err := r.machine.Save(ctx, encoded); err != nil {
		return fmt.Errorf("saving the record: %w", err)
	}
	if encoded != r.machine.Record {
		r.state.staleVersion = r.machine.ResourceVersion
	}
	r.stored, r.state.record = encoded, encoded
	return nil
}

func (r *reconcile) ensureToken() (err error) {
	if r.record.Token == "" {
		r.record.Token, err = records.NewToken(r.engine.config.Random)
	}
	return err
}

// hadVM reports whether the object's providerID or status shows a VM. If the record does not, another controller
// made that VM, or the record was lost.
func (r *reconcile) hadVM() bool {
	_, own := r.machine.OwnProviderID()
	return own || r.machine.Provisioned && !r.machine.CopiedProviderID()
}

func (r *reconcile) count(reason condition.Reason, zone string) {
	r.engine.config.OnEvent(Event{Reason: reason, Zone: zone, Age: time.Since(r.machine.Created)})
}

// log reports a decision. A reconcile that changes nothing must not call it.
func (r *reconcile) log(message string, keysAndValues ...any) {
	log := klog.FromContext(r.state.ctx).WithCallDepth(1)
	if r.record.VM != "" {
		log = log.WithValues("vm", r.record.Location().String())
	}
	log.Info(message, keysAndValues...)
}
