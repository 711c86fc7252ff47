package instance

import (
	"context"
	"crypto/rand"
	"io"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// Config holds what a Engine needs.
type Config struct {
	Secrets *credentials.Source
	// Companions may be nil; objects that ask for one then wait.
	Companions Companions
	// OnEvent, if set, hears of what is worth counting. It must not block.
	OnEvent func(Event)
	// Random is the source of tokens; crypto/rand's if nil.
	Random io.Reader
}

// Event is a VM provisioned (ReasonRunning), lost or preempted, or an attempt at one that failed.
type Event struct {
	Reason condition.Reason
	Zone   string
	// Age is the object's.
	Age time.Duration
}

// Engine carries the VMs of any number of objects through their lives. No method waits on the
// cloud: that work runs in the background, and wakes the object when there is news. Passes over one
// object must not overlap.
type Engine struct {
	ctx       context.Context
	config    Config
	shortages shortages
	started   time.Time

	mu       sync.Mutex
	memories map[machines.Key]*memory
	// claims guards VMs that have no token, before the API server's copies show who has them.
	claims map[names.Instance]*memory
}

// New returns a Engine whose background work ends with ctx.
func New(ctx context.Context, config Config) *Engine {
	if config.Random == nil {
		config.Random = rand.Reader
	}
	if config.OnEvent == nil {
		config.OnEvent = func(Event) {}
	}
	return &Engine{ctx: ctx, config: config, started: time.Now(), memories: map[machines.Key]*memory{}, claims: map[names.Instance]*memory{}}
}

// Ensure takes the next step towards the subject having its one VM, as its spec describes it.
// An error is the API server's; the cloud's troubles are conditions.
func (m *Engine) Ensure(ctx context.Context, subject *Machine) (Status, error) {
	status, err := m.run(ctx, subject, Unknown, (*pass).ensure)
	if err != nil {
		return Status{}, err
	}
	understood := condition.Condition{Type: condition.SpecUnderstood, Status: metav1.ConditionTrue, Reason: condition.ReasonUnderstood}
	if faults := subject.Findings.Errors(); len(faults) > 0 {
		understood.Status, understood.Reason, understood.Message = metav1.ConditionFalse, condition.ReasonInvalidSpec, faults.String()
	} else if len(subject.Findings) > 0 {
		understood.Status, understood.Reason, understood.Message = metav1.ConditionFalse, condition.ReasonSpecWarnings, subject.Findings.String()
	}
	status.Conditions = append(status.Conditions, understood)
	return status, nil
}

// Delete takes the next step towards the subject having no VM. The phase is Deleting or Gone.
func (m *Engine) Delete(ctx context.Context, subject *Machine) (Status, error) {
	status, err := m.run(ctx, subject, Deleting, (*pass).delete)
	if err != nil {
		return Status{Outcome: Deleting}, err
	}
	return status, nil
}

// CancelUnsentInsert keeps an insert that has not left yet from being sent. Call it as soon as an object is
// marked for deletion or paused, if the next pass may be long in coming.
func (m *Engine) CancelUnsentInsert(key machines.Key) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if memory := m.memories[key]; memory != nil {
		memory.withdrawInsert()
	}
}

// Forget ends all work for an object that no longer exists or is no longer ours to manage. It is as
// safe as a crash: a later pass carries on from the record.
func (m *Engine) Forget(key machines.Key) {
	m.mu.Lock()
	memory := m.memories[key]
	delete(m.memories, key)
	m.mu.Unlock()
	if memory != nil {
		m.discard(memory)
	}
}

func (m *Engine) discard(memory *memory) {
	memory.cancel()
	for _, use := range secretUses {
		m.config.Secrets.Release(memory.secretUser(use))
	}
}

func (m *Engine) recall(subject *Machine) *memory {
	m.mu.Lock()
	old := m.memories[subject.Key]
	if old != nil && old.uid == subject.UID {
		m.mu.Unlock()
		return old
	}
	fresh := newMemory(m.ctx, subject)
	m.memories[subject.Key] = fresh
	m.mu.Unlock()
	if old != nil {
		m.discard(old)
	}
	return fresh
}

// claim reports whether the VM is free for that object, and if so keeps it for it.
func (m *Engine) claim(vm names.Instance, claimant *memory) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if holder := m.claims[vm]; holder != nil && holder.ctx.Err() == nil {
		return holder == claimant
	}
	m.claims[vm] = claimant
	context.AfterFunc(claimant.ctx, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.claims[vm] == claimant {
			delete(m.claims, vm)
		}
	})
	return true
}
