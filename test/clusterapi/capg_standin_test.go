package clusterapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"google.golang.org/api/compute/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/gceactuator/gce-actuator/test/harness"
)

// This file stands in for cluster-api-provider-gcp (CAPG). It sends the emulator what CAPG's source sends for the
// objects of capg_test.go, and knows nothing of the converter.

const capgGroup = "infrastructure.cluster.x-k8s.io"

var installCAPGKinds = sync.OnceValue(func() error {
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, kind := range []string{"GCPCluster", "GCPMachineTemplate", "GCPMachine"} {
		plural := strings.ToLower(kind) + "s"
		crds = append(crds, &apiextensionsv1.CustomResourceDefinition{
			ObjectMeta: metav1.ObjectMeta{Name: plural + "." + capgGroup, Labels: map[string]string{"cluster.x-k8s.io/v1beta1": "v1beta1"}},
			Spec: apiextensionsv1.CustomResourceDefinitionSpec{
				Group: capgGroup, Scope: apiextensionsv1.NamespaceScoped,
				Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
				Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
					Name: "v1beta1", Served: true, Storage: true,
					Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
					Schema: &apiextensionsv1.CustomResourceValidation{
						OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
					},
				}},
			},
		})
	}
	_, err := envtest.InstallCRDs(env.Config, envtest.CRDInstallOptions{CRDs: crds, MaxTime: harness.Timeout})
	return err
})

var capgZones = []string{"us-central1-a", "us-central1-b"}

// capgStandIn serves one Cluster. Like CAPG, it uses whatever it finds under the name that it wants.
type capgStandIn struct {
	*fixture
	capgLayout
}

// A capgLayout is what differs between the tests' GCPClusters. auto is CAPG's default: Google makes the subnetworks.
type capgLayout struct {
	balancer string
	auto     bool
}

func (c capgStandIn) made(_ uint64, err error) {
	c.T.Helper()
	c.Must(err)
}

func (c capgStandIn) link(rest string) string {
	return "https://www.googleapis.com/compute/v1/projects/" + c.ID + "/" + rest
}

func (c capgStandIn) has(rest string) bool {
	return slices.Contains(c.Cloud.Resources(c.ID), "projects/"+c.ID+"/"+rest)
}

func (c capgStandIn) group(zone string) string {
	return c.link("zones/" + zone + "/instanceGroups/shop-apiserver-" + zone)
}

// serve does for each object that is not ready what one reconcile of CAPG's would.
func (c capgStandIn) serve() {
	for kind, provide := range map[string]func(*unstructured.Unstructured) (spec, status string){
		"GCPCluster": c.provideCluster, "GCPMachine": c.provideMachine,
	} {
		var list unstructured.UnstructuredList
		list.SetAPIVersion(capgGroup + "/v1beta1")
		list.SetKind(kind + "List")
		c.Must(c.Client.List(c.Context(), &list, client.InNamespace(c.Namespace)))
		for _, object := range list.Items {
			owned := slices.ContainsFunc(object.GetOwnerReferences(), func(o metav1.OwnerReference) bool { return "GCP"+o.Kind == kind })
			if ready, _, _ := unstructured.NestedBool(object.Object, "status", "ready"); ready || !owned {
				continue
			}
			if spec, status := provide(&object); spec != "" {
				finalizer := strings.ToLower(kind) + "." + capgGroup
				c.Must(c.Client.Patch(c.Context(), &object, mergePatch(`{"metadata":{"finalizers":[%q]},"spec":%s}`, finalizer, spec)))
				c.Must(c.Client.Status().Patch(c.Context(), &object, mergePatch(`{"status":{"ready":true,%s}}`, status)))
			}
		}
	}
}

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(client.Merge.Type(), fmt.Appendf(nil, format, args...))
}

func (c capgStandIn) provideCluster(*unstructured.Unstructured) (spec, status string) {
	if !c.has("global/firewalls/allow-shop-cluster") {
		c.buildNetwork()
		c.buildBalancers()
	}
	rules := c.Cloud.ForwardingRules(c.ID)
	front := rules[max(0, slices.IndexFunc(rules, func(rule *compute.ForwardingRule) bool { return rule.Name == "shop-apiserver" }))]
	router := ""
	if c.has("regions/us-central1/routers/shop-net-router") {
		router = fmt.Sprintf(`"router":%q,`, c.link("regions/us-central1/routers/shop-net-router"))
	}
	return fmt.Sprintf(`{"controlPlaneEndpoint":{"host":%q,"port":443}}`, front.IPAddress),
		fmt.Sprintf(`"failureDomains":{%[1]q:{"controlPlane":true},%[2]q:{"controlPlane":true}},`+
			`"network":{%[3]s"selfLink":%[4]q,"apiServerInstanceGroups":{%[1]q:%[5]q,%[2]q:%[6]q}}`,
			capgZones[0], capgZones[1], router, c.link("global/networks/shop-net"), c.group(capgZones[0]), c.group(capgZones[1]))
}

func (c capgStandIn) buildNetwork() {
	const mark = "capg-cluster-shop"
	network := c.link("global/networks/shop-net")
	if !c.has("global/networks/shop-net") {
		c.made(c.Cloud.AddNetwork(c.ID, &compute.Network{
			Name: "shop-net", Description: mark, Mtu: 1460, AutoCreateSubnetworks: c.auto,
			ForceSendFields: []string{"AutoCreateSubnetworks"},
		}))
		c.made(c.Cloud.AddRouter(c.ID, harness.Region, &compute.Router{
			Name: "shop-net-router", Description: mark, Network: network, Nats: []*compute.RouterNat{{
				Name: "shop-net-nat", NatIpAllocateOption: "AUTO_ONLY",
				SourceSubnetworkIpRangesToNat: "ALL_SUBNETWORKS_ALL_IP_RANGES", MinPortsPerVm: 64,
			}},
		}))
	}
	if !c.auto && !c.has("regions/us-central1/subnetworks/shop-nodes") {
		c.made(c.Cloud.CreateForeignSubnetwork(c.ID, harness.Region, &compute.Subnetwork{
			Name: "shop-nodes", Description: mark, Network: network, IpCidrRange: "10.1.0.0/20", Purpose: "PRIVATE_RFC_1918",
			SecondaryIpRanges: []*compute.SubnetworkSecondaryRange{{RangeName: "pods", IpCidrRange: "10.2.0.0/16"}}, StackType: "IPV4_ONLY",
		}))
	}
	both := []string{"shop-control-plane", "shop-node"}
	for _, rule := range []*compute.Firewall{
		{Name: "allow-shop-healthchecks", Allowed: []*compute.FirewallAllowed{{IPProtocol: "TCP", Ports: []string{"6443"}}},
			SourceRanges: []string{"35.191.0.0/16", "130.211.0.0/22"}, TargetTags: both[:1]},
		{Name: "allow-shop-cluster", Allowed: []*compute.FirewallAllowed{{IPProtocol: "all"}}, SourceTags: both, TargetTags: both},
		{Name: "shop-web", Allowed: []*compute.FirewallAllowed{{IPProtocol: "tcp", Ports: []string{"80", "443"}}},
			TargetTags: []string{"web"}},
		{Name: "shop-egress", Direction: "EGRESS", Denied: []*compute.FirewallDenied{{IPProtocol: "tcp", Ports: []string{"25"}}},
			Priority: 900, TargetTags: []string{"shop"}},
	} {
		rule.Network, rule.Direction = network, cmp.Or(rule.Direction, "INGRESS")
		c.made(c.Cloud.AddFirewall(c.ID, rule))
	}
}

func (c capgStandIn) buildBalancers() {
	for _, zone := range capgZones {
		c.made(c.Cloud.AddInstanceGroup(c.ID, zone, &compute.InstanceGroup{
			Name: "shop-apiserver-" + zone, NamedPorts: []*compute.NamedPort{{Name: "apiserver", Port: 6443}},
		}))
	}
	addService := func(region, scope string, service *compute.BackendService, backend compute.Backend) {
		c.made(c.Cloud.AddHealthCheck(c.ID, region, &compute.HealthCheck{
			Name: service.Name, Type: "HTTPS", CheckIntervalSec: 5, TimeoutSec: 5, HealthyThreshold: 1, UnhealthyThreshold: 6,
			HttpsHealthCheck: &compute.HTTPSHealthCheck{Port: 6443, PortSpecification: "USE_FIXED_PORT", RequestPath: "/readyz"},
		}))
		service.Protocol, service.TimeoutSec, service.HealthChecks = "TCP", 600, []string{c.link(scope + "/healthChecks/" + service.Name)}
		for _, zone := range capgZones {
			backend.Group = c.group(zone)
			service.Backends = append(service.Backends, new(backend))
		}
		c.made(c.Cloud.AddBackendService(c.ID, region, service))
	}
	if c.balancer != "Internal" {
		const name = "shop-apiserver"
		backend := compute.Backend{BalancingMode: "UTILIZATION"}
		if c.balancer == "InternalExternal" {
			backend = compute.Backend{BalancingMode: "CONNECTION", MaxConnections: 1000}
		}
		addService("", "global", &compute.BackendService{Name: name, LoadBalancingScheme: "EXTERNAL", PortName: "apiserver"}, backend)
		c.made(c.Cloud.AddTargetTCPProxy(c.ID, "", &compute.TargetTcpProxy{
			Name: name, ProxyHeader: "NONE", Service: c.link("global/backendServices/" + name),
		}))
		c.made(c.Cloud.CreateForeignAddress(c.ID, "", &compute.Address{Name: name, AddressType: "EXTERNAL", IpVersion: "IPV4"}))
		c.made(c.Cloud.AddForwardingRule(c.ID, "", &compute.ForwardingRule{
			Name: name, IPProtocol: "TCP", LoadBalancingScheme: "EXTERNAL", PortRange: "443-443",
			Target: c.link("global/targetTcpProxies/" + name), IPAddress: c.link("global/addresses/" + name),
		}))
	}
	if c.balancer != "External" {
		const name, scope = "shop-api-internal", "regions/" + harness.Region
		service := &compute.BackendService{Name: name, LoadBalancingScheme: "INTERNAL", Network: c.link("global/networks/shop-net")}
		addService(harness.Region, scope, service, compute.Backend{BalancingMode: "CONNECTION"})
		subnetwork := c.link(scope + "/subnetworks/shop-nodes")
		c.made(c.Cloud.CreateForeignAddress(c.ID, harness.Region, &compute.Address{
			Name: name, AddressType: "INTERNAL", Purpose: "GCE_ENDPOINT", Subnetwork: subnetwork,
		}))
		c.made(c.Cloud.AddForwardingRule(c.ID, harness.Region, &compute.ForwardingRule{
			Name: name, IPProtocol: "TCP", LoadBalancingScheme: "INTERNAL", Ports: []string{"443", "22623"}, Subnetwork: subnetwork,
			BackendService: c.link(scope + "/backendServices/" + name), IPAddress: c.link(scope + "/addresses/" + name),
		}))
	}
}

func (c capgStandIn) provideMachine(object *unstructured.Unstructured) (spec, status string) {
	if !c.has("global/firewalls/allow-shop-cluster") {
		return "", ""
	}
	machine := &clusterv1.Machine{ObjectMeta: c.meta(metav1.GetControllerOf(object).Name)}
	c.Must(c.Get(machine))
	name, zone, role := object.GetName(), cmp.Or(machine.Spec.FailureDomain, capgZones[0]), "node"
	if _, ok := machine.Labels[clusterv1.MachineControlPlaneLabel]; ok {
		role = "control-plane"
	}
	if c.Cloud.Instance(c.ID, zone, name) == nil {
		c.buildVM(name, zone, role)
	}
	return fmt.Sprintf(`{"providerID":"gce://%s/%s/%s"}`, c.ID, zone, name),
		fmt.Sprintf(`"addresses":[{"type":"InternalIP","address":%q}]`, c.Cloud.Instance(c.ID, zone, name).NetworkInterfaces[0].NetworkIP)
}

func (c capgStandIn) buildVM(name, zone, role string) {
	diskType := "zones/" + zone + "/diskTypes/"
	vm := &compute.Instance{
		Name: name, MachineType: "zones/" + zone + "/machineTypes/n2-standard-2", CanIpForward: true,
		Tags:   &compute.Tags{Items: []string{"shop-" + role, "shop"}},
		Labels: map[string]string{"capg-cluster-shop": "owned", "capg-role": role, "team": "sales"},
		Disks: []*compute.AttachedDisk{{Boot: true, AutoDelete: true, InitializeParams: &compute.AttachedDiskInitializeParams{
			DiskType: diskType + "pd-standard", SourceImage: "projects/images/global/images/node",
			Labels: map[string]string{"team": "sales"},
		}}},
		NetworkInterfaces: []*compute.NetworkInterface{{
			Network: c.link("global/networks/shop-net"), Subnetwork: c.link("regions/us-central1/subnetworks/shop-nodes"),
		}},
		ServiceAccounts: []*compute.ServiceAccount{{Email: "default", Scopes: []string{compute.CloudPlatformScope}}},
		Metadata:        &compute.Metadata{Items: []*compute.MetadataItems{{Key: "user-data", Value: new(bootstrapData)}}},
	}
	if c.auto {
		vm.NetworkInterfaces[0].Subnetwork = ""
	}
	if role == "node" {
		vm.Tags.Items = append(vm.Tags.Items, "web")
		vm.NetworkInterfaces[0].AccessConfigs = []*compute.AccessConfig{{Type: "ONE_TO_ONE_NAT", Name: "External NAT"}}
		vm.Metadata.Items = append(vm.Metadata.Items, &compute.MetadataItems{Key: "enable-oslogin", Value: new("TRUE")})
		vm.Disks = append(vm.Disks, &compute.AttachedDisk{
			AutoDelete: true, InitializeParams: &compute.AttachedDiskInitializeParams{DiskType: diskType + "pd-ssd", DiskSizeGb: 30},
		})
	}
	c.made(c.Cloud.CreateForeignVM(c.ID, zone, vm))
	if role == "control-plane" {
		c.Must(c.Cloud.ChangeResource(c.group(zone), "addInstances", &compute.InstanceGroupsAddInstancesRequest{
			Instances: []*compute.InstanceReference{{Instance: c.link("zones/" + zone + "/instances/" + name)}},
		}))
	}
}
