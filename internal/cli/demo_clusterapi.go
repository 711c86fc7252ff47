package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gceactuator/gce-actuator/internal/sandbox"
	"github.com/gceactuator/gce-actuator/internal/sandbox/demo"
)

func newClusterAPIDemoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo-clusterapi",
		Short: "Watch Cluster API scale and roll a MachineDeployment, in a sandbox",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			modes := slices.DeleteFunc(slices.Clone(sandbox.Modes()), func(mode sandbox.Mode) bool { return mode.Flag != sandbox.ClusterAPI })
			command.PrintErrln("Starting the sandbox with Cluster API's manager, which takes some minutes to build the first time...")
			return withSandbox(command, modes, func(ctx context.Context, box *sandbox.Sandbox) error {
				err := demo.PlayClusterAPI(ctx, box, command.OutOrStdout())
				if err != nil && ctx.Err() != nil {
					return interrupted
				}
				return err
			})
		},
	}
}
