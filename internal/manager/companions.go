package manager

import (
	"context"
	"flag"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/controllers/companion"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	gkehubv1 "github.com/gceactuator/gce-actuator/pkg/apis/gkehub/v1beta1"
)

func init() {
	register("companions", func(flags *flag.FlagSet) controller {
		secret := flags.String("companion-credentials-secret", "",
			"The Secret that the companions controller signs in with, as `namespace/name`, or a name in --namespace. Default credentials are used if it is empty.")
		return controller{
			schemes: []func(*runtime.Scheme) error{computev1.AddToScheme, gkehubv1.AddToScheme},
			needs: []client.Object{
				&computev1.ComputeAddress{}, &computev1.ComputeSubnetwork{}, &computev1.ComputeResourcePolicy{}, &gkehubv1.GKEHubFeatureMembership{},
			},
			setup: func(ctx context.Context, env *environment) (err error) {
				options := companion.Options{Pool: env.cloudPool(), Namespace: env.namespace, Workers: env.workers}
				if options.Resolver, err = env.companionResolver(); err != nil {
					return err
				}
				if *secret != "" {
					if options.Credentials, err = companionSecret(*secret, env.namespace); err != nil {
						return err
					}
					if options.Secrets, err = env.secretStore(); err != nil {
						return err
					}
				}
				return companion.Add(ctx, env.manager, options)
			},
		}
	})
}

func companionSecret(value, watched string) (client.ObjectKey, error) {
	key := client.ObjectKey{Namespace: watched, Name: value}
	if namespace, name, found := strings.Cut(value, "/"); found {
		key = client.ObjectKey{Namespace: namespace, Name: name}
	}
	switch {
	case len(validation.IsDNS1123Label(key.Namespace)) > 0 || len(validation.IsDNS1123Subdomain(key.Name)) > 0:
		return key, fmt.Errorf("--companion-credentials-secret is %q: write it as namespace/name", value)
	case watched != "" && key.Namespace != watched:
		return key, fmt.Errorf("--companion-credentials-secret is %q, but only --namespace=%s is watched: put the Secret there", value, watched)
	}
	return key, nil
}
