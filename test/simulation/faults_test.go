package simulation

import (
	"cmp"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

// faultRates describes the temporary faults that any call may meet. With its zero value there are none.
type faultRates struct {
	// The faults are probabilities per call.
	apiFaults, readFaults, writeFaults float64
	effects                            []emulator.Effect
	apiLatency, cacheLag               time.Duration
}

// randomFaultRates leaves some kinds of fault out, since frequent faults would otherwise hide the effects of rare ones.
func randomFaultRates(random *rand.Rand) faultRates {
	drawn := faultRates{
		apiFaults:   pick(random, 0, 0.03, 0.15),
		readFaults:  pick(random, 0, 0.05, 0.3),
		writeFaults: pick(random, 0, 0.2, 0.5),
		apiLatency:  pick(random, 0, 0, time.Second),
		cacheLag:    pick(random, 0, 200*time.Millisecond, 5*time.Second, 40*time.Second),
	}
	for _, effect := range []emulator.Effect{
		emulator.Refuse, emulator.FailOperation, emulator.LoseRequest, emulator.LoseReply,
		emulator.Delay, emulator.Repeat, emulator.PartialList, emulator.LateVisibility,
	} {
		if chance(random, 0.6) {
			drawn.effects = append(drawn.effects, effect)
		}
	}
	return drawn
}

func (w *world) setFaultRates(next faultRates) {
	w.locked(func() {
		w.faultRates = next
		w.noteStaleness(next.cacheLag + callsInAStep*next.apiLatency)
		w.logLocked("faults", "API server faults %v, latency %v, cache lag %v; cloud faults %v on reads, %v on writes: %v",
			next.apiFaults, next.apiLatency, next.cacheLag, next.readFaults, next.writeFaults, next.effects)
	})
}

func (w *world) cacheLag(kind, name string) time.Duration {
	random := w.seeded.forSubject("lag " + kind + name)
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, key := range []string{kind + "/" + name, kind} {
		if lag, fixed := w.lags[key]; fixed {
			return lag
		}
	}
	if chance(random, 0.25) {
		return upTo(random, 5*time.Millisecond+w.faultRates.cacheLag)
	}
	return upTo(random, 5*time.Millisecond)
}

// longestDelay is longer than the minute for which the controller waits for a reply, and shorter than the five minutes
// within which it expects any request to arrive.
const longestDelay = 3 * time.Minute

var (
	unavailable   = &emulator.Error{Status: http.StatusServiceUnavailable, Reason: "backendError"}
	internalError = &emulator.Error{Status: http.StatusInternalServerError, Reason: "internalError"}
	rateLimited   = emulator.Throttle(emulator.Match{}).Error
	unknownReason = &emulator.Error{Status: http.StatusConflict, Reason: "somethingNew"}
	notReady      = &emulator.Error{
		Status: http.StatusBadRequest, Reason: "resourceNotReady", Message: "The resource 'subnetworks/nodes' is not ready",
	}
	operationRateExceeded = &emulator.Error{
		Status: http.StatusForbidden, Reason: "rateLimitExceeded", Code: "RESOURCE_OPERATION_RATE_EXCEEDED",
	}
)

func (w *world) cloudFault(call emulator.Call) *emulator.Fault {
	what := call.Method
	if !strings.HasPrefix(call.Name, "operation-") {
		what += " " + call.Name
	}
	random := w.seeded.forSubject(what + call.Zone)
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, m := range w.machines {
		if call.Method == "instances.insert" && call.Name == m.name {
			m.insertSentAt = time.Now()
		}
	}
	w.noteCall(call)
	fault := cmp.Or(w.takePlannedFault(call), w.quotaFault(call))
	if fault == nil {
		fault = w.drawFault(random, call)
	}
	if fault != nil && fault.Effect == emulator.Delay && call.Write {
		w.noteDelay(fault.Delay)
	}
	switch {
	case fault == nil && call.Write:
		w.logLocked("cloud", "%s", what)
	case fault == nil:
	case fault.Error != nil:
		w.logLocked("cloud", "%s: %s with %s", what, fault.Effect, fault.Error.Reason)
	case fault.Delay > 0:
		w.logLocked("cloud", "%s: %s by %v", what, fault.Effect, fault.Delay.Round(time.Millisecond))
	default:
		w.logLocked("cloud", "%s: %s", what, fault.Effect)
	}
	if fault != nil {
		w.count(string(fault.Effect))
	}
	return fault
}

// planWriteFault makes a fault strike the next writes to the resource that it names. Unlike an injected fault, it shows in the trace.
func (w *world) planWriteFault(fault emulator.Fault) (struck func() bool) {
	times := fault.Times
	w.locked(func() { w.plannedFault = &fault })
	return func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		return fault.Times < times
	}
}

func (w *world) takePlannedFault(call emulator.Call) *emulator.Fault {
	planned := w.plannedFault
	if planned == nil || planned.Times == 0 || !call.Write || call.Name != planned.Name {
		return nil
	}
	planned.Times--
	return new(*planned)
}

func (w *world) noteDelay(delay time.Duration) {
	w.delays[time.Now().Add(w.latencies.Call+delay).UnixNano()] = delay
	if arrival := time.Now().Add(delay + time.Second); arrival.After(w.lastArrival) {
		w.lastArrival = arrival
	}
}

// sendingTime returns when a write left the controller. The caller holds the lock.
func (w *world) sendingTime(write emulator.Write) time.Time {
	return write.Time.Add(-w.latencies.Call - w.delays[write.Time.UnixNano()])
}

func (w *world) drawFault(random *rand.Rand, call emulator.Call) *emulator.Fault {
	probability := w.faultRates.readFaults
	if call.Write {
		probability = w.faultRates.writeFaults
	}
	if len(w.faultRates.effects) == 0 || !chance(random, probability) {
		return nil
	}
	fault := &emulator.Fault{Effect: pick(random, w.faultRates.effects...)}
	switch fault.Effect {
	case emulator.Refuse:
		fault.Error = pick(random, unavailable, internalError, rateLimited, notReady, unknownReason)
	case emulator.FailOperation:
		fault.Error = pick(random, internalError, operationRateExceeded, notReady)
		if !call.Write {
			return nil
		}
	case emulator.LateVisibility:
		fault.Delay = upTo(random, time.Minute)
		if !call.Write {
			return nil
		}
	case emulator.PartialList:
		if !strings.HasSuffix(call.Method, ".list") {
			return nil
		}
	case emulator.Delay:
		fault.Delay = upTo(random, longestDelay)
	default:
	}
	return fault
}
