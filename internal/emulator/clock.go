package emulator

import (
	"container/heap"
	"context"
	"time"
)

type event struct {
	at     time.Time
	serial uint64
	run    func()
}

// agenda is a heap of what is yet to happen.
type agenda []event

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(e any)   { *a = append(*a, e.(event)) }

func (a agenda) Less(i, j int) bool {
	return a[i].at.Before(a[j].at) || a[i].at.Equal(a[j].at) && a[i].serial < a[j].serial
}

func (a *agenda) Pop() any {
	last := len(*a) - 1
	e := (*a)[last]
	(*a)[last], *a = event{}, (*a)[:last]
	return e
}

func (s *Server) after(delay time.Duration, run func()) {
	s.events++
	heap.Push(&s.agenda, event{s.now.Add(delay), s.events, run})
}

// lock takes the lock and catches up with the clock. Use it as "defer s.lock()()".
func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	now := time.Now()
	for len(s.agenda) > 0 && !s.agenda[0].at.After(now) {
		e := heap.Pop(&s.agenda).(event)
		s.now = e.at
		e.run()
	}
	s.now = now
	return s.mu.Unlock
}

// Google stamps times with a Pacific offset.
var pacific = time.FixedZone("", -8*60*60)

func (s *Server) timestamp() string { return s.now.In(pacific).Format("2006-01-02T15:04:05.000-07:00") }

func sleep(ctx context.Context, delay time.Duration) error {
	if delay <= 0 {
		return nil
	}
	timer := time.NewTimer(delay)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
