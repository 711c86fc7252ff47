package simulation

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
)

// This file holds what users do to companions, and what other people do to their cloud resources.

const (
	recordKey = "gce-actuator.dev/record"
	// driftInterval is shorter than the default, so that a history sees several checks for drift.
	driftInterval = 2 * time.Minute
)

func (w *world) installCompanions() {
	annotations := map[string]string{cnrm.ProjectAnnotation: project}
	w.must(w.kube.Create(w.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace, Annotations: annotations}}))
	for _, plural := range []string{"computeaddresses", "computesubnetworks", "computeresourcepolicies"} {
		name := plural + ".compute.cnrm.cloud.google.com"
		w.must(w.kube.Create(w.ctx, &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	}
}

// applyManifest writes a manifest into an object, and leaves what the controller has added.
func (w *world) applyManifest(object companionObject, manifest companionManifest) companionObject {
	w.kind.setSpec(object, manifest)
	annotate(object, cnrm.DeletionPolicyAnnotation, manifest.deletionPolicy)
	annotate(object, cnrm.IntervalAnnotation, strconv.Itoa(int(driftInterval.Seconds())))
	return object
}

func (w *world) cleanManifest(c *trackedCompanion) companionObject {
	return w.applyManifest(w.kind.blank(c.manifest.name), c.manifest)
}

// export returns the object as the API server has it now.
func (w *world) export(c *trackedCompanion) companionObject {
	w.mu.Lock()
	defer w.mu.Unlock()
	return c.object().DeepCopyObject().(companionObject)
}

func (w *world) trackCompanion(manifest companionManifest, how string) *trackedCompanion {
	w.mu.Lock()
	defer w.mu.Unlock()
	manifest.ownerID = fmt.Sprintf("owner_%d_", len(w.companions)+1)
	c := &trackedCompanion{manifest: manifest, createdAt: time.Now()}
	w.companions = append(w.companions, c)
	w.logLocked(user, "%s %s: %+v", how, c, manifest)
	return c
}

func (w *world) createCompanion(manifest companionManifest) *trackedCompanion {
	c := w.trackCompanion(manifest, "creates")
	w.must(w.kube.Create(w.ctx, w.cleanManifest(c)))
	return c
}

// copyCompanion creates an object from another's export, with its record and finalizer.
func (w *world) copyCompanion(original *trackedCompanion, name string, sameResource bool) *trackedCompanion {
	manifest := original.manifest
	manifest.name, manifest.resourceID = name, ""
	if sameResource {
		manifest.resourceID = original.manifest.cloudName()
	}
	object := w.export(original)
	object.SetName(name)
	c := w.trackCompanion(manifest, "copies "+original.manifest.name+" to")
	w.locked(func() { c.copied = true })
	w.must(w.kube.Create(w.ctx, w.applyManifest(object, c.manifest)))
	return c
}

func (w *world) editCompanion(c *trackedCompanion, colour, deletionPolicy string) {
	w.locked(func() {
		c.manifest.colour, c.manifest.deletionPolicy = colour, deletionPolicy
		w.logLocked(user, "edits %s: %+v", c, c.manifest)
	})
	object := w.kind.blank(c.manifest.name)
	w.update(object, func() { w.applyManifest(object, c.manifest) })
}

func (w *world) deleteCompanion(c *trackedCompanion) {
	w.log(user, "deletes %s", c)
	w.must(client.IgnoreNotFound(w.kube.Delete(w.ctx, w.kind.blank(c.manifest.name))))
}

// replaceCompanion is kubectl replace: the UID and the status stay, and the rest comes from the file.
func (w *world) replaceCompanion(c *trackedCompanion, file companionObject) {
	w.log(user, "replaces %s", c)
	file.SetResourceVersion("")
	w.must(w.kube.Update(w.ctx, file))
}

// restoreCompanion creates the object again from a backup, with a new UID and no status.
func (w *world) restoreCompanion(c *trackedCompanion, backup companionObject) {
	w.locked(func() {
		c.restoring, c.restoredAt = true, time.Now()
		w.logLocked(user, "restores %s", c)
	})
	w.must(w.store.Remove(user, backup))
	w.must(w.kube.Create(w.ctx, backup))
	w.locked(func() { c.restoring = false })
}

// setRecord overwrites the record. An empty value removes it.
func (w *world) setRecord(c *trackedCompanion, value string) {
	w.log(user, "overwrites the record of %s", c)
	object := w.kind.blank(c.manifest.name)
	w.update(object, func() { annotate(object, recordKey, value) })
}

// damageRecord replaces a record by something that cannot be read, and remembers how to repair it.
func (w *world) damageRecord(c *trackedCompanion, damage func(record string) string) {
	intact := recordOf(w.export(c))
	damaged := damage(intact)
	w.locked(func() { w.damagedRecords[damaged] = intact })
	w.setRecord(c, damaged)
}

func truncated(record string) string { return record[:len(record)/2] }

// fromLaterRelease gives a record a version that no release has. Of two equal keys, the last counts.
func fromLaterRelease(record string) string { return strings.TrimSuffix(record, "}") + `,"v":99}` }

func (w *world) livingCompanions() []*trackedCompanion {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.companions), (*trackedCompanion).gone)
}

// deleteFromOutside deletes whatever resource has that name. It reports false if there is none, or the cloud refuses.
func (w *world) deleteFromOutside(name string) bool {
	state, exists := w.kind.find(w, name)
	if !exists || w.cloud.DeleteResource(state.selfLink) != nil {
		return false
	}
	w.log("outside", "deletes %s", name)
	return true
}

// createNamesake creates somebody else's resource under a manifest's name, after deleting any that has the name.
func (w *world) createNamesake(like companionManifest, different bool) bool {
	return w.createForeignResource(cloudResource{manifest: like, different: different})
}

// cloneResource deletes a Ready object's own resource, and creates another with the same description, as from an export.
func (w *world) cloneResource(c *trackedCompanion) bool {
	clone, possible := cloudResource{manifest: c.manifest, copiedFrom: c}, false
	w.locked(func() {
		r, state := w.resourceNamed(c.manifest.cloudName())
		possible = r != nil && r.owner == c && c.readyAt.After(r.createdAt)
		clone.manifest.description = state.description
	})
	return possible && w.createForeignResource(clone)
}

func (w *world) createForeignResource(r cloudResource) bool {
	like := r.manifest
	w.deleteFromOutside(like.cloudName())
	w.mu.Lock()
	defer w.mu.Unlock()
	id, err := w.kind.createForeign(w.cloud, like, r.different)
	if err != nil {
		return false
	}
	r.createdAt = time.Now()
	w.resources[id] = &r
	w.logLocked("outside", "creates %s with id %d, description %q; differs: %v", like.cloudName(), id, like.description, r.different)
	return true
}
