package discovery_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gceactuator/gce-actuator/internal/emulator/discovery"
)

func TestCheck(t *testing.T) {
	const (
		instances = "/compute/v1/projects/p/zones/z/instances"
		policies  = "/projects/p/regions/r/resourcePolicies"
		feature   = "/projects/p/locations/global/features/f"
		distance  = `{"groupPlacementPolicy":{"maxDistance":1}}`
		binauthz  = `{"membershipSpecs":{"m":{"configmanagement":{"binauthz":{}}}}}`
	)
	for _, test := range []struct{ method, path, request, reply, want string }{
		{"POST", instances + "?requestId=1&alt=json", `{"labels":{"a":"b"},"disks":[{"diskSizeGb":"10","index":0}],"tags":null}`,
			`{"id":"1"}`, ""},
		{"GET", "/compute/v1/projects/p/global/images/family/f", "", "", ""},
		{"GET", instances + "/a/explode", "", "", "no such route"},
		{"PATCH", instances + "/a", "", "", "no such route"},
		{"GET", "/storage/v1/b", "", "", "no such route"},
		{"GET", instances + "/A_b", "", "", "path parameter instance"},
		{"GET", instances + "?maxResults=many", "", "", "parameter maxResults is not of type integer"},
		{"GET", instances + "?filter=a&filter=b", "", "", "is repeated"},
		{"PUT", instances + "/a?minimalAction=GENTLE", "", "", "which its enum lacks"},
		{"POST", "/compute/v1/projects/p/global/addresses/a/setLabels?requestId=1", "", "", "parameter requestId does not exist"},
		{"POST", instances + "/a/detachDisk", "", "", "parameter deviceName is missing"},
		{"DELETE", instances + "/a", "{}", "", "the method has none"},
		{"POST", instances, `{"Name":"a"}`, "", "request.Name does not exist"},
		{"POST", instances, `{"disks":[{"diskSizeGb":10}]}`, "", "request.disks[].diskSizeGb is not of type string/int64"},
		{"POST", instances, `{"scheduling":{"onHostMaintenance":"Migrate"}}`, "", `is "Migrate"`},
		{"GET", instances + "/a", "", `{"status":"BOOTING"}`, "reply.status"},
		{"GET", instances + "/a", "", `{"fingerprint":"?"}`, "reply.fingerprint"},
		{"POST", "/compute/v1" + policies, distance, "", "maxDistance does not exist"},
		{"POST", "/compute/beta" + policies, distance, "", ""},
		{"PATCH", "/v1" + feature, binauthz, "", "binauthz does not exist"},
		{"PATCH", "/v1beta" + feature, binauthz, "", ""},
	} {
		request := httptest.NewRequest(test.method, test.path, nil)
		if strings.HasPrefix(test.path, "/compute/v1/") {
			request.Header.Set("X-Goog-Api-Version", "2026-11-01")
		}
		got := strings.Join(discovery.Check(request, []byte(test.request), http.StatusOK, []byte(test.reply)), "; ")
		if !strings.Contains(got, test.want) || test.want == "" && got != "" {
			t.Errorf("%s %s %s: got %q, want %q", test.method, test.path, test.request, got, test.want)
		}
	}
	got := discovery.Check(httptest.NewRequest(http.MethodGet, instances, nil), nil, http.StatusOK, nil)
	if len(got) != 1 || !strings.Contains(got[0], "x-goog-api-version") {
		t.Errorf("without a version: got %q", got)
	}
}
