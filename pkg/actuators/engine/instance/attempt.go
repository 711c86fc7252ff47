package instance

import (
	"cmp"
	"context"
	"time"

	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// attempt ties the running insert to the record. If the machine is deleted, creation hands it over to deletion.
type attempt struct {
	insert *insert
	// unsentRecord is a record in the state Sent whose insert is known not to have been sent.
	unsentRecord string
}

// start runs the insert that the saved record describes. With a nil request it sends nothing, and only settles it.
func (a *attempt) start(r *reconcile, client *cloud.Client, request *request, choice *choice) {
	sending, stopSending := context.WithCancel(r.state.ctx)
	r.state.stopSending.Store(&stopSending)
	i := &insert{
		client: client, stockouts: &r.engine.stockouts, record: r.record, specHash: r.state.specHash,
		choice: choice, request: request, sending: sending,
	}
	i.paused.Store(r.machine.Paused)
	if r.record.Queues {
		i.queue = &queue{leave: make(chan struct{}, 1)}
	}
	switch {
	case r.stored != a.unsentRecord:
		r.log("Resuming an insert that may have been sent", "attempt", r.record.Attempt, "repeat", request != nil)
		// The earlier process may have sent it more than once.
		i.lastUncertainSend, i.copies = time.Now(), 2
	case request != nil && choice.fallback != "":
		r.log("Creating the VM with a fallback", "attempt", r.record.Attempt, "fallback", choice.fallback)
	case request != nil:
		r.log("Creating the VM", "attempt", r.record.Attempt)
	}
	i.job = startJob(r.state, func(ctx context.Context, progress *progress) insertResult {
		defer stopSending()
		return i.run(ctx, progress)
	})
	*a = attempt{insert: i}
}

// result returns nil while the insert runs.
func (a *attempt) result(r *reconcile) *insertResult {
	a.insert.paused.Store(r.machine.Paused)
	return a.insert.job.result()
}

// recordBuilt puts a successful insert in the working record. Each reconcile repeats this until that record is saved.
func (a *attempt) recordBuilt(r *reconcile, result *insertResult) {
	r.record = a.insert.record
	r.record.State, r.record.InstanceID, r.record.SentAt, r.record.Queues = records.Built, result.id, 0, false
	if !a.insert.counted {
		a.insert.counted = true
		r.engine.config.Secrets.Release(userData.by(r.machine.Key))
		r.count(condition.ReasonRunning, r.record.Zone)
		r.log("Created the VM", "id", result.id)
	}
}

// close records that the attempt has ended without a VM.
func (a *attempt) close(ctx context.Context, r *reconcile, result *insertResult) error {
	if record := &r.record; record.State == records.Sent && record.Attempt == a.insert.record.Attempt {
		record.State, record.SentAt, record.Queues, record.Fallback, record.FallbackDisks = records.Idle, 0, false, "", ""
		record.Applied, record.Managed = nil, records.Managed{}
		if result.requestIDUsed {
			record.Attempt++
		}
		if err := r.save(ctx); err != nil {
			return err
		}
	}
	cause := cmp.Or(result.problem, &condition.Problem{})
	r.log("The insert ended without a VM", "attempt", a.insert.record.Attempt, "reason", cause.Reason)
	a.insert = nil
	return nil
}
