package companion

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	gkehubv1 "github.com/gceactuator/gce-actuator/pkg/apis/gkehub/v1beta1"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// Options configure the companions' controllers.
type Options struct {
	Pool *cloud.Clients
	// Resolver must come from AddResolver, with the same manager.
	Resolver *Resolver
	// Credentials names the Secret to sign in with, which is read from Secrets. If it is zero,
	// default credentials are used.
	Credentials client.ObjectKey
	Secrets     *credentials.Source
	// Namespace is the one that the manager's cache is limited to, if it is.
	Namespace string
	// Workers is the number of objects of each kind that are reconciled at once.
	Workers int
}

// Add adds a controller for each of the four kinds. ctx must last as long as the manager.
func Add(ctx context.Context, mgr manager.Manager, options Options) error {
	if options.Resolver == nil || options.Resolver.watcher == nil {
		return errors.New("the companions' controllers need the Resolver that AddResolver returns")
	}
	if err := mgr.GetFieldIndexer().IndexField(ctx, &computev1.ComputeAddress{}, subnetworkIndex, referredSubnetwork); err != nil {
		return err
	}
	s := &shared{
		options:  options,
		lifetime: ctx,
		client:   mgr.GetClient(),
		events:   mgr.GetEventRecorder("gce-actuator"),
		cluster:  &cluster{cached: mgr.GetClient(), live: mgr.GetAPIReader(), namespace: options.Namespace, projects: cache.NewExpiring()},
		usage:    usage{cached: mgr.GetClient(), resolver: options.Resolver},
	}
	addresses := newReconciler(s, addressKind{}, &computev1.ComputeAddress{}, &computev1.ComputeAddressList{})
	subnetworks := newReconciler(s, subnetworkKind{}, &computev1.ComputeSubnetwork{}, &computev1.ComputeSubnetworkList{})
	policies := newReconciler(s, policyKind{}, &computev1.ComputeResourcePolicy{}, &computev1.ComputeResourcePolicyList{})
	memberships := newReconciler(s, membershipKind{}, &gkehubv1.GKEHubFeatureMembership{}, &gkehubv1.GKEHubFeatureMembershipList{})

	options.Resolver.watcher.Listen(func(o client.Object, deleted bool) {
		_, isAddress := o.(*computev1.ComputeAddress)
		if _, isMachine := claimantOf(o); deleted && (isMachine || isAddress) {
			subnetworks.wakeDependents(o.GetNamespace())
			policies.wakeDependents(o.GetNamespace())
		}
		if gone, isMachine := claimantOf(o); deleted && isMachine {
			addresses.wakeClaimed(gone)
		}
	})
	return errors.Join(
		mgr.GetFieldIndexer().IndexField(ctx, &computev1.ComputeAddress{}, claimIndex, claimKeys),
		addresses.register(mgr, func(b *builder.Builder) {
			b.Watches(&computev1.ComputeSubnetwork{}, handler.EnqueueRequestsFromMapFunc(s.addressesWaitingFor))
		}),
		subnetworks.register(mgr),
		policies.register(mgr),
		memberships.register(mgr),
	)
}

// shared is what the four reconcilers have in common.
type shared struct {
	options Options
	// lifetime ends the work that is done off the workers.
	lifetime context.Context
	client   client.Client
	events   events.EventRecorder
	cluster  *cluster
	usage    usage
}

func (s *shared) addressesWaitingFor(ctx context.Context, subnetwork client.Object) []reconcile.Request {
	addresses, err := s.usage.addressesIn(ctx, subnetwork)
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot list a subnetwork's addresses")
	}
	var requests []reconcile.Request
	for _, address := range addresses {
		if !isReady(&address) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&address)})
		}
	}
	return requests
}

type workQueue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// reconciler is the loop for one kind.
type reconciler[O object, R any] struct {
	*shared
	kind      kind[O, R]
	empty     O
	emptyList client.ObjectList
	inventory *inventory[R]
	holders   holders

	mu       sync.Mutex
	queue    workQueue
	memories map[client.ObjectKey]*memory[R]
	// leaving holds the objects that are being deleted.
	leaving map[client.ObjectKey]bool
}

func newReconciler[O object, R any](s *shared, k kind[O, R], empty O, emptyList client.ObjectList) *reconciler[O, R] {
	r := &reconciler[O, R]{
		shared: s, kind: k, empty: empty, emptyList: emptyList,
		holders:  holders{byID: map[identity]client.ObjectKey{}, byObject: map[client.ObjectKey]identity{}},
		memories: map[client.ObjectKey]*memory[R]{},
		leaving:  map[client.ObjectKey]bool{},
	}
	r.inventory = &inventory[R]{ctx: s.lifetime, list: k.list, wake: r.wake, shelves: map[identity]*shelf[R]{}}
	return r
}

func (r *reconciler[O, R]) register(mgr manager.Manager, extras ...func(*builder.Builder)) error {
	if err := mgr.GetFieldIndexer().IndexField(r.lifetime, r.empty, shortNameIndex, r.shortNames); err != nil {
		return err
	}
	b := builder.ControllerManagedBy(mgr).
		Named(strings.ToLower(r.kind.about().Kind)).
		WithOptions(controller.Options{MaxConcurrentReconciles: r.options.Workers}).
		For(r.empty).
		WatchesRawSource(source.Func(func(_ context.Context, queue workQueue) error {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.queue = queue
			return nil
		})).
		// When an object goes, one that was in conflict with it may take its place.
		Watches(r.empty, handler.Funcs{DeleteFunc: func(ctx context.Context, e event.DeleteEvent, _ workQueue) {
			for _, name := range r.shortNames(e.Object) {
				r.wakeAll(ctx, client.MatchingFields{shortNameIndex: name})
			}
		}}).
		// The kind may have passed from Config Connector to us.
		WatchesMetadata(crdMetadata(), handler.Funcs{UpdateFunc: func(ctx context.Context, e event.UpdateEvent, _ workQueue) {
			if e.ObjectNew.GetName() == r.kind.about().crdName() {
				r.wakeAll(ctx)
			}
		}})
	for _, extra := range extras {
		extra(b)
	}
	return b.Complete(r)
}

func (r *reconciler[O, R]) wake(key client.ObjectKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.queue != nil {
		r.queue.Add(reconcile.Request{NamespacedName: key})
	}
}

func (r *reconciler[O, R]) wakeAll(ctx context.Context, options ...client.ListOption) {
	objects, err := r.listObjects(ctx, options...)
	if err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot list the objects to wake", "kind", r.kind.about().Kind)
	}
	for _, o := range objects {
		r.wake(client.ObjectKeyFromObject(o))
	}
}

func (r *reconciler[O, R]) wakeClaimed(by claimant) {
	r.wakeAll(r.lifetime, client.InNamespace(by.Namespace), client.MatchingFields{claimIndex: by.String()})
}

// wakeDependents wakes the objects whose deletion may have been waiting for a user. The delay
// makes one pass of a burst, since each pass looks at all Machines.
func (r *reconciler[O, R]) wakeDependents(namespace string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key := range r.leaving {
		if key.Namespace == namespace {
			r.queue.AddAfter(reconcile.Request{NamespacedName: key}, gatherTime)
		}
	}
}

func (r *reconciler[O, R]) memoryOf(key client.ObjectKey, o O) *memory[R] {
	r.mu.Lock()
	defer r.mu.Unlock()
	m := r.memories[key]
	if m == nil || m.uid != o.GetUID() {
		m = &memory[R]{uid: o.GetUID()}
		r.memories[key] = m
		r.holders.release(key)
		delete(r.leaving, key)
	}
	if o.GetDeletionTimestamp() != nil {
		r.leaving[key] = true
	}
	return m
}

func (r *reconciler[O, R]) forget(key client.ObjectKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.memories, key)
	delete(r.leaving, key)
	r.holders.release(key)
	if r.options.Credentials.Name != "" {
		r.options.Secrets.Release(r.secretUser(key))
	}
}

func (r *reconciler[O, R]) secretUser(key client.ObjectKey) string {
	return r.kind.about().Kind + "/" + key.String()
}

// Reconcile runs one pass.
func (r *reconciler[O, R]) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key, o := request.NamespacedName, r.empty.DeepCopyObject().(O)
	ours, err := r.cluster.ours(ctx, r.kind.about())
	if err == nil {
		err = r.client.Get(ctx, key, o)
	}
	if apierrors.IsNotFound(err) || err == nil && !ours {
		r.forget(key)
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	m := r.memoryOf(key, o)
	if slices.Contains(m.superseded, o.GetResourceVersion()) {
		return reconcile.Result{}, nil // Our own write is on its way to the cache, and brings the next pass.
	}
	m.superseded = nil

	p := &pass[O, R]{reconciler: r, memory: m, key: key, object: o, record: recordOf(o)}
	out, err := p.run(ctx)
	if err == nil {
		err = p.publish(ctx, out)
	}
	switch {
	case errors.Is(err, errReleased), apierrors.IsConflict(err), apierrors.IsNotFound(err):
		return reconcile.Result{}, nil // The change to the object brings the next pass.
	case err != nil:
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: out.after}, nil
}

func (p *pass[O, R]) signIn(ctx context.Context) (*cloud.Client, error) {
	var name string
	var keyJSON []byte
	if secret := p.options.Credentials; secret.Name != "" {
		r, key := p.reconciler, p.key
		data, err := p.options.Secrets.Data(ctx, secret, p.secretUser(key), func() { r.wake(key) })
		if apierrors.IsForbidden(err) {
			return nil, problemf(cnrm.ReasonDependencyInvalid, "The controller may not read the credentials Secret %s. Grant it get, list and watch on Secrets there.", secret)
		} else if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if name, keyJSON = secret.String(), data[credentials.Key]; len(keyJSON) == 0 {
			return nil, problemf(cnrm.ReasonDependencyNotFound, "The credentials Secret %s does not exist, or has no key %s. Create it; this then goes on by itself.", secret, credentials.Key)
		}
	}
	c, err := p.options.Pool.Client(name, keyJSON)
	if err != nil {
		return nil, problemf(cnrm.ReasonUpdateFailed, "Cannot sign in to Google: %s. See the controller's flag --companion-credentials-secret.", cloud.Classify(err).Message)
	}
	return c, nil
}
