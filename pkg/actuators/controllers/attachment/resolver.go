// Package attachment resolves a machine's references to companions, and claims addresses for it.
package attachment

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/moby/locker"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/translate"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/fresh"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/lazycache"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

const (
	// applyTime is how long the rest of a `kubectl apply` gets to arrive.
	applyTime = time.Second
	// missLife is how long a subnetwork's name is remembered after a machine last asked for it.
	missLife = 24 * time.Hour
)

// Resolver turns a machine's references to companions into parts of its VM, and claims its
// addresses. It reads only the companions' status, so it does not matter who reconciles them.
type Resolver struct {
	client client.Client
	live   client.Reader
	// watcher is set by AddResolver.
	watcher *lazycache.Client
	waiters waiters

	// claiming has a lock for each namespace, which is held from choosing an address to claiming it.
	claiming locker.Locker
	// firstMissed holds the time at which a subnetwork's name was first found to be no object's.
	firstMissed *cache.Expiring
}

// NewResolver returns a Resolver that needs no manager and starts nothing. Its caller passes on
// changes with Notify. The claim of a machine that has gone stays until another machine takes it over.
func NewResolver(c client.Client) *Resolver {
	return &Resolver{client: fresh.NewClient[*computev1.ComputeAddress](c), live: c, firstMissed: cache.NewExpiring()}
}

// Notify wakes the machines that wait for a companion that has changed, or for the address of a
// machine that has been deleted.
func (r *Resolver) Notify(changed client.Object) {
	topic := topic{namespace: changed.GetNamespace()}
	switch changed.(type) {
	case *computev1.ComputeSubnetwork:
		topic.kind, topic.name = kinds.Subnetwork.Kind, changed.GetName()
	case *computev1.ComputeResourcePolicy:
		topic.kind, topic.name = kinds.ResourcePolicy.Kind, changed.GetName()
	default:
		topic.kind = kinds.Address.Kind
	}
	r.waiters.wake(topic)
}

// Resolve implements instance.Companions. It claims nothing until all else is in place.
func (r *Resolver) Resolve(ctx context.Context, machine machines.Ref, spec *gcpprovider.Spec) (translate.References, error) {
	q := &request{Resolver: r, machine: machine, spec: spec, region: gcpprovider.Region(spec)}
	err := q.resolveSubnetworks(ctx)
	if err == nil {
		err = q.resolvePolicies(ctx, spec.ResourcePolicies)
	}
	if err == nil {
		err = q.resolveAddresses(ctx)
	}
	if err != nil {
		return translate.References{}, err
	}
	return q.resolved, nil
}

// request is one call of Resolve.
type request struct {
	*Resolver
	machine  machines.Ref
	spec     *gcpprovider.Spec
	region   string
	resolved translate.References
}

func (q *request) claimant() claimant {
	return claimant{Kind: q.machine.Kind, Namespace: q.machine.Namespace, Name: q.machine.Name}
}

// watch must come before the read, or a change between the two would wake nobody.
func (q *request) watch(kind, name string) (stop func()) {
	return q.waiters.add(topic{namespace: q.machine.Namespace, kind: kind, name: name}, q.claimant(), q.machine.Wake)
}

// unavailable reports whether a whole kind cannot be read, because it is not installed or not permitted.
func unavailable(err error) bool {
	return meta.IsNoMatchError(err) || apierrors.IsForbidden(err) || runtime.IsNotRegisteredError(err)
}

// unreadable explains why a companion that a machine names cannot be read.
func (q *request) unreadable(kind, name string, err error) error {
	switch {
	case apierrors.IsForbidden(err):
		return condition.Problemf(condition.ReasonCompanionNotFound,
			"The controller may not read the kind %s. Bind it to the role gce-actuator-companions-user.", kind)
	case unavailable(err):
		return condition.Problemf(condition.ReasonCompanionNotFound, "The kind %s is not installed. Install the companions' CRDs.", kind)
	case apierrors.IsNotFound(err):
		return condition.Problemf(condition.ReasonCompanionNotFound,
			"There is no %s %q in namespace %s. Create it, or correct the name.", kind, name, q.machine.Namespace)
	}
	return fmt.Errorf("reading %s %s: %w", kind, name, err)
}

func checkUsable(kind string, o kinds.Object, selfLink string) error {
	ready := o.CommonStatus().Ready()
	switch {
	case o.GetDeletionTimestamp() != nil:
		return condition.Problemf(condition.ReasonCompanionNotReady,
			"%s %s is being deleted. Name another or, to keep it, annotate it with %s=abandon "+
				"and apply it again once it has gone.", kind, o.GetName(), cnrm.DeletionPolicyAnnotation)
	case kinds.IsReady(o) && selfLink != "":
		return nil
	case ready.Status == "False":
		return condition.Problemf(condition.ReasonCompanionNotReady,
			"Waiting for %s %s to be Ready. It is %s: %s", kind, o.GetName(), ready.Reason, ready.Message)
	}
	return condition.Problemf(condition.ReasonCompanionNotReady,
		"Waiting for %s %s to be Ready. If that lasts, check that the companions controller or Config Connector runs.", kind, o.GetName())
}

// inOtherProject reports whether a NIC that names its project cannot mean this object.
func inOtherProject(subnetwork *computev1.ComputeSubnetwork, nicProject string) bool {
	project := cmp.Or(names.Segment(names.Path(subnetwork.Status.SelfLink), "projects"), subnetwork.Annotations[cnrm.ProjectAnnotation])
	return nicProject != "" && project != "" && nicProject != project
}

func (q *request) resolveSubnetworks(ctx context.Context) error {
	for i, nic := range q.spec.NetworkInterfaces {
		if nic.Subnetwork == "" {
			continue
		}
		stop := q.watch(kinds.Subnetwork.Kind, nic.Subnetwork)
		subnetwork := &computev1.ComputeSubnetwork{}
		err := q.client.Get(ctx, client.ObjectKey{Namespace: q.machine.Namespace, Name: nic.Subnetwork}, subnetwork)
		switch {
		case apierrors.IsNotFound(err) && q.mayArriveSoon(nic.Subnetwork):
			return condition.Problemf(condition.ReasonCreating,
				"Waiting a moment, in case a ComputeSubnetwork %s is being applied too.", nic.Subnetwork)
		case apierrors.IsNotFound(err) || unavailable(err):
			continue // The name is then a cloud name. The watch stays, in case the object is created later.
		case err != nil:
			return q.unreadable(kinds.Subnetwork.Kind, nic.Subnetwork, err)
		case inOtherProject(subnetwork, nic.ProjectID):
			continue
		case subnetwork.Spec.Region != q.region:
			return condition.Problemf(condition.ReasonCompanionInvalid,
				"ComputeSubnetwork %s is in %s, but the machine is in %s. Name a subnetwork of that region.",
				subnetwork.Name, subnetwork.Spec.Region, q.region)
		}
		if err := checkUsable(kinds.Subnetwork.Kind, subnetwork, subnetwork.Status.SelfLink); err != nil {
			return err
		}
		stop()
		if q.resolved.Subnetworks == nil {
			q.resolved.Subnetworks = map[int]translate.Subnetwork{}
		}
		q.resolved.Subnetworks[i] = translate.Subnetwork{
			Subnetwork: names.Path(subnetwork.Status.SelfLink),
			Network:    kinds.NetworkOf(subnetwork),
		}
	}
	return nil
}

// mayArriveSoon gives the rest of a `kubectl apply` time to arrive, once for each name. A machine
// that came first would otherwise take a cloud subnetwork of that name, which need not be the object's.
func (q *request) mayArriveSoon(subnetwork string) bool {
	key := client.ObjectKey{Namespace: q.machine.Namespace, Name: subnetwork}
	first := time.Now()
	if earlier, known := q.firstMissed.Get(key); known {
		first = earlier.(time.Time)
	}
	q.firstMissed.Set(key, first, missLife)
	left := applyTime - time.Since(first)
	if left > 0 {
		time.AfterFunc(left, q.machine.Wake)
	}
	return left > 0
}

func (q *request) resolvePolicies(ctx context.Context, policies []string) error {
	for _, name := range policies {
		stop := q.watch(kinds.ResourcePolicy.Kind, name)
		policy := &computev1.ComputeResourcePolicy{}
		if err := q.client.Get(ctx, client.ObjectKey{Namespace: q.machine.Namespace, Name: name}, policy); err != nil {
			return q.unreadable(kinds.ResourcePolicy.Kind, name, err)
		}
		if err := checkUsable(kinds.ResourcePolicy.Kind, policy, policy.Status.SelfLink); err != nil {
			return err
		}
		path := names.Path(policy.Status.SelfLink)
		if names.Segment(path, "regions") != q.region || names.Segment(path, "projects") != q.machine.Project {
			return condition.Problemf(condition.ReasonCompanionInvalid,
				"ComputeResourcePolicy %s is %s, but the machine needs one in project %s and region %s.",
				name, path, q.machine.Project, q.region)
		}
		switch {
		case policy.Spec.SnapshotSchedulePolicy != nil || policy.Spec.DiskConsistencyGroupPolicy != nil:
			q.resolved.DiskPolicies = append(q.resolved.DiskPolicies, path)
		case len(q.resolved.InstancePolicies) > 0:
			return condition.Problemf(condition.ReasonCompanionInvalid,
				"A VM takes one placement policy or instance schedule, but the machine names %s and %s. Remove one.",
				names.LastSegment(q.resolved.InstancePolicies[0]), name)
		default:
			q.resolved.InstancePolicies = []string{path}
		}
		stop()
	}
	return nil
}
