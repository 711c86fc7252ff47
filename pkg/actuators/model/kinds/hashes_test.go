package kinds

import (
	"strings"
	"testing"
)

// Records hold these values, which are those of an earlier release. If one changes, an upgrade looks like an edit.
func TestHashesAndFieldsStayTheSame(t *testing.T) {
	const member = "projectRef: {name: p}, location: global, featureRef: {name: f}, membershipRef: {name: m}, "
	for _, row := range []struct {
		kind       *Kind
		spec, want string
	}{
		{
			Address, "location: r, addressType: INTERNAL, address: 10.0.0.9, description: d, subnetworkRef: {external: s}",
			"d5e099356a3e labels.managed-by-cnrm",
		},
		{
			Subnetwork, "region: r, networkRef: {external: vpc}, ipCidrRange: 10.0.0.0/22, privateIpGoogleAccess: false, " +
				"secondaryIpRange: [{rangeName: a, ipCidrRange: 10.1.0.0/24}], logConfig: {flowSampling: 0}",
			"77e2d8f3cad8 logConfig logConfig.flowSampling",
		},
		{ResourcePolicy, "region: r, groupPlacementPolicy: {collocation: COLLOCATED, maxDistance: 2}", "3df746e7f600"},
		{FeatureMembership, member + "mesh: {management: MANAGEMENT_AUTOMATIC}", "cdb8316d8ed3 mesh.management"},
		{
			FeatureMembership, member + "configmanagement: {version: v, configSync: {oci: {gcpServiceAccountRef: {name: a}}}, " +
				"policyController: {exemptableNamespaces: [], monitoring: {backends: [prometheus]}}}",
			"5cdd21b61bb4 configmanagement.configSync.enabled " +
				"configmanagement.configSync.oci.gcpServiceAccountEmail configmanagement.policyController.monitoring.backends",
		},
	} {
		made := desired(t, row.kind, row.spec)
		if got := strings.Join(append([]string{made.Hash}, made.Fields.Set...), " "); got != row.want {
			t.Errorf("%s {%s}: got %q, want %q", row.kind.Kind, row.spec, got, row.want)
		}
	}
}
