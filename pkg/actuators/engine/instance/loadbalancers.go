package instance

import (
	"context"
	"slices"
	"time"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/drift"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/async"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// loadBalancerCheck notices that the VM has left its load balancers. Like OpenShift's own provider, the engine puts it back.
type loadBalancerCheck struct {
	// job returns the fields whose load balancers the VM has left.
	job *job[[]string]
	// checkedAt is when the VM was last seen in them, or put there.
	checkedAt time.Time
}

// step marks as unapplied each field whose load balancer the VM has left, so that an edit follows.
func (b *loadBalancerCheck) step(r *reconcile, client *cloud.Client, vm *cloud.VM) {
	if b.job != nil {
		left := b.job.result()
		if left == nil {
			return
		}
		// The result is kept until the record that holds it has been saved.
		if pending := slices.DeleteFunc(slices.Clone(*left), func(field string) bool { return !r.applied(field) }); len(pending) > 0 {
			r.log("The VM has left a load balancer", "fields", pending)
			for _, field := range pending {
				r.record.Applied[field] = unapplied
			}
			return
		}
		b.job, b.checkedAt = nil, time.Now()
	}

	// Any reconcile brings a check, but no more often than the inventory is read.
	pools, group := r.applied(drift.TargetPools), r.applied(drift.LoadBalancer)
	if !pools && !group || inTransition(vm) || time.Since(b.checkedAt) < client.InventoryPeriod() {
		return
	}
	where, managed, membership := r.record.Location(), r.record.Managed, r.machine.Membership
	b.job = startJob(r.state, func(ctx context.Context, progress *progress) (left []string) {
		// A lasting error counts as having left. The edit then meets it too, and reports it.
		check := func(field string, member func() (bool, error)) {
			in, err := member()
			for err != nil && cloud.Classify(err).Retryable() && progress.backOff(ctx, async.MaxDelay) {
				in, err = member()
			}
			if !in && !slices.Contains(left, field) {
				left = append(left, field)
			}
		}
		for _, pool := range managed.TargetPools {
			check(drift.TargetPools, func() (bool, error) { return client.InTargetPool(ctx, where, pool) })
		}
		for _, group := range managed.InstanceGroups {
			membership.Group = group
			check(drift.LoadBalancer, func() (bool, error) { return client.HasJoined(ctx, where, membership) })
		}
		return left
	})
}

// dueAt is when the next check is due even if nothing else happens, or zero.
func (b *loadBalancerCheck) dueAt(r *reconcile) time.Time {
	if due := b.checkedAt.Add(recheckPeriod); b.job == nil && due.After(time.Now()) &&
		(r.applied(drift.TargetPools) || r.applied(drift.LoadBalancer)) {
		return due
	}
	return time.Time{}
}

// applied reports whether the spec sets a field, and the record says that the VM has it.
func (r *reconcile) applied(field string) bool {
	return r.hashes[field] != "" && r.record.Applied[field] == r.hashes[field]
}
