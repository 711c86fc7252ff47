package emulator_test

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	compute "google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

func natWith(fields string) string {
	return `"nats":[{"name":"nat","natIpAllocateOption":"AUTO_ONLY","sourceSubnetworkIpRangesToNat":"LIST_OF_SUBNETWORKS",` +
		`"subnetworks":[{"name":"` + nodes + `"}],` + fields + `}]`
}

func backendWith(fields string) string {
	return `"backends":[{"group":"` + group + `",` + fields + `}]`
}

// Each case replaces some fields of a part that is otherwise accepted.
var refusedInserts = map[string][]struct{ fields, words string }{
	vpc: {
		{`"autoCreateSubnetworks":null`, "legacy"},
		{`"IPv4Range":"10.0.0.0/8"`, "legacy"},
		{`"mtu":1299`, "resource.mtu"},
		{`"mtu":8897`, "resource.mtu"},
	},
	proxies: {
		{`"ipCidrRange":"10.1.2.0/23"`, "conflicts with existing range 10.1.0.0/16"},
		{`"ipCidrRange":"10.0.2.0/27"`, "/26 or larger"},
		{`"role":null`, "resource.role"},
	},
	natRouter: {
		{`"network":null`, "Required field 'resource.network'"},
		{natWith(`"name":"Nat"`), "nats[0].name"},
		{natWith(`"natIpAllocateOption":null`), "natIpAllocateOption"},
		{natWith(`"natIpAllocateOption":"MANUAL_ONLY"`), "natIps"},
		{natWith(`"subnetworks":[]`), "needs subnetworks"},
		{natWith(`"sourceSubnetworkIpRangesToNat":"ALL_SUBNETWORKS_ALL_IP_RANGES"`), "no other option takes any"},
		{natWith(`"subnetworks":[{"name":"` + proxies + `"}]`), "purpose REGIONAL_MANAGED_PROXY"},
		{natWith(`"subnetworks":[{"name":"` + nodes + `","sourceIpRangesToNat":["ALL_IP_RANGES","PRIMARY_IP_RANGE"]}]`), "combined"},
		{natWith(`"subnetworks":[{"name":"` + nodes + `","secondaryIpRangeNames":["pods"]}]`), "secondaryIpRangeNames"},
		{natWith(`"subnetworks":[{"name":"` + nodes + `","sourceIpRangesToNat":["LIST_OF_SECONDARY_IP_RANGES"],` +
			`"secondaryIpRangeNames":["x"]}]`), "no such secondary range"},
		{natWith(`"enableDynamicPortAllocation":true,"enableEndpointIndependentMapping":true`), "enableEndpointIndependentMapping"},
		{natWith(`"enableDynamicPortAllocation":true,"minPortsPerVm":100`), "].minPortsPerVm"},
		{natWith(`"enableDynamicPortAllocation":true,"minPortsPerVm":16`), "].minPortsPerVm"},
		{natWith(`"enableDynamicPortAllocation":true,"minPortsPerVm":128,"maxPortsPerVm":128`), "].maxPortsPerVm"},
	},
	probesRule: {
		{`"allowed":[]`, "Exactly one of allowed and denied"},
		{`"denied":[{"IPProtocol":"udp"}]`, "Exactly one of allowed and denied"},
		{`"allowed":[{"IPProtocol":"http"}]`, "allowed[0].IPProtocol"},
		{`"allowed":[{"IPProtocol":"all"},{"IPProtocol":"tcp"}]`, "'all' cannot be combined"},
		{`"allowed":[{"IPProtocol":"icmp","ports":["1"]}]`, "Ports may only"},
		{`"allowed":[{"IPProtocol":"tcp","ports":["80,443"]}]`, "ports[0]"},
		{`"allowed":null,"denied":[{"IPProtocol":"tcp","ports":["1","443-80"]}]`, "denied[0].ports[1]"},
		{`"allowed":[{"IPProtocol":"tcp","ports":["65536"]}]`, "ports[0]"},
		{`"direction":"EGRESS","sourceTags":["a"]`, "egress rule"},
		{`"sourceServiceAccounts":["a@b.iam.gserviceaccount.com"]`, "Service accounts and tags"},
		{`"sourceRanges":["10.0.0.0/33"]`, "sourceRanges[0]"},
		{`"destinationRanges":["::/0"]`, "cannot mix"},
		{`"targetTags":["API"]`, "targetTags[0]"},
		{`"priority":65536`, "resource.priority"},
	},
	podRoute: {
		{`"destRange":"10.1.2.0/24"`, "hides the address space"},
		{`"destRange":"192.168.0.1/24"`, "resource.destRange"},
		{`"nextHopIp":null`, "exactly one next hop"},
		{`"nextHopGateway":"global/gateways/default-internet-gateway"`, "exactly one next hop"},
	},
	group: {
		{`"namedPorts":[{"name":"API","port":1}]`, "namedPorts[0].name"},
		{`"namedPorts":[{"name":"api"}]`, "namedPorts[0].port"},
	},
	globalCheck: {
		{`"timeoutSec":6`, "less than checkIntervalSec"},
		{`"type":"TCP"`, "resource.type"},
		{`"tcpHealthCheck":{}`, "resource.type"},
		{`"unhealthyThreshold":11`, "unhealthyThreshold"},
		{`"healthyThreshold":0`, "resource.healthyThreshold"},
		{`"httpsHealthCheck":{"requestPath":"readyz"}`, "requestPath"},
		{`"httpsHealthCheck":{"port":1,"portSpecification":"USE_SERVING_PORT"}`, "USE_SERVING_PORT"},
	},
	globalService: {
		{`"loadBalancingScheme":"INTERNAL"`, "loadBalancingScheme"},
		{`"healthChecks":[]`, "needs a health check"},
		{`"network":"` + vpc + `"`, "resource.network"},
		{`"protocol":"UDP"`, "resource.protocol"},
		{`"timeoutSec":0`, "resource.timeoutSec"},
		{backendWith(`"balancingMode":"CONNECTION"`), "exactly one capacity"},
		{backendWith(`"balancingMode":"CONNECTION","maxConnections":1,"maxConnectionsPerInstance":1`), "exactly one capacity"},
		{backendWith(`"balancingMode":"RATE","maxRate":1`), "balancingMode"},
		{backendWith(`"capacityScaler":0`), "capacityScaler"},
		{backendWith(`"capacityScaler":0.05`), "capacityScaler"},
		{`"backends":[{"group":"` + group + `"},{"group":"` + group + `"}]`, "distinct group"},
	},
	globalRule: {
		{`"portRange":"6443-6444"`, "exactly one port"},
		{`"portRange":null,"ports":["6443"]`, "exactly one port"},
		{`"IPProtocol":"UDP"`, "IPProtocol"},
		{`"IPAddress":"192.0.2.1"`, "not allocated to the project"},
		{`"loadBalancingScheme":"EXTERNAL_MANAGED"`, "has load balancing scheme EXTERNAL"},
		{`"network":"` + vpc + `"`, "takes no network"},
		{`"networkTier":"STANDARD"`, "networkTier"},
		{`"allowGlobalAccess":true`, "allowGlobalAccess"},
		{`"target":null,"backendService":"` + globalService + `"`, "a proxy load balancer a target"},
	},
	managedService: {
		{`"healthChecks":["` + globalCheck + `"]`, "health check must be in"},
		{`"network":"` + vpc + `"`, "resource.network"},
		{backendWith(`"balancingMode":"UTILIZATION"`), "incompatible balancing mode CONNECTION"},
	},
	regionalProxy: {{`"service":"` + globalService + `"`, "must be in"}},
	managedRule: {
		{`"subnetwork":null,"network":"` + vpc + `"`, "Required field 'resource.subnetwork'"},
		{`"subnetwork":"` + proxies + `"`, "cannot hold forwarding rules"},
		{`"IPAddress":"` + globalAddress + `"`, "specified scope"},
		{`"IPAddress":"10.9.9.9"`, "outside the subnetwork"},
		{`"target":"` + globalProxy + `"`, "must be in"},
	},
	directService: {
		{`"network":null`, "must have a network"},
		{`"portName":"apiserver"`, "portName"},
		{backendWith(`"balancingMode":"UTILIZATION"`), "needs balancing mode CONNECTION"},
		{backendWith(`"maxConnections":1`), "no capacity"},
		{backendWith(`"capacityScaler":1`), "no capacity"},
	},
	directRule: {
		{`"ports":["1","2","3","4","5","6"]`, "At most 5"},
		{`"ports":null,"portRange":"6443"`, "takes no portRange"},
		{`"allPorts":true`, "Only one of"},
		{`"IPProtocol":"UDP"`, "has protocol TCP"},
		{`"IPAddress":"10.0.0.2"`, "already being used"},
		{`"backendService":"` + managedService + `"`, "has load balancing scheme INTERNAL_MANAGED"},
	},
}

func TestRefusedInserts(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		for _, p := range cluster {
			before := f.cloud.Resources(project)
			for _, c := range refusedInserts[p.path] {
				f.mentions(p.path+" with "+c.fields, f.create(p, c.fields), "400 ", c.words)
			}
			f.equal("resources after the refusals", f.cloud.Resources(project), before)
			f.build(p)
		}
	})
}

func TestRefusedChanges(t *testing.T) {
	withCluster(t, func(f fixture) {
		f.equal("network", f.another(vpc, ""), "ok")
		f.ok(f.insert(newVM("a", inCluster)))
		for _, c := range []struct{ path, fields, words string }{
			{vpc, `"description":"x"`, "resource.description"},
			{vpc, `"autoCreateSubnetworks":true`, "resource.autoCreateSubnetworks"},
			{vpc, `"mtu":1500`, "instances/a"},
			{probesRule, `"name":"x"`, "resource.name"},
			{probesRule, `"direction":"EGRESS"`, "resource.direction"},
			{probesRule, `"network":"global/networks/other"`, "resource.network"},
			{probesRule, `"allowed":[],"denied":[{"IPProtocol":"tcp"}]`, "action"},
			{natRouter, `"network":"global/networks/other","nats":[]`, "resource.network"},
			{globalCheck, `"checkIntervalSec":4`, "less than checkIntervalSec"},
			{globalCheck, `"type":"TCP","tcpHealthCheck":{}`, "resource.type"},
			{globalService, `"loadBalancingScheme":"EXTERNAL_MANAGED"`, "resource.loadBalancingScheme"},
			{globalService, `"protocol":"HTTP","backends":[]`, "resource.protocol"},
			{directService, `"network":"global/networks/other"`, "resource.network"},
			{globalRule, `"portRange":"443"`, "resource.portRange"},
			{globalRule, `"IPAddress":"198.18.0.9"`, "resource.IPAddress"},
			{globalRule, `"labels":{"a":"b"}`, "resource.labels"},
			{managedRule, `"allowGlobalAccess":true`, "resource.allowGlobalAccess"},
		} {
			before := f.read(c.path, "*")
			f.mentions(c.path+" with "+c.fields, f.patch(c.path, c.fields), "400 ", c.words)
			f.equal("after the refusal", f.read(c.path, "*"), before)
		}
		const stale = `"fingerprint":"AAAAAAAAAAA="`
		f.mentions("no fingerprint", f.write(http.MethodPatch, globalService, `"timeoutSec":9`), "412 conditionNotMet")
		f.mentions("stale rule", f.write(http.MethodPatch, directRule, stale), "412 conditionNotMet")
		f.mentions("stale ports", f.write(http.MethodPost, group+"/setNamedPorts", stale), "412 conditionNotMet")
		f.mentions("stale labels", f.write(http.MethodPost, globalRule+"/setLabels", ""), "412 conditionNotMet")
	})
}

func TestMethodsThatSetFields(t *testing.T) {
	withCluster(t, func(f fixture) {
		f.equal("service", f.another(globalService, ""), "ok")
		f.equal("proxy", f.another(globalProxy, ""), "ok")
		for _, c := range []struct{ path, method, field, value string }{
			{globalProxy, "setBackendService", "service", `"global/backendServices/other"`},
			{globalProxy, "setProxyHeader", "proxyHeader", `"PROXY_V1"`},
			{globalRule, "setTarget", "target", `"global/targetTcpProxies/other"`},
			{group, "setNamedPorts", "namedPorts", `[{"name":"web","port":80}]`},
		} {
			fields := `"` + c.field + `":` + c.value
			f.equal(c.method, f.write(http.MethodPost, c.path+"/"+c.method, fields), "ok")
			f.equal(c.method, f.read(c.path, c.field), "{"+fields+"}")
		}
		f.equal("the old target", f.remove(globalProxy), "ok")

		f.equal("labelled insert", f.another(directRule, `"labels":{"a":"b"}`), "ok")
		other := here + "forwardingRules/other"
		f.equal("labels of an insert", f.read(other, "labels"), "{}")
		fingerprint := strings.Trim(f.read(other, "labelFingerprint"), "{}")
		f.equal("setLabels", f.write(http.MethodPost, other+"/setLabels", fingerprint+`,"labels":{"a":"b"}`), "ok")
		f.equal("filter", f.read(here+"forwardingRules", "items/name&filter=labels.a%3Db"), `{"items":[{"name":"other"}]}`)
	})
}

func TestAChangeBlocksOthersAndIsCheckedAgain(t *testing.T) {
	withCluster(t, func(f fixture) {
		f.equal("service", f.another(globalService, ""), "ok")
		deletion, _ := f.begin(http.MethodDelete, "global/backendServices/other", "")
		change, _ := f.begin(http.MethodPost, globalProxy+"/setBackendService", `"service":"global/backendServices/other"`)
		f.mentions("second change", f.write(http.MethodPost, globalProxy+"/setProxyHeader", ""), "400 resourceNotReady")
		f.equal("outcomes", []string{f.outcome(deletion, nil), f.outcome(change, nil)}, "[ok RESOURCE_NOT_FOUND]")

		f.cloud.Inject(emulator.Fault{Match: emulator.Match{Method: "*.patch", Name: "probes"}, Effect: emulator.FailOperation, Times: 1})
		f.equal("failed patch", f.patch(probesRule, `"priority":1`), "BACKEND_ERROR")
		f.equal("priority", f.read(probesRule, "priority"), `{"priority":1000}`)
		f.equal("next patch", f.patch(probesRule, `"priority":1`), "ok")
	})
}

func TestNATsOfANetworkAndRegionCannotOverlap(t *testing.T) {
	const all, primaries = "ALL_SUBNETWORKS_ALL_IP_RANGES", "ALL_SUBNETWORKS_ALL_PRIMARY_IP_RANGES"
	option := func(name string) string {
		return natWith(`"subnetworks":null,"sourceSubnetworkIpRangesToNat":"` + name + `"`)
	}
	whole := natWith(`"minPortsPerVm":64`)
	primary := natWith(`"subnetworks":[{"name":"` + nodes + `","sourceIpRangesToNat":["PRIMARY_IP_RANGE"]}]`)
	pods := natWith(`"subnetworks":[{"name":"` + nodes + `","sourceIpRangesToNat":["LIST_OF_SECONDARY_IP_RANGES"],` +
		`"secondaryIpRangeNames":["pods"]}]`)
	for _, c := range []struct {
		first, second string
		fit           bool
	}{
		{option(all), option(all), false}, {option(all), pods, false}, {pods, option(all), false},
		{option(primaries), option(all), false}, {option(primaries), primary, false}, {whole, pods, false}, {pods, pods, false},
		{option(primaries), pods, true}, {primary, pods, true},
	} {
		withFixture(t, emulator.Config{}, func(f fixture) {
			f.build(cluster[:partAt(natRouter)]...)
			router := cluster[partAt(natRouter)]
			f.equal("first", f.create(router, c.first), "ok")
			f.equal("its own patch", f.patch(natRouter, c.first), "ok")
			f.equal(c.first+" with "+c.second, f.another(natRouter, c.second) == "ok", c.fit)
			_, err := f.cloud.AddRouter(project, "europe-west1", &compute.Router{Name: "far", Network: vpc,
				Nats: []*compute.RouterNat{{Name: "nat", NatIpAllocateOption: "AUTO_ONLY", SourceSubnetworkIpRangesToNat: all}}})
			f.equal("another region", err, nil)
		})
	}
}

func TestARegionalProxyNeedsTheOneProxyOnlySubnetwork(t *testing.T) {
	withCluster(t, func(f fixture) {
		f.mentions("second subnetwork", f.another(proxies, `"ipCidrRange":"10.0.4.0/23"`), "already has an active subnetwork")
		f.equal("deletions", []string{f.remove(managedRule), f.remove(proxies)}, "[ok ok]")
		f.mentions("rule", f.another(managedRule, ""), "400 invalid", "active proxy-only subnetwork is required")
	})
}

func TestForwardingRulesShareAndReturnAddresses(t *testing.T) {
	withCluster(t, func(f fixture) {
		f.mentions("same port", f.another(globalRule, ""), "would result in a conflict")
		f.equal("other port", f.another(globalRule, `"portRange":"443","IPAddress":"api"`), "ok")
		f.equal("first rule", f.remove(globalRule), "ok")
		f.equal("users", f.read(globalAddress, "users"), `{"users":["global/forwardingRules/other"]}`)
		f.equal("second rule", f.remove("global/forwardingRules/other"), "ok")
		f.equal("status", f.read(globalAddress, "status,users"), `{"status":"RESERVED"}`)

		at := func(vm *compute.Instance) { vm.NetworkInterfaces[0].NetworkIP = "10.0.0.3" }
		f.equal("a rule's address", f.outcome(f.insert(newVM("a", inCluster, at))), "IP_IN_USE_BY_ANOTHER_RESOURCE")
		f.equal("third rule", f.remove(directRule), "ok")
		f.ok(f.insert(newVM("a", inCluster, at)))
	})
}

func TestAVMIsInOneLoadBalancedGroup(t *testing.T) {
	withCluster(t, func(f fixture) {
		const several = "400 instanceInMultipleLoadBalancedIgs"
		other := path.Dir(group) + "/other"
		backends := func(groups ...string) string {
			return `"backends":[{"group":"` + strings.Join(groups, `"},{"group":"`) + `"}]`
		}
		f.ok(f.insert(newVM("a", inCluster)))
		f.ok(f.insert(newVM("b", inCluster)))
		f.ok(f.insert(newVM("outsider")))
		f.equal("group", f.another(group, ""), "ok")
		f.mentions("another network, while empty", f.join(group, "outsider"), "400 wrongNetwork")
		f.equal("joins", []string{f.join(group, "a"), f.join(other, "a"), f.join(other, "b")}, "[ok ok ok]")
		f.mentions("another network", f.join(other, "outsider"), "400 wrongNetwork")
		f.mentions("both groups", f.patch(directService, backends(group, other)), several)
		f.mentions("one in each service", f.patch(directService, backends(other)), several)
		f.equal("leave", f.write(http.MethodPost, other+"/removeInstances", `"instances":[{"instance":"`+f.get("a").SelfLink+`"}]`), "ok")
		f.equal("disjoint groups", f.patch(directService, backends(group, other)), "ok")
		f.mentions("join", f.join(group, "b"), several)
		f.equal("size", f.read(other, "size,subnetwork"), `{"size":1,"subnetwork":"`+nodes+`"}`)
	})
}

func TestModesOfNetworks(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.build(cluster[0], part{"global/networks/auto", `"autoCreateSubnetworks":true`})
		on := func(network, subnetwork string) *compute.Instance {
			return newVM("a", func(vm *compute.Instance) {
				vm.NetworkInterfaces = []*compute.NetworkInterface{{Network: network, Subnetwork: subnetwork}}
			})
		}
		f.equal("custom mode",
			[]string{f.outcome(f.insert(on(vpc, ""))), f.outcome(f.insert(on(vpc, nodes))), f.outcome(f.insert(on("", nodes)))},
			"[400 invalid 404 notFound 404 notFound]")
		f.ok(f.insert(on("global/networks/auto", "")))
		f.equal("address", f.get("a").NetworkInterfaces[0].NetworkIP, "10.128.0.2")
		f.equal("subnetworks", len(f.cloud.Subnetworks(project)), len(must(f.api.Regions.List(project).Do()).Items))
		f.mentions("a range of auto mode",
			f.another(nodes, `"network":"global/networks/auto","ipCidrRange":"10.255.0.0/24"`), "10.128.0.0/9")
		f.mentions("one subnetwork", f.remove("regions/us-east1/subnetworks/auto"), "400 invalidResourceUsage")
		f.mentions("with a VM", f.remove("global/networks/auto"), "400 resourceInUseByAnotherResource", "instances/a")
		f.ok(f.api.Instances.Delete(project, zone, "a").Do())
		f.equal("without", f.remove("global/networks/auto"), "ok")
		f.equal("left", []int{len(f.cloud.Subnetworks(project)), len(f.cloud.Routes(project))}, "[0 1]")
	})
}

func TestGoogleMakesRoutesOfItsOwn(t *testing.T) {
	withCluster(t, func(f fixture) {
		f.ok(f.api.Subnetworks.ExpandIpCidrRange(project, region, "nodes",
			&compute.SubnetworksExpandIpCidrRangeRequest{IpCidrRange: "10.0.0.0/23"}).Do())
		var routes []string
		for _, route := range must(f.api.Routes.List(project).Do()).Items {
			outcome, _, _ := strings.Cut(f.remove("global/routes/"+route.Name), ":")
			routes = append(routes, route.DestRange+" "+outcome)
		}
		slices.Sort(routes)
		f.equal("deletions", routes,
			"[0.0.0.0/0 ok 10.0.0.0/23 400 badRequest 10.0.2.0/23 400 badRequest 10.1.0.0/16 400 badRequest 192.168.0.0/24 ok]")
	})
}

func TestEachWriteNeedsItsPermissions(t *testing.T) {
	needs := map[string]string{
		vpc: "networks.create", nodes: "subnetworks.create networks.updatePolicy", proxies: "subnetworks.create networks.updatePolicy",
		natRouter: "routers.create networks.updatePolicy", probesRule: "firewalls.create networks.updatePolicy",
		podRoute: "routes.create networks.updatePolicy", group: "instanceGroups.create", globalCheck: "healthChecks.create",
		globalService:   "backendServices.create healthChecks.useReadOnly instanceGroups.use",
		globalProxy:     "targetTcpProxies.create backendServices.use",
		globalAddress:   "globalAddresses.create",
		globalRule:      "globalForwardingRules.create globalAddresses.use targetTcpProxies.use",
		regionalCheck:   "regionHealthChecks.create",
		managedService:  "regionBackendServices.create regionHealthChecks.useReadOnly instanceGroups.use",
		regionalProxy:   "regionTargetTcpProxies.create regionBackendServices.use",
		internalAddress: "addresses.createInternal subnetworks.use",
		managedRule:     "forwardingRules.create subnetworks.use addresses.useInternal regionTargetTcpProxies.use",
		directService:   "regionBackendServices.create regionHealthChecks.useReadOnly instanceGroups.use",
		directRule:      "forwardingRules.create regionBackendServices.use subnetworks.use",
	}
	withFixture(t, emulator.Config{}, func(f fixture) {
		for _, p := range cluster {
			role := []string{"compute.globalOperations.get", "compute.regionOperations.get", "compute.zoneOperations.get"}
			for permission := range strings.FieldsSeq(needs[p.path]) {
				f.cloud.SetRole(project, role)
				f.mentions(p.path, f.create(p, ""), "403 forbidden", "'compute."+permission+"'")
				role = append(role, "compute."+permission)
			}
			f.cloud.SetRole(project, role)
			f.build(p)
		}
		role := []string{"compute.globalOperations.get"}
		for _, permission := range []string{"compute.firewalls.update", "compute.networks.updatePolicy", "compute.firewalls.get"} {
			f.cloud.SetRole(project, role)
			f.mentions("patch", f.write(http.MethodPatch, probesRule, `"priority":1`), "403 forbidden", "'"+permission+"'")
			role = append(role, permission)
		}
	})
}

// These are the calls and filters of k8s.io/cloud-provider-gcp's node and route controllers.
func TestCallsOfTheCloudControllerManager(t *testing.T) {
	withCluster(t, func(f fixture) {
		f.ok(f.insert(newVM("node-a", inCluster, func(vm *compute.Instance) { vm.CanIpForward = true })))
		f.ok(f.insert(newVM("bastion", inCluster)))
		f.equal("zones", len(must(f.api.Zones.List(project).Filter("region eq .*/regions/europe-west1").Do()).Items), 3)
		f.equal("nodes", len(must(f.api.Instances.List(project, zone).Filter("name eq node-.*").Do()).Items), 1)
		f.equal("subnetworks", len(must(f.api.Subnetworks.List(project, region).Filter("network eq .*/vpc$").Do()).Items), 2)
		network := must(f.api.Networks.Get(project, "vpc").Do()).SelfLink

		add := func(n int, vm string) string {
			return f.outcome(f.api.Routes.Insert(project, &compute.Route{
				Name: "kubernetes-" + vm, DestRange: fmt.Sprintf("192.168.%d.0/24", n),
				NextHopInstance: "zones/" + zone + "/instances/" + vm,
				Network:         network, Priority: 1000, Description: "k8s-node-route",
			}).Do())
		}
		f.equal("inserts", []string{add(1, "node-a"), add(1, "node-a"), add(2, "bastion"), add(3, "gone")},
			"[ok 409 alreadyExists ok 404 notFound]")
		f.ok(f.api.Instances.Delete(project, zone, "node-a").Do())
		var found []string
		filter := "(name eq kubernetes-.*) (network eq " + network + ") (description eq k8s-node-route)"
		for _, route := range must(f.api.Routes.List(project).Filter(filter).Do()).Items {
			found = append(found, fmt.Sprint(path.Base(route.NextHopInstance), " ", len(route.Warnings)))
			f.ok(f.api.Routes.Delete(project, route.Name).Do())
		}
		f.equal("next hops and warnings", found, "[bastion 1 node-a 0]")
	})
}

func TestABackendServiceIsCreatedOnlyForAGroupThatLacksOne(t *testing.T) {
	withCluster(t, func(f fixture) {
		get := func() string { return reasonOf(f.api.RegionBackendServices.Get(project, region, "installers").Do()) }
		f.ok(f.insert(newVM("a", inCluster)))
		f.equal("setup", []string{f.join(group, "a"), f.another(group, "")}, "[ok ok]")
		f.equal("with an empty group", get(), "404 notFound")
		f.equal("join", f.join(path.Dir(group)+"/other", "a"), "ok")
		f.equal("with a member", get(), "ok")
	})
}
