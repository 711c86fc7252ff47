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

// State is what a machine says of itself.
type State struct {
	// Gone means that the object no longer exists.
	Gone bool
	// Ready means that the machine reports a VM that is provisioned.
	Ready bool
	// Failed means that the machine reports a dead end: phase Failed, or what its API has for that.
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
			scenario.play(&world{Project: project, api: open(project), cloud: emulated{project}})
		})
	}
}

const (
	// subject is the name of each scenario's machine and VM.
	subject = "subject"

	insertVM = "instances.insert"
	deleteVM = "instances.delete"
)

type world struct {
	*harness.Project
	api   API
	cloud Cloud
}

// await waits for a state. Unless that is a failure, failing on the way ends the test.
func (w *world) await(name, what string, reached func(State) bool) State {
	w.T.Helper()
	var state State
	w.Eventually(name+" to be "+what, func() error {
		if state = w.api.Observe(name); reached(state) {
			return nil
		}
		if state.Failed {
			w.T.Fatalf("%s has failed instead of being %s: %s", name, what, state.Text)
		}
		return fmt.Errorf("it is %+v", state)
	})
	return state
}

func (w *world) awaitReady(name string) {
	w.T.Helper()
	state := w.await(name, "ready", func(s State) bool { return s.Ready })
	if want := w.cloud.ProviderID(name); state.ProviderID != want {
		w.T.Errorf("providerID = %q, want %q", state.ProviderID, want)
	}
}

func (w *world) awaitFailed(name string) State {
	w.T.Helper()
	return w.await(name, "failed", func(s State) bool { return s.Failed })
}

// awaitWaiting waits until the machine, not failed, explains itself with all of words.
func (w *world) awaitWaiting(name string, words ...string) State {
	w.T.Helper()
	return w.await(name, fmt.Sprintf("waiting with %q", words), func(s State) bool { return !s.Failed && mentions(s.Text, words...) })
}

func mentions(text string, words ...string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

func (w *world) awaitGone(name string) {
	w.T.Helper()
	w.Eventually(name+" to be gone", func() error {
		if state := w.api.Observe(name); !state.Gone {
			return fmt.Errorf("it is %+v", state)
		}
		return nil
	})
}

// provision makes the subject and waits until it is ready.
func (w *world) provision(edits ...func(*harness.Spec)) {
	w.T.Helper()
	w.api.Create(subject, edits...)
	w.awaitReady(subject)
}

// retire deletes the subject, and requires that this leaves nothing in the cloud.
func (w *world) retire() {
	w.T.Helper()
	w.api.Delete(subject)
	w.awaitGone(subject)
	w.RequireEmptyCloud()
}

// requireOneVMEver finishes a scenario in which the subject must get exactly one VM.
func (w *world) requireOneVMEver() {
	w.T.Helper()
	w.awaitReady(subject)
	if names := w.VMNames(); !slices.Equal(names, []string{subject}) {
		w.T.Errorf("VMs = %v, want only %s", names, subject)
	}
	w.retire()
	w.requireWrites(insertVM, deleteVM)
}

func (w *world) requireWrites(want ...string) {
	w.T.Helper()
	if got := w.Writes(); !slices.Equal(got, want) {
		w.T.Errorf("writes to the cloud = %v, want %v", got, want)
	}
}

// requireSteady requires that further reconciles leave the subject as holds says, and write nothing to the cloud.
func (w *world) requireSteady(what string, holds func(State) bool) {
	w.T.Helper()
	before := w.Writes()
	w.api.Reconcile(subject)
	if state := w.api.Observe(subject); !holds(state) {
		w.T.Fatalf("expected %s, but it is %+v", what, state)
	}
	w.requireWrites(before...)
}

func exists(s State) bool  { return !s.Gone }
func isReady(s State) bool { return s.Ready && !s.Failed }
