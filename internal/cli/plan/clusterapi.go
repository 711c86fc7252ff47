package plan

import (
	"slices"

	"github.com/gceactuator/gce-actuator/internal/lint"
	"github.com/gceactuator/gce-actuator/internal/manifest"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// A GCECluster makes no request of its own; it shows in those of its machines.
func init() {
	register(infrav1.GroupVersion.WithKind("GCEMachine").GroupKind(), planGCEMachines)
	register(infrav1.GroupVersion.WithKind("GCEMachineTemplate").GroupKind(), planGCEMachines)
}

func planGCEMachines(doc *manifest.Document, env environment) ([]Entry, gcpprovider.Findings) {
	inputs, _ := lint.GCEMachines(doc, env.all) // Run has the findings already
	entries := make([]Entry, len(inputs))
	for i, in := range inputs {
		entries[i] = vmEntry(in, env, doc.Kind == "GCEMachineTemplate")
		if doc.Kind == "GCEMachineTemplate" {
			entries[i].effect = immutableTemplate(doc, entries[i].effect)
		}
		if len(inputs) > 1 {
			entries[i].variant = in.Spec.Zone + "/" + in.Name
		}
	}
	return entries, nil
}

// immutableTemplate refuses a change to a field that the template sets itself. The rest come from
// its cluster or deployment, which may change.
func immutableTemplate(doc *manifest.Document, inherited func(Change) Effect) func(Change) Effect {
	return func(change Change) Effect {
		field := gcpprovider.TopField(change.Path)
		if doc.Has("spec.template.spec."+field) || !slices.Contains(inheritedFields, field) {
			return Refused
		}
		return inherited(change)
	}
}

var inheritedFields = []string{"projectID", "region", "zone", "networkInterfaces", "credentialsSecret", "userDataSecret", "labels", "targetPools", "clusterID"}
