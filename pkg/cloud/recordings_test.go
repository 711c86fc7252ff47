package cloud_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// recording returns a real reply of Google's from the optional ../shared/data.
func recording(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("..", "..", "..", "shared", "data", "recordings", name))
	if os.IsNotExist(err) {
		t.Skip("the recordings are not there")
	}
	return must(data, err)(t)
}

// replaying returns a client to which every call gets that reply, and the paths that it asked for.
func replaying(t *testing.T, reply []byte) (*cloud.Client, *[]string) {
	t.Helper()
	paths := &[]string{}
	pool := cloud.NewPool(t.Context(), cloud.Config{ComputeEndpoint: emulator.InProcessURL, Transport: transportFunc(func(request *http.Request) (*http.Response, error) {
		body := []byte(`{"access_token": "t", "expires_in": 3600}`)
		if path, isCall := strings.CutPrefix(request.URL.Path, "/compute/v1/"); isCall {
			body, *paths = reply, append(*paths, path)
		}
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(body))}, nil
	})})
	return must(pool.Client("ns/s", emulator.ServiceAccountKey(emulator.InProcessURL, "demo-project", "a")))(t), paths
}

func TestRecordedInstance(t *testing.T) {
	client, _ := replaying(t, recording(t, "instance.get.json"))
	vm := must(client.ReadVM(t.Context(), cloud.InstanceKey{Project: "demo-project", Zone: zone, Name: "distinct-lab"}))(t)
	if vm.ID != 1726110852075018505 || vm.Status != "RUNNING" || vm.MachineType != "e2-micro" || vm.InternalIP != "10.2.0.2" || vm.Interruptible {
		t.Errorf("got %+v", vm)
	}
}

func TestRecordedOperationsAreFollowedWhereTheyLive(t *testing.T) {
	for _, name := range []string{"instance.setMetadata.operation.json", "address.setLabels.operation.json", "subnetwork.patch.operation.json"} {
		var op compute.Operation
		if err := json.Unmarshal(recording(t, name), &op); err != nil {
			t.Fatal(err)
		}
		op.Status = "DONE"
		client, paths := replaying(t, must(json.Marshal(op))(t))
		op.Status = "RUNNING"
		if err := client.Wait(t.Context(), &op); err != nil || len(*paths) != 1 || !strings.HasSuffix(op.SelfLink, "/"+(*paths)[0]) {
			t.Errorf("%s: asked for %v and got %v; it lives at %s", name, *paths, err, op.SelfLink)
		}
	}
}

// Google leaves an empty list out of its reply.
func TestRecordedTargetPoolWithoutMembers(t *testing.T) {
	client, paths := replaying(t, recording(t, "targetPool.get.json"))
	if err := client.LeaveTargetPool(t.Context(), keyOf("vm"), "pool"); err != nil || len(*paths) != 1 {
		t.Errorf("leaving a pool that does not list the VM made the calls %v: %v", *paths, err)
	}
}
