package emulator

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

// This file lets a test see a project as a whole, and change its network and load balancers as ForeignUser.

// anyCollection is what collections of every type can do.
type anyCollection interface {
	userMade(project string) []ref
	setExists(r ref, exists bool) bool
}

// userCollections returns, by their word in a path, the kinds that a project's users can insert.
func (s *Server) userCollections() map[string]anyCollection {
	return map[string]anyCollection{
		"addresses": &s.addresses, "backendServices": &s.backendServices, "disks": &s.disks, "firewalls": &s.firewalls,
		"forwardingRules": &s.forwardingRules, "healthChecks": &s.healthChecks, "instanceGroups": &s.instanceGroups,
		"instances": &s.instances, "networks": &s.networks, "resourcePolicies": &s.policies, "routers": &s.routers,
		"routes": &s.networkRoutes, "subnetworks": &s.subnetworks, "targetPools": &s.targetPools, "targetTcpProxies": &s.tcpProxies,
	}
}

func (k *collection[T]) userMade(project string) (refs []ref) {
	for _, item := range k.all(project) {
		if m := item.meta(); !m.generated {
			refs = append(refs, m.ref)
		}
	}
	return refs
}

// Resources returns the sorted paths of all that a user could have made, like projects/P/global/networks/N. It leaves out
// images, fleet features, operations, and the routes and auto mode subnetworks that come and go with a network.
func (s *Server) Resources(project string) (paths []string) {
	defer s.lock()()
	for _, k := range s.userCollections() {
		for _, r := range k.userMade(project) {
			paths = append(paths, r.String())
		}
	}
	slices.Sort(paths)
	return paths
}

// Projects returns the sorted ids of the projects that were added, or that have resources.
func (s *Server) Projects() []string {
	defer s.lock()()
	projects := maps.Clone(s.projects)
	for _, k := range s.userCollections() {
		for _, r := range k.userMade("") {
			projects[r.project] = s.hasProject(r.project)
		}
	}
	maps.DeleteFunc(projects, func(_ string, exists bool) bool { return !exists })
	return slices.Sorted(maps.Keys(projects))
}

// The Add methods insert a resource at once, under the API's rules, and return its id. An empty region means global.
// DeleteResource deletes one under the same rules, and Remove even if it is in use.

func (s *Server) insertAsForeignUser(where place, kind string, request any) (uint64, error) {
	return s.writeAsForeignUser(http.MethodPost, where.ref(kind, "").String(), encode(request, nil))
}

// AddNetwork inserts a network as ForeignUser. It is in custom mode unless AutoCreateSubnetworks is set.
func (s *Server) AddNetwork(project string, network *compute.Network) (uint64, error) {
	network = clone(network)
	alwaysSend(&network.ForceSendFields, "AutoCreateSubnetworks")
	return s.insertAsForeignUser(place{project, global}, "networks", network)
}

// AddFirewall inserts a firewall rule as ForeignUser.
func (s *Server) AddFirewall(project string, rule *compute.Firewall) (uint64, error) {
	return s.insertAsForeignUser(place{project, global}, "firewalls", rule)
}

// AddRoute inserts a route as ForeignUser.
func (s *Server) AddRoute(project string, route *compute.Route) (uint64, error) {
	return s.insertAsForeignUser(place{project, global}, "routes", route)
}

// AddRouter inserts a router as ForeignUser.
func (s *Server) AddRouter(project, region string, router *compute.Router) (uint64, error) {
	return s.insertAsForeignUser(regionOrGlobal(project, region), "routers", router)
}

// AddInstanceGroup inserts an instance group as ForeignUser.
func (s *Server) AddInstanceGroup(project, zone string, group *compute.InstanceGroup) (uint64, error) {
	return s.insertAsForeignUser(zonal(project, zone), "instanceGroups", group)
}

// AddHealthCheck inserts a health check as ForeignUser.
func (s *Server) AddHealthCheck(project, region string, check *compute.HealthCheck) (uint64, error) {
	return s.insertAsForeignUser(regionOrGlobal(project, region), "healthChecks", check)
}

// AddBackendService inserts a backend service as ForeignUser.
func (s *Server) AddBackendService(project, region string, service *compute.BackendService) (uint64, error) {
	return s.insertAsForeignUser(regionOrGlobal(project, region), "backendServices", service)
}

// AddTargetTCPProxy inserts a target TCP proxy as ForeignUser.
func (s *Server) AddTargetTCPProxy(project, region string, proxy *compute.TargetTcpProxy) (uint64, error) {
	return s.insertAsForeignUser(regionOrGlobal(project, region), "targetTcpProxies", proxy)
}

// AddForwardingRule inserts a forwarding rule as ForeignUser.
func (s *Server) AddForwardingRule(project, region string, rule *compute.ForwardingRule) (uint64, error) {
	return s.insertAsForeignUser(regionOrGlobal(project, region), "forwardingRules", rule)
}

// ChangeResource calls a method of a resource as ForeignUser, such as patch, setNamedPorts or addInstances.
// The path may be a self link, and the request is one of Google's types.
func (s *Server) ChangeResource(path, method string, request json.Marshaler) error {
	r, err := parsePath(path)
	if err != nil {
		return err
	}
	body, err := request.MarshalJSON()
	if err != nil {
		return err
	}
	verb, tail, _ := strings.Cut(patternOf(method, ""), " /*")
	_, err = s.writeAsForeignUser(verb, r.String()+tail, body)
	return err
}
