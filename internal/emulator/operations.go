package emulator

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	compute "google.golang.org/api/compute/v1"
)

const (
	operationLifetime = time.Hour // Google keeps a finished operation for at least this long.
	longestWait       = 2 * time.Minute
)

type operation struct {
	compute.Operation
	stored
	began, ends time.Time
	running     runningKey
	dequeued    chan struct{} // A queued insert has it, and closes it when it leaves the queue.
}

type requestKey struct{ project, id string }

// work describes what an operation does.
type work struct {
	verb   string
	target *stored
	labels map[string]string // The target's labels go into the log of writes.
	takes  time.Duration
	atOnce bool          // The first reply is already DONE.
	open   bool          // The operation does not end by itself, but when Server.complete is called.
	commit func() *Error // It runs at the end, unless a fault fails the operation.
	undo   func()        // It runs at the end if the operation fails.
}

func (s *Server) serveOperations() {
	s.operations = collection[*operation]{server: s}
	k := &s.operations
	// The call has been delayed before the route runs, so a wait is only a get.
	routes := []route{k.getRoute(), k.listRoute(), read("wait", k.getRoute().serve)}
	k.handle("zoneOperations", inZone+"operations", routes...)
	k.handle("regionOperations", inRegion+"operations", routes...)
	k.handle("globalOperations", inGlobal+"operations", routes...)
}

// Operations returns Compute Engine's operations that have not expired.
func (s *Server) Operations(project string) []*compute.Operation {
	return copies[compute.Operation](&s.operations, project)
}

// begin accepts a write, and starts its operation.
func (s *Server) begin(c *call, w work) *operation {
	op := s.newOperation(w.verb, w.target, c.user)
	op.ClientOperationId, op.ends = c.RequestID, s.now.Add(w.takes)
	op.running = runningKey{c.target.regional(), c.Method}
	s.running[op.running]++
	if c.RequestID != "" {
		s.requests[requestKey{c.Project, c.RequestID}] = op
	}
	if c.hasFault(LateVisibility) {
		op.listedAt = s.now.Add(c.fault.Delay)
	}
	if !c.foreign {
		s.logWrite(c, w.target, w.labels)
	}
	failure := c.failure
	if w.atOnce || c.foreign {
		s.complete(op, w, failure)
	} else if !w.open {
		s.after(w.takes, func() { s.complete(op, w, failure) })
	}
	return op
}

// complete ends an operation and its work, unless it has been cancelled.
func (s *Server) complete(op *operation, w work, failure *Error) {
	if op.Status != "DONE" {
		s.finish(op, w.end(failure))
	}
}

// end commits the work, or undoes it. It returns the error with which the work has failed.
func (w work) end(failure *Error) *Error {
	if failure == nil && w.commit != nil {
		failure = w.commit()
	}
	if failure != nil && w.undo != nil {
		w.undo()
	}
	return failure
}

// change accepts a write that takes effect at the end of its operation.
func (s *Server) change(c *call, verb string, target *stored, apply func()) *operation {
	return s.begin(c, work{verb: verb, target: target, takes: s.config.Latencies.Operation, commit: func() *Error {
		apply()
		return nil
	}})
}

func (s *Server) newOperation(verb string, target *stored, user string) *operation {
	op := &operation{stored: s.newStored(target.ref.ref("operations", "")), began: s.now}
	op.ref.name = fmt.Sprintf("operation-%d-%013x-%08x-%08x", s.now.UnixMilli(), op.serial, op.id>>32, uint32(op.id))
	op.Operation = compute.Operation{
		OperationType: verb, TargetLink: target.ref.link(), TargetId: target.id, User: user,
		Status: "RUNNING", InsertTime: s.timestamp(), StartTime: s.timestamp(), ForceSendFields: []string{"Progress"},
	}
	setCommonFields(op, "") // Operations have an insertTime instead of a creationTimestamp.
	s.operations.add(op)
	s.operations.index(op, []string{"target=" + target.ref.name})
	return op
}

func (s *Server) finish(op *operation, failure *Error) {
	op.Status, op.Progress, op.EndTime = "DONE", 100, s.timestamp()
	if failure != nil {
		failure.failOperation(&op.Operation)
	}
	if op.running.method != "" {
		s.running[op.running]--
	}
	s.after(operationLifetime, func() { s.expire(op) })
}

func (s *Server) expire(op *operation) {
	s.operations.remove(op)
	if key := (requestKey{op.ref.project, op.ClientOperationId}); s.requests[key] == op {
		delete(s.requests, key)
	}
}

var uuidPattern = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)

func checkRequestID(id string) *Error {
	if id != "" && (!uuidPattern.MatchString(id) || strings.Trim(id, "0-") == "") {
		return invalid("requestId", id, "Must be a valid UUID, and not the zero UUID.")
	}
	return nil
}

// repeatedRequest returns the operation that an earlier call with the same request id started.
func (s *Server) repeatedRequest(c *call) (*operation, *Error) {
	op, facts := s.requests[requestKey{c.Project, c.RequestID}], s.config.Facts
	if op == nil || op.Error != nil && facts.RerunFailedRequests ||
		facts.RequestIDLifetime > 0 && s.now.Sub(op.began) > facts.RequestIDLifetime {
		return nil, checkRequestID(c.RequestID)
	}
	return op, nil
}

// timeToWait returns how much longer a call of the wait method blocks.
func (s *Server) timeToWait(r ref, waited time.Duration) time.Duration {
	defer s.lock()()
	if op, ok := s.operations.get(r); ok && op.Status != "DONE" {
		return min(op.ends.Sub(s.now), longestWait-waited)
	}
	return 0
}
