package companions_test

import (
	"strings"
	"testing"

	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

const (
	syncSettings = "configmanagement: {" + gitSync + "}"
	byNames      = "location: global, featureRef: {name: feature}, membershipRef: {name: prod}, " + syncSettings
)

func TestAProjectRefByNameIsThatProject(t *testing.T) {
	p := newProject(t)
	o := p.ready(membershipKind, "sync", "projectRef: {name: $P-fleet}, "+byNames)
	own, named := p.Cloud.Memberships(p.ID, "configmanagement"), p.Cloud.Memberships(p.ID+"-fleet", "configmanagement")
	if len(own) != 0 || len(named) != 1 {
		t.Fatalf("the namespace's fleet has %s, and the named one %s", asJSON(own), asJSON(named))
	}
	p.await(o, cnrm.ReasonUpToDate, "Assumed that spec.projectRef is projects/$P-fleet")
}

// An earlier release took any name for the namespace's project, and recorded that.
func TestAnEntryInAFleetThatWasNotNamedIsNoLongerWritten(t *testing.T) {
	p := newProject(t)
	p.setEntry("prod", "configmanagement: {version: 1.20.1}")
	record := p.expand(`{"object":"` + p.Namespace + `/sync","project":"$P","location":"global","feature":"configmanagement",` +
		`"name":"locations/global/memberships/prod","origin":"Created",` +
		`"links":{"spec.projectRef":{"path":"projects/$P","missing":"Project"}}}`)
	var o *object
	p.requireWrites(nil, func() {
		o = p.create(membershipKind, "sync", "projectRef: {name: $P-fleet}, "+byNames, records.Annotation+"="+record)
		p.await(o, cnrm.ReasonDependencyInvalid, "spec.projectRef", "projects/$P ", "projects/$P-fleet")
	})
	p.remove(o)
	p.requireInCloud(membershipKind, "prod", false)
}

func TestAnEditKeepsWhatTheSpecLeavesToTheFleet(t *testing.T) {
	p := newProject(t)
	p.setEntry("prod", "configmanagement: {version: 1.20.1, cluster: shop, configSync: {enabled: true, "+
		"metricsGcpServiceAccountEmail: metrics@example.com, deploymentOverrides: [{deploymentName: root-reconciler}], "+
		"git: {syncRepo: 'https://git.example/config', secretType: none}}}")
	o := p.ready(membershipKind, "sync", membershipSpec("prod", syncSettings))
	p.Must(p.patch(o, "spec: {configmanagement: {configSync: {git: {syncBranch: next}}}}"))
	p.awaitCloud(membershipKind, "prod", `"syncBranch":"next"`)
	for _, kept := range []string{`"version":"1.20.1"`, `"cluster":"shop"`, "metrics@example.com", "root-reconciler"} {
		if entry := p.inCloud(membershipKind, "prod"); !strings.Contains(entry, kept) {
			t.Errorf("%s is gone from %s", kept, entry)
		}
	}
}

func TestAnUnreachableLocationHoldsUpOnlyItsOwnMemberships(t *testing.T) {
	p := newProject(t)
	const inEurope = syncSettings + ", membershipLocation: europe-west1"
	far := p.ready(membershipKind, "far", membershipSpec("far", inEurope), everySecond)
	version := far.GetResourceVersion()
	p.Cloud.SetUnreachable(p.ID, "configmanagement", "europe-west1")

	p.requireWrites([]string{"features.patch", "features.patch"}, func() {
		p.remove(p.ready(membershipKind, "near", membershipSpec("near", syncSettings)))
		p.AwaitCalls("features.get", 4)
	})
	if p.Must(p.Get(far)); far.GetResourceVersion() != version {
		t.Errorf("the status is now %v", statusOf(far))
	}
	// Neither entry shows, which does not prove that it is absent.
	late := p.create(membershipKind, "late", membershipSpec("late", inEurope))
	p.await(late, cnrm.ReasonUpdating, "cannot reach europe-west1")
	p.Delete(far)
	p.await(far, cnrm.ReasonDeleting, "cannot reach europe-west1")

	p.Cloud.SetUnreachable(p.ID, "configmanagement")
	p.await(late, cnrm.ReasonUpToDate)
	p.AwaitGone(far)
	p.requireInCloud(membershipKind, "far", false)
}
