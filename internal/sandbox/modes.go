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
	// Schemes add kinds to Sandbox.Client.
	Schemes runtime.SchemeBuilder
	// Controllers are added to the controller's --controllers.
	Controllers []string
	// Start runs once the cluster and the cloud are up, and before the controller starts.
	Start func(context.Context, *Sandbox) error
}

// Modes lists every mode.
var Modes = []Mode{clusterAPIMode}

func findModes(flags []string) ([]Mode, error) {
	var found []Mode
	for _, flag := range flags {
		i := slices.IndexFunc(Modes, func(mode Mode) bool { return mode.Flag == flag })
		if i < 0 {
			return nil, fmt.Errorf("the sandbox has no mode %q", flag)
		}
		found = append(found, Modes[i])
	}
	return found, nil
}
