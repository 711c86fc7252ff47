package emulator

import (
	"cmp"
	"encoding/json"

	gkehub "google.golang.org/api/gkehub/v1beta"
)

const policyControllerVersion = "1.23.1"

// normalizePolicyController checks the entry with that key, and fills in its defaults. It needs the raw request to tell
// an audit interval of zero, which turns audits off, from an unset one.
func normalizePolicyController(spec *gkehub.PolicyControllerMembershipSpec, request []byte, key string) *Error {
	spec.Version = cmp.Or(spec.Version, policyControllerVersion)
	if !versionPattern.MatchString(spec.Version) {
		return badRequest("InvalidValueError for field version: unsupported version %s", spec.Version)
	}
	config := spec.PolicyControllerHubConfig
	if config == nil {
		return nil
	}
	for name := range config.DeploymentConfigs {
		if !oneOf(name, "admission", "audit", "mutation") {
			return badRequest("InvalidValueError for field deployment_configs: there is no deployment %q", name)
		}
	}
	var sent struct {
		MembershipSpecs map[string]struct {
			Policycontroller struct {
				PolicyControllerHubConfig struct{ AuditIntervalSeconds json.RawMessage }
			}
		}
	}
	_ = json.Unmarshal(request, &sent) // parseCall has already decoded this body.
	if sent.MembershipSpecs[key].Policycontroller.PolicyControllerHubConfig.AuditIntervalSeconds == nil {
		config.AuditIntervalSeconds = 60
	}
	config.ForceSendFields = []string{"AuditIntervalSeconds"}
	config.Monitoring = cmp.Or(config.Monitoring,
		&gkehub.PolicyControllerMonitoringConfig{Backends: []string{"PROMETHEUS", "CLOUD_MONITORING"}})
	config.PolicyContent = cmp.Or(config.PolicyContent, &gkehub.PolicyControllerPolicyContentSpec{})
	config.PolicyContent.TemplateLibrary = cmp.Or(config.PolicyContent.TemplateLibrary,
		&gkehub.PolicyControllerTemplateLibraryConfig{Installation: "ALL"})
	if config.DeploymentConfigs == nil {
		config.DeploymentConfigs = map[string]gkehub.PolicyControllerPolicyControllerDeploymentConfig{}
	}
	admission := config.DeploymentConfigs["admission"]
	admission.PodAffinity = cmp.Or(admission.PodAffinity, "ANTI_AFFINITY")
	config.DeploymentConfigs["admission"] = admission
	return nil
}
