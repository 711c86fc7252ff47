// Package fresh lets a controller read its own writes before its cache shows them. Without that, a reconcile
// that starts from a stale object repeats a write, or fails on a conflict.
package fresh

import (
	"context"
	"maps"
	"reflect"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// NewClient wraps a cached client, so that it never returns an object of type T that is older than one that
// was written through it.
func NewClient[T client.Object](cached client.Client) client.Client {
	return &freshClient[T]{Client: cached, written: map[client.ObjectKey]client.Object{}}
}

type freshClient[T client.Object] struct {
	client.Client

	mu sync.Mutex
	// written holds each object until a read finds that the cache has caught up.
	written map[client.ObjectKey]client.Object
}

func older(a, b client.Object) bool {
	order, err := resourceversion.CompareResourceVersion(a.GetResourceVersion(), b.GetResourceVersion())
	return err == nil && order < 0
}

func (c *freshClient[T]) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if _, ours := object.(T); !ours {
		return c.Client.Get(ctx, key, object, options...)
	}
	// Look here before the cache: another reader may see the cache catch up, and drop the entry in between.
	c.mu.Lock()
	written := c.written[key]
	c.mu.Unlock()
	err := c.Client.Get(ctx, key, object, options...)
	if err == nil {
		c.overlay(key, object, written)
	} else if apierrors.IsNotFound(err) {
		c.overlay(key, nil, written)
	}
	return err
}

// List brings the items of type T up to date, as Get does. It does not add or remove any.
func (c *freshClient[T]) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	c.mu.Lock()
	written := maps.Clone(c.written)
	c.mu.Unlock()
	if err := c.Client.List(ctx, list, options...); err != nil || len(written) == 0 {
		return err
	}
	return meta.EachListItem(list, func(item runtime.Object) error {
		if object, ours := item.(T); ours {
			key := client.ObjectKeyFromObject(object)
			c.overlay(key, object, written[key])
		}
		return nil
	})
}

// overlay replaces an object from the cache with the one that was written, or forgets that one if the cache has caught up.
func (c *freshClient[T]) overlay(key client.ObjectKey, cached, written client.Object) {
	switch {
	case written == nil:
	case cached != nil && older(cached, written):
		reflect.ValueOf(cached).Elem().Set(reflect.ValueOf(written.DeepCopyObject()).Elem())
	default:
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.written[key] == written {
			delete(c.written, key)
		}
	}
}

func (c *freshClient[T]) remember(object client.Object, err error) error {
	if _, ours := object.(T); !ours || err != nil {
		return err
	}
	kept, ok := object.DeepCopyObject().(client.Object)
	if !ok {
		return nil
	}
	kept.SetManagedFields(nil)
	key := client.ObjectKeyFromObject(object)
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.written[key]; known == nil || !older(kept, known) {
		c.written[key] = kept
	}
	return nil
}

func (c *freshClient[T]) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	return c.remember(object, c.Client.Update(ctx, object, options...))
}

func (c *freshClient[T]) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	return c.remember(object, c.Client.Patch(ctx, object, patch, options...))
}

func (c *freshClient[T]) Status() client.SubResourceWriter {
	return &freshStatus[T]{c.Client.Status(), c}
}

type freshStatus[T client.Object] struct {
	client.SubResourceWriter
	client *freshClient[T]
}

func (s *freshStatus[T]) Update(ctx context.Context, object client.Object, options ...client.SubResourceUpdateOption) error {
	return s.client.remember(object, s.SubResourceWriter.Update(ctx, object, options...))
}

func (s *freshStatus[T]) Patch(
	ctx context.Context, object client.Object, patch client.Patch, options ...client.SubResourcePatchOption,
) error {
	return s.client.remember(object, s.SubResourceWriter.Patch(ctx, object, patch, options...))
}
