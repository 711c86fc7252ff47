package manager

import (
	"context"
	"slices"

	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/gceactuator/gce-actuator/internal/fleet"
	"github.com/gceactuator/gce-actuator/internal/manager/metrics"
)

// addMonitoring adds the gauges. Only the leader exports them, so that they can be summed over replicas.
func addMonitoring(env *environment) error {
	var machineKinds, otherKinds []fleet.Kind
	if env.enabled("machine") {
		machineKinds = append(machineKinds, fleet.MachineAPI...)
	}
	if env.enabled("clusterapi") {
		machineKinds = append(machineKinds, fleet.ClusterAPI...)
	}
	if env.enabled("companions") {
		otherKinds = fleet.Companions
	}
	if len(machineKinds)+len(otherKinds) == 0 {
		return nil
	}
	if err := addOrphanSweep(env, machineKinds); err != nil {
		return err
	}
	counts := metrics.NewObjectCounts(env.cachedFleet(slices.Concat(machineKinds, otherKinds)))
	return env.manager.Add(ctrlmanager.RunnableFunc(func(context.Context) error { return ctrlmetrics.Registry.Register(counts) }))
}

func (env *environment) cachedFleet(kinds []fleet.Kind) func(context.Context) (*fleet.Fleet, error) {
	return func(ctx context.Context) (*fleet.Fleet, error) {
		return fleet.Read(ctx, env.manager.GetCache(), "", kinds)
	}
}
