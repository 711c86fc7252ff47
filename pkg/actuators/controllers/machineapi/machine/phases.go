package machine

import (
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/metrics"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/ptr"
)

// phaseTransitions is the library's histogram of how long Machines take to reach each phase.
var phaseTransitions = takePhaseTransitions()

// takePhaseTransitions leaves the library a histogram that is not served. It would count a transition whose patch was dropped
// as stale, and then count it again.
func takePhaseTransitions() *prometheus.HistogramVec {
	served := metrics.MachinePhaseTransitionSeconds
	metrics.MachinePhaseTransitionSeconds = prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: "unserved"}, []string{"phase"})
	return served
}

// timePhase observes a change of phase that has been written. Like the library, it leaves deletions out.
func timePhase(before, after *machinev1.Machine) {
	phase := ptr.Deref(after.Status.Phase, "")
	if phase != ptr.Deref(before.Status.Phase, "") && phase != machinev1.PhaseDeleting {
		phaseTransitions.WithLabelValues(phase).Observe(time.Since(after.CreationTimestamp.Time).Seconds())
	}
}
