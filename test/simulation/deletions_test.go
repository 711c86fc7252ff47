package simulation

import (
	"errors"
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"

	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/test/simulation/internal/fakekube"
)

// These histories take away what a deletion needs.

func TestMachinesAreDeletedWithTheLastCredentials(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		running := w.create("ash", defaultManifest)
		preempted := w.create("birch", with(func(wanted *machineManifest) { wanted.spot = true }))
		w.awaitRunning(running)
		w.stop(preempted, w.awaitRunning(preempted))
		w.awaitFailed(preempted)
		starting := w.create("cedar", defaultManifest)
		w.awaitCalls("instances.insert", 3)

		w.dropSecret(credentialsSecret)
		w.dropSecret(userDataSecret)
		w.awaitReason(running, condition.ReasonSecretMissing)
		for _, m := range []*trackedMachine{starting, running, preempted} {
			w.delete(m)
			w.awaitGone(m)
		}
	})
}

func TestADeletionWithoutCredentialsNamesItsVM(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		m := w.create("ash", defaultManifest)
		w.awaitRunning(m)
		w.crash()
		w.dropSecret(credentialsSecret)
		w.delete(m)
		w.start()
		w.awaitReason(m, condition.ReasonSecretMissing,
			"gcloud compute instances delete ash --project "+project+" --zone "+zoneA, "finalizer")
	})
}

func TestMachinesFollowTheirOwnerToARenamedSecret(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		m := w.create("ash", autoscaled)
		w.awaitRunning(m)
		w.crash()
		renamed := w.secret(credentialsSecret)
		renamed.Name = "renamed"
		w.must(w.kube.Create(w.ctx, renamed))
		set, cluster := autoscaledMachineSet(), &infrav1.GCECluster{ObjectMeta: named(clusterID)}
		w.update(set, func() {
			spec := providerSpec(m)
			spec.CredentialsSecret.Name = renamed.Name
			set.Spec.Template.Spec.ProviderSpec = machinev1.ProviderSpec{Value: rawSpec(spec)}
		})
		w.update(cluster, func() { cluster.Spec.CredentialsSecret.Name = renamed.Name })
		w.dropSecret(credentialsSecret)
		w.start()
		w.sleep(time.Minute)
		w.check(w.status(m).reason == condition.ReasonRunning, "it shows %s", w.status(m).reason)

		// The namespace is deleted.
		for _, object := range []client.Object{renamed, set, cluster} {
			w.must(client.IgnoreNotFound(w.kube.Delete(w.ctx, object)))
		}
		w.sleep(time.Second)
		w.delete(m)
		w.awaitGone(m)
	})
}

func TestDeletionGoesOnIfTheRecordCannotBeSaved(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		w.crash()
		m := w.inherit("ash", defaultManifest)
		w.delete(m)
		w.locked(func() {
			w.intercept = func(request fakekube.Request, send func() error) error {
				if objectWrite(request) && len(w.vmsOf(m)) > 0 {
					return apierrors.NewForbidden(schema.GroupResource{}, m.name, errors.New("a webhook denied the request"))
				}
				return send()
			}
		})
		w.start()
		w.awaitGone(m)
	})
}

func TestNoVMIsMadeIfItsRecordWouldNotFit(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		w.crash()
		m := w.create("ash", defaultManifest)
		object := w.api.blank(m.name)
		w.update(object, func() { annotate(object, "example.com/notes", strings.Repeat("x", 256<<10-600)) })
		w.start()
		w.awaitReason(m, condition.ReasonSaveRefused, "annotations")
		w.check(w.calls("instances.insert") == 0, "an insert was sent")
		w.update(object, func() { annotate(object, "example.com/notes", "") })
		w.awaitRunning(m)
	})
}
