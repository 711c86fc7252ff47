package emulator_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	compute "google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

const (
	here = "regions/" + region + "/"

	vpc             = "global/networks/vpc"
	nodes           = here + "subnetworks/nodes"
	proxies         = here + "subnetworks/proxies"
	natRouter       = here + "routers/nat"
	probesRule      = "global/firewalls/probes"
	podRoute        = "global/routes/pods"
	group           = "zones/" + zone + "/instanceGroups/api"
	globalCheck     = "global/healthChecks/api"
	globalService   = "global/backendServices/api"
	globalProxy     = "global/targetTcpProxies/api"
	globalAddress   = "global/addresses/api"
	globalRule      = "global/forwardingRules/api"
	regionalCheck   = here + "healthChecks/api"
	managedService  = here + "backendServices/api"
	regionalProxy   = here + "targetTcpProxies/api"
	internalAddress = here + "addresses/api"
	managedRule     = here + "forwardingRules/api"
	directService   = here + "backendServices/direct"
	directRule      = here + "forwardingRules/direct"

	readyz       = `"type":"HTTPS","httpsHealthCheck":{"port":6443,"requestPath":"/readyz"}`
	proxyBackend = `"protocol":"TCP","portName":"apiserver",` +
		`"backends":[{"group":"` + group + `","balancingMode":"CONNECTION","maxConnections":100}]`
)

// part is a resource's path in the project, and the fields of its insert.
type part struct{ path, fields string }

// cluster is a network with three load balancers, in an order in which it can be made.
var cluster = []part{
	{vpc, `"autoCreateSubnetworks":false`},
	{nodes, `"network":"` + vpc + `","ipCidrRange":"10.0.0.0/24","secondaryIpRanges":[{"rangeName":"pods","ipCidrRange":"10.1.0.0/16"}]`},
	{proxies, `"network":"` + vpc + `","ipCidrRange":"10.0.2.0/23","purpose":"REGIONAL_MANAGED_PROXY","role":"ACTIVE"`},
	{natRouter, `"network":"` + vpc + `","nats":[{"name":"nat","natIpAllocateOption":"AUTO_ONLY",` +
		`"sourceSubnetworkIpRangesToNat":"LIST_OF_SUBNETWORKS","subnetworks":[{"name":"` + nodes + `"}]}]`},
	{probesRule, `"network":"` + vpc + `","allowed":[{"IPProtocol":"tcp","ports":["6443"]}],` +
		`"sourceRanges":["35.191.0.0/16","130.211.0.0/22"],"targetTags":["api"]`},
	{podRoute, `"network":"` + vpc + `","destRange":"192.168.0.0/24","nextHopIp":"10.0.0.9"`},
	{group, `"namedPorts":[{"name":"apiserver","port":6443}]`},
	{globalCheck, readyz},
	{globalService, proxyBackend + `,"healthChecks":["` + globalCheck + `"]`},
	{globalProxy, `"service":"` + globalService + `"`},
	{globalAddress, `"ipVersion":"IPV4"`},
	{globalRule, `"target":"` + globalProxy + `","IPAddress":"` + globalAddress + `","portRange":"6443"`},
	{regionalCheck, readyz},
	{managedService, proxyBackend + `,"loadBalancingScheme":"INTERNAL_MANAGED","healthChecks":["` + regionalCheck + `"]`},
	{regionalProxy, `"service":"` + managedService + `"`},
	{internalAddress, `"addressType":"INTERNAL","subnetwork":"` + nodes + `"`},
	{managedRule, `"loadBalancingScheme":"INTERNAL_MANAGED","target":"` + regionalProxy + `","IPAddress":"` + internalAddress + `",` +
		`"portRange":"6443","subnetwork":"` + nodes + `"`},
	{directService, `"loadBalancingScheme":"INTERNAL","network":"` + vpc + `","healthChecks":["` + regionalCheck + `"],` +
		`"backends":[{"group":"` + group + `"}]`},
	{directRule, `"loadBalancingScheme":"INTERNAL","backendService":"` + directService + `","ports":["6443"],"subnetwork":"` + nodes + `"`},
}

const inProject = "projects/" + project + "/"

// begin sends a write, and returns its operation, or else its refusal as "status reason: message".
func (f fixture) begin(verb, path, fields string) (*compute.Operation, string) {
	if verb != http.MethodDelete {
		fields = "{" + fields + "}"
	}
	status, body := f.send(verb, "/compute/v1/"+inProject+path, fields)
	if status != http.StatusOK {
		var reply struct {
			Error struct {
				Errors []struct{ Reason, Message string }
			}
		}
		f.equal("error reply", json.Unmarshal([]byte(body), &reply), nil)
		return nil, fmt.Sprintf("%d %s: %s", status, reply.Error.Errors[0].Reason, reply.Error.Errors[0].Message)
	}
	op := &compute.Operation{}
	f.equal("operation", json.Unmarshal([]byte(body), op), nil)
	return op, ""
}

// write is begin, and then returns "ok", the refusal, or the code with which the operation failed.
func (f fixture) write(verb, path, fields string) string {
	op, refusal := f.begin(verb, path, fields)
	if op == nil {
		return refusal
	}
	return f.outcome(op, nil)
}

// with returns the part's fields and name, with some fields replaced.
func (p part) with(replaced string) string {
	var fields, others map[string]json.RawMessage
	must(0, json.Unmarshal([]byte(`{"name":"`+path.Base(p.path)+`",`+p.fields+"}"), &fields))
	must(0, json.Unmarshal([]byte("{"+replaced+"}"), &others))
	maps.Copy(fields, others)
	text := must(json.Marshal(fields))
	return string(text[1 : len(text)-1])
}

func partAt(path string) int {
	return slices.IndexFunc(cluster, func(p part) bool { return p.path == path })
}

func (f fixture) create(p part, replaced string) string {
	return f.write(http.MethodPost, path.Dir(p.path), p.with(replaced))
}

// another inserts a copy of a part of the cluster, with some fields replaced.
func (f fixture) another(path, replaced string) string {
	return f.create(cluster[partAt(path)], strings.TrimSuffix(`"name":"other",`+replaced, ","))
}

func (f fixture) build(parts ...part) {
	f.Helper()
	for _, p := range parts {
		if got := f.create(p, ""); got != "ok" {
			f.Fatalf("%s: %s", p.path, got)
		}
	}
}

func (f fixture) remove(path string) string { return f.write(http.MethodDelete, path, "") }

// patch sends the resource's fingerprint too, if it has one.
func (f fixture) patch(path, fields string) string {
	if status, body := f.send(http.MethodGet, "/compute/v1/"+inProject+path+"?fields=fingerprint", ""); status == http.StatusOK {
		fields += "," + strings.Trim(body, "{}")
	}
	return f.write(http.MethodPatch, path, fields)
}

// read returns some fields of a resource, with links cut down to their path in the project.
func (f fixture) read(path, fields string) string {
	_, body := f.send(http.MethodGet, "/compute/v1/"+inProject+path+"?fields="+fields, "")
	return strings.ReplaceAll(body, "https://www.googleapis.com/compute/v1/"+inProject, "")
}

func (f fixture) mentions(what, got string, wanted ...string) {
	f.Helper()
	for _, text := range wanted {
		if !strings.Contains(got, text) {
			f.Errorf("%s: got %s, want it to mention %q", what, got, text)
		}
	}
}

func inCluster(vm *compute.Instance) {
	vm.NetworkInterfaces = []*compute.NetworkInterface{{Network: vpc, Subnetwork: nodes}}
}

func (f fixture) join(group, vm string) string {
	return f.write(http.MethodPost, group+"/addInstances", `"instances":[{"instance":"`+f.get(vm).SelfLink+`"}]`)
}

func withCluster(t *testing.T, test func(f fixture)) {
	t.Helper()
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.build(cluster...)
		test(f)
	})
}

func TestAClusterComesAndGoes(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		var paths []string
		for _, p := range cluster {
			f.mentions("before the insert", f.read(p.path, "name"), "was not found")
			insert := path.Dir(p.path) + "?requestId=" + requestID(len(paths)+1)
			op, refusal := f.begin(http.MethodPost, insert, p.with(`"description":"mine"`))
			if op == nil {
				f.Fatalf("%s: %s", p.path, refusal)
			}
			f.ok(op, nil)
			again, _ := f.begin(http.MethodPost, insert, p.with(""))
			f.equal("repeated request", again.Name, op.Name)
			f.mentions("second insert", f.create(p, ""), "409 alreadyExists")
			f.equal(p.path, f.read(p.path, "description,id"), fmt.Sprintf(`{"description":"mine","id":"%d"}`, op.TargetId))
			f.mentions("list", f.read(path.Dir(p.path), "items/selfLink"), `"`+p.path+`"`)
			paths = append(paths, inProject+p.path)
		}
		f.equal("resources", f.cloud.Resources(project), slices.Sorted(slices.Values(paths)))
		f.equal("projects", f.cloud.Projects(), []string{project})
		for _, p := range slices.Backward(cluster) {
			target := p.path
			if p.path != group {
				target = path.Dir(p.path) + "/" + strings.Split(f.read(p.path, "id"), `"`)[3]
			}
			f.equal("deleting "+p.path, f.remove(target), "ok")
		}
		f.equal("resources at the end", f.cloud.Resources(project), "[]")
		f.equal("routes at the end", len(f.cloud.Routes(project)), 0)
	})
}

func TestDefaultsAreFilledIn(t *testing.T) {
	withCluster(t, func(f fixture) {
		for _, c := range []struct{ path, fields, want string }{
			{vpc, "mtu,routingConfig,subnetworks",
				`{"routingConfig":{"bgpBestPathSelectionMode":"LEGACY","routingMode":"REGIONAL"},` +
					`"subnetworks":["` + nodes + `","` + proxies + `"]}`},
			{probesRule, "direction,disabled,priority,network",
				`{"direction":"INGRESS","disabled":false,"network":"` + vpc + `","priority":1000}`},
			{natRouter, "nats(type,subnetworks)",
				`{"nats":[{"subnetworks":[{"name":"` + nodes + `","sourceIpRangesToNat":["ALL_IP_RANGES"]}],"type":"PUBLIC"}]}`},
			{globalCheck, "checkIntervalSec,unhealthyThreshold,httpsHealthCheck/proxyHeader",
				`{"checkIntervalSec":5,"httpsHealthCheck":{"proxyHeader":"NONE"},"unhealthyThreshold":2}`},
			{globalService, "backends/capacityScaler,loadBalancingScheme,timeoutSec",
				`{"backends":[{"capacityScaler":1}],"loadBalancingScheme":"EXTERNAL","timeoutSec":30}`},
			{globalProxy, "proxyHeader,region", `{"proxyHeader":"NONE"}`},
			{globalRule, "IPAddress,IPProtocol,portRange", `{"IPAddress":"198.18.0.2","IPProtocol":"TCP","portRange":"6443-6443"}`},
			{globalAddress, "address,status,users", `{"address":"198.18.0.2","status":"IN_USE","users":["` + globalRule + `"]}`},
			{managedRule, "IPAddress,network", `{"IPAddress":"10.0.0.2","network":"` + vpc + `"}`},
			{directRule, "IPAddress", `{"IPAddress":"10.0.0.3"}`},
		} {
			f.equal(c.path, f.read(c.path, c.fields), c.want)
		}
	})
}

func TestWhatIsReferredToCannotBeDeleted(t *testing.T) {
	withCluster(t, func(f fixture) {
		held := func(path, holder string) {
			f.Helper()
			f.mentions(path, f.remove(path), "400 resourceInUseByAnotherResource", "used by '"+inProject+holder+"'")
		}
		for path, holder := range map[string]string{
			globalProxy: globalRule, globalAddress: globalRule, globalService: globalProxy, globalCheck: globalService,
			group:         globalService,
			regionalProxy: managedRule, internalAddress: managedRule, proxies: managedRule, managedService: regionalProxy,
			regionalCheck: managedService, directService: directRule,
		} {
			held(path, holder)
		}
		f.ok(f.insert(newVM("a", inCluster)))
		f.equal("join", f.join(group, "a"), "ok")
		for _, step := range [][]string{
			{vpc, managedRule, directRule, directService}, {"", globalRule, globalProxy, globalService, regionalProxy, managedService},
			{nodes, internalAddress, "zones/" + zone + "/instances/a"}, {vpc, group, probesRule}, {nodes, natRouter},
			{vpc, podRoute, nodes, proxies}, {"", vpc},
		} {
			for _, holder := range step[1:] {
				if step[0] != "" {
					held(step[0], holder)
				}
				f.equal("deleting "+holder, f.remove(holder), "ok")
			}
		}
	})
}

func TestAReferentMustExistAndBeReady(t *testing.T) {
	for holder, referents := range map[string][]string{
		natRouter: {nodes, vpc}, probesRule: {vpc}, podRoute: {vpc}, globalService: {group, globalCheck}, globalProxy: {globalService},
		globalRule: {globalProxy, globalAddress}, managedRule: {internalAddress, regionalProxy, nodes}, directService: {vpc},
		directRule: {directService},
	} {
		for _, referent := range referents {
			withFixture(t, emulator.Config{}, func(f fixture) {
				f.build(cluster[:partAt(holder)]...)
				f.equal("remove", f.cloud.Remove(inProject+referent), nil)
				f.mentions(holder, f.create(cluster[partAt(holder)], ""), "404 notFound", referent)
			})
		}
	}
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.mentions("a rule in no network", f.create(cluster[partAt(probesRule)], ""), "404 notFound", vpc)
		f.begin(http.MethodPost, "global/networks", cluster[0].with(""))
		for _, early := range []string{nodes, probesRule, natRouter} {
			f.mentions(early, f.create(cluster[partAt(early)], ""), "400 resourceNotReady")
		}
	})
}

func TestPatchesMerge(t *testing.T) {
	withCluster(t, func(f fixture) {
		for _, c := range []struct{ path, patch, fields, want string }{
			{probesRule, `"allowed":[{"IPProtocol":"icmp"}],"priority":0`, "allowed,priority,targetTags",
				`{"allowed":[{"IPProtocol":"icmp"}],"priority":0,"targetTags":["api"]}`},
			{probesRule, `"sourceTags":["a"],"sourceRanges":[],"targetTags":null`, "priority,sourceRanges,sourceTags,targetTags",
				`{"priority":0,"sourceTags":["a"]}`},
			{probesRule, `"sourceTags":[]`, "sourceRanges", `{"sourceRanges":["0.0.0.0/0"]}`},
			{globalCheck, `"httpsHealthCheck":{"port":443}`, "httpsHealthCheck(port,requestPath)",
				`{"httpsHealthCheck":{"port":443,"requestPath":"/readyz"}}`},
			{globalCheck, `"type":"TCP","httpsHealthCheck":null,"tcpHealthCheck":{}`, "httpsHealthCheck,tcpHealthCheck/port",
				`{"tcpHealthCheck":{"port":80}}`},
			{globalService, `"backends":[]`, "backends,portName", `{"portName":"apiserver"}`},
			{natRouter, `"nats":[]`, "nats,name", `{"name":"nat"}`},
			{vpc, `"mtu":8896`, "mtu,subnetworks", `{"mtu":8896,"subnetworks":["` + nodes + `","` + proxies + `"]}`},
			{directRule, `"allowGlobalAccess":true`, "IPAddress,allowGlobalAccess", `{"IPAddress":"10.0.0.3","allowGlobalAccess":true}`},
		} {
			identity := f.read(c.path, "id,creationTimestamp,selfLink")
			f.equal(c.patch, f.patch(c.path, c.patch), "ok")
			f.equal(c.patch, f.read(c.path, c.fields), c.want)
			f.equal("identity", f.read(c.path, "id,creationTimestamp,selfLink"), identity)
		}
		f.equal("update", f.write(http.MethodPut, probesRule, cluster[partAt(probesRule)].with("")), "ok")
		f.equal("after the update", f.read(probesRule, "priority"), `{"priority":1000}`)
	})
}

func TestBackendHealth(t *testing.T) {
	withCluster(t, func(f fixture) {
		for _, name := range []string{"a", "b", "c"} {
			f.ok(f.insert(newVM(name, inCluster)))
			f.equal("join", f.join(group, name), "ok")
		}
		f.equal("set", f.cloud.SetBackendHealth(project, zone, "b", false), nil)
		f.equal("stop", f.cloud.StopVM(project, zone, "c"), nil)
		var states []string
		request := &compute.ResourceGroupReference{Group: group}
		for _, status := range must(f.api.BackendServices.GetHealth(project, "api", request).Do()).HealthStatus {
			states = append(states, fmt.Sprint(path.Base(status.Instance), ":", status.Port, " ", status.HealthState))
		}
		f.equal("health", states, "[a:6443 HEALTHY b:6443 UNHEALTHY c:6443 UNHEALTHY]")
		f.equal("members", f.cloud.InstanceGroups(project)[0].Members[2], f.get("c").SelfLink)
		f.equal("leave", f.patch(managedService, `"backends":[]`), "ok")
		f.equal("no backend", reasonOf(f.api.RegionBackendServices.GetHealth(project, region, "api", request).Do()), "400 invalid")
	})
}

func TestAnotherUserChangesTheProject(t *testing.T) {
	withCluster(t, func(f fixture) {
		writes := len(f.cloud.Writes(project))
		must(f.cloud.AddNetwork("host", &compute.Network{Name: "shared"}))
		must(f.cloud.AddFirewall(project,
			&compute.Firewall{Name: "k8s-fw", Network: vpc, Allowed: []*compute.FirewallAllowed{{IPProtocol: "tcp"}}}))
		f.equal("patch", f.cloud.ChangeResource(inProject+probesRule, "patch", &compute.Firewall{Disabled: true}), nil)
		f.equal("ports", f.cloud.ChangeResource(inProject+group, "setNamedPorts", &compute.InstanceGroupsSetNamedPortsRequest{}), nil)
		f.cloud.Firewalls(project)[1].Disabled = false
		rules := f.cloud.Firewalls(project)
		f.equal("rules", []any{rules[0].Name, rules[1].Disabled}, "[k8s-fw true]")
		f.equal("named ports", f.cloud.InstanceGroups(project)[0].NamedPorts, "[]")
		f.equal("projects", f.cloud.Projects(), []string{project, "host"})
		f.equal("writes", len(f.cloud.Writes(project)), writes)
	})
}
