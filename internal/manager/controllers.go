package manager

import (
	"context"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/controller/machinehealthcheck"
	replicas "github.com/openshift/machine-api-operator/pkg/controller/machineset"
	"github.com/openshift/machine-api-operator/pkg/controller/nodelink"
	mapimetrics "github.com/openshift/machine-api-operator/pkg/metrics"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gceactuator/gce-actuator/pkg/actuators/controllers/clusterapi"
	"github.com/gceactuator/gce-actuator/pkg/actuators/controllers/machineapi/drain"
	"github.com/gceactuator/gce-actuator/pkg/actuators/controllers/machineapi/machine"
	"github.com/gceactuator/gce-actuator/pkg/actuators/controllers/machineapi/machineset"
	"github.com/gceactuator/gce-actuator/pkg/actuators/controllers/machineapi/rollout"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// A controller is one value of --controllers.
type controller struct {
	name string
	// add adds the controller to env.manager. ctx lasts as long as the manager.
	add func(ctx context.Context, env *environment) error
	// needs lists the kinds that the controller cannot work without. The process refuses to
	// start if one is not installed, and is ready once their caches have synced.
	needs []client.Object
}

var controllers = []controller{
	{"machine", addMachines, []client.Object{&machinev1.Machine{}, &machinev1.MachineSet{}}},
	{"machineset", addMachineSets, []client.Object{&machinev1.MachineSet{}, &machinev1.Machine{}}},
	{"clusterapi", addClusterAPI, []client.Object{
		&clusterv1.Cluster{}, &clusterv1.Machine{}, &infrav1.GCECluster{}, &infrav1.GCEMachine{}, &infrav1.GCEMachineTemplate{},
	}},
	{"companions", addCompanions, companionKinds()},
	{"webhooks", addWebhooks, nil},

	// These are machine-api-operator's own controllers. OpenShift runs them itself; on plain Kubernetes we do.
	{"machineset-replicas", addReplicas, []client.Object{&machinev1.MachineSet{}, &machinev1.Machine{}}},
	{"nodelink", addNodeLink, []client.Object{&machinev1.Machine{}, &corev1.Node{}}},
	{"machinehealthcheck", addHealthChecks, []client.Object{&machinev1.MachineHealthCheck{}, &machinev1.Machine{}, &corev1.Node{}}},
}

// schemes has the kinds of all controllers. A kind need not be installed unless it is read.
var schemes = runtime.SchemeBuilder{
	clientgoscheme.AddToScheme, machinev1.Install, clusterv1.AddToScheme, infrav1.AddToScheme, kinds.AddToScheme,
}

// Controllers returns the values that --controllers accepts, sorted.
func Controllers() (names []string) {
	for _, controller := range controllers {
		names = append(names, controller.name)
	}
	slices.Sort(names)
	return names
}

func addMachines(ctx context.Context, env *environment) error {
	instances, err := env.instanceEngine()
	if err != nil {
		return err
	}
	machines, err := machine.Add(ctx, env.manager, machine.Options{Instances: instances, Gate: env.gate, Workers: env.workers})
	if err != nil {
		return err
	}
	evict, err := drain.NewEvictor(env.manager.GetConfig(), env.manager.GetHTTPClient())
	if err != nil {
		return err
	}
	return drain.Add(env.manager, drain.Options{
		Machines: machines, Evict: evict, Workers: env.workers, Limit: env.maxDrains, OnDrained: env.activity.Drained,
	})
}

func addMachineSets(ctx context.Context, env *environment) error {
	secrets, err := env.secrets()
	if err != nil {
		return err
	}
	if err := machineset.Add(ctx, env.manager, machineset.Options{Secrets: secrets, Workers: env.workers}); err != nil {
		return err
	}
	return rollout.Add(ctx, env.manager, rollout.Options{Workers: env.workers})
}

func addClusterAPI(ctx context.Context, env *environment) error {
	instances, err := env.instanceEngine()
	if err != nil {
		return err
	}
	secrets, err := env.secrets()
	if err != nil {
		return err
	}
	options := clusterapi.Options{Instances: instances, Secrets: secrets, Workers: env.workers, WatchFilter: env.watchFilter}
	if err := clusterapi.Add(ctx, env.manager, options); err != nil {
		return err
	}
	return clusterapi.AddReturns(ctx, env.manager, options, env.namespace)
}

func addReplicas(_ context.Context, env *environment) error {
	return replicas.Add(env.manager, ctrlmanager.Options{}, env.gate)
}

func addNodeLink(_ context.Context, env *environment) error {
	return nodelink.Add(env.manager, ctrlmanager.Options{})
}

func addHealthChecks(_ context.Context, env *environment) error {
	mapimetrics.InitializeMachineHealthCheckMetrics()
	return machinehealthcheck.Add(env.manager, ctrlmanager.Options{})
}
