package emulator

import (
	"fmt"

	compute "google.golang.org/api/compute/v1"
)

type policy struct {
	compute.ResourcePolicy
	stored
	maxDistance int64 // only the beta API shows it
	users       users
}

func (p *policy) isForDisks() bool {
	return p.SnapshotSchedulePolicy != nil || p.DiskConsistencyGroupPolicy != nil
}

// resolvePolicies finds the policies that a new disk or VM names, and rewrites the names as links.
func (s *Server) resolvePolicies(field string, links []string, user ref) ([]*policy, *Error) {
	var policies []*policy
	for i, link := range links {
		field := fmt.Sprintf("%s[%d]", field, i)
		r, err := reference(field, link, user.project, "resourcePolicies")
		if err != nil {
			return nil, err
		}
		if r.scope != user.regional().scope {
			return nil, invalid(field, link, "The resource policy must be in region %s.", user.region())
		}
		p, err := s.policies.find(r)
		switch {
		case err != nil:
			return nil, err
		case p.Status != "READY":
			return nil, notReady(r)
		case p.isForDisks() != (user.kind == "disks"):
			return nil, invalid(field, link, "This kind of resource policy cannot be attached to %s.", user.kind)
		}
		links[i], policies = p.SelfLink, append(policies, p)
	}
	return policies, nil
}

func (s *Server) planDiskPolicies(d *disk, field string) ([]*policy, *Error) {
	if len(d.ResourcePolicies) > 1 && s.config.Facts.OnePolicyPerDisk {
		return nil, invalid(field, "", "A disk can have at most one resource policy.")
	}
	return s.resolvePolicies(field, d.ResourcePolicies, d.ref)
}

func (s *Server) planInstancePolicies(v *vm) ([]*policy, *Error) {
	const field = "resource.resourcePolicies"
	if len(v.ResourcePolicies) > 1 {
		return nil, invalid(field, "", "An instance can have at most one resource policy.")
	}
	policies, err := s.resolvePolicies(field, v.ResourcePolicies, v.ref)
	for _, p := range policies {
		placement := p.GroupPlacementPolicy
		if placement == nil || placement.Collocation != "COLLOCATED" {
			continue
		}
		most := map[int64]int{0: 1500, 1: 22, 2: 150, 3: 1500}[p.maxDistance]
		if placement.VmCount > 0 {
			most = int(placement.VmCount)
		}
		switch {
		case oneOf(v.series(), "n1", "e2", "f1", "g1", "t2a", "t2d"):
			return nil, invalid(field, p.ref, "Compact placement does not support machine type %s.", lastPart(v.MachineType))
		case (p.maxDistance == 1 || p.maxDistance == 2) && v.Scheduling.OnHostMaintenance != "TERMINATE":
			return nil, invalid(field, p.ref, "A maxDistance of %d needs onHostMaintenance TERMINATE.", p.maxDistance)
		case len(p.users) >= most:
			return nil, invalid(field, p.ref, "The placement policy already has its %d instances.", most)
		}
	}
	return policies, err
}

func usePolicies(policies []*policy, user string) (release func()) {
	var releases []func()
	for _, p := range policies {
		releases = append(releases, p.users.add(user))
	}
	return func() {
		for _, release := range releases {
			release()
		}
	}
}
