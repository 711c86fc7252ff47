package operate

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/api/compute/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/layout"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/test/harness"
)

// withClusters has a cluster read its resources every second.
var withClusters = []string{"--controllers=clusterapi", "--inventory-period=200ms"}

// The GCECluster has another name than its Cluster, as under a ClusterClass.
const clusterManifest = `
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: shop}
spec:
  infrastructureRef: {apiGroup: infrastructure.gce-actuator.dev, kind: GCECluster, name: shop-infra}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: SandboxControlPlane, name: shop}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: SandboxControlPlane
metadata: {name: shop}
---
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCECluster
metadata: {name: shop-infra}
spec: {projectID: $P, region: us-central1, zones: [us-central1-a, us-central1-b], credentialsSecret: {name: gcp-cloud-credentials}, %s}
---
apiVersion: v1
kind: Secret
metadata: {name: bootstrap}
stringData: {value: "#cloud-config", format: cloud-config}
`

const gceMachineManifest = `---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata: {name: %[1]s, labels: {%[2]s}}
spec:
  clusterName: shop
  failureDomain: us-central1-a
  bootstrap: {dataSecretName: bootstrap}
  infrastructureRef: {apiGroup: infrastructure.gce-actuator.dev, kind: GCEMachine, name: %[1]s}
---
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCEMachine
metadata: {name: %[1]s}
spec: {machineType: e2-standard-2, disks: [{boot: true, autoDelete: true, image: node}]}
`

// A cluster is a project with the objects of one Cluster.
type cluster struct {
	project
	manifest string
	infra    *infrav1.GCECluster
}

// cluster describes a cluster whose GCECluster has these further fields.
func (p project) cluster(fields string) cluster {
	return cluster{p, fmt.Sprintf(clusterManifest, fields), &infrav1.GCECluster{ObjectMeta: p.meta("shop-infra")}}
}

func (p project) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: p.Namespace, Name: name}
}

// machine returns the manifest and the name of a machine. The name has the namespace, since all tests share their Nodes.
func (c cluster) machine(name string, controlPlane bool) (manifest, fullName string) {
	labels := ""
	if controlPlane {
		labels = clusterv1.MachineControlPlaneLabel + `: ""`
	}
	return fmt.Sprintf(gceMachineManifest, name+"-"+c.Namespace, labels), name + "-" + c.Namespace
}

func (c cluster) start() cluster {
	c.T.Helper()
	c.apply(c.manifest)
	c.await("Ready", "Ready")
	return c
}

func (c cluster) await(conditionType, reason string, words ...string) {
	c.T.Helper()
	c.Await(c.infra, fmt.Sprintf("%s with the reason %s and %q", conditionType, reason, words), func() bool {
		found := meta.FindStatusCondition(c.infra.Status.Conditions, conditionType)
		return found != nil && found.Reason == reason && found.ObservedGeneration == c.infra.Generation &&
			checkContains(found.Message, words...) == nil
	})
}

func (c cluster) awaitMachine(name, conditionType, reason string) {
	c.T.Helper()
	machine := &infrav1.GCEMachine{ObjectMeta: c.meta(name)}
	c.Await(machine, conditionType+" with the reason "+reason, func() bool {
		found := meta.FindStatusCondition(machine.Status.Conditions, conditionType)
		return found != nil && found.Reason == reason
	})
}

func (c cluster) prefix() string { return layout.Of(c.infra).Prefix() }

// path returns "" for a role that the cluster does not have.
func (c cluster) path(role layout.Role) string {
	c.T.Helper()
	c.Must(c.Get(c.infra))
	if i := slices.IndexFunc(c.infra.Status.Resources, func(r infrav1.ClusterResource) bool { return r.Role == string(role) }); i >= 0 {
		return c.infra.Status.Resources[i].Path
	}
	return ""
}

// startDeletion also deletes the Machines, as a real control plane provider would delete its own.
func (c cluster) startDeletion() {
	c.T.Helper()
	c.Delete(&clusterv1.Cluster{ObjectMeta: c.meta("shop")})
	c.Must(c.Client.DeleteAllOf(c.Context(), &clusterv1.Machine{}, client.InNamespace(c.Namespace)))
}

// addNetwork makes a user's network, with a subnetwork called nodes and a proxy-only one.
func (p project) addNetwork(project string) {
	p.T.Helper()
	_, err := p.Cloud.AddNetwork(project, &compute.Network{Name: "theirs"})
	p.Must(err)
	network := "projects/" + project + "/global/networks/theirs"
	for _, subnetwork := range []*compute.Subnetwork{
		{Name: "nodes", Network: network, IpCidrRange: "10.8.0.0/24"},
		{Name: "proxies", Network: network, IpCidrRange: "10.9.0.0/24", Purpose: "REGIONAL_MANAGED_PROXY", Role: "ACTIVE"},
	} {
		_, err := p.Cloud.CreateForeignSubnetwork(project, harness.Region, subnetwork)
		p.Must(err)
	}
}

func (p project) addRule(name, description, network string, tags ...string) (path string) {
	p.T.Helper()
	_, err := p.Cloud.AddFirewall(p.ID, &compute.Firewall{
		Name: name, Description: description, Network: network, TargetTags: tags, Allowed: []*compute.FirewallAllowed{{IPProtocol: "tcp"}},
	})
	p.Must(err)
	return "projects/" + p.ID + "/global/firewalls/" + name
}

func (p project) awaitWrites(after int, methods ...string) {
	p.T.Helper()
	p.Eventually("the writes", func() error { return checkContains(strings.Join(p.Writes()[after:], " "), methods...) })
}
