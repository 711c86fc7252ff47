package rollout

import (
	"context"
	"errors"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/pool"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// setOf returns the name of the set whose reconcile looks after the Machine, or "".
func setOf(machine *machinev1.Machine) string {
	if metav1.GetControllerOfNoCopy(machine) == nil {
		return pool.RolledBy(machine)
	}
	return pool.SetNameOf(machine)
}

// tidyAfterDeleted is for a set that was deleted without its Machines. Its surge Machines were never among those.
func (r *reconciler) tidyAfterDeleted(ctx context.Context, name types.NamespacedName) error {
	machines, err := r.cachedMachines(ctx, name)
	for _, machine := range machines {
		if pool.RolledBy(machine) == "" || machine.DeletionTimestamp != nil {
			continue
		}
		var set machinev1.MachineSet
		if err := r.uncached.Get(ctx, name, &set); !apierrors.IsNotFound(err) && set.DeletionTimestamp == nil {
			return err
		}
		if pool.SurgeOf(machine) != nil {
			err = errors.Join(err, r.deleteSurge(ctx, machine, "its MachineSet has been deleted"))
		} else {
			err = errors.Join(err, r.releaseOrphan(ctx, machine))
		}
	}
	return err
}

// releaseOrphan removes all that a rollout has put on a Machine and its Node.
func (r *reconciler) releaseOrphan(ctx context.Context, original *machinev1.Machine) error {
	if err := r.releaseNode(ctx, original); err != nil {
		return err
	}
	machine := original.DeepCopy()
	delete(machine.Annotations, records.ReplacementAnnotation)
	if pool.RolledBy(machine) != "" {
		unmark(machine)
	}
	return client.IgnoreNotFound(r.client.Patch(ctx, machine, changesSince(original)))
}
