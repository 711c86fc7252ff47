package cloud

import (
	"context"
	"net/http"
	"net/url"

	"google.golang.org/api/compute/v1"
)

// The collections of a cluster's network. Subnetworks and addresses are declared with their companion kinds.
var (
	Networks  = NewCollection[compute.Network]("networks", "networks", Permissions{})
	Firewalls = NewCollection[compute.Firewall]("firewalls", "firewalls", Permissions{
		Insert: []string{"networks.updatePolicy"}, Delete: []string{"networks.updatePolicy"},
	})
	Routers = NewCollection[compute.Router]("routers", "routers", Permissions{Insert: []string{"networks.updatePolicy"}})
	// Routes are only listed and deleted.
	Routes = &Collection[compute.Route]{
		Name: "routes", Segment: "routes",
		list:   declare("routes.list", reads, "compute.routes.list"),
		delete: declare("routes.delete", writes, "compute.routes.delete", "compute.networks.updatePolicy"),
	}

	PatchFirewall = NewUpdate[compute.Firewall](Firewalls, "patch", "firewalls.update", "networks.updatePolicy")
	PatchRouter   = NewUpdate[compute.Router](Routers, "patch", "routers.update", "networks.updatePolicy")
)

// The collections of a global load balancer.
var (
	HealthChecks    = NewCollection[compute.HealthCheck]("healthChecks", "healthChecks", Permissions{})
	BackendServices = NewCollection[compute.BackendService]("backendServices", "backendServices", Permissions{
		Insert: []string{"healthChecks.useReadOnly", "instanceGroups.use"},
	})
	TargetTCPProxies = NewCollection[compute.TargetTcpProxy]("targetTcpProxies", "targetTcpProxies", Permissions{
		Insert: []string{"backendServices.use"},
	})
	GlobalForwardingRules = NewCollection[compute.ForwardingRule]("globalForwardingRules", "forwardingRules", Permissions{
		Insert: []string{"globalAddresses.use", "targetTcpProxies.use"},
	})

	PatchHealthCheck    = NewUpdate[compute.HealthCheck](HealthChecks, "patch")
	PatchBackendService = NewUpdate[compute.BackendService](BackendServices, "patch",
		"backendServices.update", "healthChecks.useReadOnly", "instanceGroups.use")
	SetProxyService = NewUpdate[compute.TargetTcpProxiesSetBackendServiceRequest](TargetTCPProxies, "setBackendService",
		"targetTcpProxies.update", "backendServices.use")
	SetProxyHeader = NewUpdate[compute.TargetTcpProxiesSetProxyHeaderRequest](TargetTCPProxies, "setProxyHeader",
		"targetTcpProxies.update")
	SetGlobalForwardingTarget = NewUpdate[compute.TargetReference](GlobalForwardingRules, "setTarget",
		"globalForwardingRules.setTarget", "targetTcpProxies.use")

	backendServicesGetHealth = declare("backendServices.getHealth", reads, "compute.backendServices.get")
)

// The collections of a regional load balancer.
var (
	RegionHealthChecks    = NewCollection[compute.HealthCheck]("regionHealthChecks", "healthChecks", Permissions{})
	RegionBackendServices = NewCollection[compute.BackendService]("regionBackendServices", "backendServices", Permissions{
		Insert: []string{"regionHealthChecks.useReadOnly", "instanceGroups.use"},
	})
	RegionTargetTCPProxies = NewCollection[compute.TargetTcpProxy]("regionTargetTcpProxies", "targetTcpProxies", Permissions{
		Insert: []string{"regionBackendServices.use"},
	})
	ForwardingRules = NewCollection[compute.ForwardingRule]("forwardingRules", "forwardingRules", Permissions{
		Insert: []string{"addresses.useInternal", "regionTargetTcpProxies.use", "networks.use", "subnetworks.use"},
	})

	PatchRegionHealthCheck    = NewUpdate[compute.HealthCheck](RegionHealthChecks, "patch")
	PatchRegionBackendService = NewUpdate[compute.BackendService](RegionBackendServices, "patch",
		"regionBackendServices.update", "healthChecks.useReadOnly", "regionHealthChecks.useReadOnly")
	SetForwardingTarget = NewUpdate[compute.TargetReference](ForwardingRules, "setTarget",
		"forwardingRules.setTarget", "regionTargetTcpProxies.use")

	regionBackendServicesGetHealth = declare("regionBackendServices.getHealth", reads, "compute.regionBackendServices.get")
)

// The zonal groups through which VMs are backends.
var (
	InstanceGroups = func() *Collection[compute.InstanceGroup] {
		groups := NewCollection[compute.InstanceGroup]("instanceGroups", "instanceGroups", Permissions{})
		groups.byName = true
		return groups
	}()
	SetNamedPorts = NewUpdate[compute.InstanceGroupsSetNamedPortsRequest](InstanceGroups, "setNamedPorts", "instanceGroups.update")
)

// BackendHealth returns what a backend service's health check says of each VM in one of its groups.
func (c *Client) BackendHealth(ctx context.Context, service ResourceKey, group string) ([]*compute.HealthStatus, error) {
	method := backendServicesGetHealth
	if service.Region != "" {
		method = regionBackendServicesGetHealth
	}
	health, err := send[compute.BackendServiceGroupHealth](ctx, c, rawRequest{
		method: method, where: service.location(), verb: http.MethodPost,
		path: "backendServices/" + url.PathEscape(service.Name) + "/getHealth", body: &compute.ResourceGroupReference{Group: group},
	})
	if err != nil {
		return nil, err
	}
	return health.HealthStatus, nil
}
