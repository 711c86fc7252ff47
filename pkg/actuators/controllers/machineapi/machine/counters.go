package machine

import (
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// failureCounters are the library's counters of failed creations, updates and deletions.
type failureCounters []*prometheus.CounterVec

// findFailureCounters registers each counter again. The library keeps them private, but the registry's error has them.
func findFailureCounters() (counters failureCounters, err error) {
	for _, verb := range []string{"create", "update", "delete"} {
		name, help := "mapi_instance_"+verb+"_failed", "Number of times provider instance "+verb+" has failed."
		twin := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"name", "namespace", "reason"})
		registered, _ := errors.AsType[prometheus.AlreadyRegisteredError](metrics.Registry.Register(twin))
		counter, ok := registered.ExistingCollector.(*prometheus.CounterVec)
		if !ok {
			return nil, fmt.Errorf("machine-api-operator has changed its metric %s", name)
		}
		counters = append(counters, counter)
	}
	return counters, nil
}

// forget drops the series of a Machine that is gone, which the library would keep for ever.
func (f failureCounters) forget(machine types.NamespacedName) {
	for _, counter := range f {
		counter.DeletePartialMatch(prometheus.Labels{"name": machine.Name, "namespace": machine.Namespace})
	}
}
