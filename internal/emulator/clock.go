package emulator

import (
	"context"
	"slices"
	"sort"
	"time"
)

type event struct {
	at  time.Time
	run func()
}

// after schedules an event. Events that are due at the same time run in the order in which they were scheduled.
func (s *Server) after(delay time.Duration, run func()) {
	at := s.now.Add(delay)
	place := sort.Search(len(s.queue), func(i int) bool { return s.queue[i].at.After(at) })
	s.queue = slices.Insert(s.queue, place, event{at, run})
}

// lock takes the lock and runs the events that are due. Use it as "defer s.lock()()".
func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	now := time.Now()
	for len(s.queue) > 0 && !s.queue[0].at.After(now) {
		e := s.queue[0]
		s.now, s.queue = e.at, s.queue[1:]
		e.run()
	}
	s.now = now
	return s.mu.Unlock
}

// Google stamps times with a Pacific offset.
var pacific = time.FixedZone("", -8*60*60)

func formatTime(t time.Time) string { return t.In(pacific).Format("2006-01-02T15:04:05.000-07:00") }

func (s *Server) timestamp() string { return formatTime(s.now) }

func sleep(ctx context.Context, delay time.Duration) error {
	if delay <= 0 {
		return nil
	}
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
