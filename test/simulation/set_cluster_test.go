package simulation

import (
	"context"
	"maps"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machineset "github.com/openshift/machine-api-operator/pkg/controller/machineset"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/test/simulation/internal/fakekube"
)

// This file runs the MachineSet's own controller, and plays the rest of its cluster: new Nodes, the garbage collector,
// the scheduler and the cluster autoscaler.

const (
	setController = "machineset"
	clusterPeriod = 10 * time.Second

	autoscalerMinimum = 1
	// autoscalerPatience is how long a Machine may have no Node, or an empty one. It is longer than any crash lasts.
	autoscalerPatience = 5 * time.Minute

	markKey      = machineset.DeleteNodeAnnotation
	protectedKey = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	// autoscalersMark is the value of markKey in a Machine that the autoscaler removes.
	autoscalersMark = "by-the-autoscaler"
)

// startSetController runs machine-api-operator's controller as a process of its own. Its calls do not fail, since after a
// lost reply it makes Machines twice and deletes others, with or without a rollout.
func (w *world) startSetController() {
	mgr := w.store.NewManager(w.ctx, fakekube.Process{
		Name: setController,
		Network: func(_ context.Context, request fakekube.Request, send func() error) error {
			latency := time.Millisecond + upTo(w.seeded.forSubject(setController+request.Name), 10*time.Millisecond+w.setLag/6)
			w.locked(func() { latency += w.setLatency })
			time.Sleep(latency)
			return send()
		},
		Lag: func(kind, name string) time.Duration {
			random := w.seeded.forSubject(setController + kind + name)
			return upTo(random, 5*time.Millisecond+pick(random, 0, w.setLag))
		},
		OnEvent:   func(fakekube.Event) {},
		OnFailure: (&process{world: w}).failed,
	})
	w.must(machineset.Add(mgr, manager.Options{}, featureGate()))
	mgr.Launch()
}

// boot gives a Machine's VM its Node, as far as its image allows.
func (w *world) boot(m *setMachine) {
	vm, found := w.vmNamed(m.name)
	if !found || vm.Status != "RUNNING" || m.template.image == muteImage || w.status(m.trackedMachine).deleting {
		return
	}
	// All VMs of a set have the same labels, and the checks of drains go by this one.
	vm.Labels[idLabel] = m.id
	w.addNode(&trackedNode{name: m.name, vm: vm})
	stored := blankMachine(m.name)
	w.updateStatus(stored, func() { stored.Status.NodeRef = &corev1.ObjectReference{Kind: "Node", Name: m.name} })
	if m.template.image != sickImage {
		w.after(upTo(w.seeded.forSubject("ready "+m.name), 20*time.Second), func() { w.setNodeReady(m, true) })
	}
}

func (w *world) vmNamed(name string) (emulator.VM, bool) {
	for _, vm := range w.cloud.VMs(project) {
		if vm.Name == name {
			return vm, true
		}
	}
	return emulator.VM{}, false
}

func (w *world) setNodeReady(m *setMachine, ready bool) {
	if vm, _ := w.vmNamed(m.name); vm.Status != "RUNNING" {
		return // There is no kubelet to report.
	}
	condition := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	if ready {
		condition.Status = corev1.ConditionTrue
	}
	node := nodeNamed(m.name)
	w.updateStatus(node, func() { node.Status.Conditions = []corev1.NodeCondition{condition} })
}

// quotaFault refuses an insert that a tight quota has no room for. The caller holds the lock.
func (w *world) quotaFault(call emulator.Call) *emulator.Fault {
	if !w.tightQuota || call.Method != "instances.insert" {
		return nil
	}
	vms := slices.DeleteFunc(w.cloud.VMs(project), func(vm emulator.VM) bool { return vm.MachineType != call.MachineType })
	repeated := slices.ContainsFunc(vms, func(vm emulator.VM) bool { return vm.Name == call.Name })
	if repeated || len(vms) < w.set.replicas {
		return nil
	}
	fault := emulator.QuotaExceeded(emulator.Match{}, "N2_CPUS", float64(4*w.set.replicas))
	fault.Effect = emulator.Refuse
	return &fault
}

func (w *world) runCluster() {
	w.collectGarbage()
	w.schedulePods()
	w.runAutoscaler()
	w.after(clusterPeriod, w.runCluster)
}

// findMachines returns the existing Machines that fit, oldest first. fits runs under the lock.
func (w *world) findMachines(fits func(*setMachine) bool) []*setMachine {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.machinesThat(fits)
}

func (w *world) collectGarbage() {
	state := w.currentSet()
	if state.object != nil && !state.exists() {
		for _, m := range w.findMachines(w.owned) {
			stored := blankMachine(m.name)
			w.update(stored, func() { stored.OwnerReferences = nil })
		}
		set := blankSet()
		w.update(set, func() { set.Finalizers = nil })
	}
	for _, m := range w.findMachines(func(m *setMachine) bool { return len(m.object.OwnerReferences) > 0 && !w.owned(m) && m.live() }) {
		w.delete(m.trackedMachine)
	}
}

// schedulePods keeps as many pods running as the load asks for, one to a Node.
func (w *world) schedulePods() {
	var empty []*setMachine
	var pending int
	w.locked(func() {
		pending = w.load
		used := map[string]bool{}
		for _, pod := range w.pods {
			if pod.evictedAt.IsZero() && pod.goneAt.IsZero() {
				used[pod.node.name] = true
				pending--
			}
		}
		for _, m := range w.machinesThat(anySetMachine) {
			if used[m.name] || m.node == nil || m.node.Annotations[protectedKey] == "true" {
				m.neededAt = time.Now()
			}
			if m.serving() && !used[m.name] {
				empty = append(empty, m)
			}
		}
	})
	for _, m := range empty[:max(0, min(pending, len(empty)))] {
		random := w.seeded.forSubject("pod on " + m.name)
		w.schedule(m.trackedMachine, podManifest{budgeted: chance(random, 0.7), stopTime: pick(random, 0, 5*time.Second, 25*time.Second)})
	}
}

// runAutoscaler shrinks the set as OpenShift's autoscaler does. That lists a group's Machines by the selector, and finds a
// Node's group by its Machine's owner.
func (w *world) runAutoscaler() {
	var unwanted *setMachine
	w.locked(func() {
		if !w.set.exists() || !w.set.autoscaled || w.set.replicas <= autoscalerMinimum || w.autoscalerOff {
			return
		}
		for _, m := range w.machinesThat(func(m *setMachine) bool { return w.owned(m) && m.live() && m.mark() != autoscalersMark }) {
			switch {
			case w.member(m) && (m.status.failed || m.node == nil && time.Since(m.createdAt) > autoscalerPatience):
				w.count("autoscaler removes a Machine without a Node")
			case m.node != nil && time.Since(m.neededAt) > autoscalerPatience:
				w.count("autoscaler removes an empty Node")
				w.checkAutoscalerSpares(m)
			default:
				continue
			}
			unwanted = m
			w.logLocked("autoscaler", "removes %s", m.name)
			return
		}
	})
	if unwanted == nil {
		return
	}
	stored, set := blankMachine(unwanted.name), blankSet()
	w.update(stored, func() { annotate(stored, markKey, autoscalersMark) })
	w.update(set, func() { set.Spec.Replicas = new(max(0, *set.Spec.Replicas-1)) })
}

func selects(set *machinev1.MachineSet, machine *machinev1.Machine) bool {
	missing := maps.Clone(set.Spec.Selector.MatchLabels)
	maps.DeleteFunc(missing, func(key, value string) bool { return machine.Labels[key] == value })
	return len(missing) == 0
}
