package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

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
	// Clients checks each Secret's credentials by the controller's rules.
	Clients *cloud.Clients
	// AllowDefault falls back on the environment's default credentials. With DefaultOnly, no Secret is read.
	AllowDefault, DefaultOnly bool

	logins map[types.NamespacedName]*Login
}

// Login is the result of signing in with one Secret.
type Login struct {
	// Project and Account are those that the credentials name, if any.
	Project, Account string
	// SecretErr is set if the controller could not use the Secret either.
	SecretErr error

	client *cloud.Client
	err    error
}

// Login signs in once for each Secret. It returns a Login even with an error.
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
	if name.Name == "" || a.DefaultOnly {
		login.client, login.err = a.Clients.Client("", nil)
	} else {
		a.useSecret(ctx, name, login)
	}
	if login.err != nil {
		if fallback := a.fallback(); fallback != nil {
			login.client, login.err = fallback, nil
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
		login.err = fmt.Errorf("reading Secret %q: %w", name, err)
		if apierrors.IsNotFound(err) {
			login.SecretErr = login.err
		}
		return
	}
	keyJSON := secret.Data[credentials.Key]
	var err error
	if login.client, err = a.Clients.Client(name.String(), keyJSON); err != nil {
		login.err = fmt.Errorf("using Secret %q: %w", name, err)
		login.SecretErr = login.err
		return
	}
	var key struct {
		Email string `json:"client_email"`
	}
	_ = json.Unmarshal(keyJSON, &key) // It has been parsed once already.
	login.Account = key.Email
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
