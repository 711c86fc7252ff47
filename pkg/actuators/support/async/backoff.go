package async

import (
	"context"
	"hash/fnv"
	"strconv"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// The range of the delays between retries.
const (
	MinDelay = 500 * time.Millisecond
	MaxDelay = time.Minute
)

// Backoff spaces out the retries of one piece of work. The zero value is ready to use.
type Backoff struct {
	// Name sets the jitter, which keeps objects that failed together from retrying together. The jitter is a
	// hash and not random, so that a simulation can be replayed.
	Name     string
	failures int
}

// Next counts a failure, and returns how long to wait. The delay doubles each time, up to MaxDelay.
func (b *Backoff) Next() time.Duration { return b.NextUpTo(MaxDelay) }

// NextUpTo is Next with another limit, of at most eight minutes.
func (b *Backoff) NextUpTo(limit time.Duration) time.Duration {
	delay := min(MinDelay<<min(b.failures, 10), limit)
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(strconv.Itoa(b.failures) + b.Name))
	b.failures++
	return delay - delay/4*time.Duration(hash.Sum32()%1000)/1000
}

// Failures returns the number of failures since the last Reset.
func (b *Backoff) Failures() int { return b.failures }

// Reset starts again from the shortest delay.
func (b *Backoff) Reset() { b.failures = 0 }

// QuickRetries returns the rate limiter for a controller that returns only the API server's errors, which seldom last.
func QuickRetries() workqueue.TypedRateLimiter[reconcile.Request] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](20*time.Millisecond, 30*time.Second)
}

// Poll spaces out the checks of something that is awaited. The zero value is ready to use.
type Poll struct{ since time.Time }

// Next returns a delay that grows with the age of the wait, from a second to half a minute.
func (p *Poll) Next() time.Duration {
	if p.since.IsZero() {
		p.since = time.Now()
	}
	return min(max(time.Since(p.since)/4, time.Second), 30*time.Second)
}

// Reset ends the wait.
func (p *Poll) Reset() { p.since = time.Time{} }

// Sleep waits for the delay. It returns false if ctx ended first.
func Sleep(ctx context.Context, delay time.Duration) bool {
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	}
}
