package cloud_test

import (
	"slices"
	"testing"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/emulator/emulatortest"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

func TestAnAggregatedListPagesFiltersAndNamesItsGaps(t *testing.T) {
	google := emulatortest.Start(t, emulator.Config{})
	for _, vms := range []emulator.Foreign{
		{Zone: "us-central1-a", Name: "ours", Count: 700, Labels: map[string]string{"cluster-a": "owned"}},
		{Zone: "us-central1-b", Name: "ours", Count: 5, Labels: map[string]string{"cluster-b": "owned"}},
		{Zone: "us-central1-b", Name: "theirs", Count: 5, Labels: map[string]string{"cluster-a": "shared", "x": "owned"}},
	} {
		vms.Project = project
		if err := google.Seed(vms); err != nil {
			t.Fatal(err)
		}
	}
	client, err := cloud.NewClients(t.Context(), cloud.Config{ComputeEndpoint: google.ComputeEndpoint()}).Client("key", google.Key(project))
	if err != nil {
		t.Fatal(err)
	}
	expect := func(count int, unreachable []string, labels ...string) {
		t.Helper()
		list, err := client.ListOwnedVMs(t.Context(), project, labels)
		if err != nil || len(list.Found) != count || !slices.Equal(list.Unreachable, unreachable) {
			t.Errorf("labels %q: got %d VMs, the gaps %v and the error %v", labels, len(list.Found), list.Unreachable, err)
		}
	}
	expect(705, nil, "cluster-a", "cluster-b")
	if calls := google.Calls(project).Total(); calls != 2 {
		t.Errorf("705 VMs took %d calls", calls)
	}
	expect(0, nil, "y = owned) OR (labels.x")
	google.Inject(emulator.Fault{Match: emulator.Match{Zone: "us-central1-b"}, Effect: emulator.PartialList})
	expect(700, []string{"us-central1-b"}, "cluster-a", "cluster-b")
}

func TestAListThatGoogleCallsPartialIsAnError(t *testing.T) {
	google := emulatortest.Start(t, emulator.Config{})
	client, err := cloud.NewClients(t.Context(), cloud.Config{ComputeEndpoint: google.ComputeEndpoint()}).Client("key", google.Key(project))
	if err != nil {
		t.Fatal(err)
	}
	partial := google.Inject(emulator.Fault{Effect: emulator.PartialList})
	if _, err := cloud.Routes.List(t.Context(), client, cloud.ResourceKey{Project: project}); err == nil ||
		cloud.Classify(err).Class != cloud.Transient {
		t.Errorf("got the error %v", err)
	}
	google.Clear(partial)
	if _, err := cloud.Routes.List(t.Context(), client, cloud.ResourceKey{Project: project}); err != nil {
		t.Error(err)
	}
}
