package companions_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
)

// A kindCase holds what the scenarios need to know about one kind.
type kindCase struct {
	kind                 string
	list, insert, remove string
	spec                 func(name string) string
	// createOutside makes, from outside, the resource that spec describes.
	createOutside func(p project, name string)
	// drift changes it from outside, and repaired is what must show afterwards.
	drift    func(p project, name string)
	repaired string
	edits    []edit
	// immutable maps a field to a patch of the spec that changes it.
	immutable map[string]string
}

type edit struct {
	patch  string
	writes []string
	shows  []string
}

func (p project) fingerprint(kind, name, field string) string {
	var fields map[string]any
	p.Must(json.Unmarshal([]byte(p.inCloud(kind, name)), &fields))
	return fmt.Sprintf("%s: %q", field, fields[field])
}

var (
	onePatch, oneFeaturePatch = []string{"subnetworks.patch"}, []string{"features.patch"}

	kinds = []kindCase{{
		kind: addressKind, list: "addresses.list", insert: "addresses.insert", remove: "addresses.delete",
		spec: func(string) string { return regional },
		createOutside: func(p project, name string) {
			p.outside(http.MethodPost, "regions/us-central1/addresses", "name: "+name+", labels: {managed-by-cnrm: 'true'}")
		},
		drift: func(p project, name string) {
			p.outside(http.MethodPost, "regions/us-central1/addresses/"+name+"/setLabels",
				"labels: {managed-by-cnrm: 'false', stray: x}, "+p.fingerprint(addressKind, name, "labelFingerprint"))
		},
		repaired: `"labels":{"managed-by-cnrm":"true","stray":"x"}`,
		edits: []edit{
			{"metadata: {labels: {team: a, example.com/local: B}}", []string{"addresses.setLabels"},
				[]string{`"labels":{"managed-by-cnrm":"true","team":"a"}`}},
			{"metadata: {labels: {team: null}}", []string{"addresses.setLabels"}, []string{"!team"}},
		},
		immutable: map[string]string{
			"location":         "location: us-east1",
			"address":          "address: 192.0.2.1",
			"addressType":      "addressType: INTERNAL",
			"description":      "description: new",
			"ipVersion":        "ipVersion: IPV6",
			"ipv6EndpointType": "ipv6EndpointType: VM",
			"networkTier":      "networkTier: STANDARD",
			"prefixLength":     "prefixLength: 24",
			"purpose":          "purpose: NAT_AUTO",
			"networkRef":       "networkRef: {name: x}",
			"subnetworkRef":    "subnetworkRef: {name: x}",
			"resourceID":       "resourceID: other",
		},
	}, {
		kind: subnetworkKind, list: "subnetworks.list", insert: "subnetworks.insert", remove: "subnetworks.delete",
		spec: func(name string) string {
			return subnetworkSpec(name, "10.1.0.0/24") + ", privateIpGoogleAccess: false"
		},
		createOutside: func(p project, name string) {
			p.outside(http.MethodPost, "regions/us-central1/subnetworks",
				fmt.Sprintf("name: %s, ipCidrRange: 10.1.0.0/24, network: projects/$P/global/networks/%[1]s", name))
		},
		drift: func(p project, name string) {
			p.outside(http.MethodPost, "regions/us-central1/subnetworks/"+name+"/setPrivateIpGoogleAccess", "privateIpGoogleAccess: true")
		},
		repaired: `!"privateIpGoogleAccess":true`,
		edits: []edit{
			{"spec: {ipCidrRange: 10.1.0.0/22}", []string{"subnetworks.expandIpCidrRange"}, []string{"10.1.0.0/22"}},
			{"spec: {secondaryIpRange: [{rangeName: pods, ipCidrRange: 10.8.0.0/20}]}", onePatch, []string{"10.8.0.0/20"}},
			{"spec: {logConfig: {}}", onePatch, []string{`"enable":true`, `"flowSampling":0.5`, "INCLUDE_ALL_METADATA", "INTERVAL_5_SEC"}},
			{
				"spec: {logConfig: {flowSampling: 0, aggregationInterval: INTERVAL_1_MIN, metadata: CUSTOM_METADATA, " +
					"metadataFields: [src_vpc], filterExpr: 'false'}}", onePatch,
				[]string{`!"flowSampling":0.5`, "INTERVAL_1_MIN", "src_vpc", `"filterExpr":"false"`},
			},
			{"spec: {stackType: IPV4_IPV6, ipv6AccessType: EXTERNAL}", onePatch, []string{"IPV4_IPV6", "externalIpv6Prefix"}},
			{"spec: {privateIpv6GoogleAccess: ENABLE_OUTBOUND_VM_ACCESS_TO_GOOGLE}", onePatch, []string{"ENABLE_OUTBOUND"}},
			{
				"spec: {ipCidrRange: 10.1.0.0/20, privateIpGoogleAccess: true, logConfig: null}",
				[]string{"subnetworks.expandIpCidrRange", "subnetworks.setPrivateIpGoogleAccess", "subnetworks.patch"},
				[]string{"10.1.0.0/20", `"privateIpGoogleAccess":true`, `!"enable":true`},
			},
		},
		immutable: map[string]string{
			"region": "region: us-east1", "description": "description: new", "networkRef": "networkRef: {external: other}",
			"purpose": "purpose: PRIVATE_NAT", "resourceID": "resourceID: other",
		},
	}, {
		kind: policyKind, list: "resourcePolicies.list", insert: "resourcePolicies.insert", remove: "resourcePolicies.delete",
		spec: func(string) string { return nightly },
		createOutside: func(p project, name string) {
			p.outside(http.MethodPost, "regions/us-central1/resourcePolicies", "name: "+name+", "+dailySchedule)
		},
		drift: func(p project, name string) {
			p.outside(http.MethodDelete, "regions/us-central1/resourcePolicies/"+name, "")
		},
		repaired: `"startTime":"04:00"`,
		immutable: map[string]string{
			"region": "region: us-east1", "description": "description: new", "resourceID": "resourceID: other",
			"snapshotSchedulePolicy":     "snapshotSchedulePolicy: {retentionPolicy: {maxRetentionDays: 3}}",
			"groupPlacementPolicy":       "groupPlacementPolicy: {availabilityDomainCount: 2}",
			"instanceSchedulePolicy":     "instanceSchedulePolicy: {timeZone: UTC}",
			"diskConsistencyGroupPolicy": "diskConsistencyGroupPolicy: {enabled: true}",
		},
	}, {
		kind: membershipKind, list: "features.get", insert: "features.patch", remove: "features.patch",
		spec: func(name string) string { return membershipSpec(name, "configmanagement: {"+gitSync+"}") },
		createOutside: func(p project, name string) {
			p.setEntry(name,
				"configmanagement: {configSync: {enabled: true, git: {syncRepo: 'https://git.example/config', secretType: none}}}")
		},
		drift: func(p project, name string) {
			p.setEntry(name,
				"configmanagement: {configSync: {enabled: true, git: {syncRepo: 'https://git.example/other', secretType: none}}}")
		},
		repaired: "git.example/config",
		edits: []edit{
			{"spec: {configmanagement: {version: 1.20.1, management: MANAGEMENT_MANUAL}}", oneFeaturePatch,
				[]string{"1.20.1", "MANAGEMENT_MANUAL"}},
			{
				"spec: {configmanagement: {configSync: {sourceFormat: hierarchical, preventDrift: true, stopSyncing: true, " +
					"git: {syncBranch: b, syncRev: r, policyDir: d, " +
					"syncWaitSecs: '30', httpsProxy: 'http://proxy.example', secretType: gcpserviceaccount, " +
					"gcpServiceAccountRef: {name: sync}}}}}", oneFeaturePatch,
				[]string{
					`"sourceFormat":"hierarchy"`, `"preventDrift":true`, `"stopSyncing":true`, `"syncBranch":"b"`,
					`"syncRev":"r"`, `"policyDir":"d"`,
					`"syncWaitSecs":"30"`, "proxy.example", "sync@$P.iam.gserviceaccount.com",
				},
			},
			{"spec: {configmanagement: {configSync: {stopSyncing: null}}}", oneFeaturePatch, []string{"!stopSyncing"}},
			{"spec: {configmanagement: {configSync: {git: null, oci: {syncRepo: oci.example/c, secretType: gcenode}}}}",
				oneFeaturePatch, []string{"oci.example/c", `!"git"`}},
			{
				"spec: {configmanagement: {binauthz: {enabled: true}, hierarchyController: {enabled: true, enablePodTreeLabels: false}, " +
					"policyController: {enabled: false, auditIntervalSeconds: '0', " +
					"monitoring: {backends: [prometheus, cloudmonitoring]}}}}", oneFeaturePatch,
				[]string{`"hierarchyController":{"enabled":true`, `["PROMETHEUS","CLOUD_MONITORING"]`},
			},
		},
		immutable: map[string]string{
			"location": "location: us-east1", "projectRef": "projectRef: {external: other}", "featureRef": "featureRef: {name: other}",
			"membershipRef": "membershipRef: {name: other}", "membershipLocation": "membershipLocation: us-east1",
		},
	}}
)

// A scenario gets a name that is free, in the cluster and in the cloud.
var scenarios = []struct {
	name string
	run  func(p project, s kindCase, name string)
}{
	{"create-and-delete", func(p project, s kindCase, name string) {
		p.requireWrites([]string{s.insert, s.remove}, func() {
			o := p.object(s.kind, name, s.spec(name))
			spec := asJSON(o.Object["spec"])
			p.Create(o)
			p.await(o, cnrm.ReasonUpToDate)
			p.requireInCloud(s.kind, name, true)
			if got := asJSON(o.Object["spec"]); got != spec || o.GetGeneration() != 1 {
				p.T.Errorf("the spec was written to: %s", got)
			}
			p.remove(o)
		})
		p.requireInCloud(s.kind, name, false)
	}},
	{"acquire", func(p project, s kindCase, name string) {
		s.createOutside(p, name)
		p.requireWrites(nil, func() {
			o := p.create(s.kind, name, s.spec(name))
			p.await(o, cnrm.ReasonUpToDate, "existed before")
			p.remove(o)
		})
		p.requireInCloud(s.kind, name, true)
		p.requireWrites([]string{s.remove}, func() {
			p.remove(p.ready(s.kind, name, s.spec(name), cnrm.DeletionPolicyAnnotation+"=delete"))
		})
		p.requireInCloud(s.kind, name, false)
	}},
	{"abandon", func(p project, s kindCase, name string) {
		p.requireWrites([]string{s.insert}, func() {
			p.remove(p.ready(s.kind, name, s.spec(name), cnrm.DeletionPolicyAnnotation+"=abandon"))
		})
		p.requireInCloud(s.kind, name, true)
	}},
	{"drift", func(p project, s kindCase, name string) {
		o := p.ready(s.kind, name, s.spec(name), everySecond)
		before := len(p.Writes())
		s.drift(p, name)
		p.Eventually("a repair", func() error {
			if writes := p.Writes()[before:]; len(writes) != 2 {
				return fmt.Errorf("the writes are %v", writes)
			}
			return nil
		})
		p.awaitCloud(s.kind, name, s.repaired)
		p.await(o, cnrm.ReasonUpToDate)
		p.remove(o)
		p.requireInCloud(s.kind, name, false)
	}},
	{"mutable-fields", func(p project, s kindCase, name string) {
		o := p.ready(s.kind, name, s.spec(name))
		for _, e := range s.edits {
			p.requireWrites(e.writes, func() {
				p.Must(p.patch(o, e.patch))
				p.awaitCloud(s.kind, name, e.shows...)
				p.await(o, cnrm.ReasonUpToDate)
			})
		}
		// With all of that set, a further read must find no drift.
		p.requireWrites(nil, func() {
			p.Must(p.patch(o, "metadata: {annotations: {"+cnrm.IntervalAnnotation+": '1'}}"))
			p.AwaitCalls(s.list, 2)
		})
		p.remove(o)
	}},
	{"immutable-edit", func(p project, s kindCase, name string) {
		o := p.ready(s.kind, name, s.spec(name))
		for field, change := range s.immutable {
			if err := p.patch(o, "spec: {"+change+"}"); err == nil || !strings.Contains(err.Error(), field+" is immutable") {
				p.T.Errorf("editing %s gave %v", field, err)
			}
		}
		p.remove(o)
	}},
	{"lost-reply", func(p project, s kindCase, name string) {
		p.requireWrites([]string{s.insert, s.remove}, func() {
			lost := p.Inject(emulator.Fault{Match: emulator.Match{Method: s.insert}, Effect: emulator.LoseReply, Times: 1})
			o := p.ready(s.kind, name, s.spec(name))
			p.AwaitHits(lost, 1)
			lost = p.Inject(emulator.Fault{Match: emulator.Match{Method: s.remove}, Effect: emulator.LoseReply, Times: 1})
			p.remove(o)
			p.AwaitHits(lost, 1)
		})
		p.requireInCloud(s.kind, name, false)
	}},
	{"failed-operation", func(p project, s kindCase, name string) {
		failing := p.Inject(emulator.Fault{Match: emulator.Match{Method: s.insert}, Effect: emulator.FailOperation,
			Error: &emulator.Error{Status: http.StatusForbidden, Reason: "forbidden", Message: "Not today."}})
		o := p.create(s.kind, name, s.spec(name))
		p.await(o, cnrm.ReasonUpdateFailed, "Not today")
		p.Cloud.Clear(failing)
		p.await(o, cnrm.ReasonUpToDate)
		p.remove(o)
		p.requireInCloud(s.kind, name, false)
	}},
	{"conflict", func(p project, s kindCase, name string) {
		owner := p.ready(s.kind, name, s.spec(name))
		spec := s.spec(name)
		if s.kind != membershipKind {
			spec += ", resourceID: " + name
		}
		p.requireWrites(nil, func() {
			duplicate := p.create(s.kind, "a-duplicate", spec, cnrm.DeletionPolicyAnnotation+"=delete")
			p.await(duplicate, cnrm.ReasonManagementConflict, p.Namespace+"/"+name)
			p.remove(duplicate)
		})
		successor := p.create(s.kind, "a-successor", spec)
		p.await(successor, cnrm.ReasonManagementConflict)
		p.remove(owner)
		p.await(successor, cnrm.ReasonUpToDate)
		p.remove(successor)
		p.requireInCloud(s.kind, name, false)
	}},
	// The controller dies after Google has the request and before the reply arrives.
	{"restart", func(p project, s kindCase, name string) {
		o := p.object(s.kind, name, s.spec(name))
		crashDuring := func(method string, act func()) {
			held := p.Inject(emulator.Fault{Match: emulator.Match{Method: method}, Effect: emulator.HoldReply})
			act()
			p.AwaitHits(held, 1)
			p.Controller.Kill()
			p.Cloud.Clear(held)
			p.Restart()
		}
		writes := p.writesDuring(func() {
			crashDuring(s.insert, func() { p.Create(o) })
			p.await(o, cnrm.ReasonUpToDate)
			crashDuring(s.remove, func() { p.Delete(o) })
			p.AwaitGone(o)
		})
		if !slices.Equal(writes, []string{s.insert, s.remove}) {
			p.T.Errorf("the writes were %v", writes)
		}
		p.requireInCloud(s.kind, name, false)
	}},
}

func TestScenarios(t *testing.T) {
	t.Parallel()
	for _, s := range kinds {
		t.Run(s.kind, func(t *testing.T) {
			p := newProject(t)
			for _, scenario := range scenarios {
				if !t.Run(scenario.name, func(t *testing.T) { scenario.run(p.in(t), s, scenario.name) }) {
					return
				}
			}
		})
	}
}
