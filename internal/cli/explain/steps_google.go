package explain

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/gceactuator/gce-actuator/internal/terminal"
)

// Stand-ins in commands, which no real project or account can be called.
const (
	someProject = "PROJECT"
	someAccount = "CONTROLLER_SERVICE_ACCOUNT"
)

var (
	quotedPermission = regexp.MustCompile(`['"]([a-z]+\.[a-zA-Z]+\.[a-zA-Z]+)['"] (?:permission|denied)`)
	projectInPath    = regexp.MustCompile(`projects/([a-z0-9][-a-z0-9.:]*[a-z0-9])`)
	disabledService  = regexp.MustCompile(`(?s)(?:accessNotConfigured|SERVICE_DISABLED).*?\b(compute|gkehub|cloudkms)\.googleapis\.com`)
	projectNumber    = regexp.MustCompile(`in project ([a-z0-9][-a-z0-9.:]*[a-z0-9])`)
)

// accessSteps reads a refusal in Google's words. It returns nil if these name no permission or API.
func accessSteps(message, project, account string) []Step {
	if service := disabledService.FindStringSubmatch(message); service != nil {
		return []Step{{"Turn the API on. Work resumes by itself within a minute.", []string{
			terminal.Command("gcloud", "services", "enable", service[1]+".googleapis.com", "--project="+cmp.Or(firstGroup(projectNumber, message), project, someProject)),
		}}}
	}
	at := quotedPermission.FindStringSubmatchIndex(message)
	if at == nil {
		return nil
	}
	permission := message[at[2]:at[3]]
	// The resource that follows may be in another project, such as a Shared VPC's host.
	project = cmp.Or(firstGroup(projectInPath, message[at[1]:]), project, someProject)
	const longestRoleID = 64
	role := "gceActuator_" + strings.ReplaceAll(permission, ".", "_")
	role = role[:min(len(role), longestRoleID)]
	return []Step{
		{"Grant " + permission + " in project " + project + " to the controller's service account. Work resumes by itself once Google has applied that.", []string{
			terminal.Command("gcloud", "iam", "roles", "create", role, "--project="+project, "--permissions="+permission),
			terminal.Command("gcloud", "projects", "add-iam-policy-binding", project,
				"--member=serviceAccount:"+cmp.Or(account, someAccount), "--role=projects/"+project+"/roles/"+role),
		}},
		{Text: "Google names only the first permission that is missing. gcectl iam -f MANIFESTS lists all that are needed."},
	}
}

func firstGroup(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}
