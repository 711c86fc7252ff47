package clusterapi

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/test/harness"
	"github.com/gceactuator/gce-actuator/test/scenarios"
)

func TestFaults(t *testing.T) {
	t.Parallel()
	scenarios.Run(t, env, func(p *harness.Project) scenarios.API { return clusterAPI{startCluster(p)} })
}

// clusterAPI represents each machine by a Machine and its GCEMachine.
type clusterAPI struct{ f *fixture }

func (a clusterAPI) Create(name string, edits ...func(*harness.Spec)) {
	machine, infra := a.f.machine(name)
	infra.Spec = infrav1.GCEMachineSpec{InstanceSpec: convertSpec[infrav1.InstanceSpec](a.f, harness.NewSpec(edits...))}
	a.f.Create(infra, machine)
}

func (a clusterAPI) Edit(name string, edit func(*harness.Spec)) {
	_, infra := a.f.machine(name)
	a.f.Edit(infra, func() {
		spec := convertSpec[harness.Spec](a.f, infra.Spec.InstanceSpec)
		edit(&spec)
		infra.Spec.InstanceSpec = convertSpec[infrav1.InstanceSpec](a.f, spec)
	})
}

// convertSpec turns one API's spec into the other's. They use the same JSON names.
func convertSpec[To any](f *fixture, from any) (to To) {
	encoded, err := json.Marshal(from)
	f.Must(err)
	f.Must(json.Unmarshal(encoded, &to))
	return to
}

// Delete returns once Cluster API has passed the deletion on.
func (a clusterAPI) Delete(name string) {
	machine, infra := a.f.machine(name)
	a.f.Delete(machine)
	a.f.Eventually("the deletion of GCEMachine "+name, func() error {
		if err := a.f.Get(infra); err != nil || infra.DeletionTimestamp != nil {
			return client.IgnoreNotFound(err)
		}
		return fmt.Errorf("it has not begun")
	})
}

func (a clusterAPI) Copy(name, copyName string) {
	machine, infra := a.f.machine(name)
	a.f.Await(machine, "a Node", func() bool { return machine.Status.NodeRef.IsDefined() })
	a.f.Must(a.f.Get(infra))
	clearIdentity(infra)
	infra.Name = copyName
	machine, _ = a.f.machine(copyName)
	a.f.Create(infra, machine)
}

func (a clusterAPI) Restore(name string) {
	machine, infra := a.f.machine(name)
	a.f.Edit(machine, func() { metav1.SetMetaDataAnnotation(&machine.ObjectMeta, clusterv1.PausedAnnotation, "") })
	a.f.awaitReason(machine, &machine.Status.Conditions, "Paused", "Paused")
	a.f.Must(a.f.Get(infra))
	backups := []client.Object{infra.DeepCopy(), machine.DeepCopy()}
	for _, object := range []client.Object{infra, machine} {
		a.f.Delete(object)
		a.f.Must(a.f.Client.Patch(a.f.Context(), object, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))))
		a.f.AwaitGone(object)
	}
	for _, backup := range backups {
		clearIdentity(backup)
		delete(backup.GetAnnotations(), clusterv1.PausedAnnotation)
		a.f.Create(backup)
	}
}

func clearIdentity(object client.Object) {
	object.SetUID("")
	object.SetResourceVersion("")
	object.SetOwnerReferences(nil)
}

func (a clusterAPI) Reconcile(name string) {
	_, infra := a.f.machine(name)
	a.f.Reconcile(infra)
}

func (a clusterAPI) Observe(name string) scenarios.State {
	machine, infra := a.f.machine(name)
	if err := a.f.Get(infra); apierrors.IsNotFound(err) {
		return scenarios.State{Gone: apierrors.IsNotFound(a.f.Get(machine))}
	} else {
		a.f.Must(err)
	}
	var text string
	for _, c := range infra.Status.Conditions {
		text += fmt.Sprintf("%s=%s %s: %s\n", c.Type, c.Status, c.Reason, c.Message)
	}
	ready := condition(infra.Status.Conditions, "Ready")
	failed := ready.Status == metav1.ConditionFalse &&
		slices.Contains([]string{"InvalidSpec", "RequestRefused", "InstanceLost", "InstancePreempted"}, ready.Reason)
	return scenarios.State{Ready: infra.Status.Initialization.Provisioned && !failed, Failed: failed,
		ProviderID: infra.Spec.ProviderID, Text: text}
}
