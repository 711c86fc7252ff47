package machine_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	configv1 "github.com/openshift/api/config/v1"
	"github.com/openshift/api/features"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"k8s.io/component-base/featuregate"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache/informertest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/emulator/emulatortest"
	"github.com/gceactuator/gce-actuator/pkg/actuators/controllers/machineapi/drain"
	"github.com/gceactuator/gce-actuator/pkg/actuators/controllers/machineapi/machine"
	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance/instancetest"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

const (
	project = "test-project"
	zone    = "us-central1-a"
	spec    = `{"zone": "us-central1-a", "region": "us-central1", "machineType": "e2-small", "preemptible": true,
		"disks": [{"boot": true, "autoDelete": true, "image": "os"}], "networkInterfaces": [{"network": "n", "subnetwork": "s"}],
		"credentialsSecret": {"name": "credentials"}}`
)

var ash = client.ObjectKey{Namespace: "own", Name: "ash"}

// fixture holds the library's real Machine controller, with the actuator, and the drain. The tests call their Reconcile methods directly.
type fixture struct {
	*testing.T
	google          *emulatortest.Cloud
	kube            client.Client
	informers       *informertest.FakeInformers
	machines, drain reconcile.Reconciler
	events          *record.FakeRecorder

	// afterGet, if set, runs after each read by a controller, and gives that read's error.
	afterGet      func(client.Object) error
	statusPatches int
}

// fakeManager collects the controllers that are added to it, and starts none.
type fakeManager struct {
	manager.Manager
	client      client.Client
	cache       cache.Cache
	events      record.EventRecorder
	controllers []reconcile.Reconciler
}

func (m *fakeManager) GetClient() client.Client                        { return m.client }
func (m *fakeManager) GetAPIReader() client.Reader                     { return m.client }
func (m *fakeManager) GetScheme() *runtime.Scheme                      { return m.client.Scheme() }
func (m *fakeManager) GetCache() cache.Cache                           { return m.cache }
func (m *fakeManager) GetFieldIndexer() client.FieldIndexer            { return m.cache }
func (m *fakeManager) GetConfig() *rest.Config                         { return nil }
func (m *fakeManager) GetLogger() logr.Logger                          { return logr.Discard() }
func (m *fakeManager) GetEventRecorderFor(string) record.EventRecorder { return m.events }

func (m *fakeManager) GetControllerOptions() config.Controller {
	return config.Controller{SkipNameValidation: new(true)}
}

func (m *fakeManager) Add(runnable manager.Runnable) error {
	m.controllers = append(m.controllers, runnable.(reconcile.Reconciler))
	return nil
}

func withFixture(t *testing.T, test func(*fixture)) {
	klog.SetLogger(logr.Discard())
	synctest.Test(t, func(t *testing.T) {
		latencies := emulator.Latencies{Boot: 10 * time.Second, Delete: 10 * time.Second}
		f := &fixture{T: t, google: emulatortest.New(t, emulator.Config{Latencies: latencies})}
		scheme, kinds := runtime.NewScheme(), runtime.NewSchemeBuilder(corev1.AddToScheme, machinev1.Install, configv1.Install)
		f.must(kinds.AddToScheme(scheme))
		kube := fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(&machinev1.Machine{}).WithObjects(&corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: ash.Namespace, Name: "credentials"},
			Data:       map[string][]byte{credentials.Key: f.google.Key(project)},
		}).Build()
		f.kube, f.informers = kube, &informertest.FakeInformers{Scheme: scheme}

		clients := cloud.NewClients(t.Context(), cloud.Config{ComputeEndpoint: f.google.URL, Transport: f.google.Transport()})
		secrets := credentials.NewUnwatched(t.Context(), kube, clients)
		engine := instance.New(t.Context(), instance.Config{Secrets: secrets, Companions: instancetest.NoCompanions{}})
		gate, migration := featuregate.NewFeatureGate(), featuregate.Feature(features.FeatureGateMachineAPIMigration)
		f.must(gate.Add(map[featuregate.Feature]featuregate.FeatureSpec{migration: {Default: true}}))
		observed := interceptor.NewClient(kube, interceptor.Funcs{Get: f.get, SubResourcePatch: f.patch})
		f.events = record.NewFakeRecorder(1000)
		mgr := &fakeManager{cache: f.informers, client: observed, events: f.events}
		machines, err := machine.Add(t.Context(), mgr, machine.Options{Instances: engine, Gate: gate})
		f.must(err)
		if len(mgr.controllers) != 1 {
			t.Fatalf("got %d of the library's controllers", len(mgr.controllers))
		}
		f.must(drain.Add(mgr, drain.Options{Machines: machines}))
		f.machines, f.drain = mgr.controllers[0], mgr.controllers[1]
		test(f)
	})
}

func (f *fixture) get(ctx context.Context, kube client.WithWatch, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	if err := kube.Get(ctx, key, object); err != nil || f.afterGet == nil {
		return err
	}
	return f.afterGet(object)
}

func (f *fixture) patch(
	ctx context.Context, kube client.Client, _ string, object client.Object, patch client.Patch, _ ...client.SubResourcePatchOption,
) error {
	f.statusPatches++
	return kube.Status().Patch(ctx, object, patch)
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) create(providerSpec string, edits ...func(*machinev1.Machine)) {
	created := &machinev1.Machine{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: ash.Namespace, Name: ash.Name, CreationTimestamp: metav1.Now(),
			Labels:      map[string]string{machinev1.MachineClusterIDLabel: "c"},
			Annotations: map[string]string{machinecontroller.ExcludeNodeDrainingAnnotation: ""},
		},
		Spec: machinev1.MachineSpec{
			AuthoritativeAPI: machinev1.MachineAuthorityMachineAPI,
			ProviderSpec:     machinev1.ProviderSpec{Value: &runtime.RawExtension{Raw: []byte(providerSpec)}},
		},
	}
	for _, edit := range edits {
		edit(created)
	}
	f.must(f.kube.Create(f.Context(), created))
}

func (f *fixture) createProvisioned() {
	f.Helper()
	f.create(spec)
	f.run(20 * time.Second)
	f.require(machinev1.PhaseProvisioned, condition.ReasonRunning)
}

func (f *fixture) machine() *machinev1.Machine {
	f.Helper()
	var stored machinev1.Machine
	f.must(f.kube.Get(f.Context(), ash, &stored))
	return &stored
}

func (f *fixture) editStatus(edit func(*machinev1.MachineStatus)) {
	stored := f.machine()
	edit(&stored.Status)
	f.must(f.kube.Status().Update(f.Context(), stored))
}

func (f *fixture) exists(key client.ObjectKey, object client.Object) bool {
	err := f.kube.Get(f.Context(), key, object)
	f.must(client.IgnoreNotFound(err))
	return err == nil
}

func (f *fixture) reconcile(controller reconcile.Reconciler) reconcile.Result {
	f.Helper()
	result, err := controller.Reconcile(f.Context(), reconcile.Request{NamespacedName: ash})
	f.must(err)
	return result
}

// run reconciles with both controllers once a second.
func (f *fixture) run(duration time.Duration) {
	f.Helper()
	for range duration / time.Second {
		f.reconcile(f.machines)
		f.reconcile(f.drain)
		time.Sleep(time.Second)
	}
}

// polled reports whether the cloud is still called after the work under way has had time to end.
func (f *fixture) polled() bool {
	time.Sleep(time.Minute)
	before := f.google.Calls("").Total()
	time.Sleep(10 * time.Minute)
	return f.google.Calls("").Total() > before
}

// require checks the Machine's phase and the reason of InstanceReady.
func (f *fixture) require(phase string, reason condition.Reason) {
	f.Helper()
	stored := f.machine()
	ready := conditions.Get(stored, condition.InstanceReady)
	if ptr.Deref(stored.Status.Phase, "") != phase || ready == nil || ready.Reason != string(reason) {
		f.Fatalf("got phase %q and %+v, want %q and %q", ptr.Deref(stored.Status.Phase, ""), ready, phase, reason)
	}
}
