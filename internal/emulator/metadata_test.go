package emulator_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	compute "google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

func TestAGuestReadsItsMetadata(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.ok(f.insert(newVM("a", func(vm *compute.Instance) {
			vm.Metadata = &compute.Metadata{Items: []*compute.MetadataItems{{Key: "user-data", Value: new("#cloud-config\n")}}}
			vm.ServiceAccounts = []*compute.ServiceAccount{{Email: "nodes@example.iam.gserviceaccount.com"}}
		})))
		f.ok(f.insert(newVM("bare", func(vm *compute.Instance) { vm.Hostname, vm.ServiceAccounts = "bare.example.com", nil })))
		read := func(vm, path string) string {
			address := "http://" + emulator.MetadataHost(f.cloud.URL, project, zone, vm) + "/computeMetadata/v1/instance/" + path
			request := must(http.NewRequest(http.MethodGet, address, nil))
			request.Header.Set("Metadata-Flavor", "Google")
			response := must(f.cloud.Transport().RoundTrip(request))
			defer response.Body.Close()
			return string(must(io.ReadAll(response.Body)))
		}
		f.equal("attributes", read("a", "attributes/?recursive=True"), `{"user-data":"#cloud-config\n"}`)
		f.equal("one attribute", read("a", "attributes/user-data"), "#cloud-config\n")
		f.equal("no attributes", read("bare", "attributes/?recursive=True"), "{}")
		f.equal("host name", read("a", "hostname"), "a."+zone+".c."+project+".internal")
		f.equal("own host name", read("bare", "hostname"), "bare.example.com")
		f.equal("address", read("a", "network-interfaces/0/ip"), f.get("a").NetworkInterfaces[0].NetworkIP)
		f.equal("account", read("a", "service-accounts/default/email"), "nodes@example.iam.gserviceaccount.com")
		f.equal("token", strings.Contains(read("a", "service-accounts/default/token"), "access_token"), true)
		f.equal("no account, no token", read("bare", "service-accounts/default/token"), "Not found\n")
	})
}
