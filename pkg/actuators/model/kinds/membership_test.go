package kinds

import (
	"encoding/json"
	"strings"
	"testing"

	gkehub "google.golang.org/api/gkehub/v1beta"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/subset"
)

func TestTheVersionThatIsSent(t *testing.T) {
	type config = gkehub.ConfigManagementMembershipSpec
	for _, row := range []struct {
		spec                   config
		entry, installed, want string
	}{
		{config{}, "", "", ""},
		{config{}, "1.20.1", "1.19.0", "1.20.1"},
		{config{}, "", "1.19.0", "1.19.0"},
		{config{Version: "1.21.0"}, "1.20.1", "1.19.0", "1.21.0"},
		{config{Management: "MANAGEMENT_AUTOMATIC"}, "1.20.1", "1.19.0", ""},
	} {
		const key = "projects/1/locations/global/memberships/m"
		found := entryIn(t, subset.TreeOf(&gkehub.Feature{
			MembershipSpecs: map[string]gkehub.MembershipFeatureSpec{key: {Configmanagement: &config{Version: row.entry}}},
			MembershipStates: map[string]gkehub.MembershipFeatureState{
				key: {Configmanagement: &gkehub.ConfigManagementMembershipState{MembershipSpec: &config{Version: row.installed}}},
			},
		}).JSON())
		want := &featureEntry{Spec: gkehub.MembershipFeatureSpec{Configmanagement: new(row.spec)}}
		var sent gkehub.MembershipFeatureSpec
		if err := json.Unmarshal(want.replacing(found, nil).JSON(), &sent); err != nil || sent.Configmanagement.Version != row.want {
			t.Errorf("%+v: got %+v, %v", row, sent.Configmanagement, err)
		}
		if want.Spec.Configmanagement.Version != row.spec.Version {
			t.Errorf("%+v: the spec was changed", row)
		}
	}
}

func TestNamesInAMembership(t *testing.T) {
	const account = "configmanagement: {configSync: {git: {gcpServiceAccountRef: {name: sync%s}}}}"
	for _, row := range []struct{ project, feature, settings, want string }{
		{"name: fleet", "any-object", "mesh: {}", "projects/fleet/locations/global/memberships/m"},
		{"name: fleet", "servicemesh", "configmanagement: {}", "spec.featureRef: is projects/fleet/locations/global/features/servicemesh"},
		{"name: fleet", "any-object", strings.Replace(account, "%s", "", 1), "sync@fleet.iam"},
		{"name: fleet", "any-object", strings.Replace(account, "%s", ", namespace: other", 1), "sync@p.iam"},
		{"external: 'example.com:fleet'", "any-object", strings.Replace(account, "%s", "", 1), "sync@fleet.example.com.iam"},
	} {
		o := object(t, FeatureMembership, "location: global, membershipRef: {name: m}, "+
			"projectRef: {"+row.project+"}, featureRef: {name: "+row.feature+"}, "+row.settings)
		preview, findings := PreviewOf(t.Context(), o, noManifests{})
		if got := string(preview.Request) + findings.String(); !strings.Contains(got, row.want) {
			t.Errorf("%+v: got %s", row, got)
		}
	}
}
