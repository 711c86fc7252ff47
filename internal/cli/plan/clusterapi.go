package plan

import (
	"bytes"
	"slices"

	"github.com/gceactuator/gce-actuator/internal/manifest"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

// immutableTemplate refuses a change to a field that the template sets itself. The rest come from
// its cluster or deployment, which may change. earlier is the template's old version, and may be nil.
func immutableTemplate(doc, earlier *manifest.Document, inherited func(Change) Effect) func(Change) Effect {
	return func(change Change) Effect {
		field := gcpprovider.TopField(change.Path)
		path := "spec.template.spec." + field
		edited := doc.Has(path)
		if earlier != nil {
			edited = !bytes.Equal(doc.JSON(path), earlier.JSON(path))
		}
		switch {
		case edited || !slices.Contains(inheritedFields, field):
			return Refused
		case field == "tags" || field == "targetPools":
			// Existing machines take these from their cluster too.
			return InPlace
		}
		return inherited(change)
	}
}

var inheritedFields = []string{
	"projectID", "region", "zone", "networkInterfaces", "credentialsSecret", "userDataSecret", "labels", "tags", "targetPools", "clusterID",
}
