package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gceactuator/gce-actuator/internal/manifest"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/translate"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

func init() {
	for _, kind := range []string{"GCEMachine", "GCEMachineTemplate"} {
		register(infrav1.GroupVersion.WithKind(kind), func(doc *manifest.Document, all *manifest.Set) gcpprovider.Findings {
			_, found := GCEMachines(doc, all)
			return found
		})
	}
	register(infrav1.GroupVersion.WithKind("GCECluster"), func(doc *manifest.Document, _ *manifest.Set) gcpprovider.Findings {
		var cluster infrav1.GCECluster
		found := doc.Decode(&cluster)
		if cluster.Spec.Region == "" {
			found = append(found, errorAt("spec.region", "is required"))
		}
		return append(found, manifest.Rebase(checkGCECluster(cluster.Spec), "spec", "metadata")...)
	})
	register(infrav1.GroupVersion.WithKind("GCEClusterTemplate"), func(doc *manifest.Document, _ *manifest.Set) gcpprovider.Findings {
		var pattern infrav1.GCEClusterTemplate
		found := doc.Decode(&pattern)
		return append(found, manifest.Rebase(checkGCECluster(pattern.Spec.Template.Spec), "spec.template.spec", "spec.template.metadata")...)
	})
}

// GCEMachines returns the VMs that a GCEMachine or GCEMachineTemplate asks for, one for each place
// where the other documents use it, and its faults. A zone that only the controller can choose is
// spelt like us-central1-ZONE.
func GCEMachines(doc *manifest.Document, all *manifest.Set) ([]translate.Input, gcpprovider.Findings) {
	var (
		spec        infrav1.GCEMachineSpec
		annotations map[string]string
		found       gcpprovider.Findings
		prefix      string
	)
	isTemplate := doc.Kind == "GCEMachineTemplate"
	if isTemplate {
		var pattern infrav1.GCEMachineTemplate
		found = doc.Decode(&pattern)
		spec, annotations, prefix = pattern.Spec.Template.Spec, pattern.Spec.Template.ObjectMeta.Annotations, "spec.template."
	} else {
		var machine infrav1.GCEMachine
		found = doc.Decode(&machine)
		spec, annotations = machine.Spec, machine.Annotations
	}

	faults := slices.Concat(checkGCEFields(&spec), gcpprovider.StrayAnnotations(annotations), adviseOnGCEMachine(&spec, isTemplate))
	if _, recorded := annotations[records.Annotation]; isTemplate && recorded {
		faults = append(faults, errorAt(manifest.Join("metadata.annotations", records.Annotation), "is the record of one Machine's VM, but a template makes many Machines; remove it"))
	}
	var inputs []translate.Input
	for _, use := range usesOf(doc, all) {
		for _, misnamed := range gcpprovider.ValidateName(use.vmName) {
			if !isTemplate {
				found = append(found, misnamed)
			} else if use.by != "" {
				found = append(found, errorAt("metadata.name", "is used by a %s whose name will not do: %s", use.by, misnamed.Message))
			}
		}
		for _, zone := range use.zones(&spec) {
			in, more := use.input(&spec, zone)
			if faults = append(faults, more...); len(more.Errors()) == 0 {
				inputs = append(inputs, in)
			}
		}
	}
	return inputs, append(found, manifest.Rebase(faults, prefix+"spec", prefix+"metadata")...)
}

// input leaves the faults of what comes from the GCECluster to that object's own check.
func (u use) input(machine *infrav1.GCEMachineSpec, zone string) (translate.Input, gcpprovider.Findings) {
	place := u.place
	if len(checkGCECluster(place.Cluster).Errors()) > 0 {
		place.Cluster, zone = infrav1.GCEClusterSpec{}, ""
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
		Name: u.vmName, Project: spec.ProjectID, ClusterID: u.clusterID, Token: PlaceholderToken,
		Spec: spec, Windows: machine.OperatingSystem == infrav1.Windows,
	}
	if len(found.Errors()) == 0 {
		_, exceeded := translate.Instance(in)
		found = append(found, exceeded...)
	}
	return in, found
}

// checkGCEFields repeats the rule of the CRD's schema that the shared validation does not have.
func checkGCEFields(spec *infrav1.GCEMachineSpec) (found gcpprovider.Findings) {
	if os := spec.OperatingSystem; os != "" && os != infrav1.Linux && os != infrav1.Windows {
		found.Errorf("operatingSystem", "%.80q is not allowed: use linux or windows, or leave it out", os)
	}
	return found
}

func adviseOnGCEMachine(spec *infrav1.GCEMachineSpec, isTemplate bool) gcpprovider.Findings {
	var found gcpprovider.Findings
	for i, disk := range spec.Disks {
		if !disk.AutoDelete && disk.Type != "local-ssd" && (disk.Boot || isTemplate) {
			found = append(found, warningAt(fmt.Sprintf("disks[%d].autoDelete", i), "is not true, so each deleted Machine leaves this disk behind, and it is still billed"))
		}
	}
	if !isTemplate {
		return found
	}
	if spec.ProviderID != "" {
		found = append(found, errorAt("providerID", "names one VM, but a template makes many Machines; remove it"))
	}
	if spec.DeletionProtection {
		found = append(found, warningAt("deletionProtection", "blocks scaling down and rolling: each deleted Machine waits, with its VM billed, until this is set to false on its GCEMachine"))
	}
	if spec.Paused {
		found = append(found, warningAt("paused", "blocks scaling up: each new Machine starts paused and gets no VM"))
	}
	const oneAddress = "is one address, so only one Machine at a time gets a VM, and a rolling update stalls; use pool"
	if spec.InternalAddress != nil && spec.InternalAddress.Name != "" {
		found = append(found, warningAt("internalAddress.name", oneAddress))
	}
	if spec.ExternalAddress != nil && spec.ExternalAddress.Name != "" {
		found = append(found, warningAt("externalAddress.name", oneAddress))
	}
	return found
}

// checkGCECluster judges each field by the rule for the provider spec's field that it fills in.
func checkGCECluster(cluster infrav1.GCEClusterSpec) gcpprovider.Findings {
	var found gcpprovider.Findings
	borrow := func(machine infrav1.InstanceSpec, place machines.Placement, from, to string) {
		_, faults := machines.Resolve(&infrav1.GCEMachineSpec{InstanceSpec: machine}, place)
		for _, fault := range faults {
			if rest, ok := strings.CutPrefix(fault.Path, from); ok {
				fault.Path = to + rest
				found = append(found, fault)
			}
		}
	}
	bare, whole := infrav1.InstanceSpec{Region: cluster.Region}, machines.Placement{Cluster: cluster, ControlPlane: true}
	borrow(bare, whole, "projectID", "projectID")
	borrow(bare, whole, "region", "region")
	borrow(bare, whole, "credentialsSecret", "credentialsSecret")
	borrow(bare, whole, "networkInterfaces[0]", "network")
	borrow(bare, whole, "targetPools", "controlPlaneLoadBalancer.targetPools")
	for i, zone := range cluster.Zones {
		borrow(bare, machines.Placement{DefaultZone: zone}, "zone", fmt.Sprintf("zones[%d]", i))
	}
	if service := cluster.ControlPlaneLoadBalancer.BackendService; service != "" {
		borrow(infrav1.InstanceSpec{TargetPools: []string{service}}, machines.Placement{}, "targetPools[0]", "controlPlaneLoadBalancer.backendService")
	}
	if address := cluster.ControlPlaneAddress; address != nil && address.Name == "" {
		found = append(found, errorAt("controlPlaneAddress.name", "needs the name of a ComputeAddress"))
	}
	if port := cluster.ControlPlaneEndpoint.Port; port < 0 || port > 65535 {
		found = append(found, errorAt("controlPlaneEndpoint.port", "%d is not a port: use 1 to 65535", port))
	}
	return found
}
