package cloud_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// intercept gives the rig a client whose requests go to reply first, and to the emulator if that returns "".
func (r *rig) intercept(reply func(*http.Request) string) {
	transport := transportFunc(func(request *http.Request) (*http.Response, error) {
		if body := reply(request); body != "" {
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(body))}, nil
		}
		return r.google.Transport().RoundTrip(request)
	})
	r.clients = cloud.NewClients(r.ctx, cloud.Config{ComputeEndpoint: r.google.URL, Transport: transport})
	r.client = must(r.clients.Client("test/credentials", r.google.Key(project)))(r)
}

// A null item makes the code that reads the list dereference nil.
func TestAListWithANullItemDoesNotEndTheProcess(t *testing.T) {
	withRig(t, emulator.Config{}, func(r *rig) {
		var broken atomic.Bool
		broken.Store(true)
		r.intercept(func(request *http.Request) string {
			if broken.Load() && request.URL.Query().Has("maxResults") {
				return `{"items": [null]}`
			}
			return ""
		})

		var callers sync.WaitGroup
		for _, name := range []string{"a", "b"} {
			callers.Go(func() {
				id, err := r.insert(smallVM(name))
				if failure := cloud.Classify(err); failure == nil || !failure.Uncertain || failure.OperationFailed {
					r.Errorf("the wait for the insert of %s ended with %#v", name, failure)
				}
				if vm, err := r.client.ReadNewVM(r.ctx, keyOf(name), id); vm == nil {
					r.Errorf("%s was not read directly: %v", name, err)
				}
			})
		}
		callers.Wait()

		watch, _ := r.watch("a", clusterLabel)
		time.Sleep(2 * period)
		if seen := watch.Latest(); seen.Err == nil || seen.Absent {
			r.Errorf("while lists are broken: %+v", seen)
		}
		broken.Store(false)
		time.Sleep(period)
		if seen := watch.Latest(); seen.Err != nil || seen.VM == nil {
			r.Errorf("afterwards: %+v", seen)
		}
	})
}

func TestAPanicInACallIsLoggedAndFreesItsPlaceInTheLimiter(t *testing.T) {
	withRig(t, emulator.Config{}, func(r *rig) {
		var log logLines
		r.ctx = log.attach(r.ctx)
		r.intercept(func(request *http.Request) string {
			if strings.Contains(request.URL.Path, "broken") {
				panic("in the transport")
			}
			return ""
		})
		for i := range 100 {
			if _, err := r.client.MachineType(r.ctx, project, zone, fmt.Sprint("broken-", i)); err == nil {
				r.Fatal("the call succeeded")
			}
			log.expect(r, []string{"in the transport", "goroutines_test.go"})
		}
		must(r.client.MachineType(r.ctx, project, zone, "n2-standard-2"))(r)
	})
}

func TestAPanicInOneWatchDoesNotStopTheOthers(t *testing.T) {
	withRig(t, emulator.Config{}, func(r *rig) {
		r.create("listed")
		r.create("other")
		for _, name := range []string{"listed", "unlisted"} {
			r.client.WatchVM(cloud.WatchOptions{Key: keyOf(name), Label: clusterLabel, Wake: func() { panic("in a wake function") }})
		}
		other, _ := r.watch("other", clusterLabel)
		time.Sleep(2 * period)
		r.ok(r.google.DeleteVM(project, zone, "other"))
		time.Sleep(period)
		if seen := other.Latest(); !seen.Absent {
			r.Errorf("got %+v", seen)
		}
	})
}
