package fleet

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// Access signs in to Google for one run of reads. It is not safe for concurrent use.
type Access struct {
	Reader client.Reader
	// Pool vets each Secret's credentials.
	Pool *cloud.Clients
	// Own allows the environment's default credentials where a Secret's do not serve. With OwnOnly,
	// no Secret is read.
	Own, OwnOnly bool

	logins map[types.NamespacedName]*Login
}

// Login is what came of one Secret.
type Login struct {
	// Project and Account are those that the credentials name, if any.
	Project, Account string
	// Fault is set if the controller could not use the Secret either.
	Fault error

	client *cloud.Client
	err    error
}

// Login returns the way to a site with that Secret. The Login is not nil even with an error.
func (a *Access) Login(ctx context.Context, secret types.NamespacedName) (*Login, error) {
	login := a.logins[secret]
	if login == nil {
		login = a.signIn(ctx, secret)
		if a.logins == nil {
			a.logins = map[types.NamespacedName]*Login{}
		}
		a.logins[secret] = login
	}
	return login, login.err
}

func (a *Access) signIn(ctx context.Context, name types.NamespacedName) *Login {
	login := &Login{}
	if name.Name == "" || a.OwnOnly {
		login.client, login.err = a.Pool.Client("", nil)
	} else if a.useSecret(ctx, name, login); login.err != nil && a.Own {
		if own, err := a.Pool.Client("", nil); err == nil {
			login.client, login.err = own, nil
		}
	}
	if login.err == nil {
		login.Project = login.client.Project()
	}
	return login
}

func (a *Access) useSecret(ctx context.Context, name types.NamespacedName, login *Login) {
	var secret corev1.Secret
	if err := a.Reader.Get(ctx, name, &secret); err != nil {
		if login.err = fmt.Errorf("reading Secret %q: %w", name, err); apierrors.IsNotFound(err) {
			login.Fault = login.err
		}
		return
	}
	keyJSON := secret.Data[credentials.Key]
	var err error
	if login.client, err = a.Pool.Client(name.String(), keyJSON); err != nil {
		login.err = fmt.Errorf("using Secret %q: %w", name, err)
		login.Fault = login.err
		return
	}
	var key struct {
		Email string `json:"client_email"`
	}
	_ = json.Unmarshal(keyJSON, &key) // The pool has parsed it.
	login.Account = key.Email
}

// Ask makes a read with one login after another, for as long as Google denies it. There must be at
// least one, and all must have come without an error.
func Ask[T any](a *Access, logins []*Login, read func(*cloud.Client) (T, error)) (T, error) {
	reply, first := read(logins[0].client)
	if first == nil || cloud.Classify(first).Class != cloud.Denied {
		return reply, first
	}
	tried := map[*cloud.Client]bool{logins[0].client: true}
	succeeds := func(client *cloud.Client) bool {
		if tried[client] {
			return false
		}
		tried[client] = true
		var err error
		reply, err = read(client)
		return err == nil
	}
	for _, login := range logins[1:] {
		if succeeds(login.client) {
			return reply, nil
		}
	}
	if a.Own {
		if own, err := a.Pool.Client("", nil); err == nil && succeeds(own) {
			return reply, nil
		}
	}
	return reply, first
}
