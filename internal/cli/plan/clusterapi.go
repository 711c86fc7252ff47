package plan

import (
	"slices"

	"github.com/gceactuator/gce-actuator/internal/manifest"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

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

var inheritedFields = []string{
	"projectID", "region", "zone", "networkInterfaces", "credentialsSecret", "userDataSecret", "labels", "targetPools", "clusterID",
}
