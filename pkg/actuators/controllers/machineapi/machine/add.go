// Package machine is the actuator for OpenShift's Machine API. machine-api-operator's controller owns the phases and
// the hooks. This package translates between its Actuator interface and the instance engine.
package machine

import (
	"context"
	"fmt"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/openshift/api/features"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/component-base/featuregate"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/async"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/fresh"
)

const providerIDIndex = "gce-actuator.providerID"

// Options configure the Machine controller.
type Options struct {
	Instances *instance.Engine
	// Gate must know the feature MachineAPIMigration.
	Gate    featuregate.MutableFeatureGate
	Workers int
}

// Add adds machine-api-operator's Machine controller, with this actuator, to mgr. No Machine's deletion ends until
// a drain controller has been added too.
func Add(ctx context.Context, mgr manager.Manager, options Options) (*ForDrain, error) {
	// A scheme is not safe for concurrent writes, so it is changed only if it must be.
	if scheme := mgr.GetScheme(); !scheme.Recognizes(configv1.GroupVersion.WithKind("Infrastructure")) {
		if err := configv1.Install(scheme); err != nil {
			return nil, err
		}
	}
	err := mgr.GetFieldIndexer().IndexField(ctx, &machinev1.Machine{}, providerIDIndex, func(object client.Object) []string {
		if machine, ok := object.(*machinev1.Machine); ok && machine.Spec.ProviderID != nil {
			return []string{*machine.Spec.ProviderID}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("indexing Machines: %w", err)
	}

	counters, err := findFailureCounters()
	if err != nil {
		return nil, err
	}
	a := &actuator{
		instances:       options.Instances,
		client:          fresh.NewClient[*machinev1.Machine](mgr.GetClient()),
		uncached:        mgr.GetAPIReader(),
		events:          mgr.GetEventRecorderFor("gcpcontroller"), // The stock role may write only core events.
		migration:       options.Gate.Enabled(featuregate.Feature(features.FeatureGateMachineAPIMigration)),
		infrastructure:  &infrastructure{reader: mgr.GetAPIReader()},
		failureCounters: counters,
		results:         results{latest: map[types.NamespacedName]*result{}},
	}
	informer, err := mgr.GetCache().GetInformer(ctx, &machinev1.Machine{})
	if err != nil {
		return nil, fmt.Errorf("watching Machines: %w", err)
	}
	if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    a.onChange,
		UpdateFunc: func(_, object any) { a.onChange(object) },
		DeleteFunc: func(object any) {
			// If the watch missed the deletion, the last state is unknown, and the sweep for orphans is left to find the VM.
			if machine, ok := object.(*machinev1.Machine); ok {
				a.reportLeftVM(machine)
			}
		},
	}); err != nil {
		return nil, fmt.Errorf("watching Machines: %w", err)
	}

	return &ForDrain{a}, addLibrary(mgr, a, options.Gate, controller.Options{
		MaxConcurrentReconciles: options.Workers,
		RateLimiter:             async.QuickRetries(),
		NewQueue:                a.queue.create,
	})
}

// onChange runs on the informer, for what cannot wait until the Machine's turn in the queue.
func (a *actuator) onChange(object any) {
	machine, ok := object.(*machinev1.Machine)
	if !ok {
		return
	}
	name := client.ObjectKeyFromObject(machine)
	switch {
	case a.handedOver(machine):
		// The reconcile stops the rest of the Machine's work.
		a.instances.CancelUnsentInsert(keyOf(name))
		a.queue.wake(name, topPriority)
	case machine.DeletionTimestamp != nil:
		a.instances.CancelUnsentInsert(keyOf(name))
	case len(machine.Finalizers) == 0:
		a.queue.wake(name, newPriority)
	case machine.Spec.ProviderID != nil || failed(machine):
	default:
		a.queue.wake(name, topPriority)
	}
}

func keyOf(name types.NamespacedName) machines.Key {
	return machines.Key{Kind: machines.KindMachine, Namespace: name.Namespace, Name: name.Name}
}
