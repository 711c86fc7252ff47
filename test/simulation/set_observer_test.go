package simulation

import (
	"encoding/json"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gceactuator/gce-actuator/test/simulation/internal/fakekube"
)

// This file follows a set, its Machines and their Nodes through the store's changes. All of it runs under world.mu.

// setObserver holds what the checks know of the set.
type setObserver struct {
	set setState
	// pastSets holds the set's earlier states, oldest first.
	pastSets []setState
	// submitted is the manifest of the user's last write.
	submitted   setManifest
	setMachines []*setMachine

	// load is the number of pods that want a Node.
	load                      int
	tightQuota, autoscalerOff bool
	atMark                    func(*setMachine)
	// setLatency is what a script adds to each call of the set's own controller.
	setLatency time.Duration
	// rolloutNames counts the names that the rollout has chosen. Random ones would spoil a replay.
	rolloutNames atomic.Int32
	// startedAt is when the controller last started.
	startedAt time.Time
	// stalledAt is since when the set has shown Progressing=False, or zero.
	stalledAt time.Time

	rolloutLedger
}

// setState is the set until some time.
type setState struct {
	setManifest
	// object is nil if there is none.
	object   *machinev1.MachineSet
	replicas int
	until    time.Time
}

func (s setState) exists() bool { return s.object != nil && s.object.DeletionTimestamp == nil }

func (s setState) limits() (surge, unavailable int) { return s.budget(s.replicas) }

func (s setState) condition(conditionType string) machinev1.Condition {
	if s.object != nil {
		for _, c := range s.object.Status.Conditions {
			if string(c.Type) == conditionType {
				return c
			}
		}
	}
	return machinev1.Condition{}
}

// setMachine is a Machine that the set or the rollout has made. No name is used twice.
type setMachine struct {
	*trackedMachine
	// template holds the fields that cannot change on a VM.
	template setTemplate
	object   *machinev1.Machine
	node     *corev1.Node

	byRollout bool
	// tookPlaceOf is the Machine that the rollout had marked when it made this one a member.
	tookPlaceOf *setMachine
	// builtAt is when it first showed a VM, and vmType is that VM's machine type.
	builtAt time.Time
	vmType  string
	// servingSince is zero unless its Node takes pods.
	servingSince time.Time
	hasServed    bool
	// neededAt is when the autoscaler last had a reason to keep its Node.
	neededAt time.Time
}

func anySetMachine(*setMachine) bool { return true }

func (m *setMachine) live() bool { return m.alive() && !m.status.deleting }

func (m *setMachine) serving() bool { return !m.servingSince.IsZero() }

func (m *setMachine) mark() string { return m.object.Annotations[markKey] }

func (m *setMachine) markedByRollout() bool { return m.mark() != "" && m.mark() != autoscalersMark }

func (m *setMachine) onFallback() bool { return m.vmType != "" && m.vmType != m.template.machineType }

// outdatedBy reports whether only a new Machine can match that template.
func (m *setMachine) outdatedBy(t setTemplate) bool {
	own := m.template
	return own.image != t.image || own.machineType != t.machineType || own.invalid != t.invalid ||
		t.restartedAt != "" && own.restartedAt != t.restartedAt
}

func (o *setObserver) machinesThat(fit func(*setMachine) bool) (found []*setMachine) {
	for _, m := range o.setMachines {
		if m.alive() && fit(m) {
			found = append(found, m)
		}
	}
	return found
}

func (o *setObserver) owned(m *setMachine) bool {
	return o.set.object != nil && metav1.IsControlledBy(m.object, o.set.object)
}

// member reports whether the set counts the Machine.
func (o *setObserver) member(m *setMachine) bool {
	return m.live() && o.owned(m) && selects(o.set.object, m.object)
}

func (o *setObserver) isSurge(m *setMachine) bool { return m.live() && m.object.Labels[setLabel] == "" }

func (o *setObserver) outdated(m *setMachine) bool {
	return o.member(m) && m.outdatedBy(o.set.template)
}

// setsSince returns every state that the set has been in since then.
func (o *setObserver) setsSince(then time.Time) []setState {
	first := len(o.pastSets)
	for first > 0 && !o.pastSets[first-1].until.Before(then) {
		first--
	}
	return append(slices.Clone(o.pastSets[first:]), o.set)
}

func (o *setObserver) setMachineNamed(name string) *setMachine {
	return o.setMachines[slices.IndexFunc(o.setMachines, func(m *setMachine) bool { return m.name == name })]
}

func (w *world) observeSet(change fakekube.Change) {
	switch object := change.Latest().(type) {
	case *machinev1.MachineSet:
		w.observeSetObject(change)
	case *machinev1.Machine:
		if change.Old == nil {
			w.trackSetMachine(change, object)
		}
		w.observeSetMachine(change, w.setMachineNamed(object.Name))
	case *corev1.Node:
		w.observeNode(change, object)
		m := w.setMachineNamed(object.Name)
		m.node, _ = change.New.(*corev1.Node)
		if old, _ := change.Old.(*corev1.Node); old != nil && old.Annotations[protectedKey] != object.Annotations[protectedKey] {
			w.logLocked(change.By, "sets scale-down-disabled of Node %s to %q", m.name, object.Annotations[protectedKey])
		}
		if w.noteServing(m) {
			w.losses = append(w.losses, time.Now())
		}
	}
}

func (w *world) observeSetObject(change fakekube.Change) {
	before := w.set
	before.until = time.Now()
	w.set.object, _ = change.New.(*machinev1.MachineSet)
	if w.set.setManifest = w.submitted; w.set.object != nil {
		w.set.replicas = int(*w.set.object.Spec.Replicas)
	}
	if change.By == controller && w.set.object.Generation != before.object.Generation {
		w.violate(specIsTheUsers, "the controller changed the set's spec; replicas went from %d to %d", before.replicas, w.set.replicas)
	}
	if before.setManifest != w.set.setManifest || before.replicas != w.set.replicas || before.exists() != w.set.exists() {
		w.pastSets = append(w.pastSets, before)
		w.noteEdit(before)
	}

	if shown, was := w.set.condition("Progressing"), before.condition("Progressing"); shown != was {
		w.logLocked(change.By, "Progressing: %s %s", shown.Reason, shown.Message)
		w.count(shown.Reason)
		if shown.Status != corev1.ConditionFalse {
			w.stalledAt = time.Time{}
		} else if w.stalledAt.IsZero() {
			w.stalledAt = time.Now()
		}
	}
}

func (w *world) trackSetMachine(change fakekube.Change, object *machinev1.Machine) {
	var spec machinev1.GCPMachineProviderSpec
	if err := json.Unmarshal(object.Spec.ProviderSpec.Value.Raw, &spec); err != nil {
		panic(err)
	}
	m := &setMachine{
		trackedMachine: &trackedMachine{id: object.Name, name: object.Name, createdAt: time.Now()},
		template: setTemplate{
			machineType: spec.MachineType, invalid: !spec.Disks[0].Boot,
			image: strings.TrimPrefix(spec.Disks[0].Image, image+"-"), restartedAt: object.Annotations[restartedAtKey],
		},
		object: object, byRollout: change.By == controller, neededAt: time.Now(),
	}
	w.machines, w.setMachines = append(w.machines, m.trackedMachine), append(w.setMachines, m)
	w.logLocked(change.By, "creates %s: %s, image %s; surge: %v", m.name, spec.MachineType, m.template.image, w.isSurge(m))
	if m.byRollout {
		w.checkCreation(m)
	} else if len(w.machinesThat(w.member)) > w.set.replicas {
		// The set's controller makes too many if it fails to adopt orphans at once, and then deletes as many.
		w.removals = append(w.removals, time.Now())
	}
}

func (w *world) observeSetMachine(change fakekube.Change, m *setMachine) {
	was := *m
	before, wasLive, wasMember, wasSurge := m.status, m.live(), w.member(m), w.isSurge(m)
	m.object = change.Latest().(*machinev1.Machine)
	m.status, _ = w.api.read(m.object)
	if text := describeChange(m.trackedMachine, before, m.status); !strings.HasSuffix(text, ":") {
		w.logLocked(change.By, "%s", text)
	}
	if change.New == nil {
		m.goneAt = time.Now()
		w.logLocked("api server", "%s is gone", m.name)
		if vm, found := w.vmNamed(m.name); found {
			w.violate(noEarlyRelease, "%s is gone while its VM is %s", m.name, vm.Status)
		}
	}
	if m.builtAt.IsZero() && m.status.providerID != "" {
		vm, _ := w.vmNamed(m.name)
		m.builtAt, m.vmType = time.Now(), vm.MachineType
		w.after(upTo(w.seeded.forSubject("boot "+m.name), 30*time.Second), func() { w.boot(m) })
	}

	stoppedServing := w.noteServing(m)
	switch {
	case wasLive && !m.live():
		w.logLocked(change.By, "deletes %s; serving: %v", m.name, stoppedServing)
		w.noteDeletion(change.By, &was, wasMember)
	case stoppedServing:
		w.losses = append(w.losses, time.Now())
	case change.By == controller && w.member(m) && (wasSurge || change.Old == nil):
		w.noteSwap(m)
	}
	if m.mark() != was.mark() {
		w.logLocked(change.By, "sets the mark of %s to %q", m.name, m.mark())
		if m.markedByRollout() {
			w.noteMark(m)
		}
	}
}

// noteServing reports whether the Machine has stopped serving.
func (w *world) noteServing(m *setMachine) (stopped bool) {
	serves := m.live() && !m.status.failed && m.node != nil && !m.node.Spec.Unschedulable &&
		slices.ContainsFunc(m.node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Status == corev1.ConditionTrue })
	if serves == m.serving() {
		return false
	}
	w.logLocked("kubelet", "%s serves: %v", m.name, serves)
	if m.servingSince = (time.Time{}); serves {
		m.servingSince, m.hasServed = time.Now(), true
		w.streak = failureStreak{began: time.Now()}
	}
	return !serves
}

func (w *world) noteMark(m *setMachine) {
	w.lastMarked = m
	if do := w.atMark; do != nil {
		w.atMark = nil
		w.count("a move in the middle of a swap")
		w.after(0, func() { do(m) })
	}
}
