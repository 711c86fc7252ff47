package lint

import (
	"cmp"
	"slices"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/gceactuator/gce-actuator/internal/manifest"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/translate"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// A use is what Cluster API's own objects say about the VMs of a GCEMachine or GCEMachineTemplate.
type use struct {
	// by is the object that refers to ours, or nil if none was read.
	by                *manifest.Document
	vmName, clusterID string
	place             machines.Placement
	noUserData        bool
	hasCluster        bool
}

// machineSpecPaths says where each kind that can refer to ours keeps its Machine's spec.
var machineSpecPaths = map[string]string{
	"Machine":             "spec",
	"MachineSet":          "spec.template.spec",
	"MachineDeployment":   "spec.template.spec",
	"KubeadmControlPlane": "spec.machineTemplate.spec",
}

// usesOf returns one use for each object that refers to doc. If none does, it returns one with what doc itself says.
func usesOf(doc *manifest.Document, all *manifest.Set) []use {
	vmName := func(setName string) string {
		if doc.Kind == "GCEMachineTemplate" {
			return generatedName(setName + "-")
		}
		return nameOf(doc)
	}
	var uses []use
	for _, user := range all.Documents {
		path, known := machineSpecPaths[user.Kind]
		if !known || user.Namespace != doc.Namespace || !refersTo(user, path+".infrastructureRef", doc) {
			continue
		}
		u := use{by: user, vmName: vmName(user.Name)}
		u.noUserData = user.Has(path+".bootstrap.dataSecretName") && user.Text(path+".bootstrap.dataSecretName") == ""
		u.place.FailureDomain = user.Text(path + ".failureDomain")
		u.place.ControlPlane = user.Kind == "KubeadmControlPlane" ||
			user.Has(manifest.Join("metadata.labels", clusterv1.MachineControlPlaneLabel))
		u.setCluster(all, doc.Namespace, cmp.Or(user.Text("spec.clusterName"), clusterOf(user, all)))
		uses = append(uses, u)
	}
	if len(uses) == 0 {
		uses = []use{{vmName: vmName(doc.Name)}}
		uses[0].setCluster(all, doc.Namespace, clusterOf(doc, all))
	}
	return uses
}

// Use is what the documents say about the VMs of one of Cluster API's own objects.
type Use struct {
	// Infrastructure is the GCEMachine or GCEMachineTemplate that it refers to, or nil if that was not read.
	Infrastructure *manifest.Document
	// HasCluster is set if its GCECluster was read, and is valid.
	HasCluster bool
	// VM is nil if the controller would choose among several zones. It is complete only if Infrastructure has no error.
	VM *translate.Input
}

// UseBy follows the references of user, which is one of all's documents.
func UseBy(user *manifest.Document, all *manifest.Set) (found Use) {
	reference := machineSpecPaths[user.Kind] + ".infrastructureRef"
	for _, doc := range all.Documents {
		if doc.GroupKind().Group == infrav1.GroupVersion.Group && doc.Namespace == user.Namespace && refersTo(user, reference, doc) {
			found.Infrastructure = doc // As in kubectl apply, the last one counts.
		}
	}
	if found.Infrastructure == nil {
		return found
	}
	machine, _, _ := decodeGCEMachine(found.Infrastructure)
	for _, u := range usesOf(found.Infrastructure, all) {
		if u.by != user {
			continue
		}
		found.HasCluster = u.hasCluster
		if zones := u.zones(&machine.Spec); len(zones) == 1 && cmp.Or(u.place.FailureDomain, machine.Spec.Zone, zones[0]) != "" {
			vm, _ := u.input(&machine.Spec, zones[0])
			found.VM = &vm
		}
	}
	return found
}

func refersTo(user *manifest.Document, path string, doc *manifest.Document) bool {
	group, _, _ := strings.Cut(cmp.Or(user.Text(path+".apiGroup"), user.Text(path+".apiVersion")), "/")
	return user.Text(path+".name") == doc.Name && user.Text(path+".kind") == doc.Kind && group == doc.GroupKind().Group
}

// clusterOf names the Cluster that doc is labelled with, or whose control plane it is.
func clusterOf(doc *manifest.Document, all *manifest.Set) string {
	i := slices.IndexFunc(all.Documents, func(cluster *manifest.Document) bool {
		return cluster.Kind == clusterv1.ClusterKind && cluster.Namespace == doc.Namespace && refersTo(cluster, "spec.controlPlaneRef", doc)
	})
	if i >= 0 {
		return all.Documents[i].Name
	}
	return doc.Text(manifest.Join("metadata.labels", clusterv1.ClusterNameLabel))
}

// setCluster uses the GCECluster that the Cluster refers to. If the Cluster was not read, it uses the one with the same name.
func (u *use) setCluster(all *manifest.Set, namespace, clusterName string) {
	if clusterName == "" {
		return
	}
	u.clusterID = records.ClusterID(namespace, clusterName)
	name := clusterName
	if cluster := all.Find(clusterv1.GroupVersion.Group, clusterv1.ClusterKind, namespace, clusterName); cluster != nil {
		name = cluster.Text("spec.infrastructureRef.name")
	}
	// The check of an invalid GCECluster reports its faults, which its machines would only repeat.
	doc := all.Find(infrav1.GroupVersion.Group, gceCluster.Kind, namespace, name)
	if doc != nil && len(gceCluster.check(doc, all).Errors()) == 0 {
		u.place.Cluster, u.hasCluster = Cluster(doc), true
		u.place.Cluster.Namespace = cmp.Or(doc.Namespace, namespace)
	}
}

// zones returns the zones among which the controller would choose. It returns one empty zone if there is no choice.
func (u use) zones(machine *infrav1.GCEMachineSpec) []string {
	if u.place.FailureDomain != "" || machine.Zone != "" || len(u.place.Cluster.Zones) == 0 {
		return []string{""}
	}
	return u.place.Cluster.Zones
}
