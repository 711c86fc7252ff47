package iam

import (
	"strings"

	"github.com/gceactuator/gce-actuator/internal/terminal"
)

// WriteCommands writes a shell script that creates the roles, and grants them to their known members.
func WriteCommands(screen *terminal.Screen, roles []Role) {
	for _, role := range roles {
		screen.Gap()
		screen.Line(terminal.Dim, "# In project "+role.Project+", for "+role.For+".")
		for _, note := range role.Notes {
			screen.Line(terminal.Dim, "# "+note)
		}
		create := terminal.Command("gcloud", "iam", "roles", "create", role.ID, "--project="+role.Project, "--title", role.Title)
		screen.Line(terminal.Plain, create+` --stage=GA --permissions=\`)
		// A shell joins these lines into one word, so they cannot be indented.
		for line := range strings.SplitSeq(strings.Join(role.Permissions, ",\\\n"), "\n") {
			screen.Line(terminal.Plain, line)
		}
		for _, member := range role.Members {
			screen.Line(terminal.Plain, terminal.Command("gcloud", "projects", "add-iam-policy-binding", role.Project,
				"--member="+member, "--role=projects/"+role.Project+"/roles/"+role.ID))
		}
	}
}
