package cloud

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/api/compute/v1"
)

const (
	// Waiters hear of a failing poll once it has lasted this long, so that they can say why they wait.
	pollPatience = 20 * time.Second
	// An operation is not taken for gone while it may only be slow to show.
	operationVisibleAfter = 5 * time.Second
	// Operations that a round's list did not reach are read one by one, this many a round.
	singleReadsPerRound = 32
	shortestPause       = 200 * time.Millisecond
	longestCrowdPause   = 2 * time.Second
)

// tracker follows all operations of one location with one poll.
type tracker struct {
	client *Client
	where  location

	mu       sync.Mutex
	followed map[string]*followed
	polling  bool
}

type followed struct {
	name    string
	since   time.Time
	waiters int
	done    chan struct{}
	result  *Error

	// Only the polling round touches these.
	asked, answered time.Time
}

func (c *Client) tracker(where location) *tracker {
	return c.trackers.get(where, func() *tracker {
		return &tracker{client: c, where: where, followed: map[string]*followed{}}
	})
}

func (t *tracker) wait(ctx context.Context, name string) error {
	t.mu.Lock()
	op := t.followed[name]
	if op == nil {
		op = &followed{name: name, since: time.Now(), answered: time.Now(), done: make(chan struct{})}
		t.followed[name] = op
	}
	op.waiters++
	if !t.polling {
		t.polling = true
		go t.poll(t.client.clients.ctx)
	}
	t.mu.Unlock()

	select {
	case <-op.done:
		return asError(op.result)
	case <-ctx.Done():
	case <-t.client.clients.ctx.Done():
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if op.waiters--; op.waiters == 0 && t.followed[name] == op {
		delete(t.followed, name)
	}
	return &Error{Class: Transient, Code: "cancelled", Message: "stopped waiting for operation " + name, Uncertain: true}
}

func (t *tracker) count() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.followed)
}

func (t *tracker) poll(ctx context.Context) {
	for {
		t.mu.Lock()
		if len(t.followed) == 0 {
			t.polling = false
			t.mu.Unlock()
			return
		}
		pause := t.pause()
		t.mu.Unlock()
		if sleep(ctx, pause) != nil {
			return
		}
		t.mu.Lock()
		unseen := maps.Clone(t.followed)
		t.mu.Unlock()
		t.round(ctx, unseen)
	}
}

// pause is short while a few operations are young, and longer for slow ones. It is longer too while
// a crowd is still growing, when nobody waits for the last, unless writes wait for the first to end.
func (t *tracker) pause() time.Duration {
	if t.client.clients.limiter.lane(t.where, reads).restricted() {
		return shortestPause // The limiter holds the next call, and knows better for how long.
	}
	oldest, youngest := time.Duration(0), time.Hour
	for _, op := range t.followed {
		age := time.Since(op.since)
		oldest, youngest = max(oldest, age), min(youngest, age)
	}
	pause := max(min(max(oldest/2, shortestPause), 800*time.Millisecond), min(youngest/12, 5*time.Second))
	if youngest < longestCrowdPause && !t.client.clients.limiter.lane(t.where, writes).crowded() {
		pause = max(pause, min(time.Duration(len(t.followed))*50*time.Millisecond, longestCrowdPause))
	}
	return pause
}

func (t *tracker) round(ctx context.Context, unseen map[string]*followed) {
	size, pages := recentPages(len(unseen))
	for pageToken := ""; len(unseen) > 1 && pages > 0; pages-- {
		page, err := t.client.recentOperations(ctx, t.where, size, pageToken)
		if isClass(err, Denied) {
			break // The role may still allow single reads.
		}
		if err != nil {
			for _, op := range unseen {
				t.unreadable(op, Classify(err))
			}
			return
		}
		for _, item := range page.Items {
			if op := unseen[item.Name]; op != nil {
				delete(unseen, item.Name)
				t.observe(op, item)
			}
		}
		if pageToken = page.NextPageToken; pageToken == "" {
			break
		}
	}

	rest := slices.SortedFunc(maps.Values(unseen), func(a, b *followed) int { return a.asked.Compare(b.asked) })
	each(rest[:min(len(rest), singleReadsPerRound)], func(op *followed) {
		op.asked = time.Now()
		if item, err := t.client.getOperation(ctx, t.where, op.name); err != nil {
			t.unreadable(op, Classify(err))
		} else {
			t.observe(op, item)
		}
	})
}

// recentPages says how far to read a newest-first list for about that many recent items, before
// reading the rest one by one is cheaper.
func recentPages(items int) (size int64, pages int) {
	return int64(min(2*items+20, maxPageSize)), 2*items/maxPageSize + 3
}

func (t *tracker) observe(op *followed, item *compute.Operation) {
	op.answered = time.Now()
	if item.Status == operationDone {
		t.client.clients.limiter.lane(t.where, writes).operationEnded()
		t.finish(op, operationError(item))
	}
}

func (t *tracker) unreadable(op *followed, failure *Error) {
	switch {
	case failure.Class == NotFound:
		if time.Since(op.since) >= operationVisibleAfter {
			t.finish(op, &Error{Class: Transient, Code: CodeOperationGone, Message: failure.Message, Uncertain: true})
		}
	case failure.Class == Denied:
		t.finish(op, &Error{Class: Denied, Code: failure.Code, Message: failure.Message, Uncertain: true})
	case time.Since(op.answered) >= pollPatience:
		t.finish(op, &Error{Class: Transient, Code: failure.Code, Message: failure.Message, Uncertain: true})
	}
}

func (t *tracker) finish(op *followed, result *Error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.followed[op.name] == op {
		delete(t.followed, op.name)
	}
	op.result = result
	close(op.done)
}
