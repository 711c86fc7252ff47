package drain

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A pod that arrives during a drain may live for as long as the drain had lasted by then, within these bounds.
const minGap, maxGap = 5 * time.Second, 1000 * time.Second

// rounds decides which pods a drain waits for, and when each is evicted. A workload that ignores the cordon answers each
// eviction with a new pod, so a drain that waited for every pod would never end. The first round is for the pods that the
// drain found, and the second for those that have come since. There is another only if a later pod may not be evicted.
type rounds struct {
	// firstEvictionAt is zero before the first round.
	firstEvictionAt time.Time
	// The present round is for the pods created up to cutoff.
	cutoff     time.Time
	laterRound bool
}

// isInRound reports whether the present round lasts until the pod is gone.
func (r *rounds) isInRound(pod corev1.Pod) bool {
	return r.cutoff.IsZero() || !pod.CreationTimestamp.After(r.cutoff)
}

// roundsAreOver reports whether the drain need wait for none of these pods.
func (r *rounds) roundsAreOver(pods []corev1.Pod) bool {
	return r.laterRound && !slices.ContainsFunc(pods, r.isInRound)
}

// advanceRound starts a round for these pods, unless one is under way.
func (r *rounds) advanceRound(pods []corev1.Pod) {
	switch {
	case r.firstEvictionAt.IsZero():
		r.firstEvictionAt, r.cutoff = time.Now(), newestCreation(pods)
	case !slices.ContainsFunc(pods, r.isInRound):
		r.laterRound, r.cutoff = true, newestCreation(pods)
	}
}

// isDue reports whether it is time to evict the pod. OpenShift's operators put short-lived pods on control-plane Nodes, and
// put them back when they are evicted. A budget may be waiting for one to finish, so each gets longer than the last.
func (r *rounds) isDue(pod corev1.Pod) bool {
	age := time.Since(pod.CreationTimestamp.Time)
	if r.isInRound(pod) {
		return !r.laterRound || age >= minGap
	}
	return age >= min(max(pod.CreationTimestamp.Sub(r.firstEvictionAt), minGap), maxGap)
}

func newestCreation(pods []corev1.Pod) time.Time {
	return slices.MaxFunc(pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }).
		CreationTimestamp.Time
}
