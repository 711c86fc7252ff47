package emulator_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	compute "google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

const internalRanges = "projects/" + project + "/locations/global/internalRanges/"

func TestAnOrdinarySubnetworkIgnoresARole(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		active := func(s *compute.Subnetwork) { s.Purpose, s.Role = "PRIVATE_RFC_1918", "ACTIVE" }
		f.equal("inserts",
			[]string{f.insertSubnetwork("a", "10.1.0.0/24", active), f.insertSubnetwork("b", "10.2.0.0/24", active)}, "[ok ok]")
		f.equal("role", f.subnetwork("b").Role, "")
	})
}

func TestSubnetworksInInternalRanges(t *testing.T) {
	type ranges = []*compute.SubnetworkSecondaryRange
	const service = "networkconnectivity.googleapis.com/"
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.equal("no range", f.insertSubnetwork("s", ""), "400 invalid")
		f.equal("malformed", f.insertSubnetwork("s", "", func(s *compute.Subnetwork) { s.ReservedInternalRange = "nodes" }), "400 invalid")
		f.equal("insert", f.insertSubnetwork("s", "", func(s *compute.Subnetwork) {
			s.ReservedInternalRange = service + internalRanges + "nodes"
			s.SecondaryIpRanges = ranges{
				{RangeName: "pods", ReservedInternalRange: "//" + service + internalRanges + "pods"},
				{RangeName: "fixed", IpCidrRange: "10.64.16.0/24"},
			}
		}), "ok")
		got := f.subnetwork("s")
		f.equal("read back", []string{got.IpCidrRange, got.SecondaryIpRanges[0].IpCidrRange, got.ReservedInternalRange},
			[]string{"10.64.0.0/20", "10.64.32.0/20", "https://" + service + "v1/" + internalRanges + "nodes"})

		other := service + internalRanges + "other"
		f.equal("another primary", f.patchSubnetwork("s", compute.Subnetwork{ReservedInternalRange: other}), "400 invalid")
		added := append(got.SecondaryIpRanges, &compute.SubnetworkSecondaryRange{RangeName: "more", ReservedInternalRange: other})
		f.equal("an addition", f.patchSubnetwork("s", compute.Subnetwork{SecondaryIpRanges: added}), "ok")
		edited := f.subnetwork("s").SecondaryIpRanges
		edited[1].ReservedInternalRange = other
		f.equal("an edit in place", f.patchSubnetwork("s", compute.Subnetwork{SecondaryIpRanges: edited}), "400 invalid")
	})
}

func TestAddressesFromCollections(t *testing.T) {
	const prefix = "regions/" + region + "/publicDelegatedPrefixes/own"
	withFixture(t, emulator.Config{}, func(f fixture) {
		insert := func(a compute.Address) string { return f.outcome(f.api.Addresses.Insert(project, region, &a).Do()) }
		f.equal("outcomes", []string{
			insert(compute.Address{Name: "any", IpCollection: prefix}),
			insert(compute.Address{Name: "chosen", IpCollection: prefix, Address: "192.0.2.7"}),
			insert(compute.Address{Name: "taken", IpCollection: prefix, Address: "192.0.2.7"}),
			insert(compute.Address{Name: "abroad", IpCollection: "regions/asia-east1/publicDelegatedPrefixes/own"}),
			insert(compute.Address{Name: "inner", IpCollection: prefix, AddressType: "INTERNAL"}),
			f.outcome(f.api.GlobalAddresses.Insert(project, &compute.Address{
				Name: "connect", AddressType: "INTERNAL", Purpose: "PRIVATE_SERVICE_CONNECT", Network: "global/networks/main",
				IpCollection: internalRanges + "endpoints",
			}).Do()),
		}, "[ok ok 400 invalid 400 invalid 400 invalid ok]")
		got := must(f.api.Addresses.Get(project, region, "chosen").Do())
		f.equal("read back", []string{got.Address, got.IpCollection},
			[]string{"192.0.2.7", "https://www.googleapis.com/compute/v1/projects/" + project + "/" + prefix})
		f.cloud.SetRole(project, []string{"compute.addresses.create", "compute.regionOperations.get"})
		f.equal("without the permission", insert(compute.Address{Name: "denied", IpCollection: prefix}), "403 forbidden")
	})
}

func TestPolicyControllerEntries(t *testing.T) {
	const features = "/v1beta/projects/" + project + "/locations/global/features/"
	withFixture(t, emulator.Config{}, func(f fixture) {
		write := func(feature, config string) int {
			status, _ := f.send(http.MethodPatch, features+feature+"?updateMask=membershipSpecs", `{"membershipSpecs":{"projects/`+project+
				`/locations/global/memberships/m":{"policycontroller":{"policyControllerHubConfig":{`+config+`}}}}}`)
			time.Sleep(time.Minute)
			return status
		}
		f.equal("another feature", write("configmanagement", ""), 400)
		f.equal("an unknown deployment", write("policycontroller", `"deploymentConfigs":{"webhook":{}}`), 400)
		for config, fragments := range map[string][]string{
			`"installSpec":"INSTALL_SPEC_ENABLED"`: {
				`"auditIntervalSeconds":"60"`, `"podAffinity":"ANTI_AFFINITY"`, "CLOUD_MONITORING", `"installation":"ALL"`, `"version":"1.`,
			},
			`"auditIntervalSeconds":"0","monitoring":{"backends":[]}`: {`"auditIntervalSeconds":"0"`, `"monitoring":{}`},
		} {
			f.equal("write", write("policycontroller", config), 200)
			_, reply := f.send(http.MethodGet, features+"policycontroller", "")
			for _, fragment := range fragments {
				f.equal(fragment+" in "+reply, strings.Contains(strings.Join(strings.Fields(reply), ""), fragment), true)
			}
		}
	})
}
