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
			out := command.OutOrStdout()
			file, isFile := out.(*os.File)
			command.PrintErrln("Starting etcd, kube-apiserver, the Compute Engine emulator and the controller...")
			return withSandbox(command, nil, func(ctx context.Context, box *sandbox.Sandbox) error {
				err := demo.Play(ctx, box, out, isFile && term.IsTerminal(int(file.Fd())))
				if err != nil && ctx.Err() != nil {
					return interrupted
				}
				return err
			})
		},
	}
}
