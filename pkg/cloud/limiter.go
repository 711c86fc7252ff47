package cloud

import (
	"context"
	"sync"
	"time"
)

const (
	// maxCallsInFlight bounds the calls in flight on one lane.
	maxCallsInFlight = 64

	firstProbePause = 500 * time.Millisecond
	lastProbePause  = 12 * time.Second

	// initialOperationLimit is Google's documented limit on running operations of one type in a region. Some
	// types have others, so it is only where a lane begins to feel its way.
	initialOperationLimit = 500
	firstRaise            = 8
	raisePeriod           = time.Second
	// A lane that has started no operation for this long forgets what it has counted and learnt.
	operationLimitLife = 10 * time.Minute
)

// rateQuota names the quota that a call draws on.
type rateQuota int

const (
	reads rateQuota = iota
	filteredLists
	writes
)

// limiter has a lane for each of Google's rate quotas. Their sizes are not published, so a lane
// stays open until Google refuses a call.
type limiter struct {
	lanes lazyMap[limiterKey, *quotaLimiter]
}

type limiterKey struct {
	project, region string
	quota           rateQuota
}

func (l *limiter) lane(where location, quota rateQuota) *quotaLimiter {
	return l.lanes.get(limiterKey{where.project, where.region, quota}, func() *quotaLimiter {
		return &quotaLimiter{slots: make(chan struct{}, maxCallsInFlight), changed: make(chan struct{}), startsOperations: quota == writes}
	})
}

type quotaLimiter struct {
	slots            chan struct{}
	startsOperations bool

	mu             sync.Mutex
	rateLimit      rateLimit
	operationLimit operationLimit
	changed        chan struct{}
}

// enter waits for the right to send, and returns the ticket to leave with.
func (l *quotaLimiter) enter(ctx context.Context) (int, error) {
	select {
	case l.slots <- struct{}{}:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	for ctx.Err() == nil {
		l.mu.Lock()
		wait, ticket, changed := l.admit(time.Now()), l.rateLimit.epoch, l.changed
		l.mu.Unlock()
		if wait <= 0 {
			return ticket, nil
		}
		timer := time.NewTimer(wait)
		select {
		case <-timer.C:
		case <-changed:
		case <-ctx.Done():
		}
		timer.Stop()
	}
	<-l.slots
	return 0, ctx.Err()
}

// admit counts a call in, or returns how long it should wait unless the lane changes.
func (l *quotaLimiter) admit(now time.Time) time.Duration {
	if l.rateLimit.spent && now.Before(l.rateLimit.nextProbe) {
		return l.rateLimit.nextProbe.Sub(now)
	}
	if l.startsOperations {
		if wait := l.operationLimit.admit(now); wait > 0 {
			return wait
		}
	}
	if l.rateLimit.spent {
		l.rateLimit.scheduleProbe(now)
	}
	return 0
}

func (l *quotaLimiter) leave(ticket int, failure *Error) {
	defer func() { <-l.slots }()
	l.mu.Lock()
	defer l.mu.Unlock()
	now, crowded := time.Now(), failure != nil && failure.Code == codeTooManyOperations
	roomMade := false
	if l.startsOperations {
		l.operationLimit.answered(now, failure == nil, crowded)
		roomMade = failure != nil && !crowded
	}
	// Only writes have a operationLimit, so any other call is paced whatever Google gives as the reason.
	throttled := failure != nil && failure.Class == Throttled && (!crowded || !l.startsOperations)
	heard := failure == nil || failure.Class != Transient
	if changed := heard && l.rateLimit.answered(now, ticket, throttled); changed || roomMade {
		l.announce()
	}
}

func (l *quotaLimiter) announce() {
	close(l.changed)
	l.changed = make(chan struct{})
}

func (l *quotaLimiter) operationEnded() {
	l.mu.Lock()
	defer l.mu.Unlock()
	wasFull := l.operationLimit.full()
	if l.operationLimit.running = max(l.operationLimit.running-1, 0); wasFull {
		l.announce()
	}
}

// restricted reports whether calls wait because Google has refused some.
func (l *quotaLimiter) restricted() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.rateLimit.spent || l.operationLimit.learnt && l.operationLimit.full()
}

// crowded reports whether the end of an operation would let another start.
func (l *quotaLimiter) crowded() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.operationLimit.learnt && len(l.slots) > l.operationLimit.sending
}

// rateLimit follows the quota of calls per minute. Once that is spent, one call at a time finds out
// when it is back.
type rateLimit struct {
	spent bool
	// epoch counts changes, so that replies to earlier calls do not undo one.
	epoch     int
	pause     time.Duration
	nextProbe time.Time
}

// answered takes in Google's answer to a call, and reports whether that changed anything.
func (r *rateLimit) answered(now time.Time, epoch int, throttled bool) bool {
	if epoch != r.epoch || !throttled && !r.spent {
		return false
	}
	r.epoch++
	if r.spent = throttled; !throttled {
		r.pause = 0
		return true
	}
	r.pause = min(max(3*r.pause, firstProbePause), lastProbePause)
	r.scheduleProbe(now)
	return true
}

func (r *rateLimit) scheduleProbe(now time.Time) {
	r.nextProbe = now.Add(r.pause)
	// Google refills on the clock minute.
	if refill := now.Truncate(time.Minute).Add(time.Minute + 50*time.Millisecond); refill.Before(r.nextProbe) {
		r.nextProbe, r.pause = refill, firstProbePause/3
	}
}

// operationLimit follows the quota of running operations. It drops to what ran when Google refused one, and
// rises while writes wait. So it does no lasting harm that the count misses others' operations, and
// keeps those of ours that nobody follows to their end.
type operationLimit struct {
	running, sending int
	limit            int
	// learnt is set once Google has refused a write.
	learnt    bool
	raise     int
	nextRaise time.Time
	lastUsed  time.Time
}

func (c *operationLimit) full() bool { return c.running+c.sending >= c.limit }

func (c *operationLimit) admit(now time.Time) time.Duration {
	if now.Sub(c.lastUsed) > operationLimitLife {
		*c = operationLimit{sending: c.sending, limit: initialOperationLimit, raise: firstRaise}
	}
	// A raise may have passed only because some of the operations counted had ended unseen.
	if !c.learnt && c.running < initialOperationLimit/2 {
		c.limit, c.raise = initialOperationLimit, firstRaise
	}
	if c.lastUsed = now; c.full() {
		if now.Before(c.nextRaise) {
			return c.nextRaise.Sub(now)
		}
		c.limit = c.running + c.sending + c.raise
		c.raise, c.nextRaise = min(4*c.raise, 2*maxCallsInFlight), now.Add(raisePeriod)
	}
	c.sending++
	return 0
}

func (c *operationLimit) answered(now time.Time, accepted, refused bool) {
	c.sending--
	switch {
	case accepted:
		c.running++
	case refused:
		c.limit, c.learnt, c.raise = min(c.limit, c.running), true, 1
		// The more there are running, the less one more is worth a refusal.
		c.nextRaise = now.Add(min(max(time.Duration(c.limit)*100*time.Millisecond, 5*time.Second), time.Minute))
	}
}
