package sandbox

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// podRunner simulates what kubelets report of pods. No container runs: a pod is ready as soon as it has a Node, and
// stops once its preStop hooks have slept.
type podRunner struct {
	client   kubernetes.Interface
	informer cache.SharedIndexInformer
	queue    workqueue.TypedDelayingInterface[string]
	nodeIsUp func(name string) bool
	// stopAt holds, by UID, when each terminating pod stops.
	stopAt sync.Map
}

// podRetry is the wait after an error, or for a Node that is down.
const podRetry = time.Second

// RunPods starts and stops the pods of a namespace, or with "" of all, that are bound to a Node that is up.
// A sandbox that is not Bare does so by itself.
func (s *Sandbox) RunPods(namespace string, nodeIsUp func(name string) bool) error {
	config := rest.CopyConfig(s.Config)
	config.ContentType = runtime.ContentTypeProtobuf
	clientset, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	r := &podRunner{
		client: clientset, informer: coreinformers.NewPodInformer(clientset, namespace, 0, nil),
		queue: workqueue.NewTypedDelayingQueue[string](), nodeIsUp: nodeIsUp,
	}
	enqueue := func(pod any) { r.queue.Add(cache.MetaObjectToName(pod.(*corev1.Pod)).String()) }
	handlers := cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, pod any) { enqueue(pod) }}
	if _, err := r.informer.AddEventHandler(handlers); err != nil {
		return err
	}
	s.Go(func(ctx context.Context) {
		defer r.queue.ShutDown()
		r.informer.RunWithContext(ctx)
	})
	for range 8 {
		s.Go(r.work)
	}
	return nil
}

func (r *podRunner) work(ctx context.Context) {
	for key, stopped := r.queue.Get(); !stopped; key, stopped = r.queue.Get() {
		if item, exists, _ := r.informer.GetStore().GetByKey(key); exists {
			wait, err := r.sync(ctx, item.(*corev1.Pod))
			// A conflict comes with a change, which queues the pod again.
			if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) && ctx.Err() == nil {
				klog.ErrorS(err, "Reporting a pod will be retried", "pod", key)
				wait = podRetry
			}
			if wait > 0 {
				r.queue.AddAfter(key, wait)
			}
		}
		r.queue.Done(key)
	}
}

// sync returns the time after which the pod needs another look, if it does.
func (r *podRunner) sync(ctx context.Context, pod *corev1.Pod) (time.Duration, error) {
	pods, terminating := r.client.CoreV1().Pods(pod.Namespace), pod.DeletionTimestamp != nil
	finished := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	switch {
	case pod.Spec.NodeName == "", !terminating && (finished || isReady(pod)):
		return 0, nil
	case terminating && ptr.Deref(pod.DeletionGracePeriodSeconds, 0) == 0:
		return 0, nil // It has stopped, and only a finalizer keeps it.
	case !r.nodeIsUp(pod.Spec.NodeName):
		return podRetry, nil
	case !terminating:
		_, err := pods.UpdateStatus(ctx, asRunning(pod), metav1.UpdateOptions{})
		return 0, err
	}
	stopAt, _ := r.stopAt.LoadOrStore(pod.UID, time.Now().Add(stopTime(pod)))
	if wait := time.Until(stopAt.(time.Time)); wait > 0 {
		return wait, nil
	}
	options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
	err := pods.Delete(ctx, pod.Name, options)
	if client.IgnoreNotFound(err) == nil {
		r.stopAt.Delete(pod.UID)
	}
	return 0, err
}

// stopTime is the longest sleep among the pod's preStop hooks, cut short by its grace period.
func stopTime(pod *corev1.Pod) time.Duration {
	var seconds int64
	for _, container := range pod.Spec.Containers {
		if hooks := container.Lifecycle; hooks != nil && hooks.PreStop != nil && hooks.PreStop.Sleep != nil {
			seconds = max(seconds, hooks.PreStop.Sleep.Seconds)
		}
	}
	return time.Duration(min(seconds, ptr.Deref(pod.DeletionGracePeriodSeconds, 0))) * time.Second
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// markPodsUnready does what kube-controller-manager does when it misses a Node's heartbeats, which the sandbox does not send.
func markPodsUnready(ctx context.Context, kube client.Client, node string) error {
	var pods corev1.PodList
	if err := kube.List(ctx, &pods, client.MatchingFields{"spec.nodeName": node}); err != nil {
		return err
	}
	unready := client.RawPatch(types.StrategicMergePatchType, []byte(`{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`))
	for _, pod := range pods.Items {
		if err := kube.Status().Patch(ctx, &pod, unready); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func asRunning(pod *corev1.Pod) *corev1.Pod {
	pod, now := pod.DeepCopy(), metav1.Now()
	status := &pod.Status
	status.Phase, status.StartTime, status.Conditions, status.ContainerStatuses = corev1.PodRunning, &now, nil, nil
	for _, met := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		status.Conditions = append(status.Conditions, corev1.PodCondition{Type: met, Status: corev1.ConditionTrue, LastTransitionTime: now})
	}
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, Ready: true, Started: new(true),
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
		})
	}
	return pod
}
