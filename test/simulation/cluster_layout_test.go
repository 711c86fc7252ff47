package simulation

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// This file says what a GCECluster's spec promises. It is written from the manual, and uses nothing of package layout.

var allZones = []string{zoneA, zoneB, region + "-c", region + "-f"}

// promise is one resource that a spec asks for.
type promise struct {
	// condition is the type of the condition that reports on it.
	condition string
	settings  string
	// groups are those that a backend service must have.
	groups []string
}

func (c *trackedCluster) prefix() string {
	sum := sha256.Sum256([]byte(c.key.String()))
	return fmt.Sprintf("%s-%x", c.key.Name, sum[:4])
}

func (c *trackedCluster) network() string {
	if c.manifest.VPC == nil {
		return sharedNetwork
	}
	return inGlobal + "networks/" + c.prefix()
}

func (c *trackedCluster) subnetwork() string {
	if c.manifest.VPC == nil {
		return sharedSubnetwork
	}
	return inRegion + "subnetworks/" + c.prefix() + "-nodes"
}

func zonesOf(spec infrav1.GCEClusterSpec) []string {
	if len(spec.Zones) == 0 {
		return allZones
	}
	return spec.Zones
}

// promises returns the resources of a spec by path.
func (c *trackedCluster) promises(spec infrav1.GCEClusterSpec) map[string]promise {
	all, prefix, network, balancer := map[string]promise{}, c.prefix(), c.network(), spec.ControlPlaneLoadBalancer
	add := func(condition, resource string, settings ...any) {
		all[resource] = promise{condition: condition, settings: settingsOf(settings...)}
	}
	internal, port := balancer.Type == infrav1.InternalLoadBalancer, cmp.Or(balancer.BackendPort, 6443)
	proxyRange := cmp.Or(balancer.ProxyRange, "10.0.254.0/23")

	var podRanges []string
	if spec.VPC != nil {
		add(infrav1.NetworkReady, network)
		for _, s := range spec.VPC.Subnetworks {
			var secondary []string
			for _, r := range s.SecondaryRanges {
				secondary = append(secondary, r.IPCIDRRange)
			}
			podRanges = append(podRanges, secondary...)
			add(infrav1.NetworkReady, inRegion+"subnetworks/"+prefix+"-"+s.Name, network, s.IPCIDRRange, sortedList(secondary))
		}
		if internal {
			add(infrav1.NetworkReady, inRegion+"subnetworks/"+prefix+"-proxies", network, proxyRange, "")
		}
		if spec.VPC.NAT != infrav1.Disabled {
			add(infrav1.NetworkReady, inRegion+"routers/"+prefix, network, 1)
		}
	}

	rule, controlPlane := inGlobal+"firewalls/"+prefix+"-", prefix+"-control-plane"
	everybody := controlPlane + "," + prefix + "-node"
	if spec.Firewall.BuiltInRules == infrav1.Enabled || spec.Firewall.BuiltInRules == "" && spec.VPC != nil {
		add(infrav1.FirewallReady, rule+"cluster", network, false, "all", "", sortedList(podRanges), everybody, everybody)
		sources := []string{"130.211.0.0/22", "35.191.0.0/16"}
		if internal {
			sources = append(sources, proxyRange)
		}
		if balancer.Type != infrav1.NoLoadBalancer {
			add(infrav1.FirewallReady, rule+"apiserver", network, false, "tcp", port, sortedList(sources), "", controlPlane)
		}
	}
	for _, r := range spec.Firewall.Rules {
		add(infrav1.FirewallReady, rule+r.Name, network, false, "tcp", r.Protocols[0].Ports[0], sortedList(r.SourceRanges), "", everybody)
	}
	if balancer.Type == infrav1.NoLoadBalancer {
		return all
	}

	scope, name, host := inGlobal, "/"+prefix+"-apiserver", spec.ControlPlaneEndpoint.Host
	if internal {
		scope = inRegion
	}
	service := promise{condition: infrav1.LoadBalancerReady, settings: settingsOf("apiserver", scope+"healthChecks"+name)}
	for _, zone := range zonesOf(spec) {
		service.groups = append(service.groups, inProject+"zones/"+zone+"/instanceGroups"+name)
		add(infrav1.LoadBalancerReady, inProject+"zones/"+zone+"/instanceGroups"+name, port)
	}
	all[scope+"backendServices"+name] = service
	add(infrav1.LoadBalancerReady, scope+"healthChecks"+name, port, "/readyz")
	add(infrav1.LoadBalancerReady, scope+"targetTcpProxies"+name, scope+"backendServices"+name, "NONE")
	add(infrav1.LoadBalancerReady, scope+"addresses"+name, host)
	add(infrav1.LoadBalancerReady, scope+"forwardingRules"+name, host, "6443-6443", scope+"targetTcpProxies"+name)
	return all
}

// unkept says how a resource falls short of a promise, or returns "".
func (p promise) unkept(part cloudPart) string {
	switch {
	case part.id == 0:
		return "is missing"
	case part.settings != p.settings:
		return "has " + part.settings + " in place of " + p.settings
	case slices.ContainsFunc(p.groups, func(group string) bool { return !slices.Contains(backendsOf(part), group) }):
		return "has only the backends " + strings.Join(backendsOf(part), ", ")
	}
	return ""
}
