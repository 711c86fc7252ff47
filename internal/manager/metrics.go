package manager

import (
	"context"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/gceactuator/gce-actuator/internal/fleet"
	"github.com/gceactuator/gce-actuator/internal/manager/metrics"
)

// activity is shared by all managers in the process, because they serve the same registry.
var activity = sync.OnceValue(func() *metrics.Activity { return metrics.NewActivity(ctrlmetrics.Registry) })

// addMonitoring adds the gauges. Only the leader exports them, so that they can be summed over replicas.
func addMonitoring(env *environment) error {
	var machineKinds, companionKinds []fleet.Kind
	if env.enabled("machine") {
		machineKinds = append(machineKinds, fleet.MachineAPI...)
	}
	if env.enabled("clusterapi") {
		machineKinds = append(machineKinds, fleet.ClusterAPI...)
	}
	if env.enabled("companions") {
		companionKinds = fleet.Companions
	}
	if len(machineKinds)+len(companionKinds) == 0 {
		return nil
	}
	if err := addOrphanSweep(env, machineKinds); err != nil {
		return err
	}
	counts := metrics.NewObjectCounts(env.cachedFleet(slices.Concat(machineKinds, companionKinds)))
	return env.manager.Add(ctrlmanager.RunnableFunc(func(ctx context.Context) error {
		defer export(counts)()
		<-ctx.Done()
		return nil
	}))
}

func (env *environment) cachedFleet(kinds []fleet.Kind) func(context.Context) (*fleet.Fleet, error) {
	return func(ctx context.Context) (*fleet.Fleet, error) {
		return fleet.Read(ctx, env.manager.GetCache(), "", kinds)
	}
}

// export registers a collector. If several managers in one process register the same one, the first is served.
func export(collector prometheus.Collector) (unregister func()) {
	if ctrlmetrics.Registry.Register(collector) != nil {
		return func() {}
	}
	return func() { ctrlmetrics.Registry.Unregister(collector) }
}
