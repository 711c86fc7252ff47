package instance

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/remedy"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

const (
	// settleTime is how long after sending an insert may still show up.
	settleTime = 5 * time.Minute
	// requestIDTrust is how long Google is relied on to know a repeated request. It does not say.
	requestIDTrust     = 5 * time.Minute
	longestSettlePause = 15 * time.Second
)

// insertTask sends one attempt's insert and follows it until it is settled.
type insertTask struct {
	*task[insertResult]
	client *cloud.Client
	record records.Instance
	wishes string
	// Both are nil if the attempt may only be followed.
	request *request
	choice  *choice

	shortages *shortages
	accepted  atomic.Bool

	// The rest belongs to the task's goroutine.
	// lastDoubt is the last moment at which a request of unknown fate may have left, or zero.
	lastDoubt time.Time
	// copies counts the requests that may have reached Google, or may yet.
	copies int
	// followed is the name of the last operation that was followed.
	followed string
	result   insertResult
}

type insertResult struct {
	// built: the insert succeeded. vm is nil if the VM went again before it was seen.
	built bool
	id    uint64
	vm    *cloud.VM
	// other is a VM of the same name without our token.
	other *cloud.VM
	// problem is why no VM was built. It is nil if the insert was withdrawn, or never arrived.
	problem *condition.Problem
	// spent: the request id must not be used again.
	spent bool
	// noted is set by the first pass to see the result.
	noted bool
}

// startInsert runs the recorded attempt.
func (p *pass) startInsert(client *cloud.Client, request *request, choice *choice) {
	inDoubt := p.stored != p.memory.unsent
	t := &insertTask{client: client, record: p.record, wishes: p.memory.wishes, request: request, choice: choice, shortages: &p.shortages}
	if inDoubt {
		// The earlier process may have sent it more than once.
		t.lastDoubt, t.copies = time.Now(), 2
	}
	sending, withdraw := context.WithCancel(p.memory.ctx)
	p.memory.withdraw.Store(&withdraw)
	p.memory.lookup, p.memory.insert, p.memory.unsent = nil, t, ""
	t.task = start(p.memory, func(ctx context.Context, progress *progress) insertResult {
		defer withdraw()
		t.run(ctx, sending, progress)
		return t.result
	})
	p.memory.wakeAt(time.Now().Add(throttleNoticeAfter))
}

// holdUp returns what keeps the task from ending, if it is worth telling.
func (t *insertTask) holdUp(m *memory) *condition.Problem {
	if trouble := t.trouble.Load(); trouble != nil || t.accepted.Load() {
		return trouble
	}
	if time.Since(t.started) >= throttleNoticeAfter && t.client.Throttled(t.record.Project, t.record.Zone) {
		return condition.Problemf(condition.ReasonThrottled, "Google is limiting writes to %s in project %s. The insert is queued, and is sent as the limit allows.",
			t.record.Location().Region(), t.record.Project)
	}
	m.wakeAt(time.Now().Add(throttleNoticeAfter))
	return nil
}

// run returns once the attempt is settled or ctx has ended. Nothing is sent after sending has ended.
func (t *insertTask) run(ctx, sending context.Context, progress *progress) {
	nameTaken := false
	for ctx.Err() == nil {
		if t.request != nil && sending.Err() == nil && t.repeatIsSafe(ctx) {
			op, failure := t.send(sending)
			nameTaken = failure != nil && failure.Class == cloud.AlreadyExists
			switch {
			case op != nil:
				progress.report(nil)
				if t.follow(ctx, progress, op) {
					return
				}
				nameTaken = t.lastDoubt.IsZero()
			case sending.Err() != nil, nameTaken:
			case failure.Retryable():
				progress.stumble(sending, insertProblem(t.choice, failure))
				continue
			default:
				t.refused(failure)
				progress.report(t.result.problem)
			}
		}
		if t.lastDoubt.IsZero() && !nameTaken || t.look(ctx, sending, progress) {
			return
		}
		progress.pause(ctx, longestSettlePause)
	}
}

// repeatIsSafe keeps an old request from building a second VM where the first has been and gone.
func (t *insertTask) repeatIsSafe(ctx context.Context) bool {
	if t.lastDoubt.IsZero() || time.Since(time.Unix(t.record.SentAt, 0)) < requestIDTrust {
		return true
	}
	op, err := t.client.FindOperation(ctx, t.record.Location(), t.record.RequestID("insert"))
	return err == nil && op == nil
}

func (t *insertTask) send(sending context.Context) (*compute.Operation, *cloud.Error) {
	op, err := t.client.InsertInstance(sending, t.record.Location(), t.record.RequestID("insert"), func() *compute.Instance {
		instance, _ := t.request.build()
		return instance
	})
	failure := cloud.Classify(err)
	if failure == nil {
		t.copies++
	} else if failure.Uncertain {
		t.lastDoubt, t.copies = time.Now(), t.copies+1
	}
	return op, failure
}

// refused notes Google's answer. While an earlier request is in doubt the task goes on, and only
// what may be mended meanwhile is worth sending again.
func (t *insertTask) refused(failure *cloud.Error) {
	if t.choice == nil {
		t.result.problem = remedy.Explain("creating the VM", failure)
		return
	}
	t.result.problem = insertProblem(t.choice, failure)
	switch t.result.problem.Reason {
	case condition.ReasonStockout, condition.ReasonQuotaExceeded:
		t.shortages.note(t.choice.offer, t.result.problem)
		t.request = nil
	case condition.ReasonRequestRefused:
		t.request = nil
	default:
	}
}

// follow waits for the insert's operation, and reports whether that settled the attempt.
func (t *insertTask) follow(ctx context.Context, progress *progress, op *compute.Operation) bool {
	t.accepted.Store(true)
	// Whatever comes of it, a repeat could only build a second VM after the first.
	t.request, t.result, t.followed = nil, insertResult{spent: true}, op.Name
	for accepted := time.Now(); ; {
		failure := cloud.Classify(t.client.Wait(ctx, op))
		switch {
		case failure == nil:
			t.arrive(ctx, progress, op.TargetId)
			return true
		case failure.OperationFailed && failure.Class == cloud.AlreadyExists:
			if t.copies <= 1 {
				t.lastDoubt = time.Time{}
			}
			t.refused(failure)
			return false
		case failure.OperationFailed:
			if t.refused(failure); t.copies <= 1 {
				return true
			}
			// Google may run a failed request anew, so another copy can still build the VM.
			progress.report(t.result.problem)
			return false
		case failure.Code == cloud.CodeOperationGone:
			if t.lastDoubt.IsZero() {
				t.lastDoubt = accepted
			}
			return false
		case !progress.stumble(ctx, remedy.Explain("following operation "+op.Name, failure)):
			return true
		}
	}
}

// arrive reads the VM that a successful insert made. Reads may lag behind the operation.
func (t *insertTask) arrive(ctx context.Context, progress *progress, id uint64) {
	t.result.built, t.result.id = true, id
	if t.choice != nil {
		t.shortages.clear(t.choice.offer)
	}
	for deadline := time.Now().Add(settleTime); ; {
		late := time.Now().After(deadline)
		vm, err := t.client.ReadNewVM(ctx, t.record.Location(), id)
		if err != nil {
			if !progress.stumble(ctx, remedy.Explain("reading the new VM", err)) {
				return
			}
			continue
		}
		if vm != nil && (vm.ID == id || vm.Labels[records.OwnerLabel] == t.record.Token) {
			t.result.id, t.result.vm = vm.ID, vm
			return
		}
		if late || !progress.pause(ctx, longestSettlePause) {
			return
		}
	}
}

// look searches for traces of the attempt, and reports whether they settle it.
func (t *insertTask) look(ctx, sending context.Context, progress *progress) bool {
	inDoubt, sinceDoubt := !t.lastDoubt.IsZero(), time.Since(t.lastDoubt)
	var failed *compute.Operation
	if inDoubt {
		op, err := t.client.FindOperation(ctx, t.record.Location(), t.record.RequestID("insert"))
		switch {
		case err != nil:
			progress.report(remedy.Explain("looking for the insert's operation", err))
			return false
		case op != nil && op.Error != nil:
			failed = op
		case op != nil:
			return t.follow(ctx, progress, op)
		}
	}

	vm, err := t.client.ReadVM(ctx, t.record.Location())
	switch {
	case err != nil:
		progress.report(remedy.Explain("looking for the VM", err))
		return false
	case vm != nil && vm.Labels[records.OwnerLabel] == t.record.Token:
		// A failing insert shows its VM too, for a while.
		if inTransit(vm) {
			return false
		}
		t.result = insertResult{built: true, id: vm.ID, vm: vm}
		return true
	case failed != nil && failed.Name != t.followed:
		return t.follow(ctx, progress, failed)
	case inDoubt && sinceDoubt < settleTime:
		if vm != nil {
			progress.report(machines.Conflict(t.record.Location(), "it was not made for this Machine"))
		} else {
			progress.report(cmp.Or(t.result.problem, unsettled))
		}
		return false
	case vm == nil && !inDoubt && t.request != nil && sending.Err() == nil:
		return false // The name was taken a moment ago, so try again.
	}
	t.result.other, t.result.spent = vm, t.result.spent || inDoubt
	return true
}

var unsettled = &condition.Problem{Reason: condition.ReasonInsertUnsettled, Message: "An insert may have reached Google, but neither its operation nor its VM shows. " +
	"Work resumes by itself when one does, or after five minutes."}

func inTransit(vm *cloud.VM) bool {
	switch vm.Status {
	case "PENDING", "PROVISIONING", "STAGING", "STOPPING", "DEPROVISIONING":
		return true
	}
	return false
}
