package fakekube

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Request describes a call to the API server.
type Request struct {
	Verb, Kind, Name string
	Write            bool
}

// Network carries a request to the API server. It may delay it, drop it, or lose the reply.
type Network func(ctx context.Context, request Request, send func() error) error

type source interface {
	view(kind schema.GroupVersionKind, read func(objects)) (revision int)
}

// storeClient panics on the methods that no controller here uses.
type storeClient struct {
	client.Client
	store   *Store
	name    string
	network Network
	// cache, if set, answers reads.
	cache *laggingCache
	// serverCache, if set, answers the lists that it is recent enough for, as kube-apiserver's watch cache does.
	serverCache *laggingCache
}

// Client returns a client that reaches the store at once and without fail.
func (s *Store) Client(name string) client.Client {
	return &storeClient{store: s, name: name, network: func(_ context.Context, _ Request, send func() error) error { return send() }}
}

func (c *storeClient) Scheme() *runtime.Scheme { return c.store.scheme }

func (c *storeClient) GroupVersionKindFor(object runtime.Object) (schema.GroupVersionKind, error) {
	return c.store.kindOf(object), nil
}

func (c *storeClient) RESTMapper() meta.RESTMapper { return everyKind{} }

type everyKind struct{ meta.RESTMapper }

func (everyKind) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	versioned := kind.WithVersion(versions[0])
	resource, _ := meta.UnsafeGuessKindToResource(versioned)
	return &meta.RESTMapping{Resource: resource, GroupVersionKind: versioned, Scope: meta.RESTScopeNamespace}, nil
}

func (c *storeClient) read(ctx context.Context, request Request, do func(source) error) error {
	if c.cache != nil {
		return do(c.cache)
	}
	return c.network(ctx, request, func() error { return do(c.store) })
}

func (c *storeClient) Get(ctx context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	kind := c.store.kindOf(object)
	return c.read(ctx, Request{Verb: "get", Kind: kind.Kind, Name: key.Name}, func(from source) error {
		var found *version
		from.view(kind, func(all objects) { found = all[key] })
		if found == nil {
			return apierrors.NewNotFound(resourceOf(kind), key.Name)
		}
		found.copyTo(object)
		return nil
	})
}

func sorted(all objects) []*version {
	return slices.SortedFunc(maps.Values(all), func(a, b *version) int {
		return cmp.Or(cmp.Compare(a.object.GetNamespace(), b.object.GetNamespace()), cmp.Compare(a.object.GetName(), b.object.GetName()))
	})
}

func (c *storeClient) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	kind, wanted := c.store.kindOf(list), (&client.ListOptions{}).ApplyOptions(options)
	kind.Kind = strings.TrimSuffix(kind.Kind, "List")
	return c.read(ctx, Request{Verb: "list", Kind: kind.Kind}, func(from source) error {
		var found []*version
		if wanted.Raw != nil && wanted.Raw.ResourceVersion != "" && c.serverCache != nil &&
			c.serverCache.view(kind, func(objects) {}) >= must(strconv.Atoi(wanted.Raw.ResourceVersion)) {
			from = c.serverCache
		}
		list.SetResourceVersion(strconv.Itoa(from.view(kind, func(all objects) { found = sorted(all) })))
		var items []runtime.Object
		for _, item := range found {
			if c.selects(wanted, kind, item.object) {
				items = append(items, item.object.DeepCopyObject())
			}
		}
		return meta.SetList(list, items)
	})
}

func (c *storeClient) selects(wanted *client.ListOptions, kind schema.GroupVersionKind, object client.Object) bool {
	if wanted.Namespace != "" && wanted.Namespace != object.GetNamespace() ||
		wanted.LabelSelector != nil && !wanted.LabelSelector.Matches(labels.Set(object.GetLabels())) {
		return false
	}
	if pod, isPod := object.(*corev1.Pod); isPod && wanted.FieldSelector != nil {
		return wanted.FieldSelector.Matches(fields.Set{"spec.nodeName": pod.Spec.NodeName})
	}
	if wanted.FieldSelector != nil {
		for _, field := range wanted.FieldSelector.Requirements() {
			if !slices.Contains(c.cache.indexes[index{kind, field.Field}](object), field.Value) {
				return false
			}
		}
	}
	return true
}

// send leaves object as it was unless the reply arrives.
func (c *storeClient) send(ctx context.Context, verb string, object client.Object, do func(reply client.Object) error) error {
	reply, _ := object.DeepCopyObject().(client.Object)
	request := Request{Verb: verb, Kind: c.store.kindOf(object).Kind, Name: object.GetName(), Write: true}
	err := c.network(ctx, request, func() error { return do(reply) })
	if err == nil {
		(&version{object: reply}).copyTo(object)
	}
	return err
}

func (c *storeClient) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	if review, ok := object.(*authorizationv1.SelfSubjectAccessReview); ok {
		review.Status.Allowed = true
		return nil
	}
	dryRun := len((&client.CreateOptions{}).ApplyOptions(options).DryRun) > 0
	return c.send(ctx, "create", object, func(reply client.Object) error { return c.store.create(c.name, reply, dryRun) })
}

func (c *storeClient) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	only := ptr.Deref((&client.DeleteOptions{}).ApplyOptions(options).Preconditions, metav1.Preconditions{})
	return c.send(ctx, "delete", object, func(reply client.Object) error { return c.store.delete(c.name, reply, only, false) })
}

func (c *storeClient) Update(ctx context.Context, object client.Object, _ ...client.UpdateOption) error {
	return c.update(ctx, "update", object, false)
}

func (c *storeClient) Patch(ctx context.Context, object client.Object, patch client.Patch, _ ...client.PatchOption) error {
	return c.patch(ctx, "patch", object, patch, false)
}

func (c *storeClient) update(ctx context.Context, verb string, object client.Object, status bool) error {
	return c.send(ctx, verb, object, func(reply client.Object) error {
		return c.store.write(c.name, reply, status, func(tree) tree { return treeOf(object) })
	})
}

func (c *storeClient) patch(ctx context.Context, verb string, object client.Object, patch client.Patch, status bool) error {
	if patch.Type() != types.MergePatchType {
		panic(fmt.Sprintf("patches of type %s are not implemented", patch.Type()))
	}
	var changes tree
	decode(must(patch.Data(object)), &changes)
	return c.send(ctx, verb, object, func(reply client.Object) error {
		return c.store.write(c.name, reply, status, func(current tree) tree { return merged(current, changes) })
	})
}

func (c *storeClient) Status() client.SubResourceWriter { return statusWriter{client: c} }

type statusWriter struct {
	client.SubResourceWriter
	client *storeClient
}

func (w statusWriter) Update(ctx context.Context, object client.Object, _ ...client.SubResourceUpdateOption) error {
	return w.client.update(ctx, "update status", object, true)
}

func (w statusWriter) Patch(ctx context.Context, object client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	return w.client.patch(ctx, "patch status", object, patch, true)
}
