package sandbox

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// The collector simulates kube-controller-manager's garbage collector and namespace
// controller, for every kind that is installed now or later.
type collector struct {
	client    client.Client
	metadata  metadata.Interface
	discovery discovery.DiscoveryInterface
	queue     workqueue.TypedRateLimitingInterface[types.UID]
	newKinds  chan struct{}
	// objects holds the metadata of every object under its UID, and is indexed by owner and by namespace.
	objects cache.ThreadSafeStore
}

const ownerIndex = "owner"

func ownerUIDs(item any) (uids []string, _ error) {
	for _, owner := range item.(*metav1.PartialObjectMetadata).OwnerReferences {
		uids = append(uids, string(owner.UID))
	}
	return uids, nil
}

func newCollector(cluster *rest.Config, kube client.Client) (*collector, error) {
	metadataClient, err := metadata.NewForConfig(cluster)
	if err != nil {
		return nil, err
	}
	discoveryClient, err := discovery.NewDiscoveryClientForConfig(cluster)
	if err != nil {
		return nil, err
	}
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[types.UID](50*time.Millisecond, time.Second)
	indexers := cache.Indexers{ownerIndex: ownerUIDs, cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}
	return &collector{
		client:    kube,
		metadata:  metadataClient,
		discovery: discoveryClient,
		queue:     workqueue.NewTypedRateLimitingQueue(backoff),
		newKinds:  make(chan struct{}, 1),
		objects:   cache.NewThreadSafeStore(indexers, cache.Indices{}),
	}, nil
}

func (c *collector) run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	defer c.queue.ShutDown()
	for range 4 {
		running.Go(func() {
			for c.work(ctx) {
			}
		})
	}

	watched := sets.New[schema.GroupKind](schema.GroupKind{Kind: "Event"}, schema.GroupKind{Group: "events.k8s.io", Kind: "Event"})
	for {
		// After an error the lists are incomplete. The next round finds the rest.
		lists, _ := discovery.ServerPreferredResources(c.discovery)
		for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "watch", "delete"}}, lists) {
			version, _ := schema.ParseGroupVersion(list.GroupVersion)
			for _, resource := range list.APIResources {
				if kind := version.WithKind(resource.Kind); !watched.Has(kind.GroupKind()) && !strings.Contains(resource.Name, "/") {
					watched.Insert(kind.GroupKind())
					running.Go(func() { c.watch(ctx, version.WithResource(resource.Name), kind) })
				}
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-c.newKinds:
			time.Sleep(200 * time.Millisecond) // Discovery lags behind a CRD's status.
		case <-time.After(10 * time.Second):
		}
	}
}

func (c *collector) watch(ctx context.Context, resource schema.GroupVersionResource, kind schema.GroupVersionKind) {
	informer := metadatainformer.NewFilteredMetadataInformer(c.metadata, resource, metav1.NamespaceAll, 0, nil, nil).Informer()
	_ = informer.SetTransform(func(item any) (any, error) { // It fails only after the informer has started.
		if object, ok := item.(*metav1.PartialObjectMetadata); ok {
			object.SetGroupVersionKind(kind)
			object.ManagedFields, object.Annotations = nil, nil
		}
		return item, nil
	})
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{ // It fails only after the informer has stopped.
		AddFunc:    func(item any) { c.observe(nil, item) },
		UpdateFunc: c.observe,
		DeleteFunc: func(item any) {
			if missed, ok := item.(cache.DeletedFinalStateUnknown); ok {
				item = missed.Obj
			}
			c.observe(item, nil)
		},
	})
	informer.RunWithContext(ctx)
}

// observe keeps the graph of owners current. Either state may be nil.
func (c *collector) observe(before, after any) {
	object, exists := after.(*metav1.PartialObjectMetadata)
	if old, existed := before.(*metav1.PartialObjectMetadata); existed && (!exists || object.UID != old.UID) {
		c.objects.Delete(string(old.UID))
		for _, dependent := range c.find(ownerIndex, string(old.UID)) {
			c.queue.Add(dependent.UID)
		}
	}
	if !exists {
		return
	}
	c.objects.Update(string(object.UID), object)
	if len(object.OwnerReferences) > 0 || object.DeletionTimestamp != nil {
		c.queue.Add(object.UID)
	}
	if object.Kind == "CustomResourceDefinition" {
		select {
		case c.newKinds <- struct{}{}:
		default:
		}
	}
}

// errNotYet puts an object back into the queue without logging an error.
var errNotYet = errors.New("waiting for other objects")

func (c *collector) work(ctx context.Context) bool {
	uid, stopped := c.queue.Get()
	if stopped {
		return false
	}
	defer c.queue.Done(uid)
	object := c.lookUp(uid)
	var err error
	switch {
	case object == nil:
	case object.DeletionTimestamp == nil:
		err = c.collect(ctx, object)
	case controllerutil.ContainsFinalizer(object, metav1.FinalizerOrphanDependents):
		err = c.orphanDependents(ctx, object)
	case controllerutil.ContainsFinalizer(object, metav1.FinalizerDeleteDependents):
		err = c.awaitDependents(ctx, object)
	case object.Kind == "Namespace":
		err = c.emptyNamespace(ctx, object)
	}
	if client.IgnoreNotFound(err) == nil {
		c.queue.Forget(uid)
		return true
	}
	if !errors.Is(err, errNotYet) && !apierrors.IsConflict(err) && ctx.Err() == nil {
		klog.ErrorS(err, "Garbage collection will be retried", "kind", object.Kind, "object", klog.KObj(object))
	}
	c.queue.AddRateLimited(uid)
	return true
}

func (c *collector) lookUp(uid types.UID) *metav1.PartialObjectMetadata {
	item, _ := c.objects.Get(string(uid))
	object, _ := item.(*metav1.PartialObjectMetadata)
	return object.DeepCopy()
}

// find returns copies of the objects that an index holds under key.
func (c *collector) find(index, key string) (found []*metav1.PartialObjectMetadata) {
	items, _ := c.objects.ByIndex(index, key) // It fails only for an unknown index.
	for _, item := range items {
		found = append(found, item.(*metav1.PartialObjectMetadata).DeepCopy())
	}
	return found
}

// collect deletes an object that has no owner left, and drops references to owners that are gone.
func (c *collector) collect(ctx context.Context, object *metav1.PartialObjectMetadata) error {
	var remaining []metav1.OwnerReference
	propagation := metav1.DeletePropagationBackground
	for _, reference := range object.OwnerReferences {
		owner, err := c.owner(ctx, object.Namespace, reference)
		switch {
		case err != nil:
			return err
		case owner == nil:
		case owner.DeletionTimestamp != nil && controllerutil.ContainsFinalizer(owner, metav1.FinalizerDeleteDependents):
			propagation = metav1.DeletePropagationForeground
		default:
			remaining = append(remaining, reference)
		}
	}
	switch len(remaining) {
	case len(object.OwnerReferences):
		return nil
	case 0:
		return c.client.Delete(ctx, object, client.PropagationPolicy(propagation),
			client.Preconditions{UID: &object.UID, ResourceVersion: &object.ResourceVersion})
	}
	return c.patch(ctx, object, func() { object.OwnerReferences = remaining })
}

// owner returns nil only if the API server confirms that the owner is gone, because the owner's watch may lag.
func (c *collector) owner(ctx context.Context, namespace string, ref metav1.OwnerReference) (*metav1.PartialObjectMetadata, error) {
	if owner := c.lookUp(ref.UID); owner != nil {
		return owner, nil
	}
	owner := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: ref.APIVersion, Kind: ref.Kind}}
	err := c.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, owner)
	if err != nil || owner.UID != ref.UID {
		return nil, client.IgnoreNotFound(err)
	}
	return owner, nil
}

func (c *collector) orphanDependents(ctx context.Context, owner *metav1.PartialObjectMetadata) error {
	isOwner := func(r metav1.OwnerReference) bool { return r.UID == owner.UID }
	for _, dependent := range c.find(ownerIndex, string(owner.UID)) {
		err := c.patch(ctx, dependent, func() { dependent.OwnerReferences = slices.DeleteFunc(dependent.OwnerReferences, isOwner) })
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return c.patch(ctx, owner, func() { controllerutil.RemoveFinalizer(owner, metav1.FinalizerOrphanDependents) })
}

func (c *collector) awaitDependents(ctx context.Context, owner *metav1.PartialObjectMetadata) error {
	blocked := false
	for _, dependent := range c.find(ownerIndex, string(owner.UID)) {
		c.queue.Add(dependent.UID)
		blocked = blocked || slices.ContainsFunc(dependent.OwnerReferences, func(r metav1.OwnerReference) bool {
			return r.UID == owner.UID && r.BlockOwnerDeletion != nil && *r.BlockOwnerDeletion
		})
	}
	if blocked {
		return errNotYet
	}
	return c.patch(ctx, owner, func() { controllerutil.RemoveFinalizer(owner, metav1.FinalizerDeleteDependents) })
}

func (c *collector) emptyNamespace(ctx context.Context, object *metav1.PartialObjectMetadata) error {
	contents := c.find(cache.NamespaceIndex, object.Name)
	for _, content := range contents {
		if content.DeletionTimestamp == nil {
			if err := c.client.Delete(ctx, content); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	if len(contents) > 0 {
		return errNotYet
	}
	if err := c.client.DeleteAllOf(ctx, &corev1.Event{}, client.InNamespace(object.Name)); err != nil {
		return err
	}
	namespace := &corev1.Namespace{}
	if err := c.client.Get(ctx, client.ObjectKeyFromObject(object), namespace); err != nil {
		return err
	}
	namespace.Spec.Finalizers = nil
	return c.client.SubResource("finalize").Update(ctx, namespace)
}

func (c *collector) patch(ctx context.Context, object *metav1.PartialObjectMetadata, change func()) error {
	patch := client.MergeFromWithOptions(object.DeepCopy(), client.MergeFromWithOptimisticLock{})
	change()
	return c.client.Patch(ctx, object, patch)
}
