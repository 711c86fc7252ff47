package explain

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/gceactuator/gce-actuator/internal/terminal"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/remedy"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// No real project or account can have these names.
const (
	projectPlaceholder = "PROJECT"
	accountPlaceholder = "CONTROLLER_SERVICE_ACCOUNT"
)

const resumes = " Work resumes by itself once Google has applied that."

// denialSteps is accessSteps for a machine, whose spec says who uses a disk's key.
func (b *builder) denialSteps() []Step {
	denial := remedy.ParseDenial(b.Cause.Message)
	if denial.Kind != remedy.KeyUse || denial.Resource == "" || b.desc.Spec == nil {
		return accessSteps(b.Cause.Message, b.vm.Project, b.account)
	}
	ring, key := names.Segment(denial.Resource, "keyRings"), names.Segment(denial.Resource, "cryptoKeys")
	grant := terminal.Command("gcloud", "kms", "keys", "add-iam-policy-binding", key,
		"--project="+names.Segment(denial.Resource, "projects"), "--location="+names.Segment(denial.Resource, "locations"),
		"--keyring="+ring, "--role=roles/cloudkms.cryptoKeyEncrypterDecrypter")
	projectNumber := terminal.Command("gcloud", "projects", "describe", cmp.Or(b.vm.Project, projectPlaceholder),
		"--format=value(projectNumber)")
	var commands []string
	for _, disk := range b.desc.Spec.Disks {
		encryption := disk.EncryptionKey
		if encryption == nil || encryption.KMSKey == nil || encryption.KMSKey.Name != key || encryption.KMSKey.KeyRing != ring {
			continue
		}
		member := "--member=serviceAccount:service-$(" + projectNumber + ")@compute-system.iam.gserviceaccount.com"
		if encryption.KMSKeyServiceAccount != "" {
			member = terminal.Command("--member=serviceAccount:" + encryption.KMSKeyServiceAccount)
		}
		if !slices.Contains(commands, grant+" "+member) {
			commands = append(commands, grant+" "+member)
		}
	}
	if commands == nil {
		return nil // The key is that of the image, or the spec has been edited.
	}
	return oneStep("Let the disk's kmsKeyServiceAccount, or else the Compute Engine service agent, use the key. "+
		"The controller's own account needs no access to it."+resumes, commands...)
}

// accessSteps returns the commands that mend the denial in a message, or nil if no command does.
func accessSteps(message, project, account string) []Step {
	denial := remedy.ParseDenial(message)
	project, account = cmp.Or(denial.Project, project, projectPlaceholder), cmp.Or(denial.Account, account, accountPlaceholder)
	member := "serviceAccount:" + account
	switch kind := denial.Kind; {
	case kind == remedy.APIOff && denial.Resource != "":
		return oneStep("Turn the API on."+resumes, terminal.Command("gcloud", "services", "enable", denial.Resource, "--project="+project))
	case kind == remedy.BillingOff:
		return oneStep("Link the project to an open billing account."+resumes,
			terminal.Command("gcloud", "billing", "projects", "link", project, "--billing-account=BILLING_ACCOUNT"))
	case kind == remedy.AccountUse:
		return oneStep("Let the controller's service account give VMs the account "+denial.Resource+"."+resumes,
			grantOnAccount(denial.Resource, member, "roles/iam.serviceAccountUser"))
	case kind == remedy.Impersonation && denial.Resource != "":
		if !strings.Contains(account, "@") {
			member = "PRINCIPAL"
		}
		return oneStep("Let "+account+" impersonate "+denial.Resource+"."+resumes,
			grantOnAccount(denial.Resource, member, denial.ImpersonationRole()))
	case kind == remedy.AgentPermission:
		return []Step{grantInProject(denial.Permissions, project, member, "Compute Engine's service agent")}
	case kind == remedy.CallerPermission:
		return []Step{
			grantInProject(denial.Permissions, project, member, "the controller's service account"),
			step("Google names only the first permission that is missing. gcectl iam -f MANIFESTS lists all that are needed; " +
				"add --disk-growth to grow disks."),
			step("OpenShift takes further roles away from its stock account, so there give the controller an account of its own: " +
				"see docs/iam.md#an-account-of-its-own."),
		}
	}
	return nil
}

func grantOnAccount(account, member, role string) string {
	return terminal.Command("gcloud", "iam", "service-accounts", "add-iam-policy-binding", account, "--member="+member, "--role="+role)
}

func grantInProject(permissions, project, member, who string) Step {
	const maxRoleID = 64
	first, _, _ := strings.Cut(permissions, ",")
	role := "gceActuator_" + strings.ReplaceAll(first, ".", "_")
	role = role[:min(len(role), maxRoleID)]
	return step("Grant "+permissions+" in project "+project+" to "+who+"."+resumes,
		terminal.Command("gcloud", "iam", "roles", "create", role, "--project="+project, "--permissions="+permissions),
		terminal.Command("gcloud", "projects", "add-iam-policy-binding", project,
			"--member="+member, "--role=projects/"+project+"/roles/"+role))
}

func firstGroup(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}
