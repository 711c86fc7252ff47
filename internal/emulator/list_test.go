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

func (w world) names(call *compute.InstancesListCall) (names []string, err error) {
	err = call.Fields("items/name,nextPageToken").Pages(w.Context(), func(page *compute.InstanceList) error {
		for _, vm := range page.Items {
			names = append(names, vm.Name)
		}
		return nil
	})
	return names, err
}

func (w world) seed(zone, name string, count int, labels map[string]string) {
	w.equal("seed", w.cloud.Seed(emulator.Foreign{Project: project, Zone: zone, Name: name, Count: count, Labels: labels}), nil)
}

func TestFilters(t *testing.T) {
	inWorld(t, emulator.Config{}, func(w world) {
		w.seed(zone, "c", 0, nil)
		w.seed(zone, "a", 0, map[string]string{"x": "1", "y": "1"})
		w.seed(zone, "ab", 0, map[string]string{"y": "2"})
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
			if names, err := w.names(w.api.Instances.List(project, zone).Filter(filter)); err != nil {
				w.equal(filter, reason(err), want)
			} else {
				w.equal(filter, names, want)
			}
		}
		newest := w.api.Instances.List(project, zone).OrderBy("creationTimestamp desc").MaxResults(2)
		w.equal("newest first", must(w.names(newest)), "[ab a c]")
		w.equal("order and filter", reasonOf(newest.Filter("name = a").Do()), "400 invalid")
		for _, fields := range []googleapi.Field{"items(height)", "items(name", "items/name/x", "items,,id"} {
			w.equal(string(fields), reasonOf(w.api.Instances.List(project, zone).Fields(fields).Do()), "400 invalidParameter")
		}
	})
}

func TestOperationFilters(t *testing.T) {
	for refuse, want := range map[bool]string{false: "ok", true: "400 invalid"} {
		inWorld(t, emulator.Config{Facts: emulator.Facts{RefuseOperationIDFilters: refuse}}, func(w world) {
			op := must(w.insert(newVM("a")))
			w.ok(w.insert(newVM("aa")))
			found := must(w.api.ZoneOperations.List(project, zone).Filter("targetLink eq .*/instances/a").Do()).Items
			w.equal("by target", []any{len(found), found[0].Name}, []any{1, op.Name})
			w.equal("by id", reasonOf(w.api.ZoneOperations.List(project, zone).Filter(fmt.Sprint("targetId = ", op.TargetId)).Do()), want)
		})
	}
}

// Whatever the page size, and whatever was deleted, an aggregated list has each match once.
func TestPagesAgreeWithTheState(t *testing.T) {
	zones := []string{"us-central1-a", "us-central1-b", "us-east1-b"}
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		inWorld(t, emulator.Config{}, func(w world) {
			var want, got []string
			for _, n := range random.Perm(40) {
				where, name := zones[random.IntN(3)], fmt.Sprint("vm-", n)
				labels := map[string]string{"a": fmt.Sprint(random.IntN(3)), "b": fmt.Sprint(random.IntN(3))}
				if w.seed(where, name, 0, labels); random.IntN(4) == 0 {
					w.equal("delete", w.cloud.DeleteVM(project, where, name), nil)
				} else if labels["a"] == "0" || labels["b"] == "0" {
					want = append(want, name)
				}
			}
			size := 1 + random.IntN(7)
			err := w.api.Instances.AggregatedList(project).Filter("(labels.a = 0) OR (labels.b = 0)").MaxResults(int64(size)).
				Fields("items/*/instances(name),nextPageToken").Pages(w.Context(), func(page *compute.InstanceAggregatedList) error {
				before := len(got)
				for _, scoped := range page.Items {
					for _, vm := range scoped.Instances {
						got = append(got, vm.Name)
					}
				}
				w.equal("page fits", len(got)-before <= size, true)
				return nil
			})
			slices.Sort(got)
			slices.Sort(want)
			w.equal(fmt.Sprint("seed ", seed), []any{got, err}, []any{want, nil})
		})
	}
}

func TestRateQuotas(t *testing.T) {
	inWorld(t, emulator.Config{Limits: emulator.Limits{CallsPerMinute: 2}}, func(w world) {
		time.Sleep(59 * time.Second)
		list := func(zone string) string { return reasonOf(w.api.Instances.List(project, zone).Do()) }
		w.equal("one region", []string{list(zone), list("us-central1-b"), list(zone)}, "[ok ok 403 rateLimitExceeded]")
		w.equal("another region", list("us-east1-b"), "ok")
		time.Sleep(time.Second)
		w.equal("next clock minute", list(zone), "ok")
		w.equal("throttled", w.cloud.Stats().Throttled, 1)
	})
	inWorld(t, emulator.Config{Limits: emulator.Limits{OperationsInFlight: 1, FilterUnits: 3}}, func(w world) {
		op := must(w.insert(newVM("a")))
		w.equal("second in flight", w.outcome(w.insert(newVM("b"))), "403 rateLimitExceeded")
		w.ok(op, nil)
		w.ok(w.insert(newVM("b")))

		w.seed(zone, "other", 20_000, nil)
		list := w.api.Instances.List(project, zone).Filter("labels.cluster = ours")
		w.equal("filtered lists", []string{reasonOf(list.Do()), reasonOf(list.Do())}, "[ok 403 rateLimitExceeded]")
		w.equal("page", len(must(w.api.Instances.List(project, zone).Fields("items/name").Do()).Items), 500)
	})
}
