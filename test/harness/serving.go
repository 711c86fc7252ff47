package harness

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// NodeExtremes are the least number of Nodes that were Ready and not cordoned, and the greatest number that existed.
type NodeExtremes struct{ FewestServing, Most int }

// WatchNodes follows every change of the Nodes that have those labels. The function that it returns ends the watch, once that
// has shown the present state.
func WatchNodes(ctx context.Context, kube client.WithWatch, labels client.MatchingLabels) (func() (NodeExtremes, error), error) {
	var list corev1.NodeList
	if err := kube.List(ctx, &list, labels); err != nil {
		return nil, err
	}
	since := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.ResourceVersion}}
	stream, err := kube.Watch(ctx, &corev1.NodeList{}, labels, since)
	if err != nil {
		return nil, err
	}
	tally := &nodeTally{serving: map[string]bool{}}
	for i := range list.Items {
		tally.note(watch.Added, &list.Items[i])
	}
	tally.NodeExtremes = NodeExtremes{tally.count, len(tally.serving)}

	until, ended := make(chan string), make(chan error, 1)
	go func() {
		defer stream.Stop()
		ended <- tally.follow(stream, until)
	}()
	return func() (NodeExtremes, error) {
		if err := kube.List(ctx, &list, labels); err != nil {
			return NodeExtremes{}, err
		}
		newest := "1"
		for _, node := range list.Items {
			if before(newest, node.ResourceVersion) {
				newest = node.ResourceVersion
			}
		}
		var err error
		select {
		case until <- newest:
			err = <-ended
		case err = <-ended:
		}
		return tally.NodeExtremes, err
	}, nil
}

type nodeTally struct {
	NodeExtremes
	serving map[string]bool
	count   int
	version string
}

func (t *nodeTally) follow(stream watch.Interface, until <-chan string) error {
	for end := ""; end == "" || before(t.version, end); {
		select {
		case end = <-until:
		case event, open := <-stream.ResultChan():
			node, ok := event.Object.(*corev1.Node)
			if !open {
				return errors.New("the watch of Nodes has ended")
			} else if !ok {
				return fmt.Errorf("the watch of Nodes has failed: %v", event.Object)
			}
			t.note(event.Type, node)
		}
	}
	return nil
}

func (t *nodeTally) note(change watch.EventType, node *corev1.Node) {
	if t.serving[node.Name] {
		t.count--
	}
	delete(t.serving, node.Name)
	if change != watch.Deleted {
		if t.serving[node.Name] = isServing(node); t.serving[node.Name] {
			t.count++
		}
	}
	if t.version == "" || before(t.version, node.ResourceVersion) {
		t.version = node.ResourceVersion
	}
	t.FewestServing, t.Most = min(t.FewestServing, t.count), max(t.Most, len(t.serving))
}

func isServing(node *corev1.Node) bool {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status == corev1.ConditionTrue && !node.Spec.Unschedulable
		}
	}
	return false
}

func before(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order < 0
}
