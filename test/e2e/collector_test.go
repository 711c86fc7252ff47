package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestSandboxCollectsGarbage(t *testing.T) {
	t.Parallel()
	p := env.EmptyProject(t)
	create := func(name string, owners ...*corev1.ConfigMap) *corev1.ConfigMap {
		object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: name}}
		for _, owner := range owners {
			object.OwnerReferences = append(object.OwnerReferences, metav1.OwnerReference{
				APIVersion: "v1", Kind: "ConfigMap", Name: owner.Name, UID: owner.UID, BlockOwnerDeletion: new(true),
			})
		}
		p.Create(object)
		return object
	}

	first, second := create("first"), create("second")
	child, shared := create("child", first), create("shared", first, second)
	grandchild := create("grandchild", child)
	p.Delete(first)
	p.AwaitGone(child, grandchild)
	p.Await(shared, "one owner left", func() bool { return len(shared.OwnerReferences) == 1 })

	p.Must(p.Client.Delete(t.Context(), second, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	p.AwaitGone(second)
	p.Await(shared, "no owner left", func() bool { return len(shared.OwnerReferences) == 0 })

	slow := create("slow", shared)
	p.Edit(slow, func() { slow.Finalizers = []string{"example.com/slow"} })
	p.Must(p.Client.Delete(t.Context(), shared, client.PropagationPolicy(metav1.DeletePropagationForeground)))
	p.Await(slow, "deletion", func() bool { return slow.DeletionTimestamp != nil })
	p.Must(p.Get(shared))
	p.Edit(slow, func() { slow.Finalizers = nil })
	p.AwaitGone(slow, shared)

	namespace, content := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: p.Namespace}}, create("content")
	p.Delete(namespace)
	p.AwaitGone(content, namespace)
}
