package fakekube

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// laggingCache follows the store with a delay. Each kind's changes arrive in order, as over one watch.
type laggingCache struct {
	cache.Cache
	reader client.Reader
	store  *Store
	lag    func(kind, name string) time.Duration
	// indexes is filled before the controllers start.
	indexes map[index]client.IndexerFunc

	// delivering keeps handlers in order, and is taken before mu.
	delivering sync.Mutex
	handlers   map[schema.GroupVersionKind][]handler

	mu      sync.Mutex
	kinds   map[schema.GroupVersionKind]objects
	pending map[schema.GroupVersionKind][]delivery
	// revisions holds that of each kind's last delivery, and firstRevision the store's when the cache was filled.
	revisions     map[schema.GroupVersionKind]int
	firstRevision int
}

type index struct {
	kind  schema.GroupVersionKind
	field string
}

type delivery struct {
	due      time.Time
	key      client.ObjectKey
	next     *version
	revision int
}

type handler struct {
	toolscache.ResourceEventHandler
	// example is an object of the Go type that the handler expects.
	example client.Object
}

func (h handler) convert(of *version) client.Object {
	converted, _ := h.example.DeepCopyObject().(client.Object)
	of.copyTo(converted)
	return converted
}

func (s *Store) newCache(ctx context.Context, lag func(kind, name string) time.Duration) *laggingCache {
	c := &laggingCache{
		store: s, lag: lag, indexes: map[index]client.IndexerFunc{}, handlers: map[schema.GroupVersionKind][]handler{},
		kinds: map[schema.GroupVersionKind]objects{}, pending: map[schema.GroupVersionKind][]delivery{},
		revisions: map[schema.GroupVersionKind]int{},
	}
	c.reader = &storeClient{store: s, cache: c}
	s.mu.Lock()
	defer s.mu.Unlock()
	for kind, all := range s.kinds {
		c.kinds[kind] = maps.Clone(all)
	}
	s.caches, c.firstRevision = append(s.caches, c), s.revision
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.caches = slices.DeleteFunc(s.caches, func(other *laggingCache) bool { return other == c })
	})
	return c
}

func (c *laggingCache) view(kind schema.GroupVersionKind, read func(objects)) (revision int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	read(c.kinds[kind])
	return max(c.firstRevision, c.revisions[kind])
}

func (c *laggingCache) enqueue(kind schema.GroupVersionKind, key client.ObjectKey, next *version, revision int) {
	lag := c.lag(kind.Kind, key.Name)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending[kind] = append(c.pending[kind], delivery{time.Now().Add(lag), key, next, revision})
	time.AfterFunc(lag, func() {
		c.delivering.Lock()
		defer c.delivering.Unlock()
		for c.deliverNext(kind) {
		}
	})
}

func (c *laggingCache) deliverNext(kind schema.GroupVersionKind) bool {
	c.mu.Lock()
	queue := c.pending[kind]
	if len(queue) == 0 || queue[0].due.After(time.Now()) {
		c.mu.Unlock()
		return false
	}
	if c.kinds[kind] == nil {
		c.kinds[kind] = objects{}
	}
	key, next := queue[0].key, queue[0].next
	old := c.kinds[kind][key]
	if next == nil {
		delete(c.kinds[kind], key)
	} else {
		c.kinds[kind][key] = next
	}
	c.pending[kind], c.revisions[kind] = queue[1:], queue[0].revision
	c.mu.Unlock()

	for _, h := range c.handlers[kind] {
		switch {
		case old == nil:
			h.OnAdd(h.convert(next), false)
		case next == nil:
			h.OnDelete(h.convert(old))
		default:
			h.OnUpdate(h.convert(old), h.convert(next))
		}
	}
	return true
}

func (c *laggingCache) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	return c.reader.Get(ctx, key, object, options...)
}

func (c *laggingCache) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	return c.reader.List(ctx, list, options...)
}

func (c *laggingCache) WaitForCacheSync(context.Context) bool { return true }

func (c *laggingCache) IndexField(_ context.Context, object client.Object, field string, extract client.IndexerFunc) error {
	c.indexes[index{c.store.kindOf(object), field}] = extract
	return nil
}

func (c *laggingCache) GetInformer(_ context.Context, example client.Object, _ ...cache.InformerGetOption) (cache.Informer, error) {
	return informer{cache: c, example: example}, nil
}

func (c *laggingCache) GetInformerForKind(
	_ context.Context, kind schema.GroupVersionKind, _ ...cache.InformerGetOption,
) (cache.Informer, error) {
	return informer{cache: c, example: c.store.blank(kind)}, nil
}

type informer struct {
	cache.Informer
	cache   *laggingCache
	example client.Object
}

func (informer) HasSynced() bool { return true }

func (i informer) AddEventHandler(events toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	c, kind, added := i.cache, i.cache.store.kindOf(i.example), handler{events, i.example}
	c.delivering.Lock()
	defer c.delivering.Unlock()
	c.handlers[kind] = append(c.handlers[kind], added)
	var existing []*version
	c.view(kind, func(all objects) { existing = sorted(all) })
	for _, item := range existing {
		added.OnAdd(added.convert(item), true)
	}
	return i, nil
}

func (i informer) AddEventHandlerWithOptions(
	events toolscache.ResourceEventHandler, _ toolscache.HandlerOptions,
) (toolscache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandler(events)
}
