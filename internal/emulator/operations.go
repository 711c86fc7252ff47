package emulator

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	compute "google.golang.org/api/compute/v1"
)

const (
	operationLifetime = time.Hour // the least that Google promises
	longestWait       = 2 * time.Minute
)

type operation struct {
	compute.Operation
	stored
	began, ends time.Time
	running     runningKey
}

type requestKey struct{ project, id string }

// work is what an operation does.
type work struct {
	verb   string
	target *stored
	labels map[string]string // the target's, for the log of writes
	takes  time.Duration
	atOnce bool          // the first reply is already DONE
	commit func() *Error // at the end, unless the operation is made to fail
	undo   func()        // at the end, if the operation fails
}

// begin accepts a write.
func (s *Server) begin(c *call, w work) *operation {
	op := s.newOperation(w.verb, w.target, c.user)
	op.ClientOperationId, op.ends = c.RequestID, s.now.Add(w.takes)
	op.running = runningKey{c.target.regional(), c.Method}
	s.running[op.running]++
	if c.RequestID != "" {
		s.requests[requestKey{c.Project, c.RequestID}] = op
	}
	if c.suffers(LateVisibility) {
		op.listedAt = s.now.Add(c.fault.Delay)
	}
	if !c.foreign {
		s.logWrite(c, w.target, w.labels)
	}
	failure := c.failure
	end := func() {
		if op.Status == "DONE" {
			return
		}
		if failure == nil && w.commit != nil {
			failure = w.commit()
		}
		if failure != nil && w.undo != nil {
			w.undo()
		}
		s.finish(op, failure)
	}
	if w.atOnce || c.foreign {
		end()
	} else {
		s.after(w.takes, end)
	}
	return op
}

func (s *Server) newOperation(verb string, target *stored, user string) *operation {
	op := &operation{stored: s.newStored(target.ref.ref("operations", "")), began: s.now}
	op.ref.name = fmt.Sprintf("operation-%d-%013x-%08x-%08x", s.now.UnixMilli(), op.serial, op.id>>32, uint32(op.id))
	op.Operation = compute.Operation{
		Kind: "compute#operation", Id: op.id, Name: op.ref.name, SelfLink: op.ref.link(),
		OperationType: verb, TargetLink: target.ref.link(), TargetId: target.id, User: user,
		Status: "RUNNING", InsertTime: s.timestamp(), StartTime: s.timestamp(), ForceSendFields: []string{"Progress"},
	}
	if op.ref.zone() != "" {
		op.Zone = op.ref.scopeLink()
	} else if op.ref.scope != global {
		op.Region = op.ref.scopeLink()
	}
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

// remaining is how long a wait for the operation is held.
func (s *Server) remaining(r ref) time.Duration {
	defer s.lock()()
	if op, ok := s.operations.get(r); ok && op.Status != "DONE" {
		return min(op.ends.Sub(s.now), longestWait)
	}
	return 0
}

func (s *Server) getOperation(c *call) (any, *Error) { return s.operations.find(c.target) }

func (s *Server) listOperations(c *call) (any, *Error) {
	return list(s, c, &s.operations, "operationList")
}

// create accepts the insert of a resource, which is visible from now on unless the operation fails.
func create[T resource](s *Server, c *call, into *store[T], item T, ready, release func()) *operation {
	return s.begin(c, work{verb: "insert", target: item.meta(), takes: s.config.Latencies.Operation,
		commit: func() *Error {
			if ready != nil {
				ready()
			}
			return nil
		},
		undo: func() {
			if into.holds(item) && release != nil {
				release()
			}
			into.remove(item)
		}})
}

// newName checks the name of a resource that is about to be inserted.
func newName[T resource](c *call, into *store[T]) (ref, *Error) {
	r := c.target.ref(c.target.kind, c.Name)
	if err := checkName("resource.name", r.name); err != nil {
		return r, err
	}
	if into.has(r) {
		return r, alreadyExists(r)
	}
	return r, nil
}

// destroy accepts the deletion of a resource, unless blocked says that it is in use.
func destroy[T resource](s *Server, c *call, from *store[T], blocked func(T) *Error, release func(T)) (*operation, *Error) {
	item, err := from.find(c.target)
	if err != nil {
		return nil, err
	}
	if blocked == nil {
		blocked = func(T) *Error { return nil }
	}
	if err := blocked(item); err != nil && !s.config.Facts.InUseErrorsInOperation {
		return nil, err
	}
	return s.begin(c, work{verb: "delete", target: item.meta(), takes: s.config.Latencies.Operation, commit: func() *Error {
		if !from.holds(item) {
			return notFound(item.meta().ref)
		}
		if err := blocked(item); err != nil {
			return err
		}
		from.remove(item)
		s.deleted[item.meta().ref] = true
		if release != nil {
			release(item)
		}
		return nil
	}}), nil
}
