package vpc

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	compute "google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

func globalProxy() *State {
	return &State{
		Instances:       []*compute.Instance{{SelfLink: "vm", NetworkInterfaces: []*compute.NetworkInterface{{NetworkIP: "10.0.0.2"}}}},
		ForwardingRules: []*compute.ForwardingRule{{IPAddress: "198.18.0.9", PortRange: "443-443", Target: "proxy"}},
		TCPProxies:      []*compute.TargetTcpProxy{{SelfLink: "proxy", Service: "service"}},
		BackendServices: []*compute.BackendService{{
			SelfLink: "service", PortName: "api", HealthChecks: []string{"check"},
			Backends: []*compute.Backend{{Group: "group", CapacityScaler: 1}},
		}},
		HealthChecks: []*compute.HealthCheck{{SelfLink: "check", Type: "HTTPS", HttpsHealthCheck: &compute.HTTPSHealthCheck{}}},
		InstanceGroups: []emulator.InstanceGroup{{
			InstanceGroup: &compute.InstanceGroup{SelfLink: "group", NamedPorts: []*compute.NamedPort{{Name: "api", Port: 6443}}},
			Members:       []string{"vm"},
		}},
	}
}

func TestAForwardingRuleLeadsOnlyWhereItsResourcesSay(t *testing.T) {
	const front = "198.18.0.9:443 from 130.211.0.1"
	makeRegional := func(s *State, role string) {
		s.ForwardingRules[0].Region = "region"
		s.Subnetworks = []*compute.Subnetwork{
			{Region: "region", Purpose: "REGIONAL_MANAGED_PROXY", Role: role, IpCidrRange: "10.0.254.0/23"},
		}
	}
	for name, test := range map[string]struct {
		edit func(*State)
		want string
	}{
		"sound":             {func(*State) {}, front + " to 6443, checked at 443"},
		"another port name": {func(s *State) { s.BackendServices[0].PortName = "web" }, front + " to 0, checked at 443"},
		"no capacity":       {func(s *State) { s.BackendServices[0].Backends[0].CapacityScaler = 0 }, front + " to 0, checked at 443"},
		"another group":     {func(s *State) { s.BackendServices[0].Backends[0].Group = "other" }, front},
		"no member":         {func(s *State) { s.InstanceGroups[0].Members = nil }, front},
		"another service":   {func(s *State) { s.TCPProxies[0].Service = "other" }, front},
		"the serving port": {
			func(s *State) { s.HealthChecks[0].HttpsHealthCheck.PortSpecification = "USE_SERVING_PORT" },
			front + " to 6443, checked at 6443",
		},
		"regional":               {func(s *State) { makeRegional(s, "ACTIVE") }, "198.18.0.9:443 from 10.0.254.2 to 6443, checked at 443"},
		"no subnetwork for that": {func(s *State) { makeRegional(s, "BACKUP") }, ""},
	} {
		state, got := globalProxy(), ""
		test.edit(state)
		for _, b := range state.balancers() {
			got += fmt.Sprint(b.frontEnd(), " from ", b.source)
			for _, each := range b.backends {
				got += fmt.Sprint(" to ", each.port, ", checked at ", each.probe.target.Port())
			}
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestHealthChangesOnlyAtItsThresholds(t *testing.T) {
	const results, want = "+-++--+---+", "...HHHHHH.."
	var state health
	var got strings.Builder
	for _, result := range results {
		state.record(probe{healthyAfter: 2, unhealthyAfter: 3}, result == '+')
		got.WriteString(map[bool]string{true: "H", false: "."}[state.healthy.Load()])
	}
	if got.String() != want {
		t.Errorf("%s gave %s, want %s", results, &got, want)
	}
}

func TestAProbeSpeaksItsProtocol(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/readyz" {
			w.WriteHeader(http.StatusNoContent)
		}
		_, _ = io.WriteString(w, "ok")
	}))
	defer server.Close()
	for p, passes := range map[probe]bool{
		{protocol: "HTTPS", path: "/readyz"}:                   true,
		{protocol: "HTTPS", path: "/readyz", response: "ok"}:   true,
		{protocol: "HTTPS", path: "/readyz", response: "fine"}: false,
		{protocol: "HTTPS"}:                                    false,
		{protocol: "HTTP", path: "/readyz"}:                    false,
		{protocol: "SSL"}:                                      true,
		{protocol: "TCP"}:                                      true,
	} {
		p.target, p.timeout = netip.MustParseAddrPort(server.Listener.Addr().String()), time.Minute
		p.source = p.target.Addr()
		if err := p.send(t.Context()); (err == nil) != passes {
			t.Errorf("%s %s %q: got %v", p.protocol, p.path, p.response, err)
		}
	}
}
