// Package machineset lets the cluster autoscaler scale MachineSets from zero, by
// annotating each with the capacity that its Machines will have.
package machineset

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/capacity"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

const controllerName = "machineset-capacity"

// Options are the controller's dependencies.
type Options struct {
	Pool    *cloud.Clients
	Secrets *credentials.Source
	// Workers is how many MachineSets are handled at once; 1 if zero.
	Workers int
}

// Add adds the controller to mgr. Its calls to Google end with ctx.
func Add(ctx context.Context, mgr manager.Manager, options Options) error {
	r := &reconciler{
		Options:  options,
		lifetime: ctx,
		client:   mgr.GetClient(),
		events:   mgr.GetEventRecorderFor(controllerName), //nolint:staticcheck // OpenShift's stock role allows only core events.
		sets:     map[types.NamespacedName]*memory{},
	}
	return builder.ControllerManagedBy(mgr).
		Named(controllerName).
		For(&machinev1.MachineSet{}).
		WatchesRawSource(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			r.enqueue = queue.Add // sources start before the workers do
			return nil
		})).
		WithOptions(controller.Options{MaxConcurrentReconciles: options.Workers}).
		Complete(r)
}

type reconciler struct {
	Options
	lifetime context.Context
	client   client.Client
	events   record.EventRecorder
	enqueue  func(reconcile.Request)

	mu   sync.Mutex
	sets map[types.NamespacedName]*memory
}

// memory is what is kept of one MachineSet between passes. Only its worker touches it.
type memory struct {
	uid    types.UID
	lookup *lookup
	// reported stands for the last event, so that a lasting problem is told once.
	reported report
}

type report struct {
	reason   string
	question question
	// message is set if it is ours. Google's may differ on each try.
	message string
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	set := &machinev1.MachineSet{}
	err := r.client.Get(ctx, request.NamespacedName, set)
	if client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	if err != nil || !set.DeletionTimestamp.IsZero() {
		r.forget(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	known := r.remember(set)
	wake := func() { r.enqueue(request) }

	spec, faults := readTemplate(set)
	if len(faults) > 0 {
		r.Secrets.Release(secretUser(request.NamespacedName))
		message := "The capacity annotations stay as they are until the template is mended: " + faults.String()
		r.tellOnce(set, known, report{reason: reasonInvalidTemplate, message: message}, message)
		return reconcile.Result{}, nil
	}
	q, keyJSON, err := r.questionFor(ctx, set, spec, wake)
	if err != nil {
		r.tellOnce(set, known, report{reason: reasonCapacityUnknown, message: err.Error()}, "Waiting for credentials: "+err.Error())
		return reconcile.Result{RequeueAfter: longestRetry}, nil
	}

	switch last := known.lookup; {
	case last == nil || last.question != q:
		if last != nil {
			last.cancel()
		}
		known.lookup = startLookup(r.lifetime, r.Pool, q, keyJSON, 0, wake)
	case last.finished() && !time.Now().Before(last.expires):
		known.lookup = startLookup(r.lifetime, r.Pool, q, keyJSON, last.failures, wake)
	}
	answer := known.lookup
	if !answer.finished() {
		return reconcile.Result{}, nil
	}
	recheck := reconcile.Result{RequeueAfter: max(time.Until(answer.expires), time.Millisecond)}
	if answer.problem != nil {
		r.tellOnce(set, known, report{reason: answer.problem.reason, question: q}, answer.problem.message)
		return recheck, nil
	}
	known.reported = report{}
	if err := r.annotate(ctx, set, withCapacity(set, spec, answer.hardware)); err != nil {
		return reconcile.Result{}, err
	}
	return recheck, nil
}

// readTemplate returns only the faults in what capacity depends on. The rest are
// for the Machines to report.
func readTemplate(set *machinev1.MachineSet) (*gcpprovider.Spec, gcpprovider.Findings) {
	var raw []byte
	if value := set.Spec.Template.Spec.ProviderSpec.Value; value != nil {
		raw = value.Raw
	}
	spec, findings := gcpprovider.Parse(raw, set.Spec.Template.Annotations)
	return spec, slices.DeleteFunc(findings.Errors(), func(f gcpprovider.Finding) bool {
		return spec != nil && !slices.Contains([]string{"machineType", "zone", "projectID", "credentialsSecret.name"}, f.Path)
	})
}

func secretUser(key types.NamespacedName) string { return "MachineSet/" + key.String() }

func (r *reconciler) questionFor(ctx context.Context, set *machinev1.MachineSet, spec *gcpprovider.Spec, wake func()) (question, []byte, error) {
	q := question{project: spec.ProjectID, zone: spec.Zone, machineType: spec.MachineType, image: capacity.SizingImage(spec)}
	user := secretUser(client.ObjectKeyFromObject(set))
	if spec.CredentialsSecret == nil {
		r.Secrets.Release(user)
		return q, nil, nil
	}
	key := types.NamespacedName{Namespace: set.Namespace, Name: spec.CredentialsSecret.Name}
	data, err := r.Secrets.Data(ctx, key, user, wake)
	if err != nil {
		return q, nil, fmt.Errorf("cannot read Secret %s: %w", key, err)
	}
	keyJSON := data[credentials.Key]
	if len(keyJSON) == 0 {
		return q, nil, fmt.Errorf("add the key %s to Secret %s", credentials.Key, key)
	}
	q.client, q.credentials = key.String(), sha256.Sum256(keyJSON)
	return q, keyJSON, nil
}

func (r *reconciler) annotate(ctx context.Context, set *machinev1.MachineSet, annotations map[string]string) error {
	if maps.Equal(annotations, set.Annotations) {
		return nil
	}
	// The lock keeps a label that the user has just added from being lost.
	patch := client.MergeFromWithOptions(set.DeepCopy(), client.MergeFromWithOptimisticLock{})
	set.Annotations = annotations
	// After a conflict the newer version is on its way, and brings another pass.
	if err := r.client.Patch(ctx, set, patch); !apierrors.IsConflict(err) {
		return client.IgnoreNotFound(err)
	}
	return nil
}

func (r *reconciler) tellOnce(set *machinev1.MachineSet, known *memory, about report, message string) {
	if known.reported != about {
		known.reported = about
		r.events.Event(set, corev1.EventTypeWarning, about.reason, message)
	}
}

func (r *reconciler) remember(set *machinev1.MachineSet) *memory {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := client.ObjectKeyFromObject(set)
	if r.sets[key] == nil {
		r.sets[key] = &memory{}
	}
	known := r.sets[key]
	if known.uid != set.UID {
		known.uid, known.reported = set.UID, report{}
	}
	return known
}

func (r *reconciler) forget(key types.NamespacedName) {
	r.Secrets.Release(secretUser(key))
	r.mu.Lock()
	defer r.mu.Unlock()
	if known := r.sets[key]; known != nil && known.lookup != nil {
		known.lookup.cancel()
	}
	delete(r.sets, key)
}
