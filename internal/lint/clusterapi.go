package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gceactuator/gce-actuator/internal/manifest"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/layout"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/translate"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

func checkGCECluster(doc *manifest.Document, _ *manifest.Set) gcpprovider.Findings {
	var cluster infrav1.GCECluster
	found := doc.Decode(&cluster)
	return append(found, manifest.Rebase(checkClusterSpec(cluster.Spec), "spec", "metadata")...)
}

func checkGCEClusterTemplate(doc *manifest.Document, _ *manifest.Set) gcpprovider.Findings {
	var template infrav1.GCEClusterTemplate
	found := doc.Decode(&template)
	return append(found, manifest.Rebase(checkClusterSpec(template.Spec.Template.Spec), "spec.template.spec", "spec.template.metadata")...)
}

// gceMachines returns the VMs that a GCEMachine or GCEMachineTemplate asks for, one for each place
// where the other documents use it, and its faults. A zone that only the controller can choose is
// spelt like us-central1-ZONE.
func gceMachines(doc *manifest.Document, all *manifest.Set) ([]translate.Input, gcpprovider.Findings) {
	var machine infrav1.GCEMachine
	var found gcpprovider.Findings
	prefix := ""
	isTemplate := doc.Kind == "GCEMachineTemplate"
	if isTemplate {
		var template infrav1.GCEMachineTemplate
		prefix = "spec.template."
		found = append(doc.Decode(&template), refuseVMIdentity(doc, prefix)...)
		machine.Spec, machine.Annotations = template.Spec.Template.Spec, template.Spec.Template.ObjectMeta.Annotations
	} else {
		found = doc.Decode(&machine)
	}

	faults := slices.Concat(gcpprovider.StrayAnnotations(machine.Annotations), adviseOnGCEMachine(&machine.Spec, isTemplate))
	var inputs []translate.Input
	for _, use := range usesOf(doc, all) {
		for _, misnamed := range gcpprovider.ValidateName(use.vmName) {
			if !isTemplate {
				found = append(found, misnamed)
			} else if use.by != "" {
				found.Errorf("metadata.name", "is used by a %s whose name will not do: %s", use.by, misnamed.Message)
			}
		}
		for _, zone := range use.zones(&machine.Spec) {
			in, more := use.input(&machine.Spec, zone)
			faults = append(faults, more...)
			if len(more.Errors()) == 0 {
				inputs = append(inputs, in)
			}
		}
	}
	return inputs, append(found, manifest.Rebase(faults, prefix+"spec", prefix+"metadata")...)
}

// input ignores an invalid GCECluster, whose own check reports its faults.
func (u use) input(machine *infrav1.GCEMachineSpec, zone string) (translate.Input, gcpprovider.Findings) {
	place := u.place
	if len(checkClusterSpec(place.Cluster.GCEClusterSpec).Errors()) > 0 {
		place.Cluster, zone = layout.Cluster{}, ""
	}
	region := cmp.Or(machine.Region, place.Cluster.Region)
	place.DefaultZone = cmp.Or(zone, cmp.Or(region, "region")+"-zone")
	spec, found := machines.Resolve(machine, place)
	if cmp.Or(place.FailureDomain, machine.Zone, zone) == "" {
		spec.Zone = cmp.Or(region, "REGION") + "-ZONE"
		found = slices.DeleteFunc(found, func(f gcpprovider.Finding) bool { return f.Path == "zone" })
	}
	if !u.noUserData {
		spec.UserDataSecret = &infrav1.LocalReference{Name: "bootstrap"}
	}
	in := translate.Input{
		Name: u.vmName, Project: spec.ProjectID, ClusterID: u.clusterID, Token: placeholderToken,
		Spec: spec, Windows: machine.OperatingSystem == infrav1.Windows,
	}
	if len(found.Errors()) == 0 {
		_, overLimits := translate.Instance(in)
		found = append(found, overLimits...)
	}
	return in, found
}

func adviseOnGCEMachine(spec *infrav1.GCEMachineSpec, isTemplate bool) gcpprovider.Findings {
	found := adviseOnDisks(spec.Disks, isTemplate)
	if !isTemplate {
		return found
	}
	if spec.DeletionProtection {
		found.Warnf("deletionProtection", "blocks scaling down and rolling: each deleted Machine waits, "+
			"with its VM billed, until this is set to false on its GCEMachine")
	}
	if spec.Paused {
		found.Warnf("paused", pausedWarning)
	}
	const oneAddress = "is one address, so only one Machine at a time gets a VM, and a rolling update stalls; use pool"
	if spec.InternalAddress != nil && spec.InternalAddress.Name != "" {
		found.Warnf("internalAddress.name", oneAddress)
	}
	if spec.ExternalAddress != nil && spec.ExternalAddress.Name != "" {
		found.Warnf("externalAddress.name", oneAddress)
	}
	return found
}

// checkClusterSpec validates each field with the rule for the machine's field that it is the default of.
func checkClusterSpec(cluster infrav1.GCEClusterSpec) gcpprovider.Findings {
	var found gcpprovider.Findings
	checkAs := func(machine infrav1.InstanceSpec, place machines.Placement, from, to string) {
		_, faults := machines.Resolve(&infrav1.GCEMachineSpec{InstanceSpec: machine}, place)
		for _, fault := range faults {
			if rest, ok := strings.CutPrefix(fault.Path, from); ok {
				fault.Path = to + rest
				found = append(found, fault)
			}
		}
	}
	bare := infrav1.InstanceSpec{Region: cluster.Region}
	whole := machines.Placement{Cluster: layout.Cluster{GCEClusterSpec: cluster}, ControlPlane: true}
	checkAs(bare, whole, "projectID", "projectID")
	checkAs(bare, whole, "region", "region")
	checkAs(bare, whole, "credentialsSecret", "credentialsSecret")
	checkAs(bare, whole, "networkInterfaces[0]", "network")
	checkAs(bare, whole, "targetPools", "controlPlaneLoadBalancer.targetPools")
	for i, zone := range cluster.Zones {
		checkAs(bare, machines.Placement{DefaultZone: zone}, "zone", fmt.Sprintf("zones[%d]", i))
	}
	if service := cluster.ControlPlaneLoadBalancer.BackendService; service != "" {
		asPool := infrav1.InstanceSpec{TargetPools: []string{service}}
		checkAs(asPool, machines.Placement{}, "targetPools[0]", "controlPlaneLoadBalancer.backendService")
	}
	return found
}
