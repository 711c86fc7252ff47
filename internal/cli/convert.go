package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gceactuator/gce-actuator/internal/cli/convert"
	"github.com/gceactuator/gce-actuator/internal/manifest"
)

func newConvertCommand() *cobra.Command {
	var flags manifestFlags
	var cluster string
	command := &cobra.Command{
		Use:   "convert -f FILE|FOLDER|- ...",
		Short: "Turn Machine API manifests into Cluster API ones",
		Long: `Print the Cluster API objects that ask for the same VMs:

  MachineSet              a GCEMachineTemplate and a MachineDeployment
  Machine                 a GCEMachine and a Machine
  ControlPlaneMachineSet  a GCEMachineTemplate and a GCECluster with its zones

Other kinds are skipped. Faults, and whatever has no counterpart, go to standard error. An object
with an error is not converted, and the exit status is then 1.`,
		Example: `  gcectl convert -f machineset.yaml
  kubectl get machinesets -o yaml | gcectl convert --cluster prod -f -`,
		RunE: func(command *cobra.Command, args []string) error {
			if err := convert.CheckClusterName(cluster); cluster != "" && err != nil {
				return fmt.Errorf("--cluster: %w", err)
			}
			set, err := flags.read(command, args)
			if err != nil {
				return err
			}
			objects, diagnostics := convert.Run(set, cluster)
			printDiagnostics(command.ErrOrStderr(), diagnostics)
			if err := convert.Write(command.OutOrStdout(), objects); err != nil {
				return err
			}
			if diagnostics.Count(manifest.Error) > 0 {
				return exitStatus(1)
			}
			if len(objects) == 0 {
				return errors.New("nothing to convert: no Machine, MachineSet or ControlPlaneMachineSet was found")
			}
			return nil
		},
	}
	flags.addFilesTo(command)
	command.Flags().StringVar(&cluster, "cluster", "", "the `NAME` of the Cluster, if not the one in the objects' cluster label")
	return command
}
