package companions_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
)

const enabled = "installSpec: INSTALL_SPEC_ENABLED"

func hubConfig(fields string) string {
	return "policycontroller: {policyControllerHubConfig: {" + fields + "}}"
}

func TestTheLifeOfPolicyController(t *testing.T) {
	p := newProject(t)
	edit := func(fields string) string { return "spec: {" + hubConfig(fields) + "}" }
	o := p.ready(membershipKind, "prod", membershipSpec("prod", hubConfig(enabled+", auditIntervalSeconds: 0, monitoring: {backends: []}, "+
		"deploymentConfigs: {audit: {replicaCount: 2, podTolerations: [{key: infra, effect: NoSchedule}]}}")), everySecond)
	p.awaitCloud(membershipKind, "prod", "INSTALL_SPEC_ENABLED", `"auditIntervalSeconds":"0"`, "!PROMETHEUS", `"replicaCount":"2"`)
	p.requireRefusal(p.patch(o, "spec: {policycontroller: null, configmanagement: {}}"), "the feature is immutable")

	p.change(o, edit("deploymentConfigs: {audit: {podTolerations: [{key: infra}]}}"), "infra", "!NoSchedule")
	p.change(o, edit("auditIntervalSeconds: null, monitoring: null, deploymentConfigs: null"),
		`"auditIntervalSeconds":"60"`, "PROMETHEUS", "!replicaCount", "!infra")
	// Google's defaults are not drift.
	p.requireWrites(nil, func() { p.AwaitCalls("features.get", 2) })

	p.outside(http.MethodPatch, strings.Replace(patchFeature, "configmanagement", "policycontroller", 1),
		"membershipSpecs: {projects/$P/locations/global/memberships/prod: {policycontroller: {version: 1.21.0, "+
			"policyControllerHubConfig: {installSpec: INSTALL_SPEC_SUSPENDED, policyContent: {bundles: {theirs: {}}}}}}}")
	p.awaitCloud(membershipKind, "prod", "INSTALL_SPEC_ENABLED", "theirs", "1.21.0")

	p.Must(p.patch(o, "spec: {policycontroller: {version: newest}}"))
	p.await(o, cnrm.ReasonUpdateFailed, "spec.policycontroller.version")
	p.remove(o)
	p.requireInCloud(membershipKind, "prod", false)
}
