// Package credentials turns the Secrets that objects name into cloud clients and user data.
//
// It keeps in memory only the Secrets that are in use, and wakes their users when they change. Of all other
// Secrets it sees only names and versions.
package credentials

import (
	"context"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/support/async"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/remedy"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// Key is the key of a credentials Secret that holds Google's JSON file.
const Key = "service_account.json"

// Source reads Secrets on behalf of users. A user is any unique string, and holds one Secret at a time.
//
// An error that users should see is a *condition.Problem. Any other error is the API server's.
type Source struct {
	ctx     context.Context
	reader  client.Reader
	clients *cloud.Clients

	mu    sync.Mutex
	held  map[types.NamespacedName]*secret
	users map[string]types.NamespacedName
}

// NewUnwatched returns a Source whose caller reports changes through Changed. Its background work ends with ctx.
func NewUnwatched(ctx context.Context, reader client.Reader, clients *cloud.Clients) *Source {
	return &Source{
		ctx: ctx, reader: reader, clients: clients,
		held: map[types.NamespacedName]*secret{}, users: map[string]types.NamespacedName{},
	}
}

// Value returns one entry of a Secret, which the caller must not change. Until the user is released or asks for
// another Secret, wake is called whenever this one changes.
func (s *Source) Value(ctx context.Context, name types.NamespacedName, key, user string, wake func()) ([]byte, error) {
	return s.value(ctx, s.hold(name, user, wake), key)
}

// Client returns the client that signs in with a Secret or, if that has no name, with default credentials.
// The Secret is held as by Value. While it is, a new key reaches the client, and so any work that is under way,
// without another call.
func (s *Source) Client(ctx context.Context, name types.NamespacedName, user string, wake func()) (*cloud.Client, error) {
	if name.Name == "" {
		s.Release(user)
		signedIn, err := s.clients.Client("", nil)
		if err != nil {
			return nil, remedy.Explain("using default credentials, since no credentials Secret is named", err)
		}
		return signedIn, nil
	}
	held := s.hold(name, user, wake)
	held.hasClient.Store(true)
	return s.signIn(ctx, held)
}

// LastClient is like Client, but if the Secret is gone or unusable it returns the client that last signed in with it.
// It is for deletions: when a namespace is deleted, its Secrets go first. That client is kept only while the Secret is held.
func (s *Source) LastClient(ctx context.Context, name types.NamespacedName, user string, wake func()) (*cloud.Client, error) {
	signedIn, err := s.Client(ctx, name, user, wake)
	if last := s.LastClientOf(user); err != nil && last != nil {
		return last, nil
	}
	return signedIn, err
}

// LastClientOf returns the client that last signed in with the Secret that a user holds, or nil.
func (s *Source) LastClientOf(user string) *cloud.Client {
	s.mu.Lock()
	defer s.mu.Unlock()
	if held := s.held[s.users[user]]; held != nil {
		return held.lastClient.Load()
	}
	return nil
}

// signIn starts again if the Secret changes meanwhile. Otherwise a slow caller could put an old key back.
func (s *Source) signIn(ctx context.Context, held *secret) (*cloud.Client, error) {
	for {
		changes := held.changes.Load()
		key, err := s.value(ctx, held, Key)
		if err != nil {
			return nil, err
		}
		signedIn, err := s.clients.Client(held.name.String(), key)
		switch {
		case held.changes.Load() != changes:
			continue
		case err != nil:
			return nil, remedy.Explain(fmt.Sprintf("using Secret %q", held.name), err)
		}
		held.lastClient.Store(signedIn)
		return signedIn, nil
	}
}

// rotate gives the client the Secret's new key. If the Secret is gone or unusable, the client keeps the old one.
func (s *Source) rotate(held *secret) {
	async.Start(s.ctx, func() {}, func(ctx context.Context) (struct{}, error) {
		backoff := async.Backoff{Name: held.name.String()}
		for {
			_, err := s.signIn(ctx, held)
			if err == nil || condition.AsProblem(err) != nil || !async.Sleep(ctx, backoff.Next()) || !s.inUse(held) {
				return struct{}{}, nil
			}
		}
	})
}

func (s *Source) value(ctx context.Context, held *secret, key string) ([]byte, error) {
	data, err := s.read(ctx, held)
	if apierrors.IsNotFound(err) {
		return nil, condition.Problemf(condition.ReasonSecretMissing,
			"Secret %q does not exist. Create it with the key %q; work then resumes by itself.", held.name, key)
	}
	if err != nil {
		return nil, fmt.Errorf("reading Secret %q: %w", held.name, err)
	}
	value, ok := data[key]
	if !ok {
		return nil, condition.Problemf(condition.ReasonSecretMissing,
			"Secret %q has no key %q. Add it; work then resumes by itself.", held.name, key)
	}
	return value, nil
}
