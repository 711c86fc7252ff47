package emulator_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	compute "google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

// forms replace the values that differ between any two resources by what they look like.
var forms = []struct {
	pattern     *regexp.Regexp
	placeholder string
}{
	{regexp.MustCompile(`^\d{18,19}$`), "<id>"},
	{regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}-0[78]:00$`), "<time>"},
	{regexp.MustCompile(`^[\w-]{11}=$`), "<fingerprint>"},
	{regexp.MustCompile(`^[\d.]+\.\d+$`), "<ip>"},
	{regexp.MustCompile(`operation-\d+-[0-9a-f]{13}-[0-9a-f]{8}-[0-9a-f]{8}$`), "<operation>"},
}

func flatten(path string, value any, into map[string]string) {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			flatten(path+"."+name, field, into)
		}
	case []any:
		for i, item := range value {
			flatten(fmt.Sprintf("%s[%d]", path, i), item, into)
		}
	case string:
		for _, form := range forms {
			if value != "42WmSpB8rSM=" {
				value = form.pattern.ReplaceAllString(value, form.placeholder)
			}
		}
		into[path] = fmt.Sprintf("%q", value)
	default:
		into[path] = fmt.Sprint(value)
	}
}

// The emulator is asked for the resources that Google's replies were recorded for, and must answer
// with the same fields and values, apart from the listed ones.
func TestRepliesMatchRecordings(t *testing.T) {
	const folder, base = "../../../shared/data/recordings", "/compute/v1/projects/" + project
	if _, err := os.Stat(folder); err != nil {
		t.Skip("the recordings are not beside the checkout")
	}
	instanceDifferences := map[string]string{
		".licenses": "emulated images have no licences", ".shieldedInstanceInitialState": "emulated images have no signature databases",
		".guestOsFeatures": "features belong to the image", ".cpuPlatform": "Google picks one of several",
		"-ai1":          "AI zones are not in the catalogue",
		".satisfiesPzi": "reserved for future use", ".resourceStatus": "derived from project metadata, which is not modelled",
	}
	const newer = "newer than the recording"
	differences := map[string]map[string]string{
		"instance.get": instanceDifferences, "instance.aggregatedList": instanceDifferences,
		"subnetwork.get": {
			".purpose": newer, ".stackType": newer, ".privateIpv6GoogleAccess": newer, ".logConfig": newer,
		},
	}
	withFixture(t, emulator.Config{Facts: emulator.Facts{SubnetworkChangesEndAtOnce: true}}, func(f fixture) {
		compare := func(name, method, path, body string) {
			var recorded, emulated any
			_, reply := f.send(method, base+path, body)
			f.equal("decoding the recording", json.Unmarshal(must(os.ReadFile(filepath.Join(folder, name+".json"))), &recorded), nil)
			f.equal("decoding the reply", json.Unmarshal([]byte(reply), &emulated), nil)
			want, got, both := map[string]string{}, map[string]string{}, map[string]string{}
			flatten("", recorded, want)
			flatten("", emulated, got)
			flatten("", recorded, both)
			flatten("", emulated, both)
			for _, field := range slices.Sorted(maps.Keys(both)) {
				excused := slices.ContainsFunc(slices.Collect(maps.Keys(differences[name])), func(part string) bool {
					return strings.Contains(field, part)
				})
				if got[field] != want[field] && !excused {
					f.Errorf("%s: %s is %s, but Google's is %s", name, field, got[field], want[field])
				}
			}
		}
		const instance = "/zones/" + zone + "/instances/distinct-lab"
		f.ok(f.insert(newVM("distinct-lab", ofType("e2-micro"), func(vm *compute.Instance) {
			vm.Labels = map[string]string{"goog-terraform-provisioned": "true"}
			vm.Metadata = &compute.Metadata{Items: []*compute.MetadataItems{{Key: "c7n-test-key", Value: new("initial-value")}}}
			vm.NetworkInterfaces = []*compute.NetworkInterface{{Network: "global/networks/distinct-lab-vpc",
				Subnetwork: "regions/" + region + "/subnetworks/distinct-lab-subnet", AccessConfigs: []*compute.AccessConfig{{}}}}
		})))
		compare("instance.aggregatedList", http.MethodGet, "/aggregated/instances", "")
		compare("instance.setMetadata.operation", http.MethodPost, instance+"/setMetadata",
			`{"items":[{"key":"c7n-test-key","value":"updated-value"}],"fingerprint":"`+f.get("distinct-lab").Metadata.Fingerprint+`"}`)

		const regional = "/regions/" + region
		const labels = `{"labelFingerprint":"42WmSpB8rSM=","labels":{"goog-terraform-provisioned":"true","env":"not-the-default"}}`
		f.ok(f.api.Addresses.Insert(project, region, &compute.Address{Name: "c7n-address-default-59ea"}).Do())
		compare("address.setLabels.operation", http.MethodPost, regional+"/addresses/c7n-address-default-59ea/setLabels", labels)
		compare("address.regional.get", http.MethodGet, regional+"/addresses/c7n-address-default-59ea", "")
		f.ok(f.api.GlobalAddresses.Insert(project, &compute.Address{Name: "c7n-global-address-default-abf3"}).Do())
		f.send(http.MethodPost, base+"/global/addresses/c7n-global-address-default-abf3/setLabels", labels)
		compare("address.global.get", http.MethodGet, "/global/addresses/c7n-global-address-default-abf3", "")
		compare("instance.get", http.MethodGet, instance, "")
		compare("targetPool.get", http.MethodGet, regional+"/targetPools/custodian-target-pool-0", "")

		f.insertSubnetwork("default", "10.128.0.0/20", func(s *compute.Subnetwork) {
			s.Network, s.PrivateIpGoogleAccess = "global/networks/default", true
			s.SecondaryIpRanges = []*compute.SubnetworkSecondaryRange{
				{RangeName: "gke-dev-services-c80c41a4", IpCidrRange: "10.0.0.0/20"},
				{RangeName: "gke-dev-pods-c80c41a4", IpCidrRange: "10.52.0.0/14"},
			}
		})
		compare("subnetwork.patch.operation", http.MethodPatch, regional+"/subnetworks/default",
			`{"enableFlowLogs":true,"fingerprint":"`+f.subnetwork("default").Fingerprint+`"}`)
		compare("subnetwork.get", http.MethodGet, regional+"/subnetworks/default", "")
	})
}
