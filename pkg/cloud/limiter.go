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
	lastProbePause  = 8 * time.Second
	// While too many operations run, this is how often the lane tries for more than have ended.
	crowdedProbePause = 5 * time.Second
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
		return &lane{slots: make(chan struct{}, laneWidth), changed: make(chan struct{})}
	})
}

type laneState int

const (
	open laneState = iota
	// rationed: the minute's calls are spent. One call at a time finds out when they are back.
	rationed
	// crowded: too many operations run. Each one that ends lets one more start.
	crowded
)

type lane struct {
	slots chan struct{}

	mu    sync.Mutex
	state laneState
	// epoch counts changes of state, so that replies to earlier calls do not undo one.
	epoch     int
	permits   int
	probes    int
	pause     time.Duration
	nextProbe time.Time
	changed   chan struct{}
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
		admitted, ticket, wait, changed := l.admit(), l.epoch, time.Until(l.nextProbe), l.changed
		l.mu.Unlock()
		if admitted {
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

func (l *lane) admit() bool {
	if l.state != open && !time.Now().Before(l.nextProbe) {
		l.permits += l.probes
		l.scheduleProbe()
		if l.state == crowded {
			if l.probes *= 2; l.probes > laneWidth {
				l.become(open)
			}
		}
	}
	if l.state == open {
		return true
	}
	if l.permits == 0 {
		return false
	}
	l.permits--
	return true
}

func (l *lane) scheduleProbe() {
	now := time.Now()
	if l.state == crowded {
		l.nextProbe = now.Add(crowdedProbePause)
		return
	}
	l.nextProbe = now.Add(l.pause)
	// Google refills on the clock minute.
	if refill := now.Truncate(time.Minute).Add(time.Minute + 50*time.Millisecond); refill.Before(l.nextProbe) {
		l.nextProbe, l.pause = refill, firstProbePause/2
	}
}

func (l *lane) leave(ticket int, failure *Error) {
	defer func() { <-l.slots }()
	l.mu.Lock()
	defer l.mu.Unlock()
	if ticket != l.epoch {
		return
	}
	switch {
	case failure != nil && failure.Code == codeTooManyOperations:
		l.become(crowded)
	case failure != nil && failure.Class == Throttled:
		l.pause = min(max(2*l.pause, firstProbePause), lastProbePause)
		l.become(rationed)
	case l.state == rationed && (failure == nil || failure.Class != Transient):
		l.pause = 0
		l.become(open)
	}
}

func (l *lane) become(state laneState) {
	l.state, l.permits, l.probes = state, 0, 1
	l.epoch++
	if state != open {
		l.scheduleProbe()
	}
	l.announce()
}

func (l *lane) announce() {
	close(l.changed)
	l.changed = make(chan struct{})
}

func (l *lane) operationEnded() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state == crowded {
		l.permits++
		l.announce()
	}
}

func (l *lane) restricted() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state != open
}
