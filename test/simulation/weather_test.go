package simulation

import (
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

// weather is the passing trouble that any call may meet. Its zero value is none.
type weather struct {
	// The faults are probabilities per call.
	apiFaults, readFaults, writeFaults float64
	effects                            []emulator.Effect
	apiLatency, cacheLag               time.Duration
}

// randomWeather leaves some kinds of fault out, since the ever-present ones would hide the rest.
func randomWeather(random *rand.Rand) weather {
	drawn := weather{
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

func (w *world) setWeather(next weather) {
	w.locked(func() {
		w.weather = next
		w.note("weather", "API server faults %v, latency %v, cache lag %v; cloud faults %v on reads, %v on writes: %v",
			next.apiFaults, next.apiLatency, next.cacheLag, next.readFaults, next.writeFaults, next.effects)
	})
}

func (w *world) cacheLag(kind, name string) time.Duration {
	random := w.dice.roll("lag " + kind + name)
	w.mu.Lock()
	defer w.mu.Unlock()
	if chance(random, 0.25) {
		return upTo(random, 5*time.Millisecond+w.weather.cacheLag)
	}
	return upTo(random, 5*time.Millisecond)
}

// longestDelay is beyond the minute for which the controller awaits a reply, and within the five for
// which it reckons with a request.
const longestDelay = 3 * time.Minute

var (
	unavailable   = &emulator.Error{Status: http.StatusServiceUnavailable, Reason: "backendError"}
	internalError = &emulator.Error{Status: http.StatusInternalServerError, Reason: "internalError"}
	rateLimited   = emulator.Throttle(emulator.Match{}).Error
	notReady      = &emulator.Error{Status: http.StatusBadRequest, Reason: "resourceNotReady", Message: "The resource 'subnetworks/nodes' is not ready"}
	unheardOf     = &emulator.Error{Status: http.StatusBadRequest, Reason: "somethingNew"}
	tooOften      = &emulator.Error{Status: http.StatusForbidden, Reason: "rateLimitExceeded", Code: "RESOURCE_OPERATION_RATE_EXCEEDED"}
)

func (w *world) cloudFault(call emulator.Call) *emulator.Fault {
	what := call.Method
	if !strings.HasPrefix(call.Name, "operation-") {
		what += " " + call.Name
	}
	random := w.dice.roll(what + call.Zone)
	w.mu.Lock()
	defer w.mu.Unlock()
	fault := w.drawFault(random, call)
	switch {
	case fault == nil && call.Write:
		w.note("cloud", "%s", what)
	case fault == nil:
	case fault.Error != nil:
		w.note("cloud", "%s: %s with %s", what, fault.Effect, fault.Error.Reason)
	case fault.Delay > 0:
		w.note("cloud", "%s: %s by %v", what, fault.Effect, fault.Delay.Round(time.Millisecond))
	default:
		w.note("cloud", "%s: %s", what, fault.Effect)
	}
	if fault != nil {
		w.count(string(fault.Effect))
	}
	return fault
}

func (w *world) drawFault(random *rand.Rand, call emulator.Call) *emulator.Fault {
	probability := w.weather.readFaults
	if call.Write {
		probability = w.weather.writeFaults
	}
	if len(w.weather.effects) == 0 || !chance(random, probability) {
		return nil
	}
	fault := &emulator.Fault{Effect: pick(random, w.weather.effects...)}
	switch fault.Effect {
	case emulator.Refuse:
		fault.Error = pick(random, unavailable, internalError, rateLimited, notReady, unheardOf)
	case emulator.FailOperation:
		if fault.Error = pick(random, internalError, tooOften, notReady); !call.Write {
			return nil
		}
	case emulator.LateVisibility:
		if fault.Delay = upTo(random, time.Minute); !call.Write {
			return nil
		}
	case emulator.PartialList:
		if !strings.HasSuffix(call.Method, ".list") {
			return nil
		}
	case emulator.Delay:
		fault.Delay = upTo(random, longestDelay)
		if landing := time.Now().Add(fault.Delay + time.Second); call.Write && landing.After(w.lastLanding) {
			w.lastLanding = landing
		}
	default:
	}
	return fault
}
