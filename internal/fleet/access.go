package fleet

import (
	"context"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// Access signs in to Google for one run of reads. It is not safe for concurrent use.
type Access struct {
	Reader  client.Reader
	Clients *cloud.Clients
	// AllowDefault falls back on the environment's default credentials. With DefaultOnly, no Secret is read.
	AllowDefault, DefaultOnly bool

	source *credentials.Source
	logins map[types.NamespacedName]*Login
}

// Login is the result of signing in with one Secret.
type Login struct {
	// Project and Account are those that the credentials name, if any.
	Project, Account string
	// Problem is set if the controller could not use the Secret either.
	Problem *condition.Problem

	client *cloud.Client
	err    error
}

// Login signs in as the controller does, once for each Secret. It returns a Login even with an error.
func (a *Access) Login(ctx context.Context, secret types.NamespacedName) (*Login, error) {
	if a.source == nil {
		a.source, a.logins = credentials.NewUnwatched(ctx, a.Reader, a.Clients), map[types.NamespacedName]*Login{}
	}
	if a.DefaultOnly {
		secret = types.NamespacedName{}
	}
	if a.logins[secret] == nil {
		a.logins[secret] = a.signIn(ctx, secret)
	}
	return a.logins[secret], a.logins[secret].err
}

func (a *Access) signIn(ctx context.Context, secret types.NamespacedName) *Login {
	login, user, noWake := &Login{}, secret.String(), func() {}
	login.client, login.err = a.source.Client(ctx, secret, user, noWake)
	if secret.Name != "" && login.err == nil {
		var key struct {
			Email string `json:"client_email"`
		}
		keyJSON, _ := a.source.Value(ctx, secret, credentials.Key, user, noWake) // It has just been read and parsed.
		_ = json.Unmarshal(keyJSON, &key)
		login.Account = key.Email
	} else if secret.Name != "" {
		login.Problem = condition.AsProblem(login.err)
		if fallback := a.fallback(); fallback != nil {
			login.client, login.err = fallback, nil
		}
	}
	if login.err == nil {
		login.Project = login.client.Project()
	}
	return login
}

// fallback returns nil if default credentials are not allowed, or not available.
func (a *Access) fallback() *cloud.Client {
	if !a.AllowDefault {
		return nil
	}
	client, _ := a.Clients.Client("", nil)
	return client
}

// ReadWithAny reads with the first login. If Google denies that, it tries the others, and then the default
// credentials. logins must not be empty, and must hold only logins that succeeded.
func ReadWithAny[T any](a *Access, logins []*Login, read func(*cloud.Client) (T, error)) (T, error) {
	reply, firstErr := read(logins[0].client)
	if firstErr == nil || cloud.Classify(firstErr).Class != cloud.Denied {
		return reply, firstErr
	}
	tried := map[*cloud.Client]bool{nil: true, logins[0].client: true}
	for _, login := range slices.Concat(logins, []*Login{{client: a.fallback()}}) {
		if !tried[login.client] {
			tried[login.client] = true
			if reply, err := read(login.client); err == nil {
				return reply, nil
			}
		}
	}
	return reply, firstErr
}
