package clusterapi

import (
	"slices"
	"strings"
	"testing"

	"google.golang.org/api/compute/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/layout"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// In these tests the user makes a mistake, and the running cluster must not suffer for it.

func sshRule(name string, sources ...string) infrav1.FirewallRule {
	return infrav1.FirewallRule{
		Name: name, Protocols: []infrav1.FirewallProtocol{{Protocol: "tcp", Ports: []string{"22"}}}, SourceRanges: sources,
	}
}

func (f *fixture) setRules(rules ...infrav1.FirewallRule) {
	f.T.Helper()
	f.Edit(f.infra, func() { f.infra.Spec.Firewall.Rules = rules })
}

// requireRepairs deletes a built-in rule, and waits for it to come back. The controller has been through several rounds by then.
func (f *fixture) requireRepairs() {
	f.T.Helper()
	f.Must(f.Cloud.DeleteResource(f.pathOf(layout.ClusterRule)))
	f.until("the rule to be made again", func() bool { return f.rule("cluster") != nil })
}

func TestARuleStaysUntilItsReplacementIsInPlace(t *testing.T) {
	t.Parallel()
	p := env.Project(t, quickReads)
	f := startCluster(p, building(p, ""), func(spec *infrav1.GCEClusterSpec) {
		spec.Firewall.Rules = []infrav1.FirewallRule{sshRule("old", "203.0.113.0/24")}
	})
	f.setRules(sshRule("new", "10.0.0/8"))
	f.awaitCluster(infrav1.FirewallReady, "InvalidSpec", "firewall/new", "sourceRanges[0]")
	f.requireRepairs()

	denial := f.Inject(emulator.Deny(emulator.Match{Method: "firewalls.insert"}, "compute.firewalls.create"))
	f.setRules(sshRule("new", "10.0.0.0/8"))
	f.awaitCluster(infrav1.FirewallReady, "PermissionDenied")
	f.AwaitHits(denial, 3)
	if f.rule("old") == nil {
		t.Fatal("the old rule has gone, and the new one is not there")
	}
	f.Cloud.Clear(denial)
	f.until("the swap", func() bool { return f.rule("old") == nil && f.rule("new") != nil })
}

func TestARangeThatIsRefusedDoesNotReachTheRules(t *testing.T) {
	t.Parallel()
	p := env.Project(t, quickReads)
	f := startCluster(p, building(p, infrav1.InternalLoadBalancer))
	f.Edit(f.infra, func() { f.infra.Spec.ControlPlaneLoadBalancer.ProxyRange = "10.0.100.0/23" })
	f.awaitCluster(infrav1.NetworkReady, "InvalidSpec", "proxyRange")
	f.awaitCluster(infrav1.FirewallReady, "Updating", "Waiting for subnetwork/proxies")
	f.requireRepairs()
	if sources := f.rule("apiserver").SourceRanges; !slices.Contains(sources, "10.0.254.0/23") {
		t.Errorf("the proxies are locked out by %v", sources)
	}

	f.Edit(f.infra, func() { f.infra.Spec.ControlPlaneLoadBalancer.ProxyRange = "10.0.252.0/22" })
	f.until("the grown range", func() bool { return slices.Contains(f.rule("apiserver").SourceRanges, "10.0.252.0/22") })
}

func TestTwoClustersCannotAdoptOneResource(t *testing.T) {
	t.Parallel()
	p := env.Project(t)
	_, err := p.Cloud.AddNetwork(p.ID, &compute.Network{Name: "theirs"})
	p.Must(err)
	first := startCluster(p, building(p, infrav1.NoLoadBalancer), func(spec *infrav1.GCEClusterSpec) {
		spec.AdoptExisting, spec.ResourceNames = true, []infrav1.ResourceName{{Role: string(layout.Network), Name: "theirs"}}
	})
	made := p.Cloud.Resources(p.ID)

	copied := &fixture{Project: p, infra: &infrav1.GCECluster{ObjectMeta: first.meta("copy"), Spec: first.infra.Spec}}
	copied.cluster = &clusterv1.Cluster{ObjectMeta: first.meta("copy")}
	copied.cluster.Spec.InfrastructureRef = infraRef("GCECluster", "copy")
	p.Create(copied.infra, copied.cluster)
	copied.awaitCluster("Ready", "ResourceConflict", "belongs to GCECluster "+p.Namespace+"/"+clusterName)
	copied.deleteCluster()
	first.requireResources(made...)
}

func TestAnEndpointThatIsRemovedComesBackWithItsPort(t *testing.T) {
	t.Parallel()
	p := env.Project(t)
	f := startCluster(p, building(p, ""), func(spec *infrav1.GCEClusterSpec) { spec.ControlPlaneEndpoint.Port = 443 })
	f.Edit(f.infra, func() { f.infra.Spec.ControlPlaneEndpoint = clusterv1.APIEndpoint{} })
	f.Await(f.infra, "a host", func() bool { return f.infra.Spec.ControlPlaneEndpoint.Host != "" })
	if got := f.infra.Spec.ControlPlaneEndpoint; got != f.cluster.Spec.ControlPlaneEndpoint || got.Port != 443 {
		t.Errorf("the endpoint is %v, and the Cluster's %v", got, f.cluster.Spec.ControlPlaneEndpoint)
	}
}

func TestAGCEClusterThatIsDeletedByAccidentIsRepairedAndCanBeKept(t *testing.T) {
	t.Parallel()
	p := env.Project(t, quickReads)
	f := startCluster(p, building(p, ""))
	f.startControlPlaneMachine("master", "us-central1-a")
	f.Delete(f.infra)
	f.awaitCluster("Ready", "WaitingForMachineDeletion", "To keep the cluster")
	f.requireRepairs()
	f.Await(f.infra, "the end of the insert", func() bool { return !strings.Contains(f.infra.Annotations[records.Annotation], "Intended") })

	writes, saved := f.Writes(), f.infra.DeepCopy()
	saved.ResourceVersion = ""
	f.Edit(f.infra, func() { metav1.SetMetaDataAnnotation(&f.infra.ObjectMeta, clusterv1.ManagedByAnnotation, "nobody") })
	f.AwaitGone(f.infra)
	f.Create(saved)
	f.awaitCluster("Ready", "Ready")
	f.requireWrites(writes...)
	f.deleteCluster()
	f.requireResources()
}

func TestANATOfTheUsersIsNeverReplaced(t *testing.T) {
	t.Parallel()
	p := env.Project(t, quickReads)
	f := startCluster(p, building(p, ""))
	f.Must(f.Cloud.ChangeResource(f.pathOf(layout.Router), "patch", &compute.Router{Nats: []*compute.RouterNat{{
		Name: "mine", NatIpAllocateOption: "AUTO_ONLY", SourceSubnetworkIpRangesToNat: "ALL_SUBNETWORKS_ALL_PRIMARY_IP_RANGES",
	}}}))
	f.awaitCluster(infrav1.NetworkReady, "ResourceConflict", `"mine"`)
	if nats := f.Cloud.Routers(f.ID)[0].Nats; len(nats) != 1 || nats[0].Name != "mine" {
		t.Errorf("the router has %+v", nats)
	}
}

func TestAnInternalLoadBalancerCannotChangeNetworks(t *testing.T) {
	t.Parallel()
	f := describeCluster(env.EmptyProject(t))
	f.infra.Spec.ProjectID, f.infra.Spec.ControlPlaneLoadBalancer.Type = f.ID, infrav1.InternalLoadBalancer
	f.Create(f.infra)
	edited := f.infra.DeepCopy()
	edited.Spec.Network.Subnetwork = "another"
	err := f.Client.Patch(f.Context(), edited, client.MergeFrom(f.infra))
	if err == nil || !strings.Contains(err.Error(), "cannot change networks") {
		t.Errorf("the edit gave %v", err)
	}
}
