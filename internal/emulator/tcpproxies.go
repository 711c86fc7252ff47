package emulator

import (
	"cmp"

	compute "google.golang.org/api/compute/v1"
)

type tcpProxy struct {
	compute.TargetTcpProxy
	stored
}

func (s *Server) serveTCPProxies() {
	k := &s.tcpProxies
	*k = collection[*tcpProxy]{
		server: s,
		uses:   func(p *tcpProxy) []string { return []string{p.Service} },
		describe: func(c *call) {
			switch sent := c.body.(type) {
			case *compute.TargetTcpProxy:
				c.requireServiceUse(sent.Service)
			case *compute.TargetTcpProxiesSetBackendServiceRequest:
				c.requireServiceUse(sent.Service)
			}
		},
		checkDelete: func(p *tcpProxy) *Error { return s.checkDeletable("target_tcp_proxy", &p.stored) },
	}
	d := schema[*tcpProxy, compute.TargetTcpProxy]{collection: k, normalize: s.normalizeTCPProxy}
	setService := func(c *call, p *tcpProxy, sent *compute.TargetTcpProxiesSetBackendServiceRequest) (*operation, *Error) {
		return d.set(c, p, func(wanted *compute.TargetTcpProxy) { wanted.Service = sent.Service })
	}
	setHeader := func(c *call, p *tcpProxy, sent *compute.TargetTcpProxiesSetProxyHeaderRequest) (*operation, *Error) {
		return d.set(c, p, func(wanted *compute.TargetTcpProxy) { wanted.ProxyHeader = sent.ProxyHeader })
	}
	routes := []route{k.getRoute(), k.listRoute(), d.insertRoute(), k.deleteRoute()}
	k.handle("regionTargetTcpProxies", inRegion+"targetTcpProxies", routes...)
	k.handle("targetTcpProxies", inGlobal+"targetTcpProxies", append(routes, k.aggregatedListRoute(),
		methodRoute(k, "setBackendService", setService), methodRoute(k, "setProxyHeader", setHeader))...)
}

// TargetTCPProxies returns the global and regional target TCP proxies.
func (s *Server) TargetTCPProxies(project string) []*compute.TargetTcpProxy {
	return copies[compute.TargetTcpProxy](&s.tcpProxies, project)
}

func (c *call) requireServiceUse(link string) {
	c.requireByScope(link, "compute.backendServices.use", "compute.regionBackendServices.use")
}

func (s *Server) normalizeTCPProxy(r ref, p *compute.TargetTcpProxy, old *tcpProxy) *Error {
	p.ProxyHeader = cmp.Or(p.ProxyHeader, "NONE")
	service, err := s.backendServices.resolveIn("resource.service", &p.Service, r.place, "backendServices")
	if err != nil {
		return err
	}
	if isPassthrough(service.ref, service.LoadBalancingScheme) || !oneOf(service.Protocol, "TCP", "SSL") {
		return invalid("resource.service", p.Service, "A target TCP proxy cannot use a backend service with scheme %s and protocol %s.",
			service.LoadBalancingScheme, service.Protocol)
	}
	if old != nil {
		if rule := s.forwardingRules.at(s.forwardingRules.holderOf(old.SelfLink)); rule != nil {
			err = checkSameScheme("resource.service", &rule.ForwardingRule, service)
		}
	}
	return cmp.Or(err, checkEnum("resource.proxyHeader", p.ProxyHeader, "NONE", "PROXY_V1"))
}
