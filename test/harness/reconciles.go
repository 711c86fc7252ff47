package harness

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A test cannot show that nothing happens by sleeping, because on busy cores the controller may not run meanwhile.
// It first waits for one of the signs in this file, which show that the controller has had its chance, and then looks.

// TouchAnnotation is what Reconcile changes. It means nothing to the controller.
const TouchAnnotation = "example.com/touched"

const reconcileCounter = "controller_runtime_reconcile_total"

// reconcileRounds is more than one because a write can take several reconciles: one starts a read in the background,
// the next saves the intent, and the last sends the request.
const reconcileRounds = 4

// Reconcile makes p.Controller reconcile the objects several times, and returns when it has finished.
// It changes TouchAnnotation on each object, and leaves the object's latest state in it.
func (p *Project) Reconcile(objects ...client.Object) {
	p.T.Helper()
	counts := p.countByController(objects)
	// The reconciles that follow a start must not be taken for those of a change.
	latest := p.awaitReconciles(counts)
	for range reconcileRounds {
		wanted := map[string]int{}
		for controller, count := range counts {
			before, err := latest.sum(reconcileCounter, controller)
			p.Must(err)
			wanted[controller] = before + count
		}
		touch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"%d"}}}`, TouchAnnotation, time.Now().UnixNano())
		for _, object := range objects {
			p.Must(p.Client.Patch(p.Context(), object, client.RawPatch(types.MergePatchType, touch)))
		}
		latest = p.awaitReconciles(wanted)
	}
	for _, object := range objects {
		p.Must(p.Get(object))
	}
}

// AwaitFirstReconcile waits until a p.Controller that has just started has reconciled the objects, which it does not change.
func (p *Project) AwaitFirstReconcile(objects ...client.Object) {
	p.T.Helper()
	p.awaitReconciles(p.countByController(objects))
}

// awaitReconciles waits until each controller has made that many reconciles in all, and is idle.
func (p *Project) awaitReconciles(wanted map[string]int) (latest scrape) {
	p.T.Helper()
	p.Eventually("reconciles", func() error {
		latest = p.scrape()
		for controller, count := range wanted {
			queued, queueErr := latest.sum("workqueue_depth", controller)
			active, activeErr := latest.sum("controller_runtime_active_workers", controller)
			if err := errors.Join(queueErr, activeErr, latest.atLeast(count, reconcileCounter, controller)); err != nil {
				return err
			}
			if queued+active > 0 {
				return fmt.Errorf("%s has %d objects in its queue and %d on its workers", controller, queued, active)
			}
		}
		return nil
	})
	return latest
}

// countByController counts the objects by the label that their controller has in the metrics.
func (p *Project) countByController(objects []client.Object) map[string]int {
	p.T.Helper()
	counts := map[string]int{}
	for _, object := range objects {
		counts["controller="+p.controllerOf(object)]++
	}
	return counts
}

// controllerOf returns the name that the object's controller has in the metrics.
func (p *Project) controllerOf(object client.Object) string {
	p.T.Helper()
	kind, err := p.Client.GroupVersionKindFor(object)
	p.Must(err)
	switch kind.Kind {
	case "Machine":
		return "machine-controller"
	case "MachineSet":
		return "machineset-capacity"
	}
	return strings.ToLower(kind.Kind)
}

// AwaitCalls waits until the cloud has had count more calls of a method in the project.
func (p *Project) AwaitCalls(method string, count int) {
	p.T.Helper()
	before := p.Cloud.Calls(p.ID)[method]
	p.Eventually(fmt.Sprintf("%d more calls of %s", count, method), func() error {
		if got := p.Cloud.Calls(p.ID)[method] - before; got < count {
			return fmt.Errorf("there were %d", got)
		}
		return nil
	})
}

// AwaitInventory waits until p.Controller has had the answers to two more lists of VMs. The first may have begun before the call.
func (p *Project) AwaitInventory() {
	p.T.Helper()
	const calls, lists = "gce_actuator_cloud_calls_total", "method=instances.list"
	p.AwaitMetric(0, calls)
	p.AwaitMetric(p.Metric(calls, lists)+2, calls, lists)
}
