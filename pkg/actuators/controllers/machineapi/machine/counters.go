package machine

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

// A wait counts as a failure once it has lasted this long. Each failure adds a series, and short waits are common.
const countAfter = time.Minute

// failureCounters are the library's counters of failed creations, updates and deletions, which are labelled by Machine.
type failureCounters struct {
	counters map[action]*prometheus.CounterVec

	mu      sync.Mutex
	current map[types.NamespacedName]*failure
}

// failure is a Machine's present problem.
type failure struct {
	action action
	reason condition.Reason
	timer  *time.Timer
}

// findFailureCounters registers each counter again. The library keeps them private, but the registry's error has them.
func findFailureCounters() (*failureCounters, error) {
	found := &failureCounters{counters: map[action]*prometheus.CounterVec{}, current: map[types.NamespacedName]*failure{}}
	for _, action := range []action{actionCreate, actionUpdate, actionDelete} {
		verb := strings.ToLower(string(action))
		name, help := "mapi_instance_"+verb+"_failed", "Number of times provider instance "+verb+" has failed."
		twin := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"name", "namespace", "reason"})
		registered, _ := errors.AsType[prometheus.AlreadyRegisteredError](metrics.Registry.Register(twin))
		counter, ok := registered.ExistingCollector.(*prometheus.CounterVec)
		if !ok {
			return nil, fmt.Errorf("machine-api-operator has changed its metric %s", name)
		}
		found.counters[action] = counter
	}
	return found, nil
}

// note takes the Machine's present problem, or "" for none. A problem is counted once: at once if it is final, and
// otherwise when it has lasted.
func (f *failureCounters) note(machine types.NamespacedName, action action, reason condition.Reason, final bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	present := f.current[machine]
	if present != nil && (present.action != action || present.reason != reason) {
		present.timer.Stop()
		delete(f.current, machine)
		present = nil
	}
	if reason == "" {
		return
	}
	count := func() { f.counters[action].WithLabelValues(machine.Name, machine.Namespace, string(reason)).Inc() }
	if present == nil {
		present = &failure{action: action, reason: reason}
		present.timer = time.AfterFunc(countAfter, func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			if f.current[machine] == present {
				count()
			}
		})
		f.current[machine] = present
	}
	if final && present.timer.Stop() {
		count()
	}
}

// forget drops the series of a Machine that is gone, which the library would keep for ever.
func (f *failureCounters) forget(machine types.NamespacedName) {
	f.note(machine, "", "", false)
	for _, counter := range f.counters {
		counter.DeletePartialMatch(prometheus.Labels{"name": machine.Name, "namespace": machine.Namespace})
	}
}
