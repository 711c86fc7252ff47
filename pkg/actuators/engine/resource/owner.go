package resource

import (
	"context"
	"reflect"
	"time"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// Owner is the object that a resource belongs to, as one reconcile sees it.
type Owner struct {
	// Name is namespace/name.
	Name, UID string
	// Token, if set, goes into marks in place of the one that is derived from the UID.
	Token string
	// Stored is nil if the owner has never had a record. The engine keeps it current.
	Stored *records.Resource

	// Save stores the record on the object. It must fail if the object has changed since it was read, so
	// that nothing is created from a stale copy.
	Save func(context.Context, *records.Resource) error
	// SignIn is called only when the cloud is needed.
	SignIn func(context.Context) (*cloud.Client, error)
	// OnRecreate and OnRepair tell the user that a change made behind the controller's back is being undone.
	OnRecreate, OnRepair func(message string)
}

// Record returns nil if the owner has no resource, and has asked for none.
func (o *Owner) Record() *records.Resource { return o.Stored.Held() }

// save gives a changed record the next revision, and stores it.
func (o *Owner) save(ctx context.Context, record *records.Resource) error {
	record = new(*record)
	record.Version, record.Revision = records.ResourceVersion, 0
	if o.Stored != nil {
		record.Revision = o.Stored.Revision
	}
	if reflect.DeepEqual(record, o.Stored) {
		return nil
	}
	record.Revision++
	if err := o.Save(ctx, record); err != nil {
		return err
	}
	o.Stored = record
	return nil
}

// Phase is where a resource stands after a reconcile.
type Phase int

// The phases.
const (
	// Unknown means that there is no news, so what was published should stay.
	Unknown Phase = iota
	// Working means that a write is under way, or that something will pass by itself.
	Working
	// Blocked means that somebody has to act. The engine keeps trying meanwhile.
	Blocked
	// Ready means that the resource matches the goal.
	Ready
	// Lost means that a resource that is only observed has been deleted.
	Lost
	// Gone means that the owner may go: its resource is deleted, absent, or not its own to delete.
	Gone
)

// Status is the result of a reconcile.
type Status struct {
	Phase   Phase
	Message string
	// Reason is set in the phase Blocked.
	Reason condition.Reason
	// After, if set, is when to reconcile again unless something wakes the owner sooner.
	After time.Duration

	// If Observed is set, Resource is the owner's resource as it was just read, or nil if it has none.
	Observed bool
	Resource *kinds.Resource
}

func (s Status) observing(found *kinds.Resource) Status {
	s.Observed, s.Resource = true, found
	return s
}
