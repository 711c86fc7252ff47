package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gceactuator/gce-actuator/internal/cli/explain"
)

type explainFlags struct {
	clusterFlags
	google       googleFlags
	offline      bool
	consoleLines int
}

func newExplainCommand() *cobra.Command {
	var flags explainFlags
	command := &cobra.Command{
		Use:   "explain [KIND/]NAME",
		Short: "Say why a Machine or a cluster is where it is, and what to do next",
		Long: `Tell a Machine's story from its conditions, its events, its companions and Google's operations,
and end with the next thing to do. If its VM runs but no Node has joined, show the end of the
serial console. It only reads.

NAME may also be a companion's, a Node's, or a set's. For a set, it says which Machines are outdated,
drifted or on a fallback, and explains a stalled rollout, or else the most troubled Machine.
For a GCECluster, or its Cluster, it names the cloud resource that waits or is blocked.`,
		Example: `  gcectl explain worker-a-x7k2p -n openshift-machine-api
  gcectl explain computesubnetwork/workers
  gcectl explain cluster/shop`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one Machine; gcectl status lists those that are not ready")
			}
			return nil
		},
		RunE: flags.run,
	}
	flags.addTo(command)
	flags.google.addTo(command)
	command.Flags().BoolVar(&flags.offline, "no-cloud", false,
		"read only the cluster, and leave out operations, the console and a workload cluster's Nodes")
	command.Flags().IntVar(&flags.consoleLines, "console-lines", 20, "how many `lines` of the serial console to show; 0 for none")
	command.ValidArgsFunction = flags.completion(namesInFleet)
	return command
}

func (f *explainFlags) run(command *cobra.Command, args []string) error {
	if f.consoleLines < 0 {
		return fmt.Errorf("--console-lines is %d; it must be 0 or more", f.consoleLines)
	}
	ctx := command.Context()
	c, current, err := f.readFleet(ctx, command.ErrOrStderr())
	if err != nil {
		return err
	}
	explainer := explain.Explainer{Fleet: current, Cluster: c, Kubectl: kubectlPrefix(command), ConsoleLines: f.consoleLines}
	if !f.offline {
		explainer.Google, explainer.Workload = f.google.access(ctx, c), true
	}
	explanation, err := explainer.Explain(ctx, args[0])
	if errors.Is(err, explain.ErrNotFound) {
		return c.notFound(ctx, args[0])
	} else if err != nil {
		return printableError(err)
	}
	return printResult(command, f.outputFlag, explanation, explanation.Write)
}
