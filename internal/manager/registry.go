package manager

import (
	"context"
	"flag"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"
)

// A controller is one value of --controllers. Only setup is required.
type controller struct {
	// schemes add the controller's kinds. Kubernetes' own are always there.
	schemes []func(*runtime.Scheme) error
	// needs lists the kinds that the controller cannot work without. The process refuses to
	// start if one is not installed, and is ready once their caches have synced.
	needs []client.Object
	// configure changes the manager's options before the manager is made.
	configure func(*ctrlmanager.Options) error
	// setup adds the controller to env.manager. ctx lasts as long as the manager.
	setup func(ctx context.Context, env *environment) error
}

// A definition declares a controller's own flags and describes it. It is called for every
// controller, enabled or not, before the flags are parsed.
type definition func(*flag.FlagSet) controller

var definitions = map[string]definition{}

func register(name string, define definition) { definitions[name] = define }

// Controllers returns the values that --controllers accepts.
func Controllers() []string { return slices.Sorted(maps.Keys(definitions)) }
