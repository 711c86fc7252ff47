package clusterapi

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	computev1beta1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// reserve writes the status that the controller of ComputeAddresses would, which does not run here.
func (f *fixture) reserve(address *computev1beta1.ComputeAddress, ip string) {
	f.T.Helper()
	f.EditStatus(address, func() {
		address.Status.ObservedGeneration, address.Status.ObservedState.Address = address.Generation, ip
		address.Status.SelfLink = "https://www.googleapis.com/compute/v1/projects/" + f.ID +
			"/regions/us-central1/addresses/" + address.Name
		address.Status.Conditions = []cnrm.Condition{{Type: "Ready", Status: "True", Reason: "UpToDate"}}
	})
}

func TestTheEndpointComesFromAComputeAddress(t *testing.T) {
	t.Parallel()
	f := describeCluster(env.Project(t))
	f.infra.Spec.ControlPlaneEndpoint, f.infra.Spec.ControlPlaneAddress = clusterv1.APIEndpoint{}, &infrav1.LocalReference{Name: "api"}
	f.create()
	f.awaitReason(f.infra, &f.infra.Status.Conditions, "Ready", "CompanionNotFound")
	address := &computev1beta1.ComputeAddress{ObjectMeta: f.meta("api")}
	address.Spec.Location = "us-central1"
	f.Create(address)
	f.awaitReason(f.infra, &f.infra.Status.Conditions, "Ready", "CompanionNotReady")
	if f.infra.Status.Initialization.Provisioned {
		t.Error("the cluster is provisioned without its endpoint")
	}

	f.reserve(address, "203.0.113.7")
	f.awaitProvisioned()
	if got := f.cluster.Spec.ControlPlaneEndpoint; got != (clusterv1.APIEndpoint{Host: "203.0.113.7", Port: 6443}) {
		t.Errorf("the Cluster's endpoint is %v", got)
	}
	var zones []string
	for _, domain := range f.cluster.Status.FailureDomains {
		if *domain.ControlPlane {
			zones = append(zones, domain.Name)
		}
	}
	diff := cmp.Diff([]string{"us-central1-a", "us-central1-b", "us-central1-c", "us-central1-f"}, zones)
	if diff != "" || len(f.Writes()) > 0 {
		t.Errorf("after writes %v, failure domains differ:\n%s", f.Writes(), diff)
	}
}

func TestAnExternallyManagedClusterIsLeftAlone(t *testing.T) {
	t.Parallel()
	f := describeCluster(env.Project(t))
	f.infra.Annotations = map[string]string{clusterv1.ManagedByAnnotation: "terraform"}
	f.create()
	machine, infra := f.machine("guest")
	f.Create(infra, machine)
	f.awaitReady(infra, "WaitingForClusterInfrastructure")

	f.EditStatus(f.infra, func() { f.infra.Status.Initialization.Provisioned = true })
	f.awaitReady(infra, "WaitingForFailureDomain")
	f.EditStatus(f.infra, func() { f.infra.Status.FailureDomains = []clusterv1.FailureDomain{{Name: "us-central1-f"}} })
	f.awaitReady(infra, "InstanceRunning")
	f.Must(f.Get(f.infra))
	if len(f.infra.Status.Conditions) > 0 || infra.Status.FailureDomain != "us-central1-f" {
		t.Errorf("the GCECluster has %v, and the VM is in %s", f.infra.Status.Conditions, infra.Status.FailureDomain)
	}
}

func TestAClusterNamesWhatGoogleDoesNotKnow(t *testing.T) {
	t.Parallel()
	f := describeCluster(env.Project(t))
	f.infra.Spec.Zones = []string{"us-central1-z"}
	f.create()
	ready := f.awaitReason(f.infra, &f.infra.Status.Conditions, "Ready", "InvalidSpec")
	if !strings.Contains(ready.Message, "us-central1-z") {
		t.Errorf("Ready says %q", ready.Message)
	}
	f.Edit(f.infra, func() { f.infra.Spec.Zones = nil })
	f.awaitProvisioned()
}

func TestTemplatesPublishTheirCapacity(t *testing.T) {
	t.Parallel()
	f := startCluster(env.Project(t))
	labelled := func(name, machineType string) *infrav1.GCEMachineTemplate {
		template := f.template(name, machineType)
		template.Labels = map[string]string{clusterv1.ClusterNameLabel: clusterName}
		return template
	}
	windows, attached := labelled("windows", "n2-custom-6-12288"), labelled("attached", "n1-standard-4")
	windows.Spec.Template.Spec.OperatingSystem = infrav1.Windows
	attached.Spec.Template.Spec.GPUs = []infrav1.GPU{{Type: "nvidia-tesla-t4", Count: 2}}
	for template, want := range map[*infrav1.GCEMachineTemplate]string{
		labelled("arm", "t2a-standard-4"):     "4 16Gi 0 50Gi arm64 linux",
		labelled("built-in", "g2-standard-4"): "4 16Gi 1 50Gi amd64 linux",
		attached:                              "4 15Gi 2 50Gi amd64 linux",
		windows:                               "6 12Gi 0 50Gi amd64 windows",
	} {
		f.Create(template)
		f.awaitReason(template, &template.Status.Conditions, "CapacityKnown", "Known")
		capacity, info := template.Status.Capacity, template.Status.NodeInfo
		got := strings.Join([]string{
			capacity.Cpu().String(), capacity.Memory().String(), capacity.Name("nvidia.com/gpu", "").String(),
			capacity.StorageEphemeral().String(), info.Architecture, string(info.OperatingSystem),
		}, " ")
		if got != want {
			t.Errorf("%s offers %s, want %s", template.Name, got, want)
		}
	}

	unknown := labelled("unknown", "n2-standard-7")
	f.Create(unknown)
	known := f.awaitReason(unknown, &unknown.Status.Conditions, "CapacityKnown", "RequestRefused")
	if !strings.Contains(known.Message, "n2-standard-7") {
		t.Errorf("CapacityKnown says %q", known.Message)
	}
}

func TestTheAPIServerRefusesWhatCannotWork(t *testing.T) {
	t.Parallel()
	f := describeCluster(env.EmptyProject(t))
	f.infra.Spec.ProjectID = f.ID
	template := f.template("fixed", "e2-small")
	f.Create(f.infra, template)
	refused := func(err error, words string) {
		t.Helper()
		if !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want a refusal with %q", err, words)
		}
	}
	for words, edit := range map[string]func(*infrav1.GCEClusterSpec){
		"region is immutable":    func(spec *infrav1.GCEClusterSpec) { spec.Region = "us-east1" },
		"needs a region":         func(spec *infrav1.GCEClusterSpec) { spec.Region = "" },
		"projectID is immutable": func(spec *infrav1.GCEClusterSpec) { spec.ProjectID = "another" },
		"must be in the region":  func(spec *infrav1.GCEClusterSpec) { spec.Zones = []string{"us-east1-b"} },
	} {
		edited := f.infra.DeepCopy()
		edit(&edited.Spec)
		refused(f.Client.Patch(f.Context(), edited, client.MergeFrom(f.infra)), words)
	}
	for words, edit := range map[string]func(*infrav1.GCEMachineSpec){
		"a template cannot have one":   func(spec *infrav1.GCEMachineSpec) { spec.ProviderID = "gce://p/z/n" },
		"exactly one of name and pool": func(spec *infrav1.GCEMachineSpec) { spec.InternalAddress = &infrav1.AddressSource{} },
		"provisioningModel or both":    func(spec *infrav1.GCEMachineSpec) { spec.Fallback = []infrav1.Fallback{{}} },
	} {
		bad := f.template("bad", "e2-small")
		edit(&bad.Spec.Template.Spec)
		refused(f.Client.Create(f.Context(), bad), words)
	}

	resize := func(annotations map[string]string, options ...client.PatchOption) error {
		edited := template.DeepCopy()
		edited.Annotations, edited.Spec.Template.Spec.MachineType = annotations, "e2-medium"
		return f.Client.Patch(f.Context(), edited, client.MergeFrom(template), options...)
	}
	topology := map[string]string{clusterv1.TopologyDryRunAnnotation: ""}
	refused(resize(nil), "immutable")
	refused(resize(nil, client.DryRunAll), "immutable")
	refused(resize(topology), "immutable")
	f.Must(resize(topology, client.DryRunAll))
	f.Edit(template, func() { template.Spec.Template.ObjectMeta.Labels = map[string]string{"team": "video"} })
}
