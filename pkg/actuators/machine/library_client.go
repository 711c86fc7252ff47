package machine

import (
	"context"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/instance"
)

// libraryClient is the client that machine-api-operator's controllers use. It is our only say in what
// they do outside the actuator.
type libraryClient struct {
	client.Client
	actuator *actuator
}

func (c *libraryClient) Get(ctx context.Context, name client.ObjectKey, object client.Object, options ...client.GetOption) error {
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
	if machine.DeletionTimestamp != nil && machine.Status.NodeRef != nil && (!provisioned(machine) || identify(machine).CopiedProviderID()) {
		machine.Status.NodeRef = nil
	}
}

// Delete lets a Machine go on when someone else deleted its Node a moment before.
func (c *libraryClient) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	return client.IgnoreNotFound(c.Client.Delete(ctx, object, options...))
}

func (c *libraryClient) Status() client.SubResourceWriter {
	return &libraryStatus{c.Client.Status(), c.actuator}
}

type libraryStatus struct {
	client.SubResourceWriter
	actuator *actuator
}

// Patch adds what the actuator found to the library's patch, and drops a patch that says nothing:
// the library sends one in every pass.
func (s *libraryStatus) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.SubResourcePatchOption) error {
	machine, ok := object.(*machinev1.Machine)
	if !ok {
		return s.SubResourceWriter.Patch(ctx, object, patch, options...)
	}
	var news []instance.Condition
	if status, found := s.actuator.passes.take(machine); found {
		_, news = setStatus(machine, &status)
	}
	data, err := patch.Data(machine)
	if err != nil || string(data) == "{}" {
		return err
	}
	if err := s.SubResourceWriter.Patch(ctx, machine, client.RawPatch(patch.Type(), data), options...); err != nil {
		return err
	}
	hideOthersNode(machine)
	s.actuator.announce(machine, news)
	return nil
}
