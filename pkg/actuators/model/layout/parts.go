package layout

import (
	"maps"
	"slices"
	"strings"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// Role says what a resource is for. Where a cluster has several of a kind, it is KIND/NAME. Roles are stored in records.
type Role string

// The roles that a cluster has once.
const (
	Network        Role = "network"
	Router         Role = "router"
	HealthCheck    Role = "healthCheck"
	BackendService Role = "backendService"
	TargetProxy    Role = "targetProxy"
	Address        Role = "address"
	ForwardingRule Role = "forwardingRule"

	ProxySubnetwork Role = subnetwork + "/proxies"
	ClusterRule     Role = firewall + "/cluster"
	APIServerRule   Role = firewall + "/apiserver"
)

// The first halves of the other roles.
const (
	subnetwork    Role = "subnetwork"
	firewall      Role = "firewall"
	instanceGroup Role = "instanceGroup"
)

// Subnetwork returns the role of the subnetwork that the spec calls name.
func Subnetwork(name string) Role { return subnetwork.named(name) }

// FirewallRule returns the role of the rule that the spec calls name.
func FirewallRule(name string) Role { return firewall.named(name) }

// InstanceGroup returns the role of a zone's instance group.
func InstanceGroup(zone string) Role { return instanceGroup.named(zone) }

func (r Role) named(name string) Role { return r + "/" + Role(name) }

func (r Role) split() (kind Role, name string) {
	before, name, _ := strings.Cut(string(r), "/")
	return Role(before), name
}

// Zone returns the zone of an instance group's role, or "".
func (r Role) Zone() string {
	if kind, zone := r.split(); kind == instanceGroup {
		return zone
	}
	return ""
}

// API reaches one kind of Compute Engine resource.
type API interface {
	kinds.API
	CollectionName(records.Location) string
}

// Kind is one kind of a cluster's resources.
type Kind struct {
	API API
	// Condition is the type of the GCECluster's condition that reports on it.
	Condition string
	// users are the kinds that refer to this one, and so must be deleted first.
	users []Role
}

var kindByRole = map[Role]*Kind{
	Network:        {networkAPI, infrav1.NetworkReady, []Role{subnetwork, Router, firewall, instanceGroup, Address, ForwardingRule}},
	subnetwork:     {kinds.SubnetworkAPI, infrav1.NetworkReady, []Role{Router, instanceGroup, Address, ForwardingRule}},
	Router:         {routerAPI, infrav1.NetworkReady, nil},
	firewall:       {firewallAPI, infrav1.FirewallReady, nil},
	instanceGroup:  {groupAPI, infrav1.LoadBalancerReady, []Role{BackendService}},
	HealthCheck:    {healthCheckAPI, infrav1.LoadBalancerReady, []Role{BackendService}},
	BackendService: {serviceAPI, infrav1.LoadBalancerReady, []Role{TargetProxy}},
	TargetProxy:    {proxyAPI, infrav1.LoadBalancerReady, []Role{ForwardingRule}},
	Address:        {kinds.AddressAPI, infrav1.LoadBalancerReady, []Role{ForwardingRule}},
	ForwardingRule: {forwardingAPI, infrav1.LoadBalancerReady, nil},
}

// Kind returns nil for a role that no cluster has.
func (r Role) Kind() *Kind {
	kind, _ := r.split()
	return kindByRole[kind]
}

// Outlives reports whether a resource with this role can be deleted only after one with the other.
func (r Role) Outlives(other Role) bool {
	kind, _ := other.split()
	return slices.Contains(r.Kind().users, kind)
}

// Part is one resource that a cluster should have.
type Part struct {
	Role     Role
	Location records.Location
	// Needs are the parts that must exist before this one.
	Needs []Role
	// Follows are the parts that must match the spec before this one is made or edited, since it repeats something of theirs.
	Follows []Role
	Desired *kinds.Desired
	// Faults are errors in the spec that concern this part alone. It is left as it is while there are any.
	Faults gcpprovider.Findings
	// Hint, if set, gives the likely cause if Google refuses the part.
	Hint string
}

// Path names the part in the cloud.
func (p Part) Path() string { return p.Role.Kind().API.Describe(p.Location) }

// Collection is the start of the names of the methods that reach the part, such as globalAddresses.
func (p Part) Collection() string { return p.Role.Kind().API.CollectionName(p.Location) }

// Link is the full URL, which Google demands in a reference to an instance group.
func (p Part) Link() string { return "https://www.googleapis.com/compute/v1/" + p.Path() }

// Parts returns the cluster's resources, each after those that it needs. zones are where control-plane VMs may be.
func (c Cluster) Parts(zones []string) []Part {
	return slices.Concat(c.networkParts(), c.firewallParts(), c.balancerParts(zones))
}

// PartsFor is Parts for a cluster with that record, which may be nil. It keeps the instance group of a zone that the spec has
// dropped, since API servers may still be in it.
func (c Cluster) PartsFor(zones []string, record *records.Cluster) []Part {
	if record != nil {
		zones = slices.Clone(zones)
		for _, role := range slices.Sorted(maps.Keys(record.Resources)) {
			if zone := Role(role).Zone(); names.Valid(zone) {
				zones = append(zones, zone)
			}
		}
	}
	return c.Parts(zones)
}

func (c Cluster) locate(role Role, location string) records.Location {
	return records.Location{Project: c.ProjectID, Location: location, Name: c.NameOf(role)}
}

// needsNetwork returns what a part needs that refers to the network.
func (c Cluster) needsNetwork() []Role {
	if c.VPC == nil {
		return nil
	}
	return []Role{Network}
}

// needsSubnetwork returns what a part needs that refers to the machines' subnetwork.
func (c Cluster) needsSubnetwork() []Role {
	if c.VPC == nil || c.VPC.AutoCreateSubnetworks {
		return c.needsNetwork()
	}
	return []Role{Subnetwork(c.subnetworks()[0].Name)}
}
