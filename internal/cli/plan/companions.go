package plan

import (
	"encoding/json"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/internal/lint"
	"github.com/gceactuator/gce-actuator/internal/manifest"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	gkehubv1 "github.com/gceactuator/gce-actuator/pkg/apis/gkehub/v1beta1"
)

// mutableCompanionFields are the top-level fields of each kind that the controller changes in place.
var mutableCompanionFields = map[string][]string{
	"ComputeAddress": {"labels"},
	"ComputeSubnetwork": {
		"ipCidrRange", "secondaryIpRange", "logConfig", "privateIpGoogleAccess", "privateIpv6GoogleAccess", "stackType", "ipv6AccessType", "role",
	},
	"ComputeResourcePolicy":   nil,
	"GKEHubFeatureMembership": {"configmanagement", "mesh"},
}

func init() {
	for kind := range mutableCompanionFields {
		group := computev1.GroupVersion
		if kind == "GKEHubFeatureMembership" {
			group = gkehubv1.GroupVersion
		}
		register(group.WithKind(kind).GroupKind(), planCompanion)
	}
}

func planCompanion(doc *manifest.Document, env environment) ([]Entry, gcpprovider.Findings) {
	if env.project == PlaceholderProject {
		env.project = ""
	}
	object, preview, found := lint.Companion(doc, env.all, env.project)
	return []Entry{{
		Project: preview.Project, Location: preview.Location, Request: preview.Request,
		compared: comparedCompanion(object, preview),
		effect: func(change Change) Effect {
			if slices.Contains(mutableCompanionFields[doc.Kind], gcpprovider.TopField(change.Path)) && !losesAddresses(change) {
				return InPlace
			}
			return Refused
		},
	}}, found
}

// losesAddresses reports whether a change to a subnetwork's primary range does anything but expand it.
func losesAddresses(change Change) bool {
	var old, current netip.Prefix
	if change.Path != "ipCidrRange" || json.Unmarshal(change.Old, &old) != nil || json.Unmarshal(change.New, &current) != nil {
		return false
	}
	return current.Bits() > old.Bits() || !current.Contains(old.Addr())
}

var urlUserinfo = regexp.MustCompile(`://[^/\s"]*@`)

// comparedCompanion is the spec, with what else shapes the cloud resource.
func comparedCompanion(object client.Object, preview kinds.Preview) map[string]any {
	encoded, _ := json.Marshal(object) // API types always encode
	var whole struct{ Spec map[string]any }
	_ = json.Unmarshal(urlUserinfo.ReplaceAll(encoded, []byte("://"+redacted+"@")), &whole)
	whole.Spec["project"] = preview.Project
	if whole.Spec["resourceID"] == object.GetName() {
		delete(whole.Spec, "resourceID")
	}
	if _, labelled := object.(*computev1.ComputeAddress); labelled {
		labels := maps.Clone(object.GetLabels())
		if maps.DeleteFunc(labels, func(key, _ string) bool { return strings.Contains(key, "/") }); len(labels) > 0 {
			whole.Spec["labels"] = labels
		}
	}
	var tree map[string]any
	reencode(whole.Spec, &tree)
	return tree
}
