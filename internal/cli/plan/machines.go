package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gceactuator/gce-actuator/internal/lint"
	"github.com/gceactuator/gce-actuator/internal/manifest"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/translate"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

func init() {
	for kind := range lint.MachineKinds {
		register(schema.GroupKind{Group: machinev1.GroupName, Kind: kind}, planMachines)
	}
}

func planMachines(doc *manifest.Document, env environment) ([]Entry, gcpprovider.Findings) {
	inputs, _ := lint.Machines(doc) // Run has the findings already
	entries := make([]Entry, len(inputs))
	for i, in := range inputs {
		entries[i] = vmEntry(in, env, doc.Kind != "Machine")
		if doc.Kind == "ControlPlaneMachineSet" {
			entries[i].variant = in.Spec.Zone
		}
	}
	return entries, nil
}

const redacted = "[redacted]"

func isUserData(key string) bool { return key == "user-data" || key == "sysprep-specialize-script-ps1" }

// vmEntry plans the insert of a VM that lint has accepted. It fills in the token
// and, if that is empty, the project. isTemplate says that the object is a
// pattern for Machines, whose edits do not reach those that exist.
func vmEntry(in translate.Input, env environment, isTemplate bool) Entry {
	in.Project, in.Token = cmp.Or(in.Project, in.Spec.ProjectID, env.project), lint.PlaceholderToken
	if in.Spec.UserDataSecret != nil {
		in.UserData = redacted
	}
	vm, _ := translate.Instance(in)
	for _, item := range vm.Metadata.Items {
		if isUserData(item.Key) && item.Value != nil && *item.Value != "" {
			item.Value = new(redacted)
		}
	}
	return Entry{
		Project: in.Project, Zone: in.Spec.Zone, Instance: vm,
		compared: comparedVMOf(in),
		effect:   func(change Change) Effect { return vmEffect(change.Path, isTemplate) },
	}
}

// comparedVM is a spec with its sets sorted, and what else shapes the VM.
type comparedVM struct {
	*gcpprovider.Spec
	// Metadata is by key, so that an entry's place does not matter.
	Metadata    map[string]string `json:"gcpMetadata"`
	Annotations map[string]string `json:"annotations"`
	ClusterID   string            `json:"clusterID"`
	Windows     bool              `json:"windows"`
}

func comparedVMOf(in translate.Input) comparedVM {
	spec := in.Spec.DeepCopy()
	spec.APIVersion, spec.Kind = "", ""
	spec.ProjectID, spec.Region = in.Project, gcpprovider.Region(spec)
	spec.Tags = slices.Compact(slices.Sorted(slices.Values(spec.Tags)))
	spec.TargetPools = slices.Compact(slices.Sorted(slices.Values(spec.TargetPools)))
	vm := comparedVM{Spec: spec, Metadata: map[string]string{}, ClusterID: in.ClusterID, Windows: in.Windows}
	for _, item := range spec.Metadata {
		vm.Metadata[item.Key] = *cmp.Or(item.Value, new(""))
	}

	address := func(source gcpprovider.AddressSource) string {
		if source.Pool != "" {
			return "pool:" + source.Pool
		}
		return source.Name
	}
	var fallbacks []string
	for _, fallback := range in.Options.Fallback {
		fallbacks = append(fallbacks, fallback.String())
	}
	vm.Annotations = map[string]string{
		"gce-actuator.dev/internal-address":  address(in.Options.InternalAddress),
		"gce-actuator.dev/external-address":  address(in.Options.ExternalAddress),
		"gce-actuator.dev/resource-policies": strings.Join(slices.Sorted(slices.Values(in.Options.ResourcePolicies)), ","),
		"gce-actuator.dev/reservation":       in.Options.Reservation,
		"gce-actuator.dev/fallback":          strings.Join(fallbacks, ","),
		"gce-actuator.dev/on-stockout":       string(in.Options.OnStockout),
	}
	if in.Options.Paused {
		vm.Annotations[pausedAnnotation] = "true"
	}
	maps.DeleteFunc(vm.Annotations, func(_, value string) bool { return value == "" })
	return vm
}

const pausedAnnotation = "gce-actuator.dev/paused"

func vmEffect(path string, isTemplate bool) Effect {
	switch inPlace := gcpprovider.InPlace(topField(path)) || path == manifest.Join("annotations", pausedAnnotation); {
	case !inPlace:
		return NewMachinesOnly
	case isTemplate:
		return InPlaceOnMachines
	}
	return InPlace
}
