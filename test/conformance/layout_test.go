//go:build conformance

package conformance

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"slices"
	"testing"

	"golang.org/x/oauth2/google"
	"google.golang.org/api/compute/v1"
	"sigs.k8s.io/yaml"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/layout"
	"github.com/gceactuator/gce-actuator/test/harness"
)

// clusterSpec asks for what networkSteps and backendSteps make, under the same names.
const clusterSpec = `
region: us-central1
vpc:
  subnetworks: [{name: nodes, ipCidrRange: 10.0.0.0/20, secondaryRanges: [{name: pods, ipCidrRange: 10.4.0.0/14}]}]
firewall:
  tagPrefix: k
  rules:
  - {name: no-mail, direction: Egress, action: Deny, priority: 0, target: Workers, destinationRanges: [0.0.0.0/0],
     protocols: [{protocol: tcp, ports: ["25"]}, {protocol: udp}]}
resourceNames:
- {role: network, name: vpc}
- {role: subnetwork/nodes, name: nodes}
- {role: subnetwork/proxies, name: proxies}
- {role: router, name: egress}
- {role: firewall/cluster, name: within}
- {role: firewall/apiserver, name: api}
- {role: firewall/no-mail, name: no-mail}
- {role: instanceGroup/us-central1-a, name: api}
- {role: healthCheck, name: api}
- {role: backendService, name: api}
- {role: targetProxy, name: api}
- {role: address, name: api}
- {role: forwardingRule, name: api}
controlPlaneLoadBalancer: `

var ofEveryCluster = []difference{
	{"routers/egress/nats/0/enableEndpointIndependentMapping", "", "false", "dynamic port allocation needs it off, whatever the default"},
}

func TestSecondOpinionOnClusters(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name, balancer string
		steps          []step
		expected       []difference
	}{
		{"external", "{type: External}", externalCluster, []difference{
			{"addresses/api/address", anything, anything, "the cloud picks it"},
			{"forwardingRules/api/IPAddress", anything, anything, "it is that address"},
			{"addresses/api/ipVersion", "IPV4", "", "that is the default"},
		}},
		{"internal", "{type: Internal, globalAccess: true}", internalCluster, []difference{
			{"instanceGroups/api/network", "", anything, "an empty group then already belongs to the network"},
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			g, cluster := newGcloud(t), layout.Cluster{Namespace: "default", Name: "k"}
			if err := yaml.UnmarshalStrict([]byte(clusterSpec+test.balancer), &cluster.GCEClusterSpec); err != nil {
				t.Fatal(err)
			}
			cluster.ProjectID = env.EmptyProject(t).ID
			ours := newRESTClient(t, cluster.ProjectID)
			for _, part := range cluster.Parts([]string{harness.Zone}) {
				request, err := part.Desired.Request()
				if err != nil {
					t.Fatal(err)
				}
				ours.insert(path.Dir(part.Path()), request)
			}
			g.build(test.steps)
			compare(t, newRESTClient(t, g.project).projectFields(), ours.projectFields(), slices.Concat(ofEveryCluster, test.expected))
		})
	}
}

// restClient sends bodies as they are to one project of the emulator.
type restClient struct {
	*testing.T
	project string
	client  *http.Client
}

func newRESTClient(t *testing.T, project string) restClient {
	t.Helper()
	account, err := google.JWTConfigFromJSON(emulator.ServiceAccountKey(env.CloudURL, project, "tester"), compute.ComputeScope)
	if err != nil {
		t.Fatal(err)
	}
	return restClient{t, project, account.Client(t.Context())}
}

func (c restClient) send(verb, path string, body []byte) []byte {
	c.Helper()
	request, err := http.NewRequestWithContext(c.Context(), verb, env.CloudURL+"/compute/v1/"+path, bytes.NewReader(body))
	if err != nil {
		c.Fatal(err)
	}
	request.Header.Set("X-Goog-Api-Version", apiVersion)
	response, err := c.client.Do(request)
	if err != nil {
		c.Fatal(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		c.Fatalf("%s %s: %v %s", verb, path, err, reply)
	}
	return reply
}

func (c restClient) insert(collection string, request []byte) {
	c.Helper()
	c.Logf("the controller's POST %s %s", collection, request)
	var op compute.Operation
	err := json.Unmarshal(c.send(http.MethodPost, collection, request), &op)
	if err == nil {
		err = json.Unmarshal(c.send(http.MethodPost, path.Dir(collection)+"/operations/"+op.Name+"/wait", nil), &op)
	}
	if err != nil || op.Status != "DONE" || op.Error != nil {
		c.Fatalf("the insert in %s ended as %+v: %v", collection, op, err)
	}
}

// projectFields reads every resource of the project. Their fields are at paths like firewalls/api/priority.
func (c restClient) projectFields() fields {
	c.Helper()
	resources := map[string]json.RawMessage{}
	for _, at := range env.Cloud.Resources(c.project) {
		resources[path.Base(path.Dir(at))+"/"+path.Base(at)] = c.send(http.MethodGet, at, nil)
	}
	return flatten(c.T, c.project, resources)
}
