package simulation

import (
	"hash/fnv"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"
)

// A seed gives one stream of random numbers for each of these purposes, so that a change to one leaves the others alone.
const (
	machineSetupStream = iota + 1
	machineMoveStream
	keyRotationStream
	companionSetupStream
	companionMoveStream
	workloadStream
	clusterSetupStream
	clusterMoveStream
	diskGrowthStream
	driftStream
	setSetupStream
	setMoveStream
)

// seededRandom gives random numbers that depend only on the seed, a subject and the virtual time. The order in which
// goroutines ask for them then makes no difference.
type seededRandom struct {
	seed   uint64
	tokens atomic.Uint64
}

// forSubject returns a generator for a decision about a subject, such as one method's call on one VM.
func (s *seededRandom) forSubject(subject string) *rand.Rand {
	hash := fnv.New64a()
	_, _ = hash.Write(strconv.AppendInt(nil, time.Now().UnixNano(), 10))
	_, _ = hash.Write([]byte(subject))
	return rand.New(rand.NewPCG(s.seed, hash.Sum64()))
}

// Read gives the controller the random bytes for its tokens.
func (s *seededRandom) Read(into []byte) (int, error) {
	random := rand.New(rand.NewPCG(s.seed, s.tokens.Add(1)))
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
