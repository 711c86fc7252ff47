package kinds

import (
	"cmp"
	"strings"
	"testing"

	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

func TestWhatCountsAsADifferenceInPolicyController(t *testing.T) {
	block := func(fields string) string { return "policycontroller: {policyControllerHubConfig: {" + fields + "}}" }
	audit := func(fields string) string { return "deploymentConfigs: {audit: {" + fields + "}}" }
	limits := func(fields string) string { return audit("containerResources: {limits: {" + fields + "}}") }
	const defaults = "auditIntervalSeconds: '60', deploymentConfigs: {admission: {podAffinity: ANTI_AFFINITY}}, " +
		"monitoring: {backends: [PROMETHEUS, CLOUD_MONITORING]}, policyContent: {templateLibrary: {installation: ALL}}"
	// want is the end of the step's action.
	for _, row := range []struct{ earlier, spec, have, want string }{
		{"", "", defaults, ""},
		{"", "installSpec: INSTALL_SPEC_UNSPECIFIED, mutationEnabled: false, exemptableNamespaces: [], " + audit(""), defaults, ""},
		{"", "monitoring: {backends: [cloudmonitoring, PROMETHEUS]}", defaults, ""},
		{"", "monitoring: {backends: []}", defaults, ".backends"},
		{"", "monitoring: {backends: []}", "monitoring: {}", ""},
		{"monitoring: {backends: []}", "", "monitoring: {}", ".monitoring"},
		{"", "auditIntervalSeconds: 0", defaults, ".auditIntervalSeconds"},
		{"", "exemptableNamespaces: [b, a]", "exemptableNamespaces: [a, b]", ""},
		{"", "exemptableNamespaces: []", "exemptableNamespaces: [a]", ".exemptableNamespaces"},
		{"", limits("cpu: '0.5', memory: 1024Mi"), limits("cpu: 500m, memory: 1Gi"), ""},
		{"", limits("memory: 1G"), limits("memory: 1Gi"), ".memory"},
		{"", audit("replicaCount: 0"), audit("replicaCount: '2'"), ".replicaCount"},
		{audit("replicaCount: 2"), "", audit("replicaCount: '2'"), ".replicaCount"},
		{"", audit("podTolerations: [{key: a}]"), audit("podTolerations: [{key: a, operator: Equal}]"), ""},
		{"", audit("podTolerations: [{key: a}]"), audit("podTolerations: [{key: a, effect: NoSchedule}]"), ".effect"},
		{"", audit("podTolerations: []"), audit("podTolerations: [{key: a}]"), ".podTolerations"},
	} {
		want := entryFor(t, block(row.spec)).desire(records.Location{})
		have := entryIn(t, asJSON(t, "membershipSpecs: {projects/1/locations/global/memberships/m: {"+block(row.have)+"}}"))
		step, err := want.Next(&Resource{body: have}, Edited, want.Fields.Removed(entryFor(t, block(row.earlier)).fields()))
		if got := cmp.Or(step, &Step{}).Action; err != nil || !strings.HasSuffix(got, row.want) || (got == "") != (row.want == "") {
			t.Errorf("%+v: got %q, %v", row, got, err)
		}
	}
}

func TestAHintIsForTheFeatureThatWasRefused(t *testing.T) {
	refusal := &cloud.Error{Class: cloud.Invalid, Message: "policycontroller: unsupported version"}
	if got := withHubHint(policyFeature, refusal).Error(); !strings.Contains(got, "set spec.policycontroller.version") {
		t.Errorf("got %s", got)
	}
}
