package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

type lister[L, P any] interface {
	Filter(string) L
	Pages(context.Context, func(P) error) error
}

// listNames returns the names that start with prefix. It does not trust the filter, because a sweep deletes them.
func listNames[L lister[L, P], P any](list L, prefix string) (all []string, err error) {
	err = list.Filter("name eq "+prefix+".*").Pages(context.Background(), func(page P) error {
		names, err := namesIn(page)
		all = append(all, slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) })...)
		return err
	})
	return all, err
}

// sweep deletes each resource whose name has the prefix, before the resources that it uses, and goes on after a failure.
func (s *testRun) sweep(prefix string) error {
	var problems []error
	each := func(names []string, err error) func(func(string) write) {
		problems = append(problems, err)
		return func(call func(name string) write) {
			for _, name := range names {
				if err := s.do(call(name)); err != nil && !isNotFound(err) {
					problems = append(problems, fmt.Errorf("%s: %w", name, err))
				}
			}
		}
	}
	api, project, zone, region := s.api, s.project, s.zone, s.region()
	each(listNames(api.Instances.List(project, zone), prefix))(func(name string) write {
		if vm, err := api.Instances.Get(project, zone, name).Do(); err == nil && vm.DeletionProtection {
			problems = append(problems, s.do(api.Instances.SetDeletionProtection(project, zone, name).DeletionProtection(false)))
		}
		return api.Instances.Delete(project, zone, name)
	})
	each(listNames(api.Disks.List(project, zone), prefix))(func(name string) write { return api.Disks.Delete(project, zone, name) })
	each(listNames(api.TargetPools.List(project, region), prefix))(func(name string) write {
		return api.TargetPools.Delete(project, region, name)
	})
	each(listNames(api.Addresses.List(project, region), prefix))(func(name string) write {
		return api.Addresses.Delete(project, region, name)
	})
	each(listNames(api.ResourcePolicies.List(project, region), prefix))(func(name string) write {
		return api.ResourcePolicies.Delete(project, region, name)
	})
	each(listNames(api.Subnetworks.List(project, region), prefix))(func(name string) write {
		return api.Subnetworks.Delete(project, region, name)
	})
	each(listNames(api.Networks.List(project), prefix))(func(name string) write { return api.Networks.Delete(project, name) })
	return errors.Join(problems...)
}

func TestSweepTakesAllOfARunAndNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, cloud := emulated(t, emulator.Facts{})
		neighbour := *s
		neighbour.run = "other"
		if err := neighbour.prepare(); err != nil {
			t.Fatal(err)
		}
		for _, run := range []*testRun{s, &neighbour} {
			p := scope{run, t, run.prefix()}
			vm := p.newVM("vm")
			vm.DeletionProtection, vm.Disks[0].AutoDelete = true, false
			vm.Disks[0].InitializeParams.ResourcePolicies = []string{p.policy("policy")}
			p.reserveAddressOf(p.create(vm))
			p.must(p.do(p.api.TargetPools.Insert(p.project, p.region(), &compute.TargetPool{Name: p.names + "pool"})))
		}
		if err := s.sweep(s.prefix()); err != nil {
			t.Fatal(err)
		}

		networks, err := s.api.Networks.List(s.project).Do()
		if err != nil {
			t.Fatal(err)
		}
		var left []string
		for _, items := range []any{networks.Items, cloud.Instances(""), cloud.Disks(""), cloud.TargetPools(""),
			cloud.Addresses(""), cloud.ResourcePolicies(""), cloud.Subnetworks("")} {
			names, err := namesIn(struct{ Items any }{items})
			if err != nil {
				t.Fatal(err)
			}
			left = append(left, names...)
		}
		got, want := strings.ReplaceAll(strings.Join(left, " "), neighbour.prefix(), ""), "net vm vm pool address policy net"
		if got != want {
			t.Errorf("%v are left, want the other run's %s", left, want)
		}
	})
}
