package fresh_test

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/support/fresh"
)

// lagging reads whatever version it is told to, and gives each write version 10.
type lagging struct {
	client.Client
	cached string
}

func (l *lagging) Get(_ context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	if l.cached == "" {
		return apierrors.NewNotFound(corev1.Resource("nodes"), key.Name)
	}
	object.SetResourceVersion(l.cached)
	return nil
}

func (*lagging) Update(_ context.Context, object client.Object, _ ...client.UpdateOption) error {
	object.SetResourceVersion("10")
	return nil
}

func TestGetReturnsTheNewerOfCacheAndOwnWrite(t *testing.T) {
	for cached, want := range map[string]string{"9": "10", "10": "10", "11": "11", "": ""} {
		c := fresh.NewClient[*corev1.Node](&lagging{cached: cached})
		written := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}}
		if err := c.Update(t.Context(), written); err != nil {
			t.Fatal(err)
		}
		written.ResourceVersion = "changed by the caller"
		var read corev1.Node
		err := c.Get(t.Context(), client.ObjectKey{Name: "n"}, &read)
		if read.ResourceVersion != want || apierrors.IsNotFound(err) != (cached == "") {
			t.Errorf("with %q cached: got %q, %v", cached, read.ResourceVersion, err)
		}
	}
}
