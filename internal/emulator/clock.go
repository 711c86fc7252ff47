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

// eventQueue is a heap of future events, earliest first.
type eventQueue []event

func (q eventQueue) Len() int      { return len(q) }
func (q eventQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *eventQueue) Push(e any)   { *q = append(*q, e.(event)) }

func (q eventQueue) Less(i, j int) bool {
	return q[i].at.Before(q[j].at) || q[i].at.Equal(q[j].at) && q[i].serial < q[j].serial
}

func (q *eventQueue) Pop() any {
	last := len(*q) - 1
	e := (*q)[last]
	(*q)[last], *q = event{}, (*q)[:last]
	return e
}

func (s *Server) after(delay time.Duration, run func()) {
	s.events++
	heap.Push(&s.queue, event{s.now.Add(delay), s.events, run})
}

// lock takes the lock and runs the events that are due. Use it as "defer s.lock()()".
func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	now := time.Now()
	for len(s.queue) > 0 && !s.queue[0].at.After(now) {
		e := heap.Pop(&s.queue).(event)
		s.now = e.at
		e.run()
	}
	s.now = now
	return s.mu.Unlock
}

// Google stamps times with q Pacific offset.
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
