package companion

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// memory is what the loop knows of an object between passes. Losing it costs calls and time,
// never correctness. Only the object's worker touches it.
type memory[R any] struct {
	uid types.UID
	// superseded are the resource versions that our own writes have replaced and the cache may still show.
	superseded []string
	// task is the cloud call under way, or ended and not yet taken in.
	task *task
	// verdict is a change to the record that a task has called for, kept until it is saved.
	verdict *verdict

	// goal is what is being worked towards: a digest, or deletion. Progress is reset when it changes.
	goal string
	progress

	// located is the resource that the spec last named, until the record pins it.
	located identity
	// since is the earliest that a read may have begun to count.
	since time.Time
	// reading is set while a read is awaited, and direct if that is to be a get.
	reading, direct bool
	sighting        sighting[R]

	// unsent is the request id of an intent that is known never to have reached Google.
	unsent string
	// sentAt is when an insert last may have.
	sentAt time.Time
	// insertedAt is when an insert succeeded whose resource has not been seen yet.
	insertedAt time.Time
	// displaced is the record that an intent has replaced.
	displaced *record

	// blockedSince and expectingSince slow down the polls of a wait as it grows old.
	blockedSince, expectingSince time.Time
}

type progress struct {
	failures int
	failure  *outcome
	retryAt  time.Time
	// lastStep is the last write that succeeded, and whole says that it applied all of the spec.
	lastStep string
	whole    bool
	deleted  bool
}

type task struct {
	done chan struct{}
	// takeIn runs on the worker, once done is closed.
	takeIn func()
}

// verdict holds the record to save, or nil to drop it.
type verdict struct{ record *record }

// aimAt reports whether the goal is a new one.
func (m *memory[R]) aimAt(goal string) bool {
	if m.goal == goal {
		return false
	}
	m.goal, m.progress = goal, progress{}
	return true
}

// pollAfter returns a pause that grows from a second to half a minute with the age of a wait.
func pollAfter(since *time.Time) time.Duration {
	if since.IsZero() {
		*since = time.Now()
	}
	return min(max(time.Since(*since)/4, time.Second), 30*time.Second)
}
