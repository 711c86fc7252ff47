package simulation

import (
	"testing"
	"time"

	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

func (w *world) holderOf(address string) (name string) {
	w.locked(func() { name = w.addressStates[address].claimedBy })
	return name
}

// giveUpWithAddress returns a machine that had claimed the first address, and has given up in a stockout that is now over.
func (w *world) giveUpWithAddress() *trackedMachine {
	w.t.Helper()
	endStockout := w.inject(usualTypeStockout)
	m := w.create("quitter", with(func(wanted *machineManifest) { wanted.onStockout, wanted.address = "Fail", addressNames[0] }))
	w.await("its claim", func() bool { return w.holderOf(addressNames[0]) == m.name })
	w.awaitFailed(m)
	w.await("the release of its claim", func() bool { return w.holderOf(addressNames[0]) == "" })
	endStockout()
	return m
}

var withFirstAddress = with(func(wanted *machineManifest) { wanted.address = addressNames[0] })

func TestAMachineThatGaveUpLeavesItsAddressToAnother(t *testing.T) {
	onBothAPIs(t, setup{addresses: true}, func(w *world) {
		w.giveUpWithAddress()
		w.awaitRunning(w.create("heir", withFirstAddress))
	})
}

func TestAGCEMachineThatTriesAgainClaimsAgain(t *testing.T) {
	t.Parallel()
	for name, revive := range map[string]func(*world, *trackedMachine){
		"edit": func(w *world, m *trackedMachine) {
			w.edit(m, func(wanted *machineManifest) { wanted.onStockout = "Wait" })
		},
		"restart": func(w *world, _ *trackedMachine) { w.crash(); w.start() },
	} {
		t.Run(name, func(t *testing.T) {
			script(t, setup{api: clusterAPI{}, addresses: true}, func(w *world) {
				quitter := w.giveUpWithAddress()
				heir := w.create("heir", withFirstAddress)
				ip := w.awaitRunning(heir).ExternalIP
				revive(w, quitter)
				w.awaitReason(quitter, condition.ReasonAddressUnavailable, "GCEMachine/heir")
				w.delete(heir)
				w.check(w.awaitRunning(quitter).ExternalIP == ip && w.holderOf(addressNames[0]) == quitter.name,
					"the address is claimed by %q", w.holderOf(addressNames[0]))
			})
		})
	}
}

func TestAGCEMachineThatGivesUpAgainReleasesAgain(t *testing.T) {
	script(t, setup{api: clusterAPI{}, addresses: true}, func(w *world) {
		quitter := w.giveUpWithAddress()
		w.inject(usualTypeStockout)
		sent := w.calls("instances.insert")
		w.crash()
		w.start()
		w.awaitCalls("instances.insert", sent+1)
		w.awaitFailed(quitter)
		w.check(w.within(time.Second, func() bool { return w.holderOf(addressNames[0]) == "" }), "it keeps its claim")
	})
}
