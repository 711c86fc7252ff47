package simulation

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// This file holds what users and Cluster API's own controllers do to clusters.

// Two of the clusters have the same name.
var clusterKeys = []client.ObjectKey{
	{Namespace: namespace, Name: "shop"}, {Namespace: "staging", Name: "shop"}, {Namespace: namespace, Name: "mill"},
}

const core = "cluster api"

// clusterSpec returns the spec of a cluster with a VPC of its own, or else in the shared network.
func clusterSpec(vpc bool, balancer infrav1.LoadBalancerType) infrav1.GCEClusterSpec {
	spec := infrav1.GCEClusterSpec{ProjectID: project, Region: region, Zones: []string{zoneA}}
	spec.ControlPlaneLoadBalancer.Type = balancer
	if vpc {
		spec.VPC = &infrav1.VPC{Subnetworks: []infrav1.Subnetwork{{Name: "nodes", IPCIDRRange: "10.0.0.0/20"}}}
	} else {
		spec.Network = infrav1.NetworkReference{Network: "shared", Subnetwork: "shared-nodes"}
	}
	if !vpc && balancer == infrav1.InternalLoadBalancer {
		spec.ControlPlaneLoadBalancer.ProxyRange = sharedProxyRange
	}
	if balancer == infrav1.NoLoadBalancer {
		spec.ControlPlaneEndpoint = clusterv1.APIEndpoint{Host: "192.0.2.1", Port: 6443}
	}
	return spec
}

func userRule(name, port string) infrav1.FirewallRule {
	return infrav1.FirewallRule{
		Name: name, SourceRanges: []string{"203.0.113.0/24"},
		Protocols: []infrav1.FirewallProtocol{{Protocol: "tcp", Ports: []string{port}}},
	}
}

func (c *trackedCluster) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: c.key.Namespace, Name: name}
}

func (c *trackedCluster) blank() *infrav1.GCECluster {
	return &infrav1.GCECluster{ObjectMeta: c.meta(c.key.Name)}
}

func (c *trackedCluster) owner() *clusterv1.Cluster {
	return &clusterv1.Cluster{ObjectMeta: c.meta(c.key.Name)}
}

// cleanManifest is the file that the user keeps, with nothing that a controller has added.
func (c *trackedCluster) cleanManifest() *infrav1.GCECluster {
	object := c.blank()
	object.Spec = *c.manifest.DeepCopy()
	return object
}

func (c *trackedCluster) secret() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: c.meta(c.id), Data: map[string][]byte{
		credentials.Key: credentialsFile(c.account()), "value": []byte("#!/bin/sh"),
	}}
}

func briefSpec(spec infrav1.GCEClusterSpec) string {
	spec.ProjectID, spec.Region, spec.CredentialsSecret = "", "", nil
	text, _ := json.Marshal(spec)
	return string(text)
}

// planCluster returns a cluster that does not exist yet.
func (w *world) planCluster(key client.ObjectKey, spec infrav1.GCEClusterSpec) *trackedCluster {
	w.mu.Lock()
	defer w.mu.Unlock()
	c := &trackedCluster{key: key, id: fmt.Sprint("c", len(w.clusters)+1), manifest: spec, becameReadyAt: map[string]time.Time{}}
	c.manifest.CredentialsSecret = &infrav1.LocalReference{Name: c.id}
	return c
}

func (w *world) createCluster(c *trackedCluster) *trackedCluster {
	w.locked(func() {
		w.clusters = append(w.clusters, c)
		w.logLocked(user, "creates %s with prefix %s: %s", c, c.prefix(), briefSpec(c.manifest))
	})
	owner := c.owner()
	owner.Finalizers, owner.Spec.InfrastructureRef = []string{clusterv1.ClusterFinalizer}, infrastructure("GCECluster", c.key.Name)
	for _, object := range []client.Object{c.secret(), c.cleanManifest(), owner} {
		w.must(w.kube.Create(w.ctx, object))
	}
	return c
}

// livingClusters returns those whose Cluster exists.
func (w *world) livingClusters() []*trackedCluster {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.clusters), func(c *trackedCluster) bool { return c.ended })
}

func (w *world) exportCluster(c *trackedCluster) *infrav1.GCECluster {
	w.mu.Lock()
	defer w.mu.Unlock()
	return c.object().DeepCopy()
}

// editCluster is kubectl apply, which leaves the endpoint that the controller has filled in.
func (w *world) editCluster(c *trackedCluster, edit func(*infrav1.GCEClusterSpec)) {
	w.locked(func() {
		c.manifest = *c.manifest.DeepCopy()
		edit(&c.manifest)
		w.logLocked(user, "edits %s: %s", c, briefSpec(c.manifest))
	})
	object := c.blank()
	w.update(object, func() {
		endpoint := object.Spec.ControlPlaneEndpoint
		object.Spec = *c.manifest.DeepCopy()
		object.Spec.ControlPlaneEndpoint = endpoint
	})
}

func (w *world) pauseCluster(c *trackedCluster, paused bool) {
	w.log(user, "sets paused of %s to %v", c, paused)
	owner := c.owner()
	w.update(owner, func() { owner.Spec.Paused = &paused })
}

// takeManifest makes a file's spec the one that the user goes on with.
func (w *world) takeManifest(c *trackedCluster, how string, file *infrav1.GCECluster) {
	w.locked(func() {
		endpoint := c.manifest.ControlPlaneEndpoint
		c.manifest = *file.Spec.DeepCopy()
		c.manifest.ControlPlaneEndpoint = endpoint
		w.logLocked(user, "%s %s, with a record of %d bytes: %s", how, c, len(file.Annotations[recordKey]), briefSpec(file.Spec))
	})
}

// replaceCluster is kubectl replace: the UID and the status stay, and the rest comes from the file.
func (w *world) replaceCluster(c *trackedCluster, file *infrav1.GCECluster) {
	w.takeManifest(c, "replaces", file)
	file.ResourceVersion = ""
	w.must(w.kube.Update(w.ctx, file))
}

// restoreCluster creates the GCECluster again from a backup, with a new UID and no status.
func (w *world) restoreCluster(c *trackedCluster, backup *infrav1.GCECluster) {
	w.takeManifest(c, "restores", backup)
	w.locked(func() { c.restoring = true })
	w.must(w.store.Remove(user, backup))
	w.must(w.kube.Create(w.ctx, backup))
	w.locked(func() { c.restoring = false })
}

// moveCluster is clusterctl move, as far as the GCECluster goes.
func (w *world) moveCluster(c *trackedCluster, takes time.Duration) {
	w.pauseCluster(c, true)
	w.sleep(takes)
	w.restoreCluster(c, w.exportCluster(c))
	w.sleep(takes)
	w.pauseCluster(c, false)
}

func (w *world) addControlPlaneMachine(c *trackedCluster, zone string) {
	var name string
	w.locked(func() {
		c.machinesMade++
		name = fmt.Sprint(c.id, "-master-", c.machinesMade)
		w.logLocked(user, "creates machine %s in %s", name, zone)
	})
	owner := &clusterv1.Machine{ObjectMeta: c.meta(name), Spec: clusterv1.MachineSpec{
		ClusterName: c.key.Name, InfrastructureRef: infrastructure("GCEMachine", name), FailureDomain: zone,
		Bootstrap: clusterv1.Bootstrap{DataSecretName: &c.id},
	}}
	owner.Labels = map[string]string{clusterv1.MachineControlPlaneLabel: ""}
	machine := &infrav1.GCEMachine{ObjectMeta: c.meta(name)}
	machine.Labels, machine.OwnerReferences = map[string]string{clusterv1.ClusterNameLabel: c.key.Name}, ownedBy("Machine", name)
	const format = `{"machineType":%q,"disks":[{"boot":true,"autoDelete":true,"image":%q}]}`
	spec, _ := gcpprovider.Parse(fmt.Appendf(nil, format, usualType, image), nil)
	machine.Spec.InstanceSpec = spec.InstanceSpec
	w.must(w.kube.Create(w.ctx, owner))
	w.must(w.kube.Create(w.ctx, machine))
}

func (w *world) machinesOf(c *trackedCluster) []infrav1.GCEMachine {
	var list infrav1.GCEMachineList
	_ = w.kube.List(w.ctx, &list, client.InNamespace(c.key.Namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: c.key.Name})
	return list.Items
}

// deleteCluster deletes the Cluster, whose GCECluster goes after the machines. If machinesAfter is set, the GCECluster is deleted
// at once, as by kubectl delete -f, and the machines only after that time, as if they were being drained.
func (w *world) deleteCluster(c *trackedCluster, machinesAfter time.Duration) {
	w.locked(func() {
		c.deletedAt, c.machinesDueAt = time.Now(), time.Now().Add(machinesAfter)
		w.logLocked(user, "deletes %s, and its machines after %v", c, machinesAfter)
	})
	w.must(w.kube.Delete(w.ctx, c.owner()))
	if machinesAfter > 0 {
		w.must(w.kube.Delete(w.ctx, c.blank()))
	}
	w.after(machinesAfter, func() { w.playCore(c) })
}

// playCore does for a cluster what Cluster API's own controllers would.
func (w *world) playCore(c *trackedCluster) {
	var seen trackedCluster
	w.locked(func() { seen = *c })
	object, owner := c.blank(), c.owner()
	if seen.ended {
		return
	}
	w.update(object, func() {
		object.OwnerReferences, object.Labels = ownedBy("Cluster", c.key.Name), map[string]string{clusterv1.ClusterNameLabel: c.key.Name}
	})
	if endpoint := object.Spec.ControlPlaneEndpoint; object.Status.Initialization.Provisioned && endpoint.Host != "" {
		if seen.endpoint == "" {
			w.locked(func() { c.endpoint = endpoint.Host })
			w.update(owner, func() { owner.Spec.ControlPlaneEndpoint = endpoint })
		}
		w.updateStatus(owner, func() {
			owner.Status.Initialization.InfrastructureProvisioned, owner.Status.FailureDomains = new(true), object.Status.FailureDomains
		})
	}
	if !seen.deleted() || time.Now().Before(seen.machinesDueAt) {
		return
	}
	machines := w.machinesOf(c)
	for i := range machines {
		_ = w.kube.Delete(w.ctx, &machines[i])
	}
	switch {
	case len(machines) > 0:
	case !seen.gone():
		_ = w.kube.Delete(w.ctx, c.blank())
	default:
		w.update(owner, func() { owner.Finalizers = nil })
		w.locked(func() {
			c.ended = true
			w.logLocked(core, "lets %s go", c)
		})
	}
}
