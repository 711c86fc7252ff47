package simulation

import (
	"flag"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"
)

var (
	histories = flag.Int("histories", 500, "how many random histories to run")
	firstSeed = flag.Int("first-seed", 1, "the seed of the first history")
	replay    = flag.Int("seed", -1, "run only the history with this seed, and print its trace")
	quiet     = flag.Bool("quiet", false, "print no trace for a history that fails")
)

func TestRandomHistories(t *testing.T) {
	first, count := *firstSeed, *histories
	if *replay >= 0 {
		first, count = *replay, 1
	}
	var mu sync.Mutex
	var failed []int
	tally := map[string]int{}
	t.Cleanup(func() {
		if slices.Sort(failed); len(failed) > 0 {
			t.Errorf("%d of %d histories failed. Seeds: %v\nReplay one with: make replay SEED=%d", len(failed), count, failed, failed[0])
		} else if count >= 500 {
			checkCoverage(t, tally)
		}
	})
	for seed := first; seed < first+count; seed++ {
		t.Run("seed="+strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			var met map[string]int
			defer func() {
				mu.Lock()
				defer mu.Unlock()
				if t.Failed() {
					failed = append(failed, seed)
				}
				for what, times := range met {
					tally[what] += times
				}
			}()
			run(t, randomSetup(uint64(seed)), func(w *world) {
				playHistory(w)
				w.locked(func() { met = maps.Clone(w.tally) })
			})
		})
	}
}

// checkCoverage keeps the histories from going soft unnoticed.
func checkCoverage(t *testing.T, tally map[string]int) {
	t.Logf("met: %v", tally)
	wanted := []string{
		"refuse", "fail-operation", "lose-request", "lose-reply", "delay", "repeat", "partial-list", "late-visibility",
		"InstanceRunning", "InstanceStopped", "InstancePreempted", "InstanceLost", "InstanceConflict", "InsertUnsettled", "Stockout",
		"QuotaExceeded", "DeletionProtected", "SecretMissing", "CredentialsInvalid", "PermissionDenied", "InvalidSpec", "Paused",
		"AddressUnavailable", "claim",
	}
	for _, m := range moves {
		wanted = append(wanted, m.name)
	}
	for _, what := range wanted {
		if tally[what] == 0 {
			t.Errorf("no history met %s", what)
		}
	}
}
