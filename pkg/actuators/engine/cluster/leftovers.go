package cluster

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"
	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/resource"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/layout"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/async"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// Google's cloud controller manager makes a route for each Node and firewall rules for Services. It ends with the cluster's
// VMs, and so cannot remove them. They have no mark of ours, so each is deleted only on several signs together.

const (
	nodeRouteDescription = "k8s-node-route"
	// parallelDeletes bounds the wait for the routes of a thousand Nodes to minutes.
	parallelDeletes = 32
)

// leftovers knows what the cloud controller manager of one cluster has made.
type leftovers struct {
	client  *cloud.Client
	project string
	network string
	// ownNetwork is set if the network goes with the cluster.
	ownNetwork  bool
	clusterName string
	// tags are on the cluster's VMs.
	tags []string
}

func (r *reconcile) deleteLeftovers() State {
	cluster, record := r.goal.Cluster, r.owner.Record
	l := leftovers{
		client: r.client, project: record.Project, network: cluster.NetworkPath(), clusterName: record.ClusterName, tags: cluster.Tags(),
	}
	const action = "removing the cloud controller manager's routes and firewall rules"
	switch {
	case !cluster.RemovesLeftovers():
		return State{Phase: resource.Ready}
	case cluster.VPC == nil:
		return r.cleanUp(&r.life.leftovers, action, l.delete)
	}
	// The templates give the VMs this tag, and the cloud controller manager takes it unless it is told of another.
	l.ownNetwork, l.tags = true, append(l.tags, record.ClusterName)
	where := records.Location{Project: record.Project, Location: records.Global, Name: cluster.NameOf(layout.Network)}
	owner := r.resourceOwner(layout.Network, where)
	return r.cleanUp(&r.life.leftovers, action, func(ctx context.Context) error {
		// The record may lack the network, or somebody else's may have taken its name.
		network, err := layout.Network.Kind().API.Get(ctx, l.client, where)
		if err != nil || !owner.Owns(network, cluster.AdoptExisting) {
			return err
		}
		return l.delete(ctx)
	})
}

func (l leftovers) delete(ctx context.Context) error {
	global := cloud.ResourceKey{Project: l.project}
	rules, err := cloud.Firewalls.List(ctx, l.client, global)
	if err != nil {
		return err
	}
	routes, err := cloud.Routes.List(ctx, l.client, global)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(parallelDeletes)
	start := func(work func() error) {
		group.Go(func() error {
			_, err := async.Recover(ctx, func(context.Context) (struct{}, error) { return struct{}{}, work() })
			if err != nil && cloud.Classify(err).Class == cloud.NotFound {
				return nil
			}
			return err
		})
	}
	for _, rule := range rules {
		if l.isClustersRule(rule) {
			start(func() error { return cloud.Firewalls.Delete(ctx, l.client, global, rule.Id) })
		}
	}
	for _, route := range routes {
		if l.isClustersRoute(route) {
			start(func() error { return l.deleteIfDeadEnd(ctx, route) })
		}
	}
	return group.Wait()
}

func (l leftovers) inNetwork(link string) bool {
	return names.WithoutProject(names.Path(link)) == names.WithoutProject(l.network)
}

// isClustersRule is true of a rule for a Service, or for the Nodes' health check, that applies to none but the cluster's VMs.
func (l leftovers) isClustersRule(rule *compute.Firewall) bool {
	named := strings.HasPrefix(rule.Name, "k8s-") || strings.HasPrefix(rule.Name, "k8s2-")
	described := strings.Contains(rule.Description, "kubernetes.io/") || strings.Contains(rule.Description, "networking.gke.io/") ||
		strings.HasSuffix(rule.Name, "-hc") // Rules for health checks have no description.
	forOthers := slices.ContainsFunc(rule.TargetTags, func(tag string) bool { return !slices.Contains(l.tags, tag) })
	return named && described && l.inNetwork(rule.Network) && len(rule.TargetTags) > 0 && !forOthers
}

// isClustersRoute needs more where other clusters may share the network: a name of the form CLUSTER-UID.
func (l leftovers) isClustersRoute(route *compute.Route) bool {
	uid, named := strings.CutPrefix(route.Name, l.clusterName+"-")
	return route.Description == nodeRouteDescription && l.inNetwork(route.Network) && (l.ownNetwork || named && uuid.Validate(uid) == nil)
}

// deleteIfDeadEnd leaves a route whose VM exists, since the cluster's own have all gone.
func (l leftovers) deleteIfDeadEnd(ctx context.Context, route *compute.Route) error {
	hop := names.Path(route.NextHopInstance)
	vm := names.Instance{Project: l.project, Zone: names.Segment(hop, "zones"), Name: names.Segment(hop, "instances")}
	// In a Shared VPC's host project, a route may lead to a VM of another project.
	if !vm.Valid() || names.Segment(hop, "projects") != names.Segment(names.Path(route.Network), "projects") {
		return nil
	}
	if found, err := l.client.Instance(ctx, vm); found != nil || err != nil {
		return err
	}
	return cloud.Routes.Delete(ctx, l.client, cloud.ResourceKey{Project: l.project}, route.Id)
}
