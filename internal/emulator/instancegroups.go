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
		checkDelete: func(g *instanceGroup) *Error {
			if service := s.serviceUsing(g); service != nil {
				return inUse("instance_group", g.ref, service.SelfLink)
			}
			return nil
		},
	}
	k := &s.instanceGroups
	k.handle("instanceGroups", inZone+"instanceGroups",
		k.getRoute(), k.listRoute(), insertRoute(k, s.newInstanceGroup), k.deleteRoute(),
		methodRoute(k, "listInstances", s.listGroupMembers).readOnly(),
		methodRoute(k, "addInstances", s.addToGroup),
		methodRoute(k, "removeInstances", s.removeFromGroup))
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
		parent, err := s.lookUpNetwork("resource.network", g.Network, c.Project)
		if err != nil {
			return nil, err
		}
		g.Network = parent.SelfLink
	}
	// The subnetwork is output only: the first member decides it.
	g.Subnetwork, g.Size, g.Fingerprint, g.ForceSendFields = "", 0, emptyFingerprint, []string{"Size"}
	return g, nil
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
	balanced := func(g *instanceGroup) bool { return s.instanceGroups.holds(g) && s.serviceUsing(g) != nil }
	for _, v := range vms {
		switch nic := v.NetworkInterfaces[0]; {
		case slices.Contains(g.members, v):
			return nil, alreadyMember(v.ref, g.ref)
		case cmp.Or(g.Network, nic.Network) != nic.Network:
			return nil, newError(http.StatusBadRequest, "wrongNetwork", "The instance '%s' is not in the network of '%s'.", v.ref, g.ref)
		case len(g.members) > 0 && g.Subnetwork != nic.Subnetwork:
			return nil, newError(http.StatusBadRequest, "wrongSubnetwork",
				"The instance '%s' is not in the subnetwork of '%s'.", v.ref, g.ref)
		case balanced(g) && slices.ContainsFunc(v.groups, balanced):
			return nil, newError(http.StatusBadRequest, "instanceInMultipleLoadBalancedIgs",
				"The instance '%s' may belong to at most one load-balanced instance group.", v.ref)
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

func alreadyMember(member, of ref) *Error {
	return newError(http.StatusBadRequest, "memberAlreadyExists", "The resource '%s' is already a member of '%s'.", member, of)
}

func (c *call) requireInstanceUse(members []*compute.InstanceReference) {
	for _, member := range members {
		c.requireOnLinks("compute.instances.use", member.Instance)
	}
}
