package machine

import (
	"context"
	"encoding/json"
	"reflect"
	"strconv"
	"sync"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
)

// "The library" is machine-api-operator's Machine and drain controllers, which run unchanged. This file wraps the
// manager and client that they use, and queue.go the queue. The wrappers rely on these facts, and the tests check each:
//
//  1. The library asks the manager for one client for each controller, the Machine controller's first.
//  2. For a live Machine it calls Exists, then Create or Update, then patches the status, all with the same object.
//     The exception is that it patches nothing after Create succeeds.
//  3. It fails a Machine for good if Exists is false for one that is provisioned, or if Create reports an invalid
//     configuration. It does not call the actuator for a failed Machine until that is deleted.
//  4. For a deleted Machine it calls Delete, then Exists, and removes the finalizer only if that is false.
//  5. It patches the status even if nothing has changed, and none of its patches has an optimistic lock.
//  6. It takes the Node to drain and delete from status.nodeRef, and its client reads that Node only to delete it.
//  7. It waits by requeueing after 30 seconds, so a wake-up must go straight to its queue.
//  8. It keeps its failure counters, which are labelled by Machine, in controller-runtime's registry.
//  9. It does nothing for a Machine without the cluster's label or a provider spec, even a deleted one.
// 10. It calls Update only to change the finalizers, and Patch only to annotate a Machine that it is about to fail.
// 11. It times a change of phase whenever its patch of the status returns no error.

// libraryManager gives the library's controllers our client.
type libraryManager struct {
	manager.Manager
	actuator *actuator
	clients  int
}

func (m *libraryManager) GetClient() client.Client {
	m.clients++
	return &libraryClient{Client: m.actuator.client, actuator: m.actuator, machineController: m.clients == 1}
}

type libraryClient struct {
	client.Client
	actuator *actuator
	// machineController is false for the drain controller, whose reconciles can overlap the actuator's.
	machineController bool
}

func (c *libraryClient) Get(ctx context.Context, name client.ObjectKey, object client.Object, options ...client.GetOption) error {
	// Deleting a Node needs only its name, so there is no need to cache all Nodes.
	if node, ok := object.(*corev1.Node); ok {
		node.Name = name.Name
		return nil
	}
	err := c.Client.Get(ctx, name, object, options...)
	machine, ok := object.(*machinev1.Machine)
	if !ok {
		return err
	}
	hideOthersNode(machine)
	if !c.machineController {
		if err != nil {
			return err
		}
		return c.actuator.relinkForDrain(ctx, machine)
	}
	// This read starts a reconcile, and is the only call we get for a Machine that is gone, failed or handed over.
	switch {
	case apierrors.IsNotFound(err):
		// reportLeftVM sees to a Machine that went before its drain had ended.
		if left := c.actuator.instances.Forget(keyOf(name)); left != nil && left.Deleting {
			gone := &machinev1.Machine{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name, UID: left.UID}}
			c.actuator.events.Event(gone, corev1.EventTypeWarning, "InstanceLeft", left.Message)
		}
		c.actuator.failureCounters.forget(name)
		c.actuator.results.forget(name)
	case c.actuator.handedOver(machine), failed(machine) && machine.DeletionTimestamp == nil:
		c.actuator.instances.Suspend(keyOf(name))
	}
	addPlaceholders(machine)
	return err
}

// Update writes only the finalizers. The rest may hold placeholders, or lack fields that a later API has, and OpenShift's
// webhook lets a Machine that it rejects go only if nothing else changes.
func (c *libraryClient) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	machine, ok := object.(*machinev1.Machine)
	if !ok {
		return c.Client.Update(ctx, object, options...)
	}
	removePlaceholders(machine)
	base := machine.DeepCopy()
	base.Finalizers = []string{""} // No Machine has these, so the patch always has the whole list.
	return c.actuator.publishRefusal(ctx, machine, c.Client.Patch(ctx, machine, changesSince(base)))
}

// Delete ignores a Node that someone else has already deleted.
func (c *libraryClient) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	return client.IgnoreNotFound(c.Client.Delete(ctx, object, options...))
}

// Patch adds a lock to the patch of a failing Machine's annotations. Without it the reply would give a stale
// reconcile the latest resourceVersion, and its status patch would then pass the lock. If the patch is refused,
// the Machine fails without it.
func (c *libraryClient) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	data, err := patch.Data(object)
	if err != nil {
		return err
	}
	if err := c.Client.Patch(ctx, object, lockedPatch(data), options...); refusal(err) == "" {
		return err
	}
	return nil
}

func (c *libraryClient) Status() client.SubResourceWriter {
	return &libraryStatus{c.Client.Status(), c.actuator}
}

type libraryStatus struct {
	client.SubResourceWriter
	actuator *actuator
}

// Patch replaces the library's patch with one that also has the engine's status, and sends nothing if that is empty.
// It drops the patch of a stale reconcile, which could write one Machine's status onto the next of that name.
func (s *libraryStatus) Patch(ctx context.Context, object client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	machine, ok := object.(*machinev1.Machine)
	if !ok {
		return s.SubResourceWriter.Patch(ctx, object, patch, opts...)
	}
	status := s.actuator.results.take(machine)
	s.actuator.countProblem(machine, &status)
	_, newReasons := setStatus(machine, &status)
	var stored machinev1.Machine
	if err := s.actuator.client.Get(ctx, client.ObjectKeyFromObject(machine), &stored); err != nil {
		return client.IgnoreNotFound(err)
	}
	if stored.ResourceVersion != machine.ResourceVersion || reflect.DeepEqual(stored.Status, machine.Status) {
		return nil
	}
	data, err := client.MergeFrom(&machinev1.Machine{Status: stored.Status}).Data(&machinev1.Machine{Status: machine.Status})
	if err != nil || string(data) == "{}" {
		return err
	}
	if err := s.SubResourceWriter.Patch(ctx, machine, lockedPatch(data), opts...); err != nil {
		return ignoreConflictOrNotFound(err)
	}
	timePhase(&stored, machine)
	s.actuator.reportProblems(machine, newReasons)
	// The reply has replaced the Machine, and the library may have yet to validate it.
	addPlaceholders(machine)
	return nil
}

// lockedPatch is a merge patch that applies only to the version of the object that it is sent with.
type lockedPatch []byte

func (lockedPatch) Type() types.PatchType { return types.MergePatchType }

func (p lockedPatch) Data(object client.Object) ([]byte, error) {
	var changes map[string]map[string]json.RawMessage
	if err := json.Unmarshal(p, &changes); err != nil {
		return nil, err
	}
	if changes["metadata"] == nil {
		changes["metadata"] = map[string]json.RawMessage{}
	}
	changes["metadata"]["resourceVersion"] = strconv.AppendQuote(nil, object.GetResourceVersion())
	return json.Marshal(changes)
}

// results carries the engine's status from one call by the library to its next call in the same reconcile.
type results struct {
	mu     sync.Mutex
	latest map[types.NamespacedName]*result
}

type result struct {
	// machine identifies the reconcile, since each reads a copy of its own.
	machine *machinev1.Machine
	status  instance.Status
}

func (r *results) put(machine *machinev1.Machine, status instance.Status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latest[client.ObjectKeyFromObject(machine)] = &result{machine, status}
}

// forget drops the result of a reconcile that ended in an error.
func (r *results) forget(name types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.latest, name)
}

// take returns the outcome Unknown if this reconcile has no result.
func (r *results) take(machine *machinev1.Machine) instance.Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := client.ObjectKeyFromObject(machine)
	found := r.latest[name]
	if found == nil || found.machine != machine {
		return instance.Status{}
	}
	delete(r.latest, name)
	return found.status
}
