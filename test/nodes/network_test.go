//go:build nodes

package nodes

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	compute "google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/sandbox/vpc"
	"github.com/gceactuator/gce-actuator/test/harness"
)

// backendHealth returns each backend's name and health, as Compute Engine gives them.
func backendHealth(p *harness.Project) (states []string) {
	for _, service := range p.Cloud.BackendServices(p.ID) {
		for _, backend := range service.Backends {
			group := &compute.ResourceGroupReference{Group: backend.Group}
			get := p.Compute().BackendServices.GetHealth(p.ID, service.Name, group).Do
			if service.Region != "" {
				get = p.Compute().RegionBackendServices.GetHealth(p.ID, path.Base(service.Region), service.Name, group).Do
			}
			for _, status := range must(get())(p.T).HealthStatus {
				states = append(states, path.Base(status.Instance)+" "+status.HealthState)
			}
		}
	}
	slices.Sort(states)
	return states
}

// webServer is user data. Its server answers with the VM's name and its number of boots, or fetches the address in the path.
const webServer = `#cloud-config
bootcmd:
- |
  echo >>/var/boots
  python3 - >/dev/null 2>&1 <<'END' &
  import http.server, socket, urllib.request
  class Handler(http.server.BaseHTTPRequestHandler):
      def do_GET(self):
          answer = f"{socket.gethostname()} {len(open('/var/boots').read())}".encode()
          try:
              if self.path != "/":
                  answer = urllib.request.urlopen("http:/" + self.path, timeout=2).read()
          except OSError:
              answer = b"no answer"
          self.send_response(200)
          self.end_headers()
          self.wfile.write(answer)
  http.server.ThreadingHTTPServer(("", 80), Handler).serve_forever()
  END
`

// A lab is a VPC with the VMs "one" and "two", which this test may reach, and no controller.
type lab struct {
	*harness.Project
	api *compute.Service
}

const (
	one, two, balanced = "10.1.0.11", "10.1.0.12", "10.1.0.100"
	noAnswer           = "no answer"
	network            = "global/networks/lab"
	subnetwork         = "regions/" + harness.Region + "/subnetworks/lab"
)

func (l lab) do(operation *compute.Operation, err error) {
	l.T.Helper()
	l.Must(err)
	l.Eventually(operation.TargetLink, func() error {
		for _, now := range l.Cloud.Operations(l.ID) {
			if now.Name == operation.Name && now.Status == "DONE" && now.Error == nil {
				return nil
			}
		}
		return errors.New("its operation has not succeeded")
	})
}

func (l lab) link(path string) string { return "projects/" + l.ID + "/" + path }

func (l lab) addRule(rule compute.Firewall) {
	l.T.Helper()
	rule.Network = network
	l.do(l.api.Firewalls.Insert(l.ID, &rule).Do())
}

// expect waits until the first address, asked to fetch the others in turn, gives that answer.
func (l lab) expect(why, want string, addresses ...string) {
	l.T.Helper()
	client := http.Client{Timeout: 4 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	l.Eventually(why, func() error {
		got := noAnswer
		if response, err := client.Get("http://" + strings.Join(addresses, "/")); err == nil {
			text, _ := io.ReadAll(response.Body)
			response.Body.Close()
			got = string(text)
		}
		if !strings.Contains(got, want) {
			return fmt.Errorf("%v answers %.100q, want %q", addresses, got, want)
		}
		return nil
	})
}

var web = []*compute.FirewallAllowed{{IPProtocol: "tcp", Ports: []string{"80"}}}

func startLab(t *testing.T) lab {
	p := startSandbox(t, false)
	l := lab{p, p.Compute()}
	l.do(l.api.Networks.Insert(l.ID, &compute.Network{Name: "lab", ForceSendFields: []string{"AutoCreateSubnetworks"}}).Do())
	l.do(l.api.Subnetworks.Insert(l.ID, harness.Region, &compute.Subnetwork{
		Name: "lab", Network: network, IpCidrRange: "10.1.0.0/24",
	}).Do())
	l.addRule(compute.Firewall{Name: "test", Allowed: web, SourceRanges: []string{"192.0.2.1/32"}})
	for name, address := range map[string]string{"one": one, "two": two} {
		l.do(l.api.Instances.Insert(l.ID, harness.Zone, &compute.Instance{
			Name: name, MachineType: "zones/" + harness.Zone + "/machineTypes/e2-small", Tags: &compute.Tags{Items: []string{name}},
			Disks: []*compute.AttachedDisk{
				{Boot: true, AutoDelete: true, InitializeParams: &compute.AttachedDiskInitializeParams{SourceImage: "global/images/node"}},
			},
			NetworkInterfaces: []*compute.NetworkInterface{{Network: network, Subnetwork: subnetwork, NetworkIP: address}},
			Metadata:          &compute.Metadata{Items: []*compute.MetadataItems{{Key: "user-data", Value: new(webServer)}}},
		}).Do())
	}
	l.expect("one to boot", "one 1", one)
	l.expect("two to boot", "two 1", two)
	return l
}

func TestGuestsObeyTheVPC(t *testing.T) {
	isolated(t, func() {
		l := startLab(t)
		l.checkFirewall()
		l.checkNAT()
		l.checkPassthrough()
		l.checkPower()
	})
}

func (l lab) checkFirewall() {
	l.expect("the implied rule to deny", noAnswer, one, two)
	l.addRule(compute.Firewall{Name: "tags", Allowed: web, SourceTags: []string{"one"}, TargetTags: []string{"two"}})
	l.expect("a rule by tags to allow", "two 1", one, two)
	l.expect("it to work one way only", noAnswer, two, one)
	for _, direction := range []string{"INGRESS", "EGRESS"} {
		deny := compute.Firewall{
			Name: strings.ToLower(direction), Direction: direction, Denied: []*compute.FirewallDenied{{IPProtocol: "all"}},
		}
		if direction == "INGRESS" {
			deny.SourceRanges = []string{one}
		}
		l.addRule(deny)
		l.expect("a rule that denies to win", noAnswer, one, two)
		l.expect("the first VM to answer all the same", "one 1", one)
		l.do(l.api.Firewalls.Delete(l.ID, deny.Name).Do())
		l.expect("the rule to be gone", "two 1", one, two)
	}
}

func (l lab) checkNAT() {
	const manifest = vpc.RegistryAddress + "/v2/pause/manifests/latest"
	l.expect("the registry to be out of reach", noAnswer, one, manifest)
	l.do(l.api.Routers.Insert(l.ID, harness.Region, &compute.Router{Name: "lab", Network: network, Nats: []*compute.RouterNat{
		{Name: "lab", NatIpAllocateOption: "AUTO_ONLY", SourceSubnetworkIpRangesToNat: "ALL_SUBNETWORKS_ALL_IP_RANGES"},
	}}).Do())
	l.expect("Cloud NAT to lead to the registry", "schemaVersion", one, manifest)
}

func (l lab) checkPassthrough() {
	region := "regions/" + harness.Region
	join := func(vm string) {
		members := []*compute.InstanceReference{{Instance: l.link("zones/" + harness.Zone + "/instances/" + vm)}}
		request := &compute.InstanceGroupsAddInstancesRequest{Instances: members}
		l.do(l.api.InstanceGroups.AddInstances(l.ID, harness.Zone, "lab", request).Do())
	}
	l.do(l.api.InstanceGroups.Insert(l.ID, harness.Zone, &compute.InstanceGroup{Name: "lab", Network: network}).Do())
	join("two")
	l.do(l.api.RegionHealthChecks.Insert(l.ID, harness.Region, &compute.HealthCheck{
		Name: "lab", Type: "HTTP", CheckIntervalSec: 1, TimeoutSec: 1, HttpHealthCheck: &compute.HTTPHealthCheck{Port: 80, Response: "two"},
	}).Do())
	l.do(l.api.RegionBackendServices.Insert(l.ID, harness.Region, &compute.BackendService{
		Name: "lab", LoadBalancingScheme: "INTERNAL", Protocol: "TCP", Network: network,
		HealthChecks: []string{l.link(region + "/healthChecks/lab")},
		Backends:     []*compute.Backend{{Group: l.link("zones/" + harness.Zone + "/instanceGroups/lab"), BalancingMode: "CONNECTION"}},
	}).Do())
	l.do(l.api.ForwardingRules.Insert(l.ID, harness.Region, &compute.ForwardingRule{
		Name: "lab", LoadBalancingScheme: "INTERNAL", IPProtocol: "TCP", IPAddress: balanced, Ports: []string{"80"},
		Subnetwork: subnetwork, BackendService: l.link(region + "/backendServices/lab"),
	}).Do())
	l.addRule(compute.Firewall{Name: "probes", Allowed: web, SourceRanges: []string{"35.191.0.0/16"}})
	l.expect("a client to reach the backend", "two 1", one, balanced)

	join("one")
	l.expect("a backend to reach itself, though it is unhealthy", "one 1", one, balanced)
	l.Eventually("each backend's health", func() error {
		if health := backendHealth(l.Project); !slices.Equal(health, []string{"one UNHEALTHY", "two HEALTHY"}) {
			return fmt.Errorf("it is %q", health)
		}
		return nil
	})
	l.expect("others to reach the healthy backend", "two 1", balanced)
}

func (l lab) checkPower() {
	l.Must(l.Cloud.StopVM(l.ID, harness.Zone, "two"))
	l.expect("the stopped VM to end", noAnswer, two)
	l.expect("the other backend to be the last resort", "one 1", balanced)
	l.do(l.api.Instances.Start(l.ID, harness.Zone, "two").Do())
	l.expect("it to boot again from its disk", "two 2", two)

	l.do(l.api.Instances.Delete(l.ID, harness.Zone, "two").Do())
	l.Eventually("the deleted VM's disk to go", func() error {
		if _, err := os.Stat(l.DiskOf(l.ID, harness.Zone, "two")); err == nil {
			return errors.New("it is there")
		}
		return nil
	})
	servers := slices.DeleteFunc(readHost(l.T), func(fact string) bool { return !strings.HasSuffix(fact, " python3 - ") })
	if len(servers) != 1 {
		l.T.Errorf("the one VM that is left has the servers %q", servers)
	}
}
