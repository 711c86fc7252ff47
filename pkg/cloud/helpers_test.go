package cloud_test

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/emulator/emulatortest"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

const (
	project      = "test-project"
	zone         = "us-central1-a"
	clusterLabel = "kubernetes-io-cluster-test"
)

// rig is a client and an emulator on a virtual clock.
type rig struct {
	*testing.T
	ctx     context.Context
	google  *emulatortest.Cloud
	clients *cloud.Clients
	client  *cloud.Client
}

var usualLatencies = emulator.Latencies{
	Call: 100 * time.Millisecond, Boot: 8 * time.Second, Delete: 5 * time.Second, Operation: time.Second,
}

func withRig(t *testing.T, config emulator.Config, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		config.Latencies, config.RequireToken = usualLatencies, true
		ctx, cancel := context.WithCancel(t.Context())
		r := &rig{T: t, ctx: ctx, google: emulatortest.New(t, config)}
		r.clients = cloud.NewClients(ctx, cloud.Config{ComputeEndpoint: r.google.URL, Transport: r.google.Transport()})
		r.client = must(r.clients.Client("test/credentials", r.google.Key(project)))(t)
		defer func() {
			cancel()
			time.Sleep(time.Minute) // The emulator finishes the calls that it has begun.
		}()
		test(r)
	})
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func keyOf(name string) names.Instance {
	return names.Instance{Project: project, Zone: zone, Name: name}
}

func smallVM(name string) *compute.Instance {
	bootDisk := &compute.AttachedDiskInitializeParams{SourceImage: "global/images/os"}
	return &compute.Instance{
		Name:              name,
		MachineType:       "zones/" + zone + "/machineTypes/n2-standard-2",
		Labels:            map[string]string{clusterLabel: "owned"},
		Disks:             []*compute.AttachedDisk{{Boot: true, AutoDelete: true, InitializeParams: bootDisk}},
		NetworkInterfaces: []*compute.NetworkInterface{{Network: "global/networks/net", Subnetwork: "regions/us-central1/subnetworks/sub"}},
	}
}

// insert sends an insert and follows it, and returns the VM's id.
func (r *rig) insert(vm *compute.Instance) (uint64, error) {
	op, err := r.client.InsertInstance(r.ctx, keyOf(vm.Name), uuid.NewString(), func() *compute.Instance { return vm })
	if err != nil {
		return 0, err
	}
	return op.TargetId, r.client.Wait(r.ctx, op)
}

func (r *rig) create(name string) uint64 {
	r.Helper()
	return must(r.insert(smallVM(name)))(r)
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }
