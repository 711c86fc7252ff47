package emulator_test

import (
	"net/http"
	"path"
	"strings"
	"testing"

	compute "google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

func TestImageFamilyViewsAndDiskTypes(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.ok(f.insert(newVM("a", func(vm *compute.Instance) {
			vm.Disks[0].InitializeParams.SourceImage = "projects/os/zones/-/imageFamilyViews/linux"
		})))
		image := must(f.api.ImageFamilyViews.Get("os", zone, "linux").Do()).Image
		f.equal("the disk's image", f.cloud.Disks(project)[0].SourceImage, image.SelfLink)
		images := must(f.api.Images.List("os").Do()).Items
		f.equal("the images", []any{len(images), images[0].Family}, "[1 linux]")

		diskType := must(f.api.DiskTypes.Get(project, zone, path.Base(f.cloud.Disks(project)[0].Type)).Do())
		f.equal("the disk's type", diskType.SelfLink, f.cloud.Disks(project)[0].Type)
		f.equal("an unknown type", reasonOf(f.api.DiskTypes.Get(project, zone, "pd-fast").Do()), "404 notFound")
	})
}

func TestInternalAddressTakesNoTier(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		address := &compute.Address{Name: "a", AddressType: "INTERNAL", Subnetwork: workers, NetworkTier: "PREMIUM"}
		f.equal("with a tier", f.outcome(f.api.Addresses.Insert(project, region, address).Do()), "400 invalid")
		address.NetworkTier = ""
		f.ok(f.api.Addresses.Insert(project, region, address).Do())
		f.equal("the tier that is read back", f.cloud.Addresses(project)[0].NetworkTier, "PREMIUM")
	})
}

func TestPolicyPatchMerges(t *testing.T) {
	type schedule = compute.ResourcePolicySnapshotSchedulePolicySchedule
	snapshots := func(s *schedule, days int64) *compute.ResourcePolicy {
		policy := &compute.ResourcePolicySnapshotSchedulePolicy{Schedule: s}
		if days != 0 {
			policy.RetentionPolicy = &compute.ResourcePolicySnapshotSchedulePolicyRetentionPolicy{MaxRetentionDays: days}
		}
		return &compute.ResourcePolicy{Name: "p", SnapshotSchedulePolicy: policy}
	}
	withFixture(t, emulator.Config{}, func(f fixture) {
		daily := &schedule{DailySchedule: &compute.ResourcePolicyDailyCycle{DaysInCycle: 1, StartTime: "04:00"}}
		hourly := &schedule{HourlySchedule: &compute.ResourcePolicyHourlyCycle{HoursInCycle: 6, StartTime: "02:00"}}
		f.ok(f.api.ResourcePolicies.Insert(project, region, snapshots(daily, 7)).Do())
		f.ok(f.api.ResourcePolicies.Patch(project, region, "p", snapshots(hourly, 0)).Do())
		f.equal("a bad value", f.outcome(f.api.ResourcePolicies.Patch(project, region, "p", snapshots(nil, -1)).Do()), "400 invalid")
		f.equal("a mask", f.outcome(f.api.ResourcePolicies.Patch(project, region, "p", snapshots(nil, 3)).UpdateMask("description").Do()),
			"501 notImplemented")
		got := f.cloud.ResourcePolicies(project)[0].SnapshotSchedulePolicy
		f.equal("the policy", []any{got.Schedule.DailySchedule == nil, got.Schedule.HourlySchedule.HoursInCycle,
			got.RetentionPolicy.MaxRetentionDays}, "[true 6 7]")
	})
}

func TestOnlyBetaListsMaxDistance(t *testing.T) {
	const policies = "/projects/" + project + "/regions/" + region + "/resourcePolicies"
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.send(http.MethodPost, "/compute/beta"+policies,
			`{"name":"p","groupPlacementPolicy":{"collocation":"COLLOCATED","maxDistance":2}}`)
		for api, want := range map[string]bool{"/compute/beta": true, "/compute/v1": false} {
			status, body := f.send(http.MethodGet, api+policies, "")
			f.equal(api, []any{status, strings.Contains(body, "COLLOCATED"), strings.Contains(body, `"maxDistance":2`)},
				[]any{200, true, want})
		}
	})
}

func TestBooleanParametersMayHaveACapital(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.ok(f.insert(newVM("a", func(vm *compute.Instance) { vm.DeletionProtection = true })))
		f.ok(f.api.Instances.SetDeletionProtection(project, zone, "a").Do(googleapi.QueryParameter("deletionProtection", "False")))
		f.equal("protection", f.get("a").DeletionProtection, false)
	})
}
