package simulation

import (
	"hash/fnv"
	"math/rand/v2"
	"sync"
	"time"
)

// dice gives each subject, such as one method's calls on one VM, a random sequence of its own. The
// order in which goroutines ask then changes no answer.
type dice struct {
	seed uint64

	mu      sync.Mutex
	streams map[string]*rand.PCG
}

// roll returns a generator for the subject's next decision.
func (d *dice) roll(subject string) *rand.Rand {
	d.mu.Lock()
	defer d.mu.Unlock()
	stream := d.streams[subject]
	if stream == nil {
		hash := fnv.New64a()
		_, _ = hash.Write([]byte(subject))
		stream = rand.NewPCG(d.seed, hash.Sum64())
		d.streams[subject] = stream
	}
	return rand.New(rand.NewPCG(stream.Uint64(), stream.Uint64()))
}

// Read makes dice a source of the controller's tokens.
func (d *dice) Read(into []byte) (int, error) {
	random := d.roll("tokens")
	for i := range into {
		into[i] = byte(random.Uint32())
	}
	return len(into), nil
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func chance(random *rand.Rand, probability float64) bool { return random.Float64() < probability }

// upTo is exact to the nanosecond, so that two goroutines seldom wake at the same instant.
func upTo(random *rand.Rand, longest time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(longest) + 1))
}
