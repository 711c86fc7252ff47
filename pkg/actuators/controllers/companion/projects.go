package companion

import (
	"context"

	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/resource"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// inProject reports whether the location is in that project, of which either may be given by its id or its number.
func (c *companion) inProject(ctx context.Context, where records.Location, project string) (bool, error) {
	return c.state.lifecycle.SameProject(ctx, c.owner, resource.ProjectQuestion{
		Location: where, Other: project, WasReady: kinds.IsReady(c.object) && !c.deleting(), Deleting: c.deleting(),
	})
}

// sameLocation reports whether two locations are one, however their projects are spelt.
func (c *companion) sameLocation(ctx context.Context, where, other records.Location) (bool, error) {
	project := other.Project
	if other.Project = where.Project; other.Identity() != where.Identity() {
		return false, nil
	}
	return c.inProject(ctx, where, project)
}

// strayReference returns the first reference that turns out to lead out of the location's project, or nil.
func (c *companion) strayReference(ctx context.Context, refs *kinds.References, where records.Location) (*kinds.Unverified, error) {
	for _, ref := range refs.Unverified {
		if inside, err := c.inProject(ctx, where, ref.Project); err != nil {
			return nil, err
		} else if !inside {
			return &ref, nil
		}
	}
	return nil, nil
}

// sameID reports whether two records that spell their projects differently hold one resource.
func sameID(a, b *records.Resource) bool {
	return a != nil && b != nil && a.ID != 0 && a.ID == b.ID && a.Location.Location == b.Location.Location &&
		kinds.IDAndNumber(a.Project, b.Project)
}
