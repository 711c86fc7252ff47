package kinds

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// API reaches the cloud resources of one kind. All but Describe block.
type API interface {
	// Describe names a resource in a message.
	Describe(records.Location) string
	// List returns the resources in the same project and location, by name.
	List(context.Context, *cloud.Client, records.Location) (map[string]*Resource, error)
	// Get returns nil only with proof that the resource is absent.
	Get(context.Context, *cloud.Client, records.Location) (*Resource, error)
	// InsertedBy reports whether Google confirms that the request with that id made the resource.
	InsertedBy(ctx context.Context, c *cloud.Client, where records.Location, found *Resource, requestID string) (bool, error)
	// Delete deletes the resource that was found, and not whatever has its name by now.
	Delete(ctx context.Context, c *cloud.Client, where records.Location, found *Resource) error
}

// Resource is a cloud resource as it was read. It is shared between objects, so nobody may change it.
type Resource struct {
	// ID is zero for a kind that has no numeric ids.
	ID   uint64
	Mark records.Mark
	// Busy is the status of a resource that Google is still creating or deleting.
	Busy string
	// Users are the paths of the cloud resources that use this one.
	Users []string
	// Remark is added to the message of the Ready condition.
	Remark string

	// body is Google's reply, in the kind's own type.
	body any
}

// BodyOf returns Google's reply, or an empty one for a nil resource.
func BodyOf[T any](r *Resource) *T {
	if r == nil {
		return new(T)
	}
	return r.body.(*T)
}

// Desired is a cloud resource as a spec wants it.
type Desired struct {
	// Hash changes with the spec. It is stored in records, so it must stay the same from one release to the next.
	Hash   string
	Fields Fields
	// Request returns the body of the insert, without the mark.
	Request func() ([]byte, error)
	// AsInserted returns the resource as the insert describes it, to compare another spec with. It is nil outside Compute Engine.
	AsInserted func() *Resource
	// Insert creates the resource, waits for it, and returns its id.
	Insert func(ctx context.Context, c *cloud.Client, mark records.Mark, requestID string) (uint64, error)
	// Next returns the one write that brings a resource closer, or nil if it matches. It returns a *condition.Problem
	// if no write can. removed holds the fields that an earlier spec set, and that are yet to be cleared.
	Next func(found *Resource, history History, removed []string) (*Step, error)
}

func hashOf[T any](want *T) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(want) // Request types always encode.
	return hex.EncodeToString(sum.Sum(nil)[:6])
}

// History tells a user's edit from drift, which a comparison alone cannot.
type History int

// The histories.
const (
	// Unchanged means that the resource has matched the present spec before.
	Unchanged History = iota
	// Edited means that it has matched only an earlier spec.
	Edited
	// NeverApplied means that it has never been seen to match.
	NeverApplied
)

// Step is one write to the cloud.
type Step struct {
	// Action describes the write in messages, as in "setting the labels".
	Action string
	// AppliesAll is set if the write applies all of the spec at once.
	AppliesAll bool
	Send       func(context.Context, *cloud.Client) error
	// Request returns the body of the write. It is nil outside Compute Engine.
	Request func() ([]byte, error)
}
