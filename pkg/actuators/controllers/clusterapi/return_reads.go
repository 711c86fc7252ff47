package clusterapi

import (
	"context"
	"errors"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/pool"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// read returns nil if the Cluster is missing, or it or the set is paused.
func (s *returnStep) read(ctx context.Context, reader client.Reader) (group *pool.ClusterAPISet, err error) {
	namespace := s.name.Namespace
	group = &pool.ClusterAPISet{Name: s.name.Name, GCEMachines: map[string]*infrav1.GCEMachine{}}
	if group.Cluster, err = find[clusterv1.Cluster](ctx, reader, namespace, s.clusterName); group.Cluster == nil {
		return nil, err
	}
	if group.Set, err = find[clusterv1.MachineSet](ctx, reader, namespace, group.Name); err != nil {
		return nil, err
	}
	if isPaused(group.Cluster, group.Cluster) || group.Set != nil && isPaused(nil, group.Set) {
		return nil, nil
	}
	if group.Set != nil {
		name := referred(group.Set.Spec.Template.Spec.InfrastructureRef, templateKind)
		if group.Template, err = find[infrav1.GCEMachineTemplate](ctx, reader, namespace, name); err != nil {
			return nil, err
		}
	}

	var sets clusterv1.MachineSetList
	var infras infrav1.GCEMachineList
	inCluster := []client.ListOption{
		client.InNamespace(namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: s.clusterName}, client.UnsafeDisableDeepCopy,
	}
	// GCEMachines always come from the cache. They are many, and the only step that writes one is safe to repeat.
	if err := errors.Join(reader.List(ctx, &sets, inCluster...), s.client.List(ctx, &infras, inCluster...)); err != nil {
		return nil, err
	}
	group.Sets = sets.Items
	for i := range infras.Items {
		group.GCEMachines[infras.Items[i].Name] = &infras.Items[i]
	}
	group.Machines, err = s.readMachines(ctx, reader, group.Set)
	return group, err
}

// readMachines returns the surge Machines, those of the set, and any that has left it with the hook. set may be nil.
func (s *returnStep) readMachines(ctx context.Context, reader client.Reader, set *clusterv1.MachineSet) (
	map[string]*clusterv1.Machine, error,
) {
	here, found := client.InNamespace(s.name.Namespace), map[string]*clusterv1.Machine{}
	// In this order, a Machine that joins the set meanwhile is not missed.
	selectors := []client.ListOption{client.HasLabels{records.SurgeLabel}}
	if set != nil {
		selectors = append(selectors, client.MatchingLabels(set.Spec.Selector.MatchLabels))
	}
	for _, selector := range selectors {
		var list clusterv1.MachineList
		if err := reader.List(ctx, &list, here, selector, client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
		for i := range list.Items {
			found[list.Items[i].Name] = &list.Items[i]
		}
	}

	var involved clusterv1.MachineList
	if err := s.client.List(ctx, &involved, here, client.MatchingFields{returningIndex: s.name.Name}); err != nil {
		return nil, err
	}
	for i := range involved.Items {
		if name := involved.Items[i].Name; found[name] == nil {
			machine, err := find[clusterv1.Machine](ctx, reader, s.name.Namespace, name)
			if err != nil {
				return nil, err
			} else if machine != nil {
				found[name] = machine
			}
		}
	}
	return found, nil
}
