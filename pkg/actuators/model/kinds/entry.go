package kinds

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	gkehub "google.golang.org/api/gkehub/v1beta"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/subset"
)

const automatic = "MANAGEMENT_AUTOMATIC"

// Paths in an entry. Records hold such paths.
const (
	versionPath    = "configmanagement.version"
	managementPath = "configmanagement.management"
	enabledPath    = "configmanagement.configSync.enabled"
	gitPath        = "configmanagement.configSync.git"
	ociPath        = "configmanagement.configSync.oci"
	metricsPath    = "configmanagement.configSync.metricsGcpServiceAccountEmail"
	exemptablePath = "configmanagement.policyController.exemptableNamespaces"
)

// neverCleared are the paths that no edit of a spec clears. Google takes a missing version as the latest, and the CRD
// has no field for the others.
var neverCleared = []string{
	versionPath, "policycontroller.version",
	"configmanagement.cluster", "configmanagement.configSync.deploymentOverrides", "configmanagement.policyController.updateTime",
	"mesh.configApi",
}

// featureEntry is one membership's part of a feature. Its exported fields are hashed.
type featureEntry struct {
	// Key is the membership's path. Google returns it with the project's number.
	Key  string
	Spec gkehub.MembershipFeatureSpec
	// raw is Spec as Google sent it.
	raw json.RawMessage
	// installed is the version of Config Sync that the cluster reports, if any.
	installed string
}

// clearable returns the paths of an entry's values that an edit can clear.
func clearable(entry subset.Tree) []string { return without(entry.Leaves(), neverCleared) }

func (e *featureEntry) fields() []string { return clearable(subset.TreeOf(e.Spec)) }

func (e *featureEntry) config() *gkehub.ConfigManagementMembershipSpec {
	return cmp.Or(e.Spec.Configmanagement, &gkehub.ConfigManagementMembershipSpec{})
}

// surplus looks at the struct, since a value that is zero or unknown there needs no clearing. It serves records that list no
// fields, and no release that wrote those could set the metrics' account.
func (e *featureEntry) surplus(have *featureEntry) []string {
	return without(clearable(e.over(subset.TreeOf(have.Spec), nil)), append(e.fields(), enabledPath, metricsPath))
}

// clearing returns the first of the removed fields that the other entry has and a write would clear, or "".
func (e *featureEntry) clearing(have *featureEntry, removed []string) string {
	before, after := subset.TreeOf(have.raw), e.replacing(have, removed)
	if i := slices.IndexFunc(removed, func(path string) bool { return before.Has(path) && !after.Has(path) }); i >= 0 {
		return removed[i]
	}
	return ""
}

// emptied returns the lists that the spec gives as []. Google's JSON cannot tell those from absent ones.
func (e *featureEntry) emptied() []string {
	if policy := e.config().PolicyController; policy != nil && policy.ExemptableNamespaces != nil && len(policy.ExemptableNamespaces) == 0 {
		return []string{exemptablePath}
	}
	return nil
}

// withMonitoring adds the block of each list of backends that is removed. Google returns no backends as an empty block, which
// would go on meaning none.
func withMonitoring(removed []string) []string {
	all := slices.Clone(removed)
	for _, path := range removed {
		if block, isBackends := strings.CutSuffix(path, ".backends"); isBackends {
			all = append(all, block)
		}
	}
	return all
}

// replacing returns the entry to write over another. A write replaces the whole entry, so all that stays is sent again.
func (e *featureEntry) replacing(have *featureEntry, removed []string) subset.Tree {
	entry := e.over(subset.TreeOf(have.raw), removed)
	// Google takes a missing version as the latest.
	isAutomatic := entry.Has(managementPath) && cmp.Or(e.config().Management, have.config().Management) == automatic
	if e.Spec.Configmanagement != nil && !entry.Has(versionPath) && !isAutomatic {
		installed := &gkehub.ConfigManagementMembershipSpec{Version: have.installed}
		entry.Overlay(subset.TreeOf(gkehub.MembershipFeatureSpec{Configmanagement: installed}))
	}
	return entry
}

// over changes an entry: it takes out what the spec has removed or excludes, and puts in what the spec sets.
func (e *featureEntry) over(entry subset.Tree, removed []string) subset.Tree {
	want := subset.TreeOf(e.Spec)
	// With the origin FLEET, Google would put the fleet's defaults in place of the entry.
	entry.Remove("origin")
	for _, path := range without(removed, []string{enabledPath}) {
		entry.Remove(path)
	}
	for source, other := range map[string]string{gitPath: ociPath, ociPath: gitPath} {
		// The rest of a source means nothing once its repository has gone.
		if want.Has(other) || !want.Has(source) && slices.Contains(removed, source+".syncRepo") {
			entry.Remove(source)
		}
	}
	// A source that stays must stay enabled.
	if slices.Contains(removed, enabledPath) && !entry.Has(gitPath) && !entry.Has(ociPath) {
		entry.Remove(enabledPath)
	}
	// A version and automatic upgrades exclude each other.
	asksForAutomatic := gkehub.MembershipFeatureSpec{Configmanagement: &gkehub.ConfigManagementMembershipSpec{Management: automatic}}
	if e.config().Management == automatic {
		entry.Remove(versionPath)
	} else if want.Has(versionPath) && subset.Difference(subset.TreeOf(asksForAutomatic).JSON(), entry.JSON()) == "" {
		entry.Remove(managementPath)
	}
	entry.Overlay(want)
	return entry
}
