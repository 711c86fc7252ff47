package simulation

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"golang.org/x/oauth2"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/option"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/test/simulation/internal/fakekube"
)

// This file holds the steps of scripted histories. All invariants are checked in those too.

const scriptTimeout = 10 * time.Minute

var (
	inserts    = emulator.Match{Method: "instances.insert"}
	inEastPool = with(func(wanted *machineManifest) { wanted.pools = []string{"east"} })
)

// onBothAPIs plays a script under each API.
func onBothAPIs(t *testing.T, s setup, play func(*world)) {
	t.Helper()
	t.Parallel()
	for name, each := range map[string]api{"MachineAPI": machineAPI{}, "ClusterAPI": clusterAPI{}} {
		under := s
		under.api = each
		t.Run(name, func(t *testing.T) { script(t, under, play) })
	}
}

func with(edit func(*machineManifest)) machineManifest {
	wanted := defaultManifest
	edit(&wanted)
	return wanted
}

func once(fault emulator.Fault) emulator.Fault {
	fault.Times = 1
	return fault
}

func (w *world) check(holds bool, format string, args ...any) {
	w.t.Helper()
	if !holds {
		w.t.Errorf(format, args...)
	}
}

func (w *world) await(what string, holds func() bool) {
	w.t.Helper()
	if !w.within(scriptTimeout, holds) {
		w.t.Fatalf("timed out waiting for %s", what)
	}
}

// awaitReason waits for a reason in the condition InstanceReady, and checks the words of its message.
func (w *world) awaitReason(m *trackedMachine, reason condition.Reason, words ...string) {
	w.t.Helper()
	w.await(m.name+" to show "+string(reason), func() bool { return w.status(m).reason == reason })
	for _, word := range words {
		w.check(strings.Contains(w.status(m).message, word), "the message lacks %q: %s", word, w.status(m).message)
	}
}

// awaitApplied waits for a reason in the condition SpecApplied, with those words in its message.
func (w *world) awaitApplied(m *trackedMachine, reason condition.Reason, words ...string) {
	w.t.Helper()
	shown := func() bool { return w.status(m).applied == reason && containsAll(w.status(m).appliedMessage, words) }
	if !w.within(scriptTimeout, shown) {
		w.t.Fatalf("want %s with %q, got %s: %s", reason, words, w.status(m).applied, w.status(m).appliedMessage)
	}
}

func (w *world) requireEvent(m *trackedMachine, reason string, words ...string) {
	w.t.Helper()
	events := w.eventsOf(m, reason)
	w.check(len(events) > 0 && containsAll(events[0].Message, words), "want %s with %q, got %v", reason, words, events)
}

func containsAll(text string, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

func (w *world) awaitRunning(m *trackedMachine) emulator.VM {
	w.t.Helper()
	w.awaitReason(m, condition.ReasonRunning)
	vms := w.vmsOf(m)
	if len(vms) != 1 {
		w.t.Fatalf("%s has %d VMs", m, len(vms))
	}
	return vms[0]
}

func (w *world) awaitFailed(m *trackedMachine) {
	w.t.Helper()
	w.await(m.name+" to fail", func() bool { return w.status(m).failed })
}

func (w *world) awaitGone(m *trackedMachine) {
	w.t.Helper()
	w.await(m.name+" to go", func() bool { return !slices.Contains(w.livingMachines(), m) })
}

func (w *world) awaitCalls(method string, count int) {
	w.t.Helper()
	w.await("a call of "+method, func() bool { return w.calls(method) >= count })
}

func (w *world) calls(method string) int { return w.cloud.Calls(project)[method] }

// timed returns the virtual time that something takes.
func timed(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}

// compute returns a client for the test's own reads.
func (w *world) compute() *compute.Service {
	token := oauth2.Config{Endpoint: oauth2.Endpoint{TokenURL: emulator.InProcessURL + "/token"}}
	ctx := context.WithValue(w.ctx, oauth2.HTTPClient, &http.Client{Transport: w.cloud.Transport()})
	service, err := compute.NewService(ctx, option.WithEndpoint(emulator.InProcessURL+"/compute/v1/"),
		option.WithHTTPClient(token.Client(ctx, &oauth2.Token{RefreshToken: "observer"})))
	w.must(err)
	return service
}

func (w *world) machine(m *trackedMachine) *machinev1.Machine {
	return w.object(m).(*machinev1.Machine)
}

func (w *world) eventsOf(m *trackedMachine, reason string) []fakekube.Event {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.events), func(event fakekube.Event) bool {
		return event.Object != m.name || event.Reason != reason
	})
}

// onNextWrite calls do in place of the controller's next matching write to the API server.
func (w *world) onNextWrite(fits func(fakekube.Request) bool, do func(send func() error) error) {
	w.locked(func() {
		w.intercept = func(request fakekube.Request, send func() error) error {
			if !request.Write || !fits(request) {
				return send()
			}
			w.locked(func() { w.intercept = nil })
			return do(send)
		}
	})
}
