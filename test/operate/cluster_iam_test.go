package operate

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
	"testing"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/layout"
	"github.com/gceactuator/gce-actuator/test/harness"
)

func TestClustersUnderTheGeneratedRoles(t *testing.T) {
	t.Parallel()
	const rule = "firewall: {builtInRules: Enabled, rules: [{name: ssh, protocols: [{protocol: tcp}], sourceTags: [bastion]}]}"
	for name, test := range map[string]struct {
		fields string
		// network is the suffix of the project that has the user's network, or "none".
		network string
		host    []string
	}{
		"external": {"vpc: {}, " + rule, "none", nil},
		"internal": {"vpc: {}, controlPlaneLoadBalancer: {type: Internal}", "none", nil},
		"hosted": {
			"vpc: {nat: Disabled}, controlPlaneLoadBalancer: {type: None}, controlPlaneEndpoint: {host: api.invalid}", "none", nil,
		},
		"existing network":    {"network: {network: theirs, subnetwork: nodes}, controlPlaneLoadBalancer: {type: External}", "", nil},
		"existing subnetwork": {"network: {subnetwork: nodes}, controlPlaneLoadBalancer: {type: Internal}", "", nil},
		"shared VPC": {
			"network: {projectID: $P-host, network: theirs, subnetwork: nodes}, controlPlaneLoadBalancer: {type: Internal}", "-host",
			[]string{"compute.networks.use", "compute.subnetworks.use"},
		},
		"existing backend service": {
			"network: {network: theirs, subnetwork: nodes}, controlPlaneLoadBalancer: {backendService: api}, " +
				"controlPlaneEndpoint: {host: api.invalid}", "", nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newProject(t, withClusters...).cluster(test.fields)
			projects := []string{c.ID}
			if test.network != "none" {
				c.addNetwork(c.ID + test.network)
				projects = slices.Compact(append(projects, c.ID+test.network))
			}
			if strings.Contains(test.fields, "backendService") {
				c.Must(c.Cloud.Add("projects/" + c.ID + "/regions/" + harness.Region + "/backendServices/api"))
			}
			before := c.Cloud.Resources(c.ID)
			machine, vm := c.machine("master", true)
			roles := c.enforceGeneratedRoles(c.expand(c.manifest+machine), projects...)
			requireEqual(t, "the host's role", roles[c.ID+"-host"], test.host)

			// A lost reply makes the controller look for what it has made.
			c.Inject(emulator.Fault{Match: emulator.Match{Method: "instanceGroups.insert"}, Effect: emulator.LoseReply, Times: 1})
			c.start()
			c.apply(machine)
			c.awaitMachine(vm, "SpecApplied", "UpToDate")
			c.damageAndAwaitRepair()
			if cluster := layout.Of(c.infra); cluster.Builds() && !cluster.InSharedVPC() && cluster.NetworkPath() != "" {
				c.addRule("k8s-fw-a1", `{"kubernetes.io/service-name":"default/web"}`, cluster.NetworkPath(), cluster.MachineTag(false))
				_, err := c.Cloud.AddRoute(c.ID, &compute.Route{
					Name: "shop-1f0c2c0e-5d0b-4c58-9c57-0d5e2f1a7b11", Description: "k8s-node-route",
					Network: cluster.NetworkPath(), DestRange: "192.168.0.0/24", NextHopInstance: c.VM(vm).SelfLink,
				})
				c.Must(err)
			}

			c.startDeletion()
			c.AwaitGone(c.infra)
			requireEqual(t, "the project's resources", c.Cloud.Resources(c.ID), before)
			for line := range strings.Lines(c.metrics()) {
				if strings.Contains(line, `result="Denied"`) {
					t.Errorf("a call was denied: %s", line)
				}
			}
		})
	}
}

// damageAndAwaitRepair calls for each kind of write by which the controller repairs the resources that the cluster has.
func (c cluster) damageAndAwaitRepair() {
	c.T.Helper()
	c.Controller.Kill()
	var repairs []string
	damage := func(role layout.Role, method string, body func(path string) json.Marshaler) {
		if path := c.path(role); path != "" {
			c.Must(c.Cloud.ChangeResource(path, method, body(path)))
			parts := layout.Of(c.infra).Parts([]string{harness.Zone})
			i := slices.IndexFunc(parts, func(p layout.Part) bool { return p.Role == role })
			repairs = append(repairs, parts[i].Collection()+"."+method)
		}
	}
	with := func(body json.Marshaler) func(string) json.Marshaler {
		return func(string) json.Marshaler { return body }
	}
	damage(layout.ClusterRule, "patch", with(&compute.Firewall{Disabled: true}))
	damage(layout.Router, "patch", with(&compute.Router{ForceSendFields: []string{"Nats"}}))
	damage(layout.Subnetwork("nodes"), "setPrivateIpGoogleAccess",
		with(&compute.SubnetworksSetPrivateIpGoogleAccessRequest{ForceSendFields: []string{"PrivateIpGoogleAccess"}}))
	damage(layout.HealthCheck, "patch", with(&compute.HealthCheck{UnhealthyThreshold: 9}))
	damage(layout.InstanceGroup(harness.Zone), "setNamedPorts", with(&compute.InstanceGroupsSetNamedPortsRequest{}))
	damage(layout.BackendService, "patch", func(string) json.Marshaler {
		service := c.Cloud.BackendServices(c.ID)[0]
		return &compute.BackendService{Fingerprint: service.Fingerprint, Backends: service.Backends[:1]}
	})
	if proxy := c.path(layout.TargetProxy); strings.Contains(proxy, "/global/") {
		damage(layout.TargetProxy, "setProxyHeader", with(&compute.TargetTcpProxiesSetProxyHeaderRequest{ProxyHeader: "PROXY_V1"}))
	}
	damage(layout.ForwardingRule, "setTarget", func(string) json.Marshaler {
		// Somebody has pointed the endpoint at a proxy of their own.
		region := ""
		if !strings.Contains(c.path(layout.TargetProxy), "/global/") {
			region = harness.Region
		}
		_, err := c.Cloud.AddTargetTCPProxy(c.ID, region, &compute.TargetTcpProxy{Name: "other", Service: c.path(layout.BackendService)})
		c.Must(err)
		return &compute.TargetReference{Target: path.Dir(c.path(layout.TargetProxy)) + "/other"}
	})
	writes := len(c.Writes())
	c.Restart()
	c.awaitWrites(writes, repairs...)
	if proxy := c.path(layout.TargetProxy); proxy != "" {
		c.Eventually("the other proxy to be free", func() error { return c.Cloud.DeleteResource(path.Dir(proxy) + "/other") })
	}
}
