package companion

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	gkehub "google.golang.org/api/gkehub/v1beta"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/subset"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	gkehubv1 "github.com/gceactuator/gce-actuator/pkg/apis/gkehub/v1beta1"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

const membershipField = "spec.membershipRef"

// featureEntry is one membership's part of a feature.
type featureEntry struct {
	// Key is the membership's path. Google returns it with the project's number.
	Key   string
	Spec  gkehub.MembershipFeatureSpec
	state *gkehub.FeatureState
}

type membershipKind struct{}

func (membershipKind) about() kindInfo {
	return connectorKind("gkehub", "GKEHubFeatureMembership", "gkehubfeaturememberships")
}

func (membershipKind) shortName(o *gkehubv1.GKEHubFeatureMembership) string {
	return lastSegment(cmp.Or(o.Spec.MembershipRef.External, o.Spec.MembershipRef.Name))
}

func impliedFeature(spec gkehubv1.GKEHubFeatureMembershipSpec) string {
	if spec.Mesh != nil {
		return "servicemesh"
	}
	return "configmanagement"
}

func (membershipKind) locate(ctx context.Context, refs *references, o *gkehubv1.GKEHubFeatureMembership) (identity, error) {
	spec := o.Spec
	project, err := refs.resolve(ctx, reference{
		field: "spec.projectRef", Reference: spec.ProjectRef, kind: projectReferent,
		complete: func(name string) string { return "projects/" + name },
		assume:   func() (string, error) { return refs.project(ctx) },
	})
	if err != nil {
		return identity{}, err
	}
	feature, err := refs.resolve(ctx, reference{
		field: "spec.featureRef", Reference: spec.FeatureRef, kind: featureReferent,
		complete: func(name string) string { return project + "/locations/" + spec.Location + "/features/" + name },
		assume:   func() (string, error) { return impliedFeature(spec), nil },
	})
	if err != nil {
		return identity{}, err
	}
	membership, err := refs.resolve(ctx, reference{
		field: membershipField, Reference: spec.MembershipRef, kind: membershipReferent,
		complete: func(name string) string {
			return project + "/locations/" + cmp.Or(spec.MembershipLocation, globalLocation) + "/memberships/" + name
		},
	})
	if err != nil {
		return identity{}, err
	}

	id := identity{Project: lastSegment(project), Location: spec.Location, Feature: impliedFeature(spec), Name: withoutProject(membership)}
	switch {
	case withoutProject(feature) != withoutProject(id.featureKey().String()) || otherProject(feature, id.Project):
		return id, problemf(cnrm.ReasonDependencyInvalid, "spec.featureRef is %s, but the rest of the spec is for %s. Make them agree.", feature, id.featureKey())
	case otherProject(membership, id.Project):
		return id, problemf(cnrm.ReasonDependencyInvalid, "%s is %s, but a membership is in its fleet's project, %s. Make them agree.", membershipField, membership, id.Project)
	case spec.MembershipLocation != "" && segment(membership, "locations") != spec.MembershipLocation:
		return id, problemf(cnrm.ReasonDependencyInvalid, "%s is %s, but spec.membershipLocation is %s. Make them agree.", membershipField, membership, spec.MembershipLocation)
	}
	return id, nil
}

// withoutProject drops the part of a path that can be spelt as an id or as a number.
func withoutProject(path string) string {
	_, rest, _ := strings.Cut(strings.TrimPrefix(path, "projects/"), "/")
	return rest
}

// otherProject is false where it cannot tell: between an id and a number.
func otherProject(path, project string) bool {
	isNumber := func(project string) bool { return strings.Trim(project, "0123456789") == "" }
	named := segment(path, "projects")
	return named != project && project != UnknownProject && isNumber(named) == isNumber(project)
}

func (membershipKind) build(ctx context.Context, refs *references, o *gkehubv1.GKEHubFeatureMembership, id identity) (*featureEntry, error) {
	entry := &featureEntry{Key: refs.immutable[membershipField].Path}
	if mesh := o.Spec.Mesh; mesh != nil {
		entry.Spec.Mesh = &gkehub.ServiceMeshMembershipSpec{Management: specified(mesh.Management), ControlPlane: specified(mesh.ControlPlane)}
	}
	config := o.Spec.ConfigManagement
	if config == nil {
		return entry, nil
	}
	sync, err := configSync(ctx, refs, config.ConfigSync, id.Project)
	if err != nil {
		return nil, err
	}
	management := &gkehub.ConfigManagementMembershipSpec{
		Version: config.Version, Management: specified(config.Management), ConfigSync: sync, PolicyController: policyController(config.PolicyController),
	}
	if spec := config.HierarchyController; spec != nil {
		h := &gkehub.ConfigManagementHierarchyControllerConfig{}
		setSwitch(&h.Enabled, &h.ForceSendFields, "Enabled", spec.Enabled)
		setSwitch(&h.EnablePodTreeLabels, &h.ForceSendFields, "EnablePodTreeLabels", spec.EnablePodTreeLabels)
		setSwitch(&h.EnableHierarchicalResourceQuota, &h.ForceSendFields, "EnableHierarchicalResourceQuota", spec.EnableHierarchicalResourceQuota)
		management.HierarchyController = h
	}
	if spec := config.Binauthz; spec != nil {
		b := &gkehub.ConfigManagementBinauthzConfig{}
		setSwitch(&b.Enabled, &b.ForceSendFields, "Enabled", spec.Enabled)
		management.Binauthz = b
	}
	entry.Spec.Configmanagement = management
	return entry, nil
}

// specified drops an enum's zero value, which Google never returns.
func specified(value string) string {
	if strings.HasSuffix(value, "_UNSPECIFIED") {
		return ""
	}
	return value
}

// setSwitch sends false if the user wrote false, and nothing if they wrote nothing.
func setSwitch(target *bool, forced *[]string, name string, value *bool) {
	if value != nil {
		*target, *forced = *value, append(*forced, name)
	}
}

// setSeconds is setSwitch for a number, which the CRD holds as text.
func setSeconds(target *int64, forced *[]string, name, value string) {
	if seconds, err := strconv.ParseInt(value, 10, 64); err == nil {
		*target, *forced = seconds, append(*forced, name)
	}
}

func configSync(ctx context.Context, refs *references, spec *gkehubv1.ConfigSync, project string) (*gkehub.ConfigManagementConfigSync, error) {
	if spec == nil {
		return nil, nil
	}
	// Google now installs nothing without enabled, which the CRD lacks.
	sync := &gkehub.ConfigManagementConfigSync{Enabled: spec.Git != nil || spec.OCI != nil, SourceFormat: spec.SourceFormat}
	if sync.SourceFormat == "hierarchical" {
		sync.SourceFormat = "hierarchy"
	}
	setSwitch(&sync.PreventDrift, &sync.ForceSendFields, "PreventDrift", spec.PreventDrift)
	setSwitch(&sync.StopSyncing, &sync.ForceSendFields, "StopSyncing", spec.StopSyncing)
	account := func(source string, ref *cnrm.Reference) (string, error) {
		if ref == nil {
			return "", nil
		}
		return refs.resolve(ctx, reference{
			field: "spec.configmanagement.configSync." + source + ".gcpServiceAccountRef", Reference: *ref, kind: serviceAccountReferent,
			complete: func(name string) string { return name + "@" + project + ".iam.gserviceaccount.com" },
		})
	}
	if git := spec.Git; git != nil {
		email, err := account("git", git.GCPServiceAccountRef)
		if err != nil {
			return nil, err
		}
		sync.Git = &gkehub.ConfigManagementGitConfig{
			SyncRepo: git.SyncRepo, SyncBranch: git.SyncBranch, SyncRev: git.SyncRev, PolicyDir: git.PolicyDir,
			SecretType: git.SecretType, HttpsProxy: git.HTTPSProxy, GcpServiceAccountEmail: email,
		}
		setSeconds(&sync.Git.SyncWaitSecs, &sync.Git.ForceSendFields, "SyncWaitSecs", git.SyncWaitSecs)
	}
	if oci := spec.OCI; oci != nil {
		email, err := account("oci", oci.GCPServiceAccountRef)
		if err != nil {
			return nil, err
		}
		sync.Oci = &gkehub.ConfigManagementOciConfig{SyncRepo: oci.SyncRepo, PolicyDir: oci.PolicyDir, SecretType: oci.SecretType, GcpServiceAccountEmail: email}
		setSeconds(&sync.Oci.SyncWaitSecs, &sync.Oci.ForceSendFields, "SyncWaitSecs", oci.SyncWaitSecs)
	}
	return sync, nil
}

func policyController(spec *gkehubv1.PolicyController) *gkehub.ConfigManagementPolicyController {
	if spec == nil {
		return nil
	}
	p := &gkehub.ConfigManagementPolicyController{ExemptableNamespaces: spec.ExemptableNamespaces}
	setSwitch(&p.Enabled, &p.ForceSendFields, "Enabled", spec.Enabled)
	setSwitch(&p.LogDeniesEnabled, &p.ForceSendFields, "LogDeniesEnabled", spec.LogDeniesEnabled)
	setSwitch(&p.MutationEnabled, &p.ForceSendFields, "MutationEnabled", spec.MutationEnabled)
	setSwitch(&p.ReferentialRulesEnabled, &p.ForceSendFields, "ReferentialRulesEnabled", spec.ReferentialRulesEnabled)
	setSwitch(&p.TemplateLibraryInstalled, &p.ForceSendFields, "TemplateLibraryInstalled", spec.TemplateLibraryInstalled)
	setSeconds(&p.AuditIntervalSeconds, &p.ForceSendFields, "AuditIntervalSeconds", spec.AuditIntervalSeconds)
	if spec.Monitoring != nil && spec.Monitoring.Backends != nil {
		p.Monitoring = &gkehub.ConfigManagementPolicyControllerMonitoring{ForceSendFields: []string{"Backends"}}
		for _, backend := range spec.Monitoring.Backends {
			p.Monitoring.Backends = append(p.Monitoring.Backends, strings.Replace(strings.ToUpper(backend), "CLOUDMONITORING", "CLOUD_MONITORING", 1))
		}
	}
	return p
}

// comparedPart returns a copy without binauthz, which Google drops, and with the backends in one order.
func comparedPart(spec gkehub.MembershipFeatureSpec) gkehub.MembershipFeatureSpec {
	if spec.Configmanagement == nil {
		return spec
	}
	management := *spec.Configmanagement
	management.Binauthz, spec.Configmanagement = nil, &management
	if management.PolicyController != nil && management.PolicyController.Monitoring != nil {
		controller, monitoring := *management.PolicyController, *management.PolicyController.Monitoring
		monitoring.Backends = slices.Sorted(slices.Values(monitoring.Backends))
		controller.Monitoring, management.PolicyController = &monitoring, &controller
	}
	return spec
}

func (membershipKind) next(_ *gkehubv1.GKEHubFeatureMembership, id identity, want, have *featureEntry, history history) (*step, error) {
	// Only set fields are compared, so it takes the history to see that one was removed.
	doing := "applying the edit"
	if path := subset.Difference(comparedPart(want.Spec), comparedPart(have.Spec)); path != "" {
		doing = "setting " + path[1:]
	} else if history != edited {
		return nil, nil
	}
	return &step{doing: doing, whole: true, send: func(ctx context.Context, c *cloud.Client) error {
		return withHubHint(c.SetFeatureEntry(ctx, id.featureKey(), have.Key, want.Spec, ""))
	}}, nil
}

// withHubHint says what has replaced the setting that Google refused.
func withHubHint(err error) error {
	refusal, ok := errors.AsType[*cloud.Error](err)
	if !ok || refusal.Class != cloud.Invalid && refusal.Code != "FAILED_PRECONDITION" {
		return err
	}
	said := strings.NewReplacer(" ", "", "_", "").Replace(strings.ToLower(refusal.Message))
	for _, retired := range []struct{ word, hint string }{
		{"policycontroller", "Policy Controller is now a fleet feature of its own, policycontroller: configure it there and remove spec.configmanagement.policyController"},
		{"hierarchycontroller", "Hierarchy Controller was replaced by the open-source Hierarchical Namespace Controller: remove spec.configmanagement.hierarchyController"},
		{"automatic", "newer versions upgrade only by hand: remove management, and set version"},
		{"version", "set spec.configmanagement.version to a supported version, or remove it to get the latest"},
		{"controlplane", "spec.mesh.management has replaced spec.mesh.controlPlane"},
	} {
		if strings.Contains(said, retired.word) {
			hinted := *refusal
			hinted.Message += " (" + retired.hint + ")"
			return &hinted
		}
	}
	return err
}

func (membershipKind) facts(have *featureEntry) facts {
	if state := have.state; state != nil && (state.Code == "ERROR" || state.Code == "WARNING") {
		return facts{remark: "The cluster reports " + state.Code + ": " + state.Description}
	}
	return facts{}
}

func (membershipKind) report(*gkehubv1.GKEHubFeatureMembership, *featureEntry) {}

// list takes a missing feature for an empty one: a delete then has its proof, and an insert Google's refusal.
func (membershipKind) list(ctx context.Context, c *cloud.Client, id identity) (map[string]*featureEntry, error) {
	feature, err := c.Feature(ctx, id.featureKey())
	if feature == nil {
		return nil, err
	}
	entries := map[string]*featureEntry{}
	for key, spec := range feature.MembershipSpecs {
		// A removed entry may stay behind, empty.
		if spec.Configmanagement != nil || spec.Mesh != nil {
			entries[withoutProject(key)] = &featureEntry{Key: key, Spec: spec, state: feature.MembershipStates[key].State}
		}
	}
	return entries, nil
}

func (k membershipKind) get(ctx context.Context, c *cloud.Client, id identity) (*featureEntry, error) {
	entries, err := k.list(ctx, c, id)
	return entries[id.Name], err
}

func (membershipKind) insert(ctx context.Context, c *cloud.Client, id identity, want *featureEntry, requestID string) (uint64, error) {
	return 0, withHubHint(c.SetFeatureEntry(ctx, id.featureKey(), want.Key, want.Spec, requestID))
}

func (membershipKind) remove(ctx context.Context, c *cloud.Client, id identity, have *featureEntry) error {
	return c.SetFeatureEntry(ctx, id.featureKey(), have.Key, gkehub.MembershipFeatureSpec{}, "")
}
