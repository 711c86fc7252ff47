package manager

import (
	"context"
	"sync"

	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gceactuator/gce-actuator/internal/version"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// environment is what the controllers of one process share. Each dependency is built when a
// controller first asks for it, so a process needs no permission for one that it does not use.
type environment struct {
	*settings
	manager ctrlmanager.Manager

	cloudPool func() *cloud.Pool
}

func newEnvironment(ctx context.Context, manager ctrlmanager.Manager, s *settings) *environment {
	env := &environment{settings: s, manager: manager}
	env.cloudPool = sync.OnceValue(func() *cloud.Pool {
		return cloud.NewPool(ctx, cloud.Config{
			ComputeEndpoint: s.computeEndpoint,
			HubEndpoint:     s.hubEndpoint,
			InventoryPeriod: s.inventoryPeriod,
			UserAgent:       version.UserAgent(),
			Trust:           cloud.Trust{Hosts: s.trustedHosts, Files: s.trustedFiles, Executables: s.trustExecutables},
		})
	})
	return env
}
