// Package lazycache reads kinds that may not be installed, or that the controller may not read.
package lazycache

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// refusalLife is how long a kind that was unavailable is not checked again.
	refusalLife = 5 * time.Second
	syncTimeout = 30 * time.Second
)

// Client is a client whose first read of a kind starts that kind's informer, but only if the kind
// is installed and may be watched. Otherwise the read fails at once, with a no-match or a forbidden
// error, where the manager's own client would hang.
type Client struct {
	client.Client
	cache     cache.Cache
	namespace string

	mu        sync.Mutex
	kinds     map[schema.GroupVersionKind]*kindState
	listeners []Listener
}

// A Listener is called for every change to the kinds that have been read. It must not block.
type Listener func(object client.Object, deleted bool)

type kindState struct {
	mu        sync.Mutex
	watched   bool
	refusal   error
	refusedAt time.Time
}

// New wraps a manager's client and cache. The cache covers namespace, or all if that is empty.
func New(writer client.Client, informers cache.Cache, namespace string) *Client {
	return &Client{Client: writer, cache: informers, namespace: namespace, kinds: map[schema.GroupVersionKind]*kindState{}}
}

// Listen adds a listener. Call it before the manager starts.
func (c *Client) Listen(listener Listener) { c.listeners = append(c.listeners, listener) }

// Get reads one object from the cache.
func (c *Client) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if err := c.Watch(ctx, object); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	return c.cache.Get(ctx, key, object, options...)
}

// List reads objects from the cache.
func (c *Client) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if err := c.Watch(ctx, list); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	return c.cache.List(ctx, list, options...)
}

// Watch starts the informer for the kind of an object or a list, unless it runs already.
func (c *Client) Watch(ctx context.Context, example runtime.Object) error {
	kind, err := c.GroupVersionKindFor(example)
	if err != nil {
		return err
	}
	kind.Kind = strings.TrimSuffix(kind.Kind, "List")
	c.mu.Lock()
	state := c.kinds[kind]
	if state == nil {
		state = &kindState{}
		c.kinds[kind] = state
	}
	c.mu.Unlock()

	state.mu.Lock()
	defer state.mu.Unlock()
	if !state.watched && time.Since(state.refusedAt) >= refusalLife {
		state.refusal, state.refusedAt = c.start(ctx, kind), time.Now()
		state.watched = state.refusal == nil
	}
	return state.refusal
}

func (c *Client) start(ctx context.Context, kind schema.GroupVersionKind) error {
	mapping, err := c.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return err
	}
	for _, verb := range []string{"list", "watch"} {
		review := &authorizationv1.SelfSubjectAccessReview{}
		review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Namespace: c.namespace, Verb: verb, Group: kind.Group, Resource: mapping.Resource.Resource,
		}
		if err := c.Create(ctx, review); err != nil {
			return fmt.Errorf("asking whether %s may be read: %w", kind.Kind, err)
		}
		if !review.Status.Allowed {
			return apierrors.NewForbidden(mapping.Resource.GroupResource(), "", errors.New("the controller may not "+verb+" them"))
		}
	}
	informer, err := c.cache.GetInformerForKind(ctx, kind, cache.BlockUntilSynced(false))
	if err != nil {
		return err
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { c.notify(object, false) },
		UpdateFunc: func(_, object any) { c.notify(object, false) },
		DeleteFunc: func(object any) { c.notify(object, true) },
	})
	return err
}

func (c *Client) notify(item any, deleted bool) {
	if tombstone, ok := item.(toolscache.DeletedFinalStateUnknown); ok {
		item = tombstone.Obj
	}
	if object, ok := item.(client.Object); ok {
		for _, listener := range c.listeners {
			listener(object, deleted)
		}
	}
}
