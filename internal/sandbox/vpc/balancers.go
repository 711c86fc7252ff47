package vpc

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	compute "google.golang.org/api/compute/v1"
)

// Google's health checks and global proxies come from 35.191.0.0/16 and 130.211.0.0/22. Using one range for each means
// that a firewall rule needs both. These addresses exist only in the sandbox's own namespace.
var (
	proberAddress      = netip.MustParseAddr("35.191.0.1")
	globalProxyAddress = netip.MustParseAddr("130.211.0.1")
)

// A balancer is a forwarding rule, with all that it leads to.
type balancer struct {
	address netip.Addr
	// source is where a proxy's connections come from. A passthrough load balancer has none.
	source netip.Addr
	// ports are numbers or ranges. A proxy has one port.
	ports       []string
	idleTimeout time.Duration
	proxyHeader bool
	backends    []backend
}

type backend struct {
	vm netip.Addr
	// port is the one that a proxy connects to. It is 0 if the VM's group lacks the named port, or has no capacity.
	port uint16
	// probe is zero in a target pool, whose kind of health check the emulator does not have.
	probe probe
}

func (b balancer) isProxy() bool { return b.source.IsValid() }

// balancers follows each forwarding rule to the members among s.Instances.
func (s *State) balancers() (all []balancer) {
	for _, rule := range s.ForwardingRules {
		address, err := netip.ParseAddr(rule.IPAddress)
		if err != nil || !address.Is4() {
			continue
		}
		b := balancer{address: address, ports: rule.Ports}
		if len(b.ports) == 0 {
			b.ports = []string{cmp.Or(rule.PortRange, "1-65535")}
		}
		serviceLink := rule.BackendService
		if proxy := find(s.TCPProxies, func(proxy *compute.TargetTcpProxy) bool { return proxy.SelfLink == rule.Target }); proxy != nil {
			serviceLink, b.proxyHeader, b.source = proxy.Service, proxy.ProxyHeader == "PROXY_V1", s.proxySource(rule)
			if !b.isProxy() {
				continue
			}
		}
		service := find(s.BackendServices, func(each *compute.BackendService) bool { return each.SelfLink == serviceLink })
		if service != nil {
			b.idleTimeout, b.backends = time.Duration(service.TimeoutSec)*time.Second, s.backendsOf(service)
		}
		if pool := find(s.TargetPools, func(pool *compute.TargetPool) bool { return pool.SelfLink == rule.Target }); pool != nil {
			for _, vm := range s.Instances {
				if slices.Contains(pool.Instances, vm.SelfLink) {
					b.backends = append(b.backends, backend{vm: addressOf(vm)})
				}
			}
		}
		all = append(all, b)
	}
	return all
}

// proxySource returns no address for a regional proxy whose network has no proxy-only subnetwork in use.
func (s *State) proxySource(rule *compute.ForwardingRule) netip.Addr {
	if rule.Region == "" {
		return globalProxyAddress
	}
	subnet := find(s.Subnetworks, func(subnet *compute.Subnetwork) bool {
		return subnet.Network == rule.Network && subnet.Region == rule.Region &&
			subnet.Purpose == "REGIONAL_MANAGED_PROXY" && subnet.Role == "ACTIVE"
	})
	if subnet == nil {
		return netip.Addr{}
	}
	return netip.MustParsePrefix(subnet.IpCidrRange).Addr().Next().Next()
}

func (s *State) backendsOf(service *compute.BackendService) (backends []backend) {
	check := find(s.HealthChecks, func(check *compute.HealthCheck) bool { return slices.Contains(service.HealthChecks, check.SelfLink) })
	for _, group := range s.InstanceGroups {
		listed := find(service.Backends, func(listed *compute.Backend) bool { return listed.Group == group.SelfLink })
		if listed == nil || check == nil {
			continue
		}
		for _, vm := range s.Instances {
			if slices.Contains(group.Members, vm.SelfLink) {
				each := backend{vm: addressOf(vm), probe: newProbe(check, service, group.InstanceGroup, vm)}
				if listed.CapacityScaler > 0 {
					each.port = namedPort(group.InstanceGroup, service.PortName)
				}
				backends = append(backends, each)
			}
		}
	}
	return backends
}

func namedPort(group *compute.InstanceGroup, name string) uint16 {
	if named := find(group.NamedPorts, func(port *compute.NamedPort) bool { return port.Name == cmp.Or(name, "http") }); named != nil {
		return uint16(named.Port)
	}
	return 0
}

// frontEnd returns where a proxy listens.
func (b balancer) frontEnd() netip.AddrPort {
	first, _, _ := strings.Cut(b.ports[0], "-")
	port, _ := strconv.ParseUint(first, 10, 16) // The emulator has checked it.
	return netip.AddrPortFrom(b.address, uint16(port))
}
