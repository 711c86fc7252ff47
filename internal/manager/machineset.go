package manager

import (
	"context"
	"flag"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/controllers/machineapi/machineset"
)

func init() {
	register("machineset", func(*flag.FlagSet) controller {
		return controller{
			schemes: []func(*runtime.Scheme) error{machinev1.Install},
			needs:   []client.Object{&machinev1.MachineSet{}},
			setup: func(ctx context.Context, env *environment) error {
				secrets, err := env.secretStore()
				if err != nil {
					return err
				}
				return machineset.Add(ctx, env.manager, machineset.Options{Pool: env.cloudPool(), Secrets: secrets, Workers: env.workers})
			},
		}
	})
}
