package attachment

import (
	"context"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// claimant is a machine in the address's own namespace. It has no UID, which a restore would change.
type claimant struct{ Kind, Namespace, Name string }

// String returns the value of the claim annotation.
func (c claimant) String() string { return c.Kind + "/" + c.Name }

func claimOf(address client.Object) (claimant, bool) {
	value := address.GetAnnotations()[cnrm.ClaimAnnotation]
	kind, name, _ := strings.Cut(value, "/")
	return claimant{Kind: kind, Namespace: address.GetNamespace(), Name: name}, value != ""
}

func claimantOf(o client.Object) (claimant, bool) {
	c := claimant{Namespace: o.GetNamespace(), Name: o.GetName()}
	switch o.(type) {
	case *machinev1.Machine:
		c.Kind = machines.KindMachine
	case *infrav1.GCEMachine:
		c.Kind = machines.KindGCEMachine
	}
	return c, c.Kind != ""
}

func usedBy(address *computev1.ComputeAddress, vm string) bool {
	return slices.ContainsFunc(address.Status.Users, func(user string) bool { return strings.HasSuffix(user, "/instances/"+vm) })
}

// isAbsent returns false when it cannot tell, as for a claim that somebody wrote by hand to set an address aside.
func isAbsent(ctx context.Context, reader client.Reader, c claimant) bool {
	var machine client.Object
	switch c.Kind {
	case machines.KindMachine:
		machine = &machinev1.Machine{}
	case machines.KindGCEMachine:
		machine = &infrav1.GCEMachine{}
	default:
		return false
	}
	err := reader.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: c.Name}, machine, client.UnsafeDisableDeepCopy)
	return apierrors.IsNotFound(err) || meta.IsNoMatchError(err)
}

// looksGone asks only the cache, which may not show a new machine yet.
func (r *Resolver) looksGone(ctx context.Context, c claimant) bool { return isAbsent(ctx, r.client, c) }

func (r *Resolver) isGone(ctx context.Context, c claimant) bool {
	return r.looksGone(ctx, c) && isAbsent(ctx, r.live, c)
}

// claimExpired reports whether an address's claim may be removed. In a restore the address can come back
// before its Machine does, so the claim also stands until Google says that the VM no longer uses the address.
func (r *Resolver) claimExpired(ctx context.Context, address *computev1.ComputeAddress) bool {
	holder, claimed := claimOf(address)
	return claimed && kinds.IsReady(address) && !usedBy(address, holder.Name) && r.isGone(ctx, holder)
}

// lock keeps others in this process from changing the claims in a namespace.
func (r *Resolver) lock(namespace string) (unlock func()) {
	r.claiming.Lock(namespace)
	return func() { _ = r.claiming.Unlock(namespace) } // It fails only for a name that is not locked.
}

// addresses returns a namespace's addresses, which must not be changed. They show the claims that this process has
// just made, or a machine would take a second address.
func (r *Resolver) addresses(ctx context.Context, namespace string) ([]*computev1.ComputeAddress, error) {
	var list computev1.ComputeAddressList
	if err := r.client.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	addresses := make([]*computev1.ComputeAddress, len(list.Items))
	for i := range list.Items {
		addresses[i] = &list.Items[i]
	}
	slices.SortFunc(addresses, func(a, b *computev1.ComputeAddress) int { return strings.Compare(a.Name, b.Name) })
	return addresses, nil
}

// setClaim writes a claim, or removes it if that is empty, on an address that r.addresses has
// just returned. The optimistic lock keeps two processes from both succeeding.
func (r *Resolver) setClaim(ctx context.Context, address *computev1.ComputeAddress, claim string) error {
	changed := address.DeepCopy()
	metav1.SetMetaDataAnnotation(&changed.ObjectMeta, cnrm.ClaimAnnotation, claim)
	if claim == "" {
		delete(changed.Annotations, cnrm.ClaimAnnotation)
	}
	return r.client.Patch(ctx, changed, client.MergeFromWithOptions(address, client.MergeFromWithOptimisticLock{}))
}

// releaseExpiredClaims removes the claims of a namespace whose machines have gone.
func (r *Resolver) releaseExpiredClaims(ctx context.Context, namespace string) error {
	defer r.lock(namespace)()
	addresses, err := r.addresses(ctx, namespace)
	if unavailable(err) {
		return nil
	}
	for _, address := range addresses {
		if err == nil && r.claimExpired(ctx, address) {
			err = client.IgnoreNotFound(r.setClaim(ctx, address, ""))
		}
	}
	return err
}
