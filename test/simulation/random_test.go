package simulation

import (
	"cmp"
	"flag"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"
)

// A history of clusters or of a set costs much more than the others.
const defaultHistories, defaultClusterHistories, defaultSetHistories = 500, 30, 150

var (
	histories = flag.Int("histories", 0, "how many seeds to run, in place of each kind's default")
	firstSeed = flag.Int("first-seed", 1, "the seed of the first history")
	replay    = flag.Int("seed", -1, "run only the history with this seed, and print its trace")
	quiet     = flag.Bool("quiet", false, "print no trace for a history that fails")
)

// Each seed gives one history of machines, one of companions, one of clusters and one of a set.
func TestRandomHistories(t *testing.T) {
	t.Run("machines", func(t *testing.T) {
		runSeeds(t, defaultHistories, randomMachineSetup, playMachineHistory, slices.Concat(faultEffects, namesOf(machineMoves), []string{
			"InstanceRunning", "InstanceStopped", "InstancePreempted", "InstanceLost", "InstanceConflict", "InsertUnsettled", "Stockout",
			"QuotaExceeded", "DeletionProtected", "SecretMissing", "CredentialsInvalid", "PermissionDenied", "InvalidSpec", "Paused",
			"AddressUnavailable", "claim", "key rotation", "move to another zone", "Queued", "disk growth",
			"disk label edit", "drift to report", "drift to revert", "Drifted",
			"eviction", "refused eviction", "Draining", "DrainQueued", "ControlPlaneCordoned", "DisruptionBudget", "DrainError",
		}))
	})
	t.Run("companions", func(t *testing.T) {
		runSeeds(t, defaultHistories, randomCompanionSetup, playCompanionHistory,
			slices.Concat(faultEffects, namesOf(companionMoves), []string{
				"UpToDate", "Updating", "UpdateFailed", "Deleting", "DeleteFailed", "DependencyNotFound", "ManagementConflict",
			}))
	})
	t.Run("clusters", func(t *testing.T) {
		runSeeds(t, defaultClusterHistories, randomClusterSetup, playClusterHistory,
			slices.Concat(faultEffects, namesOf(clusterMoves), []string{
				"Ready", "Creating", "Deleting", "ResourceConflict", "ResourceInUse", "PermissionDenied", "WaitingForMachineDeletion",
			}))
	})
	t.Run("sets", func(t *testing.T) {
		runSeeds(t, defaultSetHistories, randomSetSetup, playSetHistory, slices.Concat(faultEffects, namesOf(setMoves), setOutcomes))
	})
}

var faultEffects = []string{"refuse", "fail-operation", "lose-request", "lose-reply", "delay", "repeat", "partial-list", "late-visibility"}

func namesOf[H any](machineMoves []move[H]) (list []string) {
	for _, each := range machineMoves {
		list = append(list, each.name)
	}
	return list
}

// runSeeds plays a history for each seed. A full run fails unless all that is expected occurs, so that a move or a fault
// cannot drop out of the histories unnoticed.
func runSeeds(t *testing.T, fullRun int, setupOf func(seed uint64) setup, play func(*world), expected []string) {
	first, count := *firstSeed, cmp.Or(*histories, fullRun)
	if *replay >= 0 {
		first, count = *replay, 1
	}
	var mu sync.Mutex
	var failed []int
	counts := map[string]int{}
	t.Cleanup(func() {
		slices.Sort(failed)
		if len(failed) > 0 {
			t.Errorf("%d of %d histories failed. Seeds: %v\nReplay one with: make replay SEED=%d", len(failed), count, failed, failed[0])
			return
		}
		if count < fullRun {
			return
		}
		t.Logf("occurred: %v", counts)
		for _, what := range expected {
			if counts[what] == 0 {
				t.Errorf("%q occurred in no history", what)
			}
		}
	})
	for seed := first; seed < first+count; seed++ {
		t.Run("seed="+strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			var occurred map[string]int
			defer func() {
				mu.Lock()
				defer mu.Unlock()
				if t.Failed() {
					failed = append(failed, seed)
				}
				for what, times := range occurred {
					counts[what] += times
				}
			}()
			run(t, setupOf(uint64(seed)), func(w *world) {
				play(w)
				w.locked(func() { occurred = maps.Clone(w.counts) })
			})
		})
	}
}
