package simulation

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// This file holds what users do with exports and backups of machines.

// export is a file that describes a machine.
type export struct {
	object   client.Object
	manifest machineManifest
}

func (w *world) exportMachine(m *trackedMachine) export { return export{w.object(m), m.manifest} }

// originalFile is the file that the machine was made from, with nothing in it that a controller wrote.
func (w *world) originalFile(m *trackedMachine) export {
	return export{w.api.blank(m.name), m.manifest}
}

func (e export) withoutAnnotations() export {
	e.object = e.object.DeepCopyObject().(client.Object)
	e.object.SetAnnotations(nil)
	return e
}

// read returns the object in a file, and notes that the machine is about to go back to it.
func (w *world) read(m *trackedMachine, file export, how string) client.Object {
	object := file.object.DeepCopyObject().(client.Object)
	object.SetResourceVersion("")
	w.locked(func() {
		m.manifest, m.manifests = file.manifest, append(m.manifests, file.manifest)
		record := object.GetAnnotations()[records.Annotation]
		// Until an inherited VM is adopted, the providerID is all that there is of a record.
		if seen, _ := w.api.read(object); record != m.status.record || record == "" && seen.providerID != m.status.providerID {
			m.recordLost, m.tokenLost = true, m.tokenLost || record == ""
			m.insertLost = m.insertLost || time.Now().Before(w.lastArrival) || time.Since(m.insertSentAt) < time.Second
		}
		m.finalizerDropped = m.finalizerDropped || len(object.GetFinalizers()) == 0
		w.logLocked(user, "%s %s: %s; record %s", how, m, m.manifest, briefRecord(record))
	})
	w.api.setSpec(w, object, m)
	return object
}

// replace does what kubectl replace does: the object keeps only its UID and its status.
func (w *world) replace(m *trackedMachine, file export) {
	w.must(client.IgnoreNotFound(w.kube.Update(w.ctx, w.read(m, file, "replaces"))))
}

// restoreFrom puts a machine back from a backup: with a new UID and no status.
func (w *world) restoreFrom(m *trackedMachine, file export) {
	object := w.read(m, file, "restores")
	w.locked(func() { m.restoring, m.createdAt = true, time.Now() })
	w.must(w.store.Remove(user, object))
	w.must(w.kube.Create(w.ctx, object))
	w.locked(func() { m.restoring = false })
}

func (w *world) restore(m *trackedMachine) { w.restoreFrom(m, w.exportMachine(m)) }

// olderExport returns any state that the machine's object has been in, at times with the spec that it has now.
func (h *history) olderExport(m *trackedMachine) export {
	h.mu.Lock()
	defer h.mu.Unlock()
	file := pick(h.random, m.exports...)
	if chance(h.random, 0.5) {
		file.manifest = m.manifest
	}
	return file
}

// whileMaybeDown does something with the controller running, or else during a restart.
func (h *history) whileMaybeDown(do func()) {
	if chance(h.random, 0.5) {
		h.crash()
		h.after(upTo(h.random, 20*time.Second), h.start)
	}
	do()
}

func (h *history) replaceOne() bool {
	m := h.chooseMachine(h.notDeleted)
	if m == nil {
		return false
	}
	file := pick(h.random, h.olderExport(m), h.olderExport(m), h.originalFile(m))
	h.whileMaybeDown(func() { h.replace(m, file) })
	return true
}

func (h *history) restoreOneFromOldBackup() bool {
	m := h.chooseMachine(h.notDeleted)
	if m == nil {
		return false
	}
	file := pick(h.random, h.olderExport(m), h.olderExport(m), h.exportMachine(m).withoutAnnotations())
	h.whileMaybeDown(func() { h.restoreFrom(m, file) })
	return true
}
