package cloud_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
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
	transport := transportFunc(func(request *http.Request) (*http.Response, error) {
		body := []byte(`{"access_token": "t", "expires_in": 3600}`)
		if strings.Contains(request.URL.Path, "/projects/") {
			body, *paths = reply, append(*paths, strings.TrimPrefix(request.URL.Path, "/compute/v1/"))
		}
		header := http.Header{"Content-Type": {"application/json"}}
		return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(bytes.NewReader(body))}, nil
	})
	config := cloud.Config{ComputeEndpoint: emulator.InProcessURL, HubEndpoint: emulator.InProcessURL, Transport: transport}
	clients := cloud.NewClients(t.Context(), config)
	return must(clients.Client("ns/s", emulator.ServiceAccountKey(emulator.InProcessURL, "demo-project", "a")))(t), paths
}

func TestRecordedInstance(t *testing.T) {
	client, _ := replaying(t, recording(t, "instance.get.json"))
	vm := must(client.ReadVM(t.Context(), names.Instance{Project: "demo-project", Zone: zone, Name: "distinct-lab"}))(t)
	if vm.ID != 1726110852075018505 || vm.Status != "RUNNING" || vm.MachineType != "e2-micro" ||
		vm.InternalIP != "10.2.0.2" || vm.Interruptible {
		t.Errorf("got %+v", vm)
	}
}

func TestRecordedOperationsAreFollowedWhereTheyLive(t *testing.T) {
	for _, name := range []string{
		"instance.setMetadata.operation.json", "address.setLabels.operation.json", "subnetwork.patch.operation.json",
	} {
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

func TestRecordedAddresses(t *testing.T) {
	for file, want := range map[string]struct {
		key cloud.ResourceKey
		id  uint64
	}{
		"address.global.get.json": {
			cloud.ResourceKey{Project: "demo-project", Name: "c7n-global-address-default-abf3"}, 1846832603165515296,
		},
		"address.regional.get.json": {
			cloud.ResourceKey{Project: "demo-project", Region: "us-central1", Name: "c7n-address-default-59ea"}, 3464942513819029042,
		},
	} {
		client, paths := replaying(t, recording(t, file))
		collection := cloud.NewCollection[compute.Address]("addresses", "addresses", cloud.Permissions{})
		got := must(collection.Get(t.Context(), client, want.key))(t)
		if got.Id != want.id || got.Address != "203.0.113.10" || got.Status != "RESERVED" ||
			got.Labels["env"] != "not-the-default" || got.LabelFingerprint != "XzoNciJNMTE=" {
			t.Errorf("%s: got %+v", file, got)
		}
		requireAskedFor(t, *paths, got.SelfLink)
	}
}

func TestRecordedSubnetwork(t *testing.T) {
	client, paths := replaying(t, recording(t, "subnetwork.get.json"))
	key := cloud.ResourceKey{Project: "demo-project", Region: "us-central1", Name: "default"}
	subnetworks := cloud.NewCollection[compute.Subnetwork]("subnetworks", "subnetworks", cloud.Permissions{})
	got := must(subnetworks.Get(t.Context(), client, key))(t)
	if got.Id != 4686700484947109325 || got.IpCidrRange != "10.128.0.0/20" || !got.PrivateIpGoogleAccess ||
		got.Fingerprint != "6bFgEFLj_vw=" ||
		len(got.SecondaryIpRanges) != 2 || got.SecondaryIpRanges[1].IpCidrRange != "10.52.0.0/14" {
		t.Errorf("got %+v", got)
	}
	requireAskedFor(t, *paths, got.SelfLink)
}

func requireAskedFor(t *testing.T, paths []string, link string) {
	t.Helper()
	if len(paths) != 1 || link != "https://www.googleapis.com/compute/v1/"+paths[0] {
		t.Errorf("asked for %v; it lives at %s", paths, link)
	}
}

// Google puts a warning on every zone without VMs, which must not pass for an outage.
func TestRecordedAggregatedList(t *testing.T) {
	// The list looks for a cluster's label, so the recorded VM gets one.
	reply := bytes.Replace(recording(t, "instance.aggregatedList.json"), []byte(`"goog-terraform-provisioned"`),
		[]byte(`"cluster": "owned", "goog-terraform-provisioned"`), 1)
	client, _ := replaying(t, reply)
	list := must(client.ListOwnedVMs(t.Context(), "demo-project", []string{"cluster"}))(t)
	if len(list.Found) != 1 || len(list.Unreachable) != 0 {
		t.Fatalf("got %+v, want one VM and no unreachable zone", list)
	}
	found, created := list.Found[0], time.Date(2026, time.July, 7, 20, 56, 7, 63e6, time.UTC)
	if found.Zone != "us-central1-a" || !found.Created.Equal(created) || found.Resource.ID != 1726110852075018505 ||
		!found.Resource.Created.Equal(created) ||
		!slices.Equal(found.Resource.Addresses, []cloud.Address{{IP: "10.2.0.2"}, {IP: "203.0.113.10", External: true}}) {
		t.Errorf("got %+v with %+v", found, found.Resource)
	}
}
