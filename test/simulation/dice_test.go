package simulation

import (
	"hash/fnv"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"
)

// dice decides by the seed, the subject and the virtual time alone. The order in which goroutines
// ask then changes no answer.
type dice struct {
	seed   uint64
	tokens atomic.Uint64
}

// roll returns a generator for a decision about a subject, such as one method's call on one VM.
func (d *dice) roll(subject string) *rand.Rand {
	hash := fnv.New64a()
	_, _ = hash.Write(strconv.AppendInt(nil, time.Now().UnixNano(), 10))
	_, _ = hash.Write([]byte(subject))
	return rand.New(rand.NewPCG(d.seed, hash.Sum64()))
}

// Read makes dice a source of the controller's tokens.
func (d *dice) Read(into []byte) (int, error) {
	random := rand.New(rand.NewPCG(d.seed, d.tokens.Add(1)))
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
