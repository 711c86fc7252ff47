// Package fakekube is an in-memory API server, cache and manager on which real controllers run
// inside a testing/synctest bubble. It has resourceVersions, merge patches, optimistic locks,
// finalizers, generated names, dry runs of a creation and the status subresource; it has no validation,
// defaults or garbage collection.
package fakekube

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// tree is decoded JSON. Stored trees share their branches, so never change one.
type tree = map[string]any

// version is one immutable state of an object.
type version struct {
	tree   tree
	object client.Object
}

type objects map[client.ObjectKey]*version

// Change is one committed write. Old is nil for a creation, and New for a removal.
type Change struct {
	Old, New client.Object
	// By is the name of the client that made it.
	By string
}

// Latest returns the object after the change or, if it was removed, before.
func (c Change) Latest() client.Object {
	if c.New == nil {
		return c.Old
	}
	return c.New
}

// Store is the API server.
type Store struct {
	scheme   *runtime.Scheme
	onChange func(Change)

	mu       sync.Mutex
	revision int
	// names counts the generated names.
	names  int
	kinds  map[schema.GroupVersionKind]objects
	caches []*laggingCache
}

// NewStore returns an empty store. onChange runs inside each write, and must not use the store.
func NewStore(scheme *runtime.Scheme, onChange func(Change)) *Store {
	return &Store{scheme: scheme, onChange: onChange, kinds: map[schema.GroupVersionKind]objects{}}
}

func (s *Store) kindOf(object runtime.Object) schema.GroupVersionKind {
	return must(apiutil.GVKForObject(object, s.scheme))
}

func (s *Store) blank(kind schema.GroupVersionKind) client.Object {
	return must(s.scheme.New(kind)).(client.Object)
}

// Only a mistake in a test can make encoding or a scheme look-up fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func decode(data []byte, into any) {
	if err := json.Unmarshal(data, into); err != nil {
		panic(err)
	}
}

func treeOf(object client.Object) (decoded tree) {
	decode(must(json.Marshal(object)), &decoded)
	return merged(nil, decoded)
}

func branch(of tree, name string) tree {
	found, _ := of[name].(tree)
	return found
}

// merged applies a JSON merge patch to a copy of base.
func merged(base, patch tree) tree {
	result := make(tree, len(base)+len(patch))
	maps.Copy(result, base)
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(result, key)
		case tree:
			result[key] = merged(branch(base, key), value)
		default:
			result[key] = value
		}
	}
	return result
}

// copyKeys copies those keys from one tree to another, and removes the ones that are absent.
func copyKeys(to, from tree, keys ...string) {
	for _, key := range keys {
		delete(to, key)
		if from[key] != nil {
			to[key] = from[key]
		}
	}
}

func (v *version) copyTo(target client.Object) {
	destination := reflect.ValueOf(target).Elem()
	if reflect.TypeOf(target) == reflect.TypeOf(v.object) {
		destination.Set(reflect.ValueOf(v.object.DeepCopyObject()).Elem())
		return
	}
	destination.SetZero()
	if partial, ok := target.(*metav1.PartialObjectMetadata); ok {
		// Controllers read CRDs and Secrets in this form in each reconcile, and JSON would be much slower.
		partial.ObjectMeta = *meta.AsPartialObjectMetadata(v.object).ObjectMeta.DeepCopy()
		partial.SetGroupVersionKind(v.object.GetObjectKind().GroupVersionKind())
		return
	}
	decode(must(json.Marshal(v.tree)), target)
}

func resourceOf(kind schema.GroupVersionKind) schema.GroupResource {
	return schema.GroupResource{Group: kind.Group, Resource: kind.Kind}
}

func (s *Store) create(by string, object client.Object, dryRun bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if object.GetName() == "" {
		s.names++
		object.SetName(object.GetGenerateName() + strconv.Itoa(s.names))
	}
	kind, key, next := s.kindOf(object), client.ObjectKeyFromObject(object), treeOf(object)
	if s.kinds[kind][key] != nil {
		return apierrors.NewAlreadyExists(resourceOf(kind), key.Name)
	} else if dryRun {
		return nil
	}
	next = merged(next, tree{"apiVersion": kind.GroupVersion().String(), "kind": kind.Kind, "status": nil, "metadata": tree{
		"uid": "uid-" + strconv.Itoa(s.revision+1), "generation": 1.0, "creationTimestamp": now(), "deletionTimestamp": nil,
	}})
	s.commit(by, kind, key, next).copyTo(object)
	return nil
}

func now() string { return time.Now().UTC().Format(time.RFC3339) }

// write replaces an object, or with status set its status, by the result of propose.
func (s *Store) write(by string, object client.Object, status bool, propose func(current tree) tree) error {
	kind, key := s.kindOf(object), client.ObjectKeyFromObject(object)
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.kinds[kind][key]
	if old == nil {
		return apierrors.NewNotFound(resourceOf(kind), key.Name)
	}
	next := propose(old.tree)
	if lock, _ := branch(next, "metadata")["resourceVersion"].(string); lock != "" && lock != old.object.GetResourceVersion() {
		return apierrors.NewConflict(resourceOf(kind), key.Name, errors.New("the object has been modified"))
	}
	if status {
		proposed := next
		next = maps.Clone(old.tree)
		copyKeys(next, proposed, "status")
	} else {
		metadata := maps.Clone(branch(next, "metadata"))
		copyKeys(metadata, branch(old.tree, "metadata"), "uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp")
		if !reflect.DeepEqual(next["spec"], old.tree["spec"]) {
			metadata["generation"] = float64(old.object.GetGeneration() + 1)
		}
		next["metadata"] = metadata
		copyKeys(next, old.tree, "apiVersion", "kind", "status")
	}

	finalizers, _ := branch(next, "metadata")["finalizers"].([]any)
	switch {
	case reflect.DeepEqual(next, old.tree):
		old.copyTo(object)
	case old.object.GetDeletionTimestamp() != nil && old.object.GetDeletionGracePeriodSeconds() == nil && len(finalizers) == 0:
		s.commit(by, kind, key, nil)
	default:
		s.commit(by, kind, key, next).copyTo(object)
	}
	return nil
}

func (s *Store) delete(by string, object client.Object, only metav1.Preconditions, force bool) error {
	kind, key := s.kindOf(object), client.ObjectKeyFromObject(object)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch old := s.kinds[kind][key]; {
	case old == nil:
		return apierrors.NewNotFound(resourceOf(kind), key.Name)
	case only.UID != nil && *only.UID != old.object.GetUID(),
		only.ResourceVersion != nil && *only.ResourceVersion != old.object.GetResourceVersion():
		return apierrors.NewConflict(resourceOf(kind), key.Name, errors.New("a precondition has failed"))
	case force || len(old.object.GetFinalizers()) == 0:
		s.commit(by, kind, key, nil)
	case old.object.GetDeletionTimestamp() == nil:
		metadata := tree{"deletionTimestamp": now(), "generation": float64(old.object.GetGeneration() + 1)}
		s.commit(by, kind, key, merged(old.tree, tree{"metadata": metadata}))
	}
	return nil
}

// Terminate starts a pod's graceful deletion, or shortens it. The pod stays until it is removed.
func (s *Store) Terminate(by string, pod client.Object, grace time.Duration) error {
	kind, key := s.kindOf(pod), client.ObjectKeyFromObject(pod)
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.kinds[kind][key]
	if old == nil {
		return apierrors.NewNotFound(resourceOf(kind), key.Name)
	}
	if end := time.Now().Add(grace); old.object.GetDeletionTimestamp() == nil || end.Before(old.object.GetDeletionTimestamp().Time) {
		metadata := tree{"deletionTimestamp": end.UTC().Format(time.RFC3339), "deletionGracePeriodSeconds": grace.Seconds()}
		s.commit(by, kind, key, merged(old.tree, tree{"metadata": metadata}))
	}
	return nil
}

// Remove drops an object whatever its finalizers.
func (s *Store) Remove(by string, object client.Object) error {
	return s.delete(by, object, metav1.Preconditions{}, true)
}

// commit stores next, or with nil removes the object. The caller holds the lock.
func (s *Store) commit(by string, kind schema.GroupVersionKind, key client.ObjectKey, next tree) *version {
	s.revision++
	change := Change{By: by}
	if old := s.kinds[kind][key]; old != nil {
		change.Old = old.object
	}
	var stored *version
	if next == nil {
		delete(s.kinds[kind], key)
	} else {
		object := s.blank(kind)
		stored = &version{merged(next, tree{"metadata": tree{"resourceVersion": strconv.Itoa(s.revision)}}), object}
		decode(must(json.Marshal(stored.tree)), object)
		if s.kinds[kind] == nil {
			s.kinds[kind] = objects{}
		}
		s.kinds[kind][key], change.New = stored, object
	}
	s.onChange(change)
	for _, cache := range s.caches {
		cache.enqueue(kind, key, stored, s.revision)
	}
	return stored
}

func (s *Store) view(kind schema.GroupVersionKind, read func(objects)) (revision int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	read(s.kinds[kind])
	return s.revision
}
