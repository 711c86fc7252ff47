package budget

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gceactuator/gce-actuator/test/harness"
)

// counter sums those of the controller's metrics whose name and labels match.
func counter(p *harness.Project, pattern string) (sum int) {
	response, err := http.Get(p.Controller.MetricsURL)
	p.Must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	p.Must(err)
	for _, match := range regexp.MustCompile(`(?m)^`+pattern+`.*} (\d+)$`).FindAllSubmatch(text, -1) {
		count, err := strconv.Atoi(string(match[1]))
		p.Must(err)
		sum += count
	}
	return sum
}

func TestWritesToTheAPIServer(t *testing.T) {
	t.Parallel()
	const size = 10
	p := harness.Start(t, harness.Options{NoPeers: true}).Project(t)
	// Events are POSTs, and are sent when the recorder gets to them.
	writes := func() int { return counter(p, `rest_client_requests_total{code="200".*method="(?:PUT|PATCH)"`) }
	passes := func() int { return counter(p, `controller_runtime_reconcile_total{controller="machine-controller"`) }
	awaitPasses := func(count int) {
		p.Eventually("a pass over every Machine", func() error {
			if got := passes(); got < count {
				return fmt.Errorf("%d passes of %d", got, count)
			}
			return nil
		})
	}

	machines := make([]*machinev1.Machine, size)
	for i := range machines {
		machines[i] = p.Machine(fmt.Sprint("worker-", i))
		p.Create(machines[i])
	}
	for _, machine := range machines {
		p.AwaitPhase(machine, machinev1.PhaseProvisioned)
	}
	if writes() < size {
		t.Fatalf("the metric shows %d writes, so it does not count them", writes())
	}
	// Finalizer, phase, record, providerID, phase.
	atMost(t, "writes to create", writes(), 5*size)

	p.Restart()
	awaitPasses(size)
	before := passes()
	for _, machine := range machines {
		p.Edit(machine, func() { metav1.SetMetaDataAnnotation(&machine.ObjectMeta, "example.com/touched", "true") })
	}
	awaitPasses(before + size)
	atMost(t, "writes after a restart and a touch", writes(), 0)

	for _, machine := range machines {
		p.Delete(machine)
	}
	for _, machine := range machines {
		p.AwaitGone(machine)
	}
	// Phase, Drained, finalizer. On a busy machine, some deletions last long enough to get a condition.
	atMost(t, "writes to delete", writes(), 4*size-1)
}
