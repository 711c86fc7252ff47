package budget

import (
	"fmt"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/test/harness"
)

func TestWritesToTheAPIServer(t *testing.T) {
	t.Parallel()
	const size = 10
	p := harness.Start(t, harness.Options{NoPeers: true}).Project(t)
	// Events are POSTs, and are sent when the recorder gets to them.
	writes := func() int {
		const requests = "rest_client_requests_total"
		return p.Metric(requests, "code=200", "method=PUT") + p.Metric(requests, "code=200", "method=PATCH")
	}

	machines := make([]*machinev1.Machine, size)
	objects := make([]client.Object, size)
	for i := range machines {
		machines[i] = p.Machine(fmt.Sprint("worker-", i))
		objects[i] = machines[i]
	}
	p.Create(objects...)
	for _, machine := range machines {
		p.AwaitPhase(machine, machinev1.PhaseProvisioned)
	}
	if writes() < size {
		t.Fatalf("the metric shows %d writes, so it does not count them", writes())
	}
	// The five writes are the finalizer, the first phase, the record, the providerID and the second phase.
	atMost(t, "writes to create", writes(), 5*size)

	p.Restart()
	p.AwaitInventory()
	p.Reconcile(objects...)
	atMost(t, "writes after a restart and a touch", writes(), 0)

	p.Delete(objects...)
	p.AwaitGone(objects...)
	// The three writes are the phase, the condition Drained and the finalizer.
	// On busy cores, some deletions last long enough to get a condition.
	atMost(t, "writes to delete", writes(), 4*size-1)
}
