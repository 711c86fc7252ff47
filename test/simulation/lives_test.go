package simulation

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	gkehubv1 "github.com/gceactuator/gce-actuator/pkg/apis/gkehub/v1beta1"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

var scheme = sync.OnceValue(func() *runtime.Scheme {
	built := runtime.NewScheme()
	for _, add := range []func(*runtime.Scheme) error{
		corev1.AddToScheme, machinev1.Install, configv1.Install,
		clusterv1.AddToScheme, infrav1.AddToScheme, computev1.AddToScheme, gkehubv1.AddToScheme,
	} {
		utilruntime.Must(add(built))
	}
	return built
})

// lifeLabel ties objects, VMs and disks to a life. It is an ordinary label in the spec, so the
// observer need trust nothing that the controller records.
const lifeLabel = "life"

// wish is what a user asks of a machine, in neither API's terms.
type wish struct {
	zone, machineType string
	spot, keepDisk    bool
	protected, paused bool
	// colour is the value of a label, a network tag and a metadata entry.
	colour       string
	pools        []string
	controlPlane bool
	fallback     string
	onStockout   string
	// address is where the external IP comes from: the name of a ComputeAddress, or a pool.
	address string
	// autoscaled puts the machine in a MachineSet that is above its minimum.
	autoscaled bool
	// invalid gives the spec a contradiction.
	invalid bool
}

func (w wish) String() string {
	text := w.machineType + " in " + w.zone
	for _, part := range []struct {
		set  bool
		text string
	}{
		{w.spot, "spot"}, {w.keepDisk, "keeps a disk"}, {w.protected, "protected"}, {w.paused, "paused"}, {w.colour != "", w.colour},
		{len(w.pools) > 0, fmt.Sprint("pools ", w.pools)}, {w.controlPlane, "control plane"}, {w.fallback != "", "fallback " + w.fallback},
		{w.onStockout != "", "on-stockout " + w.onStockout}, {w.autoscaled, "autoscaled"}, {w.invalid, "invalid"},
		{w.address != "", "address " + w.address},
	} {
		if part.set {
			text += ", " + part.text
		}
	}
	return text
}

const (
	usualType = "n2-standard-4"
	spareType = "n2d-standard-4"
)

var plain = wish{zone: zoneA, machineType: usualType}

// view is what a user sees of a machine, in neither API's terms.
type view struct {
	deleting, failed bool
	providerID       string
	addresses        []string
	// reason and message are those of the condition InstanceReady.
	reason  condition.Reason
	message string
	applied condition.Reason
	phase   string
	record  string
	// outOfResources is the signal on which an autoscaler turns to another group.
	outOfResources bool
	// awaitsEdit is set for a failure that an edit ends.
	awaitsEdit bool
}

// api adapts a history to one of the two machine APIs.
type api interface {
	// install creates what the cluster has before any machine.
	install(w *world)
	addControllers(ctx context.Context, mgr manager.Manager, config instance.Config) error
	clusterLabel() string
	blank(name string) client.Object
	// shape writes a life's wish into its object.
	shape(w *world, object client.Object, l *life)
	// handOver gives a new object the providerID and finalizer that another controller left on it.
	handOver(object client.Object, providerID string)
	// read reports false for an object of another kind.
	read(object client.Object) (view, bool)
	// join does what the rest of the cluster would once a machine has a VM.
	join(w *world, name string)
}

// life is one machine from its creation to its end, across restores. A name can have several.
type life struct {
	id, name string
	// The rest is guarded by world.mu.
	wish wish
	// wishes holds every wish that it has had.
	wishes []wish
	view   view
	born   time.Time
	// ended is when its object went for good. abandoned says that a user removed the finalizer.
	ended     time.Time
	abandoned bool
	restoring bool
	// robbed: its VM was preempted, or deleted from outside.
	robbed bool
	// unwitnessed: it was deleted before the object showed it. expired: so were operations. With
	// both, nothing may tell of that VM any more.
	unwitnessed, expired bool
	// inherited is the VM that another controller made for it, if any.
	inherited *emulator.VM
}

func (l *life) String() string { return l.name + " (" + l.id + ")" }

func (l *life) alive() bool { return l.ended.IsZero() }

func (l *life) everWished(holds func(wish) bool) bool { return slices.ContainsFunc(l.wishes, holds) }

func (w *world) newLife(name string, wanted wish, how string) *life {
	w.mu.Lock()
	defer w.mu.Unlock()
	l := &life{id: "life-" + strconv.Itoa(len(w.lives)+1), name: name, wish: wanted, wishes: []wish{wanted}, born: time.Now()}
	w.lives = append(w.lives, l)
	w.note(user, "%s %s: %s", how, l, wanted)
	return l
}

func (w *world) submit(object client.Object, l *life) {
	w.api.shape(w, object, l)
	w.must(w.kube.Create(w.ctx, object))
}

func (w *world) create(name string, wanted wish) *life {
	l := w.newLife(name, wanted, "creates")
	w.submit(w.api.blank(name), l)
	return l
}

// inherit creates a machine whose VM another controller made, with no token on it.
func (w *world) inherit(name string, wanted wish) *life {
	l := w.newLife(name, wanted, "inherits")
	labels := map[string]string{w.api.clusterLabel(): "owned", lifeLabel: l.id}
	w.must(w.cloud.Seed(emulator.Foreign{Project: project, Zone: wanted.zone, Name: name, Labels: labels}))
	w.locked(func() {
		l.inherited = &emulator.VM{Zone: wanted.zone, Name: name, ID: w.cloud.Instance(project, wanted.zone, name).Id, Labels: labels}
	})
	object := w.api.blank(name)
	w.api.handOver(object, providerID(wanted.zone, name))
	w.submit(object, l)
	return l
}

// duplicate creates a machine from another's manifest, record and providerID included.
func (w *world) duplicate(original *life, name string) *life {
	object := w.object(original)
	l := w.newLife(name, original.wish, "copies "+original.name+" to")
	object.SetName(name)
	w.submit(object, l)
	return l
}

func providerID(zone, name string) string { return "gce://" + project + "/" + zone + "/" + name }

// object returns a life's object as the API server has it.
func (w *world) object(l *life) client.Object {
	w.t.Helper()
	object := w.api.blank(l.name)
	w.must(w.kube.Get(w.ctx, client.ObjectKeyFromObject(object), object))
	return object
}

// change edits an object, if it is still there.
func (w *world) change(object client.Object, edit func(), write func() error) {
	for {
		err := w.kube.Get(w.ctx, client.ObjectKeyFromObject(object), object)
		if err == nil {
			edit()
			err = write()
		}
		if !apierrors.IsConflict(err) {
			if client.IgnoreNotFound(err) != nil {
				w.t.Error(err)
			}
			return
		}
	}
}

func (w *world) update(object client.Object, edit func()) {
	w.change(object, edit, func() error { return w.kube.Update(w.ctx, object) })
}

func (w *world) updateStatus(object client.Object, edit func()) {
	w.change(object, edit, func() error { return w.kube.Status().Update(w.ctx, object) })
}

func (w *world) edit(l *life, edit func(*wish)) {
	w.locked(func() {
		edit(&l.wish)
		l.wishes = append(l.wishes, l.wish)
		w.note(user, "edits %s: %s", l, l.wish)
	})
	object := w.api.blank(l.name)
	w.update(object, func() { w.api.shape(w, object, l) })
}

// touch makes a change that means nothing, as other controllers do all the time.
func (w *world) touch(kind, name string) {
	for known := range scheme().AllKnownTypes() {
		if known.Kind != kind {
			continue
		}
		blank, _ := scheme().New(known)
		if object, ok := blank.(client.Object); ok {
			object.SetNamespace(namespace)
			object.SetName(name)
			w.update(object, func() { annotate(object, "example.com/touched", object.GetResourceVersion()) })
		}
	}
}

// annotate sets an annotation, or with an empty value removes it.
func annotate(object client.Object, key, value string) {
	annotations := object.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	if annotations[key] = value; value == "" {
		delete(annotations, key)
	}
	object.SetAnnotations(annotations)
}

func (w *world) delete(l *life) {
	w.say(user, "deletes %s", l)
	w.must(client.IgnoreNotFound(w.kube.Delete(w.ctx, w.api.blank(l.name))))
}

// abandon deletes a machine and removes its finalizer by hand.
func (w *world) abandon(l *life) {
	w.locked(func() {
		l.abandoned = true
		w.note(user, "forces %s away", l)
	})
	w.must(w.store.Remove(user, w.api.blank(l.name)))
}

// restore puts a machine back as from a backup: with a new UID and no status.
func (w *world) restore(l *life) {
	object := w.object(l)
	w.locked(func() {
		l.restoring, l.born = true, time.Now()
		w.note(user, "restores %s", l)
	})
	w.must(w.store.Remove(user, object))
	w.must(w.kube.Create(w.ctx, object))
	w.locked(func() { l.restoring = false })
}

func (w *world) view(l *life) view {
	w.mu.Lock()
	defer w.mu.Unlock()
	return l.view
}

// living returns the lives that have an object.
func (w *world) living() []*life {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.lives), func(l *life) bool { return !l.alive() })
}

// rob deletes a running VM from outside.
func (w *world) rob(l *life, vm emulator.VM) {
	w.locked(func() {
		l.robbed, l.unwitnessed = true, l.unwitnessed || l.view.providerID == ""
		w.note("outside", "deletes VM %s", vm.Name)
	})
	w.must(w.cloud.DeleteVM(project, vm.Zone, vm.Name))
}

// stop stops a running VM from outside, or has Google preempt it.
func (w *world) stop(l *life, vm emulator.VM) {
	w.locked(func() {
		l.robbed = l.robbed || vm.Spot
		w.note("outside", "stops or preempts VM %s", vm.Name)
	})
	if vm.Spot {
		w.must(w.cloud.Preempt(project, vm.Zone, vm.Name))
	} else {
		w.must(w.cloud.StopVM(project, vm.Zone, vm.Name))
	}
}

// squat gives a free name to a VM that is somebody else's.
func (w *world) squat(zone, name string, labels map[string]string) {
	if w.cloud.Seed(emulator.Foreign{Project: project, Zone: zone, Name: name, Labels: labels}) != nil {
		return
	}
	w.locked(func() {
		w.foreign = append(w.foreign, emulator.VM{Zone: zone, Name: name, ID: w.cloud.Instance(project, zone, name).Id})
		w.note("outside", "makes VM %s in %s with labels %v", name, zone, labels)
	})
}
