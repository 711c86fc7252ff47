package instance

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// secretUse tells apart the Secrets that one machine holds at the same time.
type secretUse string

const (
	recordedCredentials secretUse = "recorded credentials"
	specCredentials     secretUse = "credentials"
	userData            secretUse = "user data"
)

var secretUses = []secretUse{recordedCredentials, specCredentials, userData}

func (s *state) secretUser(use secretUse) string { return s.key.String() + "/" + string(use) }

func (r *reconcile) userData(ctx context.Context) ([]byte, error) {
	reference := r.machine.Spec.UserDataSecret
	if reference == nil || reference.Name == "" {
		return nil, nil
	}
	secret := types.NamespacedName{Namespace: r.machine.Namespace, Name: reference.Name}
	return r.engine.config.Secrets.Value(ctx, secret, r.machine.UserDataKey, r.state.secretUser(userData), r.state.onDependencyChange)
}

func (r *reconcile) specCredentialsName() string {
	if spec := r.machine.Spec; spec != nil && spec.CredentialsSecret != nil {
		return spec.CredentialsSecret.Name
	}
	return ""
}

// recordedClient returns the client for the recorded VM. If the recorded Secret is unusable and the spec names
// another, it uses that one, so that a Secret can be retired.
func (r *reconcile) recordedClient(ctx context.Context) (*cloud.Client, error) {
	client, err := r.client(ctx, recordedCredentials, r.record.Credentials)
	if name := r.specCredentialsName(); condition.AsProblem(err) != nil && name != "" && name != r.record.Credentials {
		return r.client(ctx, specCredentials, name)
	}
	return client, err
}

func (r *reconcile) client(ctx context.Context, use secretUse, secretName string) (*cloud.Client, error) {
	secret := types.NamespacedName{Namespace: r.machine.Namespace, Name: secretName}
	return r.engine.config.Secrets.Client(ctx, secret, r.state.secretUser(use), r.state.onDependencyChange)
}

// specLocation returns where the spec would put the VM.
func (r *reconcile) specLocation(client *cloud.Client) (names.Instance, error) {
	spec := r.machine.Spec
	where := names.Instance{Project: cmp.Or(spec.ProjectID, client.Project()), Zone: spec.Zone, Name: r.machine.VMName}
	if !names.ValidProject(where.Project) {
		return where, condition.Problemf(condition.ReasonProjectUnknown,
			"projectID: neither the spec nor the credentials name a project. Set it in either; work then resumes by itself.")
	}
	return where, nil
}
