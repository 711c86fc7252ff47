// Package cli holds gcectl's commands, one file each.
package cli

import "github.com/spf13/cobra"

var commands []func() *cobra.Command

func register(command func() *cobra.Command) { commands = append(commands, command) }

// NewCommand returns gcectl's root command.
func NewCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "gcectl",
		Short:         "Check, try out and explain Machines on Google Compute Engine",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	for _, command := range commands {
		root.AddCommand(command())
	}
	return root
}
