package cloud

import (
	"context"
	"sync"
	"time"
)

const (
	// laneWidth bounds the calls in flight on one lane.
	laneWidth = 64

	firstProbePause = 500 * time.Millisecond
	lastProbePause  = 12 * time.Second

	// usualCeiling is Google's documented limit on running operations of one type in a region. Some
	// types have others, so it is only where a lane begins to feel its way.
	usualCeiling = 500
	firstRaise   = 8
	raisePeriod  = time.Second
	// A lane that has started no operation for this long forgets what it has counted and learnt.
	ceilingLife = 10 * time.Minute
)

// traffic names the quota that a call draws on.
type traffic int

const (
	reads traffic = iota
	filteredLists
	writes
)

// limiter has a lane for each of Google's rate quotas. Their sizes are not published, so a lane
// stays open until Google refuses a call.
type limiter struct {
	lanes lazyMap[laneKey, *lane]
}

type laneKey struct {
	project, region string
	traffic         traffic
}

func (l *limiter) lane(where location, traffic traffic) *lane {
	return l.lanes.get(laneKey{where.project, where.region, traffic}, func() *lane {
		return &lane{slots: make(chan struct{}, laneWidth), changed: make(chan struct{}), startsOperations: traffic == writes}
	})
}

type lane struct {
	slots            chan struct{}
	startsOperations bool

	mu      sync.Mutex
	ration  ration
	ceiling ceiling
	changed chan struct{}
}

// enter waits for the right to send, and returns the ticket to leave with.
func (l *lane) enter(ctx context.Context) (int, error) {
	select {
	case l.slots <- struct{}{}:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	for ctx.Err() == nil {
		l.mu.Lock()
		wait, ticket, changed := l.admit(time.Now()), l.ration.epoch, l.changed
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
func (l *lane) admit(now time.Time) time.Duration {
	if l.ration.spent && now.Before(l.ration.nextProbe) {
		return l.ration.nextProbe.Sub(now)
	}
	if l.startsOperations {
		if wait := l.ceiling.admit(now); wait > 0 {
			return wait
		}
	}
	if l.ration.spent {
		l.ration.scheduleProbe(now)
	}
	return 0
}

func (l *lane) leave(ticket int, failure *Error) {
	defer func() { <-l.slots }()
	l.mu.Lock()
	defer l.mu.Unlock()
	now, crowded := time.Now(), failure != nil && failure.Code == codeTooManyOperations
	roomMade := false
	if l.startsOperations {
		l.ceiling.answered(now, failure == nil, crowded)
		roomMade = failure != nil && !crowded
	}
	// Only writes have a ceiling, so any other call is paced whatever Google gives as the reason.
	throttled := failure != nil && failure.Class == Throttled && (!crowded || !l.startsOperations)
	heard := failure == nil || failure.Class != Transient
	if changed := heard && l.ration.answered(now, ticket, throttled); changed || roomMade {
		l.announce()
	}
}

func (l *lane) announce() {
	close(l.changed)
	l.changed = make(chan struct{})
}

func (l *lane) operationEnded() {
	l.mu.Lock()
	defer l.mu.Unlock()
	wasFull := l.ceiling.full()
	if l.ceiling.running = max(l.ceiling.running-1, 0); wasFull {
		l.announce()
	}
}

// restricted reports whether calls wait because Google has refused some.
func (l *lane) restricted() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ration.spent || l.ceiling.learnt && l.ceiling.full()
}

// crowded reports whether the end of an operation would let another start.
func (l *lane) crowded() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ceiling.learnt && len(l.slots) > l.ceiling.sending
}

// ration follows the quota of calls per minute. Once that is spent, one call at a time finds out
// when it is back.
type ration struct {
	spent bool
	// epoch counts changes, so that replies to earlier calls do not undo one.
	epoch     int
	pause     time.Duration
	nextProbe time.Time
}

// answered takes in Google's answer to a call, and reports whether that changed anything.
func (r *ration) answered(now time.Time, epoch int, throttled bool) bool {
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

func (r *ration) scheduleProbe(now time.Time) {
	r.nextProbe = now.Add(r.pause)
	// Google refills on the clock minute.
	if refill := now.Truncate(time.Minute).Add(time.Minute + 50*time.Millisecond); refill.Before(r.nextProbe) {
		r.nextProbe, r.pause = refill, firstProbePause/3
	}
}

// ceiling follows the quota of running operations. It drops to what ran when Google refused one, and
// rises while writes wait. So it does no lasting harm that the count misses others' operations, and
// keeps those of ours that nobody follows to their end.
type ceiling struct {
	running, sending int
	limit            int
	// learnt is set once Google has refused a write.
	learnt    bool
	raise     int
	nextRaise time.Time
	lastUsed  time.Time
}

func (c *ceiling) full() bool { return c.running+c.sending >= c.limit }

func (c *ceiling) admit(now time.Time) time.Duration {
	if now.Sub(c.lastUsed) > ceilingLife {
		*c = ceiling{sending: c.sending, limit: usualCeiling, raise: firstRaise}
	}
	// A raise may have passed only because some of the operations counted had ended unseen.
	if !c.learnt && c.running < usualCeiling/2 {
		c.limit, c.raise = usualCeiling, firstRaise
	}
	if c.lastUsed = now; c.full() {
		if now.Before(c.nextRaise) {
			return c.nextRaise.Sub(now)
		}
		c.limit = c.running + c.sending + c.raise
		c.raise, c.nextRaise = min(4*c.raise, 2*laneWidth), now.Add(raisePeriod)
	}
	c.sending++
	return 0
}

func (c *ceiling) answered(now time.Time, accepted, refused bool) {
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
