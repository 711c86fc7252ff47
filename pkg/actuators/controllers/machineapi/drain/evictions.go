package drain

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	policyclient "k8s.io/client-go/kubernetes/typed/policy/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

// An Evictor sends one eviction.
type Evictor func(ctx context.Context, eviction *policyv1.Eviction) error

// NewEvictor returns an Evictor that never repeats a request. client-go would obey a disruption budget's Retry-After, and
// so hold a worker for 100 seconds.
func NewEvictor(config *rest.Config, httpClient *http.Client) (Evictor, error) {
	policy, err := policyclient.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, eviction *policyv1.Eviction) error {
		return policy.RESTClient().Post().AbsPath("/api/v1").Namespace(eviction.Namespace).Resource("pods").Name(eviction.Name).
			SubResource("eviction").MaxRetries(0).Body(eviction).Do(ctx).Error()
	}, nil
}

// unreachableGrace is the grace period, in seconds, for a pod whose kubelet is silent.
const unreachableGrace = 1

// podState says why a pod is still on its Node.
type podState struct {
	// name is namespace/name.
	name string
	kind stateKind
	// cause is the budget that holds the pod, the error of its eviction, or the finalizers that it is stuck on.
	cause string
	// accepted is set if the API server has just accepted its eviction.
	accepted bool
}

// The kinds are in the order in which a message names them.
type stateKind int

const (
	held stateKind = iota
	failed
	stuck
	stopping
	// inClosingNamespace is for a pod that cannot be evicted, because it is about to be deleted with its namespace.
	inClosingNamespace
	// pending is for a pod whose eviction is not due, or met a passing error.
	pending
)

func (s podState) refused() bool { return s.kind == held || s.kind == failed }

func (s podState) blocked() bool { return s.refused() || s.kind == stuck }

// mustStay reports whether the pod has not been told to stop, and nothing has shown that it may be.
func (s podState) mustStay() bool { return !s.accepted && s.kind != stopping && s.kind != stuck }

// evictAll evicts, all at once, the pods that are due and not yet stopping. It returns the state of each pod.
func evictAll(ctx context.Context, evict Evictor, pods []corev1.Pod, unreachable bool, due func(corev1.Pod) bool) []podState {
	states := make([]podState, len(pods))
	var requests sync.WaitGroup
	for i, pod := range pods {
		state := &states[i]
		state.name, state.kind = pod.Namespace+"/"+pod.Name, pending
		switch {
		case isStopping(pod):
			state.kind = stopping
			// A second eviction shortens a grace period that nobody is using.
			if unreachable && ptr.Deref(pod.DeletionGracePeriodSeconds, 0) > unreachableGrace {
				requests.Go(func() { _ = evict(ctx, evictionOf(pod, unreachable)) }) // If it fails, the next look tries again.
			}
		case pod.DeletionTimestamp != nil:
			state.kind, state.cause = stuck, strings.Join(pod.Finalizers, ", ")
		case due(pod):
			requests.Go(func() { state.note(pod, evict(ctx, evictionOf(pod, unreachable))) })
		}
	}
	requests.Wait()
	return states
}

// dryRun returns the state of each pod, with the answer that its eviction would get. It evicts none.
func dryRun(ctx context.Context, evict Evictor, pods []corev1.Pod) []podState {
	ask := func(ctx context.Context, eviction *policyv1.Eviction) error {
		eviction.DeleteOptions.DryRun = []string{metav1.DryRunAll}
		return evict(ctx, eviction)
	}
	states := evictAll(ctx, ask, pods, false, func(corev1.Pod) bool { return true })
	for i := range states {
		if states[i].accepted {
			states[i].kind = pending
		}
	}
	return states
}

func evictionOf(pod corev1.Pod, unreachable bool) *policyv1.Eviction {
	// The list may be old, and a StatefulSet's next pod has the same name on another Node.
	options := &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
	if unreachable {
		options.GracePeriodSeconds = new(int64(unreachableGrace))
	}
	return &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, DeleteOptions: options}
}

// note records the answer to the pod's eviction.
func (s *podState) note(pod corev1.Pod, err error) {
	budget, hasBudget := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause)
	_, overloaded := apierrors.SuggestsClientDelay(err)
	switch {
	case err == nil:
		s.kind, s.accepted = stopping, true
	case hasBudget:
		// The rest of the message has counts, which would change the condition all the time.
		s.kind, s.cause = held, pod.Namespace+"/"+cmp.Or(condition.BudgetIn(budget.Message), "(unnamed)")
	case apierrors.IsNotFound(err), apierrors.IsConflict(err), overloaded && apierrors.IsTooManyRequests(err):
		// The pod has gone or been replaced, or the API server is busy. The next look settles it.
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		s.kind = inClosingNamespace
	default:
		s.kind, s.cause = failed, err.Error()
	}
}
