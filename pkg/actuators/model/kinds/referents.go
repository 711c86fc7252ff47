package kinds

import (
	"cmp"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// referentKind is a kind of object that a reference can point at.
type referentKind struct {
	CRD
	// form shows what external should look like, and pattern accepts it.
	form    string
	pattern *regexp.Regexp
	// mutable references are resolved again on each reconcile.
	mutable bool
	// pathOf reads the cloud path from a Ready object.
	pathOf func(*unstructured.Unstructured) string
}

const internalRanges = "locations/global/internalRanges"

func pathPattern(rest string) *regexp.Regexp {
	return regexp.MustCompile("^projects/" + names.ProjectPattern + strings.ReplaceAll(rest, "*", names.LoosePattern) + "$")
}

var (
	networkReferent = referentKind{
		CRD:  connectorCRD("compute", "ComputeNetwork", "computenetworks"),
		form: "projects/PROJECT/global/networks/NAME", pattern: pathPattern("/global/networks/*"),
		pathOf: func(o *unstructured.Unstructured) string {
			return cmp.Or(text(o, "status", "selfLink"), text(o, "status", "externalRef"), ownPath(o, "global/networks"))
		},
	}
	subnetworkReferent = referentKind{
		CRD:  connectorCRD("compute", "ComputeSubnetwork", "computesubnetworks"),
		form: "projects/PROJECT/regions/REGION/subnetworks/NAME", pattern: pathPattern("/regions/*/subnetworks/*"),
		pathOf: func(o *unstructured.Unstructured) string { return text(o, "status", "selfLink") },
	}
	delegatedPrefixReferent = referentKind{
		CRD:  connectorCRD("compute", "ComputePublicDelegatedPrefix", "computepublicdelegatedprefixes"),
		form: "projects/PROJECT/regions/REGION/publicDelegatedPrefixes/NAME", pattern: pathPattern("/regions/*/publicDelegatedPrefixes/*"),
		pathOf: func(o *unstructured.Unstructured) string {
			return cmp.Or(text(o, "status", "selfLink"), text(o, "status", "externalRef"))
		},
	}
	internalRangeReferent = referentKind{
		CRD:  connectorCRD("networkconnectivity", "NetworkConnectivityInternalRange", "networkconnectivityinternalranges").in("v1alpha1"),
		form: "projects/PROJECT/" + internalRanges + "/NAME", pattern: pathPattern("/" + internalRanges + "/*"),
		pathOf: func(o *unstructured.Unstructured) string { return text(o, "status", "externalRef") },
	}
	projectReferent = referentKind{
		CRD:  connectorCRD("resourcemanager", "Project", "projects"),
		form: "projects/PROJECT", pattern: pathPattern(""),
		pathOf: func(o *unstructured.Unstructured) string { return "projects/" + resourceID(o) },
	}
	featureReferent = referentKind{
		CRD:  connectorCRD("gkehub", "GKEHubFeature", "gkehubfeatures"),
		form: "projects/PROJECT/locations/LOCATION/features/NAME", pattern: pathPattern("/locations/*/features/*"),
		pathOf: func(o *unstructured.Unstructured) string {
			if project := text(o, "spec", "projectRef", "external"); project != "" {
				return "projects/" + names.LastSegment(project) + "/locations/" + text(o, "spec", "location") + "/features/" + resourceID(o)
			}
			return resourceID(o) // Its project is one more reference, so the referrer's completes the name.
		},
	}
	membershipReferent = referentKind{
		CRD:  connectorCRD("gkehub", "GKEHubMembership", "gkehubmemberships"),
		form: "projects/PROJECT/locations/LOCATION/memberships/NAME", pattern: pathPattern("/locations/*/memberships/*"),
		pathOf: func(o *unstructured.Unstructured) string {
			return ownPath(o, "locations/"+cmp.Or(text(o, "spec", "location"), records.Global)+"/memberships")
		},
	}
	serviceAccountReferent = referentKind{
		CRD:  connectorCRD("iam", "IAMServiceAccount", "iamserviceaccounts"),
		form: "NAME@PROJECT.iam.gserviceaccount.com", pattern: regexp.MustCompile(`^[^@/\s]+@[^@/\s]+$`),
		mutable: true,
		pathOf:  func(o *unstructured.Unstructured) string { return text(o, "status", "email") },
	}
)

func text(o *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(o.Object, path...)
	return value
}

func resourceID(o *unstructured.Unstructured) string {
	return cloudName(o, text(o, "spec", "resourceID"))
}

// ownPath relies on the project annotation, which Config Connector puts on each of its objects.
func ownPath(o *unstructured.Unstructured, collection string) string {
	project := o.GetAnnotations()[cnrm.ProjectAnnotation]
	if project == "" {
		return resourceID(o)
	}
	return "projects/" + project + "/" + collection + "/" + resourceID(o)
}
