package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/gceactuator/gce-actuator/internal/cli/status"
	"github.com/gceactuator/gce-actuator/internal/fleet"
	"github.com/gceactuator/gce-actuator/internal/terminal"
)

type statusFlags struct {
	clusterFlags
	all, watch bool
}

func newStatusCommand() *cobra.Command {
	var flags statusFlags
	command := &cobra.Command{
		Use:   "status",
		Short: "Show each set of Machines, and whatever is not ready and why",
		Long: `Show a line for each MachineSet or MachineDeployment, and one for each Machine, companion or
GCECluster that is not ready, with the reason for which it waits. A Machine is also listed if Google
has announced maintenance of its host, or will end its VM without a drain. It reads only the cluster.`,
		Example: `  gcectl status -n openshift-machine-api
  gcectl status -A --watch`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              flags.run,
	}
	flags.addTo(command)
	command.Flags().BoolVar(&flags.all, "all", false, "list ready Machines, companions and GCEClusters too")
	command.Flags().BoolVarP(&flags.watch, "watch", "w", false, "keep showing changes until interrupted")
	return command
}

func (f *statusFlags) run(command *cobra.Command, _ []string) error {
	ctx := command.Context()
	c, current, err := f.readFleet(ctx, command.ErrOrStderr())
	if err != nil {
		return err
	}
	if f.watch {
		return watchFleet(ctx, c, current.Kinds, f.watchPrinter(command.OutOrStdout()))
	}
	if f.output == "text" && len(current.Sets)+len(current.Machines)+len(current.Companions)+len(current.Clusters) == 0 {
		fmt.Fprintf(command.ErrOrStderr(), "No Machines, sets or companions in %s.%s\n", c.scope(), c.suggestNamespaces(ctx))
		return nil
	}
	report, text := status.Of(current, f.all), status.Text{Namespaces: f.allNamespaces}
	return printResult(command, f.outputFlag, report, func(screen *terminal.Screen) { text.Write(screen, report) })
}

// watchPrinter returns the function that shows each state of a watched fleet.
func (f *statusFlags) watchPrinter(out io.Writer) func(*fleet.Fleet) error {
	screen, text := terminal.New(out), status.Text{Namespaces: f.allNamespaces}
	switch {
	case f.output == "json":
		var last []byte
		return func(current *fleet.Fleet) error {
			line, err := json.Marshal(status.Of(current, f.all))
			if err != nil || bytes.Equal(line, last) {
				return err
			}
			last = line
			_, err = fmt.Fprintf(out, "%s\n", line)
			return err
		}
	case screen.Interactive():
		text.Progress = true
		return func(current *fleet.Fleet) error {
			text.Write(screen, status.Of(current, f.all))
			return screen.Redraw()
		}
	}
	changes, first := status.Changes{Text: text}, true
	return func(current *fleet.Fleet) error {
		if first {
			text.Write(screen, status.Of(current, f.all))
			first = false
		}
		changes.Write(screen, status.Of(current, true))
		return screen.Flush()
	}
}

// watchFleet calls show after each change until ctx ends. It also calls it periodically, to keep the ages current.
func watchFleet(ctx context.Context, c *cluster, kinds []fleet.Kind, show func(*fleet.Fleet) error) error {
	const shortestPause, longestPause = 200 * time.Millisecond, 2 * time.Second
	options := cache.Options{Scheme: c.Scheme(), Mapper: c.RESTMapper(), DefaultTransform: cache.TransformStripManagedFields()}
	if c.namespace != "" {
		options.DefaultNamespaces = map[string]cache.Config{c.namespace: {}}
	}
	// Informers reconnect by themselves, so their errors are printed and not returned.
	watchErrors := make(chan error, 1)
	options.DefaultWatchErrorHandler = func(_ context.Context, _ *toolscache.Reflector, err error) { trySend(watchErrors, err) }
	watched, err := cache.New(c.config, options)
	if err != nil {
		return err
	}
	changed := make(chan struct{}, 1)
	notify := func(any) { trySend(changed, struct{}{}) }
	handler := toolscache.ResourceEventHandlerFuncs{AddFunc: notify, DeleteFunc: notify, UpdateFunc: func(_, object any) { notify(object) }}
	for _, kind := range kinds {
		informer, err := watched.GetInformer(ctx, kind.Object)
		if err == nil {
			_, err = informer.AddEventHandler(handler)
		}
		if err != nil {
			return err
		}
	}
	go func() { _ = watched.Start(ctx) }() // It fails only if started twice.
	watched.WaitForCacheSync(ctx)

	for ctx.Err() == nil {
		current, err := fleet.Read(ctx, watched, c.namespace, kinds)
		if err == nil {
			err = show(current)
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
		time.Sleep(shortestPause)
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(longestPause):
		case err := <-watchErrors:
			fmt.Fprintln(os.Stderr, "Warning: this may be out of date:", printableError(err))
			time.Sleep(longestPause)
		}
	}
	return nil
}

func trySend[T any](channel chan<- T, value T) {
	select {
	case channel <- value:
	default:
	}
}
