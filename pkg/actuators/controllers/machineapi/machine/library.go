package machine

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"sync"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-base/featuregate"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
)

// "The library" is machine-api-operator's Machine controller, which runs unchanged. This file wraps the
// manager and client that it uses, and queue.go the queue. The wrappers rely on these facts, and the tests check each:
//
//  1. The library adds two controllers to the manager: the Machine controller, and then a drain controller, which we drop.
//  2. For a live Machine it calls Exists, then Create or Update, then patches the status, all with the same object.
//     The exception is that it patches nothing after Create succeeds.
//  3. It fails a Machine for good if Exists is false for one that is provisioned, or if Create reports an invalid
//     configuration. It does not call the actuator for a failed Machine until that is deleted.
//  4. For a deleted Machine it waits until Drained is true. It calls Delete, then Exists, and removes the finalizer if that is false.
//  5. It patches the status even if nothing has changed, and none of its patches has an optimistic lock.
//  6. It takes the Node to delete from status.nodeRef, and reads that Node only to delete it.
//  7. It waits by requeueing after 30 seconds, so a wake-up must go straight to its queue.
//  8. It keeps its failure counters, which are labelled by Machine, in controller-runtime's registry.
//  9. It does nothing for a Machine without the cluster's label or a provider spec, even a deleted one.
// 10. It calls Update only to change the finalizers, and Patch only to annotate a Machine that it is about to fail.
// 11. It times a change of phase whenever its patch of the status returns no error.

// addLibrary adds the library's Machine controller to mgr.
func addLibrary(mgr manager.Manager, a *actuator, gate featuregate.MutableFeatureGate, options controller.Options) error {
	wrapped := &libraryManager{Manager: mgr, actuator: a}
	if err := machinecontroller.AddWithActuatorOpts(wrapped, a, options, gate); err != nil {
		return err
	}
	if len(wrapped.controllers) != 2 {
		return fmt.Errorf("machine-api-operator added %d controllers, where two were expected", len(wrapped.controllers))
	}
	return mgr.Add(wrapped.controllers[0])
}

// libraryManager gives the library our client, and collects its controllers without adding them.
type libraryManager struct {
	manager.Manager
	actuator    *actuator
	controllers []manager.Runnable
}

func (m *libraryManager) Add(controller manager.Runnable) error {
	m.controllers = append(m.controllers, controller)
	return nil
}

// GetControllerOptions leaves the name of the library's drain controller free for ours.
func (m *libraryManager) GetControllerOptions() config.Controller {
	options := m.Manager.GetControllerOptions()
	options.SkipNameValidation = new(true)
	return options
}

func (m *libraryManager) GetClient() client.Client {
	return &libraryClient{Client: m.actuator.client, actuator: m.actuator}
}

type libraryClient struct {
	client.Client
	actuator *actuator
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
	if err := c.actuator.hideOthersNode(ctx, machine); err != nil {
		return err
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

// Patch replaces the library's patch with one that also has the engine's status.
func (s *libraryStatus) Patch(ctx context.Context, object client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	machine, ok := object.(*machinev1.Machine)
	if !ok {
		return s.SubResourceWriter.Patch(ctx, object, patch, opts...)
	}
	status := s.actuator.results.take(machine)
	s.actuator.countProblem(machine, &status)
	_, newReasons := setStatus(machine, &status)
	if saved, err := s.actuator.saveStatus(ctx, machine); !saved {
		return err
	}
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
