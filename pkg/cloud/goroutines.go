package cloud

import (
	"fmt"
	"runtime/debug"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
)

// catchPanic turns a panic in work into a logged error. Every goroutine of this package uses it, so that one odd
// reply cannot end the process.
func catchPanic(logger logr.Logger, work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			logger.Error(fmt.Errorf("%v", cause), "A call to Google panicked", "stack", string(debug.Stack()))
			const message = "the controller met an internal error, whose details are in its log"
			err = &Error{Class: Transient, Code: "panic", Message: message, Uncertain: true}
		}
	}()
	return work()
}

// inParallel calls work for all items and waits. It leaves half of a limiter's calls to others.
func inParallel[T any](logger logr.Logger, items []T, work func(T) error) error {
	var group errgroup.Group
	group.SetLimit(maxCallsInFlight / 2)
	for _, item := range items {
		group.Go(func() error { return catchPanic(logger, func() error { return work(item) }) })
	}
	return group.Wait()
}
