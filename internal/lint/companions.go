package lint

import (
	"cmp"
	"context"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/internal/manifest"
	"github.com/gceactuator/gce-actuator/pkg/actuators/controllers/companion"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	gkehubv1 "github.com/gceactuator/gce-actuator/pkg/apis/gkehub/v1beta1"
)

type companionKind struct {
	schema.GroupVersionKind
	empty  client.Object
	schema func() (*crdSchema, error)
}

var companionKinds = map[string]companionKind{}

func init() {
	for _, kind := range []companionKind{
		{computev1.GroupVersion.WithKind("ComputeAddress"), &computev1.ComputeAddress{}, companionSchema("computeaddresses")},
		{computev1.GroupVersion.WithKind("ComputeSubnetwork"), &computev1.ComputeSubnetwork{}, companionSchema("computesubnetworks")},
		{computev1.GroupVersion.WithKind("ComputeResourcePolicy"), &computev1.ComputeResourcePolicy{}, companionSchema("computeresourcepolicies")},
		{gkehubv1.GroupVersion.WithKind("GKEHubFeatureMembership"), &gkehubv1.GKEHubFeatureMembership{}, companionSchema("gkehubfeaturememberships")},
	} {
		companionKinds[kind.Kind] = kind
		register(kind.GroupVersionKind, kind.check)
	}
}

func (k companionKind) decode(doc *manifest.Document) (client.Object, gcpprovider.Findings) {
	object := k.empty.DeepCopyObject().(client.Object)
	found := doc.Decode(object)
	if object.GetName() == "" {
		object.SetName(generatedName(object.GetGenerateName()))
	}
	return object, found
}

func (k companionKind) check(doc *manifest.Document, all *manifest.Set) gcpprovider.Findings {
	object, found := k.decode(doc)
	if len(found.Errors()) > 0 {
		return found
	}
	crd, err := k.schema()
	if err != nil {
		return append(found, errorAt("", "cannot be checked: %v", err))
	}
	if found = append(found, crd.check(doc, object.GetName())...); len(found.Errors()) > 0 {
		return found
	}
	_, faults := companion.PreviewOf(context.Background(), object, companionManifests{all: all})
	return append(append(found, faults...), adviseOnCompanion(doc, object, all)...)
}

// Companion returns the object of an accepted document of a companion kind, and the request that
// would create its resource. project is that of a namespace whose manifest names none, and may be empty.
func Companion(doc *manifest.Document, all *manifest.Set, project string) (client.Object, companion.Preview, gcpprovider.Findings) {
	object, _ := companionKinds[doc.Kind].decode(doc)
	preview, found := companion.PreviewOf(context.Background(), object, companionManifests{all: all, project: project})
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

func (m companionManifests) Subnetwork(key client.ObjectKey) *computev1.ComputeSubnetwork {
	doc := m.all.Find(computev1.GroupVersion.Group, "ComputeSubnetwork", key.Namespace, key.Name)
	if doc == nil {
		return nil
	}
	subnetwork := &computev1.ComputeSubnetwork{}
	doc.Decode(subnetwork)
	return subnetwork
}

func adviseOnCompanion(doc *manifest.Document, object client.Object, all *manifest.Set) gcpprovider.Findings {
	var found gcpprovider.Findings
	for _, ignored := range []struct{ key, harmless, why string }{
		{"cnrm.cloud.google.com/state-into-spec", "absent", "the spec is never written to; Google's values are in the status"},
		{"cnrm.cloud.google.com/management-conflict-prevention-policy", "none", "no lease is taken in the cloud"},
	} {
		if value := object.GetAnnotations()[ignored.key]; value != "" && value != ignored.harmless {
			found = append(found, warningAt(manifest.Join("metadata.annotations", ignored.key), "has no effect here: %s", ignored.why))
		}
	}
	for _, retired := range []struct{ path, advice string }{
		{"spec.configmanagement.policyController", "Google may refuse it; Policy Controller is now the fleet feature policycontroller"},
		{"spec.configmanagement.hierarchyController", "Google has deprecated it in favour of the Hierarchical Namespace Controller"},
		{"spec.configmanagement.binauthz", "Google accepts it and ignores it"},
		{"spec.mesh.controlPlane", "Google has deprecated it in favour of spec.mesh.management"},
	} {
		if doc.Has(retired.path) {
			found = append(found, warningAt(retired.path, "%s", retired.advice))
		}
	}
	if address, ok := object.(*computev1.ComputeAddress); ok && address.Spec.SubnetworkRef != nil {
		ref := address.Spec.SubnetworkRef
		subnetwork := companionManifests{all: all}.Subnetwork(client.ObjectKey{Namespace: cmp.Or(ref.Namespace, address.Namespace), Name: ref.Name})
		ip, err := netip.ParseAddr(address.Spec.Address)
		if err != nil || !ip.Is4() || subnetwork == nil {
			return found
		}
		if primary, err := netip.ParsePrefix(subnetwork.Spec.IPCIDRRange); err == nil && !primary.Contains(ip) {
			found = append(found, errorAt("spec.address", "%s is outside %s, the range of ComputeSubnetwork %s", ip, primary, subnetwork.Name))
		}
	}
	return found
}
