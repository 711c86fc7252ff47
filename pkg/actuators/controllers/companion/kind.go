// Package companion keeps addresses, subnetworks, resource policies and fleet features as their
// Kubernetes objects describe them, and lets Machines use them.
//
// One loop (apply.go, delete.go) owns finalizers, ownership, retries and status. Each kind only
// translates and compares. No worker waits on the cloud: reads come from lists that all objects of
// a project and region share, and every other call runs on its own goroutine.
package companion

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"google.golang.org/api/compute/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	gkehubv1 "github.com/gceactuator/gce-actuator/pkg/apis/gkehub/v1beta1"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

type object interface {
	client.Object
	CommonStatus() *cnrm.Status
}

// A kind ties a Kubernetes type O to its cloud resource R. Cloud values are shared, so it never changes one.
type kind[O object, R any] interface {
	about() kindInfo

	// shortName is equal for any two objects that may name one cloud resource.
	shortName(O) string
	locate(context.Context, *references, O) (identity, error)
	// build returns the resource as it would be created.
	build(context.Context, *references, O, identity) (*R, error)
	// next returns the one step that brings have closer to want, or nil if none is needed.
	next(o O, id identity, want, have *R, history history) (*step, error)
	facts(*R) facts
	// report copies the cloud's values to the status. have is nil if the resource is absent.
	report(o O, have *R)

	// list returns the resources beside id, by name.
	list(context.Context, *cloud.Client, identity) (map[string]*R, error)
	// get returns nil only with proof that the resource is absent.
	get(context.Context, *cloud.Client, identity) (*R, error)
	insert(ctx context.Context, c *cloud.Client, id identity, want *R, requestID string) (uint64, error)
	remove(ctx context.Context, c *cloud.Client, id identity, have *R) error
}

var (
	_ kind[*computev1.ComputeAddress, compute.Address]             = addressKind{}
	_ kind[*computev1.ComputeSubnetwork, compute.Subnetwork]       = subnetworkKind{}
	_ kind[*computev1.ComputeResourcePolicy, cloud.ResourcePolicy] = policyKind{}
	_ kind[*gkehubv1.GKEHubFeatureMembership, featureEntry]        = membershipKind{}
)

type kindInfo struct {
	schema.GroupVersionKind
	plural string
	// collection is the resource's segment in a cloud path.
	collection string
	// refresh is the longest that the status may lag behind the cloud; zero leaves it to the reconcile interval.
	refresh time.Duration
}

func (k kindInfo) crdName() string { return k.plural + "." + k.Group }

const globalLocation = "global"

// identity names a cloud resource.
type identity struct {
	Project  string `json:"project"`
	Location string `json:"location"`
	// Feature is set for an entry of a GKE Hub feature, whose Name is locations/L/memberships/M.
	Feature string `json:"feature,omitempty"`
	Name    string `json:"name"`
	// Beta is set if only a get through the beta API shows all of the resource. It is no part of the name.
	Beta bool `json:"beta,omitempty"`
}

func (id identity) sameAs(other identity) bool {
	id.Beta = other.Beta
	return id == other
}

func (id identity) key() cloud.ResourceKey {
	key := cloud.ResourceKey{Project: id.Project, Name: id.Name}
	if id.Location != globalLocation {
		key.Region = id.Location
	}
	return key
}

func (id identity) featureKey() cloud.FeatureKey {
	return cloud.FeatureKey{Project: id.Project, Location: id.Location, Name: id.Feature}
}

func (id identity) describe(collection string) string {
	switch {
	case id.Feature != "":
		return "the entry for " + id.Name + " in " + id.featureKey().String()
	case id.Location == globalLocation:
		return "projects/" + id.Project + "/global/" + collection + "/" + id.Name
	}
	return "projects/" + id.Project + "/regions/" + id.Location + "/" + collection + "/" + id.Name
}

func cloudName(o client.Object, resourceID string) string { return cmp.Or(resourceID, o.GetName()) }

// facts are what the loop needs to know of any cloud resource.
type facts struct {
	// id is empty for a resource that has none.
	id      string
	created time.Time
	// busy is the state of a resource that Google is still making or deleting.
	busy  string
	users []string
	// remark is added to the Ready message.
	remark string
}

func computeFacts(id uint64, creationTimestamp string) facts {
	created, _ := time.Parse(time.RFC3339, creationTimestamp)
	return facts{id: formatID(id), created: created}
}

func formatID(id uint64) string {
	if id == 0 {
		return ""
	}
	return strconv.FormatUint(id, 10)
}

// history tells a user's edit from drift, which a comparison alone cannot.
type history int

const (
	unchanged history = iota
	edited
	neverApplied
)

// A step is one cloud write.
type step struct {
	// doing completes the sentence "The controller is ...".
	doing string
	// whole is set if the write applies all of the spec at once.
	whole bool
	send  func(context.Context, *cloud.Client) error
}

// A problem is a reason for Ready=False, with a message that says what to do. A message about
// one field starts with that field's path.
type problem struct{ reason, message string }

func (p *problem) Error() string { return p.message }

func problemf(reason, format string, args ...any) error {
	return &problem{reason: reason, message: fmt.Sprintf(format, args...)}
}

// field is an immutable value as the spec has it and as the cloud has it.
type field struct{ path, want, have string }

// checkImmutable compares the fields that the spec sets.
func checkImmutable(fields ...field) error {
	for _, f := range fields {
		if f.want != "" && f.want != f.have {
			return problemf(cnrm.ReasonUpdateFailed, "%s is %q, but the cloud resource has %q, and Google cannot change it. %s", f.path, f.want, f.have, immutableRemedy)
		}
	}
	return nil
}

const immutableRemedy = "Nothing was recreated: replace this object with one that matches, or with one of another name."

func byName[R any](items []*R, name func(*R) string) map[string]*R {
	named := make(map[string]*R, len(items))
	for _, item := range items {
		named[name(item)] = item
	}
	return named
}
