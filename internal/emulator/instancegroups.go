package emulator

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	compute "google.golang.org/api/compute/v1"
)

type instanceGroup struct {
	compute.InstanceGroup
	stored
	members []*vm
}

func (s *Server) serveInstanceGroups() {
	s.instanceGroups = collection[*instanceGroup]{
		server: s,
		store:  store[*instanceGroup]{namesOnly: true},
		describe: func(c *call) {
			if request, ok := c.body.(*compute.InstanceGroupsAddInstancesRequest); ok {
				c.requireInstanceUse(request.Instances)
			}
		},
		uses:        func(g *instanceGroup) []string { return []string{g.Network} },
		checkDelete: func(g *instanceGroup) *Error { return s.checkDeletable("instance_group", &g.stored) },
	}
	k := &s.instanceGroups
	k.handle("instanceGroups", inZone+"instanceGroups",
		k.getRoute(), k.listRoute(), k.aggregatedListRoute(), insertRoute(k, s.newInstanceGroup), k.deleteRoute(),
		methodRoute(k, "listInstances", s.listGroupMembers).readOnly(),
		methodRoute(k, "setNamedPorts", s.setNamedPorts),
		methodRoute(k, "addInstances", s.addToGroup),
		methodRoute(k, "removeInstances", s.removeFromGroup))
}

// InstanceGroup is an instance group and the self links of its VMs, in the order in which they joined.
type InstanceGroup struct {
	*compute.InstanceGroup
	Members []string
}

// InstanceGroups returns the instance groups.
func (s *Server) InstanceGroups(project string) (groups []InstanceGroup) {
	defer s.lock()()
	for _, g := range s.instanceGroups.all(project) {
		group := InstanceGroup{InstanceGroup: clone(&g.InstanceGroup)}
		for _, v := range g.members {
			group.Members = append(group.Members, v.SelfLink)
		}
		groups = append(groups, group)
	}
	return groups
}

// GroupMembers returns the names of the VMs in an instance group.
func (s *Server) GroupMembers(project, zone, group string) (names []string) {
	defer s.lock()()
	if g, ok := s.instanceGroups.get(zonal(project, zone).ref("instanceGroups", group)); ok {
		for _, v := range g.members {
			names = append(names, v.Name)
		}
	}
	slices.Sort(names)
	return names
}

func (g *instanceGroup) drop(v *vm) {
	g.members, v.groups = without(g.members, v), without(v.groups, g)
	g.Size = int64(len(g.members))
}

func (s *Server) leaveInstanceGroups(v *vm) {
	for _, g := range slices.Clone(v.groups) {
		g.drop(v)
	}
}

func (s *Server) newInstanceGroup(c *call, r ref, request *compute.InstanceGroup) (*instanceGroup, *Error) {
	g := s.instanceGroups.identify(&instanceGroup{InstanceGroup: *request}, r)
	if g.Network != "" {
		if _, err := s.networks.resolve("resource.network", &g.Network, c.Project, "networks"); err != nil {
			return nil, err
		}
	}
	// The subnetwork is output only: the first member decides it.
	g.Subnetwork, g.Size, g.Fingerprint, g.ForceSendFields = "", 0, portsFingerprint(g.NamedPorts), []string{"Size"}
	return g, checkNamedPorts(g.NamedPorts)
}

func portsFingerprint(ports []*compute.NamedPort) string {
	if len(ports) == 0 {
		return emptyFingerprint
	}
	return fingerprintOf(hashOf(string(encode(ports, nil))))
}

func checkNamedPorts(ports []*compute.NamedPort) (err *Error) {
	for i, port := range ports {
		field := fmt.Sprintf("resource.namedPorts[%d]", i)
		err = cmp.Or(err, checkName(field+".name", port.Name), checkBetween(field+".port", port.Port, 1, 65535))
	}
	return err
}

func (s *Server) setNamedPorts(c *call, g *instanceGroup, sent *compute.InstanceGroupsSetNamedPortsRequest) (*operation, *Error) {
	check := func() *Error {
		return checkFingerprint("Named ports", cmp.Or(sent.Fingerprint, g.Fingerprint), g.Fingerprint)
	}
	if err := cmp.Or(g.checkSettled(), checkNamedPorts(sent.NamedPorts), check()); err != nil {
		return nil, err
	}
	return s.begin(c, work{verb: "compute." + c.Method, target: &g.stored, takes: s.config.Latencies.Operation, commit: func() *Error {
		err := check()
		if err == nil {
			g.NamedPorts, g.Fingerprint = sent.NamedPorts, portsFingerprint(sent.NamedPorts)
		}
		return err
	}}), nil
}

func (s *Server) listGroupMembers(c *call, g *instanceGroup, request *compute.InstanceGroupsListInstancesRequest) (any, *Error) {
	type member struct {
		compute.InstanceWithNamedPorts
		stored
	}
	var members store[*member]
	for _, v := range g.members {
		if request.InstanceState != "RUNNING" || v.Status == "RUNNING" {
			members.add(&member{compute.InstanceWithNamedPorts{Instance: v.SelfLink, Status: v.Status, NamedPorts: g.NamedPorts},
				stored{ref: v.ref, id: v.id, serial: v.serial}})
		}
	}
	page, err := list(s, c, &members)
	if err == nil {
		page.Kind = "compute#instanceGroupsListInstances"
	}
	return page, err
}

// instancesFor finds the VMs that a request adds to the group or removes from it.
func (s *Server) instancesFor(c *call, g *instanceGroup, instances []*compute.InstanceReference) ([]*vm, *Error) {
	refs, err := instanceRefs(c, instances)
	if err != nil {
		return nil, err
	}
	if g.busy {
		return nil, notReady(g.ref)
	}
	vms := make([]*vm, len(refs))
	for i, r := range refs {
		vms[i], err = s.instances.find(r)
		if err != nil {
			return nil, err
		}
	}
	return vms, nil
}

func (s *Server) addToGroup(c *call, g *instanceGroup, request *compute.InstanceGroupsAddInstancesRequest) (*operation, *Error) {
	vms, err := s.instancesFor(c, g, request.Instances)
	if err != nil {
		return nil, err
	}
	inNetwork := cmp.Or(g.Network, s.networkOfBalancer(g))
	for _, v := range vms {
		switch nic := v.NetworkInterfaces[0]; {
		case slices.Contains(g.members, v):
			return nil, alreadyMember(v.ref, g.ref)
		case cmp.Or(inNetwork, nic.Network) != nic.Network:
			return nil, newError(http.StatusBadRequest, "wrongNetwork", "The instance '%s' is not in the network of '%s'.", v.ref, g.ref)
		case len(g.members) > 0 && g.Subnetwork != nic.Subnetwork, vms[0].NetworkInterfaces[0].Subnetwork != nic.Subnetwork:
			return nil, newError(http.StatusBadRequest, "wrongSubnetwork",
				"The instance '%s' is not in the subnetwork of '%s'.", v.ref, g.ref)
		case s.isBalanced(g) && slices.ContainsFunc(v.groups, s.isBalanced):
			return nil, inSeveralBalancedGroups(v)
		}
	}
	return s.change(c, "compute.instanceGroups.addInstances", &g.stored, func() {
		for _, v := range vms {
			if s.instances.holds(v) && !slices.Contains(g.members, v) {
				g.members, v.groups, g.Size = append(g.members, v), append(v.groups, g), g.Size+1
				g.Network, g.Subnetwork = v.NetworkInterfaces[0].Network, v.NetworkInterfaces[0].Subnetwork
			}
		}
	}), nil
}

// networkOfBalancer returns the network of a regional backend service that has the group as a backend, or "".
func (s *Server) networkOfBalancer(g *instanceGroup) (link string) {
	for _, b := range s.backendServices.all(g.ref.project) {
		if b.ref.scope != global && !b.seeded && slices.Contains(s.backendServices.uses(b), g.SelfLink) {
			link = cmp.Or(link, s.networkOf(&b.BackendService))
		}
	}
	return link
}

func (s *Server) removeFromGroup(c *call, g *instanceGroup, request *compute.InstanceGroupsRemoveInstancesRequest) (*operation, *Error) {
	vms, err := s.instancesFor(c, g, request.Instances)
	if err != nil {
		return nil, err
	}
	for _, v := range vms {
		if !slices.Contains(g.members, v) {
			return nil, newError(http.StatusBadRequest, "memberNotFound", "The resource '%s' is not a member of '%s'.", v.ref, g.ref)
		}
	}
	return s.change(c, "compute.instanceGroups.removeInstances", &g.stored, func() {
		for _, v := range vms {
			g.drop(v)
		}
	}), nil
}

func instanceRefs(c *call, instances []*compute.InstanceReference) ([]ref, *Error) {
	if len(instances) == 0 {
		return nil, required("resource.instances")
	}
	refs := make([]ref, len(instances))
	for i, instance := range instances {
		field := fmt.Sprintf("resource.instances[%d].instance", i)
		r, err := reference(field, instance.Instance, c.Project, "instances")
		if err != nil {
			return nil, err
		}
		if r.place != c.target.place && r.regional() != c.target.place {
			return nil, invalid(field, instance.Instance, "The instance must be in %s.", ref{place: c.target.place})
		}
		refs[i] = r
	}
	return refs, nil
}

func inSeveralBalancedGroups(v *vm) *Error {
	return newError(http.StatusBadRequest, "instanceInMultipleLoadBalancedIgs",
		"The instance '%s' may belong to at most one load-balanced instance group.", v.ref)
}

func alreadyMember(member, of ref) *Error {
	return newError(http.StatusBadRequest, "memberAlreadyExists", "The resource '%s' is already a member of '%s'.", member, of)
}

func (c *call) requireInstanceUse(members []*compute.InstanceReference) {
	for _, member := range members {
		c.requireOnLinks("compute.instances.use", member.Instance)
	}
}
