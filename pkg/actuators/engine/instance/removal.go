package instance

import (
	"context"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/gceactuator/gce-actuator/pkg/actuators/support/remedy"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// joinTime is how long a pool is given to finish adding a VM. The stock role cannot ask.
const joinTime = 10 * time.Second

// removal takes a VM out of its load balancers and deletes it.
type removal struct {
	client *cloud.Client
	record records.Instance
	// lastSeen is the inventory's view of the VM, if it has one.
	lastSeen *cloud.VM
	// ourProtection: the spec asks for deletion protection. liftProtection: it did, and no longer does.
	ourProtection, liftProtection bool
	failedDeletes                 *atomic.Int64
}

// run returns nil once the VM is proved gone.
func (r *removal) run(ctx context.Context, progress *progress) *condition.Problem {
	// The delete goes by numeric id, so in the plain case it needs no read before it.
	seen, balancers := r.lastSeen, r.record.Managed
	plain := seen != nil && seen.ID == r.record.InstanceID && r.record.Owns(seen.ID, seen.Labels) && !seen.DeletionProtection &&
		len(balancers.TargetPools)+len(balancers.InstanceGroups) == 0
	if plain {
		failure := r.deleteVM(ctx, progress, seen.ID)
		if failure == nil {
			return nil
		}
		if failure.Class != cloud.NotFound && failure.Class != cloud.Protected {
			return remedy.Explain("deleting the VM", failure)
		}
	}

	where := r.record.Location()
	vm, err := r.client.ReadVM(ctx, where)
	switch {
	case err != nil:
		return remedy.Explain("reading the VM", err)
	case vm == nil:
		// A pool may go on listing a deleted VM, and would send traffic to the next of that name.
		return r.leaveLoadBalancers(ctx)
	case !r.record.Owns(vm.ID, vm.Labels):
		return nil
	case vm.DeletionProtection && !r.liftProtection:
		return r.protected()
	case vm.DeletionProtection:
		if err := r.client.SetDeletionProtection(ctx, where, vm.ID, false); err != nil {
			return remedy.Explain("lifting deletion protection", err)
		}
	}
	if problem := r.leaveLoadBalancers(ctx); problem != nil {
		return problem
	}
	joinsEnded := time.After(joinTime)
	switch failure := r.deleteVM(ctx, progress, vm.ID); {
	case failure == nil && r.record.Applied[targetPoolsField] == unapplied:
		// A join may have been under way when we left. The next try leaves again.
		select {
		case <-joinsEnded:
		case <-ctx.Done():
		}
		return deleting
	case failure == nil:
		return nil
	case failure.Class == cloud.Protected:
		return r.protected()
	case failure.Class == cloud.NotFound:
		return deleting // The next try's read will tell.
	default:
		return remedy.Explain("deleting the VM", failure)
	}
}

func (r *removal) protected() *condition.Problem {
	where := r.record.Location()
	if r.ourProtection {
		return condition.Problemf(condition.ReasonDeletionProtected, "VM %s is protected against deletion. To let it go, set deletionProtection: false in this Machine's spec.", where)
	}
	return condition.Problemf(condition.ReasonDeletionProtected, "VM %s is protected against deletion, and not by this Machine's spec. To let it go, run: "+
		"gcloud compute instances update %s --project %s --zone %s --no-deletion-protection", where, where.Name, where.Project, where.Zone)
}

func (r *removal) leaveLoadBalancers(ctx context.Context) *condition.Problem {
	where := r.record.Location()
	for _, pool := range r.record.Managed.TargetPools {
		if err := r.client.LeaveTargetPool(ctx, where, pool); err != nil {
			return remedy.Explain("leaving target pool "+pool, err)
		}
	}
	for _, group := range r.record.Managed.InstanceGroups {
		if err := r.client.LeaveInstanceGroup(ctx, where, group); err != nil {
			return remedy.Explain("leaving instance group "+group, err)
		}
	}
	return nil
}

// deleteVM returns nil only after a delete operation has succeeded.
func (r *removal) deleteVM(ctx context.Context, progress *progress, id uint64) *cloud.Error {
	verb := "delete/" + strconv.FormatUint(id, 10) + "/" + strconv.FormatInt(r.failedDeletes.Load(), 10)
	op, err := r.client.DeleteInstance(ctx, r.record.Location(), id, r.record.RequestID(verb))
	if err != nil {
		return cloud.Classify(err)
	}
	for {
		failure := cloud.Classify(r.client.Wait(ctx, op))
		if failure == nil {
			return nil
		}
		if failure.OperationFailed || failure.Code == cloud.CodeOperationGone {
			r.failedDeletes.Add(1)
			return failure
		}
		if !progress.stumble(ctx, remedy.Explain("following operation "+op.Name, failure)) {
			return failure
		}
	}
}
