package companions_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

const fullEntry = "configmanagement: {version: 1.19.0, hierarchyController: {enabled: true}, configSync: {enabled: true, " +
	"sourceFormat: unstructured, preventDrift: true, " +
	"git: {syncRepo: 'https://git.example/config', secretType: none, syncBranch: live, syncRev: v7, policyDir: shop}}}"

// restOfFullEntry is what fullEntry has beyond syncSettings.
var restOfFullEntry = []string{
	`"hierarchyController":{"enabled":true}`, `"sourceFormat":"unstructured"`, `"preventDrift":true`,
	`"syncBranch":"live"`, `"syncRev":"v7"`, `"policyDir":"shop"`,
}

// change patches an object, and waits until it is Ready and its resource shows the fragments.
func (p project) change(o *object, patch string, fragments ...string) {
	p.T.Helper()
	p.Must(p.patch(o, patch))
	p.awaitCloud(o.GetKind(), o.GetName(), fragments...)
	p.await(o, cnrm.ReasonUpToDate)
}

func (p project) setLabels(address, labels string) {
	p.T.Helper()
	p.outside(http.MethodPost, "regions/us-central1/addresses/"+address+"/setLabels",
		"labels: {managed-by-cnrm: 'true', "+labels+"}, "+p.fingerprint(addressKind, address, "labelFingerprint"))
}

func TestAcquiringAnEntryKeepsWhatTheSpecDoesNotSet(t *testing.T) {
	p := newProject(t)
	p.setEntry("prod", fullEntry)
	p.ready(membershipKind, "prod", membershipSpec("prod", "configmanagement: {version: 1.20.0}"))
	p.awaitCloud(membershipKind, "prod", append(restOfFullEntry, `"version":"1.20.0"`, "git.example/config")...)
}

func TestAnEditOfAnEntryClearsOnlyWhatTheSpecHadSet(t *testing.T) {
	p := newProject(t)
	p.setEntry("prod", fullEntry)
	o := p.ready(membershipKind, "prod", membershipSpec("prod", syncSettings))
	p.change(o, "spec: {configmanagement: {configSync: {git: {syncWaitSecs: '30'}}}}", append(restOfFullEntry, `"syncWaitSecs":"30"`)...)
	p.Restart()
	p.change(o, "spec: {configmanagement: {configSync: {git: {syncWaitSecs: null}}}}", append(restOfFullEntry, "!syncWaitSecs")...)
	p.change(o, "spec: {configmanagement: {configSync: {git: null, oci: {syncRepo: oci.example/c, secretType: none}}}}",
		`!"git"`, "oci.example/c", "unstructured", "hierarchyController")
	p.change(o, "spec: {configmanagement: {configSync: null}}", `!"oci"`, "unstructured", "hierarchyController")
}

func TestAnEditKeepsWhatWasWrittenWhileItWaitedItsTurn(t *testing.T) {
	p := newProject(t)
	o := p.ready(membershipKind, "prod", membershipSpec("prod", syncSettings))
	held := p.Inject(emulator.Fault{Match: emulator.Match{Method: "features.patch"}, Effect: emulator.Hold, Times: 1})
	p.create(membershipKind, "first", membershipSpec("first", syncSettings))
	p.AwaitHits(held, 1)
	p.Must(p.patch(o, "spec: {configmanagement: {version: 1.20.0}}"))
	p.await(o, cnrm.ReasonUpdating, "setting")
	p.setEntry("prod", fullEntry)
	p.Cloud.Clear(held)
	p.await(o, cnrm.ReasonUpToDate)
	p.awaitCloud(membershipKind, "prod", append(restOfFullEntry, `"version":"1.20.0"`)...)
}

func TestASubnetworkKeepsTheFlowLogsThatItsSpecDoesNotSet(t *testing.T) {
	p := newProject(t)
	p.outside(http.MethodPost, "regions/us-central1/subnetworks",
		"name: nodes, ipCidrRange: 10.1.0.0/24, network: projects/$P/global/networks/vpc, logConfig: {enable: true, flowSampling: 1, "+
			"aggregationInterval: INTERVAL_1_MIN, metadata: CUSTOM_METADATA, metadataFields: [src_vpc], filterExpr: 'false'}")
	theirs := []string{`"enable":true`, "INTERVAL_1_MIN", "CUSTOM_METADATA", "src_vpc", `"filterExpr":"false"`}
	var o *object
	p.requireWrites(nil, func() { o = p.ready(subnetworkKind, "nodes", subnetworkSpec("vpc", "10.1.0.0/24")) })
	p.change(o, "spec: {logConfig: {flowSampling: 0.25}}", append(theirs, `"flowSampling":0.25`)...)
	p.change(o, "spec: {logConfig: {flowSampling: null}}", append(theirs, `"flowSampling":0.5`)...)
	p.change(o, "spec: {logConfig: {metadata: EXCLUDE_ALL_METADATA}}", "EXCLUDE_ALL_METADATA", "!src_vpc", "INTERVAL_1_MIN")
	p.change(o, "spec: {logConfig: null}", `!"enable":true`)
}

func TestAnAddressKeepsTheLabelsThatItsObjectNeverHad(t *testing.T) {
	p := newProject(t)
	p.outside(http.MethodPost, "regions/us-central1/addresses", "name: shop, labels: {cost-center: '42'}")
	o := p.ready(addressKind, "shop", regional, everySecond)
	p.change(o, "metadata: {labels: {team: a}}", `"team":"a"`, `"cost-center":"42"`)
	p.change(o, "metadata: {labels: {team: null}}", "!team", `"cost-center":"42"`)
	p.Await(o, "a record without the label", func() bool { return !strings.Contains(statusOf(o).Record, "team") })

	// A label that the object has given up is anybody's again.
	p.setLabels("shop", "team: b")
	p.requireWrites(nil, func() { p.AwaitCalls("addresses.list", 3) })
}

func TestALabelWhoseWriteGotNoAnswerIsStillRemoved(t *testing.T) {
	p := newProject(t)
	o := p.ready(addressKind, "shop", regional)
	held := p.Inject(emulator.Fault{Match: emulator.Match{Method: "addresses.setLabels"}, Effect: emulator.HoldReply})
	p.Must(p.patch(o, "metadata: {labels: {team: a}}"))
	p.awaitCloud(addressKind, "shop", "team")
	p.Controller.Kill()
	p.Cloud.Clear(held)
	p.Must(p.patch(o, "metadata: {labels: {team: null}}"))
	p.Restart()
	p.awaitCloud(addressKind, "shop", "!team")
}

var managedInRecord = regexp.MustCompile(`,"managed":\[[^]]*]`)

// dropManaged stops the controller, and leaves the record as a release that did not list the fields stored it.
func (p project) dropManaged(o *object) {
	p.T.Helper()
	p.Controller.Kill()
	p.Must(p.Get(o))
	record := managedInRecord.ReplaceAllString(o.GetAnnotations()[records.Annotation], "")
	p.Must(p.patch(o, "metadata: {annotations: {"+records.Annotation+": '"+record+"'}}"))
	p.EditStatus(o, func() { o.Object["status"].(map[string]any)["record"] = record })
}

func TestARecordWithoutFieldsTakesThoseOfItsSpec(t *testing.T) {
	p := newProject(t)
	p.setEntry("prod", fullEntry)
	o := p.ready(membershipKind, "prod", membershipSpec("prod", "configmanagement: {configSync: {stopSyncing: true}}"),
		cnrm.IntervalAnnotation+"=0")
	p.dropManaged(o)
	p.requireWrites(nil, func() {
		p.Restart()
		p.Await(o, "the fields in the record", func() bool { return managedInRecord.MatchString(statusOf(o).Record) })
	})
	p.change(o, "spec: {configmanagement: {configSync: null}}", append(restOfFullEntry, "!stopSyncing", "git.example/config")...)
}

func TestAnEditOfUnknownFieldsIsNotGuessed(t *testing.T) {
	p := newProject(t)
	o := p.ready(addressKind, "shop", regional)
	p.change(o, "metadata: {labels: {team: a}}", "team")
	p.Await(o, "the label's fingerprint", func() bool {
		return p.fingerprint(addressKind, "shop", "labelFingerprint") == `labelFingerprint: "`+text(o, "status.labelFingerprint")+`"`
	})
	p.dropManaged(o)
	p.setLabels("shop", "team: a, cost-center: '42'")
	p.requireWrites(nil, func() {
		p.Must(p.patch(o, "metadata: {labels: {team: null}}"))
		p.Restart()
		p.await(o, cnrm.ReasonUpdateFailed, "labels.cost-center, labels.team")
		p.change(o, "metadata: {labels: {team: a}}")
	})
	p.change(o, "metadata: {labels: {team: null}}", "!team", "cost-center")
}

func TestAnEditOfUnknownFieldsThatCanHaveRemovedNoneIsApplied(t *testing.T) {
	p := newProject(t)
	o := p.ready(membershipKind, "prod", membershipSpec("prod", syncSettings))
	p.dropManaged(o)
	p.Must(p.patch(o, "spec: {configmanagement: {configSync: {git: {syncBranch: next}}}}"))
	p.Restart()
	p.await(o, cnrm.ReasonUpToDate)
	p.awaitCloud(membershipKind, "prod", `"syncBranch":"next"`)
}

func TestASubnetworkInInternalRanges(t *testing.T) {
	p := newProject(t)
	ranges := func(pods string) string {
		return "secondaryIpRange: [{rangeName: pods, reservedInternalRangeRef: {external: " + pods + "}}]"
	}
	o := p.create(subnetworkKind, "nodes",
		"region: us-central1, networkRef: {external: vpc}, reservedInternalRangeRef: {name: nodes}, "+ranges("small"))
	p.await(o, cnrm.ReasonUpToDate, "Assumed that spec.reservedInternalRangeRef is projects/$P/locations/global/internalRanges/nodes")
	p.awaitCloud(subnetworkKind, "nodes", "internalRanges/nodes", "internalRanges/small")
	p.requireRefusal(p.patch(o, "spec: {reservedInternalRangeRef: {name: other}}"), "immutable")
	p.requireWrites([]string{"subnetworks.patch", "subnetworks.patch"}, func() {
		p.change(o, "spec: {"+ranges("large")+"}", "internalRanges/large", "!internalRanges/small")
	})
}

func TestTheStatusOfAPolicy(t *testing.T) {
	p := newProject(t)
	o := p.ready(policyKind, "nightly", nightly)
	policy := p.Cloud.ResourcePolicies(p.ID)[0]
	// The id has more digits than a float keeps.
	want := fmt.Sprintf(`["projects/%s/regions/us-central1/resourcePolicies/nightly",{"creationTimestamp":%q,"id":%d,"status":"READY"}]`,
		p.ID, policy.CreationTimestamp, policy.Id)
	status := o.Object["status"].(map[string]any)
	if got := asJSON([]any{status["externalRef"], status["observedState"]}); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
