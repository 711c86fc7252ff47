//go:build conformance

package conformance

import (
	"path"
	"slices"
	"testing"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/test/harness"
)

const (
	global      = " --global"
	probeRanges = "130.211.0.0/22,35.191.0.0/16"
)

// A step makes a resource, and undo deletes it. A step that only changes a resource has no undo.
type step struct{ do, undo string }

func makes(collection, name, scope, flags string) step {
	return step{collection + " create " + name + scope + flags, collection + " delete " + name + scope}
}

// networkSteps make a cluster's network. balancerRanges may reach its API servers.
func networkSteps(balancerRanges string) []step {
	return []step{
		makes("networks", "vpc", "", " --subnet-mode=custom"),
		makes("networks subnets", "nodes", inRegion,
			" --network=vpc --range=10.0.0.0/20 --secondary-range=pods=10.4.0.0/14 --enable-private-ip-google-access"),
		makes("routers", "egress", inRegion, " --network=vpc"),
		makes("routers nats", "nat", " --router=egress"+inRegion,
			" --auto-allocate-nat-external-ips --nat-all-subnet-ip-ranges --enable-dynamic-port-allocation --min-ports-per-vm=64"),
		makes("firewall-rules", "within", "",
			" --network=vpc --allow=all --source-tags=k-control-plane,k-node --source-ranges=10.4.0.0/14"+
				" --target-tags=k-control-plane,k-node"),
		makes("firewall-rules", "api", "",
			" --network=vpc --allow=tcp:6443 --source-ranges="+balancerRanges+" --target-tags=k-control-plane"),
		makes("firewall-rules", "no-mail", "", " --network=vpc --direction=EGRESS --action=DENY --rules=tcp:25,udp --priority=0"+
			" --destination-ranges=0.0.0.0/0 --target-tags=k-node"),
	}
}

// backendSteps make what is behind either proxy. scope is global or inRegion.
func backendSteps(scope, serviceFlags string) []step {
	return []step{
		makes("instance-groups unmanaged", "api", inZone, ""),
		{do: "instance-groups unmanaged set-named-ports api --named-ports=apiserver:6443" + inZone},
		{"health-checks create https api --port=6443 --request-path=/readyz --healthy-threshold=1 --unhealthy-threshold=3" + scope,
			"health-checks delete api" + scope},
		makes("backend-services", "api", scope, " --protocol=TCP --port-name=apiserver --timeout=3600 --health-checks=api"+serviceFlags),
		{do: "backend-services add-backend api --instance-group=api --instance-group-zone=" + harness.Zone +
			" --balancing-mode=CONNECTION --max-connections-per-instance=10000" + scope},
	}
}

// These follow Google's guides to the two load balancers.
var (
	externalCluster = slices.Concat(networkSteps(probeRanges), backendSteps(global, " --load-balancing-scheme=EXTERNAL"), []step{
		makes("target-tcp-proxies", "api", global, " --backend-service=api --proxy-header=NONE"),
		makes("addresses", "api", global, " --ip-version=IPV4"),
		makes("forwarding-rules", "api", global, " --load-balancing-scheme=EXTERNAL --target-tcp-proxy=api --address=api --ports=6443"),
	})
	internalCluster = slices.Concat(networkSteps(probeRanges+",10.0.254.0/23"),
		backendSteps(inRegion, " --load-balancing-scheme=INTERNAL_MANAGED --health-checks-region="+harness.Region), []step{
			makes("networks subnets", "proxies", inRegion,
				" --network=vpc --range=10.0.254.0/23 --purpose=REGIONAL_MANAGED_PROXY --role=ACTIVE"),
			makes("target-tcp-proxies", "api", inRegion,
				" --backend-service=api --proxy-header=NONE --backend-service-region="+harness.Region),
			makes("addresses", "api", inRegion, " --subnet=nodes"),
			makes("forwarding-rules", "api", inRegion, " --load-balancing-scheme=INTERNAL_MANAGED"+
				" --network=vpc --subnet=nodes --address=api"+
				" --ports=6443 --allow-global-access --target-tcp-proxy=api --target-tcp-proxy-region="+harness.Region),
		})
)

func (g gcloud) build(steps []step) {
	g.Helper()
	for _, s := range steps {
		g.run(s.do)
	}
}

// tearDown requires that the project is empty afterwards.
func (g gcloud) tearDown(steps []step) {
	g.Helper()
	for _, s := range slices.Backward(steps) {
		if s.undo != "" {
			g.run(s.undo)
		}
	}
	g.equal("what is left", env.Cloud.Resources(g.project), "[]")
}

func TestClusterWithAnExternalProxy(t *testing.T) {
	t.Parallel()
	g := newGcloud(t)
	g.build(externalCluster)
	rule := read[compute.ForwardingRule](g, "forwarding-rules describe api"+global)
	g.equal("the endpoint", []string{rule.IPAddress, rule.PortRange}, []string{env.Cloud.Addresses(g.project)[0].Address, "6443-6443"})

	g.run("instances create first --machine-type=e2-small --image=linux --image-project=os --subnet=nodes --can-ip-forward" + inZone)
	g.run("instance-groups unmanaged add-instances api --instances=first" + inZone)
	health := read[[]struct {
		Status compute.BackendServiceGroupHealth
	}](g, "backend-services get-health api"+global)[0].Status.HealthStatus[0]
	g.equal("the health", []any{path.Base(health.Instance), health.Port, health.HealthState}, "[first 6443 HEALTHY]")
	g.run("routes create pods --network=vpc --destination-range=192.168.0.0/24 --next-hop-instance=first" +
		" --next-hop-instance-zone=" + harness.Zone)
	g.lists("routes list", "nextHopInstance:first", "pods")
	g.refused("networks delete vpc", "is already being used by")

	g.run("firewall-rules update within --source-ranges= --disabled")
	within := read[compute.Firewall](g, "firewall-rules describe within")
	g.equal("the sources", []any{within.SourceRanges, within.SourceTags, within.Disabled}, "[[] [k-control-plane k-node] true]")
	g.run("target-tcp-proxies update api --proxy-header=PROXY_V1")
	g.equal("the header", env.Cloud.TargetTCPProxies(g.project)[0].ProxyHeader, "PROXY_V1")
	g.run("forwarding-rules update api --update-labels=team=web" + global)
	g.equal("the labels", env.Cloud.ForwardingRules(g.project)[0].Labels, "map[team:web]")

	g.run("routes delete pods")
	g.run("instances delete first" + inZone)
	g.tearDown(externalCluster)
}

func TestClusterWithAnInternalProxy(t *testing.T) {
	t.Parallel()
	g := newGcloud(t)
	g.build(internalCluster)
	rule := read[compute.ForwardingRule](g, "forwarding-rules describe api"+inRegion)
	g.equal("the endpoint", []any{rule.IPAddress, rule.PortRange, rule.AllowGlobalAccess}, "[10.0.0.2 6443-6443 true]")
	g.refused("networks subnets delete proxies"+inRegion, "forwardingRules/api")

	g.run("health-checks update https api --port=443" + inRegion)
	probe := env.Cloud.HealthChecks(g.project)[0].HttpsHealthCheck
	g.equal("the probe", []any{probe.Port, probe.RequestPath}, "[443 /readyz]")
	g.run("routers nats update nat --router=egress --max-ports-per-vm=1024" + inRegion)
	nat := env.Cloud.Routers(g.project)[0].Nats[0]
	g.equal("the NAT's ports", []int64{nat.MinPortsPerVm, nat.MaxPortsPerVm}, "[64 1024]")
	g.run("backend-services update api --timeout=60" + inRegion)
	g.run("backend-services remove-backend api --instance-group=api --instance-group-zone=" + harness.Zone + inRegion)
	service := env.Cloud.BackendServices(g.project)[0]
	g.equal("the timeout and the backends", []any{service.TimeoutSec, service.Backends}, "[60 []]")
	g.tearDown(internalCluster)
}
