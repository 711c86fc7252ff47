// Package async runs slow work away from a controller's workers, and brings the object back when there is news.
package async

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
)

// ErrPanic is the error of work that panicked. The work may have stopped anywhere, as in a crash.
var ErrPanic = errors.New("the controller met an internal error, whose details are in its log")

// Task is work that runs in the background.
type Task[T any] struct {
	Started time.Time

	cancel context.CancelFunc
	result atomic.Pointer[Result[T]]
}

// Result is what a task's work returned.
type Result[T any] struct {
	Value T
	Err   error
}

// Start runs work in a new goroutine, and calls wake when its result is ready. The work ends with ctx.
func Start[T any](ctx context.Context, wake func(), work func(context.Context) (T, error)) *Task[T] {
	ctx, cancel := context.WithCancel(ctx)
	task := &Task[T]{Started: time.Now(), cancel: cancel}
	go func() {
		defer cancel()
		value, err := Recover(ctx, work)
		task.result.Store(&Result[T]{value, err})
		wake()
	}()
	return task
}

// Result returns nil while the work runs.
func (t *Task[T]) Result() *Result[T] { return t.result.Load() }

// Cancel asks the work to stop. It does nothing for a nil task.
func (t *Task[T]) Cancel() {
	if t != nil {
		t.cancel()
	}
}

// Recover calls work, and turns a panic into ErrPanic, so that one object cannot end the process.
func Recover[T any](ctx context.Context, work func(context.Context) (T, error)) (value T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			logr.FromContextOrDiscard(ctx).Error(fmt.Errorf("%v", cause), "Background work panicked", "stack", string(debug.Stack()))
			err = ErrPanic
		}
	}()
	return work(ctx)
}
