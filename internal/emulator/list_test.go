package emulator_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	compute "google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

func (f fixture) names(call *compute.InstancesListCall) (names []string, err error) {
	err = call.Fields("items/name,nextPageToken").Pages(f.Context(), func(page *compute.InstanceList) error {
		for _, vm := range page.Items {
			names = append(names, vm.Name)
		}
		return nil
	})
	return names, err
}

func (f fixture) seed(zone, name string, count int, labels map[string]string) {
	f.equal("seed", f.cloud.Seed(emulator.Foreign{Project: project, Zone: zone, Name: name, Count: count, Labels: labels}), nil)
}

func TestFilters(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.seed(zone, "c", 0, nil)
		f.seed(zone, "a", 0, map[string]string{"x": "1", "y": "1"})
		f.seed(zone, "ab", 0, map[string]string{"y": "2"})
		for filter, want := range map[string]string{
			`labels.x = 1`:                                  "[a]",
			`labels.y:*`:                                    "[a ab]",
			`labels.x != "1"`:                               "[ab c]",
			`(labels.x = 1) OR (labels.y = 1)`:              "[a]",
			`(labels.y = 2) OR (name = c)`:                  "[ab c]",
			`(labels.y:*) (name = ab)`:                      "[ab]",
			`name = c AND labels.y = 2 OR status = RUNNING`: "[c]",
			`scheduling.automaticRestart = true name > a`:   "[ab c]",
			`name eq a`:                                     "[a]",
			`name ne (a|c)`:                                 "[ab]",
			`(name eq 'a.*') (name ne "a")`:                 "[ab]",
			`(name eq a) OR (name eq c)`:                    "400 invalid",
			`(name eq a) (status = RUNNING)`:                "400 invalid",
			`name eq [`:                                     "400 invalid",
			`colour = red`:                                  "400 invalid",
			`(name = a`:                                     "400 invalid",
		} {
			if names, err := f.names(f.api.Instances.List(project, zone).Filter(filter)); err != nil {
				f.equal(filter, reason(err), want)
			} else {
				f.equal(filter, names, want)
			}
		}
		newest := f.api.Instances.List(project, zone).OrderBy("creationTimestamp desc").MaxResults(2)
		f.equal("newest first", must(f.names(newest)), "[ab a c]")
		f.equal("order and filter", reasonOf(newest.Filter("name = a").Do()), "400 invalid")
		for _, fields := range []googleapi.Field{"items(height)", "items(name", "items/name/x", "items,,id"} {
			f.equal(string(fields), reasonOf(f.api.Instances.List(project, zone).Fields(fields).Do()), "400 invalidParameter")
		}
	})
}

func TestOperationFilters(t *testing.T) {
	for refuse, want := range map[bool]string{false: "ok", true: "400 invalid"} {
		withFixture(t, emulator.Config{Facts: emulator.Facts{RefuseOperationIDFilters: refuse}}, func(f fixture) {
			op := must(f.insert(newVM("a")))
			f.ok(f.insert(newVM("aa")))
			found := must(f.api.ZoneOperations.List(project, zone).Filter("targetLink eq .*/instances/a").Do()).Items
			f.equal("by target", []any{len(found), found[0].Name}, []any{1, op.Name})
			f.equal("by id", reasonOf(f.api.ZoneOperations.List(project, zone).Filter(fmt.Sprint("targetId = ", op.TargetId)).Do()), want)
		})
	}
}

// Whatever the page size, and whatever was deleted, an aggregated list has each match once.
func TestPagesAgreeWithTheState(t *testing.T) {
	zones := []string{"us-central1-a", "us-central1-b", "us-east1-b"}
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		withFixture(t, emulator.Config{}, func(f fixture) {
			var want, got []string
			for _, n := range random.Perm(40) {
				where, name := zones[random.IntN(3)], fmt.Sprint("vm-", n)
				labels := map[string]string{"a": fmt.Sprint(random.IntN(3)), "b": fmt.Sprint(random.IntN(3))}
				f.seed(where, name, 0, labels)
				if random.IntN(4) == 0 {
					f.equal("delete", f.cloud.DeleteVM(project, where, name), nil)
				} else if labels["a"] == "0" || labels["b"] == "0" {
					want = append(want, name)
				}
			}
			size := 1 + random.IntN(7)
			err := f.api.Instances.AggregatedList(project).Filter("(labels.a = 0) OR (labels.b = 0)").MaxResults(int64(size)).
				Fields("items/*/instances(name),nextPageToken").Pages(f.Context(), func(page *compute.InstanceAggregatedList) error {
				before := len(got)
				for _, scoped := range page.Items {
					for _, vm := range scoped.Instances {
						got = append(got, vm.Name)
					}
				}
				f.equal("page fits", len(got)-before <= size, true)
				return nil
			})
			slices.Sort(got)
			slices.Sort(want)
			f.equal(fmt.Sprint("seed ", seed), []any{got, err}, []any{want, nil})
		})
	}
}

func TestRateQuotas(t *testing.T) {
	withFixture(t, emulator.Config{Limits: emulator.Limits{CallsPerMinute: 2}}, func(f fixture) {
		time.Sleep(59 * time.Second)
		list := func(zone string) string { return reasonOf(f.api.Instances.List(project, zone).Do()) }
		f.equal("one region", []string{list(zone), list("us-central1-b"), list(zone)}, "[ok ok 403 rateLimitExceeded]")
		f.equal("another region", list("us-east1-b"), "ok")
		time.Sleep(time.Second)
		f.equal("next clock minute", list(zone), "ok")
		f.equal("throttled", f.cloud.Stats().Throttled, 1)
	})
	withFixture(t, emulator.Config{Limits: emulator.Limits{OperationsInFlight: 1, FilterUnits: 3}}, func(f fixture) {
		op := must(f.insert(newVM("a")))
		f.equal("second in flight", f.outcome(f.insert(newVM("b"))), "403 rateLimitExceeded")
		f.ok(op, nil)
		f.ok(f.insert(newVM("b")))

		f.seed(zone, "other", 20_000, nil)
		list := f.api.Instances.List(project, zone).Filter("labels.cluster = ours")
		f.equal("filtered lists", []string{reasonOf(list.Do()), reasonOf(list.Do())}, "[ok 403 rateLimitExceeded]")
		f.equal("page", len(must(f.api.Instances.List(project, zone).Fields("items/name").Do()).Items), 500)
	})
}
