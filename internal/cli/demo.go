package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gceactuator/gce-actuator/internal/sandbox"
	"github.com/gceactuator/gce-actuator/internal/sandbox/demo"
)

func newDemoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Watch Machines become VMs and Nodes, and go again, in a sandbox",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			file, isFile := command.OutOrStdout().(*os.File)
			command.PrintErrln("Starting etcd, kube-apiserver, the Compute Engine emulator and the controller...")
			return runTour(command, demo.MachineAPI, isFile && term.IsTerminal(int(file.Fd())))
		},
	}
}

func newClusterAPIDemoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo-clusterapi",
		Short: "Watch Cluster API scale and roll a MachineDeployment, in a sandbox",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			command.PrintErrln("Starting the sandbox with Cluster API's manager, which takes some minutes to build the first time...")
			// Every progress line stays, because together they show the steps of the rolling update.
			return runTour(command, demo.ClusterAPI, false)
		},
	}
}

func runTour(command *cobra.Command, tour demo.Tour, oneLine bool) error {
	return withSandbox(command, sandboxSettings{clusterAPI: tour.NeedsClusterAPI}, func(ctx context.Context, box *sandbox.Sandbox) error {
		err := tour.Run(ctx, box, command.OutOrStdout(), oneLine)
		if err != nil && ctx.Err() != nil {
			return interrupted
		}
		return err
	})
}
