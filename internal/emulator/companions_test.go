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

const (
	workers = "regions/" + region + "/subnetworks/workers"
	blocked = "400 resourceInUseByAnotherResource"
)

func (w world) insertSubnetwork(name, cidr string, edits ...func(*compute.Subnetwork)) string {
	subnet := &compute.Subnetwork{Name: name, Network: "global/networks/main", IpCidrRange: cidr}
	for _, edit := range edits {
		edit(subnet)
	}
	return w.outcome(w.api.Subnetworks.Insert(project, region, subnet).Do())
}

func (w world) subnetwork(name string) *compute.Subnetwork {
	return must(w.api.Subnetworks.Get(project, region, name).Do())
}

func (w world) patchSubnetwork(name string, patch compute.Subnetwork) string {
	patch.Fingerprint = w.subnetwork(name).Fingerprint
	return w.outcome(w.api.Subnetworks.Patch(project, region, name, &patch).Do())
}

func TestAddressesServeVMs(t *testing.T) {
	inWorld(t, emulator.Config{Facts: emulator.Facts{RefuseDeletingUsedAddresses: true}}, func(w world) {
		w.equal("subnetwork", w.insertSubnetwork("workers", "10.0.0.0/29"), "ok")
		w.ok(w.api.Addresses.Insert(project, region, &compute.Address{Name: "in", AddressType: "INTERNAL", Subnetwork: workers}).Do())
		w.ok(w.api.Addresses.Insert(project, region, &compute.Address{Name: "out"}).Do())
		address := func(name string) *compute.Address { return must(w.api.Addresses.Get(project, region, name).Do()) }
		internal := func(vm *compute.Instance) { vm.NetworkInterfaces[0].NetworkIP = address("in").Address }
		external := func(vm *compute.Instance) {
			vm.NetworkInterfaces[0].AccessConfigs = []*compute.AccessConfig{{NatIP: address("out").Address}}
		}
		w.ok(w.insert(newVM("a", internal, external)))
		w.equal("second user", w.outcome(w.insert(newVM("b", internal))), "IP_IN_USE_BY_ANOTHER_RESOURCE")
		w.equal("second user", w.outcome(w.insert(newVM("b", external))), "400 invalid")
		for _, name := range []string{"in", "out"} {
			w.equal(name, []any{address(name).Status, address(name).Users}, []any{"IN_USE", []string{w.get("a").SelfLink}})
			w.equal("delete in use", w.outcome(w.api.Addresses.Delete(project, region, name).Do()), blocked)
		}
		for _, name := range []string{"b", "c", "d"} {
			w.ok(w.insert(newVM(name)))
		}
		w.equal("fifth address of a /29", w.outcome(w.insert(newVM("e"))), "IP_SPACE_EXHAUSTED")
		w.ok(w.api.Subnetworks.ExpandIpCidrRange(project, region, "workers", &compute.SubnetworksExpandIpCidrRangeRequest{IpCidrRange: "10.0.0.0/28"}).Do())
		w.ok(w.insert(newVM("e")))
		w.ok(w.api.Addresses.Insert(project, region, &compute.Address{Name: "promoted", AddressType: "INTERNAL", Subnetwork: workers, Address: w.get("e").NetworkInterfaces[0].NetworkIP}).Do())
		w.equal("promoted", address("promoted").Status, "IN_USE")

		for _, vm := range w.cloud.VMs(project) {
			w.ok(w.api.Instances.Delete(project, zone, vm.Name).Do())
		}
		for _, name := range []string{"out", "promoted", "in"} {
			w.equal("subnetwork in use", w.outcome(w.api.Subnetworks.Delete(project, region, "workers").Do()), blocked)
			w.equal(name, address(name).Status, "RESERVED")
			w.ok(w.api.Addresses.Delete(project, region, name).Do())
		}
		w.ok(w.api.Subnetworks.Delete(project, region, "workers").Do())
		w.equal("a deleted name stays deleted", w.outcome(w.insert(newVM("a"))), "404 notFound")
	})
}

func TestGlobalAddresses(t *testing.T) {
	inWorld(t, emulator.Config{}, func(w world) {
		insert := func(a compute.Address) string { return w.outcome(w.api.GlobalAddresses.Insert(project, &a).Do()) }
		peering := compute.Address{Name: "a", AddressType: "INTERNAL", Purpose: "VPC_PEERING", Network: "global/networks/main", Labels: map[string]string{"k": "v"}}
		w.equal("no prefix length", insert(peering), "400 invalid")
		w.equal("no purpose", insert(compute.Address{Name: "a", AddressType: "INTERNAL"}), "400 invalid")
		w.equal("somebody else's IP", insert(compute.Address{Name: "a", Address: "192.0.2.1"}), "400 invalid")
		peering.PrefixLength = 16
		w.equal("insert", insert(peering), "ok")
		got := must(w.api.GlobalAddresses.Get(project, "a").Do())
		w.equal("labels are dropped", len(got.Labels), 0)
		w.equal("its range is taken", w.insertSubnetwork("s", got.Address+"/24"), "400 invalid")
		w.ok(w.api.GlobalAddresses.SetLabels(project, "a", &compute.GlobalSetLabelsRequest{Labels: peering.Labels, LabelFingerprint: got.LabelFingerprint}).Do())
		w.equal("labels", w.cloud.Addresses(project)[0].Labels, peering.Labels)
	})
}

func TestSubnetworkPatches(t *testing.T) {
	type subnet = compute.Subnetwork
	ranges := func(pairs ...string) subnet {
		patch := subnet{ForceSendFields: []string{"SecondaryIpRanges"}}
		for pair := range slices.Chunk(pairs, 2) {
			patch.SecondaryIpRanges = append(patch.SecondaryIpRanges, &compute.SubnetworkSecondaryRange{RangeName: pair[0], IpCidrRange: pair[1]})
		}
		return patch
	}
	inWorld(t, emulator.Config{}, func(w world) {
		w.equal("insert", w.insertSubnetwork("workers", "10.0.0.0/24"), "ok")
		w.equal("overlap", w.insertSubnetwork("other", "10.0.0.0/16"), "400 invalid")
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
			w.equal(step.what, w.patchSubnetwork("workers", step.patch), step.want)
		}
		got := w.subnetwork("workers")
		w.equal("result", []any{len(got.SecondaryIpRanges), got.LogConfig.Metadata, got.LogConfig.FlowSampling, got.InternalIpv6Prefix != "", got.Purpose},
			"[0 EXCLUDE_ALL_METADATA 0.5 true PRIVATE]")
		w.equal("shrink", w.outcome(w.api.Subnetworks.ExpandIpCidrRange(project, region, "workers", &compute.SubnetworksExpandIpCidrRangeRequest{IpCidrRange: "10.0.0.0/25"}).Do()), "400 invalid")
		must(w.api.Subnetworks.SetPrivateIpGoogleAccess(project, region, "workers", &compute.SubnetworksSetPrivateIpGoogleAccessRequest{PrivateIpGoogleAccess: true}).Do())
		w.equal("VM during a change", w.outcome(w.insert(newVM("a"))), "400 resourceNotReady")

		proxy := func(role string) func(*subnet) {
			return func(s *subnet) { s.Purpose, s.Role = "REGIONAL_MANAGED_PROXY", role }
		}
		w.equal("proxies", []string{w.insertSubnetwork("p", "10.8.0.0/24", proxy("ACTIVE")), w.insertSubnetwork("q", "10.9.0.0/24", proxy("ACTIVE")),
			w.insertSubnetwork("q", "10.9.0.0/24", proxy("BACKUP")), w.patchSubnetwork("q", subnet{Role: "ACTIVE"})}, "[ok 400 invalid ok ok]")
		w.equal("swapped", []string{w.subnetwork("p").Role, w.subnetwork("q").Role}, "[BACKUP ACTIVE]")
	})
}

func TestResourcePolicies(t *testing.T) {
	const policies = "/projects/" + project + "/regions/" + region + "/resourcePolicies"
	inWorld(t, emulator.Config{Facts: emulator.Facts{InUseErrorsInOperation: true}}, func(w world) {
		daily := &compute.ResourcePolicyDailyCycle{DaysInCycle: 1, StartTime: "04:30"}
		insert := w.api.ResourcePolicies.Insert(project, region, &compute.ResourcePolicy{Name: "daily", SnapshotSchedulePolicy: &compute.ResourcePolicySnapshotSchedulePolicy{
			Schedule: &compute.ResourcePolicySnapshotSchedulePolicySchedule{DailySchedule: daily}}})
		w.equal("half past", w.outcome(insert.Do()), "400 invalid")
		daily.StartTime = "04:00"
		w.ok(insert.Do())
		w.equal("duration", must(w.api.ResourcePolicies.Get(project, region, "daily").Do()).SnapshotSchedulePolicy.Schedule.DailySchedule.Duration, "PT14400S")
		w.send(http.MethodPost, "/compute/beta"+policies, `{"name":"close","groupPlacementPolicy":{"collocation":"COLLOCATED","maxDistance":2}}`)
		time.Sleep(time.Minute)
		for api, shown := range map[string]bool{"/compute/beta": true, "/compute/v1": false} {
			status, body := w.send(http.MethodGet, api+policies+"/close", "")
			w.equal(api, []any{status, strings.Contains(body, `"maxDistance":2`)}, []any{200, shown})
		}

		use := func(onVM, onDisk, maintenance string) string {
			return w.outcome(w.insert(newVM("a", func(vm *compute.Instance) {
				vm.ResourcePolicies, vm.Disks[0].InitializeParams.ResourcePolicies = []string{policies + "/" + onVM}, []string{policies + "/" + onDisk}
				vm.Scheduling = &compute.Scheduling{OnHostMaintenance: maintenance}
			})))
		}
		w.equal("uses", []string{use("daily", "close", "TERMINATE"), use("close", "missing", "TERMINATE"), use("close", "daily", "MIGRATE"), use("close", "daily", "TERMINATE")},
			"[400 invalid 404 notFound 400 invalid ok]")
		w.equal("in use", w.outcome(w.api.ResourcePolicies.Delete(project, region, "daily").Do()), "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE")
		w.ok(w.api.Instances.Delete(project, zone, "a").Do())
		w.ok(w.api.ResourcePolicies.Delete(project, region, "daily").Do())
		w.ok(w.api.ResourcePolicies.Delete(project, region, "close").Do())
	})
}

func TestFeatureMemberships(t *testing.T) {
	const feature = "projects/" + project + "/locations/global/features/configmanagement"
	type config = gkehub.ConfigManagementMembershipSpec
	for _, staysListed := range []bool{false, true} {
		inWorld(t, emulator.Config{Facts: emulator.Facts{RemovedMembershipsStayListed: staysListed}}, func(w world) {
			hub := must(gkehub.NewService(w.Context(), option.WithEndpoint(w.cloud.URL), option.WithHTTPClient(&http.Client{Transport: w.cloud.Transport()}))).Projects.Locations
			patch := func(name string, spec *config) (*gkehub.Operation, error) {
				return hub.Features.Patch(feature, &gkehub.Feature{MembershipSpecs: map[string]gkehub.MembershipFeatureSpec{
					"projects/" + project + "/locations/global/memberships/" + name: {Configmanagement: spec}}}).UpdateMask("membershipSpecs").Do()
			}
			finish := func(op *gkehub.Operation, err error) {
				w.equal("first reply is done", must(op, err).Done, false)
				time.Sleep(time.Minute)
				op = must(hub.Operations.Get(op.Name).Do())
				w.equal("done", []any{op.Done, op.Error == nil}, "[true true]")
			}
			git := &gkehub.ConfigManagementGitConfig{SyncRepo: "https://git.example/config", SyncWaitSecs: 30}
			w.equal("git without enabled", reasonOf(patch("a", &config{ConfigSync: &gkehub.ConfigManagementConfigSync{Git: git}})), "400")
			w.equal("retired version", reasonOf(patch("a", &config{Version: "1.9.0"})), "400")
			w.equal("policy controller", reasonOf(patch("a", &config{PolicyController: &gkehub.ConfigManagementPolicyController{Enabled: true}})), "400")
			op, err := patch("a", &config{ConfigSync: &gkehub.ConfigManagementConfigSync{Git: git, Enabled: true}, Binauthz: &gkehub.ConfigManagementBinauthzConfig{Enabled: true}})
			w.equal("overlapping write", reasonOf(patch("b", &config{})), "409")
			finish(op, err)
			finish(patch("b", &config{}))
			finish(patch("b", nil))

			key := fmt.Sprintf("projects/%d/locations/global/memberships/", emulator.ProjectNumber(project))
			specs := must(hub.Features.Get(feature).Do()).MembershipSpecs
			_, listed := specs[key+"b"]
			w.equal("removed entry is listed", listed, staysListed)
			w.equal("entries", slices.Collect(maps.Keys(w.cloud.Memberships(project, "configmanagement"))), []string{key + "a"})
			got := specs[key+"a"].Configmanagement
			w.equal("read back", []any{got.Version != "", got.Binauthz == nil, got.ConfigSync.Git.SyncWaitSecs}, "[true true 30]")
			status, _ := w.send(http.MethodGet, "/v1/"+feature, "")
			w.equal("v1", status, 200)
		})
	}
}
