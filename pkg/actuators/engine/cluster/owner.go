package cluster

import (
	"context"
	"time"

	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/resource"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/layout"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// Owner is the GCECluster, as one reconcile sees it.
type Owner struct {
	UID string
	// Record is never nil. It has the revision zero until it is first saved, and the engine keeps it current.
	Record *records.Cluster
	// Save stores the record on the object. It must fail if the object has changed since it was read.
	Save func(context.Context, *records.Cluster) error
	// Client signs in with the cluster's credentials.
	Client *cloud.Client
	// HolderOf returns the name of another cluster whose record has the resource with that numeric id, or "". If the cluster
	// may adopt, no other may do so during the reconcile.
	HolderOf func(ctx context.Context, id uint64) (string, error)
	// OnRepair tells the user that a change made behind the controller's back is being undone.
	OnRepair func(message string)
	// OnAbandon tells the user of something that a deletion leaves in the cloud.
	OnAbandon func(message string)
}

func (o *Owner) save(ctx context.Context, edit func(*records.Cluster)) error {
	record := o.Record.Clone()
	edit(record)
	record.Token = o.Record.TokenOr(o.UID)
	record.Revision++
	if err := o.Save(ctx, record); err != nil {
		return err
	}
	o.Record = record
	return nil
}

// Goal is what the cluster should have.
type Goal struct {
	Cluster layout.Cluster
	// Zones are those in which control-plane VMs may be.
	Zones []string
	// WasReady holds the roles of the parts that the owner has published as ready.
	WasReady []layout.Role
}

// Status is the result of a reconcile.
type Status struct {
	Parts []PartStatus
	// Existing is about the user's own load balancers. Leftovers is about what a deletion looks for beside the parts.
	Existing, Leftovers State
	// Address is the IP of the cluster's load balancer, once that is known.
	Address string
	// Health is nil until it has been read, and while it cannot be for a passing reason.
	Health *Health
	// Gone is set once a deletion has ended.
	Gone bool
	// After, if set, is when to reconcile again unless something wakes the owner sooner.
	After time.Duration
}

// State says where one piece of the work stands. Its phase is Unknown, Working, Blocked or Ready.
type State struct {
	Phase resource.Phase
	// Reason is set in the phases Working and Blocked.
	Reason  condition.Reason
	Message string
}

// PartStatus is the state of one resource.
type PartStatus struct {
	Role layout.Role
	Path string
	State
}

// Health is what the load balancer's health check says of the control-plane VMs.
type Health struct {
	Healthy, Members int
	// Problem is set if that cannot be read.
	Problem *condition.Problem
}
