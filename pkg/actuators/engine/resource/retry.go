package resource

import (
	"time"

	"github.com/gceactuator/gce-actuator/pkg/actuators/support/async"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/remedy"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

const (
	maxDelay = 30 * time.Second
	// Even a request that Google calls invalid is retried. The cause may go away, as when an overlapping range is deleted.
	maxDelayAfterRefusal = 5 * time.Minute
	// quietFailures is how often a retryable error may recur before it counts as blocking.
	quietFailures = 5
)

// retry paces the attempts at the present goal.
type retry struct {
	backoff async.Backoff
	// last is the status of the last failure. It stays on show during the next attempt, so that conditions do not flap.
	last *Status
	at   time.Time
}

func (r *retry) reset() {
	r.backoff.Reset()
	r.last, r.at = nil, time.Time{}
}

func temporary(message string) error { return &cloud.Error{Class: cloud.Transient, Message: message} }

// recordFailure schedules another attempt, and returns what to report until then. The error is Google's, or a
// *condition.Problem that already says what to do.
func (r *retry) recordFailure(action string, err error) Status {
	if problem := condition.AsProblem(err); problem != nil {
		return r.schedule(Status{Phase: Blocked, Reason: problem.Reason, Message: problem.Message}, maxDelay)
	}
	failure := cloud.Classify(err)
	problem := remedy.Explain("While "+action, failure)
	status, limit := Status{Phase: Blocked, Reason: problem.Reason, Message: problem.Message}, maxDelay
	switch {
	case failure.Retryable() && r.backoff.Failures() < quietFailures:
		status.Phase = Working
	case failure.Class == cloud.Invalid:
		limit = maxDelayAfterRefusal
	}
	return r.schedule(status, limit)
}

// recordSilentFailure schedules another attempt, and reports nothing.
func (r *retry) recordSilentFailure() Status { return r.schedule(Status{}, maxDelay) }

func (r *retry) schedule(status Status, limit time.Duration) Status {
	status.After = r.backoff.NextUpTo(limit)
	r.last, r.at = &status, time.Now().Add(status.After)
	return status
}

// working returns the status for a write that has just been started.
func (r *retry) working(message string) Status {
	if r.last != nil && r.last.Phase != Unknown {
		return Status{Phase: r.last.Phase, Reason: r.last.Reason, Message: r.last.Message}
	}
	return Status{Phase: Working, Message: message}
}

// backingOff returns the last failure for as long as its delay lasts. The attempt after it starts from a new read.
func (l *Lifecycle) backingOff() (Status, bool) {
	if left := time.Until(l.retry.at); left > 0 {
		status := *l.retry.last
		status.After = left
		return status, true
	}
	if l.reads.notBefore.Before(l.retry.at) {
		l.reads.notBefore = l.retry.at
	}
	return Status{}, false
}
