package manager

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/controllers/companion"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
)

func companionKinds() (examples []client.Object) {
	for _, kind := range kinds.All {
		examples = append(examples, kind.New())
	}
	return examples
}

func addCompanions(ctx context.Context, env *environment) (err error) {
	options := companion.Options{
		// With default credentials, the controller needs no permission to watch Secrets.
		Secrets:   credentials.NewUnwatched(ctx, nil, env.cloudClients()),
		Namespace: env.namespace, Workers: env.workers,
	}
	if options.Machines, err = env.companionResolver(); err != nil {
		return err
	}
	if env.companionSecret != "" {
		if options.Credentials, err = companionSecret(env.companionSecret, env.namespace); err != nil {
			return err
		}
		if options.Secrets, err = env.secrets(); err != nil {
			return err
		}
	}
	return companion.Add(ctx, env.manager, options)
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
		return key, fmt.Errorf("--companion-credentials-secret is %q, but only --namespace=%s is watched: put the Secret there",
			value, watched)
	}
	return key, nil
}
