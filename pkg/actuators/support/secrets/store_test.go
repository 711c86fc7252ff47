package secrets_test

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/support/secrets"
)

var key = types.NamespacedName{Namespace: "ns", Name: "s"}

// server holds one Secret, whose data is its version.
type server struct {
	client.Reader
	version string
	reads   int
	// midRead runs after the Secret has been read and before the reply is returned.
	midRead func()
}

func (s *server) Get(_ context.Context, name client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	s.reads++
	secret, ok := object.(*corev1.Secret)
	if !ok || s.version == "" {
		return apierrors.NewNotFound(corev1.Resource("secrets"), name.Name)
	}
	secret.ResourceVersion, secret.Data = s.version, map[string][]byte{"v": []byte(s.version)}
	if s.midRead != nil {
		s.midRead()
	}
	return nil
}

func TestASecretIsReadOncePerChangeAndWakesItsUsers(t *testing.T) {
	api, wakes := &server{}, 0
	store := secrets.NewUnwatched(api)
	read := func(user string) string {
		data, err := store.Data(t.Context(), key, user, func() { wakes++ })
		if apierrors.IsNotFound(err) {
			return "missing"
		}
		return string(data["v"])
	}
	for step, version := range []string{"1", "2", ""} {
		before := read("a") + read("b")
		api.version = version
		store.Changed(key, version)
		if after := read("a") + read("b"); after == before || wakes != 2*(step+1) || api.reads != step+2 {
			t.Fatalf("version %q: read %q after %q, with %d wakes and %d reads", version, after, before, wakes, api.reads)
		}
		store.Changed(key, version)
	}

	store.Release("a")
	store.Release("b")
	if reads := api.reads; read("a") == "" || api.reads != reads+1 {
		t.Error("a Secret without users stayed in memory")
	}
}

func TestAReadThatAChangeOvertakesIsNotKept(t *testing.T) {
	api := &server{version: "1"}
	store := secrets.NewUnwatched(api)
	api.midRead = func() {
		api.version, api.midRead = "2", nil
		store.Changed(key, "2")
	}
	for _, want := range []string{"1", "2"} {
		if data, err := store.Data(t.Context(), key, "a", func() {}); err != nil || string(data["v"]) != want {
			t.Errorf("got %q, %v; want %q", data["v"], err, want)
		}
	}
}

func TestKubectlsCopyOfTheDataIsNotCached(t *testing.T) {
	meta := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		ResourceVersion: "7", Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: `{"data":{}}`},
	}}
	if _, err := secrets.StripMetadata(meta); err != nil || meta.Annotations != nil || meta.ResourceVersion != "7" {
		t.Errorf("got %+v, %v", meta, err)
	}
}
