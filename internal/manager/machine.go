package manager

import (
	"context"
	"flag"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/controllers/machineapi/machine"
)

func init() {
	register("machine", func(*flag.FlagSet) controller {
		return controller{
			schemes: []func(*runtime.Scheme) error{machinev1.Install},
			needs:   []client.Object{&machinev1.Machine{}, &machinev1.MachineSet{}},
			setup: func(ctx context.Context, env *environment) error {
				instances, err := env.instanceManager()
				if err != nil {
					return err
				}
				return machine.Add(ctx, env.manager, machine.Options{Instances: instances, Gate: env.gate, Workers: env.workers})
			},
		}
	})
}
