package machine_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

// warnings returns the reasons of the warning events since the last call.
func (f *fixture) warnings() (reasons []string) {
	for len(f.events.Events) > 0 {
		if words := strings.Fields(<-f.events.Events); words[0] == "Warning" {
			reasons = append(reasons, words[1])
		}
	}
	return reasons
}

// failureSeries returns the name of the counter for each series that has that reason.
func (f *fixture) failureSeries(reason string) (names []string) {
	families, err := metrics.Registry.Gather()
	f.must(err)
	for _, family := range families {
		for _, series := range family.GetMetric() {
			if strings.HasPrefix(family.GetName(), "mapi_instance_") && strings.Contains(series.String(), reason) {
				names = append(names, family.GetName())
			}
		}
	}
	return names
}

func TestFailuresHaveOpenShiftsEventsAndAreCountedOnceTheyLast(t *testing.T) {
	withFixture(t, func(f *fixture) {
		const reason = "PermissionDenied"
		var counted []string
		fail := func(permission, event, counter string, start func()) {
			fault := f.google.Inject(emulator.Deny(emulator.Match{}, permission))
			start()
			f.run(40 * time.Second)
			if got := f.warnings(); !slices.Equal(got, []string{reason, event}) {
				f.Errorf("got events %v, want %s", got, event)
			}
			if got := f.failureSeries(reason); !slices.Equal(got, counted) {
				f.Errorf("after a short wait: got %v, want %v", got, counted)
			}
			f.run(time.Minute)
			counted = slices.Sorted(slices.Values(append(counted, counter)))
			if got := f.failureSeries(reason); !slices.Equal(got, counted) {
				f.Errorf("got %v, want %v", got, counted)
			}
			f.google.Clear(fault)
			f.run(2 * time.Minute)
		}
		fail("compute.instances.create", "FailedCreate", "mapi_instance_create_failed", func() { f.create(spec) })
		fail("compute.instances.setTags", "FailedUpdate", "mapi_instance_update_failed", func() {
			edited := f.machine()
			edited.Spec.ProviderSpec.Value.Raw = []byte(strings.Replace(spec, "{", `{"tags": ["new"],`, 1))
			f.must(f.kube.Update(f.Context(), edited))
		})
		fail("compute.instances.delete", "FailedDelete", "mapi_instance_delete_failed", func() {
			f.must(f.kube.Delete(f.Context(), f.machine()))
		})
		if got := f.failureSeries(reason); len(got) > 0 {
			f.Errorf("%v outlive their Machine", got)
		}
	})
}

func TestAWaitThatEndsSoonIsNeverCounted(t *testing.T) {
	for name, end := range map[string]func(*fixture, int){
		"by itself":     func(f *fixture, fault int) { f.google.Clear(fault) },
		"with deletion": func(f *fixture, _ int) { f.must(f.kube.Delete(f.Context(), f.machine())) },
	} {
		withFixture(t, func(f *fixture) {
			fault := f.google.Inject(emulator.Deny(emulator.Match{}, "compute.instances.create"))
			f.create(spec)
			f.run(10 * time.Second)
			end(f, fault)
			f.run(3 * time.Minute)
			if got := f.failureSeries("PermissionDenied"); len(got) > 0 {
				f.Errorf("%s: got %v", name, got)
			}
		})
	}
}

func TestAMachineThatGoesWithoutItsFinalizerNamesTheVMThatItLeaves(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.createProvisioned()
		informer, err := f.informers.FakeInformerFor(f.Context(), &machinev1.Machine{})
		f.must(err)
		informer.Delete(f.machine())
		var last string
		for len(f.events.Events) > 0 {
			last = <-f.events.Events
		}
		if !strings.HasPrefix(last, "Warning InstanceLeft") || !strings.Contains(last, zone+"/instances/"+ash.Name) {
			f.Errorf("got %q", last)
		}

		f.must(f.kube.Delete(f.Context(), f.machine()))
		f.run(5 * time.Second)
		informer.Delete(f.machine())
		if got := f.warnings(); len(got) > 0 {
			f.Errorf("an ordinary deletion: got %v", got)
		}
	})
}
