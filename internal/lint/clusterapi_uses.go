package lint

import (
	"cmp"
	"slices"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/gceactuator/gce-actuator/internal/manifest"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// A use is what Cluster API's own objects say about the VMs of a GCEMachine or GCEMachineTemplate.
type use struct {
	// by is the kind of the object that refers to ours, or empty if none was read.
	by                string
	vmName, clusterID string
	place             machines.Placement
	noUserData        bool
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
		u := use{by: user.Kind, vmName: vmName(user.Name)}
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
		u.place.Cluster = Cluster(doc)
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
