package instance

import (
	"context"

	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// watch follows one VM through the inventory. It outlives the phases, which hand it on.
type watch struct {
	inventory *cloud.Watch
	client    *cloud.Client
	where     names.Instance
	id        uint64
	// detach keeps the machine's context from holding on to a watch that has stopped.
	detach func() bool
	// final is set once the VM is proved gone, and the watch has stopped.
	final *cloud.Observation
}

// latest returns what is known of the VM. A nil watch knows nothing.
func (w *watch) latest() cloud.Observation {
	switch {
	case w == nil:
		return cloud.Observation{}
	case w.final != nil:
		return *w.final
	}
	return w.inventory.Latest()
}

func (w *watch) stop() {
	if w != nil {
		w.detach()
		w.inventory.Stop()
	}
}

// stopAt keeps the proof that the VM is gone. No list shows such a VM, so watching it would cost a GET in each period.
func (w *watch) stopAt(proof cloud.Observation) {
	w.final = &proof
	w.stop()
}

// watchVM makes sure that the recorded VM is watched, and returns what is known of it.
// If the caller has just read the VM, it passes that as seen.
func (r *reconcile) watchVM(client *cloud.Client, record *records.Instance, seen *cloud.VM) cloud.Observation {
	s, old := r.state, r.state.watch
	where, id := record.Location(), record.InstanceID
	if old != nil && old.client == client && old.where == where && old.id == id {
		return old.latest()
	}
	if last := old.latest().VM; seen == nil && last != nil && last.ID == id {
		seen = last
	}
	label := records.ClusterLabel(r.machine.ClusterID)
	inventory := client.WatchVM(cloud.WatchOptions{Key: where, ID: id, Label: label, Seen: seen, Wake: s.wake})
	s.watch = &watch{inventory: inventory, client: client, where: where, id: id, detach: context.AfterFunc(s.ctx, inventory.Stop)}
	// The old watch stops last, because a zone without watches drops its list.
	old.stop()
	return s.watch.latest()
}

func (r *reconcile) stopWatch() {
	r.state.watch.stop()
	r.state.watch = nil
}
