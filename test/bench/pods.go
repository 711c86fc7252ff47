package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	podsPerNode = 3
	podStopTime = 10 * time.Second
	// heldNodes is the number of Machines, beside the measured ones, whose drain a disruption budget blocks. They come first.
	heldNodes = 2
	// otherPodsPerNode is how densely the pods of the rest of the cluster are packed.
	otherPodsPerNode = 50

	podsPath   = "/api/v1/namespaces/" + namespace + "/pods"
	budgetPath = "/apis/policy/v1/namespaces/" + namespace + "/poddisruptionbudgets"
)

func (r *run) createPod(ctx context.Context, path, name, app, node string) error {
	const pod = `{"metadata":{"name":%q,"labels":{"app":%q}},"spec":{"nodeName":%q,
"containers":[{"name":"main","image":"none","lifecycle":{"preStop":{"sleep":{"seconds":%.0f}}}}]}}`
	return r.cluster.send(ctx, http.MethodPost, path, fmt.Sprintf(pod, name, app, node, podStopTime.Seconds()), nil)
}

// populate gives each Node its pods, puts those of the first Nodes under a budget, and fills the rest of the cluster.
var populate = &stage{"pods", func(ctx context.Context, r *run) (timing, error) {
	if err := r.sandbox.RunPods(namespace, func(string) bool { return true }); err != nil {
		return timing{}, err
	}
	err := r.post(ctx, [][2]string{
		{"/api/v1/namespaces", `{"metadata":{"name":"others"}}`},
		{budgetPath, `{"metadata":{"name":"held"},"spec":{"maxUnavailable":0,"selector":{"matchLabels":{"app":"held"}}}}`},
	})
	if err == nil {
		err = r.allowDisruptions(ctx, 0)
	}
	if err == nil {
		err = inParallel(ctx, r.objects*podsPerNode, func(ctx context.Context, i int) error {
			app := "free"
			if i/podsPerNode < heldNodes {
				app = "held"
			}
			return r.createPod(ctx, podsPath, fmt.Sprint("pod-", i), app, objectName(i/podsPerNode))
		})
	}
	if err == nil {
		err = inParallel(ctx, r.otherPods, func(ctx context.Context, i int) error {
			node := fmt.Sprint("other-", i/otherPodsPerNode)
			return r.createPod(ctx, "/api/v1/namespaces/others/pods", fmt.Sprint("pod-", i), "other", node)
		})
	}
	// A budget does not protect a pod that is still pending.
	for pending := 1; err == nil && pending > 0; {
		if err = sleep(ctx, time.Second); err == nil {
			pending, err = r.countPods(ctx, "?fieldSelector=status.phase%3DPending")
		}
	}
	return timing{}, err
}}

// allowDisruptions does what kube-controller-manager would, whose cache of every pod would distort the measurement.
func (r *run) allowDisruptions(ctx context.Context, count int32) error {
	var budget policyv1.PodDisruptionBudget
	if err := r.sandbox.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "held"}, &budget); err != nil {
		return err
	}
	const pods = heldNodes * podsPerNode
	budget.Status = policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: budget.Generation,
		ExpectedPods:       pods, CurrentHealthy: pods, DesiredHealthy: pods - count, DisruptionsAllowed: count,
	}
	return r.sandbox.Client.Status().Update(ctx, &budget)
}

func (r *run) countPods(ctx context.Context, query string) (int, error) {
	var list struct{ Items []struct{} }
	err := r.cluster.send(ctx, http.MethodGet, podsPath+query, "", &list)
	return len(list.Items), err
}

// drain deletes every Machine, and ends when only the held ones are left.
var drain = &stage{"drain", func(ctx context.Context, r *run) (timing, error) {
	start := time.Now()
	if err := inParallel(ctx, r.objects, r.deleteObject); err != nil {
		return timing{}, err
	}
	times, err := r.fleet.await(ctx, deleted, r.objects-heldNodes)
	if err != nil {
		return timing{}, err
	}
	// No other controller removes pods here, so one that is left was not drained.
	left, err := r.countPods(ctx, "")
	if err == nil && left != heldNodes*podsPerNode {
		err = fmt.Errorf("%d pods are left, and the budget protects %d", left, heldNodes*podsPerNode)
	}
	if err != nil {
		return timing{}, err
	}
	return timingOf(times, start), r.requireInCloud(ctx, heldNodes)
}}

// unblock lets the budget allow every eviction, and ends when the held Machines are gone too.
var unblock = &stage{"unblock", func(ctx context.Context, r *run) (timing, error) {
	start := time.Now()
	if err := r.allowDisruptions(ctx, heldNodes*podsPerNode); err != nil {
		return timing{}, err
	}
	times, err := r.fleet.await(ctx, deleted, r.objects)
	if err != nil {
		return timing{}, err
	}
	return timingOf(times[r.objects-heldNodes:], start), r.requireInCloud(ctx, 0)
}}
