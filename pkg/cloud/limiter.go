package cloud

import (
	"context"
	"sync"
	"time"
)

const (
	// maxCallsInFlight is for each quotaLimiter.
	maxCallsInFlight = 64

	firstProbePause   = 500 * time.Millisecond
	longestProbePause = 12 * time.Second

	// initialOperationLimit is Google's documented limit on running operations of one type in a region. Some
	// types have other limits, so it is only a starting point.
	initialOperationLimit = 500
	firstRaise            = 8
	raisePeriod           = time.Second
	// An operationLimit starts afresh when no operation has been started for this long.
	operationLimitLife = 10 * time.Minute
)

// rateQuota names the quota that a call counts against.
type rateQuota int

const (
	reads rateQuota = iota
	filteredLists
	writes
)

// quotaLimiter paces the calls of one quota in one project and region. Google does not publish the quotas' sizes,
// so calls go freely until it refuses one.
type quotaLimiter struct {
	// slots is a channel and not a semaphore, because its length is needed.
	slots            chan struct{}
	startsOperations bool

	mu         sync.Mutex
	rate       rateLimit
	operations operationLimit
	// filterRefusedAt is when the quota for filters last ran out. Lists then do without one, so no call waits for that.
	filterRefusedAt time.Time
	// changed is closed and replaced whenever a waiting call may be able to go.
	changed chan struct{}
}

type limiterKey struct {
	project, region string
	quota           rateQuota
}

func (c *Clients) limiter(where location, quota rateQuota) *quotaLimiter {
	return c.limiters.get(limiterKey{where.project, where.region, quota}, func() *quotaLimiter {
		return &quotaLimiter{slots: make(chan struct{}, maxCallsInFlight), changed: make(chan struct{}), startsOperations: quota == writes}
	})
}

func (l *quotaLimiter) inUse() bool { return len(l.slots) > 0 }

// acquire waits until a call may be sent. Pass its result to release.
func (l *quotaLimiter) acquire(ctx context.Context) (generation int, err error) {
	select {
	case l.slots <- struct{}{}:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	for ctx.Err() == nil {
		l.mu.Lock()
		wait, generation, changed := l.admit(time.Now()), l.rate.generation, l.changed
		l.mu.Unlock()
		if wait <= 0 {
			return generation, nil
		}
		select {
		case <-time.After(wait):
		case <-changed:
		case <-ctx.Done():
		}
	}
	<-l.slots
	return 0, ctx.Err()
}

// admit counts a call as sent, or returns how long it should wait unless the limiter changes.
func (l *quotaLimiter) admit(now time.Time) time.Duration {
	if l.rate.exhausted && now.Before(l.rate.nextProbe) {
		return l.rate.nextProbe.Sub(now)
	}
	if l.startsOperations {
		if wait := l.operations.admit(now); wait > 0 {
			return wait
		}
	}
	if l.rate.exhausted {
		l.rate.scheduleProbe(now)
	}
	return 0
}

// release ends a call, and adjusts the limits to Google's answer.
func (l *quotaLimiter) release(generation int, failure *Error) {
	defer func() { <-l.slots }()
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	// Only writes have an operation limit. Any other call is slowed down whatever reason Google gives.
	tooManyOperations := l.startsOperations && failure != nil && failure.Code == codeTooManyOperations
	if l.startsOperations {
		l.operations.recordAnswer(now, failure == nil, tooManyOperations)
	}
	rateChanged := false
	switch {
	case isFilterRefusal(failure):
		l.filterRefusedAt = now
	case failure == nil || failure.Class != Transient && failure.Class != Blocked:
		// Only an answer from Google says something about the quota.
		rateChanged = l.rate.recordAnswer(now, generation, failure != nil && failure.Class == Throttled && !tooManyOperations)
	}
	leftRoom := l.startsOperations && failure != nil && !tooManyOperations
	if rateChanged || leftRoom {
		l.wakeWaiters()
	}
}

func (l *quotaLimiter) wakeWaiters() {
	close(l.changed)
	l.changed = make(chan struct{})
}

func (l *quotaLimiter) operationEnded() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.operations.full() {
		l.wakeWaiters()
	}
	l.operations.running = max(l.operations.running-1, 0)
}

// restricted reports whether calls wait because Google has refused some.
func (l *quotaLimiter) restricted() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.rate.exhausted || l.operations.wasRefused && l.operations.full()
}

func (l *quotaLimiter) refusesFilters() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Since(l.filterRefusedAt) < time.Minute
}

// waitsForOperations reports whether the end of an operation would let another start.
func (l *quotaLimiter) waitsForOperations() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.operations.wasRefused && len(l.slots) > l.operations.sending
}

// rateLimit follows a quota of calls per minute. While that is exhausted, one call at a time is sent as a probe.
type rateLimit struct {
	exhausted bool
	// generation counts changes, so that the answer to an earlier call cannot undo one.
	generation int
	pause      time.Duration
	nextProbe  time.Time
}

func (r *rateLimit) recordAnswer(now time.Time, generation int, throttled bool) (changed bool) {
	if generation != r.generation || !throttled && !r.exhausted {
		return false
	}
	r.generation++
	r.exhausted = throttled
	if !throttled {
		r.pause = 0
		return true
	}
	r.pause = min(max(3*r.pause, firstProbePause), longestProbePause)
	r.scheduleProbe(now)
	return true
}

func (r *rateLimit) scheduleProbe(now time.Time) {
	r.nextProbe = now.Add(r.pause)
	// Google refills the quota at the start of each minute.
	if refill := now.Truncate(time.Minute).Add(time.Minute + 50*time.Millisecond); refill.Before(r.nextProbe) {
		r.nextProbe, r.pause = refill, firstProbePause/3
	}
}

// operationLimit follows the quota of running operations. When Google refuses one, the limit drops to the number
// that is running. While writes wait, it is raised step by step. That also corrects for errors in the count, which
// misses other programs' operations and keeps those that nobody follows to their end.
type operationLimit struct {
	running, sending int
	limit            int
	wasRefused       bool
	raise            int
	nextRaise        time.Time
	lastUsed         time.Time
}

func (o *operationLimit) full() bool { return o.running+o.sending >= o.limit }

func (o *operationLimit) admit(now time.Time) time.Duration {
	if now.Sub(o.lastUsed) > operationLimitLife {
		*o = operationLimit{sending: o.sending, limit: initialOperationLimit, raise: firstRaise}
	}
	o.lastUsed = now
	// Undo raises after a burst. Google may have allowed them only because some counted operations had already ended.
	if !o.wasRefused && o.running < initialOperationLimit/2 {
		o.limit, o.raise = initialOperationLimit, firstRaise
	}
	if o.full() {
		if now.Before(o.nextRaise) {
			return o.nextRaise.Sub(now)
		}
		o.limit = o.running + o.sending + o.raise
		o.raise, o.nextRaise = min(4*o.raise, 2*maxCallsInFlight), now.Add(raisePeriod)
	}
	o.sending++
	return 0
}

func (o *operationLimit) recordAnswer(now time.Time, accepted, tooMany bool) {
	o.sending--
	switch {
	case accepted:
		o.running++
	case tooMany:
		o.limit, o.wasRefused, o.raise = min(o.limit, o.running), true, 1
		// With a high limit, one more operation gains little, so the next try comes later.
		o.nextRaise = now.Add(min(max(time.Duration(o.limit)*100*time.Millisecond, 5*time.Second), time.Minute))
	}
}
