package instance

import (
	"context"
	"crypto/rand"
	"io"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// Config holds what a Manager needs.
type Config struct {
	Pool    *cloud.Pool
	Secrets Secrets
	// Companions may be nil; objects that ask for one then wait.
	Companions Companions
	// OnEvent, if set, hears of what is worth counting. It must not block.
	OnEvent func(Event)
	// Random is the source of tokens; crypto/rand's if nil.
	Random io.Reader
}

// Event is a VM provisioned (ReasonRunning), lost or preempted, or an attempt at one that failed.
type Event struct {
	Reason Reason
	Zone   string
	// Age is the object's.
	Age time.Duration
}

// Manager carries the VMs of any number of objects through their lives. No method waits on the
// cloud: that work runs in the background, and wakes the object when there is news. Passes over one
// object must not overlap.
type Manager struct {
	ctx       context.Context
	config    Config
	shortages shortages
	started   time.Time

	mu       sync.Mutex
	memories map[Key]*memory
	// claims guards VMs that have no token, before the API server's copies show who has them.
	claims map[cloud.InstanceKey]*memory
}

// NewManager returns a Manager whose background work ends with ctx.
func NewManager(ctx context.Context, config Config) *Manager {
	if config.Random == nil {
		config.Random = rand.Reader
	}
	if config.OnEvent == nil {
		config.OnEvent = func(Event) {}
	}
	return &Manager{ctx: ctx, config: config, started: time.Now(), memories: map[Key]*memory{}, claims: map[cloud.InstanceKey]*memory{}}
}

// Ensure takes the next step towards the subject having its one VM, as its spec describes it.
// An error is the API server's; the cloud's troubles are conditions.
func (m *Manager) Ensure(ctx context.Context, subject *Subject) (Status, error) {
	status, err := m.run(ctx, subject, Unknown, (*pass).ensure)
	if err != nil {
		return Status{}, err
	}
	understood := Condition{Type: ConditionSpecUnderstood, Status: metav1.ConditionTrue, Reason: ReasonUnderstood}
	if faults := subject.Findings.Errors(); len(faults) > 0 {
		understood.Status, understood.Reason, understood.Message = metav1.ConditionFalse, ReasonInvalidSpec, faults.String()
	} else if len(subject.Findings) > 0 {
		understood.Status, understood.Reason, understood.Message = metav1.ConditionFalse, ReasonSpecWarnings, subject.Findings.String()
	}
	status.Conditions = append(status.Conditions, understood)
	return status, nil
}

// Delete takes the next step towards the subject having no VM. The phase is Deleting or Gone.
func (m *Manager) Delete(ctx context.Context, subject *Subject) (Status, error) {
	status, err := m.run(ctx, subject, Deleting, (*pass).delete)
	if err != nil {
		return Status{Phase: Deleting}, err
	}
	return status, nil
}

// Withdraw keeps an insert that has not left yet from being sent. Call it as soon as an object is
// marked for deletion or paused, if the next pass may be long in coming.
func (m *Manager) Withdraw(key Key) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if memory := m.memories[key]; memory != nil {
		memory.withdrawInsert()
	}
}

// Forget ends all work for an object that no longer exists or is no longer ours to manage. It is as
// safe as a crash: a later pass carries on from the record.
func (m *Manager) Forget(key Key) {
	m.mu.Lock()
	memory := m.memories[key]
	delete(m.memories, key)
	m.mu.Unlock()
	if memory != nil {
		m.discard(memory)
	}
}

func (m *Manager) discard(memory *memory) {
	memory.cancel()
	for _, use := range secretUses {
		m.config.Secrets.Release(memory.secretUser(use))
	}
}

func (m *Manager) recall(subject *Subject) *memory {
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
func (m *Manager) claim(vm cloud.InstanceKey, claimant *memory) bool {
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
