package cluster

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/resource"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/layout"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// part is what is kept of one resource between reconciles.
type part struct {
	life *resource.Lifecycle
	// state is the last that was known. Its phase is Unknown until then.
	state State
	// found is the cluster's own resource as it was last read, or nil.
	found *kinds.Resource
	// removing is set once a deletion has begun, which then goes on even if the part is wanted again.
	removing bool
	gone     bool
	// goneAt is when the deletion ended.
	goneAt time.Time
}

func (r *reconcile) part(role layout.Role) *part {
	life := r.life
	if life.parts[role] == nil {
		engine := life.engine.forKind(role.Kind())
		life.parts[role] = &part{life: engine.Start(life.name+"/"+string(role), life.log.WithValues("role", role), life.wake)}
	}
	return life.parts[role]
}

// note takes in a part's status. working is the reason for the phase Working.
func (r *reconcile) note(p *part, status resource.Status, working condition.Reason) {
	r.againAfter(status.After)
	if status.Observed {
		p.found = status.Resource
	}
	switch status.Phase {
	case resource.Unknown, resource.Gone:
	case resource.Working:
		p.state = State{resource.Working, working, status.Message}
	default:
		p.state = State{status.Phase, status.Reason, status.Message}
	}
}

func (r *reconcile) report(role layout.Role, where records.Location) {
	r.status.Parts = append(r.status.Parts, PartStatus{role, role.Kind().API.Describe(where), r.part(role).state})
}

// recordedRoles returns the sorted roles in the record. One that a later release has added is left alone.
func (r *reconcile) recordedRoles() []layout.Role {
	var roles []layout.Role
	for _, role := range slices.Sorted(maps.Keys(r.owner.Record.Resources)) {
		if layout.Role(role).Kind() != nil {
			roles = append(roles, layout.Role(role))
		}
	}
	return roles
}

func (r *reconcile) wantedParts() []layout.Part {
	return r.goal.Cluster.PartsFor(r.goal.Zones, r.owner.Record)
}

// resourceOwner returns the cluster as the owner of one resource, which is at where unless the record says otherwise.
func (r *reconcile) resourceOwner(role layout.Role, where records.Location) *resource.Owner {
	owner := r.owner
	return &resource.Owner{
		Name: owner.Record.Object, UID: owner.UID, Token: owner.Record.TokenOr(owner.UID),
		Stored: owner.Record.ResourceOf(string(role), owner.UID, where),
		Save: func(ctx context.Context, record *records.Resource) error {
			return owner.save(ctx, func(c *records.Cluster) {
				c.Resources[string(role)] = record
				delete(c.Removed, string(role))
			})
		},
		SignIn:     func(context.Context) (*cloud.Client, error) { return r.client, nil },
		OnRecreate: owner.OnRepair,
		OnRepair:   func(message string) { owner.OnRepair(role.Kind().API.Describe(where) + ": " + message) },
	}
}
