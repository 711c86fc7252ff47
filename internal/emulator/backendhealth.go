package emulator

import (
	"slices"

	compute "google.golang.org/api/compute/v1"
)

// SetBackendHealth says what getHealth reports for a VM while it runs. Until then a running VM is healthy.
func (s *Server) SetBackendHealth(project, zone, name string, healthy bool) error {
	return s.withInstance(project, zone, name, func(v *vm) error {
		v.unhealthy = !healthy
		return nil
	})
}

func (s *Server) getBackendHealth(c *call, b *backendService, request *compute.ResourceGroupReference) (any, *Error) {
	g, err := s.instanceGroups.resolve("resource.group", &request.Group, c.Project, "instanceGroups")
	if err != nil {
		return nil, err
	}
	if !slices.Contains(s.backendServices.uses(b), g.SelfLink) {
		return nil, invalid("resource.group", request.Group, "The group is not a backend of this service.")
	}
	port := int64(80)
	if at := slices.IndexFunc(g.NamedPorts, func(p *compute.NamedPort) bool { return p.Name == b.PortName }); at >= 0 {
		port = g.NamedPorts[at].Port
	}
	health := &compute.BackendServiceGroupHealth{Kind: "compute#backendServiceGroupHealth"}
	for _, v := range g.members {
		ip := v.NetworkInterfaces[0].NetworkIP
		status := &compute.HealthStatus{Instance: v.SelfLink, IpAddress: ip, Port: port, HealthState: "HEALTHY"}
		if v.unhealthy || v.Status != "RUNNING" {
			status.HealthState = "UNHEALTHY"
		}
		health.HealthStatus = append(health.HealthStatus, status)
	}
	return health, nil
}
