package companions_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/test/harness"
)

type step struct {
	name string
	run  func(p project)
}

// runSteps runs steps one after another in one project, so that they can share a controller process.
func runSteps(t *testing.T, steps []step) {
	p := newProject(t)
	for _, s := range steps {
		t.Run(s.name, func(t *testing.T) { s.run(p.in(t)) })
	}
}

func (p project) requireRefusal(err error, words string) {
	p.T.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		p.T.Errorf("got %v, want a refusal with %q", err, words)
	}
}

// One more such fault, a membership whose service account has gone, needs that kind and is in TestBesideConfigConnector.
func TestFaultsReportedOfOtherControllers(t *testing.T) {
	runSteps(t, []step{
		{"the last secondary range can be removed, and an absent list removes none", func(p project) {
			o := p.ready(subnetworkKind, "ranges",
				subnetworkSpec("ranges", "10.0.0.0/24")+", secondaryIpRange: [{rangeName: a, ipCidrRange: 10.1.0.0/24}]")
			p.requireWrites(nil, func() {
				p.Must(p.patch(o, "spec: {secondaryIpRange: null}"))
				p.await(o, cnrm.ReasonUpToDate)
			})
			p.requireWrites(onePatch, func() {
				p.Must(p.patch(o, "spec: {secondaryIpRange: []}"))
				p.await(o, cnrm.ReasonUpToDate)
			})
			p.awaitCloud(subnetworkKind, "ranges", "!rangeName")
		}},
		{"swapping a secondary range takes two patches, and one in use is reported", func(p project) {
			o := p.ready(subnetworkKind, "swap",
				subnetworkSpec("swap", "10.0.0.0/24")+", secondaryIpRange: [{rangeName: a, ipCidrRange: 10.1.0.0/24}]")
			used := p.Inject(emulator.Fault{Match: emulator.Match{Method: "subnetworks.patch"}, Effect: emulator.Refuse,
				Error: &emulator.Error{Status: http.StatusBadRequest, Reason: "resourceInUseByAnotherResource",
					Message: "The range is already being used by 'instances/pods'"}})
			p.requireWrites([]string{"subnetworks.patch", "subnetworks.patch"}, func() {
				p.Must(p.patch(o, "spec: {secondaryIpRange: [{rangeName: b, ipCidrRange: 10.2.0.0/24}]}"))
				p.await(o, cnrm.ReasonUpdateFailed, "removing the secondary ranges a", "instances/pods")
				p.Cloud.Clear(used)
				p.await(o, cnrm.ReasonUpToDate)
			})
			p.awaitCloud(subnetworkKind, "swap", "10.2.0.0/24", "!10.1.0.0/24")
		}},
		{"a Machine outlasts a subnetwork that is being changed", func(p project) {
			busy := p.Inject(emulator.Fault{Match: emulator.Match{Method: "instances.insert"}, Effect: emulator.Refuse, Times: 1,
				Error: &emulator.Error{Status: http.StatusBadRequest, Reason: "resourceNotReady",
					Message: "The resource 'subnetworks/swap' is not ready"}})
			p.Run(p.Machine("patient", onSubnetwork("swap")))
			p.AwaitHits(busy, 1)
		}},
		{"a new description does not cost the IP, and labels of a global address are applied", func(p project) {
			o := p.ready(addressKind, "front", "location: global, description: old")
			p.requireWrites([]string{"globalAddresses.setLabels"}, func() {
				p.requireRefusal(p.patch(o, "spec: {description: new}"), "description is immutable")
				p.Must(p.patch(o, "metadata: {labels: {team: web}}"))
				p.awaitCloud(addressKind, "front", `"team":"web"`, fmt.Sprintf("%q", text(o, "status.observedState.address")))
			})
		}},
		{"the allocated IP is in the status, and the manifest can be applied again", func(p project) {
			manifest := asJSON(p.object(addressKind, "home", regional+", addressType: EXTERNAL").Object)
			p.Kubectl(manifest, "apply", "-f", "-")
			o := p.object(addressKind, "home", "")
			p.await(o, cnrm.ReasonUpToDate)
			p.awaitCloud(addressKind, "home", fmt.Sprintf(`"address":%q`, text(o, "status.observedState.address")))
			p.Kubectl(manifest, "apply", "-f", "-")
			p.Must(p.Get(o))
			if o.GetGeneration() != 1 || text(o, "spec.address") != "" {
				p.T.Errorf("the spec has changed: %v", o.Object["spec"])
			}
		}},
		{"editing a schedule does not destroy it", func(p project) {
			o := p.ready(policyKind, "hourly",
				"region: us-central1, snapshotSchedulePolicy: {schedule: {hourlySchedule: {hoursInCycle: 4, startTime: '01:00'}}}")
			p.requireWrites(nil, func() {
				for _, change := range []string{"schedule: {hourlySchedule: {hoursInCycle: 6}}", "snapshotProperties: {labels: {a: b}}"} {
					p.requireRefusal(p.patch(o, "spec: {snapshotSchedulePolicy: {"+change+"}}"), "snapshotSchedulePolicy is immutable")
				}
			})
		}},
		{"what the service no longer takes is refused with a hint", func(p project) {
			o := p.ready(membershipKind, "modern", membershipSpec("modern", "configmanagement: {"+gitSync+"}"))
			p.awaitCloud(membershipKind, "modern", `"enabled":true`)
			p.Must(p.patch(o, "spec: {configmanagement: {policyController: {enabled: true}}}"))
			p.await(o, cnrm.ReasonUpdateFailed, "can no longer be configured", "remove spec.configmanagement.policyController")
			p.Must(p.patch(o, "spec: {configmanagement: {policyController: null, version: 1.9.0}}"))
			p.await(o, cnrm.ReasonUpdateFailed, "unsupported version", "set spec.configmanagement.version")
			p.remove(o)
			p.requireInCloud(membershipKind, "modern", false)
		}},
		{"server defaults are no drift, and another cluster's entry is neither sent nor lost", func(p project) {
			p.setEntry("theirs", "configmanagement: {management: MANAGEMENT_AUTOMATIC}")
			theirs := p.inCloud(membershipKind, "theirs")
			p.requireWrites([]string{"features.patch", "features.patch"}, func() {
				o := p.ready(membershipKind, "ours", membershipSpec("ours", "configmanagement: {"+gitSync+"}"), everySecond)
				p.awaitCloud(membershipKind, "ours", `"version"`)
				p.AwaitCalls("features.get", 2)
				p.remove(o)
			})
			if now := p.inCloud(membershipKind, "theirs"); now != theirs || !strings.Contains(now, "version") {
				p.T.Errorf("the other entry was %s and is %s", theirs, now)
			}
		}},
		{"an address outlasts a foreign VM that uses it, though Google would release it", func(p project) {
			o := p.ready(addressKind, "lent", regional)
			p.outside(http.MethodPost, "zones/us-central1-a/instances",
				"name: borrower, machineType: zones/us-central1-a/machineTypes/e2-small, "+
					"disks: [{boot: true, initializeParams: {sourceImage: global/images/linux}}], "+
					"networkInterfaces: [{accessConfigs: [{natIP: "+text(o, "status.observedState.address")+"}]}]")
			p.Delete(o)
			p.await(o, cnrm.ReasonDeleting, "In use by", "instances/borrower")
			p.requireInCloud(addressKind, "lent", true)
			p.Must(p.Cloud.DeleteVM(p.ID, "us-central1-a", "borrower"))
			p.AwaitGone(o)
			p.requireInCloud(addressKind, "lent", false)
		}},
		{"deletion leaves a subnetwork that it did not create", func(p project) {
			kinds[1].createOutside(p, "legacy")
			p.remove(p.ready(subnetworkKind, "legacy", kinds[1].spec("legacy")))
			p.requireInCloud(subnetworkKind, "legacy", true)
		}},
	})
}

func TestOwnership(t *testing.T) {
	createOutside := kinds[0].createOutside
	runSteps(t, []step{
		{"losing the race for a name makes the resource acquired", func(p project) {
			held := p.Inject(emulator.Fault{Match: emulator.Match{Method: "addresses.insert"}, Effect: emulator.Hold, Times: 1})
			o := p.create(addressKind, "raced", regional)
			p.AwaitHits(held, 1)
			createOutside(p, "raced")
			p.Cloud.Clear(held)
			p.await(o, cnrm.ReasonUpToDate, "existed before")
			p.remove(o)
			p.requireInCloud(addressKind, "raced", true)
		}},
		{"a later resource of the same name is not ours", func(p project) {
			o := p.ready(policyKind, "reused", nightly)
			p.outside(http.MethodDelete, "regions/us-central1/resourcePolicies/reused", "")
			kinds[2].createOutside(p, "reused")
			p.remove(o)
			p.requireInCloud(policyKind, "reused", true)
		}},
		{"a resource that differs in an immutable field is not acquired", func(p project) {
			createOutside(p, "unlike")
			p.requireWrites(nil, func() {
				o := p.create(addressKind, "unlike", regional+", networkTier: STANDARD", cnrm.DeletionPolicyAnnotation+"=delete")
				p.await(o, cnrm.ReasonUpdateFailed, "spec.networkTier", "PREMIUM")
				p.remove(o)
			})
		}},
		{"nor is one that differs only where the beta API shows it", func(p project) {
			const placement = "groupPlacementPolicy: {collocation: COLLOCATED, maxDistance: %d}"
			p.outside(http.MethodPost, "/compute/beta/projects/$P/regions/us-central1/resourcePolicies",
				"name: near, "+fmt.Sprintf(placement, 2))
			o := p.create(policyKind, "near", "region: us-central1, "+fmt.Sprintf(placement, 1))
			p.await(o, cnrm.ReasonUpdateFailed, "spec.groupPlacementPolicy.maxDistance")
			p.remove(o)
			p.ready(policyKind, "near", "region: us-central1, "+fmt.Sprintf(placement, 2))
		}},
		{"a copied record gives no rights", func(p project) {
			original := p.ready(addressKind, "original", regional)
			p.remove(p.ready(addressKind, "copy", regional,
				records.Annotation+"="+original.GetAnnotations()[records.Annotation]))
			p.requireInCloud(addressKind, "original", true)
			p.requireInCloud(addressKind, "copy", false)
		}},
		{"a deletion waits for the insert, and leaves nothing", func(p project) {
			held := p.Inject(emulator.Fault{Match: emulator.Match{Method: "addresses.insert"}, Effect: emulator.Hold})
			o := p.create(addressKind, "brief", regional)
			p.AwaitHits(held, 1)
			p.Delete(o)
			p.Reconcile(o) // This fails if the object has gone.
			p.Cloud.Clear(held)
			p.AwaitGone(o)
			p.requireInCloud(addressKind, "brief", false)
		}},
		{"the project cannot be changed, and deletion goes by the record", func(p project) {
			o := p.ready(addressKind, "pinned", regional)
			if stamped := o.GetAnnotations()[cnrm.ProjectAnnotation]; stamped != p.ID {
				p.T.Errorf("the object is stamped with the project %q", stamped)
			}
			p.Must(p.patch(o, "metadata: {annotations: {"+cnrm.ProjectAnnotation+": elsewhere}}"))
			p.await(o, cnrm.ReasonUpdateFailed, cnrm.ProjectAnnotation, "immutable")
			p.remove(o)
			p.requireInCloud(addressKind, "pinned", false)
		}},
		{"a misspelt deletion policy deletes nothing", func(p project) {
			o := p.ready(addressKind, "precious", regional)
			p.Must(p.patch(o, "metadata: {annotations: {"+cnrm.DeletionPolicyAnnotation+": Abandon}}"))
			p.Delete(o)
			p.await(o, cnrm.ReasonDeleteFailed, "Use abandon or delete")
			p.requireInCloud(addressKind, "precious", true)
		}},
		{"both of Config Connector's finalizers are removed", func(p project) {
			o := p.object(addressKind, "inherited", regional)
			o.SetFinalizers([]string{"cnrm.cloud.google.com/finalizer", "cnrm.cloud.google.com/deletion-defender"})
			p.Create(o)
			p.await(o, cnrm.ReasonUpToDate)
			p.remove(o)
		}},
	})
}

func TestWaitsAreNamedAndEnd(t *testing.T) {
	runSteps(t, []step{
		{"a subnetwork that comes late, and goes after its address", func(p project) {
			address := p.create(addressKind, "inner", regional+", addressType: INTERNAL, subnetworkRef: {name: late}")
			p.await(address, cnrm.ReasonDependencyNotFound, "spec.subnetworkRef", p.Namespace+"/late")
			subnetwork := p.create(subnetworkKind, "late",
				"region: us-central1, ipCidrRange: 10.9.0.0/24, resourceID: cloud-name, networkRef: {name: vpc}")
			p.await(subnetwork, cnrm.ReasonUpToDate, "Assumed that spec.networkRef is projects/$P/global/networks/vpc")
			p.await(address, cnrm.ReasonUpToDate)
			p.awaitCloud(addressKind, "inner", "/subnetworks/cloud-name")
			p.Delete(subnetwork)
			p.await(subnetwork, cnrm.ReasonDeleting, "ComputeAddress "+p.Namespace+"/inner")
			p.remove(address)
			p.AwaitGone(subnetwork)
			p.requireNoCompanions()
		}},
		{"a permission", func(p project) {
			denied := p.Inject(emulator.Deny(emulator.Match{}, "compute.addresses.create"))
			o, never := p.create(addressKind, "denied", regional), p.create(addressKind, "never", regional)
			p.await(o, cnrm.ReasonUpdateFailed, "compute.addresses.create")
			p.await(never, cnrm.ReasonUpdateFailed)
			p.remove(never)
			p.Cloud.Clear(denied)
			p.await(o, cnrm.ReasonUpToDate)
		}},
		{"the credentials Secret", func(p project) {
			secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: "gcp-cloud-credentials"}}
			policy := p.ready(policyKind, "policy", nightly)
			p.Must(p.Get(secret))
			p.remove(secret.DeepCopy())
			p.await(policy, cnrm.ReasonDependencyNotFound, "gcp-cloud-credentials")
			p.Restart() // The process would otherwise still have the credentials.
			p.Delete(policy)
			p.await(policy, cnrm.ReasonDeleteFailed, "resourcePolicies/policy", "gcp-cloud-credentials")
			secret.ResourceVersion, secret.UID = "", ""
			p.Create(secret)
			p.AwaitGone(policy)
			p.requireInCloud(policyKind, "policy", false)
		}},
		{"an outage does not take Ready away", func(p project) {
			o := p.ready(policyKind, "steady", nightly, everySecond)
			version := o.GetResourceVersion()
			p.AwaitHits(p.Inject(emulator.Outage(emulator.Match{Method: "resourcePolicies.list"})), 3)
			p.Must(p.Get(o))
			if o.GetResourceVersion() != version {
				p.T.Errorf("the status is now %v", statusOf(o))
			}
		}},
		{"a range that would shrink", func(p project) {
			o := p.ready(subnetworkKind, "wide", subnetworkSpec("wide", "10.0.0.0/20"))
			p.requireWrites(nil, func() {
				p.Must(p.patch(o, "spec: {ipCidrRange: 10.0.0.0/24}"))
				p.await(o, cnrm.ReasonUpdateFailed, "spec.ipCidrRange", "can only grow")
				p.Must(p.patch(o, "spec: {ipCidrRange: 10.0.0.0/20}"))
				p.await(o, cnrm.ReasonUpToDate)
			})
		}},
		{"a promoted backup is not demoted again", func(p project) {
			const proxy = ", purpose: REGIONAL_MANAGED_PROXY, role: "
			active := p.ready(subnetworkKind, "blue", subnetworkSpec("proxies", "10.0.0.0/24")+proxy+"ACTIVE", everySecond)
			backup := p.ready(subnetworkKind, "green", subnetworkSpec("proxies", "10.0.1.0/24")+proxy+"BACKUP")
			p.requireWrites(onePatch, func() {
				p.Must(p.patch(backup, "spec: {role: ACTIVE}"))
				p.await(backup, cnrm.ReasonUpToDate)
				p.await(active, cnrm.ReasonUpdateFailed, "Set role: BACKUP")
				p.Must(p.patch(active, "spec: {role: BACKUP}"))
				p.await(active, cnrm.ReasonUpToDate)
			})
		}},
		{"an interval of zero leaves drift alone, but not edits", func(p project) {
			o := p.ready(addressKind, "frozen", regional, cnrm.IntervalAnnotation+"=0")
			polled := p.ready(addressKind, "polled", regional, everySecond)
			kinds[0].drift(p, "frozen")
			p.requireWrites(nil, func() {
				p.AwaitCalls("addresses.list", 2)
				p.Must(p.patch(o, "metadata: {annotations: {touched: 'yes'}}"))
				p.AwaitCalls("addresses.list", 1)
			})
			p.Must(p.patch(o, "metadata: {labels: {team: a}}"))
			p.awaitCloud(addressKind, "frozen", `"labels":{"managed-by-cnrm":"true","stray":"x","team":"a"}`)
			p.Must(p.patch(polled, "metadata: {annotations: {"+cnrm.IntervalAnnotation+": '-1'}}"))
			p.await(polled, cnrm.ReasonUpdateFailed, cnrm.IntervalAnnotation)
		}},
	})
}

func onSubnetwork(name string) func(*harness.Spec) {
	return func(spec *harness.Spec) {
		spec.NetworkInterfaces[0].Network, spec.NetworkInterfaces[0].Subnetwork = "", name
	}
}
