package manager

import (
	"context"
	"flag"
	"sync"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/controller/machinehealthcheck"
	replicas "github.com/openshift/machine-api-operator/pkg/controller/machineset"
	"github.com/openshift/machine-api-operator/pkg/controller/nodelink"
	mapimetrics "github.com/openshift/machine-api-operator/pkg/metrics"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"
)

// machine-api-operator's own controllers. OpenShift runs them itself; on plain Kubernetes we do.
func init() {
	schemes := []func(*runtime.Scheme) error{machinev1.Install}

	register("machineset-replicas", func(*flag.FlagSet) controller {
		return controller{
			schemes: schemes,
			needs:   []client.Object{&machinev1.MachineSet{}, &machinev1.Machine{}},
			setup: func(_ context.Context, env *environment) error {
				return replicas.Add(env.manager, ctrlmanager.Options{}, env.gate)
			},
		}
	})

	register("nodelink", func(*flag.FlagSet) controller {
		return controller{
			schemes: schemes,
			needs:   []client.Object{&machinev1.Machine{}, &corev1.Node{}},
			setup: func(_ context.Context, env *environment) error {
				return nodelink.Add(env.manager, ctrlmanager.Options{})
			},
		}
	})

	registerMetrics := sync.OnceFunc(mapimetrics.InitializeMachineHealthCheckMetrics)
	register("machinehealthcheck", func(*flag.FlagSet) controller {
		return controller{
			schemes: schemes,
			needs:   []client.Object{&machinev1.MachineHealthCheck{}, &machinev1.Machine{}, &corev1.Node{}},
			setup: func(_ context.Context, env *environment) error {
				registerMetrics()
				return machinehealthcheck.Add(env.manager, ctrlmanager.Options{})
			},
		}
	})
}
