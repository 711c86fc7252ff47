package plan

import (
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
		if len(inputs) > 1 {
			entries[i].variant = in.Spec.Zone + "/" + in.Name
		}
	}
	return entries, nil
}
