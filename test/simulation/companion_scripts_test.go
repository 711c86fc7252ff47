package simulation

import (
	"slices"
	"testing"
	"time"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
)

// Scripted histories of companions. Each ends like a random one, so the invariants also judge what is deleted and what is left.

var ash = companionManifest{name: "ash"}

// onEachKind plays a script with each kind of companion.
func onEachKind(t *testing.T, s setup, play func(*world)) {
	t.Helper()
	t.Parallel()
	for _, kind := range []companionKind{addressKind{}, addressKind{global: true}, subnetworkKind{}, policyKind{}} {
		s.kind = kind
		withKind := s
		t.Run(kind.collection(), func(t *testing.T) { script(t, withKind, play) })
	}
}

func (w *world) awaitCompanion(c *trackedCompanion, reason string) {
	w.t.Helper()
	w.await(c.manifest.name+" to show "+reason, func() bool { return w.export(c).CommonStatus().Ready().Reason == reason })
}

func (w *world) deleteAndAwait(c *trackedCompanion) {
	w.t.Helper()
	w.deleteCompanion(c)
	w.await(c.manifest.name+" to go", func() bool { return !slices.Contains(w.livingCompanions(), c) })
}

func (w *world) checkExists(name string, wanted bool) {
	w.t.Helper()
	_, exists := w.kind.find(w, name)
	w.check(exists == wanted, "%s exists: %v, want %v", name, exists, wanted)
}

// createWithFault creates an object, and returns when its insert has met the fault.
func (w *world) createWithFault(manifest companionManifest, fault emulator.Fault) *trackedCompanion {
	w.t.Helper()
	fault.Name = manifest.cloudName()
	struck := w.planWriteFault(fault)
	c := w.createCompanion(manifest)
	w.await("the insert", struck)
	return c
}

func TestNamesakeThatAppearsWhileInsertsFailIsNotDeleted(t *testing.T) {
	onEachKind(t, setup{}, func(w *world) {
		c := w.createWithFault(ash, emulator.Fault{Effect: emulator.Refuse, Error: unavailable, Times: 1000})
		w.check(w.createNamesake(c.manifest, true), "the name is taken")
		w.planWriteFault(emulator.Fault{})
		w.deleteAndAwait(c)
		w.checkExists(ash.name, true)
	})
}

func TestReplaceWithTheCleanManifestKeepsOwnership(t *testing.T) {
	onEachKind(t, setup{}, func(w *world) {
		c := w.createCompanion(ash)
		w.awaitCompanion(c, cnrm.ReasonUpToDate)
		w.replaceCompanion(c, w.cleanManifest(c))
		w.sleep(time.Minute)
		w.deleteAndAwait(c)
		w.checkExists(ash.name, false)
	})
}

func TestLostReplyAndForgottenRequestIDKeepOwnership(t *testing.T) {
	onEachKind(t, setup{}, func(w *world) {
		c := w.createWithFault(ash, emulator.Fault{Effect: emulator.LoseReply, Times: 1})
		w.crash()
		w.sleep(time.Minute)
		w.cloud.ExpireOperations(project)
		w.start()
		w.awaitCompanion(c, cnrm.ReasonUpToDate)
		w.deleteAndAwait(c)
		w.checkExists(ash.name, false)
	})
}

func TestSlowDeleteDoesNotReachANamesake(t *testing.T) {
	onEachKind(t, setup{}, func(w *world) {
		c := w.createCompanion(ash)
		w.awaitCompanion(c, cnrm.ReasonUpToDate)
		slow := emulator.Fault{Match: emulator.Match{Name: ash.name}, Effect: emulator.Delay, Delay: time.Minute}
		struck := w.planWriteFault(once(slow))
		w.deleteCompanion(c)
		w.await("the delete", struck)
		w.check(w.createNamesake(c.manifest, false), "the name is taken")
		w.sleep(2 * time.Minute)
		w.checkExists(ash.name, true)
	})
}

func TestNewObjectOnlyAcquiresWhatAnEarlierOneAbandoned(t *testing.T) {
	onEachKind(t, setup{}, func(w *world) {
		first := w.createCompanion(companionManifest{name: ash.name, deletionPolicy: cnrm.DeletionPolicyAbandon})
		w.awaitCompanion(first, cnrm.ReasonUpToDate)
		w.deleteAndAwait(first)
		second := w.createCompanion(ash)
		w.sleep(time.Minute)
		w.deleteAndAwait(second)
		w.checkExists(ash.name, true)
	})
}

func TestOlderExportDoesNotDisownWhatWasCreatedSince(t *testing.T) {
	onEachKind(t, setup{}, func(w *world) {
		w.crash()
		c := w.createCompanion(ash)
		w.check(w.createNamesake(c.manifest, false), "the name is taken")
		w.start()
		w.awaitCompanion(c, cnrm.ReasonUpToDate)
		whileAcquired := w.export(c)
		w.check(w.deleteFromOutside(ash.name), "there is nothing to delete")
		w.sleep(2 * driftInterval)
		w.checkExists(ash.name, true)

		w.crash()
		w.replaceCompanion(c, whileAcquired)
		w.deleteCompanion(c)
		w.start()
		w.deleteAndAwait(c)
		w.checkExists(ash.name, false)
	})
}

var slowInsert = emulator.Fault{Effect: emulator.Delay, Delay: longestDelay, Times: 1}

func TestSlowInsertThatArrivesAfterAnAcquiredNamesakeWasDeletedLeaksNothing(t *testing.T) {
	onEachKind(t, setup{}, func(w *world) {
		c := w.createWithFault(companionManifest{name: ash.name, deletionPolicy: cnrm.DeletionPolicyDelete}, slowInsert)
		w.check(w.createNamesake(c.manifest, false), "the name is taken")
		w.awaitCompanion(c, cnrm.ReasonUpToDate)
		w.deleteAndAwait(c)
		w.sleep(longestDelay)
		w.checkExists(ash.name, false)
	})
}

func TestSlowInsertThatArrivesAfterItsRepeatFailedLeaksNothing(t *testing.T) {
	onEachKind(t, setup{facts: emulator.Facts{RerunFailedRequests: true}}, func(w *world) {
		c := w.createWithFault(ash, slowInsert)
		w.planWriteFault(once(emulator.Fault{Match: emulator.Match{Name: ash.name}, Effect: emulator.FailOperation, Error: internalError}))
		w.awaitCompanion(c, cnrm.ReasonUpToDate)
		w.deleteAndAwait(c)
		w.sleep(longestDelay)
		w.checkExists(ash.name, false)
	})
}
