package manager

import (
	"context"
	"flag"

	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/controllers/clusterapi"
	computev1beta1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

func init() {
	register("clusterapi", func(flags *flag.FlagSet) controller {
		filter := flags.String("watch-filter", "", "With clusterapi: reconcile only objects whose label "+clusterv1.WatchLabel+" has this `value`.")
		return controller{
			schemes: []func(*runtime.Scheme) error{clusterv1.AddToScheme, infrav1.AddToScheme, computev1beta1.AddToScheme},
			needs: []client.Object{
				&clusterv1.Cluster{}, &clusterv1.Machine{}, &infrav1.GCECluster{}, &infrav1.GCEMachine{}, &infrav1.GCEMachineTemplate{},
			},
			setup: func(ctx context.Context, env *environment) error {
				instances, err := env.instanceManager()
				if err != nil {
					return err
				}
				secrets, err := env.secretStore()
				if err != nil {
					return err
				}
				return clusterapi.Add(ctx, env.manager, clusterapi.Options{
					Instances: instances, Pool: env.cloudPool(), Secrets: secrets, Workers: env.workers, WatchFilter: *filter,
				})
			},
		}
	})
}
