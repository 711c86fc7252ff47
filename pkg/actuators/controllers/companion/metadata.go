package companion

import (
	"context"
	"maps"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

const (
	// finalizer holds a companion until its cloud resource is deleted or abandoned. It is Config Connector's, so that
	// objects can pass between the two controllers in either direction.
	finalizer = "cnrm.cloud.google.com/finalizer"
	// defenderFinalizer is on objects that were taken over from Config Connector. Nobody else would remove it.
	defenderFinalizer = "cnrm.cloud.google.com/deletion-defender"
)

// saveRecord writes the record together with the finalizer, or removes the record if it is nil.
func (c *companion) saveRecord(ctx context.Context, record *records.Resource) error {
	if record != nil {
		// Another object may have taken the same resource so recently that the cache does not show it.
		other, taken := c.reconciler.holders.take(record.Location, c.key)
		if taken && c.owner.Record == nil {
			return c.conflict(other, record.Location)
		}
	}
	encoded := record.Encode()
	annotations := map[string]string{}
	maps.Copy(annotations, c.object.GetAnnotations())
	annotations[records.Annotation] = encoded
	switch {
	case record == nil:
		delete(annotations, records.Annotation)
	case record.Origin != records.Intended && record.Feature == "" && annotations[cnrm.ProjectAnnotation] == "":
		annotations[cnrm.ProjectAnnotation] = record.Project
	}
	needsFinalizer := record != nil && !c.deleting() && !controllerutil.ContainsFinalizer(c.object, finalizer)
	if needsFinalizer || !maps.Equal(annotations, c.object.GetAnnotations()) {
		patch := c.lockedPatch()
		c.object.SetAnnotations(annotations)
		if needsFinalizer {
			controllerutil.AddFinalizer(c.object, finalizer)
		}
		if err := c.reconciler.client.Patch(ctx, c.object, patch); err != nil {
			return err
		}
	}
	c.state.record = encoded
	if record == nil {
		c.reconciler.holders.release(c.key)
	}
	return nil
}

// removeFinalizers lets the object go.
func (c *companion) removeFinalizers(ctx context.Context) error {
	patch := c.lockedPatch()
	removedOurs := controllerutil.RemoveFinalizer(c.object, finalizer)
	removedDefender := controllerutil.RemoveFinalizer(c.object, defenderFinalizer)
	if removedOurs || removedDefender {
		if err := c.reconciler.client.Patch(ctx, c.object, patch); err != nil {
			return err
		}
	}
	c.reconciler.holders.release(c.key)
	return nil
}

// lockedPatch returns a patch from the object as it is now. The patch fails if the API server has a newer version.
func (c *companion) lockedPatch() client.Patch {
	return client.MergeFromWithOptions(c.object.DeepCopyObject().(kinds.Object), client.MergeFromWithOptimisticLock{})
}
