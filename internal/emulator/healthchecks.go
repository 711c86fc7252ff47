package emulator

import (
	"cmp"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

type healthCheck struct {
	compute.HealthCheck
	stored
}

func (s *Server) serveHealthChecks() {
	k := &s.healthChecks
	*k = collection[*healthCheck]{
		server:      s,
		checkDelete: func(h *healthCheck) *Error { return s.checkDeletable("health_check", &h.stored) },
	}
	d := schema[*healthCheck, compute.HealthCheck]{collection: k, normalize: normalizeHealthCheck}
	routes := []route{k.getRoute(), k.listRoute(), d.insertRoute(), d.changeRoute("patch"), d.changeRoute("update"), k.deleteRoute()}
	k.handle("regionHealthChecks", inRegion+"healthChecks", routes...)
	k.handle("healthChecks", inGlobal+"healthChecks", append(routes, k.aggregatedListRoute())...)
}

// HealthChecks returns the global and regional health checks.
func (s *Server) HealthChecks(project string) []*compute.HealthCheck {
	return copies[compute.HealthCheck](&s.healthChecks, project)
}

// probe points into the settings of one protocol, for which Google has a type each. Some protocols lack the last two.
type probe struct {
	protocol, field   string
	defaultPort       int64
	port              *int64
	portSpecification *string
	proxyHeader, path *string
}

func probesOf(h *compute.HealthCheck) (probes []probe) {
	if p := h.TcpHealthCheck; p != nil {
		probes = append(probes, probe{"TCP", "tcpHealthCheck", 80, &p.Port, &p.PortSpecification, &p.ProxyHeader, nil})
	}
	if p := h.SslHealthCheck; p != nil {
		probes = append(probes, probe{"SSL", "sslHealthCheck", 443, &p.Port, &p.PortSpecification, &p.ProxyHeader, nil})
	}
	if p := h.HttpHealthCheck; p != nil {
		probes = append(probes, probe{"HTTP", "httpHealthCheck", 80, &p.Port, &p.PortSpecification, &p.ProxyHeader, &p.RequestPath})
	}
	if p := h.HttpsHealthCheck; p != nil {
		probes = append(probes, probe{"HTTPS", "httpsHealthCheck", 443, &p.Port, &p.PortSpecification, &p.ProxyHeader, &p.RequestPath})
	}
	if p := h.Http2HealthCheck; p != nil {
		probes = append(probes, probe{"HTTP2", "http2HealthCheck", 443, &p.Port, &p.PortSpecification, &p.ProxyHeader, &p.RequestPath})
	}
	if p := h.GrpcHealthCheck; p != nil {
		probes = append(probes, probe{"GRPC", "grpcHealthCheck", 0, &p.Port, &p.PortSpecification, nil, nil})
	}
	if p := h.GrpcTlsHealthCheck; p != nil {
		probes = append(probes, probe{"GRPC_WITH_TLS", "grpcTlsHealthCheck", 0, &p.Port, &p.PortSpecification, nil, nil})
	}
	return probes
}

func normalizeHealthCheck(_ ref, h *compute.HealthCheck, _ *healthCheck) *Error {
	h.CheckIntervalSec = orDefault(h.CheckIntervalSec, h.ForceSendFields, "CheckIntervalSec", 5)
	h.TimeoutSec = orDefault(h.TimeoutSec, h.ForceSendFields, "TimeoutSec", 5)
	h.HealthyThreshold = orDefault(h.HealthyThreshold, h.ForceSendFields, "HealthyThreshold", 2)
	h.UnhealthyThreshold = orDefault(h.UnhealthyThreshold, h.ForceSendFields, "UnhealthyThreshold", 2)
	probes := probesOf(h)
	switch {
	case len(probes) != 1 || probes[0].protocol != h.Type:
		return invalid("resource.type", h.Type, "Exactly one protocol's settings must be specified, and they must match the type.")
	case h.TimeoutSec > h.CheckIntervalSec:
		return invalid("resource.timeoutSec", h.TimeoutSec, "TimeoutSec should be less than checkIntervalSec.")
	}
	return cmp.Or(checkBetween("resource.checkIntervalSec", h.CheckIntervalSec, 1, 300),
		checkBetween("resource.timeoutSec", h.TimeoutSec, 1, 300), checkBetween("resource.healthyThreshold", h.HealthyThreshold, 1, 10),
		checkBetween("resource.unhealthyThreshold", h.UnhealthyThreshold, 1, 10), probes[0].normalize())
}

func (p probe) normalize() *Error {
	field := "resource." + p.field
	if p.proxyHeader != nil {
		*p.proxyHeader = cmp.Or(*p.proxyHeader, "NONE")
	}
	if p.path != nil {
		if *p.path = cmp.Or(*p.path, "/"); !strings.HasPrefix(*p.path, "/") || strings.ContainsAny(*p.path, " #") {
			return invalid(field+".requestPath", *p.path, "Must be a path that starts with a slash.")
		}
	}
	switch *p.portSpecification {
	case "", "USE_FIXED_PORT":
		*p.port = cmp.Or(*p.port, p.defaultPort)
		return checkBetween(field+".port", *p.port, 1, 65535)
	case "USE_SERVING_PORT":
		if *p.port != 0 {
			return invalid(field+".port", *p.port, "A port cannot be specified with USE_SERVING_PORT.")
		}
		return nil
	}
	return invalid(field+".portSpecification", *p.portSpecification, "Must be USE_FIXED_PORT or USE_SERVING_PORT.")
}
