package sandbox

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/config"
	"github.com/gceactuator/gce-actuator/internal/emulator"
)

// CreateNamespace creates a namespace for Machines and companions in project. It holds the Secrets that
// OpenShift's installer creates, and the health check for interruptible Machines.
func (s *Sandbox) CreateNamespace(ctx context.Context, name, project string) error {
	secret := func(secretName, key, value string) client.Object {
		return &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: secretName},
			StringData: map[string]string{key: value},
		}
	}
	ignition := func(role string) string {
		source := "https://api-int.sandbox.invalid:22623/config/" + role
		return fmt.Sprintf(`{"ignition":{"version":"3.2.0","config":{"merge":[{"source":%q}]}}}`, source)
	}
	objects := []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Annotations: map[string]string{"cnrm.cloud.google.com/project-id": project},
		}},
		secret("gcp-cloud-credentials", "service_account.json", string(emulator.ServiceAccountKey(s.CloudURL, project, Account))),
		secret("worker-user-data", "userData", ignition("worker")),
		secret("master-user-data", "userData", ignition("master")),
		secret("windows-user-data", "userData", "<powershell>Write-Output 'joining the sandbox'</powershell>"),
	}
	for _, object := range objects {
		if err := s.Client.Create(ctx, object); err != nil {
			return err
		}
	}

	checks, err := ReadManifests(config.FS, "machineapi/healthcheck/*.yaml")
	if err != nil {
		return err
	}
	for _, check := range checks {
		check.SetNamespace(name)
		// A sandbox may have been started without the Machine API's CRDs.
		if err := s.Client.Create(ctx, check); err != nil && !meta.IsNoMatchError(err) {
			return err
		}
	}
	return nil
}
