package instance

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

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

// secretNamed only ever looks in the object's own namespace.
func (p *pass) secretNamed(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: p.subject.Namespace, Name: name}
}

func (p *pass) userData(ctx context.Context) ([]byte, error) {
	reference := p.subject.Spec.UserDataSecret
	if reference == nil || reference.Name == "" {
		return nil, nil
	}
	return p.config.Secrets.Value(ctx, p.secretNamed(reference.Name), p.subject.UserDataKey, p.memory.secretUser(userData), p.memory.nudge)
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
	if _, unusable := errors.AsType[*condition.Problem](err); unusable {
		if name := p.specCredentialsName(); name != "" && name != p.record.Credentials {
			return p.specClient(ctx)
		}
	}
	return client, err
}

func (p *pass) client(ctx context.Context, use secretUse, secretName string) (*cloud.Client, error) {
	client, err := p.config.Secrets.Client(ctx, p.secretNamed(secretName), p.memory.secretUser(use), p.memory.nudge)
	if err != nil && secretName == "" {
		// No Secret's change will wake the object.
		p.memory.wakeAt(time.Now().Add(lastRetry))
	}
	return client, err
}

// specLocation returns where the spec would put the VM.
func (p *pass) specLocation(client *cloud.Client) (names.Instance, error) {
	key := names.Instance{Project: cmp.Or(p.subject.Spec.ProjectID, client.Project()), Zone: p.subject.Spec.Zone, Name: p.subject.VMName}
	if !names.ValidProject(key.Project) {
		return key, condition.Problemf(condition.ReasonProjectUnknown, "projectID: neither the spec nor the credentials name a project. Set it in either; work then resumes by itself.")
	}
	return key, nil
}
