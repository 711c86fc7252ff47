package credentials

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// secret is a Secret that is in use. Source.mu guards wakes and content.
type secret struct {
	name    types.NamespacedName
	wakes   map[string]func()
	content *content
	// changes counts the Secret's changes, so that a read during which it changed is not cached.
	changes atomic.Int64
	// hasClient is set once a cloud client has been asked for with this Secret.
	hasClient atomic.Bool
	// lastClient is the client that last signed in with this Secret.
	lastClient atomic.Pointer[cloud.Client]
}

// content is the result of one read. A missing Secret is a result too.
type content struct {
	version string
	data    map[string][]byte
	err     error
}

// New returns a Source that follows changes through the manager's cache. That cache must drop the annotations of
// Secrets, where kubectl keeps a copy of their data: see StripMetadata.
func New(ctx context.Context, mgr manager.Manager, clients *cloud.Clients) (*Source, error) {
	source := NewUnwatched(ctx, mgr.GetAPIReader(), clients)
	kind := &metav1.PartialObjectMetadata{}
	kind.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
	informer, err := mgr.GetCache().GetInformer(ctx, kind)
	if err != nil {
		return nil, fmt.Errorf("watching Secrets: %w", err)
	}
	changed := func(object any) {
		if meta, ok := object.(metav1.Object); ok {
			source.Changed(types.NamespacedName{Namespace: meta.GetNamespace(), Name: meta.GetName()}, meta.GetResourceVersion())
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    changed,
		UpdateFunc: func(_, object any) { changed(object) },
		DeleteFunc: func(object any) {
			if name, err := toolscache.DeletionHandlingObjectToName(object); err == nil {
				source.Changed(name.AsNamespacedName(), "")
			}
		},
	})
	return source, err
}

// StripMetadata is a cache transform that leaves only the name and version of a Secret.
func StripMetadata(object any) (any, error) {
	if meta, ok := object.(metav1.Object); ok {
		meta.SetAnnotations(nil)
		meta.SetLabels(nil)
		meta.SetManagedFields(nil)
		meta.SetOwnerReferences(nil)
	}
	return object, nil
}

// Changed reports a Secret's new resourceVersion, which is "" if it was deleted.
func (s *Source) Changed(name types.NamespacedName, version string) {
	s.mu.Lock()
	held := s.held[name]
	if held == nil || held.content != nil && held.content.version == version {
		s.mu.Unlock()
		return
	}
	held.content = nil
	held.changes.Add(1)
	wakes := slices.Collect(maps.Values(held.wakes))
	s.mu.Unlock()

	if held.hasClient.Load() {
		s.rotate(held)
	}
	// The lock is released first: a wake function may take a lock whose holder is calling Release.
	for _, wake := range wakes {
		wake()
	}
}

// Release ends a user's hold, and drops the Secret from memory if it was the last.
func (s *Source) Release(user string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.releaseLocked(user)
}

func (s *Source) releaseLocked(user string) {
	name, ok := s.users[user]
	if !ok {
		return
	}
	delete(s.users, user)
	delete(s.held[name].wakes, user)
	if len(s.held[name].wakes) == 0 {
		delete(s.held, name)
	}
}

func (s *Source) hold(name types.NamespacedName, user string, wake func()) *secret {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users[user] != name {
		s.releaseLocked(user)
		s.users[user] = name
	}
	if s.held[name] == nil {
		s.held[name] = &secret{name: name, wakes: map[string]func(){}}
	}
	s.held[name].wakes[user] = wake
	return s.held[name]
}

func (s *Source) inUse(held *secret) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.held[held.name] == held
}

func (s *Source) read(ctx context.Context, held *secret) (map[string][]byte, error) {
	s.mu.Lock()
	known, changes := held.content, held.changes.Load()
	s.mu.Unlock()
	if known != nil {
		return known.data, known.err
	}

	var object corev1.Secret
	err := s.reader.Get(ctx, held.name, &object)
	if client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if held.changes.Load() == changes {
		held.content = &content{version: object.ResourceVersion, data: object.Data, err: err}
	}
	return object.Data, err
}
