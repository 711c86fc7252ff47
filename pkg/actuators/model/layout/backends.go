package layout

import (
	"cmp"
	"slices"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/subset"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// This file has the back half of the load balancer: the groups of VMs, their health check, and the backend service.

const (
	portName = "apiserver"
	// idleTimeout is in seconds. Google's default of 30 would cut quiet watches, `kubectl exec` and `kubectl logs -f`.
	idleTimeout = 3600
)

var (
	groupAPI = kinds.ComputeAPI[compute.InstanceGroup]{
		Zonal:  cloud.InstanceGroups,
		Header: func(g *compute.InstanceGroup) (*uint64, *string, *string) { return &g.Id, &g.Name, &g.Description },
	}
	healthCheckAPI = kinds.ComputeAPI[compute.HealthCheck]{
		Global: cloud.HealthChecks, Regional: cloud.RegionHealthChecks,
		Header: func(h *compute.HealthCheck) (*uint64, *string, *string) { return &h.Id, &h.Name, &h.Description },
	}
	serviceAPI = kinds.ComputeAPI[compute.BackendService]{
		Global: cloud.BackendServices, Regional: cloud.RegionBackendServices,
		Header: func(s *compute.BackendService) (*uint64, *string, *string) { return &s.Id, &s.Name, &s.Description },
	}
)

// ServiceKey returns the key of the backend service at where.
func ServiceKey(where records.Location) cloud.ResourceKey { return serviceAPI.Key(where) }

// groupZones returns the sorted zones that have an instance group.
func (c Cluster) groupZones(zones []string) []string {
	zones = slices.Clone(zones)
	for _, given := range c.ResourceNames {
		if zone := Role(given.Role).Zone(); zone != "" {
			zones = append(zones, zone)
		}
	}
	slices.Sort(zones)
	return slices.Compact(zones)
}

func (c Cluster) group(zone string) Part {
	role := InstanceGroup(zone)
	where := c.locate(role, zone)
	want := &compute.InstanceGroup{NamedPorts: []*compute.NamedPort{{Name: portName, Port: c.BackendPort()}}}
	var needs []Role
	if c.isInternal() {
		// An internal load balancer takes its network from its groups, which are empty at first.
		want.Network, needs = c.NetworkPath(), c.needsSubnetwork()
	}
	return newPart(role, groupAPI, where, needs, want, func(have *compute.InstanceGroup) (*kinds.Step, error) {
		if err := checkFixed(groupAPI, where, fixedLink("the network", want.Network, cmp.Or(have.Network, want.Network))); err != nil {
			return nil, err
		}
		request := cloud.WithNamedPort(have, portName, c.BackendPort())
		if request == nil {
			return nil, nil
		}
		return kinds.UpdateStepAt("setting the named port", cloud.SetNamedPorts, groupAPI.Key(where), have.Id, request), nil
	})
}

func (c Cluster) healthCheck() Part {
	// One pass is enough, since a new cluster waits for its first backend.
	settings := compute.HealthCheck{
		Type: "HTTPS", CheckIntervalSec: 5, TimeoutSec: 5, HealthyThreshold: 1, UnhealthyThreshold: 3,
		HttpsHealthCheck: &compute.HTTPSHealthCheck{
			Port: c.BackendPort(), PortSpecification: "USE_FIXED_PORT", RequestPath: "/readyz", ProxyHeader: "NONE",
		},
	}
	where := c.locate(HealthCheck, c.balancerScope())
	return newPart(HealthCheck, healthCheckAPI, where, nil, new(settings), func(have *compute.HealthCheck) (*kinds.Step, error) {
		if subset.Difference(&settings, have) == "" && have.HttpsHealthCheck.Response == "" {
			return nil, nil
		}
		patch := settings
		patch.HttpsHealthCheck = new(*settings.HttpsHealthCheck)
		patch.HttpsHealthCheck.ForceSendFields = []string{"Response"}
		patch.NullFields = []string{"TcpHealthCheck", "SslHealthCheck", "HttpHealthCheck", "Http2HealthCheck", "GrpcHealthCheck"}
		update := inScope(where, cloud.PatchHealthCheck, cloud.PatchRegionHealthCheck)
		return kinds.UpdateStep("setting the health check", update, where, have.Id, &patch), nil
	})
}

func (c Cluster) backendService(check Part, groups []Part) Part {
	want := &compute.BackendService{
		LoadBalancingScheme: c.scheme(), Protocol: "TCP", PortName: portName, TimeoutSec: idleTimeout, HealthChecks: []string{check.Path()},
	}
	needs := []Role{HealthCheck}
	for _, group := range groups {
		want.Backends, needs = append(want.Backends, cloud.NewBackend(group.Link(), true)), append(needs, group.Role)
	}
	where := c.locate(BackendService, c.balancerScope())
	part := newPart(BackendService, serviceAPI, where, needs, want, nil)
	part.Desired.Next = func(found *kinds.Resource, _ kinds.History, _ []string) (*kinds.Step, error) {
		adopted := found.Mark.Token == "" // Only an insert of ours puts a mark there.
		return nextServiceStep(where, want, kinds.BodyOf[compute.BackendService](found), adopted)
	}
	return part
}

// nextServiceStep keeps the other backends of an adopted service, which may hold API servers that we do not know.
func nextServiceStep(where records.Location, want, have *compute.BackendService, adopted bool) (*kinds.Step, error) {
	if err := checkFixed(serviceAPI, where, fixed{"the scheme", want.LoadBalancingScheme, have.LoadBalancingScheme}); err != nil {
		return nil, err
	}
	backends, changed := mergeBackends(want.Backends, have.Backends, adopted)
	if !changed && have.Protocol == want.Protocol && have.PortName == want.PortName && have.TimeoutSec == want.TimeoutSec &&
		slices.EqualFunc(have.HealthChecks, want.HealthChecks, sameLink) {
		return nil, nil
	}
	patch := &compute.BackendService{
		Fingerprint: have.Fingerprint, Backends: backends,
		Protocol: want.Protocol, PortName: want.PortName, TimeoutSec: want.TimeoutSec, HealthChecks: want.HealthChecks,
	}
	update := inScope(where, cloud.PatchBackendService, cloud.PatchRegionBackendService)
	return kinds.UpdateStep("setting the backends", update, where, have.Id, patch), nil
}

// mergeBackends keeps the balancing mode that a service's backends have, since Google does not let all modes mix.
func mergeBackends(want, have []*compute.Backend, keepOthers bool) (merged []*compute.Backend, changed bool) {
	in := func(list []*compute.Backend, backend *compute.Backend) bool {
		return slices.ContainsFunc(list, func(b *compute.Backend) bool { return sameLink(b.Group, backend.Group) })
	}
	for _, backend := range have {
		kept := *backend
		switch {
		case in(want, backend):
			// A scaler of zero takes the group out of service.
			changed, kept.CapacityScaler = changed || backend.CapacityScaler == 0, cmp.Or(backend.CapacityScaler, 1)
		case keepOthers:
			kept.ForceSendFields = []string{"CapacityScaler"}
		default:
			changed = true
			continue
		}
		merged = append(merged, &kept)
	}
	for _, backend := range want {
		if in(have, backend) {
			continue
		}
		added := *backend
		if len(merged) > 0 {
			added = *merged[0]
			added.Group, added.CapacityScaler = backend.Group, 1
		}
		merged, changed = append(merged, &added), true
	}
	return merged, changed
}
