package emulator

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	compute "google.golang.org/api/compute/v1"
)

type targetPool struct {
	compute.TargetPool
	stored
}

func (s *Server) newTargetPool(r ref) *targetPool {
	p := &targetPool{stored: s.newStored(r)}
	p.TargetPool = compute.TargetPool{
		Kind: "compute#targetPool", Id: p.id, Name: r.name, SelfLink: r.link(), Region: r.scopeLink(),
		CreationTimestamp: s.timestamp(), SessionAffinity: "NONE", ForceSendFields: []string{"Description"},
	}
	s.targetPools.add(p)
	return p
}

func (s *Server) insertTargetPool(c *call, request *compute.TargetPool) (*operation, *Error) {
	r, err := newName(c, &s.targetPools)
	if err != nil {
		return nil, err
	}
	p := s.newTargetPool(r)
	p.Description, p.HealthChecks, p.Instances = request.Description, request.HealthChecks, request.Instances
	return create(s, c, &s.targetPools, p, nil, nil), nil
}

func (s *Server) getTargetPool(c *call) (any, *Error) {
	return referred(s, &s.targetPools, c.target, s.newTargetPool)
}

func (s *Server) listTargetPools(c *call) (any, *Error) {
	return list(s, c, &s.targetPools, "targetPoolList")
}

func (s *Server) deleteTargetPool(c *call) (*operation, *Error) {
	return destroy(s, c, &s.targetPools, nil, nil)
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

// change accepts a write that takes effect at the end of its operation.
func (s *Server) change(c *call, verb string, target *stored, apply func()) *operation {
	return s.begin(c, work{verb: verb, target: target, takes: s.config.Latencies.Operation, commit: func() *Error {
		apply()
		return nil
	}})
}

func (s *Server) addToTargetPool(c *call, request *compute.TargetPoolsAddInstanceRequest) (*operation, *Error) {
	p, err := referred(s, &s.targetPools, c.target, s.newTargetPool)
	members, refErr := instanceRefs(c, request.Instances)
	if err = cmp.Or(err, refErr); err != nil {
		return nil, err
	}
	for _, r := range members {
		if !s.instances.has(r) {
			return nil, notFound(r)
		}
		if s.config.Facts.RefuseRepeatedPoolAdd && slices.Contains(p.Instances, r.link()) {
			return nil, alreadyMember(r, p.ref)
		}
	}
	return s.change(c, "AddInstance", &p.stored, func() {
		for _, r := range members {
			if !slices.Contains(p.Instances, r.link()) {
				p.Instances = append(p.Instances, r.link())
			}
		}
	}), nil
}

func alreadyMember(member, of ref) *Error {
	return refusal(http.StatusBadRequest, "memberAlreadyExists", "The resource '%s' is already a member of '%s'.", member, of)
}

func without[T comparable](items []T, unwanted T) []T {
	return slices.DeleteFunc(items, func(item T) bool { return item == unwanted })
}

func (s *Server) removeFromTargetPool(c *call, request *compute.TargetPoolsRemoveInstanceRequest) (*operation, *Error) {
	p, err := referred(s, &s.targetPools, c.target, s.newTargetPool)
	members, refErr := instanceRefs(c, request.Instances)
	if err = cmp.Or(err, refErr); err != nil {
		return nil, err
	}
	return s.change(c, "RemoveInstance", &p.stored, func() {
		for _, r := range members {
			p.Instances = without(p.Instances, r.link())
		}
	}), nil
}

func (s *Server) leaveLoadBalancers(v *vm) {
	for _, g := range slices.Clone(v.groups) {
		g.drop(v)
	}
	if pools := s.targetPools.tables[v.ref.regional()]; pools != nil && s.config.Facts.DeletedVMsLeavePools {
		for _, p := range pools.sorted {
			p.Instances = without(p.Instances, v.SelfLink)
		}
	}
}

type instanceGroup struct {
	compute.InstanceGroup
	stored
	members []*vm
	ready   bool
}

func (g *instanceGroup) drop(v *vm) {
	g.members, v.groups = without(g.members, v), without(v.groups, g)
	g.Size = int64(len(g.members))
}

func (s *Server) insertInstanceGroup(c *call, request *compute.InstanceGroup) (*operation, *Error) {
	r, err := newName(c, &s.instanceGroups)
	if err != nil {
		return nil, err
	}
	g := &instanceGroup{InstanceGroup: *request, stored: s.newStored(r)}
	if g.Network != "" {
		parent, err := s.referredNetwork("resource.network", g.Network, c.Project)
		if err != nil {
			return nil, err
		}
		g.Network = parent.SelfLink
	}
	g.Kind, g.Id, g.SelfLink, g.Zone, g.CreationTimestamp = "compute#instanceGroup", g.id, r.link(), r.scopeLink(), s.timestamp()
	// The subnetwork is output only: the first member decides it.
	g.Subnetwork, g.Size, g.Fingerprint, g.ForceSendFields = "", 0, emptyFingerprint, []string{"Size"}
	s.instanceGroups.add(g)
	return create(s, c, &s.instanceGroups, g, func() { g.ready = true }, nil), nil
}

func (s *Server) getInstanceGroup(c *call) (any, *Error) { return s.instanceGroups.find(c.target) }

func (s *Server) listInstanceGroups(c *call) (any, *Error) {
	return list(s, c, &s.instanceGroups, "instanceGroupList")
}

func (s *Server) serviceUsing(g *instanceGroup) *backendService {
	for service := range s.backendServices.all(g.ref.project) {
		if slices.ContainsFunc(service.Backends, func(b *compute.Backend) bool { return b.Group == g.SelfLink }) {
			return service
		}
	}
	return nil
}

func (s *Server) deleteInstanceGroup(c *call) (*operation, *Error) {
	return destroy(s, c, &s.instanceGroups, func(g *instanceGroup) *Error {
		if service := s.serviceUsing(g); service != nil {
			return inUse("instance_group", g.ref, service.SelfLink)
		}
		return nil
	}, nil)
}

func (s *Server) listGroupMembers(c *call, request *compute.InstanceGroupsListInstancesRequest) (any, *Error) {
	g, err := s.instanceGroups.find(c.target)
	if err != nil {
		return nil, err
	}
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
	return list(s, c, &members, "instanceGroupsListInstances")
}

func (s *Server) groupAndInstances(c *call, instances []*compute.InstanceReference) (*instanceGroup, []*vm, *Error) {
	g, err := s.instanceGroups.find(c.target)
	refs, refErr := instanceRefs(c, instances)
	if err = cmp.Or(err, refErr); err != nil {
		return nil, nil, err
	}
	if !g.ready {
		return nil, nil, notReady(g.ref)
	}
	vms := make([]*vm, len(refs))
	for i, r := range refs {
		if vms[i], err = s.instances.find(r); err != nil {
			return nil, nil, err
		}
	}
	return g, vms, nil
}

func (s *Server) addToInstanceGroup(c *call, request *compute.InstanceGroupsAddInstancesRequest) (*operation, *Error) {
	g, vms, err := s.groupAndInstances(c, request.Instances)
	if err != nil {
		return nil, err
	}
	balanced := func(g *instanceGroup) bool { return s.instanceGroups.holds(g) && s.serviceUsing(g) != nil }
	for _, v := range vms {
		switch nic := v.NetworkInterfaces[0]; {
		case slices.Contains(g.members, v):
			return nil, alreadyMember(v.ref, g.ref)
		case cmp.Or(g.Network, nic.Network) != nic.Network:
			return nil, refusal(http.StatusBadRequest, "wrongNetwork", "The instance '%s' is not in the network of '%s'.", v.ref, g.ref)
		case len(g.members) > 0 && g.Subnetwork != nic.Subnetwork:
			return nil, refusal(http.StatusBadRequest, "wrongSubnetwork", "The instance '%s' is not in the subnetwork of '%s'.", v.ref, g.ref)
		case balanced(g) && slices.ContainsFunc(v.groups, balanced):
			return nil, refusal(http.StatusBadRequest, "instanceInMultipleLoadBalancedIgs", "The instance '%s' may belong to at most one load-balanced instance group.", v.ref)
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

func (s *Server) removeFromInstanceGroup(c *call, request *compute.InstanceGroupsRemoveInstancesRequest) (*operation, *Error) {
	g, vms, err := s.groupAndInstances(c, request.Instances)
	if err != nil {
		return nil, err
	}
	for _, v := range vms {
		if !slices.Contains(g.members, v) {
			return nil, refusal(http.StatusBadRequest, "memberNotFound", "The resource '%s' is not a member of '%s'.", v.ref, g.ref)
		}
	}
	return s.change(c, "compute.instanceGroups.removeInstances", &g.stored, func() {
		for _, v := range vms {
			g.drop(v)
		}
	}), nil
}

type backendService struct {
	compute.BackendService
	stored
	busy bool
}

func (s *Server) newBackendService(r ref) *backendService {
	b := &backendService{stored: s.newStored(r)}
	s.storeBackendService(b, compute.BackendService{LoadBalancingScheme: "INTERNAL", CreationTimestamp: s.timestamp()})
	s.backendServices.add(b)
	return b
}

func (s *Server) storeBackendService(b *backendService, fields compute.BackendService) {
	fields.CreationTimestamp = cmp.Or(b.CreationTimestamp, fields.CreationTimestamp)
	b.BackendService = fields
	b.Kind, b.Id, b.Name, b.SelfLink, b.Region = "compute#backendService", b.id, b.ref.name, b.ref.link(), b.ref.scopeLink()
	b.Protocol, b.SessionAffinity, b.TimeoutSec = cmp.Or(b.Protocol, "TCP"), cmp.Or(b.SessionAffinity, "NONE"), cmp.Or(b.TimeoutSec, 30)
	b.Fingerprint = s.newFingerprint()
}

func (s *Server) checkBackends(c *call, service *compute.BackendService) *Error {
	seen := map[ref]bool{}
	for i, backend := range service.Backends {
		field := fmt.Sprintf("resource.backends[%d]", i)
		r, err := reference(field+".group", backend.Group, c.Project, "instanceGroups")
		if err != nil {
			return err
		}
		g, err := s.instanceGroups.find(r)
		switch {
		case err != nil:
			return err
		case !g.ready:
			return notReady(r)
		case r.regional() != c.target.place || seen[r]:
			return invalid(field+".group", backend.Group, "Each backend must be a distinct group in region %s.", c.Region)
		case service.LoadBalancingScheme == "INTERNAL" && cmp.Or(backend.BalancingMode, "CONNECTION") != "CONNECTION":
			return invalid(field+".balancingMode", backend.BalancingMode, "An INTERNAL backend service needs balancing mode CONNECTION.")
		}
		seen[r], backend.Group, backend.BalancingMode = true, r.link(), cmp.Or(backend.BalancingMode, "CONNECTION")
	}
	return nil
}

func (s *Server) insertBackendService(c *call, request *compute.BackendService) (*operation, *Error) {
	r, err := newName(c, &s.backendServices)
	if err = cmp.Or(err, s.checkBackends(c, request)); err != nil {
		return nil, err
	}
	b := s.newBackendService(r)
	s.storeBackendService(b, *request)
	return create(s, c, &s.backendServices, b, nil, nil), nil
}

func (s *Server) getBackendService(c *call) (any, *Error) {
	return referred(s, &s.backendServices, c.target, s.newBackendService)
}

func (s *Server) deleteBackendService(c *call) (*operation, *Error) {
	return destroy(s, c, &s.backendServices, nil, nil)
}

func (s *Server) changeBackendService(c *call, wanted *compute.BackendService) (*operation, *Error) {
	b, err := referred(s, &s.backendServices, c.target, s.newBackendService)
	switch {
	case err != nil:
		return nil, err
	case wanted.Fingerprint != b.Fingerprint:
		return nil, staleFingerprint("Backend service")
	case b.busy:
		return nil, notReady(b.ref)
	}
	verb := "update"
	if c.Method == "regionBackendServices.patch" {
		merged := clone(&b.BackendService)
		if wanted.Backends != nil {
			merged.Backends = nil // a list is replaced, not merged by position
		}
		_ = json.Unmarshal(c.raw, merged) // it decoded before
		verb, wanted = "patch", merged
	}
	if err := s.checkBackends(c, wanted); err != nil {
		return nil, err
	}
	b.busy = true
	s.after(s.config.Latencies.Operation, func() { b.busy = false })
	return s.change(c, verb, &b.stored, func() { s.storeBackendService(b, *wanted) }), nil
}
