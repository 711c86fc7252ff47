package orphans

import (
	"context"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/emulator/emulatortest"
	"github.com/gceactuator/gce-actuator/internal/fleet"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

const testProject, testZone = "swept-project", "us-central1-a"

// oneSecret answers every read with the same credentials.
type oneSecret struct {
	client.Reader
	key []byte
}

func (r oneSecret) Get(_ context.Context, _ client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	object.(*corev1.Secret).Data = map[string][]byte{credentials.Key: r.key}
	return nil
}

func tokenOf(name string) string { return fmt.Sprintf("%016x", name[:4]) }

func recordOf(name string) string {
	return fmt.Sprintf(`{"v":1,"namespace":"n","name":%q,"token":%q,"attempt":0}`, name, tokenOf(name))
}

func machine(name, record, providerID string) *fleet.Machine {
	desc := &machines.Description{Key: machines.Key{Namespace: "n", Name: name}, VMName: name, Record: record, ProviderID: providerID}
	return &fleet.Machine{Description: func() *machines.Description { return desc }}
}

func TestOnlyWhatSurelyHasNoMachineIsAnOrphan(t *testing.T) {
	google := emulatortest.Start(t, emulator.Config{})
	build := func(names ...string) {
		for _, name := range names {
			labels := map[string]string{records.ClusterLabel("c"): "owned", records.OwnerLabel: tokenOf(name)}
			if err := google.Seed(emulator.Foreign{Project: testProject, Zone: testZone, Name: name, Labels: labels}); err != nil {
				t.Fatal(err)
			}
		}
	}
	machines := []*fleet.Machine{
		machine("healthy", recordOf("healthy"), ""),
		machine("record-lost", "", "gce://"+testProject+"/"+testZone+"/record-lost"),
		machine("garbled", "{", ""),
	}
	betweenLists := func() {}
	expect := func(calls int, want ...string) {
		t.Helper()
		before := google.Calls(testProject).Total()
		clients := cloud.NewClients(t.Context(), cloud.Config{ComputeEndpoint: google.ComputeEndpoint()})
		site := fleet.Site{Secret: types.NamespacedName{Namespace: "n", Name: "key"}, ClusterID: "c"}
		result, err := Search{
			Sites:  []fleet.Site{site, {Secret: site.Secret, Project: testProject, ClusterID: "d"}},
			Access: &fleet.Access{Reader: oneSecret{key: google.Key(testProject)}, Clients: clients},
			Machines: func(context.Context) ([]*fleet.Machine, error) {
				betweenLists()
				return machines, nil
			},
		}.Run(t.Context())
		if err != nil || len(result.Gaps) > 0 {
			t.Fatal(err, result)
		}
		var got []string
		for _, resource := range result.Resources {
			got = append(got, resource.Name)
		}
		if made := google.Calls(testProject).Total() - before; !slices.Equal(got, want) || made != calls {
			t.Errorf("got %v in %d calls, want %v in %d", got, made, want, calls)
		}
	}

	build("healthy", "record-lost", "garbled")
	expect(1)

	build("copied", "name-reused", "scaled-down")
	machines = append(machines, machine("copy", recordOf("copied"), ""), machine("name-reused", "", ""))
	betweenLists = func() {
		build("just-made")
		if err := google.DeleteVM(testProject, testZone, "scaled-down"); err != nil {
			t.Fatal(err)
		}
	}
	expect(2, "copied", "name-reused")
}
