// Package fresh lets a controller read its own writes before its cache shows them. Without that, the
// pass that one write triggers repeats the next, or fails on a conflict.
package fresh

import (
	"context"
	"reflect"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// NewClient wraps a cached client, so that Get never returns an object of type T older than one that
// was written through it.
func NewClient[T client.Object](cached client.Client) client.Client {
	return &freshClient[T]{Client: cached, written: map[client.ObjectKey]client.Object{}}
}

type freshClient[T client.Object] struct {
	client.Client

	mu sync.Mutex
	// written holds each object until the pass that its write triggers finds the cache caught up.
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
	// Before the cache, since another reader may see it catch up and drop the entry in between.
	c.mu.Lock()
	written := c.written[key]
	c.mu.Unlock()
	err := c.Client.Get(ctx, key, object, options...)
	switch {
	case written == nil:
	case err == nil && older(object, written):
		reflect.ValueOf(object).Elem().Set(reflect.ValueOf(written.DeepCopyObject()).Elem())
	case err == nil || apierrors.IsNotFound(err):
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.written[key] == written {
			delete(c.written, key)
		}
	}
	return err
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

func (s *freshStatus[T]) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.SubResourcePatchOption) error {
	return s.client.remember(object, s.SubResourceWriter.Patch(ctx, object, patch, options...))
}
