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
	inWorld(t, emulator.Config{}, func(w world) {
		w.ok(w.insert(newVM("a", func(vm *compute.Instance) {
			vm.Disks[0].InitializeParams.SourceImage = "projects/os/zones/-/imageFamilyViews/linux"
		})))
		image := must(w.api.ImageFamilyViews.Get("os", zone, "linux").Do()).Image
		w.equal("the disk's image", w.cloud.Disks(project)[0].SourceImage, image.SelfLink)
		images := must(w.api.Images.List("os").Do()).Items
		w.equal("the images", []any{len(images), images[0].Family}, "[1 linux]")

		diskType := must(w.api.DiskTypes.Get(project, zone, path.Base(w.cloud.Disks(project)[0].Type)).Do())
		w.equal("the disk's type", diskType.SelfLink, w.cloud.Disks(project)[0].Type)
		w.equal("an unknown type", reasonOf(w.api.DiskTypes.Get(project, zone, "pd-fast").Do()), "404 notFound")
	})
}

func TestInternalAddressTakesNoTier(t *testing.T) {
	inWorld(t, emulator.Config{}, func(w world) {
		address := &compute.Address{Name: "a", AddressType: "INTERNAL", Subnetwork: workers, NetworkTier: "PREMIUM"}
		w.equal("with a tier", w.outcome(w.api.Addresses.Insert(project, region, address).Do()), "400 invalid")
		address.NetworkTier = ""
		w.ok(w.api.Addresses.Insert(project, region, address).Do())
		w.equal("the tier that is read back", w.cloud.Addresses(project)[0].NetworkTier, "PREMIUM")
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
	inWorld(t, emulator.Config{}, func(w world) {
		w.ok(w.api.ResourcePolicies.Insert(project, region, snapshots(&schedule{DailySchedule: &compute.ResourcePolicyDailyCycle{DaysInCycle: 1, StartTime: "04:00"}}, 7)).Do())
		w.ok(w.api.ResourcePolicies.Patch(project, region, "p", snapshots(&schedule{HourlySchedule: &compute.ResourcePolicyHourlyCycle{HoursInCycle: 6, StartTime: "02:00"}}, 0)).Do())
		w.equal("a bad value", w.outcome(w.api.ResourcePolicies.Patch(project, region, "p", snapshots(nil, -1)).Do()), "400 invalid")
		w.equal("a mask", w.outcome(w.api.ResourcePolicies.Patch(project, region, "p", snapshots(nil, 3)).UpdateMask("description").Do()), "501 notImplemented")
		got := w.cloud.ResourcePolicies(project)[0].SnapshotSchedulePolicy
		w.equal("the policy", []any{got.Schedule.DailySchedule == nil, got.Schedule.HourlySchedule.HoursInCycle, got.RetentionPolicy.MaxRetentionDays}, "[true 6 7]")
	})
}

func TestOnlyBetaListsMaxDistance(t *testing.T) {
	const policies = "/projects/" + project + "/regions/" + region + "/resourcePolicies"
	inWorld(t, emulator.Config{}, func(w world) {
		w.send(http.MethodPost, "/compute/beta"+policies, `{"name":"p","groupPlacementPolicy":{"collocation":"COLLOCATED","maxDistance":2}}`)
		for api, want := range map[string]bool{"/compute/beta": true, "/compute/v1": false} {
			status, body := w.send(http.MethodGet, api+policies, "")
			w.equal(api, []any{status, strings.Contains(body, "COLLOCATED"), strings.Contains(body, `"maxDistance":2`)}, []any{200, true, want})
		}
	})
}

func TestBooleanParametersMayHaveACapital(t *testing.T) {
	inWorld(t, emulator.Config{}, func(w world) {
		w.ok(w.insert(newVM("a", func(vm *compute.Instance) { vm.DeletionProtection = true })))
		w.ok(w.api.Instances.SetDeletionProtection(project, zone, "a").Do(googleapi.QueryParameter("deletionProtection", "False")))
		w.equal("protection", w.get("a").DeletionProtection, false)
	})
}
