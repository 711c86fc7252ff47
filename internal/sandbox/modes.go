package sandbox

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
)

// A Mode is an optional part of the sandbox, turned on by a flag of `gcectl sandbox`.
type Mode struct {
	Flag, Help string
	// CRDs are further patterns in config.FS.
	CRDs []string
	// Schemes add kinds to Sandbox.Client.
	Schemes []func(*runtime.Scheme) error
	// Controllers are added to the controller's --controllers.
	Controllers []string
	// Start runs once the cluster and the cloud are up, and before the controller starts.
	Start func(context.Context, *Sandbox) error
}

var modes []Mode

// Modes returns the modes that have registered themselves.
func Modes() []Mode { return modes }

func findModes(flags []string) ([]Mode, error) {
	var found []Mode
	for _, flag := range flags {
		i := slices.IndexFunc(modes, func(mode Mode) bool { return mode.Flag == flag })
		if i < 0 {
			return nil, fmt.Errorf("the sandbox has no mode %q", flag)
		}
		found = append(found, modes[i])
	}
	return found, nil
}
