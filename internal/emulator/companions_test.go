package emulator_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	compute "google.golang.org/api/compute/v1"
	gkehub "google.golang.org/api/gkehub/v1beta"
	"google.golang.org/api/option"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

const inUse = "400 resourceInUseByAnotherResource"

func (f fixture) insertSubnetwork(name, cidr string, edits ...func(*compute.Subnetwork)) string {
	subnet := &compute.Subnetwork{Name: name, Network: "global/networks/main", IpCidrRange: cidr}
	for _, edit := range edits {
		edit(subnet)
	}
	return f.outcome(f.api.Subnetworks.Insert(project, region, subnet).Do())
}

func (f fixture) subnetwork(name string) *compute.Subnetwork {
	return must(f.api.Subnetworks.Get(project, region, name).Do())
}

func (f fixture) expandSubnetwork(name, cidr string) (*compute.Operation, error) {
	return f.api.Subnetworks.ExpandIpCidrRange(project, region, name, &compute.SubnetworksExpandIpCidrRangeRequest{IpCidrRange: cidr}).Do()
}

func (f fixture) patchSubnetwork(name string, patch compute.Subnetwork) string {
	patch.Fingerprint = f.subnetwork(name).Fingerprint
	return f.outcome(f.api.Subnetworks.Patch(project, region, name, &patch).Do())
}

func TestAddressesServeVMs(t *testing.T) {
	withFixture(t, emulator.Config{Facts: emulator.Facts{RefuseDeletingUsedAddresses: true}}, func(f fixture) {
		f.equal("subnetwork", f.insertSubnetwork("workers", "10.0.0.0/29"), "ok")
		f.ok(f.api.Addresses.Insert(project, region, &compute.Address{Name: "in", AddressType: "INTERNAL", Subnetwork: workers}).Do())
		f.ok(f.api.Addresses.Insert(project, region, &compute.Address{Name: "out"}).Do())
		address := func(name string) *compute.Address { return must(f.api.Addresses.Get(project, region, name).Do()) }
		internal := func(vm *compute.Instance) { vm.NetworkInterfaces[0].NetworkIP = address("in").Address }
		external := func(vm *compute.Instance) {
			vm.NetworkInterfaces[0].AccessConfigs = []*compute.AccessConfig{{NatIP: address("out").Address}}
		}
		f.ok(f.insert(newVM("a", internal, external)))
		f.equal("second user", f.outcome(f.insert(newVM("b", internal))), "IP_IN_USE_BY_ANOTHER_RESOURCE")
		f.equal("second user", f.outcome(f.insert(newVM("b", external))), "400 invalid")
		for _, name := range []string{"in", "out"} {
			f.equal(name, []any{address(name).Status, address(name).Users}, []any{"IN_USE", []string{f.get("a").SelfLink}})
			f.equal("delete in use", f.outcome(f.api.Addresses.Delete(project, region, name).Do()), inUse)
		}
		for _, name := range []string{"b", "c", "d"} {
			f.ok(f.insert(newVM(name)))
		}
		f.equal("fifth address of a /29", f.outcome(f.insert(newVM("e"))), "IP_SPACE_EXHAUSTED")
		f.ok(f.expandSubnetwork("workers", "10.0.0.0/28"))
		f.ok(f.insert(newVM("e")))
		ephemeral := f.get("e").NetworkInterfaces[0].NetworkIP
		promoted := &compute.Address{Name: "promoted", AddressType: "INTERNAL", Subnetwork: workers, Address: ephemeral}
		f.ok(f.api.Addresses.Insert(project, region, promoted).Do())
		f.equal("promoted", address("promoted").Status, "IN_USE")

		for _, vm := range f.cloud.VMs(project) {
			f.ok(f.api.Instances.Delete(project, zone, vm.Name).Do())
		}
		for _, name := range []string{"out", "promoted", "in"} {
			f.equal("subnetwork in use", f.outcome(f.api.Subnetworks.Delete(project, region, "workers").Do()), inUse)
			f.equal(name, address(name).Status, "RESERVED")
			f.ok(f.api.Addresses.Delete(project, region, name).Do())
		}
		f.ok(f.api.Subnetworks.Delete(project, region, "workers").Do())
		f.equal("a deleted name stays deleted", f.outcome(f.insert(newVM("a"))), "404 notFound")
	})
}

func TestGlobalAddresses(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		insert := func(a compute.Address) string { return f.outcome(f.api.GlobalAddresses.Insert(project, &a).Do()) }
		peering := compute.Address{Name: "a", AddressType: "INTERNAL", Purpose: "VPC_PEERING", Network: "global/networks/main",
			Labels: map[string]string{"k": "v"}}
		f.equal("no prefix length", insert(peering), "400 invalid")
		f.equal("no purpose", insert(compute.Address{Name: "a", AddressType: "INTERNAL"}), "400 invalid")
		f.equal("somebody else's IP", insert(compute.Address{Name: "a", Address: "192.0.2.1"}), "400 invalid")
		peering.PrefixLength = 16
		f.equal("insert", insert(peering), "ok")
		got := must(f.api.GlobalAddresses.Get(project, "a").Do())
		f.equal("labels are dropped", len(got.Labels), 0)
		f.equal("its range is taken", f.insertSubnetwork("s", got.Address+"/24"), "400 invalid")
		f.ok(f.api.GlobalAddresses.SetLabels(project, "a",
			&compute.GlobalSetLabelsRequest{Labels: peering.Labels, LabelFingerprint: got.LabelFingerprint}).Do())
		f.equal("labels", f.cloud.Addresses(project)[0].Labels, peering.Labels)
	})
}

func TestSubnetworkPatches(t *testing.T) {
	type subnet = compute.Subnetwork
	ranges := func(pairs ...string) subnet {
		patch := subnet{ForceSendFields: []string{"SecondaryIpRanges"}}
		for pair := range slices.Chunk(pairs, 2) {
			patch.SecondaryIpRanges = append(patch.SecondaryIpRanges,
				&compute.SubnetworkSecondaryRange{RangeName: pair[0], IpCidrRange: pair[1]})
		}
		return patch
	}
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.equal("insert", f.insertSubnetwork("workers", "10.0.0.0/24"), "ok")
		f.equal("overlap", f.insertSubnetwork("other", "10.0.0.0/16"), "400 invalid")
		logs := &compute.SubnetworkLogConfig{Enable: true}
		for _, step := range []struct {
			what  string
			patch subnet
			want  string
		}{
			{"two fields", subnet{LogConfig: logs, PrivateIpv6GoogleAccess: "ENABLE_OUTBOUND_VM_ACCESS_TO_GOOGLE"}, "400 invalid"},
			{"logs", subnet{LogConfig: logs}, "ok"},
			{"add range", ranges("a", "10.1.0.0/24"), "ok"},
			{"edit range", ranges("a", "10.1.0.0/23"), "400 invalid"},
			{"swap range", ranges("b", "10.2.0.0/24"), "400 invalid"},
			{"clear ranges", ranges(), "ok"},
			{"primary range", subnet{IpCidrRange: "10.0.0.0/23"}, "400 invalid"},
			{"purpose", subnet{Purpose: "PRIVATE_NAT"}, "400 invalid"},
			{"IPv6", subnet{StackType: "IPV4_IPV6", Ipv6AccessType: "INTERNAL"}, "ok"},
			{"IPv6 access type", subnet{Ipv6AccessType: "EXTERNAL"}, "400 invalid"},
		} {
			f.equal(step.what, f.patchSubnetwork("workers", step.patch), step.want)
		}
		got := f.subnetwork("workers")
		f.equal("result", []any{len(got.SecondaryIpRanges), got.LogConfig.Metadata, got.LogConfig.FlowSampling,
			got.InternalIpv6Prefix != "", got.Purpose},
			"[0 EXCLUDE_ALL_METADATA 0.5 true PRIVATE]")
		f.equal("shrink", f.outcome(f.expandSubnetwork("workers", "10.0.0.0/25")), "400 invalid")
		must(f.api.Subnetworks.SetPrivateIpGoogleAccess(project, region, "workers",
			&compute.SubnetworksSetPrivateIpGoogleAccessRequest{PrivateIpGoogleAccess: true}).Do())
		f.equal("VM during a change", f.outcome(f.insert(newVM("a"))), "400 resourceNotReady")

		proxy := func(role string) func(*subnet) {
			return func(s *subnet) { s.Purpose, s.Role = "REGIONAL_MANAGED_PROXY", role }
		}
		f.equal("proxies",
			[]string{f.insertSubnetwork("p", "10.8.0.0/24", proxy("ACTIVE")), f.insertSubnetwork("q", "10.9.0.0/24", proxy("ACTIVE")),
				f.insertSubnetwork("q", "10.9.0.0/24", proxy("BACKUP")), f.patchSubnetwork("q", subnet{Role: "ACTIVE"})},
			"[ok 400 invalid ok ok]")
		f.equal("swapped", []string{f.subnetwork("p").Role, f.subnetwork("q").Role}, "[BACKUP ACTIVE]")
	})
}

func TestResourcePolicies(t *testing.T) {
	const policies = "/projects/" + project + "/regions/" + region + "/resourcePolicies"
	withFixture(t, emulator.Config{Facts: emulator.Facts{InUseErrorsInOperation: true}}, func(f fixture) {
		policy := dailyPolicy("daily", "")
		daily := policy.SnapshotSchedulePolicy.Schedule.DailySchedule
		daily.StartTime = "04:30"
		insert := f.api.ResourcePolicies.Insert(project, region, policy)
		f.equal("half past", f.outcome(insert.Do()), "400 invalid")
		daily.StartTime = "04:00"
		f.ok(insert.Do())
		policy = must(f.api.ResourcePolicies.Get(project, region, "daily").Do())
		f.equal("duration", policy.SnapshotSchedulePolicy.Schedule.DailySchedule.Duration, "PT14400S")
		f.send(http.MethodPost, "/compute/beta"+policies,
			`{"name":"close","groupPlacementPolicy":{"collocation":"COLLOCATED","maxDistance":2}}`)
		time.Sleep(time.Minute)
		for api, shown := range map[string]bool{"/compute/beta": true, "/compute/v1": false} {
			status, body := f.send(http.MethodGet, api+policies+"/close", "")
			f.equal(api, []any{status, strings.Contains(body, `"maxDistance":2`)}, []any{200, shown})
		}

		use := func(onVM, onDisk, maintenance string) string {
			return f.outcome(f.insert(newVM("a", func(vm *compute.Instance) {
				vm.ResourcePolicies = []string{policies + "/" + onVM}
				vm.Disks[0].InitializeParams.ResourcePolicies = []string{policies + "/" + onDisk}
				vm.Scheduling = &compute.Scheduling{OnHostMaintenance: maintenance}
			})))
		}
		f.equal("uses", []string{use("daily", "close", "TERMINATE"), use("close", "missing", "TERMINATE"), use("close", "daily", "MIGRATE"),
			use("close", "daily", "TERMINATE")},
			"[400 invalid 404 notFound 400 invalid ok]")
		f.equal("in use", f.outcome(f.api.ResourcePolicies.Delete(project, region, "daily").Do()), "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE")
		f.ok(f.api.Instances.Delete(project, zone, "a").Do())
		f.ok(f.api.ResourcePolicies.Delete(project, region, "daily").Do())
		f.ok(f.api.ResourcePolicies.Delete(project, region, "close").Do())
	})
}

func TestFeatureMemberships(t *testing.T) {
	const feature = "projects/" + project + "/locations/global/features/configmanagement"
	type config = gkehub.ConfigManagementMembershipSpec
	for _, staysListed := range []bool{false, true} {
		withFixture(t, emulator.Config{Facts: emulator.Facts{RemovedMembershipsStayListed: staysListed}}, func(f fixture) {
			client := option.WithHTTPClient(&http.Client{Transport: f.cloud.Transport()})
			hub := must(gkehub.NewService(f.Context(), option.WithEndpoint(f.cloud.URL), client)).Projects.Locations
			patch := func(name string, spec *config) (*gkehub.Operation, error) {
				key := "projects/" + project + "/locations/global/memberships/" + name
				specs := map[string]gkehub.MembershipFeatureSpec{key: {Configmanagement: spec}}
				return hub.Features.Patch(feature, &gkehub.Feature{MembershipSpecs: specs}).UpdateMask("membershipSpecs").Do()
			}
			finish := func(op *gkehub.Operation, err error) {
				f.equal("first reply is done", must(op, err).Done, false)
				time.Sleep(time.Minute)
				op = must(hub.Operations.Get(op.Name).Do())
				f.equal("done", []any{op.Done, op.Error == nil}, "[true true]")
			}
			git := &gkehub.ConfigManagementGitConfig{SyncRepo: "https://git.example/config", SyncWaitSecs: 30}
			f.equal("git without enabled", reasonOf(patch("a", &config{ConfigSync: &gkehub.ConfigManagementConfigSync{Git: git}})), "400")
			f.equal("retired version", reasonOf(patch("a", &config{Version: "1.9.0"})), "400")
			f.equal("policy controller",
				reasonOf(patch("a", &config{PolicyController: &gkehub.ConfigManagementPolicyController{Enabled: true}})), "400")
			op, err := patch("a", &config{
				ConfigSync: &gkehub.ConfigManagementConfigSync{Git: git, Enabled: true},
				Binauthz:   &gkehub.ConfigManagementBinauthzConfig{Enabled: true},
			})
			f.equal("overlapping write", reasonOf(patch("b", &config{})), "409")
			finish(op, err)
			finish(patch("b", &config{}))
			finish(patch("b", nil))

			key := fmt.Sprintf("projects/%d/locations/global/memberships/", emulator.ProjectNumber(project))
			specs := must(hub.Features.Get(feature).Do()).MembershipSpecs
			_, listed := specs[key+"b"]
			f.equal("removed entry is listed", listed, staysListed)
			f.equal("entries", slices.Collect(maps.Keys(f.cloud.Memberships(project, "configmanagement"))), []string{key + "a"})
			got := specs[key+"a"].Configmanagement
			f.equal("read back", []any{got.Version != "", got.Binauthz == nil, got.ConfigSync.Git.SyncWaitSecs}, "[true true 30]")
			status, _ := f.send(http.MethodGet, "/v1/"+feature, "")
			f.equal("v1", status, 200)
		})
	}
}
