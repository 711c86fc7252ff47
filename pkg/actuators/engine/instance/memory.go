package instance

import (
	"context"
	"hash/fnv"
	"strconv"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

const (
	firstRetry = 500 * time.Millisecond
	lastRetry  = time.Minute
)

// memory is what the passes over one object share. Losing it costs time, never safety.
type memory struct {
	key machines.Key
	uid types.UID
	// ctx ends when the object is forgotten.
	ctx    context.Context
	cancel context.CancelFunc
	wake   func()
	// untouched is set if we have known the object since before any controller acted on it.
	untouched bool

	// Only these two are touched outside a pass.
	withdraw atomic.Pointer[context.CancelFunc]
	nudged   atomic.Bool

	// record is the last one read or saved, and outdated the resourceVersion that a save replaced.
	record, outdated string
	// unsent is a record in stateSent whose insert is known not to have left.
	unsent string
	// wishes changes with the spec and options.
	wishes string

	// problem is the last setback. It stays on show while the retry runs.
	problem  *condition.Problem
	failed   bool
	setbacks int
	retryAt  time.Time
	alarm    *time.Timer

	// Keyed by fallback, "" being the spec itself: what has failed this round, and what never can work.
	tried   map[string]*condition.Problem
	useless map[string]*condition.Problem

	lookup  *task[catalogueEntry]
	insert  *insertTask
	edit    *task[editResult]
	search  *task[searchResult]
	removal *task[*condition.Problem]
	// deletes counts delete operations that failed, since each spends its request id.
	deletes atomic.Int64

	// Until editDoubt, a call of unknown fate may still land and undo an edit. Fields applied meanwhile
	// are only provisional, with these fingerprints: the record leaves them unapplied, for a second look.
	editDoubt   time.Time
	provisional map[string]string
	// observed is set once this process has seen the VM, and so knows of every edit since.
	observed bool

	watch    *watch
	reported condition.Reason
	deleting bool
	gone     bool
}

// watch is a cloud.Watch, and what it was started for.
type watch struct {
	*cloud.Watch
	client *cloud.Client
	key    names.Instance
	id     uint64
	// detach undoes the link to the memory's context.
	detach func() bool
}

func newMemory(ctx context.Context, subject *Machine) *memory {
	ctx, cancel := context.WithCancel(ctx)
	return &memory{key: subject.Key, uid: subject.UID, ctx: ctx, cancel: cancel, wake: subject.Wake, untouched: subject.Untouched}
}

// nudge wakes the object because something that it waits for has changed.
func (m *memory) nudge() {
	m.nudged.Store(true)
	m.wake()
}

func (m *memory) withdrawInsert() {
	if cancel := m.withdraw.Load(); cancel != nil {
		(*cancel)()
	}
}

func (m *memory) wakeAt(when time.Time) {
	if m.alarm == nil {
		m.alarm = time.AfterFunc(time.Until(when), m.wake)
		alarm := m.alarm
		context.AfterFunc(m.ctx, func() { alarm.Stop() })
		return
	}
	m.alarm.Reset(time.Until(when))
}

// setBack notes a failure, and when to try again.
func (m *memory) setBack(problem *condition.Problem) {
	m.problem = problem
	m.retryAt = time.Now().Add(backoff(m.key.String(), m.setbacks))
	m.setbacks++
	m.wakeAt(m.retryAt)
}

// resting reports whether it is too soon to try again.
func (m *memory) resting() bool {
	if m.problem == nil || !time.Now().Before(m.retryAt) {
		return false
	}
	m.wakeAt(m.retryAt)
	return true
}

func (m *memory) clearSetbacks() {
	m.problem, m.failed, m.setbacks, m.retryAt, m.tried, m.useless = nil, false, 0, time.Time{}, nil, nil
}

// watchVM makes sure that the VM is watched. seen is the VM if it has just been read.
func (m *memory) watchVM(client *cloud.Client, r *records.Instance, clusterID string, seen *cloud.VM) {
	if old := m.watch; old != nil {
		if old.client == client && old.key == r.Location() && old.id == r.InstanceID {
			return
		}
		if last := old.Latest().VM; seen == nil && last != nil && last.ID == r.InstanceID {
			seen = last
		}
		old.detach()
		defer old.Stop()
	}
	started := client.WatchVM(cloud.WatchOptions{Key: r.Location(), ID: r.InstanceID, Label: records.ClusterLabel(clusterID), Seen: seen, Wake: m.wake})
	m.watch = &watch{Watch: started, client: client, key: r.Location(), id: r.InstanceID, detach: context.AfterFunc(m.ctx, started.Stop)}
}

func (m *memory) stopWatch() {
	if m.watch != nil {
		m.watch.detach()
		m.watch.Stop()
		m.watch = nil
	}
}

// backoff doubles with each try. Its jitter is a hash, so that a simulation can be replayed.
func backoff(name string, tries int) time.Duration {
	pause := min(firstRetry<<min(tries, 10), lastRetry)
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(strconv.Itoa(tries) + name))
	return pause - pause/4*time.Duration(hash.Sum32()%1000)/1000
}
