package emulator

import (
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

// editDisk accepts a change to a disk's labels or policies. The check runs now and again when the change is made.
func (s *Server) editDisk(c *call, d *disk, check func() *Error, change func()) (*operation, *Error) {
	if err := check(); err != nil {
		return nil, err
	}
	verb := strings.TrimPrefix(c.Method, "disks.")
	return s.begin(c, work{verb: verb, target: &d.stored, takes: s.config.Latencies.Operation, commit: func() *Error {
		if !s.disks.holds(d) {
			return notFound(d.ref)
		}
		err := check()
		if err == nil {
			change()
		}
		return err
	}}), nil
}

func (s *Server) setDiskLabels(c *call, d *disk, request *compute.ZoneSetLabelsRequest) (*operation, *Error) {
	return s.editDisk(c, d, func() *Error {
		return checkSetLabels(request.Labels, request.LabelFingerprint, d.LabelFingerprint)
	}, func() { d.Labels, d.LabelFingerprint = request.Labels, labelFingerprint(request.Labels) })
}

func (s *Server) addDiskPolicy(c *call, d *disk, request *compute.DisksAddResourcePoliciesRequest) (*operation, *Error) {
	const field = "resource.resourcePolicies"
	links := request.ResourcePolicies
	if len(links) != 1 {
		return nil, invalid(field, "", "Exactly one resource policy must be specified.")
	}
	return s.editDisk(c, d, func() *Error {
		switch _, err := s.resolvePolicies(field, links, d.ref); {
		case err != nil:
			return err
		case slices.Contains(d.ResourcePolicies, links[0]):
			return invalid(field+"[0]", links[0], "The resource policy is already attached to the disk.")
		}
		return s.checkPolicyCount(field, len(d.ResourcePolicies)+1)
	}, func() { s.setDiskPolicies(d, append(slices.Clone(d.ResourcePolicies), links[0])) })
}

func (s *Server) removeDiskPolicies(c *call, d *disk, request *compute.DisksRemoveResourcePoliciesRequest) (*operation, *Error) {
	const field = "resource.resourcePolicies"
	var kept []string
	return s.editDisk(c, d, func() *Error {
		kept = slices.Clone(d.ResourcePolicies)
		for _, link := range request.ResourcePolicies {
			r, err := reference(field, link, d.ref.project, "resourcePolicies")
			if err != nil {
				return err
			}
			if !slices.Contains(kept, r.link()) {
				return invalid(field, link, "The resource policy is not attached to the disk.")
			}
			kept = without(kept, r.link())
		}
		return nil
	}, func() { s.setDiskPolicies(d, kept) })
}

func (s *Server) setDiskPolicies(d *disk, links []string) {
	d.releases.run()
	var policies []*policy
	for _, link := range links {
		r, _ := parseRef(link, d.ref.project)
		if p, ok := s.policies.get(r); ok {
			policies = append(policies, p)
		}
	}
	d.ResourcePolicies, d.releases = links, usePolicies(policies, d.SelfLink)
}
