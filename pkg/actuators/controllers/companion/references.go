package companion

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
)

// surroundings is what references are resolved against: a cluster, or a set of manifests.
type surroundings interface {
	// namespaceProject returns the project of objects in the namespace that name none themselves.
	namespaceProject(ctx context.Context, namespace string) (string, error)
	// referent returns nil if the kind is not installed.
	referent(ctx context.Context, kind kindInfo, key client.ObjectKey) (*unstructured.Unstructured, error)
}

// A link is a resolved reference.
type link struct {
	Path string `json:"path"`
	// Missing is the kind that was not installed, if Path was assumed from a name.
	Missing string `json:"missing,omitempty"`
}

// A referentKind is something that a reference can point at.
type referentKind struct {
	kindInfo
	// form shows what external should look like, and pattern accepts it.
	form    string
	pattern *regexp.Regexp
	// mutable references are resolved anew on each pass.
	mutable bool
	// pathOf reads the cloud path from a Ready object.
	pathOf func(*unstructured.Unstructured) string
}

const (
	projectPattern = `(?:[a-z0-9][-.a-z0-9]*:)?[a-z0-9][-a-z0-9]*`
	namePattern    = `[a-z0-9][-a-z0-9]*`
)

var validProject = regexp.MustCompile("^" + projectPattern + "$")

func connectorKind(service, kind, plural string) kindInfo {
	return kindInfo{GroupVersionKind: schema.GroupVersionKind{Group: service + ".cnrm.cloud.google.com", Version: "v1beta1", Kind: kind}, plural: plural}
}

func pathPattern(rest string) *regexp.Regexp {
	return regexp.MustCompile("^projects/" + projectPattern + strings.ReplaceAll(rest, "*", namePattern) + "$")
}

var (
	networkReferent = referentKind{
		kindInfo: connectorKind("compute", "ComputeNetwork", "computenetworks"),
		form:     "projects/PROJECT/global/networks/NAME", pattern: pathPattern("/global/networks/*"),
		pathOf: func(o *unstructured.Unstructured) string {
			return cmp.Or(text(o, "status", "selfLink"), text(o, "status", "externalRef"), ownPath(o, "global/networks"))
		},
	}
	subnetworkReferent = referentKind{
		kindInfo: connectorKind("compute", "ComputeSubnetwork", "computesubnetworks"),
		form:     "projects/PROJECT/regions/REGION/subnetworks/NAME", pattern: pathPattern("/regions/*/subnetworks/*"),
		pathOf: func(o *unstructured.Unstructured) string { return text(o, "status", "selfLink") },
	}
	projectReferent = referentKind{
		kindInfo: connectorKind("resourcemanager", "Project", "projects"),
		form:     "projects/PROJECT", pattern: pathPattern(""),
		pathOf: func(o *unstructured.Unstructured) string { return "projects/" + resourceID(o) },
	}
	featureReferent = referentKind{
		kindInfo: connectorKind("gkehub", "GKEHubFeature", "gkehubfeatures"),
		form:     "projects/PROJECT/locations/LOCATION/features/NAME", pattern: pathPattern("/locations/*/features/*"),
		// Its own project may be one more reference; a bare name is completed from the referrer's.
		pathOf: resourceID,
	}
	membershipReferent = referentKind{
		kindInfo: connectorKind("gkehub", "GKEHubMembership", "gkehubmemberships"),
		form:     "projects/PROJECT/locations/LOCATION/memberships/NAME", pattern: pathPattern("/locations/*/memberships/*"),
		pathOf: func(o *unstructured.Unstructured) string {
			return ownPath(o, "locations/"+cmp.Or(text(o, "spec", "location"), globalLocation)+"/memberships")
		},
	}
	serviceAccountReferent = referentKind{
		kindInfo: connectorKind("iam", "IAMServiceAccount", "iamserviceaccounts"),
		form:     "NAME@PROJECT.iam.gserviceaccount.com", pattern: regexp.MustCompile(`^[^@/\s]+@[^@/\s]+$`),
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

// ownPath relies on Config Connector stamping each of its objects with the project.
func ownPath(o *unstructured.Unstructured, collection string) string {
	project := o.GetAnnotations()[cnrm.ProjectAnnotation]
	if project == "" {
		return resourceID(o)
	}
	return "projects/" + project + "/" + collection + "/" + resourceID(o)
}

// pathOfLink turns a self link or a full resource name into a projects/... path. Other text is returned as it is.
func pathOfLink(selfLink string) string {
	if before, rest, found := strings.Cut(selfLink, "/projects/"); found && !strings.HasPrefix(before, "projects/") {
		return "projects/" + rest
	}
	return selfLink
}

// segment returns the part of a path that follows key, as the region follows "regions".
func segment(path, key string) string {
	parts := strings.Split(path, "/")
	for i := 0; i+1 < len(parts); i++ {
		if parts[i] == key {
			return parts[i+1]
		}
	}
	return ""
}

func lastSegment(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }

// references resolves the references of one object during one pass.
type references struct {
	surroundings
	object client.Object
	// record pins the project and the immutable references, so that an object that has its
	// resource does not depend on its referents any longer.
	record *record

	immutable, mutable map[string]link
}

func newReferences(around surroundings, o client.Object, held *record) *references {
	return &references{surroundings: around, object: o, record: held, immutable: map[string]link{}, mutable: map[string]link{}}
}

// project returns the object's own project.
func (r *references) project(ctx context.Context) (string, error) {
	project := r.object.GetAnnotations()[cnrm.ProjectAnnotation]
	if project == "" && r.record != nil {
		return r.record.Project, nil
	}
	if project == "" {
		var err error
		if project, err = r.namespaceProject(ctx, r.object.GetNamespace()); err != nil {
			return "", err
		}
	}
	if !validProject.MatchString(project) {
		return "", problemf(cnrm.ReasonUpdateFailed, "metadata.annotations[%s] is %q, here or on the namespace, which is not a project id. Correct it.", cnrm.ProjectAnnotation, project)
	}
	return project, nil
}

func (r *references) computeIdentity(ctx context.Context, location, resourceID string) (identity, error) {
	project, err := r.project(ctx)
	return identity{Project: project, Location: location, Name: cloudName(r.object, resourceID)}, err
}

// A reference is one field to resolve.
type reference struct {
	field string
	cnrm.Reference
	kind referentKind
	// complete turns a bare cloud name into a path.
	complete func(name string) string
	// assume, if set, replaces complete for a name whose kind is not installed.
	assume func() (string, error)
}

// resolve returns the cloud path that a reference stands for.
func (r *references) resolve(ctx context.Context, ref reference) (string, error) {
	var resolved link
	if r.record != nil && !ref.kind.mutable {
		resolved = r.record.Links[ref.field]
	}
	if resolved.Path == "" {
		var err error
		if resolved, err = r.follow(ctx, ref); err != nil {
			return "", err
		}
	}
	if ref.kind.mutable {
		r.mutable[ref.field] = resolved
	} else {
		r.immutable[ref.field] = resolved
	}
	return resolved.Path, nil
}

func (r *references) follow(ctx context.Context, ref reference) (link, error) {
	resolved := link{Path: ref.External}
	if ref.External == "" {
		key := client.ObjectKey{Namespace: cmp.Or(ref.Namespace, r.object.GetNamespace()), Name: ref.Name}
		referent, err := r.referent(ctx, ref.kind.kindInfo, key)
		switch {
		case apierrors.IsNotFound(err):
			return link{}, problemf(cnrm.ReasonDependencyNotFound, "%s names the %s %s, which does not exist. Create it, or use external for a cloud resource that has no object.", ref.field, ref.kind.Kind, key)
		case apierrors.IsForbidden(err):
			return link{}, problemf(cnrm.ReasonDependencyInvalid, "%s names the %s %s, which the controller may not read. Grant it get on %s, or use external.", ref.field, ref.kind.Kind, key, ref.kind.crdName())
		case err != nil:
			return link{}, fmt.Errorf("reading %s %s: %w", ref.kind.Kind, key, err)
		case referent == nil && ref.assume != nil:
			resolved.Missing = ref.kind.Kind
			if resolved.Path, err = ref.assume(); err != nil {
				return link{}, err
			}
		case referent == nil:
			resolved = link{Path: ref.Name, Missing: ref.kind.Kind}
		case !referentReady(referent):
			return link{}, problemf(cnrm.ReasonDependencyNotReady, "%s names the %s %s, which is not Ready. Its own condition says why.", ref.field, ref.kind.Kind, key)
		default:
			resolved.Path = ref.kind.pathOf(referent)
		}
	}
	given := resolved.Path
	if resolved.Path = pathOfLink(given); !strings.ContainsAny(given, "/@") {
		resolved.Path = ref.complete(given)
	}
	if !ref.kind.pattern.MatchString(resolved.Path) {
		return link{}, problemf(cnrm.ReasonDependencyInvalid, "%s leads to %q, which is not of the form %s.", ref.field, given, ref.kind.form)
	}
	return resolved, nil
}

func referentReady(o *unstructured.Unstructured) bool {
	var status cnrm.Status
	fields, _ := o.Object["status"].(map[string]any)
	return runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status) == nil &&
		status.Ready().Status == "True" && o.GetDeletionTimestamp() == nil
}

// resolveCompute resolves a network or a subnetwork. parent is the path that a bare name is put under.
func (r *references) resolveCompute(ctx context.Context, field string, ref *computev1.Reference, kind referentKind, parent string) (string, error) {
	if ref == nil {
		return "", nil
	}
	if ref.Kind != "" && ref.Kind != kind.Kind {
		return "", problemf(cnrm.ReasonDependencyInvalid, "%s.kind is %q, but it can only be %s.", field, ref.Kind, kind.Kind)
	}
	return r.resolve(ctx, reference{field: field, Reference: ref.Reference, kind: kind, complete: func(name string) string { return parent + name }})
}

const (
	networkField    = "spec.networkRef"
	subnetworkField = "spec.subnetworkRef"
)

func (r *references) network(ctx context.Context, ref *computev1.Reference, id identity) (string, error) {
	return r.resolveCompute(ctx, networkField, ref, networkReferent, "projects/"+id.Project+"/global/networks/")
}

// assumptions returns a sentence for each name that was taken as a cloud name.
func (r *references) assumptions() []string {
	links := maps.Clone(r.immutable)
	maps.Copy(links, r.mutable)
	var sentences []string
	for _, field := range slices.Sorted(maps.Keys(links)) {
		if resolved := links[field]; resolved.Missing != "" {
			sentences = append(sentences, fmt.Sprintf("Assumed that %s is %s, since the kind %s is not installed.", field, resolved.Path, resolved.Missing))
		}
	}
	return sentences
}
