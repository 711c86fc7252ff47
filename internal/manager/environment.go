package manager

import (
	"context"

	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"
)

// environment is what the controllers of one process share.
type environment struct {
	*settings
	manager ctrlmanager.Manager
}

func newEnvironment(_ context.Context, manager ctrlmanager.Manager, s *settings) *environment {
	return &environment{settings: s, manager: manager}
}
