package live

import (
	"maps"
	"net/http"
	"reflect"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/api/compute/v1"
	gkehub "google.golang.org/api/gkehub/v1beta"
	"google.golang.org/api/option"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/emulator/emulatortest"
)

const emulatedProject = "live-project"

// readOnly is a caller without permissions, for an emulator whose roles apply to every caller.
type readOnly struct{ cloud *emulatortest.Cloud }

func (r readOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	r.cloud.SetRole(emulatedProject, []string{})
	defer r.cloud.SetRole(emulatedProject, nil)
	return r.cloud.Transport().RoundTrip(request)
}

// emulated returns a prepared testRun whose emulator, like Google, creates no resource just because a request names it.
func emulated(t *testing.T, facts emulator.Facts) (*testRun, *emulatortest.Cloud) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cloud := emulatortest.New(t, emulator.Config{Strict: true, Facts: facts,
		Latencies: emulator.Latencies{Boot: 10 * time.Second, Delete: time.Minute, Operation: 2 * time.Second}})
	must(cloud.Add(image))
	cloud.Inject(emulator.Stockout(emulator.Match{ProvisioningModel: "FLEX_START"}))
	must(cloud.Add("projects/" + emulatedProject + "/locations/global/features/configmanagement"))
	s := &testRun{
		api: cloud.Compute(t), membership: "global/memberships/spare", membershipLock: &sync.Mutex{},
		project: emulatedProject, zone: "us-central1-a", run: "0123abcd", requestIDAge: 6 * time.Minute,
	}
	var err error
	s.hub, err = gkehub.NewService(t.Context(), option.WithEndpoint(cloud.URL),
		option.WithHTTPClient(&http.Client{Transport: cloud.Transport()}))
	must(err)
	s.reader, err = compute.NewService(t.Context(), option.WithEndpoint(cloud.ComputeEndpoint()),
		option.WithHTTPClient(&http.Client{Transport: readOnly{cloud}}))
	must(err)
	must(s.prepare())
	return s, cloud
}

func TestEveryFactHasAProbeThatTellsItsAnswersApart(t *testing.T) {
	for field := range reflect.TypeFor[emulator.Facts]().Fields() {
		t.Run(field.Name, func(t *testing.T) {
			probe := probes[field.Name]
			if probe == nil {
				t.Fatal("there is no probe")
			}
			var switched emulator.Facts
			if value := reflect.ValueOf(&switched).Elem().FieldByName(field.Name); value.Kind() == reflect.Bool {
				value.SetBool(true)
			} else {
				value.SetInt(int64(time.Minute))
			}
			for facts, want := range map[emulator.Facts]bool{{}: false, switched: true} {
				answers := []bool{}
				synctest.Test(t, func(t *testing.T) {
					s, _ := emulated(t, facts)
					answers = append(answers, probe(s.scope(t, "p")))
				})
				if len(answers) != 1 || answers[0] != want {
					t.Errorf("with %+v the probe says %v, want %t", facts, answers, want)
				}
			}
		})
	}
}

func TestAssumptionsHoldInTheEmulator(t *testing.T) {
	checks := maps.Clone(assumptions)
	maps.Copy(checks, unwitnessed)
	for name, check := range checks {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, _ := emulated(t, emulator.Facts{})
				check(s.scope(t, "p"))
			})
		})
	}
}
