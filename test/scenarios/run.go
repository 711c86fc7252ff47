// Package scenarios is one table of faults that every machine API must survive in the same way.
package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gceactuator/gce-actuator/test/harness"
)

// An API is one kind of machine object, in one project. Its methods end the test when they fail.
type API interface {
	// Create asks for a VM of that name, made from harness.NewSpec(edits...).
	Create(name string, edits ...func(*harness.Spec))
	// Edit changes the spec of a machine that exists, deleting or not.
	Edit(name string, edit func(*harness.Spec))
	// Delete asks for deletion and does not wait.
	Delete(name string)
	// Copy saves a machine as `kubectl get -o yaml` would, and applies that under another name.
	Copy(name, copyName string)
	// Restore replaces a machine as a restore from a backup would: a new UID and no status. The
	// controller is not running meanwhile.
	Restore(name string)
	// Reconcile returns once the controller has reconciled the machine again. It fails if the machine has gone.
	Reconcile(name string)
	Observe(name string) State
}

// State sums up a machine's status.
type State struct {
	// Gone means that the object no longer exists.
	Gone bool
	// Ready means that the machine reports a VM that is provisioned.
	Ready bool
	// Failed means that the machine reports a permanent failure: the phase Failed, or its API's equivalent.
	Failed     bool
	ProviderID string
	// Text is every reason and message in the status.
	Text string
}

// Run runs each scenario in parallel, in a project of its own.
func Run(t *testing.T, env *harness.Env, open func(*harness.Project) API) {
	for _, scenario := range table {
		t.Run(scenario.name, func(t *testing.T) {
			t.Parallel()
			project := env.Project(t)
			scenario.run(&fixture{Project: project, api: open(project), cloud: emulated{project}})
		})
	}
}

const (
	// machineName is the name of each scenario's machine and VM.
	machineName = "subject"

	insertVM = "instances.insert"
	deleteVM = "instances.delete"
)

type fixture struct {
	*harness.Project
	api   API
	cloud Cloud
}

// await waits for a state. Unless that is a failure, failing on the way ends the test.
func (f *fixture) await(name, what string, reached func(State) bool) State {
	f.T.Helper()
	var state State
	f.Eventually(name+" to be "+what, func() error {
		state = f.api.Observe(name)
		if reached(state) {
			return nil
		}
		if state.Failed {
			f.T.Fatalf("%s has failed instead of being %s: %s", name, what, state.Text)
		}
		return fmt.Errorf("it is %+v", state)
	})
	return state
}

func (f *fixture) awaitReady(name string) {
	f.T.Helper()
	state := f.await(name, "ready", func(s State) bool { return s.Ready })
	if want := f.cloud.ProviderID(name); state.ProviderID != want {
		f.T.Errorf("providerID = %q, want %q", state.ProviderID, want)
	}
}

func (f *fixture) awaitFailed(name string) State {
	f.T.Helper()
	return f.await(name, "failed", func(s State) bool { return s.Failed })
}

// awaitWaiting waits until the machine has not failed and its status has all the words.
func (f *fixture) awaitWaiting(name string, words ...string) State {
	f.T.Helper()
	return f.await(name, fmt.Sprintf("waiting with %q", words), func(s State) bool { return !s.Failed && mentions(s.Text, words...) })
}

func mentions(text string, words ...string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

func (f *fixture) awaitGone(name string) {
	f.T.Helper()
	f.Eventually(name+" to be gone", func() error {
		if state := f.api.Observe(name); !state.Gone {
			return fmt.Errorf("it is %+v", state)
		}
		return nil
	})
}

// provision makes the machine and waits until it is ready.
func (f *fixture) provision(edits ...func(*harness.Spec)) {
	f.T.Helper()
	f.api.Create(machineName, edits...)
	f.awaitReady(machineName)
}

// deleteAndRequireEmpty deletes the machine, and requires that this leaves nothing in the cloud.
func (f *fixture) deleteAndRequireEmpty() {
	f.T.Helper()
	f.api.Delete(machineName)
	f.awaitGone(machineName)
	f.RequireEmptyCloud()
}

// requireOneVMEver finishes a scenario in which the machine must get exactly one VM.
func (f *fixture) requireOneVMEver() {
	f.T.Helper()
	f.awaitReady(machineName)
	if names := f.VMNames(); !slices.Equal(names, []string{machineName}) {
		f.T.Errorf("VMs = %v, want only %s", names, machineName)
	}
	f.deleteAndRequireEmpty()
	f.requireWrites(insertVM, deleteVM)
}

func (f *fixture) requireWrites(want ...string) {
	f.T.Helper()
	if got := f.Writes(); !slices.Equal(got, want) {
		f.T.Errorf("writes to the cloud = %v, want %v", got, want)
	}
}

// requireUnchanged requires that further reconciles leave the machine as holds says, and write nothing to the cloud.
func (f *fixture) requireUnchanged(what string, holds func(State) bool) {
	f.T.Helper()
	before := f.Writes()
	f.api.Reconcile(machineName)
	if state := f.api.Observe(machineName); !holds(state) {
		f.T.Fatalf("expected %s, but it is %+v", what, state)
	}
	f.requireWrites(before...)
}

func exists(s State) bool  { return !s.Gone }
func isReady(s State) bool { return s.Ready && !s.Failed }
