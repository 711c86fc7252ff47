package instance

import (
	"context"
	"time"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/translate"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// Machine is what a controller hands to the engine for one reconcile.
type Machine struct {
	*machines.Description
	Hooks
}

// Hooks are the engine's only way to reach the machine's object and its cluster.
type Hooks struct {
	// Save stores a record on the object now. It must fail if the object has changed since it was read or last
	// saved, even when the record is the same. That failure keeps a stale reconcile from writing to the cloud.
	Save func(ctx context.Context, record string) error
	// Wake asks for another reconcile. It must not block.
	Wake func()
	// DeleteMachine deletes the Machine because its VM is about to end, as the sentence why says. It must fail if the object
	// has changed since it was read. It returns a Problem, whose message follows "because", if the Machine may not be deleted.
	DeleteMachine func(ctx context.Context, why string) error
	// Announce, if set, publishes a normal event about the machine.
	Announce func(reason, message string)
	// Claimed reports whether another object has that providerID.
	Claimed func(ctx context.Context, providerID string) (bool, error)
	// Autoscaled, if set, reports whether an autoscaler added the object and would look elsewhere once it fails.
	Autoscaled func(ctx context.Context) (bool, error)
	// CheckProject, if set, returns a Problem if a new VM must not be built in that project.
	CheckProject func(ctx context.Context, project string) error
	// NodeCreated, if set, returns when the machine's Node was created, or zero if it has none.
	NodeCreated func(ctx context.Context) (time.Time, error)
	// MayDelete, if set, runs before the VM is deleted. If it returns false, it must see to another reconcile.
	MayDelete func(ctx context.Context) (bool, error)
	// OwnersCredentials, if set, names the credentials Secret that the object's set or cluster gives to new machines, or "".
	OwnersCredentials func(ctx context.Context) (string, error)
	// ClusterDefaults, if set, returns the labels and tags for every VM of the cluster.
	ClusterDefaults func(ctx context.Context) (map[string]string, []infrav1.ResourceManagerTag, error)
}

// Companions resolves a spec's references to companion objects.
type Companions interface {
	// Resolve runs before each insert, and must not wait on the cloud. It returns a *condition.Problem for a wait,
	// which it later ends by waking the machine.
	Resolve(ctx context.Context, machine machines.Ref, spec *gcpprovider.Spec) (translate.References, error)
	// ResolvePolicies is Resolve for the resource policies alone. It claims nothing.
	ResolvePolicies(ctx context.Context, machine machines.Ref, spec *gcpprovider.Spec) (translate.References, error)
	// Review returns a *condition.Problem if a name in the spec of a machine that has its VM has come to mean something else.
	Review(ctx context.Context, machine machines.Ref, spec *gcpprovider.Spec) error
	// Forget drops what is kept for the machine.
	Forget(machine machines.Key)
}
