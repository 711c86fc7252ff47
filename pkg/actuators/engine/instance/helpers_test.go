package instance_test

//go:generate go tool mockgen -destination mocks_test.go -package instance_test . Companions

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/golang/mock/gomock"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/emulator/emulatortest"
	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/translate"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

const (
	project   = "test-project"
	zone      = "us-central1-a"
	joinToken = "join-token-that-must-stay-secret"
)

// fixture runs an Engine against the emulator on a virtual clock. It reconciles a machine only when that is woken,
// so a lost wake-up fails the test.
type fixture struct {
	*testing.T
	engine  *instance.Engine
	google  *emulatortest.Cloud
	kube    client.Client
	secrets *credentials.Source
	queue   chan *machine
	// resolveErr is what the resolver of companions returns.
	resolveErr error
	// panicAfter makes the job that next calls that method panic, once Google has carried the call out.
	panicAfter atomic.Pointer[string]

	mu  sync.Mutex
	log []string
}

// machine plays the part of a Kubernetes object and its controller.
type machine struct {
	machines.Description
	fixture *fixture
	deleted bool
	saveErr error
	saves   int
	// deleteErr is the answer to each request to delete the Machine. deletions has the times of those that succeeded.
	deleteErr error
	deletions []time.Time

	// These describe the reconciles so far.
	status  instance.Status
	err     error
	reasons []condition.Reason
	events  []string
}

func withFixture(t *testing.T, test func(*fixture)) { withFacts(t, emulator.Facts{}, test) }

func withFacts(t *testing.T, facts emulator.Facts, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{T: t, kube: fake.NewFakeClient(), queue: make(chan *machine, 1000)}
		latencies := emulator.Latencies{Boot: 20 * time.Second, Delete: 20 * time.Second}
		f.google = emulatortest.New(t, emulator.Config{Latencies: latencies, Facts: facts})
		ctx := klog.NewContext(t.Context(), funcr.New(func(_, line string) {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.log = append(f.log, line)
		}, funcr.Options{}))

		companions := NewMockCompanions(gomock.NewController(t))
		companions.EXPECT().Resolve(gomock.Any(), gomock.Any(), gomock.Any()).AnyTimes().DoAndReturn(f.resolve)
		companions.EXPECT().ResolvePolicies(gomock.Any(), gomock.Any(), gomock.Any()).AnyTimes().DoAndReturn(f.resolve)
		companions.EXPECT().Review(gomock.Any(), gomock.Any(), gomock.Any()).AnyTimes()
		companions.EXPECT().Forget(gomock.Any()).AnyTimes()
		clients := cloud.NewClients(ctx, cloud.Config{ComputeEndpoint: f.google.URL, Transport: f.google.Transport(), OnCall: f.onCall})
		f.secrets = credentials.NewUnwatched(ctx, f.kube, clients)
		f.engine = instance.New(ctx, instance.Config{Secrets: f.secrets, Companions: companions})
		f.setSecret("credentials", credentials.Key, f.google.Key(project))
		f.setSecret("user-data", "userData", []byte(joinToken))
		test(f)
	})
}

// resolve finds the resource policies that the cloud has, and waits for one that is named "missing".
func (f *fixture) resolve(_ context.Context, _ machines.Ref, spec *gcpprovider.Spec) (found translate.References, _ error) {
	for _, policy := range f.google.ResourcePolicies(project) {
		switch {
		case !slices.Contains(spec.ResourcePolicies, policy.Name):
		case policy.GroupPlacementPolicy != nil:
			found.InstancePolicies = append(found.InstancePolicies, policy.SelfLink)
		default:
			found.DiskPolicies = append(found.DiskPolicies, policy.SelfLink)
		}
	}
	if slices.Contains(spec.ResourcePolicies, "missing") {
		return found, condition.Problemf(condition.ReasonCompanionNotFound, "There is no such policy.")
	}
	return found, f.resolveErr
}

func (f *fixture) onCall(call cloud.CallResult) {
	if method := f.panicAfter.Load(); method != nil && *method == call.Method {
		f.panicAfter.Store(nil)
		panic("a bug")
	}
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) setSecret(name, key string, value []byte) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "own", Name: name}}
	_, err := controllerutil.CreateOrUpdate(f.Context(), f.kube, secret, func() error {
		secret.Data = map[string][]byte{key: value}
		return nil
	})
	f.must(err)
	f.secrets.Changed(client.ObjectKeyFromObject(secret), secret.ResourceVersion)
}

// create adds a machine, whose first reconcile comes with the next run.
func (f *fixture) create(name string) *machine {
	spec, findings := gcpprovider.Parse([]byte(`{"zone": "us-central1-a", "region": "us-central1", "machineType": "e2-small",
		"disks": [{"boot": true, "autoDelete": true, "image": "os"}], "networkInterfaces": [{"network": "n", "subnetwork": "s"}],
		"credentialsSecret": {"name": "credentials"}, "userDataSecret": {"name": "user-data"}}`), nil)
	m := &machine{fixture: f, Description: machines.Description{
		Key: machines.Key{Kind: "Machine", Namespace: "own", Name: name}, VMName: name, ClusterID: "c", Created: time.Now(),
		Spec: spec, Findings: findings, UserDataKey: "userData",
	}}
	m.wake()
	return m
}

func (f *fixture) createRunning(name string) *machine {
	f.Helper()
	m := f.create(name)
	f.run(time.Minute)
	m.require(instance.Exists, condition.ReasonRunning)
	return m
}

// run reconciles the machines that are woken, for that long.
func (f *fixture) run(duration time.Duration) {
	for end := time.After(duration); ; {
		select {
		case m := <-f.queue:
			m.reconcile()
		case <-end:
			return
		}
	}
}

func (f *fixture) writes(method string) (count int) {
	for _, write := range f.google.Writes(project) {
		if write.Method == method {
			count++
		}
	}
	return count
}

// takeLog returns the lines that were logged since the last call.
func (f *fixture) takeLog() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	lines := f.log
	f.log = nil
	return lines
}

func (m *machine) wake() { m.fixture.queue <- m }

func (m *machine) delete() {
	m.deleted = true
	m.wake()
}

func (m *machine) save(_ context.Context, record string) error {
	if m.saveErr == nil && record != m.Record {
		m.saves++
		m.Record, m.ResourceVersion = record, strconv.Itoa(m.saves)
		m.wake()
	}
	return m.saveErr
}

// deleteMachine leaves the object as it is, like a GCEMachine while Cluster API drains its Node.
func (m *machine) deleteMachine(context.Context, string) error {
	if m.deleteErr == nil {
		m.deletions = append(m.deletions, time.Now())
	}
	return m.deleteErr
}

func (m *machine) reconcile() {
	ctx, step := m.fixture.Context(), m.fixture.engine.Ensure
	if m.deleted {
		step = m.fixture.engine.Delete
	}
	unclaimed := func(context.Context, string) (bool, error) { return false, nil }
	hooks := instance.Hooks{Wake: m.wake, Save: m.save, Claimed: unclaimed, DeleteMachine: m.deleteMachine}
	hooks.Announce = func(reason, message string) { m.events = append(m.events, reason+": "+message) }
	m.status, m.err = step(ctx, &instance.Machine{Description: new(m.Description), Hooks: hooks})
	m.ProviderID = cmp.Or(m.status.ProviderID, m.ProviderID)
	if m.status.Record != "" {
		m.err = m.save(ctx, m.status.Record)
	}
	m.reasons = append(m.reasons, m.ready().Reason)
}

func (m *machine) ready() condition.Condition {
	index := slices.IndexFunc(m.status.Conditions, func(c condition.Condition) bool { return c.Type == condition.InstanceReady })
	if index < 0 {
		return condition.Condition{}
	}
	return m.status.Conditions[index]
}

// require checks the last reconcile's outcome, and the reason and parts of the message of InstanceReady.
func (m *machine) require(outcome instance.Outcome, reason condition.Reason, parts ...string) {
	m.fixture.Helper()
	ready := m.ready()
	missing := slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(ready.Message, part) })
	if m.err != nil || m.status.Outcome != outcome || ready.Reason != reason || missing {
		m.fixture.Fatalf("%s: got outcome %d, %+v, error %v; want outcome %d, reason %q, %q",
			m.Name, m.status.Outcome, ready, m.err, outcome, reason, parts)
	}
}
