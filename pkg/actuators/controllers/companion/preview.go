package companion

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	gkehub "google.golang.org/api/gkehub/v1beta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	gkehubv1 "github.com/gceactuator/gce-actuator/pkg/apis/gkehub/v1beta1"
)

// UnknownProject stands in a Preview for the project of a namespace that is not at hand.
const UnknownProject = "project-of-the-namespace"

// Manifests are the objects around the one that is previewed.
type Manifests interface {
	// Project returns a namespace's project, or "" if that is not known.
	Project(namespace string) string
	// Subnetwork returns nil if there is no such object.
	Subnetwork(key client.ObjectKey) *computev1.ComputeSubnetwork
}

// A Preview is the request that would create a companion's cloud resource.
type Preview struct {
	Project, Location string
	// Request is the body, with the user and password of any URL hidden.
	Request json.RawMessage
}

// PreviewOf does what the controller does before it calls Google, without a cluster. A name that
// refers to none of the manifests is taken as a cloud name. The findings' paths start at the object's root.
func PreviewOf(ctx context.Context, o client.Object, around Manifests) (Preview, gcpprovider.Findings) {
	refs := newReferences(offline{around}, o, nil)
	var preview Preview
	_, err := settingsOf(o)
	if err == nil {
		switch o := o.(type) {
		case *computev1.ComputeAddress:
			preview, err = previewKind(ctx, addressKind{}, refs, o)
		case *computev1.ComputeSubnetwork:
			preview, err = previewKind(ctx, subnetworkKind{}, refs, o)
		case *computev1.ComputeResourcePolicy:
			preview, err = previewKind(ctx, policyKind{}, refs, o)
		case *gkehubv1.GKEHubFeatureMembership:
			preview, err = previewKind(ctx, membershipKind{}, refs, o)
		default:
			err = fmt.Errorf("%T is not a companion", o)
		}
	}
	if err == nil {
		return preview, nil
	}
	path := leadingPath.FindString(err.Error())
	return preview, gcpprovider.Findings{{Path: strings.TrimSpace(path), Message: strings.TrimPrefix(err.Error(), path)}}
}

var leadingPath = regexp.MustCompile(`^(spec|metadata)\.\S+ `)

func previewKind[O object, R any](ctx context.Context, k kind[O, R], refs *references, o O) (Preview, error) {
	id, err := k.locate(ctx, refs, o)
	if err != nil {
		return Preview{}, err
	}
	want, err := k.build(ctx, refs, o, id)
	if err != nil {
		return Preview{}, err
	}
	var body any = want
	if entry, isEntry := body.(*featureEntry); isEntry {
		body = &gkehub.Feature{MembershipSpecs: map[string]gkehub.MembershipFeatureSpec{entry.Key: entry.Spec}}
	}
	request, err := json.Marshal(body)
	return Preview{Project: id.Project, Location: id.Location, Request: json.RawMessage(hideUserinfo(string(request)))}, err
}

var userinfo = regexp.MustCompile(`://[^/\s"]*@`)

func hideUserinfo(text string) string { return userinfo.ReplaceAllString(text, "://[redacted]@") }

// offline takes each subnetwork among the manifests for Ready, and all else for not installed.
type offline struct{ manifests Manifests }

func (o offline) namespaceProject(_ context.Context, namespace string) (string, error) {
	return cmp.Or(o.manifests.Project(namespace), UnknownProject), nil
}

func (o offline) referent(ctx context.Context, kind kindInfo, key client.ObjectKey) (*unstructured.Unstructured, error) {
	if kind.Kind != subnetworkReferent.Kind {
		return nil, nil
	}
	subnetwork := o.manifests.Subnetwork(key)
	if subnetwork == nil {
		return nil, nil
	}
	id, err := subnetworkKind{}.locate(ctx, newReferences(o, subnetwork, nil), subnetwork)
	if err != nil {
		return nil, nil // That is a fault of the subnetwork, and is reported there.
	}
	return &unstructured.Unstructured{Object: map[string]any{"status": map[string]any{
		"selfLink":   id.describe(subnetworkKind{}.about().collection),
		"conditions": []any{map[string]any{"type": cnrm.ConditionReady, "status": "True"}},
	}}}, nil
}
