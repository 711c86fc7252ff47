package explain

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/gceactuator/gce-actuator/internal/terminal"
)

// No real project or account can have these names.
const (
	projectPlaceholder = "PROJECT"
	accountPlaceholder = "CONTROLLER_SERVICE_ACCOUNT"
)

var (
	quotedPermission = regexp.MustCompile(`['"]([a-z]+\.[a-zA-Z]+\.[a-zA-Z]+)['"] (?:permission|denied)`)
	projectInPath    = regexp.MustCompile(`projects/([a-z0-9][-a-z0-9.:]*[a-z0-9])`)
	disabledService  = regexp.MustCompile(`(?s)(?:accessNotConfigured|SERVICE_DISABLED).*?\b(compute|gkehub|cloudkms)\.googleapis\.com`)
	projectNumber    = regexp.MustCompile(`in project ([a-z0-9][-a-z0-9.:]*[a-z0-9])`)
)

// accessSteps finds the missing permission or API in Google's message. It returns nil if the message names neither.
func accessSteps(message, project, account string) []Step {
	if service := firstGroup(disabledService, message); service != "" {
		project = cmp.Or(firstGroup(projectNumber, message), project, projectPlaceholder)
		return oneStep("Turn the API on. Work resumes by itself within a minute.",
			terminal.Command("gcloud", "services", "enable", service+".googleapis.com", "--project="+project))
	}
	at := quotedPermission.FindStringSubmatchIndex(message)
	if at == nil {
		return nil
	}
	permission := message[at[2]:at[3]]
	// The resource that follows may be in another project, such as a Shared VPC's host.
	project = cmp.Or(firstGroup(projectInPath, message[at[1]:]), project, projectPlaceholder)
	const maxRoleID = 64
	role := "gceActuator_" + strings.ReplaceAll(permission, ".", "_")
	role = role[:min(len(role), maxRoleID)]
	return []Step{
		step("Grant "+permission+" in project "+project+" to the controller's service account. "+
			"Work resumes by itself once Google has applied that.",
			terminal.Command("gcloud", "iam", "roles", "create", role, "--project="+project, "--permissions="+permission),
			terminal.Command("gcloud", "projects", "add-iam-policy-binding", project,
				"--member=serviceAccount:"+cmp.Or(account, accountPlaceholder), "--role=projects/"+project+"/roles/"+role)),
		{Text: "Google names only the first permission that is missing. gcectl iam -f MANIFESTS lists all that are needed."},
	}
}

func firstGroup(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}
