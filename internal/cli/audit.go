package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/gceactuator/gce-actuator/internal/cli/audit"
	"github.com/gceactuator/gce-actuator/internal/fleet"
	"github.com/gceactuator/gce-actuator/internal/terminal"
)

type auditFlags struct {
	clusterFlags
	google      googleFlags
	site        fleet.Site
	all, strict bool
}

func newAuditCommand() *cobra.Command {
	var flags auditFlags
	command := &cobra.Command{
		Use:   "audit",
		Short: "Compare Machines with the cloud: orphans, and what taking over would do",
		Long: `List the cluster's VMs and disks that have no Machine, and say for each Machine that this
controller does not manage yet whether it would be adopted and what would change.
It writes nothing, to the cluster or to the cloud.

Exits with 1 if it could not look everywhere or, with --strict, if anything needs attention.`,
		Example: `  gcectl audit -n openshift-machine-api
  gcectl audit --project my-project --cluster-id prod-x7k2p`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              flags.run,
	}
	flags.addTo(command)
	flags.google.addTo(command)
	command.Flags().StringVar(&flags.site.Project, "project", "",
		"also look in this project, with your own credentials; goes with --cluster-id")
	command.Flags().StringVar(&flags.site.ClusterID, "cluster-id", "",
		"the `ID` in the label kubernetes-io-cluster-ID of the VMs to look for in --project")
	command.Flags().BoolVar(&flags.all, "all", false, "list the Machines that are managed already, too")
	command.Flags().BoolVar(&flags.strict, "strict", false,
		"exit with 1 if there is an orphan, or a Machine that would not be taken over cleanly")
	return command
}

func (f *auditFlags) run(command *cobra.Command, _ []string) error {
	if (f.site.Project == "") != (f.site.ClusterID == "") {
		return errors.New("--project and --cluster-id go together")
	}
	if err := checkProjectFlag(f.site.Project); err != nil {
		return err
	}
	ctx := command.Context()
	c, current, err := f.readFleet(ctx, io.Discard)
	if err != nil {
		return err
	}
	sites := current.Sites()
	if f.site.Project != "" {
		sites = append(sites, f.site)
	}
	if len(sites)+len(current.Machines) == 0 {
		fmt.Fprintf(command.ErrOrStderr(),
			"No Machine or set in %s says where to look; name the place with --project and --cluster-id.%s\n",
			c.scope(), c.suggestNamespaces(ctx))
	}
	report, err := audit.Auditor{Cluster: c, Namespace: c.namespace, Sites: sites, Google: f.google.access(ctx, c)}.Run(ctx)
	if err != nil {
		return printableError(err)
	}

	err = printResult(command, f.outputFlag, report, func(screen *terminal.Screen) { report.Write(screen, f.all) })
	if err == nil && (len(report.Gaps) > 0 || f.strict && report.NeedsAttention()) {
		return exitStatus(1)
	}
	return err
}
