package manager

import (
	"context"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/gceactuator/gce-actuator/internal/manager/metrics"
	"github.com/gceactuator/gce-actuator/internal/version"
	"github.com/gceactuator/gce-actuator/pkg/actuators/controllers/attachment"
	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// environment is what the controllers of one process share. Each dependency is built when a
// controller first asks for it, so a process needs no permission for one that it does not use.
type environment struct {
	*settings
	manager  ctrlmanager.Manager
	activity *metrics.Activity
	// syncChecks pass once the controllers have what they need to start work.
	syncChecks []healthz.Checker

	cloudClients   func() *cloud.Clients
	secrets        func() (*credentials.Source, error)
	instanceEngine func() (*instance.Engine, error)

	companionResolver func() (*attachment.Resolver, error)
}

func newEnvironment(ctx context.Context, manager ctrlmanager.Manager, s *settings) *environment {
	env := &environment{settings: s, manager: manager, activity: metrics.NewActivity(ctrlmetrics.Registry)}
	env.cloudClients = sync.OnceValue(func() *cloud.Clients {
		return cloud.NewClients(ctx, cloud.Config{
			ComputeEndpoint: s.computeEndpoint,
			HubEndpoint:     s.hubEndpoint,
			InventoryPeriod: s.inventoryPeriod,
			OnCall:          env.activity.Call,
			UserAgent:       version.UserAgent(),
			Trust:           cloud.Trust{Hosts: s.trustedHosts, Files: s.trustedFiles, Executables: s.trustExecutables},
		})
	})
	env.secrets = sync.OnceValues(func() (*credentials.Source, error) { return credentials.New(ctx, manager, env.cloudClients()) })
	env.companionResolver = sync.OnceValues(func() (*attachment.Resolver, error) { return attachment.AddResolver(manager, s.namespace) })
	env.instanceEngine = sync.OnceValues(func() (*instance.Engine, error) {
		store, err := env.secrets()
		if err != nil {
			return nil, err
		}
		resolver, err := env.companionResolver()
		if err != nil {
			return nil, err
		}
		return instance.New(ctx, instance.Config{Secrets: store, Companions: resolver, OnEvent: env.activity.Event}), nil
	})
	return env
}
