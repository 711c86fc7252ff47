package catalogue_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/emulator/emulatortest"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/catalogue"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

const project = "test-project"

var (
	object = types.NamespacedName{Namespace: "ns", Name: "object"}
	small  = catalogue.HardwareQuery{MachineType: "n2-standard-2", Zones: "us-central1-a"}
)

// controller stands for a controller with one object. It calls Get again only when it is woken.
type controller[Q catalogue.Query[A], A any] struct {
	*testing.T
	google  *emulatortest.Cloud
	api     client.Client
	secrets *credentials.Source
	lookups *catalogue.Lookups[Q, A]
	woken   chan struct{}
	request catalogue.Request[Q]
}

type hardwareController = controller[catalogue.HardwareQuery, catalogue.Hardware]

func withController[Q catalogue.Query[A], A any](t *testing.T, query Q, test func(*controller[Q, A])) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		c := &controller[Q, A]{
			T: t, google: emulatortest.New(t, emulator.Config{}), api: fake.NewFakeClient(),
			woken: make(chan struct{}, 100), request: catalogue.Request[Q]{Query: query, Secret: "key"},
		}
		clients := cloud.NewClients(ctx, cloud.Config{ComputeEndpoint: c.google.URL, Transport: c.google.Transport()})
		c.secrets = credentials.NewUnwatched(ctx, c.api, clients)
		c.lookups = catalogue.New[Q, A](ctx, "Kind", c.secrets, func(types.NamespacedName) { c.woken <- struct{}{} })
		c.createSecret("key")
		test(c)
	})
}

func (c *controller[Q, A]) createSecret(name string) {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: object.Namespace, Name: name},
		Data:       map[string][]byte{credentials.Key: c.google.Key(project)},
	}
	if err := c.api.Create(c.Context(), secret); err != nil {
		c.Fatal(err)
	}
	c.secrets.Changed(client.ObjectKeyFromObject(secret), secret.ResourceVersion)
}

// runFor reconciles once and then on each wake-up, and returns the last answer.
func (c *controller[Q, A]) runFor(duration time.Duration) *catalogue.Answer[A] {
	c.Helper()
	end := time.After(duration)
	for {
		answer, err := c.lookups.Get(c.Context(), object, c.request)
		if err != nil {
			c.Fatal(err)
		}
		select {
		case <-c.woken:
		case <-end:
			if answer == nil {
				c.Fatalf("no answer after %s", duration)
			}
			return answer
		}
	}
}

func TestARegionIsReadTwiceADay(t *testing.T) {
	withController(t, catalogue.Region("us-central1"), func(c *controller[catalogue.Region, []string]) {
		answer := c.runFor(25 * time.Hour)
		if calls := c.google.Calls(project); !slices.Contains(answer.Value, "us-central1-a") || calls["regions.get"] != 3 {
			c.Errorf("got %+v after the calls %v", answer, calls)
		}
	})
}

func TestEachFailureHasItsReasonAndIsRetried(t *testing.T) {
	for _, test := range []struct {
		google    emulator.Error
		reason    condition.Reason
		transient bool
		endsAfter time.Duration
	}{
		{emulator.Error{Status: 404, Reason: "notFound"}, condition.ReasonRequestRefused, false, 10 * time.Minute},
		{emulator.Error{Status: 403, Reason: "forbidden"}, condition.ReasonPermissionDenied, false, time.Minute},
		{emulator.Error{Status: 403, Reason: "accessNotConfigured"}, condition.ReasonAPIDisabled, false, time.Minute},
		{emulator.Error{Status: 403, Reason: "rateLimitExceeded"}, condition.ReasonThrottled, true, time.Minute},
		{emulator.Error{Status: 403, Reason: "quotaExceeded"}, condition.ReasonQuotaExceeded, true, time.Minute},
		{emulator.Error{Status: 503, Reason: "backendError"}, condition.ReasonCloudUnavailable, true, time.Minute},
	} {
		withController(t, small, func(c *hardwareController) {
			fault := c.google.Inject(emulator.Fault{Effect: emulator.Refuse, Error: &test.google})
			answer := c.runFor(5 * time.Minute)
			if answer.Problem == nil || answer.Problem.Reason != test.reason || answer.Transient() != test.transient {
				c.Errorf("%s: got %+v, want %s", test.google.Reason, answer, test.reason)
			}
			if calls := c.google.Calls(project).Total(); calls > 15 || test.reason == condition.ReasonRequestRefused && calls != 1 {
				c.Errorf("%s: %d calls in five minutes", test.google.Reason, calls)
			}
			c.google.Clear(fault)
			if answer := c.runFor(test.endsAfter + time.Second); answer.Problem != nil {
				c.Errorf("%s: after the fault, got %v", test.google.Reason, answer.Problem)
			}
		})
	}
}

func TestANewSecretEndsTheWaitAtOnce(t *testing.T) {
	withController(t, small, func(c *hardwareController) {
		c.request.Secret = "late"
		if answer := c.runFor(time.Hour); answer.Problem == nil || answer.Problem.Reason != condition.ReasonSecretMissing {
			c.Fatalf("got %+v", answer)
		}
		c.createSecret("late")
		if answer := c.runFor(time.Millisecond); answer.Problem != nil {
			c.Errorf("got %v", answer.Problem)
		}
	})
}

func TestAChangedRequestNeverGetsTheOldAnswer(t *testing.T) {
	withController(t, small, func(c *hardwareController) {
		c.runFor(time.Second)
		c.request.Query = catalogue.HardwareQuery{MachineType: "n2-standard-8", Zones: "us-central1-z us-central1-a"}
		if answer, err := c.lookups.Get(c.Context(), object, c.request); answer != nil || err != nil {
			c.Errorf("before the look-up, got %+v, %v", answer, err)
		}
		if answer := c.runFor(time.Second); answer.Problem != nil || answer.Value.MachineType.GuestCpus != 8 {
			c.Errorf("got %+v, want the type from the second zone", answer)
		}
	})
}

func TestAnUnreadableImageDelaysOnlyItsSize(t *testing.T) {
	query := small
	query.Image = gcpprovider.Image{Project: "windows-cloud", Name: "windows-2022-core", Family: true}
	withController(t, query, func(c *hardwareController) {
		outage := c.google.Inject(emulator.Outage(emulator.Match{Method: "images.*"}))
		if answer := c.runFor(time.Minute); answer.Value.MachineType == nil || answer.Value.ImageGB != 0 {
			c.Errorf("during the outage, got %+v", answer)
		}
		c.google.Clear(outage)
		if answer := c.runFor(time.Minute); answer.Value.ImageGB == 0 {
			c.Errorf("after the outage, got %+v", answer)
		}
	})
}

func TestAForgottenObjectIsNotWoken(t *testing.T) {
	withController(t, small, func(c *hardwareController) {
		c.runFor(time.Second)
		c.lookups.Forget(object)
		c.secrets.Changed(types.NamespacedName{Namespace: object.Namespace, Name: "key"}, "another version")
		time.Sleep(24 * time.Hour)
		if wakes := len(c.woken); wakes > 0 {
			c.Errorf("it was woken %d times", wakes)
		}
	})
}
