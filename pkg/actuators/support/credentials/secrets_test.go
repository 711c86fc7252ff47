package credentials_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/emulator/emulatortest"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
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
	store := credentials.NewUnwatched(t.Context(), api, nil)
	read := func(user string) string {
		data, err := store.Value(t.Context(), key, "v", user, func() { wakes++ })
		if condition.AsProblem(err) != nil {
			return "missing"
		}
		return string(data)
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

func TestAReadDuringWhichTheSecretChangedIsNotCached(t *testing.T) {
	api := &server{version: "1"}
	store := credentials.NewUnwatched(t.Context(), api, nil)
	api.midRead = func() {
		api.version, api.midRead = "2", nil
		store.Changed(key, "2")
	}
	for _, want := range []string{"1", "2"} {
		if data, err := store.Value(t.Context(), key, "v", "a", func() {}); err != nil || string(data) != want {
			t.Errorf("got %q, %v; want %q", data, err, want)
		}
	}
}

// A controller's wake function may take a lock that it also holds when it releases a Secret.
func TestAWakeFunctionMayCallTheSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := credentials.NewUnwatched(t.Context(), &server{version: "1"}, nil)
		wakes := 0
		if _, err := store.Value(t.Context(), key, "v", "a", func() { wakes++; store.Release("a") }); err != nil {
			t.Fatal(err)
		}
		store.Changed(key, "2")
		store.Changed(key, "3")
		if wakes != 1 {
			t.Errorf("got %d wakes, want one before the release and none after", wakes)
		}
	})
}

func TestANewKeyReachesAClientWithoutAnotherCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		google := emulatortest.New(t, emulator.Config{})
		secret := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name},
			Data:       map[string][]byte{credentials.Key: google.Key("old-project")},
		}
		api := fake.NewFakeClient(secret)
		clients := cloud.NewClients(t.Context(), cloud.Config{ComputeEndpoint: google.URL, Transport: google.Transport()})
		store := credentials.NewUnwatched(t.Context(), api, clients)
		signedIn, err := store.Client(t.Context(), key, "a", func() {})
		if err != nil {
			t.Fatal(err)
		}

		secret.Data[credentials.Key] = google.Key("new-project")
		if err := api.Update(t.Context(), secret); err != nil {
			t.Fatal(err)
		}
		store.Changed(key, secret.ResourceVersion)
		synctest.Wait()
		if project := signedIn.Project(); project != "new-project" {
			t.Errorf("the client still has the key of %s", project)
		}
	})
}

func TestKubectlsCopyOfTheDataIsNotCached(t *testing.T) {
	meta := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		ResourceVersion: "7", Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: `{"data":{}}`},
	}}
	if _, err := credentials.StripMetadata(meta); err != nil || meta.Annotations != nil || meta.ResourceVersion != "7" {
		t.Errorf("got %+v, %v", meta, err)
	}
}

func TestTheLastClientOutlivesItsSecretWhileThatIsHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		google := emulatortest.New(t, emulator.Config{})
		secret := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name},
			Data:       map[string][]byte{credentials.Key: google.Key("project")},
		}
		api := fake.NewFakeClient(secret)
		clients := cloud.NewClients(t.Context(), cloud.Config{ComputeEndpoint: google.URL, Transport: google.Transport()})
		store := credentials.NewUnwatched(t.Context(), api, clients)
		signedIn, err := store.Client(t.Context(), key, "a", func() {})
		if err = errors.Join(err, api.Delete(t.Context(), secret)); err != nil {
			t.Fatal(err)
		}
		store.Changed(key, "")
		synctest.Wait()

		if _, err := store.Client(t.Context(), key, "a", func() {}); condition.AsProblem(err) == nil {
			t.Errorf("Client returned %v", err)
		}
		if last, err := store.LastClient(t.Context(), key, "a", func() {}); last != signedIn {
			t.Errorf("LastClient returned another client, or %v", err)
		}
		store.Release("a")
		if _, err := store.LastClient(t.Context(), key, "a", func() {}); condition.AsProblem(err) == nil {
			t.Errorf("after the release, LastClient returned %v", err)
		}
	})
}
