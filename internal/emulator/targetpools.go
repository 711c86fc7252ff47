package emulator

import (
	"slices"

	compute "google.golang.org/api/compute/v1"
)

type targetPool struct {
	compute.TargetPool
	stored
}

func (s *Server) serveTargetPools() {
	s.targetPools = collection[*targetPool]{
		server:      s,
		autoCreates: always,
		checkDelete: func(p *targetPool) *Error { return s.checkUnreferenced("target_pool", p.ref) },
		newDefault:  func(r ref) *targetPool { return s.newTargetPool(r, &compute.TargetPool{}) },
		describe: func(c *call) {
			if request, ok := c.body.(*compute.TargetPoolsAddInstanceRequest); ok {
				c.requireInstanceUse(request.Instances)
			}
		},
	}
	k := &s.targetPools
	build := func(_ *call, r ref, request *compute.TargetPool) (*targetPool, *Error) {
		return s.newTargetPool(r, request), nil
	}
	k.handle("targetPools", inRegion+"targetPools",
		k.getRoute(), k.listRoute(), insertRoute(k, build), k.deleteRoute(),
		methodRoute(k, "addInstance", s.addToPool),
		methodRoute(k, "removeInstance", s.removeFromPool))
}

// TargetPools returns the target pools.
func (s *Server) TargetPools(project string) []*compute.TargetPool {
	return copies[compute.TargetPool](&s.targetPools, project)
}

func (s *Server) newTargetPool(r ref, request *compute.TargetPool) *targetPool {
	return s.targetPools.identify(&targetPool{TargetPool: compute.TargetPool{
		Description: request.Description, HealthChecks: request.HealthChecks, Instances: request.Instances,
		SessionAffinity: "NONE", ForceSendFields: []string{"Description"},
	}}, r)
}

func (s *Server) addToPool(c *call, p *targetPool, request *compute.TargetPoolsAddInstanceRequest) (*operation, *Error) {
	members, err := instanceRefs(c, request.Instances)
	if err != nil {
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

func (s *Server) removeFromPool(c *call, p *targetPool, request *compute.TargetPoolsRemoveInstanceRequest) (*operation, *Error) {
	members, err := instanceRefs(c, request.Instances)
	if err != nil {
		return nil, err
	}
	return s.change(c, "RemoveInstance", &p.stored, func() {
		for _, r := range members {
			p.Instances = without(p.Instances, r.link())
		}
	}), nil
}

func (s *Server) leaveTargetPools(v *vm) {
	if pools := s.targetPools.tables[v.ref.regional()]; pools != nil && s.config.Facts.DeletedVMsLeavePools {
		for _, p := range pools.sorted {
			p.Instances = without(p.Instances, v.SelfLink)
		}
	}
}
