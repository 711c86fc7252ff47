package simulation

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gceactuator/gce-actuator/pkg/actuators/controllers/machineapi/rollout"
	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
)

// This file holds what users write in a MachineSet, and what they do to it.

const (
	setName  = "pool"
	setLabel = "machine.openshift.io/cluster-api-machineset"

	rolloutKey       = "gce-actuator.dev/rollout"
	rolloutPausedKey = "gce-actuator.dev/rollout-paused"
	returnAfterKey   = "gce-actuator.dev/return-after"
	restartedAtKey   = "gce-actuator.dev/restarted-at"
	minSizeKey       = "machine.openshift.io/cluster-api-autoscaler-node-group-min-size"

	// The Nodes of these images never join, and never turn Ready.
	muteImage, sickImage = "mute", "sick"
	firstImage           = "one"
	largerType           = "n2-standard-8"

	// A progressDeadline is shorter or longer than the autoscaler's patience.
	shortDeadline, longDeadline = 3 * time.Minute, 7 * time.Minute
)

// machineSets runs the rollout controller beside the Machine controller and the drain.
type machineSets struct{ machineAPI }

func (machineSets) install(w *world) {
	w.startSetController()
	w.after(clusterPeriod, w.runCluster)
}

func (a machineSets) addControllers(p *process, mgr manager.Manager, config instance.Config) error {
	if err := a.machineAPI.addControllers(p, mgr, config); err != nil {
		return err
	}
	p.world.locked(func() { p.world.startedAt = time.Now() })
	return rollout.Add(p.ctx, mgr, rollout.Options{Workers: workers, NameSuffix: func() string {
		return fmt.Sprint("r", p.world.rolloutNames.Add(1))
	}})
}

// setTemplate is what a set asks of each Machine.
type setTemplate struct {
	machineType, image, restartedAt string
	// These are as in a machineManifest.
	colour, fallback, address string
	invalid                   bool
}

func (t setTemplate) manifest() machineManifest {
	return machineManifest{
		zone: zoneA, machineType: t.machineType, colour: t.colour, fallback: t.fallback, address: t.address, invalid: t.invalid,
	}
}

// bad reports whether no Machine of the template can get a Ready Node.
func (t setTemplate) bad() bool {
	return t.invalid || t.machineType == unknownType || t.image == muteImage || t.image == sickImage
}

// setManifest is all that a user writes in a set, but for its replicas.
type setManifest struct {
	template setTemplate
	// surge and unavailable are numbers or percentages. Without them the set asks for no rollouts.
	surge, unavailable    string
	paused                bool
	deadline, returnAfter time.Duration
	deletePolicy          machinev1.MachineSetDeletePolicy
	minReady              time.Duration
	autoscaled            bool
}

var defaultSet = setManifest{
	template: setTemplate{machineType: usualType, image: firstImage}, surge: "1", unavailable: "0", deadline: shortDeadline,
}

func (m setManifest) rolls() bool { return m.surge != "" }

func (m setManifest) replaces() bool { return m.rolls() || m.returnAfter > 0 }

// budget rounds as a Deployment does, without the product's code.
func (m setManifest) budget(replicas int) (surge, unavailable int) {
	scaled := func(text string, round func(float64) float64) int {
		digits, percent := strings.CutSuffix(text, "%")
		number, _ := strconv.Atoi(digits)
		if percent {
			return int(round(float64(number*replicas) / 100))
		}
		return number
	}
	surge, unavailable = scaled(cmp.Or(m.surge, "1"), math.Ceil), scaled(m.unavailable, math.Floor)
	if surge+unavailable == 0 {
		unavailable = 1
	}
	return surge, unavailable
}

func (m setManifest) annotations() map[string]string {
	all := map[string]string{rolloutKey: "", rolloutPausedKey: "", returnAfterKey: "", minSizeKey: ""}
	if m.rolls() {
		all[rolloutKey] = fmt.Sprintf("maxSurge=%s,maxUnavailable=%s,progressDeadline=%v", m.surge, m.unavailable, m.deadline)
	}
	if m.paused {
		all[rolloutPausedKey] = "true"
	}
	if m.returnAfter > 0 {
		all[returnAfterKey] = m.returnAfter.String()
	}
	if m.autoscaled {
		all[minSizeKey] = strconv.Itoa(autoscalerMinimum)
	}
	return all
}

func (m setManifest) String() string {
	t := m.template
	return fmt.Sprintf("%s, image %s, restart %q; budget %s/%s/%v, paused %v, return after %v, %s, ready for %v, autoscaled %v",
		t.manifest(), t.image, t.restartedAt, m.surge, m.unavailable, m.deadline,
		m.paused, m.returnAfter, m.deletePolicy, m.minReady, m.autoscaled)
}

func (m setManifest) writeTo(set *machinev1.MachineSet) {
	for key, value := range m.annotations() {
		annotate(set, key, value)
	}
	selected := map[string]string{machinev1.MachineClusterIDLabel: clusterID, setLabel: setName}
	set.Spec.Selector.MatchLabels, set.Spec.Template.Labels = selected, selected
	set.Spec.DeletePolicy, set.Spec.MinReadySeconds = string(m.deletePolicy), int32(m.minReady.Seconds())

	spec := providerSpec(&trackedMachine{id: setName, manifest: m.template.manifest()})
	spec.Disks[0].Image = image + "-" + m.template.image
	set.Spec.Template.Spec.ProviderSpec.Value = rawSpec(spec)
	set.Spec.Template.Annotations = optionAnnotations(m.template.manifest())
	if m.template.restartedAt != "" {
		set.Spec.Template.Annotations[restartedAtKey] = m.template.restartedAt
	}
}

func blankSet() *machinev1.MachineSet { return &machinev1.MachineSet{ObjectMeta: named(setName)} }

func blankMachine(name string) *machinev1.Machine { return &machinev1.Machine{ObjectMeta: named(name)} }

// currentSet returns the set as it is now.
func (w *world) currentSet() setState {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.set
}

func (w *world) createSet(replicas int, wanted setManifest) {
	w.locked(func() {
		w.submitted, w.load = wanted, replicas
		w.logLocked(user, "creates a set of %d: %s", replicas, wanted)
	})
	set := blankSet()
	wanted.writeTo(set)
	set.Spec.Replicas = new(int32(replicas))
	w.must(w.kube.Create(w.ctx, set))
}

func (w *world) editSet(edit func(*setManifest)) {
	wanted := w.currentSet().setManifest
	edit(&wanted)
	w.locked(func() {
		w.submitted = wanted
		w.logLocked(user, "edits the set: %s", wanted)
	})
	set := blankSet()
	w.update(set, func() { wanted.writeTo(set) })
}

func (w *world) setImage(name string) { w.editSet(func(m *setManifest) { m.template.image = name }) }

func (w *world) setPaused(paused bool) { w.editSet(func(m *setManifest) { m.paused = paused }) }

// scaleSet also gives the cluster a pod for each replica.
func (w *world) scaleSet(replicas int) {
	w.locked(func() {
		if w.load = replicas; replicas < w.set.replicas {
			// The user does without the Node that was given up, or is about to be.
			w.trial.cost, w.trial.scaledAway = 0, w.machinesThat((*setMachine).markedByRollout)
		}
		w.logLocked(user, "scales the set to %d", replicas)
	})
	set := blankSet()
	w.update(set, func() { set.Spec.Replicas = new(int32(replicas)) })
}

// deleteSet leaves the rest to the garbage collector.
func (w *world) deleteSet(orphan bool) {
	w.log(user, "deletes the set; orphan: %v", orphan)
	set := blankSet()
	if orphan {
		w.update(set, func() { set.Finalizers = []string{metav1.FinalizerOrphanDependents} })
	}
	w.must(client.IgnoreNotFound(w.kube.Delete(w.ctx, set)))
}

// setQuota limits the VMs of each machine type to the set's replicas, or lifts that limit.
func (w *world) setQuota(tight bool) {
	w.locked(func() {
		w.tightQuota, w.trial.hadRoom = tight, w.trial.hadRoom && !tight
		w.logLocked("cloud", "has quota for the replicas only: %v", tight)
	})
}

// onNextMark does something between the two writes of the rollout's next swap.
func (w *world) onNextMark(do func(marked *setMachine)) { w.locked(func() { w.atMark = do }) }
