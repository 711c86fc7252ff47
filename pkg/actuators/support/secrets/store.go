// Package secrets keeps in memory only the Secrets that are in use, and wakes their users when they
// change. Of all other Secrets it sees names and versions alone.
package secrets

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Store implements instance.Secrets.
type Store struct {
	reader client.Reader

	mu    sync.Mutex
	held  map[types.NamespacedName]*secret
	users map[string]types.NamespacedName
}

type secret struct {
	wakes map[string]func()
	// changes counts invalidations, so that a read that one overtook is not kept.
	changes int
	content *content
}

// content is the result of one read. A missing Secret is a result too.
type content struct {
	version string
	data    map[string][]byte
	err     error
}

// New returns a store that follows changes through the manager's cache. That cache must drop the
// annotations of Secrets, where kubectl keeps a copy of their data: see StripMetadata.
func New(ctx context.Context, mgr manager.Manager) (*Store, error) {
	store := NewUnwatched(mgr.GetAPIReader())
	kind := &metav1.PartialObjectMetadata{}
	kind.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
	informer, err := mgr.GetCache().GetInformer(ctx, kind)
	if err != nil {
		return nil, fmt.Errorf("watching Secrets: %w", err)
	}
	changed := func(object any) {
		if meta, ok := object.(metav1.Object); ok {
			store.Changed(types.NamespacedName{Namespace: meta.GetNamespace(), Name: meta.GetName()}, meta.GetResourceVersion())
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    changed,
		UpdateFunc: func(_, object any) { changed(object) },
		DeleteFunc: func(object any) {
			if name, err := toolscache.DeletionHandlingObjectToName(object); err == nil {
				store.Changed(name.AsNamespacedName(), "")
			}
		},
	})
	return store, err
}

// NewUnwatched returns a store whose caller reports changes through Changed.
func NewUnwatched(reader client.Reader) *Store {
	return &Store{reader: reader, held: map[types.NamespacedName]*secret{}, users: map[string]types.NamespacedName{}}
}

// StripMetadata is a cache transform that leaves of a Secret only its name and version.
func StripMetadata(object any) (any, error) {
	if meta, ok := object.(metav1.Object); ok {
		meta.SetAnnotations(nil)
		meta.SetLabels(nil)
		meta.SetManagedFields(nil)
		meta.SetOwnerReferences(nil)
	}
	return object, nil
}

// Changed tells the store a Secret's new resourceVersion, which is "" if it was deleted.
func (s *Store) Changed(key types.NamespacedName, version string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	held := s.held[key]
	if held == nil || held.content != nil && held.content.version == version {
		return
	}
	held.content = nil
	held.changes++
	for _, wake := range held.wakes {
		wake()
	}
}

// Data returns a Secret's content, and holds it for user in place of any other.
func (s *Store) Data(ctx context.Context, key types.NamespacedName, user string, wake func()) (map[string][]byte, error) {
	s.mu.Lock()
	if s.users[user] != key {
		s.release(user)
		s.users[user] = key
	}
	held := s.held[key]
	if held == nil {
		held = &secret{wakes: map[string]func(){}}
		s.held[key] = held
	}
	held.wakes[user] = wake
	known, changes := held.content, held.changes
	s.mu.Unlock()
	if known != nil {
		return known.data, known.err
	}

	var object corev1.Secret
	err := s.reader.Get(ctx, key, &object)
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if held.changes == changes {
		held.content = &content{version: object.ResourceVersion, data: object.Data, err: err}
	}
	return object.Data, err
}

// Release ends a user's hold, and drops the Secret if it was the last.
func (s *Store) Release(user string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.release(user)
}

func (s *Store) release(user string) {
	key, ok := s.users[user]
	if !ok {
		return
	}
	delete(s.users, user)
	if delete(s.held[key].wakes, user); len(s.held[key].wakes) == 0 {
		delete(s.held, key)
	}
}
