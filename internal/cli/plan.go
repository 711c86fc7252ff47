package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gceactuator/gce-actuator/internal/cli/plan"
	"github.com/gceactuator/gce-actuator/internal/manifest"
)

type planFlags struct {
	manifestFlags
	project string
	against []string
}

func newPlanCommand() *cobra.Command {
	var flags planFlags
	command := &cobra.Command{
		Use:   "plan -f FILE|FOLDER|- ...",
		Short: "Show the requests that manifests would make, without a cluster or a cloud",
		Long: `Show the insert request that each Machine, MachineSet or ControlPlaneMachineSet would make,
with user data redacted, and those of all that a GCECluster would build, in order. Faults go to
standard error; an object with an error is not planned, and the exit status is then 1.`,
		Example: `  gcectl plan -f machineset.yaml --project my-project -o json
  git show HEAD:machineset.yaml | gcectl plan -f machineset.yaml --against -`,
		RunE: flags.run,
	}
	flags.addTo(command)
	command.Flags().StringVar(&flags.project, "project", "", "the credentials' project, for specs without a projectID")
	command.Flags().StringArrayVar(&flags.against, "against", nil,
		"the `OLD` manifests, given as for -f: show what changes, and whether in place")
	return command
}

func (f *planFlags) run(command *cobra.Command, args []string) error {
	if err := checkProjectFlag(f.project); err != nil {
		return err
	}
	if slices.Contains(f.against, "-") && slices.Contains(slices.Concat(f.files, args), "-") {
		return errors.New("only one of -f and --against can read standard input")
	}
	set, err := f.read(command, args)
	if err != nil {
		return err
	}
	stderr := command.ErrOrStderr()
	oldSet := &manifest.Set{}
	if len(f.against) > 0 {
		oldSet = manifest.Read(f.against, command.InOrStdin())
	}
	entries, diagnostics := plan.RunAfter(set, oldSet, f.project)
	printDiagnostics(stderr, diagnostics)
	failed := diagnostics.Count(manifest.Error) > 0

	if len(f.against) > 0 {
		old, oldDiagnostics := plan.Run(oldSet, f.project)
		oldErrors := slices.DeleteFunc(oldDiagnostics, func(p manifest.Diagnostic) bool { return p.Severity != manifest.Error })
		printDiagnostics(stderr, oldErrors)
		if failed || len(oldErrors) > 0 {
			// An object that cannot be planned would look like one that was added or removed.
			return errors.New("nothing is compared until the errors above are mended")
		}
		entries = plan.Against(entries, old)
	}

	if f.output == "json" {
		err = printJSON(command.OutOrStdout(), entries)
	} else {
		err = plan.WriteText(command.OutOrStdout(), entries)
	}
	switch {
	case err != nil:
		return err
	case failed:
		return exitStatus(1)
	case len(entries) == 0:
		fmt.Fprintln(stderr, "Nothing to plan: no complete object was found that asks anything of Google.")
	case slices.ContainsFunc(entries, func(e plan.Entry) bool { return e.Project == plan.PlaceholderProject }):
		fmt.Fprintln(stderr, placeholderNote)
	}
	return nil
}
