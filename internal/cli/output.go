package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/gceactuator/gce-actuator/internal/terminal"
)

// outputFlag is -o.
type outputFlag struct{ output string }

func (f *outputFlag) addTo(command *cobra.Command) {
	command.Flags().StringVarP(&f.output, "output", "o", "text", "text or json")
	formats := cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp)
	_ = command.RegisterFlagCompletionFunc("output", formats) // This fails only for a flag that does not exist.
	command.PreRunE = func(*cobra.Command, []string) error {
		if f.output != "text" && f.output != "json" {
			return fmt.Errorf("--output must be text or json, not %q", f.output)
		}
		return nil
	}
}

// printResult prints result as JSON or, with writeText, as text.
func printResult[T any](command *cobra.Command, format outputFlag, result T, writeText func(*terminal.Screen)) error {
	if format.output == "json" {
		return printJSON(command.OutOrStdout(), result)
	}
	screen := terminal.New(command.OutOrStdout())
	writeText(screen)
	return screen.Flush()
}

func printJSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printableError escapes an error that may quote a server.
func printableError(err error) error { return errors.New(terminal.Printable(err.Error())) }
