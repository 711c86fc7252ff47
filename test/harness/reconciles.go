package harness

import (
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
	byController := map[string][]client.Object{}
	for _, object := range objects {
		name := p.controllerOf(object)
		byController[name] = append(byController[name], object)
	}
	for range reconcileRounds {
		for controller, objects := range byController {
			p.reconcileOnce("controller="+controller, objects)
		}
	}
	for _, object := range objects {
		p.Must(p.Get(object))
	}
}

func (p *Project) reconcileOnce(controllerLabel string, objects []client.Object) {
	p.T.Helper()
	// Until the workers have started, one reconcile could stand for both an object's first sight and its change.
	p.AwaitMetric(1, "controller_runtime_max_concurrent_reconciles", controllerLabel)
	before := p.Metric(reconcileCounter, controllerLabel)
	for _, object := range objects {
		touch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"%d"}}}`, TouchAnnotation, time.Now().UnixNano())
		p.Must(p.Client.Patch(p.Context(), object, client.RawPatch(types.MergePatchType, touch)))
	}
	p.AwaitMetric(before+len(objects), reconcileCounter, controllerLabel)
	p.Eventually("the work queue to empty", func() error {
		left := p.Metric("workqueue_depth", controllerLabel) + p.Metric("controller_runtime_active_workers", controllerLabel)
		if left > 0 {
			return fmt.Errorf("%d objects are queued or being reconciled", left)
		}
		return nil
	})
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
