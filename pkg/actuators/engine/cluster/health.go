package cluster

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/resource"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/layout"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/remedy"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

func isHealthy(member *compute.HealthStatus) bool { return member.HealthState == "HEALTHY" }

// readHealth asks the load balancer about its backends. It asks more often while none is healthy, as in a new cluster.
func (r *reconcile) readHealth(wanted []layout.Part) {
	i := slices.IndexFunc(wanted, func(p layout.Part) bool { return p.Role == layout.BackendService })
	if i < 0 || r.part(layout.BackendService).state.Phase != resource.Ready {
		return
	}
	var groups []string
	for _, part := range wanted {
		if part.Role.Zone() != "" {
			groups = append(groups, part.Link())
		}
	}
	j, client, service, period := &r.life.health, r.client, layout.ServiceKey(wanted[i].Location), r.period()
	if j.result == nil || !slices.ContainsFunc(j.result.Value, isHealthy) {
		period = min(period, j.poll.Next())
	} else {
		j.poll.Reset()
	}
	result := j.run(r, fmt.Sprint(groups), period, func(ctx context.Context) (members []*compute.HealthStatus, err error) {
		for _, group := range groups {
			found, err := client.BackendHealth(ctx, service, group)
			if err != nil {
				return nil, err
			}
			members = append(members, found...)
		}
		return members, nil
	})
	switch {
	case result == nil || result.Err != nil && cloud.Classify(result.Err).Retryable():
	case result.Err != nil:
		r.status.Health = &Health{Problem: remedy.Explain("While reading the backends' health", result.Err)}
	default:
		r.status.Health = &Health{Members: len(result.Value)}
		for _, member := range result.Value {
			if isHealthy(member) {
				r.status.Health.Healthy++
			}
		}
	}
}
