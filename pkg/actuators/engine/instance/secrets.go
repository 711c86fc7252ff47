package instance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// CredentialsKey is the key of a credentials Secret that holds Google's JSON file.
const CredentialsKey = "service_account.json"

type secretUse string

const (
	recordedCredentials secretUse = "recorded credentials"
	specCredentials     secretUse = "credentials"
	userData            secretUse = "user data"
)

var secretUses = []secretUse{recordedCredentials, specCredentials, userData}

func (m *memory) secretUser(use secretUse) string {
	return m.key.String() + "/" + string(m.uid) + "/" + string(use)
}

// secret reads one key of a Secret, and only ever in the object's own namespace.
func (p *pass) secret(ctx context.Context, use secretUse, name, key string) ([]byte, error) {
	where := types.NamespacedName{Namespace: p.subject.Namespace, Name: name}
	data, err := p.config.Secrets.Data(ctx, where, p.memory.secretUser(use), p.memory.nudge)
	if apierrors.IsNotFound(err) {
		return nil, problemf(ReasonSecretMissing, "Secret %q does not exist. Create it with the key %q; work then resumes by itself.", where, key)
	}
	if err != nil {
		return nil, fmt.Errorf("reading Secret %q: %w", where, err)
	}
	value, ok := data[key]
	if !ok {
		return nil, problemf(ReasonSecretMissing, "Secret %q has no key %q. Add it; work then resumes by itself.", where, key)
	}
	return value, nil
}

func (p *pass) userData(ctx context.Context) ([]byte, error) {
	reference := p.subject.Spec.UserDataSecret
	if reference == nil || reference.Name == "" {
		return nil, nil
	}
	return p.secret(ctx, userData, reference.Name, p.subject.UserDataKey)
}

func (p *pass) specCredentialsName() string {
	if spec := p.subject.Spec; spec != nil && spec.CredentialsSecret != nil {
		return spec.CredentialsSecret.Name
	}
	return ""
}

func (p *pass) specClient(ctx context.Context) (*cloud.Client, error) {
	return p.client(ctx, specCredentials, p.specCredentialsName())
}

// recordedClient returns the client for a VM that the record locates. If the recorded Secret has
// been retired and the spec names another, that one is the way out.
func (p *pass) recordedClient(ctx context.Context) (*cloud.Client, error) {
	client, err := p.client(ctx, recordedCredentials, p.record.Credentials)
	if _, unusable := errors.AsType[*Problem](err); unusable {
		if name := p.specCredentialsName(); name != "" && name != p.record.Credentials {
			return p.specClient(ctx)
		}
	}
	return client, err
}

func (p *pass) client(ctx context.Context, use secretUse, secretName string) (*cloud.Client, error) {
	var name string
	var credentials []byte
	if secretName != "" {
		var err error
		if credentials, err = p.secret(ctx, use, secretName, CredentialsKey); err != nil {
			return nil, err
		}
		name = p.subject.Namespace + "/" + secretName
	}
	client, err := p.config.Pool.Client(name, credentials)
	if err == nil {
		return client, nil
	}
	if secretName == "" {
		// No Secret's change will wake the object.
		p.memory.wakeAt(time.Now().Add(lastRetry))
		return nil, cloudProblem("using default credentials, since credentialsSecret is not set", err)
	}
	return nil, cloudProblem(fmt.Sprintf("using Secret %q", name), err)
}

// specLocation returns where the spec would put the VM.
func (p *pass) specLocation(client *cloud.Client) (cloud.InstanceKey, error) {
	key := cloud.InstanceKey{Project: cmp.Or(p.subject.Spec.ProjectID, client.Project()), Zone: p.subject.Spec.Zone, Name: p.subject.VMName}
	if !projectName.MatchString(key.Project) {
		return key, problemf(ReasonProjectUnknown, "projectID: neither the spec nor the credentials name a project. Set it in either; work then resumes by itself.")
	}
	return key, nil
}
