package simulation

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// Few names, so that they are used again.
var (
	names   = []string{"ash", "birch", "cedar"}
	colours = []string{"", "red", "blue"}
	poolSet = [][]string{nil, {"east"}, {"west"}, {"east", "west"}}
)

// shortestRequestIDLife is the least that the controller relies on.
const shortestRequestIDLife = 10 * time.Minute

func randomSetup(seed uint64) setup {
	random := rand.New(rand.NewPCG(seed, 1))
	either := func() bool { return chance(random, 0.5) }
	return setup{
		seed:      seed,
		api:       pick[api](random, machineAPI{}, machineAPI{}, clusterAPI{}),
		addresses: chance(random, 0.2),
		latencies: emulator.Latencies{
			Call:             pick(random, 20*time.Millisecond, 300*time.Millisecond),
			Boot:             pick(random, time.Second, 10*time.Second, 40*time.Second),
			Delete:           pick(random, time.Second, 10*time.Second, 50*time.Second),
			Operation:        pick(random, 200*time.Millisecond, 3*time.Second),
			PreemptionNotice: pick(random, 0, 30*time.Second),
		},
		limits: emulator.Limits{CallsPerMinute: pick(random, 0, 0, 0, 100), OperationsInFlight: pick(random, 0, 0, 1)},
		facts: emulator.Facts{
			RerunFailedRequests:         either(),
			RequestIDLifetime:           pick(random, 0, shortestRequestIDLife),
			ListLag:                     pick(random, 0, 20*time.Second),
			RefuseOperationIDFilters:    either(),
			PermissionErrorsInOperation: either(),
			InUseErrorsInOperation:      either(),
			ProtectionIsBadRequest:      either(),
			RefuseRepeatedPoolAdd:       either(),
			DeletedVMsLeavePools:        either(),
		},
	}
}

// history draws what users and the cloud do.
type history struct {
	*world
	random *rand.Rand
}

type move struct {
	name   string
	weight int
	// play reports false if the move is not possible now.
	play func(*history) bool
}

var moves = []move{
	{"create", 10, (*history).createOne},
	{"inherit", 1, (*history).inheritOne},
	{"copy", 2, (*history).copyOne},
	{"edit", 6, (*history).editOne},
	{"delete", 7, (*history).deleteOne},
	{"replace", 3, (*history).replaceOne},
	{"abandon", 1, (*history).abandonOne},
	{"restore", 3, (*history).restoreOne},
	{"crash", 6, (*history).crashSoon},
	{"change of weather", 1, func(h *history) bool { h.setWeather(randomWeather(h.random)); return true }},
	{"shortage", 4, (*history).runShort},
	{"outage", 3, (*history).cutOff},
	{"expiry", 2, (*history).expireOperations},
	{"stop", 2, func(h *history) bool { return h.withRunningVM(anyone, h.stop) }},
	{"preemption", 3, func(h *history) bool { return h.withRunningVM(func(l *life) bool { return l.wish.spot }, h.stop) }},
	{"deletion from outside", 2, func(h *history) bool { return h.withRunningVM(anyone, h.rob) }},
	{"foreign VM", 2, (*history).squatOne},
}

func playHistory(w *world) {
	h := &history{w, rand.New(rand.NewPCG(w.seed, 2))}
	w.say("setup", "%s, %+v, %+v, %+v", w.api, w.latencies, w.limits, w.facts)
	w.setWeather(randomWeather(h.random))
	// Each history does without some moves, and so makes more of the others.
	var urn []move
	for i, m := range moves {
		if i == 0 || chance(h.random, 0.7) {
			urn = append(urn, slices.Repeat([]move{m}, m.weight)...)
		}
	}
	for left, tries := 8+h.random.IntN(12), 0; left > 0 && tries < 100; tries++ {
		if m := pick(h.random, urn...); m.play(h) {
			left--
			w.locked(func() { w.count(m.name) })
			w.sleep(upTo(h.random, pick(h.random, 20*time.Millisecond, 500*time.Millisecond, 3*time.Second, 15*time.Second, 15*time.Second, 90*time.Second)))
		}
	}
	w.finish()
}

func (h *history) wish() wish {
	r := h.random
	wanted := wish{
		zone: pick(r, zoneA, zoneA, zoneA, zoneB), machineType: usualType, spot: chance(r, 0.3), keepDisk: chance(r, 0.5),
		protected: chance(r, 0.1), colour: pick(r, colours...), controlPlane: chance(r, 0.1), autoscaled: chance(r, 0.2),
		onStockout: pick(r, "", "", "", "Fail", "Wait"), invalid: chance(r, 0.04),
	}
	if chance(r, 0.2) {
		wanted.pools = pick(r, poolSet...)
	}
	if chance(r, 0.4) {
		wanted.fallback = pick(r, "machineType="+spareType, "provisioningModel=Standard,machineType="+spareType)
	}
	if h.addresses && chance(r, 0.8) {
		wanted.address = pick(r, addressPool, addressPool, addressNames[0])
	}
	if chance(r, 0.03) {
		wanted.machineType = unknownType
	}
	return wanted
}

func (h *history) freeName() (string, bool) {
	name := pick(h.random, names...)
	return name, !slices.ContainsFunc(h.living(), func(l *life) bool { return l.name == name })
}

// someone picks a living machine, and more often the newest, which has the most under way.
func (h *history) someone(fit func(*life) bool) *life {
	fitting := slices.DeleteFunc(h.living(), func(l *life) bool { return !fit(l) })
	if len(fitting) == 0 {
		return nil
	}
	return pick(h.random, append(fitting, fitting[len(fitting)-1])...)
}

func (h *history) staying(l *life) bool { return !h.view(l).deleting }

func anyone(*life) bool { return true }

func (h *history) createOne() bool {
	name, free := h.freeName()
	if free {
		h.create(name, h.wish())
	}
	return free
}

func (h *history) inheritOne() bool {
	name, free := h.freeName()
	if !free || h.cloud.Instance(project, zoneA, name) != nil {
		return false
	}
	h.inherit(name, plain)
	return true
}

func (h *history) copyOne() bool {
	name, free := h.freeName()
	original := h.someone(h.staying)
	if !free || original == nil {
		return false
	}
	h.duplicate(original, name)
	return true
}

func (h *history) editOne() bool {
	l := h.someone(anyone)
	if l == nil {
		return false
	}
	r := h.random
	h.edit(l, pick(r,
		func(wanted *wish) { wanted.colour = pick(r, colours...) },
		func(wanted *wish) { wanted.colour = pick(r, colours...) },
		func(wanted *wish) { wanted.pools = pick(r, poolSet...) },
		func(wanted *wish) { wanted.protected = !wanted.protected },
		func(wanted *wish) { wanted.paused = !wanted.paused },
		func(wanted *wish) { wanted.zone = pick(r, zoneA, zoneB) },
		func(wanted *wish) { wanted.machineType = pick(r, usualType, spareType) },
		func(wanted *wish) { wanted.invalid = !wanted.invalid },
	))
	return true
}

func (h *history) deleteOne() bool {
	l := h.someone(h.staying)
	if l != nil {
		h.delete(l)
	}
	return l != nil
}

// replaceOne uses a name again the moment that it is free.
func (h *history) replaceOne() bool {
	l := h.someone(anyone)
	if l == nil {
		return false
	}
	h.delete(l)
	if h.within(time.Minute, func() bool { return !slices.Contains(h.living(), l) }) {
		h.create(l.name, h.wish())
	}
	return true
}

// A namesake would rightly adopt an abandoned VM that has no token, and be refused the address of
// one that has it, so those are not abandoned.
func (h *history) abandonOne() bool {
	l := h.someone(func(l *life) bool { return l.inherited == nil && l.wish.address == "" })
	if l == nil {
		return false
	}
	if h.abandon(l); chance(h.random, 0.5) {
		h.create(l.name, h.wish())
	}
	return true
}

func (h *history) restoreOne() bool {
	l := h.someone(h.staying)
	if l != nil {
		h.restore(l)
	}
	return l != nil
}

func (h *history) crashSoon() bool {
	h.crashAfter(1+h.random.IntN(24), upTo(h.random, pick(h.random, time.Second, 20*time.Second, 3*time.Minute)))
	return true
}

func (h *history) spell() time.Duration {
	return upTo(h.random, pick(h.random, 10*time.Second, time.Minute, 7*time.Minute))
}

func (h *history) runShort() bool {
	match := pick(h.random, emulator.Match{Zone: zoneA}, emulator.Match{MachineType: usualType}, emulator.Match{ProvisioningModel: "SPOT"})
	fault := pick(h.random, emulator.Stockout(match), emulator.QuotaExceeded(match, "CPUS", 24))
	fault.Effect = pick(h.random, emulator.FailOperation, emulator.FailOperation, emulator.Refuse)
	h.after(h.spell(), h.impose(fault))
	return true
}

// impose injects a fault, and returns what ends it.
func (w *world) impose(fault emulator.Fault) (lift func()) {
	what := string(fault.Effect)
	if fault.Error != nil {
		what += " with " + fault.Error.Reason
	}
	w.locked(func() {
		w.shortage = w.shortage || fault.Error != nil && (fault.Error.QuotaMetric != "" || fault.Error.Code != "" && fault.Method == "instances.insert")
		w.note("cloud", "from now on: %s for %+v", what, fault.Match)
	})
	id := w.cloud.Inject(fault)
	return func() {
		w.say("cloud", "no longer: %s", what)
		w.cloud.Clear(id)
	}
}

// cutOff takes something that the controller needs away for a while.
func (h *history) cutOff() bool {
	var mend func()
	switch h.random.IntN(6) {
	case 0:
		mend = h.impose(emulator.Outage(emulator.Match{}))
	case 1:
		mend = h.impose(emulator.Throttle(emulator.Match{}))
	case 2:
		h.say("cloud", "revokes the credentials")
		h.cloud.Revoke(refreshToken)
		mend = func() { h.cloud.Restore(refreshToken) }
	case 3:
		permission := "compute." + pick(h.random, "instances.create", "instances.delete", "instances.get", "instances.list", "zoneOperations.get", "zoneOperations.list")
		h.say("cloud", "takes %s away", permission)
		h.cloud.SetRole(project, slices.DeleteFunc(controllerRole(), func(held string) bool { return held == permission }))
		mend = func() { h.cloud.SetRole(project, controllerRole()) }
	default:
		name := pick(h.random, credentialsSecret, userDataSecret)
		h.dropSecret(name)
		mend = func() { h.putSecret(name) }
	}
	h.after(h.spell(), func() {
		h.say("outside", "mends what was taken away")
		mend()
	})
	return true
}

// expireOperations stands for the hour after which Google may forget them. No request travels that long.
func (h *history) expireOperations() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Now().Before(h.lastLanding) {
		return false
	}
	h.forgetOperations()
	return true
}

// The caller holds the lock.
func (w *world) forgetOperations() {
	w.note("cloud", "forgets finished operations")
	w.noteBuilt()
	for _, l := range w.lives {
		l.expired = l.expired || l.view.providerID == ""
	}
	w.cloud.ExpireOperations(project)
}

func (h *history) withRunningVM(fit func(*life) bool, do func(*life, emulator.VM)) bool {
	l := h.someone(fit)
	if l == nil {
		return false
	}
	vms := h.vmsOf(l)
	if len(vms) == 0 || vms[0].Status != "RUNNING" || vms[0].Preempted {
		return false
	}
	do(l, vms[0])
	return true
}

func (h *history) squatOne() bool {
	name := pick(h.random, names...)
	// Until a VM is adopted, a providerID is all there is to know it by, and that holds only its name.
	if slices.ContainsFunc(h.living(), func(l *life) bool { return l.name == name && l.inherited != nil && h.view(l).record == "" }) {
		return false
	}
	h.squat(zoneA, name, pick(h.random,
		nil,
		map[string]string{records.ClusterLabel("another"): "owned"},
		// As from a cluster that has the same id.
		map[string]string{h.api.clusterLabel(): "owned", records.OwnerLabel: "0123456789abcdef"},
	))
	return true
}
