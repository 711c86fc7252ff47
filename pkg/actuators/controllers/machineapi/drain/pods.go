package drain

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Resource versions that a list can ask for. With any other, it gets that version or a later one.
const (
	anyVersion    = "0"
	latestVersion = ""
)

const (
	// On an unreachable Node, a pod counts as gone this long after the end of its grace period.
	unreachablePatience = 2 * time.Second
	// On any other, it counts as stuck after this long.
	stuckAfter = time.Minute
	// daemonSetMemory is how long a DaemonSet is taken to exist after a read. Every look at every Node meets the same few.
	daemonSetMemory = 5 * time.Second
)

// pods finds the pods that a drain has to remove. It chooses as kubectl drain does with --force, --ignore-daemonsets and
// --delete-emptydir-data. That package is not used, because it always lists from etcd and reads a DaemonSet for each pod.
type pods struct {
	reader     client.Reader
	daemonSets *cache.Expiring
}

func newPods(reader client.Reader) *pods {
	return &pods{reader: reader, daemonSets: cache.NewExpiring()}
}

func (p *pods) toRemove(ctx context.Context, node *corev1.Node, version string) (*corev1.PodList, error) {
	var list corev1.PodList
	err := p.reader.List(ctx, &list, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: version}},
		client.MatchingFields{"spec.nodeName": node.Name})
	if err != nil {
		return nil, fmt.Errorf("listing its pods: %w", err)
	}
	all := list.Items
	list.Items = nil
	for _, pod := range all {
		_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
		if mirror || isUnreachable(node) && overdueBy(pod, unreachablePatience) {
			continue
		}
		if daemon, err := p.isDaemon(ctx, pod); err != nil {
			return nil, err
		} else if !daemon {
			list.Items = append(list.Items, pod)
		}
	}
	return &list, nil
}

// isDaemon reports whether the pod runs for a DaemonSet that exists, which would only put it back.
func (p *pods) isDaemon(ctx context.Context, pod corev1.Pod) (bool, error) {
	owner := metav1.GetControllerOfNoCopy(&pod)
	if owner == nil || owner.Kind != "DaemonSet" || owner.APIVersion != appsv1.SchemeGroupVersion.String() || isFinished(pod) {
		return false, nil
	}
	key := client.ObjectKey{Namespace: pod.Namespace, Name: owner.Name}
	if _, known := p.daemonSets.Get(key); known {
		return true, nil
	}
	err := p.reader.Get(ctx, key, &appsv1.DaemonSet{})
	if client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("reading DaemonSet %s: %w", key, err)
	}
	if err == nil {
		p.daemonSets.Set(key, nil, daemonSetMemory)
	}
	return err == nil, nil
}

func isFinished(pod corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// isStopping reports whether the pod has been told to stop, and is not stuck.
func isStopping(pod corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && !overdueBy(pod, stuckAfter)
}

// overdueBy reports whether the pod's grace period ended at least that long ago. Its deletion timestamp is that end.
func overdueBy(pod corev1.Pod, delay time.Duration) bool {
	return pod.DeletionTimestamp != nil && time.Since(pod.DeletionTimestamp.Time) >= delay
}
