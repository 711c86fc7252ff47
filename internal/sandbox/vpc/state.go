// Package vpc carries real packets by the resources in the emulator: networks, firewall rules, Cloud NAT and load balancers.
// The sandbox's own network namespace is the router between the guests.
package vpc

import (
	"net/netip"
	"path"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

// State is a copy of the resources of every project.
type State struct {
	Instances       []*compute.Instance
	Subnetworks     []*compute.Subnetwork
	Routers         []*compute.Router
	Firewalls       []*compute.Firewall
	ForwardingRules []*compute.ForwardingRule
	TCPProxies      []*compute.TargetTcpProxy
	TargetPools     []*compute.TargetPool
	BackendServices []*compute.BackendService
	HealthChecks    []*compute.HealthCheck
	InstanceGroups  []emulator.InstanceGroup
}

// Read returns what the emulator holds now.
func Read(cloud *emulator.Server) *State {
	return &State{
		Instances:       cloud.Instances(""),
		Subnetworks:     cloud.Subnetworks(""),
		Routers:         cloud.Routers(""),
		Firewalls:       cloud.Firewalls(""),
		ForwardingRules: cloud.ForwardingRules(""),
		TCPProxies:      cloud.TargetTCPProxies(""),
		TargetPools:     cloud.TargetPools(""),
		BackendServices: cloud.BackendServices(""),
		HealthChecks:    cloud.HealthChecks(""),
		InstanceGroups:  cloud.InstanceGroups(""),
	}
}

// Identify returns a VM's project, zone and name.
func Identify(vm *compute.Instance) emulator.VM {
	return emulator.VM{Project: projectOf(vm.SelfLink), Zone: path.Base(vm.Zone), Name: vm.Name}
}

func projectOf(link string) string {
	_, rest, _ := strings.Cut(link, "/projects/")
	project, _, _ := strings.Cut(rest, "/")
	return project
}

// find returns the first item that matches, or nil.
func find[T any](items []*T, matches func(*T) bool) *T {
	if index := slices.IndexFunc(items, matches); index >= 0 {
		return items[index]
	}
	return nil
}

// nic returns a VM's first interface, which is the only one that a guest has.
func nic(vm *compute.Instance) *compute.NetworkInterface { return vm.NetworkInterfaces[0] }

// addressOf returns zero for an IPv6-only VM, which is never plugged in.
func addressOf(vm *compute.Instance) netip.Addr {
	address, _ := netip.ParseAddr(nic(vm).NetworkIP)
	return address
}
