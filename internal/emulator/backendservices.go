package emulator

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

type backendService struct {
	compute.BackendService
	stored
	changing bool
}

func (s *Server) serveBackendServices() {
	s.backendServices = collection[*backendService]{
		server:      s,
		autoCreates: true,
		newDefault: func(r ref) *backendService {
			return s.newBackendService(r, &compute.BackendService{LoadBalancingScheme: "INTERNAL"})
		},
	}
	k := &s.backendServices
	build := func(c *call, r ref, request *compute.BackendService) (*backendService, *Error) {
		return s.newBackendService(r, request), s.checkBackends(c, request)
	}
	k.handle("regionBackendServices", inRegion+"backendServices",
		k.getRoute(), insertRoute(k, build), k.deleteRoute(),
		methodRoute(k, "patch", s.changeBackendService),
		methodRoute(k, "update", s.changeBackendService))
}

// BackendServices returns the regional backend services.
func (s *Server) BackendServices(project string) []*compute.BackendService {
	return copies[compute.BackendService](&s.backendServices, project)
}

func (s *Server) newBackendService(r ref, request *compute.BackendService) *backendService {
	b := s.backendServices.identify(&backendService{}, r)
	s.storeBackendService(b, request)
	return b
}

func (s *Server) storeBackendService(b *backendService, fields *compute.BackendService) {
	created := b.CreationTimestamp
	b.BackendService = *fields
	setCommonFields(b, created)
	b.Protocol, b.SessionAffinity, b.TimeoutSec = cmp.Or(b.Protocol, "TCP"), cmp.Or(b.SessionAffinity, "NONE"), cmp.Or(b.TimeoutSec, 30)
	b.Fingerprint = s.newFingerprint()
}

func (s *Server) serviceUsing(g *instanceGroup) *backendService {
	for _, service := range s.backendServices.all(g.ref.project) {
		if slices.ContainsFunc(service.Backends, func(b *compute.Backend) bool { return b.Group == g.SelfLink }) {
			return service
		}
	}
	return nil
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
		case g.busy:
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

func (s *Server) changeBackendService(c *call, b *backendService, wanted *compute.BackendService) (*operation, *Error) {
	if err := checkFingerprint("Backend service", wanted.Fingerprint, b.Fingerprint); err != nil {
		return nil, err
	}
	if b.changing {
		return nil, notReady(b.ref)
	}
	verb := strings.TrimPrefix(c.Method, "regionBackendServices.")
	if verb == "patch" {
		merged := clone(&b.BackendService)
		if wanted.Backends != nil {
			merged.Backends = nil // A patch replaces a list, but Unmarshal would merge it by position.
		}
		_ = json.Unmarshal(c.raw, merged) // parseCall has already decoded this body.
		wanted = merged
	}
	if err := s.checkBackends(c, wanted); err != nil {
		return nil, err
	}
	b.changing = true
	s.after(s.config.Latencies.Operation, func() { b.changing = false })
	return s.change(c, verb, &b.stored, func() { s.storeBackendService(b, wanted) }), nil
}
