package cloud

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyIdleLimitersAreDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clients := NewClients(t.Context(), Config{})
		for i := range 1000 {
			clients.limiter(global(fmt.Sprint("project-", i)), reads)
		}
		busy, recent := clients.limiter(global("busy"), writes), clients.limiter(global("recent"), writes)
		if _, err := busy.acquire(t.Context()); err != nil {
			t.Fatal(err)
		}
		for range 2 {
			time.Sleep(10 * time.Minute)
			clients.limiter(global("recent"), writes)
		}
		if kept := len(clients.limiters.values()); kept != 2 {
			t.Errorf("%d limiters are kept, want 2", kept)
		}
		if clients.limiter(global("busy"), writes) != busy || clients.limiter(global("recent"), writes) != recent {
			t.Error("a limiter that is in use was replaced")
		}
	})
}
