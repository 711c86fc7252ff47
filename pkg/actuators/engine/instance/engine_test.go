package instance_test

//go:generate go tool mockgen -destination mocks_test.go -package instance_test . Companions

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang/mock/gomock"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/emulator/emulatortest"
	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/translate"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

const joinToken = "join-token-that-must-stay-secret"

// lifeCycle is a Engine between mocks of the cluster and an emulated cloud.
type lifeCycle struct {
	*testing.T
	*instance.Engine
	google     *emulatortest.Cloud
	secrets    client.Client
	source     *credentials.Source
	companions *MockCompanions
	subject    *instance.Machine
}

func withLifeCycle(t *testing.T, test func(*lifeCycle)) {
	synctest.Test(t, func(t *testing.T) {
		mocks := gomock.NewController(t)
		l := &lifeCycle{T: t, google: emulatortest.New(t, emulator.Config{}), secrets: fake.NewFakeClient(), companions: NewMockCompanions(mocks)}
		pool := cloud.NewClients(t.Context(), cloud.Config{ComputeEndpoint: l.google.URL, Transport: l.google.Transport()})
		l.source = credentials.NewUnwatched(t.Context(), l.secrets, pool)
		l.Engine = instance.New(t.Context(), instance.Config{Secrets: l.source, Companions: l.companions})

		spec, findings := gcpprovider.Parse([]byte(`{"zone": "us-central1-a", "region": "us-central1", "machineType": "e2-small",
			"disks": [{"boot": true, "autoDelete": true, "image": "os"}], "networkInterfaces": [{"network": "n", "subnetwork": "s"}],
			"credentialsSecret": {"name": "credentials"}, "userDataSecret": {"name": "user-data"}}`), nil)
		saves := 0
		l.subject = &instance.Machine{Description: &machines.Description{
			Key: machines.Key{Kind: "Machine", Namespace: "own", Name: "m"}, VMName: "m", ClusterID: "c", Created: time.Now(),
			Spec: spec, Findings: findings, UserDataKey: "userData",
		}, Hooks: instance.Hooks{
			Wake: func() {},
			Save: func(_ context.Context, record string) error {
				saves++
				l.subject.Record, l.subject.ResourceVersion = record, strconv.Itoa(saves)
				return nil
			},
		}}
		test(l)
	})
}

func (l *lifeCycle) provideSecrets() {
	for name, data := range map[string]map[string][]byte{
		"credentials": {credentials.Key: l.google.Key("test-project")},
		"user-data":   {"userData": []byte(joinToken)},
	} {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "own", Name: name}, Data: data}
		if err := l.secrets.Create(l.Context(), secret); err != nil {
			l.Fatal(err)
		}
	}
}

func (l *lifeCycle) expectResolve() *gomock.Call {
	return l.companions.EXPECT().Resolve(gomock.Any(), gomock.Any(), l.subject.Spec).MinTimes(1)
}

// settle makes passes for longer than anything takes, and returns the last one's result.
func (l *lifeCycle) settle() (status instance.Status, err error) {
	for range 10 {
		description := *l.subject.Description
		subject := instance.Machine{Description: &description, Hooks: l.subject.Hooks}
		status, err = l.Ensure(l.Context(), &subject)
		time.Sleep(time.Second)
	}
	return status, err
}

func (l *lifeCycle) requireNoInsert() {
	if calls := l.google.Calls(""); calls["instances.insert"] > 0 {
		l.Errorf("calls: %v", calls)
	}
}

func TestAMissingSecretIsNamedAndReleasedWithItsObject(t *testing.T) {
	withLifeCycle(t, func(l *lifeCycle) {
		wakes := 0
		l.subject.Wake = func() { wakes++ }
		status, err := l.settle()
		if err != nil || status.Outcome != instance.Pending || !strings.Contains(status.Conditions[0].Message, `"own/credentials"`) {
			l.Errorf("got %+v, %v", status, err)
		}
		l.Forget(l.subject.Key)
		l.source.Changed(types.NamespacedName{Namespace: "own", Name: "credentials"}, "1")
		if wakes > 0 {
			l.Error("a forgotten machine still holds its Secret")
		}
	})
}

func TestACompanionsWaitIsPassedOnAndNothingIsSent(t *testing.T) {
	withLifeCycle(t, func(l *lifeCycle) {
		l.provideSecrets()
		l.expectResolve().Return(translate.References{}, &condition.Problem{Reason: condition.ReasonAddressUnavailable, Message: "none left"})
		if status, err := l.settle(); err != nil || status.Conditions[0].Reason != condition.ReasonAddressUnavailable {
			l.Errorf("got %+v, %v", status, err)
		}
		l.requireNoInsert()
	})
}

func TestNothingIsSentUnlessTheRecordWasSaved(t *testing.T) {
	withLifeCycle(t, func(l *lifeCycle) {
		l.provideSecrets()
		l.expectResolve()
		conflict := errors.New("conflict")
		l.subject.Save = func(context.Context, string) error { return conflict }
		if _, err := l.settle(); !errors.Is(err, conflict) {
			l.Errorf("got %v", err)
		}
		l.requireNoInsert()
	})
}

func TestUserDataThatGoogleQuotesIsWithheld(t *testing.T) {
	withLifeCycle(t, func(l *lifeCycle) {
		l.provideSecrets()
		l.expectResolve()
		l.google.Inject(emulator.Fault{Match: emulator.Match{Method: "instances.insert"}, Effect: emulator.Refuse, Error: &emulator.Error{
			Status: 400, Reason: "invalid", Message: "Invalid value for field 'resource.metadata.items[0].value': '" + joinToken + "'. Too large.",
		}})
		status, err := l.settle()
		if message := status.Conditions[0].Message; err != nil || status.Outcome != instance.Failed ||
			strings.Contains(message, joinToken) || !strings.Contains(message, "resource.metadata.items[0].value") {
			l.Errorf("got %+v, %v", status, err)
		}
	})
}

// A record can be edited like any annotation.
func TestARecordThatCannotBeTrustedStopsEverything(t *testing.T) {
	const good = `{"v":1,"namespace":"own","name":"m","project":"p","zone":"us-central1-a","vm":"m","token":"0123456789abcdef","state":"built"}`
	if _, err := records.ParseInstance(good); err != nil {
		t.Fatal(err)
	}
	for old, damaged := range map[string]string{
		`"v":1`: `"v":2`, `"vm":"m"`: `"vm":"../../other"`, `"p"`: `"p/zones/z"`, `"built"`: `"odd"`, `0123`: ``, `}`: ``,
		`"state"`: `"managed":{"targetPools":["a/b"]},"state"`,
	} {
		withLifeCycle(t, func(l *lifeCycle) {
			l.subject.Record = strings.Replace(good, old, damaged, 1)
			live, _ := l.settle()
			deleted, _ := l.Delete(l.Context(), l.subject)
			if live.Conditions[0].Reason != condition.ReasonRecordUnreadable || deleted.Outcome != instance.Deleting || l.google.Calls("").Total() > 0 {
				l.Errorf("%s: got %+v, then %+v", l.subject.Record, live, deleted)
			}
		})
	}
}
