package instance_test

//go:generate go tool mockgen -destination mocks_test.go -package instance_test . Secrets,Companions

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
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/emulator/emulatortest"
	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

const joinToken = "join-token-that-must-stay-secret"

// lifeCycle is a Manager between mocks of the cluster and an emulated cloud.
type lifeCycle struct {
	*testing.T
	*instance.Manager
	google     *emulatortest.Cloud
	secrets    *MockSecrets
	companions *MockCompanions
	subject    *instance.Subject
}

func withLifeCycle(t *testing.T, test func(*lifeCycle)) {
	synctest.Test(t, func(t *testing.T) {
		mocks := gomock.NewController(t)
		l := &lifeCycle{T: t, google: emulatortest.New(t, emulator.Config{}), secrets: NewMockSecrets(mocks), companions: NewMockCompanions(mocks)}
		pool := cloud.NewPool(t.Context(), cloud.Config{ComputeEndpoint: l.google.URL, Transport: l.google.Transport()})
		l.Manager = instance.NewManager(t.Context(), instance.Config{Pool: pool, Secrets: l.secrets, Companions: l.companions})

		spec, findings := gcpprovider.Parse([]byte(`{"zone": "us-central1-a", "region": "us-central1", "machineType": "e2-small",
			"disks": [{"boot": true, "autoDelete": true, "image": "os"}], "networkInterfaces": [{"network": "n", "subnetwork": "s"}],
			"credentialsSecret": {"name": "credentials"}, "userDataSecret": {"name": "user-data"}}`))
		saves := 0
		l.subject = &instance.Subject{
			Key: instance.Key{Kind: "Machine", Namespace: "own", Name: "m"}, VMName: "m", ClusterID: "c", Created: time.Now(),
			Spec: spec, Findings: findings, UserDataKey: "userData", Wake: func() {},
			Save: func(_ context.Context, record string) error {
				saves++
				l.subject.Record, l.subject.ResourceVersion = record, strconv.Itoa(saves)
				return nil
			},
		}
		test(l)
	})
}

func (l *lifeCycle) expectSecret(name string) *gomock.Call {
	return l.secrets.EXPECT().Data(gomock.Any(), types.NamespacedName{Namespace: "own", Name: name}, gomock.Any(), gomock.Any()).AnyTimes()
}

func (l *lifeCycle) provideSecrets() {
	l.expectSecret("credentials").Return(map[string][]byte{instance.CredentialsKey: l.google.Key("test-project")}, nil)
	l.expectSecret("user-data").Return(map[string][]byte{"userData": []byte(joinToken)}, nil)
}

func (l *lifeCycle) expectResolve() *gomock.Call {
	return l.companions.EXPECT().Resolve(gomock.Any(), gomock.Any(), l.subject.Spec, l.subject.Options).MinTimes(1)
}

// settle makes passes for longer than anything takes, and returns the last one's result.
func (l *lifeCycle) settle() (status instance.Status, err error) {
	for range 10 {
		subject := *l.subject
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
		var holder string
		l.expectSecret("credentials").DoAndReturn(func(_ context.Context, key types.NamespacedName, user string, _ func()) (map[string][]byte, error) {
			holder = user
			return nil, apierrors.NewNotFound(corev1.Resource("secrets"), key.Name)
		})
		status, err := l.settle()
		if err != nil || status.Phase != instance.Pending || !strings.Contains(status.Conditions[0].Message, `"own/credentials"`) {
			l.Errorf("got %+v, %v", status, err)
		}
		l.secrets.EXPECT().Release(holder)
		l.secrets.EXPECT().Release(gomock.Not(holder)).AnyTimes()
		l.Forget(l.subject.Key)
	})
}

func TestACompanionsWaitIsPassedOnAndNothingIsSent(t *testing.T) {
	withLifeCycle(t, func(l *lifeCycle) {
		l.provideSecrets()
		l.expectResolve().Return(instance.Attachments{}, &instance.Problem{Reason: instance.ReasonAddressUnavailable, Message: "none left"})
		if status, err := l.settle(); err != nil || status.Conditions[0].Reason != instance.ReasonAddressUnavailable {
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
		if message := status.Conditions[0].Message; err != nil || status.Phase != instance.Failed ||
			strings.Contains(message, joinToken) || !strings.Contains(message, "resource.metadata.items[0].value") {
			l.Errorf("got %+v, %v", status, err)
		}
	})
}

// A record can be edited like any annotation.
func TestARecordThatCannotBeTrustedStopsEverything(t *testing.T) {
	const good = `{"v":1,"namespace":"own","name":"m","project":"p","zone":"us-central1-a","vm":"m","token":"0123456789abcdef","state":"built"}`
	if _, err := instance.ParseRecord(good); err != nil {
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
			if live.Conditions[0].Reason != instance.ReasonRecordUnreadable || deleted.Phase != instance.Deleting || l.google.Calls("").Total() > 0 {
				l.Errorf("%s: got %+v, then %+v", l.subject.Record, live, deleted)
			}
		})
	}
}
