package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gceactuator/gce-actuator/internal/lint"
	"github.com/gceactuator/gce-actuator/internal/manifest"
)

func newLintCommand() *cobra.Command {
	var flags manifestFlags
	var strict bool
	command := &cobra.Command{
		Use:   "lint -f FILE|FOLDER|- ...",
		Short: "Check manifests, without a cluster or a cloud",
		Long: `Check manifests with the controller's own validation, and warn of what costs money or
blocks scaling. Each fault is printed as file:line: path: message. Other kinds are skipped.

Exits with 1 if there is an error, or with --strict, a warning.`,
		Example: `  gcectl lint -f machineset.yaml
  kubectl get machinesets -A -o yaml | gcectl lint --strict -f -`,
		RunE: func(command *cobra.Command, args []string) error {
			set, err := flags.read(command, args)
			if err != nil {
				return err
			}
			report := lint.Run(set)
			errorCount, warningCount := report.Diagnostics.Count(manifest.Error), report.Diagnostics.Count(manifest.Warning)
			if flags.output == "json" {
				if err := printManifestJSON(command.OutOrStdout(), append(manifest.Diagnostics{}, report.Diagnostics...)); err != nil {
					return err
				}
			} else {
				printManifestProblems(command.OutOrStdout(), report.Diagnostics)
				fmt.Fprintln(command.ErrOrStderr(), lintSummary(report))
			}
			if errorCount > 0 || strict && warningCount > 0 {
				return exitStatus(1)
			}
			return nil
		},
	}
	flags.addTo(command)
	command.Flags().BoolVar(&strict, "strict", false, "exit with 1 on a warning too")
	return command
}

func lintSummary(report lint.Report) string {
	count := func(n int, noun string) string {
		if n != 1 {
			noun += "s"
		}
		return fmt.Sprintf("%d %s", n, noun)
	}
	summary := count(report.Checked, "object") + " checked"
	if report.Skipped > 0 {
		summary += fmt.Sprintf(", %d of other kinds skipped", report.Skipped)
	}
	if len(report.Diagnostics) == 0 {
		return summary + ": no problems"
	}
	return summary + ": " + count(report.Diagnostics.Count(manifest.Error), "error") + ", " + count(report.Diagnostics.Count(manifest.Warning), "warning")
}

// manifestFlags are the -f and -o of the commands that read manifests.
type manifestFlags struct {
	files  []string
	output string
}

func (f *manifestFlags) addTo(command *cobra.Command) {
	command.Flags().StringArrayVarP(&f.files, "filename", "f", nil, "a file, a folder, or - for standard input; may be repeated")
	command.Flags().StringVarP(&f.output, "output", "o", "text", "text or json")
}

// read takes arguments as further files, which is what the shell makes of -f *.yaml.
func (f *manifestFlags) read(command *cobra.Command, args []string) (*manifest.Set, error) {
	if f.output != "text" && f.output != "json" {
		return nil, fmt.Errorf("--output must be text or json, not %q", f.output)
	}
	paths := slices.Concat(f.files, args)
	if len(paths) == 0 {
		return nil, errors.New("name the manifests with -f FILE, -f FOLDER, or -f - for standard input")
	}
	return manifest.Read(paths, command.InOrStdin()), nil
}

func printManifestProblems(out io.Writer, problems manifest.Diagnostics) {
	for _, problem := range problems {
		fmt.Fprintln(out, problem)
	}
}

func printManifestJSON[T any](out io.Writer, items []T) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(items)
}
