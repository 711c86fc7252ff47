package machine

import (
	"context"
	"encoding/json"
	"reflect"
	"strconv"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

// libraryClient is the client that machine-api-operator's controllers use. It is our only say in what
// they do outside the actuator.
type libraryClient struct {
	client.Client
	actuator *actuator
}

func (c *libraryClient) Get(ctx context.Context, name client.ObjectKey, object client.Object, options ...client.GetOption) error {
	// The library reads a Node only to delete it by name, which is not worth a cache of them all.
	if node, ok := object.(*corev1.Node); ok {
		node.Name = name.Name
		return nil
	}
	err := c.Client.Get(ctx, name, object, options...)
	machine, ok := object.(*machinev1.Machine)
	switch {
	case !ok:
	case apierrors.IsNotFound(err):
		c.actuator.instances.Forget(keyOf(name))
	case err == nil:
		hideOthersNode(machine)
	}
	return err
}

// hideOthersNode keeps the deletion of a copy from draining and deleting the original's Node.
func hideOthersNode(machine *machinev1.Machine) {
	if machine.DeletionTimestamp != nil && machine.Status.NodeRef != nil && (!provisioned(machine) || machines.IdentifyMachine(machine).CopiedProviderID()) {
		machine.Status.NodeRef = nil
	}
}

// Delete lets a Machine go on when someone else deleted its Node a moment before.
func (c *libraryClient) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	return client.IgnoreNotFound(c.Client.Delete(ctx, object, options...))
}

// Patch locks the one patch that the library makes outside the status: of a failing Machine's
// annotations. Its reply would otherwise bring a stale pass up to date.
func (c *libraryClient) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	machine, ok := object.(*machinev1.Machine)
	if !ok {
		return c.Client.Patch(ctx, object, patch, options...)
	}
	data, err := patch.Data(machine)
	if err != nil {
		return err
	}
	return c.Client.Patch(ctx, machine, lockedPatch(data), options...)
}

func (c *libraryClient) Status() client.SubResourceWriter {
	return &libraryStatus{c.Client.Status(), c.actuator}
}

type libraryStatus struct {
	client.SubResourceWriter
	actuator *actuator
}

// Patch adds what the actuator found to the library's patch, and drops a patch that says nothing:
// the library sends one in every pass. It also adds the lock that the library's patches lack, without
// which a stale pass could write one Machine's status onto the next of that name.
func (s *libraryStatus) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.SubResourcePatchOption) error {
	machine, ok := object.(*machinev1.Machine)
	if !ok {
		return s.SubResourceWriter.Patch(ctx, object, patch, options...)
	}
	var news []condition.Condition
	if status, found := s.actuator.passes.take(machine); found {
		_, news = setStatus(machine, &status)
	}
	var stored machinev1.Machine
	if err := s.actuator.client.Get(ctx, client.ObjectKeyFromObject(machine), &stored); err != nil {
		return client.IgnoreNotFound(err)
	}
	if stored.ResourceVersion != machine.ResourceVersion || reflect.DeepEqual(stored.Status, machine.Status) {
		return nil
	}
	data, err := client.MergeFrom(statusOf(&stored)).Data(statusOf(machine))
	if err != nil || string(data) == "{}" {
		return err
	}
	err = s.SubResourceWriter.Patch(ctx, machine, lockedPatch(data), options...)
	if overtaken(err) {
		return nil
	}
	if err == nil {
		s.actuator.announce(machine, news)
	}
	return err
}

func statusOf(machine *machinev1.Machine) *machinev1.Machine {
	return &machinev1.Machine{Status: machine.Status}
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
