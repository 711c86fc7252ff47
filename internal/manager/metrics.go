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

// activity is the process's, like the registry that the manager serves.
var activity = sync.OnceValue(func() *metrics.Activity { return metrics.NewActivity(ctrlmetrics.Registry) })

// addMonitoring adds the gauges. Only the leader exports them, so that they can be summed over replicas.
func addMonitoring(env *environment, sweep sweepSettings) error {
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
	if err := addOrphanSweep(env, sweep, machineKinds); err != nil {
		return err
	}
	census := metrics.NewCensus(env.cachedFleet(slices.Concat(machineKinds, companionKinds)))
	return env.manager.Add(ctrlmanager.RunnableFunc(func(ctx context.Context) error {
		defer export(census)()
		<-ctx.Done()
		return nil
	}))
}

func (env *environment) cachedFleet(kinds []fleet.Kind) func(context.Context) (*fleet.Fleet, error) {
	return func(ctx context.Context) (*fleet.Fleet, error) {
		return fleet.Read(ctx, env.manager.GetCache(), "", kinds)
	}
}

// export returns the function that undoes it. Of several managers in one process, the first is shown.
func export(collector prometheus.Collector) (withdraw func()) {
	if ctrlmetrics.Registry.Register(collector) != nil {
		return func() {}
	}
	return func() { ctrlmetrics.Registry.Unregister(collector) }
}
