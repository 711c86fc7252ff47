package emulator_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	compute "google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/emulator/emulatortest"
)

const (
	project = "demo-project"
	region  = "us-central1"
	zone    = "us-central1-a"
	workers = "regions/" + region + "/subnetworks/workers"
)

var latencies = emulator.Latencies{Call: 10 * time.Millisecond, Boot: 8 * time.Second, Delete: 5 * time.Second, Operation: time.Second}

// fixture is an emulator on a virtual clock, and Google's client for it.
type fixture struct {
	*testing.T
	cloud *emulatortest.Cloud
	api   *compute.Service
}

func withFixture(t *testing.T, config emulator.Config, test func(f fixture)) {
	t.Helper()
	config.Latencies = latencies
	synctest.Test(t, func(t *testing.T) {
		cloud := emulatortest.New(t, config)
		test(fixture{t, cloud, cloud.Compute(t)})
	})
}

func newVM(name string, edits ...func(*compute.Instance)) *compute.Instance {
	vm := &compute.Instance{
		Name: name, MachineType: "zones/" + zone + "/machineTypes/n2-standard-4",
		Disks: []*compute.AttachedDisk{{Boot: true, AutoDelete: true,
			InitializeParams: &compute.AttachedDiskInitializeParams{SourceImage: "projects/os/global/images/linux-x86-64"}}},
		NetworkInterfaces: []*compute.NetworkInterface{{Network: "global/networks/main", Subnetwork: workers}},
	}
	for _, edit := range edits {
		edit(vm)
	}
	return vm
}

func ofType(name string) func(*compute.Instance) {
	return func(vm *compute.Instance) { vm.MachineType = "zones/" + zone + "/machineTypes/" + name }
}

func spot(vm *compute.Instance) { vm.Scheduling = &compute.Scheduling{ProvisioningModel: "SPOT"} }

func requestID(n int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", n) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (f fixture) insert(vm *compute.Instance) (*compute.Operation, error) {
	return f.api.Instances.Insert(project, zone, vm).Do()
}

func (f fixture) get(name string) *compute.Instance {
	return must(f.api.Instances.Get(project, zone, name).Do())
}

func (f fixture) wait(op *compute.Operation) *compute.Operation {
	switch {
	case op.Zone != "":
		return must(f.api.ZoneOperations.Wait(project, zone, op.Name).Do())
	case op.Region != "":
		return must(f.api.RegionOperations.Wait(project, region, op.Name).Do())
	}
	return must(f.api.GlobalOperations.Wait(project, op.Name).Do())
}

// outcome is "ok", a refusal's status and reason, or the code with which the operation failed.
func (f fixture) outcome(op *compute.Operation, err error) string {
	if err != nil {
		return reason(err)
	}
	op = f.wait(op)
	if op.Error != nil {
		return op.Error.Errors[0].Code
	}
	return "ok"
}

func (f fixture) ok(op *compute.Operation, err error) {
	f.Helper()
	if got := f.outcome(op, err); got != "ok" {
		f.Fatalf("got %s: %v", got, err)
	}
}

func reason(err error) string {
	var refused *googleapi.Error
	switch {
	case err == nil:
		return "ok"
	case errors.As(err, &refused) && len(refused.Errors) > 0:
		return fmt.Sprint(refused.Code, " ", refused.Errors[0].Reason)
	case refused != nil:
		return fmt.Sprint(refused.Code)
	}
	return "no reply"
}

func reasonOf[T any](_ T, err error) string { return reason(err) }

// equal compares by printed form, so that the expected value can be a plain literal.
func (f fixture) equal(what string, got, want any) {
	f.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		f.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func idOf(vm *compute.Instance) string { return fmt.Sprint(vm.Id) }

// send makes a request that Google's Go client cannot, and returns the reply's status and body.
func (f fixture) send(method, path, body string) (int, string) {
	request := must(http.NewRequestWithContext(f.Context(), method, f.cloud.URL+path, strings.NewReader(body)))
	if strings.HasPrefix(path, "/compute/v1/") {
		request.Header.Set("X-Goog-Api-Version", "2026-11-01")
	}
	response := must(f.cloud.Transport().RoundTrip(request))
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}
