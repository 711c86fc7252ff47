package lint

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/internal/manifest"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	gkehubv1 "github.com/gceactuator/gce-actuator/pkg/apis/gkehub/v1beta1"
)

var companionObjects = map[schema.GroupVersionKind]client.Object{
	computev1.GroupVersion.WithKind("ComputeAddress"):         &computev1.ComputeAddress{},
	computev1.GroupVersion.WithKind("ComputeSubnetwork"):      &computev1.ComputeSubnetwork{},
	computev1.GroupVersion.WithKind("ComputeResourcePolicy"):  &computev1.ComputeResourcePolicy{},
	gkehubv1.GroupVersion.WithKind("GKEHubFeatureMembership"): &gkehubv1.GKEHubFeatureMembership{},
}

func companionKinds() []knownKind {
	var known []knownKind
	for kind := range companionObjects {
		validate := withCRD(kind, func(doc *manifest.Document, _ *manifest.Set) gcpprovider.Findings {
			_, found := decodeCompanion(doc)
			return found
		}).check
		known = append(known, knownKind{kind, func(doc *manifest.Document, all *manifest.Set) gcpprovider.Findings {
			found := validate(doc, all)
			if len(found.Errors()) > 0 {
				return found
			}
			object, _, faults := Companion(doc, all, "")
			return slices.Concat(found, faults, adviseOnCompanion(doc, object, all))
		}})
	}
	return known
}

func decodeCompanion(doc *manifest.Document) (client.Object, gcpprovider.Findings) {
	object := companionObjects[doc.GroupKind().WithVersion("v1beta1")].DeepCopyObject().(client.Object)
	found := doc.Decode(object)
	object.SetName(nameOf(doc))
	return object, found
}

// Companion returns the object of an accepted document of a companion kind, and the request that
// would create its resource. project is that of a namespace whose manifest names none, and may be empty.
func Companion(doc *manifest.Document, all *manifest.Set, project string) (client.Object, kinds.Preview, gcpprovider.Findings) {
	object, _ := decodeCompanion(doc)
	preview, found := kinds.PreviewOf(context.Background(), object.(kinds.Object), companionManifests{all: all, project: project})
	return object, preview, found
}

type companionManifests struct {
	all     *manifest.Set
	project string
}

func (m companionManifests) Project(name string) string {
	var namespace corev1.Namespace
	if doc := m.all.Find("", "Namespace", "", name); doc != nil {
		doc.Decode(&namespace)
	}
	return cmp.Or(namespace.Annotations[cnrm.ProjectAnnotation], m.project)
}

func (m companionManifests) Companion(kind *kinds.Kind, key client.ObjectKey) kinds.Object {
	doc := m.all.Find(kind.Group, kind.Kind, key.Namespace, key.Name)
	if doc == nil {
		return nil
	}
	object := kind.New()
	doc.Decode(object)
	return object
}

func adviseOnCompanion(doc *manifest.Document, object client.Object, all *manifest.Set) gcpprovider.Findings {
	var found gcpprovider.Findings
	for _, ignored := range []struct{ key, harmless, why string }{
		{"cnrm.cloud.google.com/state-into-spec", "absent", "the spec is never written to; Google's values are in the status"},
		{"cnrm.cloud.google.com/management-conflict-prevention-policy", "none", "no lease is taken in the cloud"},
	} {
		if value := object.GetAnnotations()[ignored.key]; value != "" && value != ignored.harmless {
			found.Warnf(manifest.Join("metadata.annotations", ignored.key), "has no effect here: %s", ignored.why)
		}
	}
	for _, retired := range []struct{ path, advice string }{
		{"spec.configmanagement.policyController", "Google may refuse it; Policy Controller is now the fleet feature policycontroller"},
		{"spec.configmanagement.hierarchyController", "Google has deprecated it in favour of the Hierarchical Namespace Controller"},
		{"spec.configmanagement.binauthz", "Google accepts it and ignores it"},
		{"spec.mesh.controlPlane", "Google has deprecated it in favour of spec.mesh.management"},
	} {
		if doc.Has(retired.path) {
			found.Warnf(retired.path, "%s", retired.advice)
		}
	}
	if address, ok := object.(*computev1.ComputeAddress); ok && address.Spec.SubnetworkRef != nil {
		ref := address.Spec.SubnetworkRef
		key := client.ObjectKey{Namespace: cmp.Or(ref.Namespace, address.Namespace), Name: ref.Name}
		subnetwork, _ := companionManifests{all: all}.Companion(kinds.Subnetwork, key).(*computev1.ComputeSubnetwork)
		ip, err := netip.ParseAddr(address.Spec.Address)
		if err != nil || !ip.Is4() || subnetwork == nil {
			return found
		}
		if primary, err := netip.ParsePrefix(subnetwork.Spec.IPCIDRRange); err == nil && !primary.Contains(ip) {
			found.Errorf("spec.address",
				"%s is outside %s, the range of ComputeSubnetwork %s", ip, primary, subnetwork.Name)
		}
	}
	return found
}
