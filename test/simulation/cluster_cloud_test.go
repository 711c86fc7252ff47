package simulation

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/compute/v1"
)

// This file reads the project in which clusters are built, and holds what other people do to it.

const (
	inProject = "projects/" + project + "/"
	inGlobal  = inProject + "global/"
	inRegion  = inProject + "regions/" + region + "/"

	// The project starts with these. Clusters may use them, and must leave them as they are.
	sharedNetwork    = inGlobal + "networks/shared"
	sharedSubnetwork = inRegion + "subnetworks/shared-nodes"
	sharedProxyRange = "10.201.0.0/24"
	usersGroup       = inProject + "zones/" + zoneA + "/instanceGroups/bastions"
)

var usersServices = []string{"front", "spare"}

// cloudPart is a resource as the checks see it.
type cloudPart struct {
	id   uint64
	path string
	// settings holds what a spec decides, in a form that can be compared.
	settings string
	body     json.Marshaler
}

func pathOf(link string) string { return link[max(strings.Index(link, "projects/"), 0):] }

func collectionOf(resource string) string { return path.Base(path.Dir(resource)) }

func sortedList(items []string) string { return strings.Join(slices.Sorted(slices.Values(items)), ",") }

// snapshot returns the project's resources by path, without disks and the routes that Google makes.
func (w *world) snapshot() map[string]cloudPart {
	found := map[string]cloudPart{}
	add := func(id uint64, link string, body json.Marshaler, settings ...any) {
		found[pathOf(link)] = cloudPart{id, pathOf(link), settingsOf(settings...), body}
	}
	for _, n := range w.cloud.Networks(project) {
		add(n.Id, n.SelfLink, n)
	}
	for _, s := range w.cloud.Subnetworks(project) {
		var secondary []string
		for _, r := range s.SecondaryIpRanges {
			secondary = append(secondary, r.IpCidrRange)
		}
		add(s.Id, s.SelfLink, s, pathOf(s.Network), s.IpCidrRange, sortedList(secondary))
	}
	for _, r := range w.cloud.Routers(project) {
		add(r.Id, r.SelfLink, r, pathOf(r.Network), len(r.Nats))
	}
	for _, f := range w.cloud.Firewalls(project) {
		add(f.Id, f.SelfLink, f, pathOf(f.Network), f.Disabled, f.Allowed[0].IPProtocol, sortedList(f.Allowed[0].Ports),
			sortedList(f.SourceRanges), sortedList(f.SourceTags), sortedList(f.TargetTags))
	}
	for _, g := range w.cloud.InstanceGroups(project) {
		var port int64
		for _, named := range g.NamedPorts {
			if named.Name == "apiserver" {
				port = named.Port
			}
		}
		add(g.Id, g.SelfLink, g.InstanceGroup, port)
	}
	for _, h := range w.cloud.HealthChecks(project) {
		add(h.Id, h.SelfLink, h, h.HttpsHealthCheck.Port, h.HttpsHealthCheck.RequestPath)
	}
	for _, s := range w.cloud.BackendServices(project) {
		add(s.Id, s.SelfLink, s, s.PortName, pathOf(strings.Join(s.HealthChecks, ",")))
	}
	for _, p := range w.cloud.TargetTCPProxies(project) {
		add(p.Id, p.SelfLink, p, pathOf(p.Service), p.ProxyHeader)
	}
	for _, a := range w.cloud.Addresses(project) {
		add(a.Id, a.SelfLink, a, a.Address)
	}
	for _, r := range w.cloud.ForwardingRules(project) {
		add(r.Id, r.SelfLink, r, r.IPAddress, r.PortRange, pathOf(r.Target))
	}
	for _, r := range w.cloud.Routes(project) {
		if !strings.HasPrefix(r.Name, "default-route-") {
			add(r.Id, r.SelfLink, r)
		}
	}
	for _, vm := range w.cloud.VMs(project) {
		add(vm.ID, inProject+"zones/"+vm.Zone+"/instances/"+vm.Name, nil)
	}
	return found
}

func settingsOf(values ...any) string { return fmt.Sprintf("%v", values) }

func backendsOf(service cloudPart) (groups []string) {
	for _, backend := range service.body.(*compute.BackendService).Backends {
		groups = append(groups, pathOf(backend.Group))
	}
	return groups
}

func (w *world) installProject() {
	made := func(_ uint64, err error) { w.must(err) }
	w.must(w.cloud.Add("projects/" + project))
	w.must(w.cloud.Add(image))
	made(w.cloud.AddNetwork(project, &compute.Network{Name: path.Base(sharedNetwork)}))
	for _, subnetwork := range []*compute.Subnetwork{
		{Name: path.Base(sharedSubnetwork), Network: sharedNetwork, IpCidrRange: "10.200.0.0/24"},
		{Name: "shared-proxies", Network: sharedNetwork, IpCidrRange: sharedProxyRange, Purpose: "REGIONAL_MANAGED_PROXY", Role: "ACTIVE"},
	} {
		made(w.cloud.CreateForeignSubnetwork(project, region, subnetwork))
	}
	made(w.cloud.AddInstanceGroup(project, zoneA, &compute.InstanceGroup{Name: path.Base(usersGroup), Network: sharedNetwork}))
	for _, name := range usersServices {
		service := inRegion + "backendServices/" + name
		w.must(w.cloud.Add(service))
		w.must(w.cloud.ChangeResource(service, "patch", &compute.BackendService{
			Fingerprint: w.snapshot()[service].body.(*compute.BackendService).Fingerprint,
			Backends:    []*compute.Backend{{Group: usersGroup}},
		}))
	}
	w.asFound = w.snapshot()
}

var holderPattern = regexp.MustCompile(`used by '([^']+)'`)

// tearDown deletes a resource as somebody else, after whatever holds it. It stops at a cluster's VM, and at what the project began with.
func (w *world) tearDown(resource string) bool {
	if _, original := w.asFound[resource]; original || collectionOf(resource) == "instances" && !strings.Contains(resource, "/stranger-") {
		return false
	}
	for {
		err := w.cloud.DeleteResource(resource)
		if err == nil {
			w.locked(func() {
				w.tornDown[resource] = true
				w.logLocked("outside", "deletes %s", resource)
			})
			return true
		}
		if holder := holderPattern.FindStringSubmatch(err.Error()); holder == nil || !w.tearDown(pathOf(holder[1])) {
			return false
		}
	}
}

// plainBody returns a resource for that path which has nothing to do with a cluster, or nil if the kind needs other resources.
func plainBody(resource string) json.Marshaler {
	switch name := path.Base(resource); collectionOf(resource) {
	case "networks":
		return &compute.Network{Name: name}
	case "subnetworks":
		return &compute.Subnetwork{Name: name, Network: sharedNetwork, IpCidrRange: fmt.Sprintf("10.202.%d.0/24", name[len(name)-1])}
	case "routers":
		return &compute.Router{Name: name, Network: sharedNetwork}
	case "firewalls":
		return &compute.Firewall{Name: name, Network: sharedNetwork, Allowed: []*compute.FirewallAllowed{{IPProtocol: "udp"}}}
	case "instanceGroups":
		return &compute.InstanceGroup{Name: name}
	case "healthChecks":
		return &compute.HealthCheck{Name: name, Type: "HTTPS", HttpsHealthCheck: &compute.HTTPSHealthCheck{Port: 443}}
	case "backendServices":
		return &compute.BackendService{Name: name, Protocol: "TCP"}
	case "addresses":
		return &compute.Address{Name: name}
	}
	return nil
}

// remade returns the body that makes a resource again, as from an export.
func remade(part cloudPart, withDescription bool) json.Marshaler {
	var fields map[string]json.RawMessage
	raw, _ := part.body.MarshalJSON()
	_ = json.Unmarshal(raw, &fields)
	for _, output := range strings.Fields("id selfLink fingerprint labelFingerprint users status subnetworks gatewayAddress") {
		delete(fields, output)
	}
	if !withDescription {
		delete(fields, "description")
	}
	if collectionOf(part.path) == "addresses" {
		delete(fields, "address")
	}
	body := plainBody(part.path)
	switch collectionOf(part.path) {
	case "targetTcpProxies":
		body = &compute.TargetTcpProxy{}
	case "forwardingRules":
		body = &compute.ForwardingRule{}
	}
	raw, _ = json.Marshal(fields)
	_ = json.Unmarshal(raw, body)
	return body
}

// createForeign makes a resource as somebody else. It reports false if the cloud refuses.
func (w *world) createForeign(resource string, body json.Marshaler, made foreignPart) bool {
	scope := path.Base(path.Dir(path.Dir(resource)))
	var id uint64
	var err error
	w.mu.Lock()
	defer w.mu.Unlock()
	switch body := body.(type) {
	case *compute.Network:
		id, err = w.cloud.AddNetwork(project, body)
	case *compute.Subnetwork:
		id, err = w.cloud.CreateForeignSubnetwork(project, scope, body)
	case *compute.Router:
		id, err = w.cloud.AddRouter(project, scope, body)
	case *compute.Firewall:
		id, err = w.cloud.AddFirewall(project, body)
	case *compute.Route:
		id, err = w.cloud.AddRoute(project, body)
	case *compute.InstanceGroup:
		id, err = w.cloud.AddInstanceGroup(project, scope, body)
	case *compute.HealthCheck:
		id, err = w.cloud.AddHealthCheck(project, scope, body)
	case *compute.BackendService:
		id, err = w.cloud.AddBackendService(project, scope, body)
	case *compute.TargetTcpProxy:
		id, err = w.cloud.AddTargetTCPProxy(project, scope, body)
	case *compute.Address:
		id, err = w.cloud.CreateForeignAddress(project, scope, body)
	case *compute.ForwardingRule:
		id, err = w.cloud.AddForwardingRule(project, scope, body)
	case *compute.Instance:
		id, err = w.cloud.CreateForeignVM(project, scope, body)
	default:
		return false
	}
	if err != nil {
		w.logLocked("outside", "cannot create %s: %v", resource, err)
		return false
	}
	made.path, made.createdAt = resource, time.Now()
	w.foreignParts[id] = made
	w.logLocked("outside", "creates %s; description copied: %v; for the cluster: %v", resource, made.copiedFrom != nil, made.leftBy)
	return true
}

// remake deletes a cluster's resource, unless that has gone, and makes somebody else's like it. The description is copied only
// if the cluster has shown the resource as ready, since nothing tells a copy from a resource that the controller has never seen.
func (w *world) remake(c *trackedCluster, part cloudPart, withDescription bool) bool {
	var made foreignPart
	w.locked(func() {
		if insert, _ := w.cloud.Creator(part.id); withDescription && c.becameReadyAt[part.path].After(insert.Time) {
			made.copiedFrom = &insert
		}
	})
	w.tearDown(part.path)
	return w.createForeign(part.path, remade(part, made.copiedFrom != nil), made)
}

// changePart edits a cluster's resource as somebody else.
func (w *world) changePart(part cloudPart) bool {
	var method string
	var request json.Marshaler
	switch body := part.body.(type) {
	case *compute.Firewall:
		method, request = "patch", &compute.Firewall{SourceRanges: []string{"0.0.0.0/0"}, Disabled: true}
	case *compute.Router:
		method, request = "patch", &compute.Router{ForceSendFields: []string{"Nats"}}
	case *compute.Subnetwork:
		method, request = "patch", &compute.Subnetwork{Fingerprint: body.Fingerprint, ForceSendFields: []string{"SecondaryIpRanges"}}
	case *compute.InstanceGroup:
		method, request = "setNamedPorts", &compute.InstanceGroupsSetNamedPortsRequest{}
	case *compute.HealthCheck:
		method, request = "patch", &compute.HealthCheck{HttpsHealthCheck: &compute.HTTPSHealthCheck{Port: 1}}
	case *compute.BackendService:
		method, request = "patch", &compute.BackendService{
			Fingerprint: body.Fingerprint, PortName: "web", ForceSendFields: []string{"Backends"},
		}
	case *compute.TargetTcpProxy:
		method, request = "setProxyHeader", &compute.TargetTcpProxiesSetProxyHeaderRequest{ProxyHeader: "PROXY_V1"}
	default:
		return false
	}
	if w.cloud.ChangeResource(part.path, method, request) != nil {
		return false
	}
	w.log("outside", "changes %s", part.path)
	return true
}

func (w *world) serial() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.foreignParts) + 1
}

func strangersVM(name, subnetwork string) *compute.Instance {
	boot := &compute.AttachedDisk{Boot: true, AutoDelete: true, InitializeParams: &compute.AttachedDiskInitializeParams{SourceImage: image}}
	return &compute.Instance{
		Name: name, MachineType: "zones/" + zoneA + "/machineTypes/" + usualType,
		Disks: []*compute.AttachedDisk{boot}, NetworkInterfaces: []*compute.NetworkInterface{{Subnetwork: subnetwork}},
	}
}

// addStrangersVM returns the path of a new VM that belongs to no cluster, or "".
func (w *world) addStrangersVM(subnetwork string) string {
	name := fmt.Sprint("stranger-", w.serial())
	vm := inProject + "zones/" + zoneA + "/instances/" + name
	if !w.createForeign(vm, strangersVM(name, subnetwork), foreignPart{}) {
		return ""
	}
	return vm
}

// addNodeRoute makes a Node's route, as the cloud controller manager of a cluster with that name would.
func (w *world) addNodeRoute(clusterName, network, vm string, leftBy *trackedCluster) bool {
	serial := w.serial()
	name := fmt.Sprintf("%s-00000000-0000-4000-8000-%012d", clusterName, serial)
	return w.createForeign(inGlobal+"routes/"+name, &compute.Route{
		Name: name, Description: "k8s-node-route", Network: network, DestRange: fmt.Sprintf("192.168.%d.0/24", serial), NextHopInstance: vm,
	}, foreignPart{leftBy: leftBy, network: network, nextHop: vm})
}

// addServiceRule makes a Service's firewall rule, as a cloud controller manager would.
func (w *world) addServiceRule(network string, tags []string, leftBy *trackedCluster) bool {
	name := fmt.Sprintf("k8s-fw-a%04d", w.serial())
	return w.createForeign(inGlobal+"firewalls/"+name, &compute.Firewall{
		Name: name, Description: `{"kubernetes.io/service-name":"default/web"}`, Network: network, TargetTags: tags,
		Allowed: []*compute.FirewallAllowed{{IPProtocol: "tcp", Ports: []string{"80"}}},
	}, foreignPart{leftBy: leftBy})
}

// addPlainRule makes a firewall rule that has nothing to do with Kubernetes.
func (w *world) addPlainRule(network string) bool {
	rule := fmt.Sprint(inGlobal, "firewalls/audit-", w.serial())
	body := plainBody(rule).(*compute.Firewall)
	body.Network = network
	return w.createForeign(rule, body, foreignPart{})
}

// runningVM returns the path of one of the cluster's VMs, or "".
func (w *world) runningVM(c *trackedCluster) string {
	for _, vm := range w.cloud.VMs(project) {
		if strings.HasPrefix(vm.Name, c.id+"-") && vm.Status == "RUNNING" {
			return inProject + "zones/" + vm.Zone + "/instances/" + vm.Name
		}
	}
	return ""
}

// playCloudController makes a route and a rule for a cluster that has a VM. Only where the network is shared must they name the cluster.
func (w *world) playCloudController(c *trackedCluster) bool {
	name, tag := c.key.Name, c.prefix()+"-node"
	if c.manifest.VPC != nil && w.seed%2 == 0 {
		name, tag = "kubernetes", c.key.Name
	}
	return w.addNodeRoute(name, c.network(), w.runningVM(c), c) && w.addServiceRule(c.network(), []string{tag}, c)
}

// partsOf returns the resources that a cluster's credentials have made, sorted by path.
func (w *world) partsOf(c *trackedCluster, all map[string]cloudPart) (parts []cloudPart) {
	inserts := w.insertsByID()
	for _, resource := range slices.Sorted(maps.Keys(all)) {
		if inserts[all[resource].id].Caller == c.account() {
			parts = append(parts, all[resource])
		}
	}
	return parts
}
