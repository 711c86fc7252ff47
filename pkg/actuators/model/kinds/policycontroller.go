package kinds

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	gkehub "google.golang.org/api/gkehub/v1beta"
	"k8s.io/apimachinery/pkg/api/resource"

	gkehubv1 "github.com/gceactuator/gce-actuator/pkg/apis/gkehub/v1beta1"
)

type deploymentConfig = gkehub.PolicyControllerPolicyControllerDeploymentConfig

func policyControllerFeature(spec *gkehubv1.PolicyControllerFeature) *gkehub.PolicyControllerMembershipSpec {
	if spec == nil {
		return nil
	}
	return &gkehub.PolicyControllerMembershipSpec{Version: spec.Version, PolicyControllerHubConfig: hubConfig(spec.HubConfig)}
}

func hubConfig(spec *gkehubv1.HubConfig) *gkehub.PolicyControllerHubConfig {
	if spec == nil {
		return nil
	}
	c := &gkehub.PolicyControllerHubConfig{InstallSpec: specified(spec.InstallSpec), ExemptableNamespaces: spec.ExemptableNamespaces}
	setGiven(&c.AuditIntervalSeconds, &c.ForceSendFields, "AuditIntervalSeconds", spec.AuditIntervalSeconds)
	setGiven(&c.ConstraintViolationLimit, &c.ForceSendFields, "ConstraintViolationLimit", spec.ConstraintViolationLimit)
	setGiven(&c.LogDeniesEnabled, &c.ForceSendFields, "LogDeniesEnabled", spec.LogDeniesEnabled)
	setGiven(&c.MutationEnabled, &c.ForceSendFields, "MutationEnabled", spec.MutationEnabled)
	setGiven(&c.ReferentialRulesEnabled, &c.ForceSendFields, "ReferentialRulesEnabled", spec.ReferentialRulesEnabled)
	if spec.ExemptableNamespaces != nil {
		c.ForceSendFields = append(c.ForceSendFields, "ExemptableNamespaces")
	}
	if spec.Monitoring != nil && spec.Monitoring.Backends != nil {
		c.Monitoring = &gkehub.PolicyControllerMonitoringConfig{
			Backends: backendNames(spec.Monitoring), ForceSendFields: []string{"Backends"},
		}
	}
	if content := spec.PolicyContent; content != nil && content.TemplateLibrary != nil {
		c.PolicyContent = &gkehub.PolicyControllerPolicyContentSpec{
			TemplateLibrary: &gkehub.PolicyControllerTemplateLibraryConfig{Installation: specified(content.TemplateLibrary.Installation)},
		}
	}
	all := cmp.Or(spec.DeploymentConfigs, &gkehubv1.DeploymentConfigs{})
	c.DeploymentConfigs = map[string]deploymentConfig{}
	for name, one := range map[string]*gkehubv1.DeploymentConfig{"admission": all.Admission, "audit": all.Audit, "mutation": all.Mutation} {
		if one != nil {
			c.DeploymentConfigs[name] = deployment(one)
		}
	}
	return c
}

func deployment(spec *gkehubv1.DeploymentConfig) deploymentConfig {
	d := deploymentConfig{PodAffinity: specified(spec.PodAffinity)}
	setGiven(&d.ReplicaCount, &d.ForceSendFields, "ReplicaCount", spec.ReplicaCount)
	if resources := spec.ContainerResources; resources != nil {
		d.ContainerResources = &gkehub.PolicyControllerResourceRequirements{
			Limits: resourceList(resources.Limits), Requests: resourceList(resources.Requests),
		}
	}
	if spec.PodTolerations != nil {
		d.ForceSendFields = append(d.ForceSendFields, "PodTolerations")
	}
	for _, t := range spec.PodTolerations {
		d.PodTolerations = append(d.PodTolerations,
			&gkehub.PolicyControllerToleration{Key: t.Key, Operator: t.Operator, Value: t.Value, Effect: t.Effect})
	}
	return d
}

func resourceList(spec *gkehubv1.ResourceList) *gkehub.PolicyControllerResourceList {
	if spec == nil {
		return nil
	}
	return &gkehub.PolicyControllerResourceList{Cpu: string(spec.CPU), Memory: string(spec.Memory)}
}

// comparedPolicyController returns a copy in which sets have one order, and quantities one spelling.
func comparedPolicyController(original *gkehub.PolicyControllerMembershipSpec) *gkehub.PolicyControllerMembershipSpec {
	if original == nil || original.PolicyControllerHubConfig == nil {
		return original
	}
	spec, config := *original, *original.PolicyControllerHubConfig
	config.ExemptableNamespaces = sortedSet(config.ExemptableNamespaces)
	if config.Monitoring != nil {
		config.Monitoring = new(*config.Monitoring)
		config.Monitoring.Backends = sortedSet(config.Monitoring.Backends)
	}
	config.DeploymentConfigs = maps.Clone(config.DeploymentConfigs)
	for name, d := range config.DeploymentConfigs {
		config.DeploymentConfigs[name] = comparedDeployment(d)
	}
	spec.PolicyControllerHubConfig = &config
	return &spec
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

func comparedDeployment(d deploymentConfig) deploymentConfig {
	if resources := d.ContainerResources; resources != nil {
		d.ContainerResources = &gkehub.PolicyControllerResourceRequirements{
			Limits: inThousandths(resources.Limits), Requests: inThousandths(resources.Requests),
		}
	}
	d.PodTolerations = slices.Clone(d.PodTolerations)
	for i, t := range d.PodTolerations {
		// A list is one value, so a field that a toleration leaves out must be empty in the cloud too.
		d.PodTolerations[i] = &gkehub.PolicyControllerToleration{
			Key: t.Key, Operator: cmp.Or(t.Operator, "Equal"), Value: t.Value, Effect: t.Effect,
			ForceSendFields: []string{"Key", "Value", "Effect"},
		}
	}
	return d
}

func inThousandths(list *gkehub.PolicyControllerResourceList) *gkehub.PolicyControllerResourceList {
	if list == nil {
		return nil
	}
	convert := func(text string) string {
		if quantity, err := resource.ParseQuantity(text); err == nil {
			return strconv.FormatInt(quantity.MilliValue(), 10) + "m"
		}
		return text
	}
	return &gkehub.PolicyControllerResourceList{Cpu: convert(list.Cpu), Memory: convert(list.Memory)}
}
