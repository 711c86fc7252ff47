package surface

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/gceactuator/gce-actuator/internal/sandbox"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/pool"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// Each file holds a MachineDeployment whose old Machine waits for the new one to join, as a release stored it. Add a file for
// a new format, and never edit one.
func TestStoredReturnsGoOn(t *testing.T) {
	files, _ := filepath.Glob("testdata/stored/returns/*.yaml")
	if len(files) == 0 {
		t.Fatal("no stored returns")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			set := readReturn(t, file)
			plan := set.Plan(set.Set.CreationTimestamp.Add(24 * time.Hour))
			if len(plan.Join) != 1 || len(plan.Unhook) != 1 || len(plan.Delete)+len(plan.Swaps)+plan.Create > 0 {
				t.Fatalf("the plan is %+v, want one Machine to join and one to be let go", plan)
			}
			if joined, old := plan.Join[0], plan.Unhook[0]; joined.Labels["gce-actuator.dev/surge"] == "" || old.DeletionTimestamp == nil {
				t.Errorf("%s takes the place of %s", joined.Name, old.Name)
			}
			if stored, now := set.Set.Annotations[recordAnnotation], plan.Record.Encode(); now != stored {
				t.Errorf("the record %s became %s", stored, now)
			}
		})
	}
}

func readReturn(t *testing.T, file string) *pool.ClusterAPISet {
	objects, err := sandbox.ReadManifests(os.DirFS("."), file)
	if err != nil {
		t.Fatal(err)
	}
	set := &pool.ClusterAPISet{Machines: map[string]*clusterv1.Machine{}, GCEMachines: map[string]*infrav1.GCEMachine{}}
	for _, object := range objects {
		switch object.GetKind() {
		case "Cluster":
			set.Cluster = decodeStored[clusterv1.Cluster](t, object)
		case "MachineDeployment":
			set.Deployment = decodeStored[clusterv1.MachineDeployment](t, object)
		case "MachineSet":
			set.Name, set.Set = object.GetName(), decodeStored[clusterv1.MachineSet](t, object)
		case "Machine":
			set.Machines[object.GetName()] = decodeStored[clusterv1.Machine](t, object)
		case "GCEMachine":
			set.GCEMachines[object.GetName()] = decodeStored[infrav1.GCEMachine](t, object)
		case "GCEMachineTemplate":
			set.Template = decodeStored[infrav1.GCEMachineTemplate](t, object)
		}
	}
	return set
}

func decodeStored[T any](t *testing.T, object *unstructured.Unstructured) *T {
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, typed, true); err != nil {
		t.Fatal(err)
	}
	return typed
}
