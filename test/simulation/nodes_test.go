package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/test/simulation/internal/fakekube"
)

// This file plays the kubelets, the scheduler and the API server's evictions, for histories that have drains.

const (
	controlPlaneLabel = "node-role.kubernetes.io/control-plane"
	kubeletPeriod     = time.Second
	podGrace          = 30 * time.Second
)

// trackedNode is the Node of one VM.
type trackedNode struct {
	name string
	vm   emulator.VM
	// down is set while the VM does not run, and downAt says when it first was.
	down, cordoned, controlPlane bool
	downAt                       time.Time
}

// podManifest is how a pod behaves.
type podManifest struct {
	// budgeted puts it under the one disruption budget.
	budgeted bool
	stopTime time.Duration
	// putBack has its owner answer each eviction with a new pod on the same Node.
	putBack bool
}

// trackedPod is one pod, from its binding to its end.
type trackedPod struct {
	podManifest
	name string
	node *trackedNode
	// replacement is set if it was put back.
	replacement                  bool
	createdAt, evictedAt, goneAt time.Time
	// allowedAt is when a dry run first showed that it may be evicted.
	allowedAt time.Time
}

// nodeObserver holds what the checks know of Nodes and pods. It is guarded by world.mu.
type nodeObserver struct {
	nodes map[string]*trackedNode
	pods  []*trackedPod
	// budgetClosed is set while the budget allows no eviction.
	budgetClosed bool
}

func nodeNamed(name string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func (p *trackedPod) object() *corev1.Pod {
	return &corev1.Pod{ObjectMeta: named(p.name), Spec: corev1.PodSpec{NodeName: p.node.name}}
}

// registerNode gives the machine's running VM a Node, in place of any Node that an earlier VM has left.
func (w *world) registerNode(stored *machinev1.Machine) {
	var node *trackedNode
	w.locked(func() {
		m := w.machineOf(stored.Labels)
		for _, vm := range w.vmsOf(m) {
			known := w.nodes[m.name]
			if vm.Status == "RUNNING" && m.status.providerID == providerID(vm.Zone, vm.Name) && (known == nil || known.vm.ID != vm.ID) {
				node = &trackedNode{name: m.name, vm: vm, controlPlane: m.manifest.controlPlane}
			}
		}
	})
	if node != nil {
		w.addNode(node)
	}
}

func (w *world) addNode(node *trackedNode) {
	object := nodeNamed(node.name)
	object.Spec.ProviderID = providerID(node.vm.Zone, node.vm.Name)
	annotate(object, "machine.openshift.io/machine", namespace+"/"+node.name)
	if node.controlPlane {
		object.Labels = map[string]string{controlPlaneLabel: ""}
	}
	w.must(client.IgnoreNotFound(w.kube.Delete(w.ctx, object)))
	w.must(w.kube.Create(w.ctx, object))
	w.locked(func() { w.nodes[node.name] = node })
}

// schedule binds a pod to the machine's Node, unless that is missing or cordoned.
func (w *world) schedule(m *trackedMachine, wanted podManifest) (pod *trackedPod) {
	w.locked(func() {
		if node := w.nodes[m.name]; node != nil && !node.cordoned && !node.down && w.machineOf(node.vm.Labels) == m {
			pod = w.trackPod(node, wanted)
		}
	})
	if pod != nil {
		w.must(w.kube.Create(w.ctx, pod.object()))
	}
	return pod
}

// The caller holds the lock.
func (w *world) trackPod(node *trackedNode, wanted podManifest) *trackedPod {
	pod := &trackedPod{podManifest: wanted, name: fmt.Sprint("pod-", len(w.pods)+1), node: node, createdAt: time.Now()}
	w.pods = append(w.pods, pod)
	w.logLocked("scheduler", "binds %s to %s: %+v", pod.name, node.name, wanted)
	return pod
}

func (w *world) setBudget(closed bool) {
	w.locked(func() {
		w.budgetClosed = closed
		w.logLocked("budget", "closed: %v", closed)
	})
}

// evict carries the controller's evictions to the API server.
func (p *process) evict(ctx context.Context, eviction *policyv1.Eviction) error {
	request := fakekube.Request{Verb: "evict", Kind: "Pod", Name: eviction.Name, Write: true}
	return p.callAPIServer(ctx, request, func() error { return p.world.evict(eviction) })
}

func (w *world) evict(eviction *policyv1.Eviction) error {
	var stored corev1.Pod
	if err := w.kube.Get(w.ctx, client.ObjectKeyFromObject(eviction), &stored); err != nil {
		return err
	}
	if wanted := eviction.DeleteOptions.Preconditions; wanted != nil && *wanted.UID != stored.UID {
		return apierrors.NewConflict(corev1.Resource("pods"), stored.Name, errors.New("the UID differs"))
	}
	var replacement *trackedPod
	var refusal error
	dryRun := len(eviction.DeleteOptions.DryRun) > 0
	w.locked(func() {
		switch pod := w.pods[slices.IndexFunc(w.pods, func(pod *trackedPod) bool { return pod.name == stored.Name })]; {
		case !pod.evictedAt.IsZero():
		case pod.budgeted && w.budgetClosed:
			w.count("refused eviction")
			refusal = budgetRefusal()
		case dryRun:
			pod.allowedAt = cmp.Or(pod.allowedAt, time.Now())
		default:
			w.count("eviction")
			w.logLocked(controller, "evicts %s", pod.name)
			if pod.evictedAt = time.Now(); pod.putBack {
				replacement = w.trackPod(pod.node, pod.podManifest)
				replacement.replacement = true
			}
		}
	})
	if refusal != nil || dryRun {
		return refusal
	}
	grace := time.Duration(ptr.Deref(eviction.DeleteOptions.GracePeriodSeconds, int64(podGrace.Seconds()))) * time.Second
	if err := w.store.Terminate(controller, &stored, grace); err != nil || replacement == nil {
		return err
	}
	return w.kube.Create(w.ctx, replacement.object())
}

func budgetRefusal() error {
	refusal := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
	refusal.ErrStatus.Details.Causes = []metav1.StatusCause{
		{Type: policyv1.DisruptionBudgetCause, Message: "The disruption budget web needs 1 healthy pods and has 1 currently"},
	}
	return refusal
}

// runKubelets keeps Nodes and pods up to date until the history ends.
func (w *world) runKubelets() {
	var nodes []*trackedNode
	var ended []*trackedPod
	w.locked(func() {
		nodes = slices.SortedFunc(maps.Values(w.nodes), func(a, b *trackedNode) int { return cmp.Compare(a.name, b.name) })
		for _, pod := range w.pods {
			stopped := !pod.evictedAt.IsZero() && time.Since(pod.evictedAt) >= pod.stopTime && !pod.node.down
			if pod.goneAt.IsZero() && (stopped || w.nodes[pod.node.name] != pod.node) {
				pod.goneAt, ended = time.Now(), append(ended, pod)
			}
		}
	})
	for _, pod := range ended {
		w.must(client.IgnoreNotFound(w.store.Remove(user, pod.object())))
	}
	if len(nodes) > 0 {
		vms := w.cloud.VMs(project)
		for _, node := range nodes {
			w.reportNode(node, slices.ContainsFunc(vms, func(vm emulator.VM) bool { return vm.ID == node.vm.ID && vm.Status == "RUNNING" }))
		}
	}
	w.after(kubeletPeriod, w.runKubelets)
}

func (w *world) reportNode(node *trackedNode, up bool) {
	var changed, abandoned bool
	w.locked(func() {
		changed, node.down = node.down == up, !up
		if !up && node.downAt.IsZero() {
			node.downAt = time.Now()
		}
		abandoned = node.cordoned && !w.machineOf(node.vm.Labels).alive()
	})
	object := nodeNamed(node.name)
	if changed {
		ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}
		if up {
			ready.Status = corev1.ConditionTrue
		}
		w.updateStatus(object, func() { object.Status.Conditions = []corev1.NodeCondition{ready} })
	}
	// A user who has removed a finalizer in mid-drain must clean up, or no other control-plane Node is ever drained.
	if abandoned {
		w.update(object, func() { object.Spec.Unschedulable = false })
	}
}

// observeNode checks each change to a Node. The caller holds the lock.
func (w *world) observeNode(change fakekube.Change, object *corev1.Node) {
	node := w.nodes[object.Name]
	switch {
	case node == nil:
		return
	case change.New == nil:
		w.logLocked(change.By, "deletes Node %s", node.name)
		delete(w.nodes, node.name)
		return
	}
	wasCordoned := node.cordoned
	node.cordoned = object.Spec.Unschedulable
	if wasCordoned || !node.cordoned || change.By != controller {
		return
	}
	w.logLocked(controller, "cordons Node %s", node.name)
	// A stale cache can still show an earlier machine of that name, whose finalizer a user has removed.
	predecessor := slices.ContainsFunc(w.machines, func(m *trackedMachine) bool { return m.name == node.name && m.forceDeleted })
	if owner := w.machineOf(node.vm.Labels); owner.alive() && !owner.status.deleting && !predecessor {
		w.violate(onlyOurs, "the Node of %s was cordoned, which nobody asked for", owner)
	}
	if node.controlPlane && w.otherControlPlaneCordoned(node.name) {
		w.violate(oneControlPlane, "%s was cordoned as well", node.name)
	}
}

// The caller holds the lock.
func (w *world) otherControlPlaneCordoned(name string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(w.nodes)), func(other *trackedNode) bool {
		return other.name != name && other.cordoned && other.controlPlane
	})
}

// checkDrained checks the pods of a VM at the time of its deletion. The caller holds the lock.
func (w *world) checkDrained(deletion emulator.Write) {
	for _, pod := range w.pods {
		before := func(event time.Time) bool { return !event.IsZero() && !event.After(deletion.Time) }
		switch {
		case pod.node.vm.ID != deletion.ID, !before(pod.createdAt), before(pod.goneAt):
		case pod.replacement && (!pod.budgeted || before(pod.allowedAt) || before(pod.evictedAt)):
			// Its owner has ignored the cordon, and would do so for ever. Only a budget can keep the VM for it.
		case pod.budgeted && !before(pod.evictedAt):
			w.violate(budgetsHold, "VM %s was deleted under %s, which a budget protects", deletion.Name, pod.name)
		case !before(pod.evictedAt), !before(pod.node.downAt):
			w.violate(drainedFirst, "VM %s was deleted before %s had stopped", deletion.Name, pod.name)
		}
	}
}

// randomWorkload returns what to do after each move of a history that has drains. It has random numbers of its own.
func (w *world) randomWorkload() func() {
	random := rand.New(rand.NewPCG(w.seed, workloadStream))
	return func() {
		if !w.drains {
			return
		}
		if chance(random, 0.2) {
			w.setBudget(chance(random, 0.6))
		}
		for _, m := range w.livingMachines() {
			wanted := podManifest{
				budgeted: chance(random, 0.5), stopTime: pick(random, 0, 5*time.Second, 25*time.Second), putBack: chance(random, 0.1),
			}
			// With the shorter delay, a pod is bound just as the move's deletion is noticed.
			w.after(upTo(random, pick(random, 20*time.Millisecond, 20*time.Second)), func() { w.schedule(m, wanted) })
		}
	}
}
