package companions_test

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/internal/sandbox"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	"github.com/gceactuator/gce-actuator/test/harness"
)

func (p project) applyFolder(folder fs.FS, pattern string) []*object {
	p.T.Helper()
	objects, err := sandbox.ReadManifests(folder, pattern)
	p.Must(err)
	for _, o := range objects {
		o.SetNamespace(p.Namespace)
		if text(o, "spec.projectRef.name") != "" {
			// The samples name projects of their own, which tests must not share.
			p.Must(unstructured.SetNestedField(o.Object, p.ID, "spec", "projectRef", "name"))
		}
		p.Must(p.Client.Create(p.Context(), o, client.FieldValidation("Strict")))
	}
	return objects
}

func (p project) requireNoCompanions() {
	p.T.Helper()
	left := []string{asJSON(p.Cloud.Addresses(p.ID)), asJSON(p.Cloud.ResourcePolicies(p.ID))}
	for _, subnetwork := range p.Cloud.Subnetworks(p.ID) {
		if subnetwork.Name != "default" { // The emulator makes that one, for an internal address that names none.
			left = append(left, subnetwork.Name)
		}
	}
	for _, feature := range features {
		left = append(left, asJSON(p.Cloud.Memberships(p.ID, feature)))
	}
	for _, item := range left {
		if item != "null" && item != "[]" && item != "{}" {
			p.T.Errorf("left in the cloud: %s", item)
		}
	}
}

// requireLifeCycle requires that objects become Ready, that a restarted controller writes nothing for them,
// and that their deletion leaves nothing behind.
func (p project) requireLifeCycle(objects []*object, seed uint64) {
	p.T.Helper()
	for _, o := range objects {
		p.await(o, cnrm.ReasonUpToDate)
	}
	for _, o := range objects {
		p.Must(p.patch(o, "metadata: {annotations: {"+cnrm.IntervalAnnotation+": '1'}}"))
	}
	events := func() string {
		var list corev1.EventList
		p.Must(p.Client.List(p.Context(), &list, client.InNamespace(p.Namespace)))
		return asJSON(list.Items)
	}
	p.requireWrites(nil, func() {
		p.Restart()
		before, calls := events(), p.Cloud.Calls(p.ID)
		for _, method := range []string{"addresses.list", "subnetworks.list", "resourcePolicies.list", "features.get"} {
			p.Eventually("further reads", func() error {
				if p.Cloud.Calls(p.ID)[method] < calls[method]+6 {
					return fmt.Errorf("too few calls of %s", method)
				}
				return nil
			})
		}
		if after := events(); after != before {
			p.T.Errorf("a later reconcile emitted events: %s", after)
		}
	})
	for _, o := range objects {
		version := o.GetResourceVersion()
		p.Must(p.Get(o))
		if o.GetResourceVersion() != version {
			p.T.Errorf("a later reconcile wrote to %s %s", o.GetKind(), o.GetName())
		}
	}

	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(objects), func(i, j int) { objects[i], objects[j] = objects[j], objects[i] })
	for _, o := range objects {
		p.Delete(o)
	}
	for _, o := range objects {
		p.AwaitGone(o)
	}
	p.requireNoCompanions()
}

func TestConfigConnectorsSamples(t *testing.T) {
	folder := harness.SharedData(t, "companions")
	t.Parallel()
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("order ", seed), func(t *testing.T) {
			p := newProject(t)
			objects := p.applyFolder(os.DirFS(folder), "*.yaml")
			if len(objects) != 22 {
				t.Fatalf("the 20 files have %d objects, want 22", len(objects))
			}
			p.requireLifeCycle(objects, seed)
		})
	}
}

// everyVariety creates the sorts of companion that the samples lack.
func (p project) everyVariety() []*object {
	const internal, inRegion = regional + ", addressType: INTERNAL, ", "region: us-central1, "
	const globalInternal = "location: global, addressType: INTERNAL, networkRef: {name: vpc}, "
	return []*object{
		p.create(addressKind, "endpoint",
			internal+"address: 10.1.0.9, subnetworkRef: {name: dual, kind: ComputeSubnetwork}, networkTier: PREMIUM"),
		p.create(addressKind, "resolver", internal+"purpose: DNS_RESOLVER, subnetworkRef: {name: dual}"),
		p.create(addressKind, "vip", internal+"purpose: SHARED_LOADBALANCER_VIP, subnetworkRef: {name: dual}"),
		p.create(addressKind, "tunnel",
			internal+"purpose: IPSEC_INTERCONNECT, address: 192.168.1.0, prefixLength: 29, networkRef: {name: vpc}"),
		p.create(addressKind, "six", regional+", ipVersion: IPV6, ipv6EndpointType: VM, subnetworkRef: {name: dual}"),
		p.create(addressKind, "standard", regional+", networkTier: STANDARD, resourceID: other-name"),
		p.create(addressKind, "anycast", "location: global, ipVersion: IPV6"),
		p.create(addressKind, "peering", globalInternal+"purpose: VPC_PEERING, prefixLength: 20"),
		p.create(addressKind, "connect", globalInternal+"purpose: PRIVATE_SERVICE_CONNECT, address: 100.100.100.105"),
		p.create(addressKind, "own", regional+", ipCollectionRef: {external: regions/us-central1/publicDelegatedPrefixes/own}"),
		p.create(addressKind, "planned", "location: global, addressType: INTERNAL, networkRef: {name: planned}, "+
			"purpose: PRIVATE_SERVICE_CONNECT, address: 100.100.100.106, ipCollectionRef: {name: endpoints}"),
		p.create(subnetworkKind, "planned", inRegion+"networkRef: {name: planned}, reservedInternalRangeRef: {name: nodes}, "+
			"secondaryIpRange: [{rangeName: pods, reservedInternalRangeRef: {external: pods}}]"),
		p.create(subnetworkKind, "dual",
			inRegion+"ipCidrRange: 10.1.0.0/24, purpose: PRIVATE_RFC_1918, stackType: IPV4_IPV6, ipv6AccessType: EXTERNAL, "+
				"secondaryIpRange: [], logConfig: {flowSampling: 0.1}, "+
				"networkRef: {external: 'https://www.googleapis.com/compute/v1/projects/$P/global/networks/vpc'}"),
		p.create(policyKind, "compact", inRegion+"groupPlacementPolicy: {collocation: COLLOCATED, maxDistance: 2}"),
		p.create(policyKind, "spread", inRegion+"groupPlacementPolicy: {availabilityDomainCount: 3}"),
		p.create(policyKind, "group", inRegion+"diskConsistencyGroupPolicy: {enabled: true}"),
		p.create(policyKind, "offset",
			inRegion+"snapshotSchedulePolicy: {schedule: {dailySchedule: {daysInCycle: 1, startTime: '11:00-5'}}}"),
		p.create(policyKind, "office", inRegion+"instanceSchedulePolicy: {timeZone: Europe/Paris, startTime: '2030-01-01T00:00:00+01:00', "+
			"vmStartSchedule: {schedule: '0 8 * * 1-5'}, vmStopSchedule: {schedule: '0 20 * * 1-5'}}"),
		p.create(membershipKind, "mesh", membershipSpec("one", "mesh: {management: MANAGEMENT_AUTOMATIC}")),
		p.create(membershipKind, "policy",
			membershipSpec("one", hubConfig(enabled+", auditIntervalSeconds: 0, monitoring: {backends: []}"))),
		p.create(membershipKind, "metrics",
			membershipSpec("two", "configmanagement: {configSync: {metricsGcpServiceAccountRef: {name: a}}}")),
		p.create(membershipKind, "sync", membershipSpec("one", "configmanagement: {"+gitSync+"}")),
	}
}

func TestEveryVariety(t *testing.T) {
	p := newProject(t)
	p.requireLifeCycle(p.everyVariety(), 1)
}

func TestFiftyMembershipsOfOneFeature(t *testing.T) {
	p := newProject(t)
	var objects []client.Object
	for i := range 50 {
		name := fmt.Sprint("cluster-", i)
		objects = append(objects, p.create(membershipKind, name, membershipSpec(name,
			fmt.Sprintf("configmanagement: {configSync: {git: {syncRepo: r, secretType: none, policyDir: dir-%d}}}", i))))
	}
	for _, o := range objects {
		p.await(o.(*object), cnrm.ReasonUpToDate)
	}
	p.remove(objects[:5]...)
	for i := 5; i < 50; i++ {
		p.awaitCloud(membershipKind, fmt.Sprint("cluster-", i), fmt.Sprintf(`"dir-%d"`, i))
	}
	entries, patches := len(p.Cloud.Memberships(p.ID, "configmanagement")), p.Cloud.Calls(p.ID)["features.patch"]
	if entries != 45 || patches != 55 {
		t.Errorf("%d entries after %d patches, want 45 after 55", entries, patches)
	}
	t.Logf("calls: %v", p.Cloud.Calls(p.ID))
}

var fleetSize = flag.Int("companions", 200, "the number of objects in TestCostFollowsChange")

func TestCostFollowsChange(t *testing.T) {
	p := newProject(t)
	var objects []*object
	for i := range *fleetSize {
		if name := fmt.Sprint("item-", i); i%4 == 0 {
			objects = append(objects, p.object(policyKind, name, nightly))
		} else {
			objects = append(objects, p.object(addressKind, name, regional))
		}
	}
	forAll := func(do func(*object) error) {
		var group errgroup.Group
		group.SetLimit(50)
		for _, o := range objects {
			group.Go(func() error { return do(o) })
		}
		p.Must(group.Wait())
	}
	forAll(func(o *object) error { return p.Client.Create(p.Context(), o) })
	for _, o := range objects {
		p.await(o, cnrm.ReasonUpToDate)
	}
	forAll(func(o *object) error { return p.patch(o, "metadata: {annotations: {touched: 'yes'}}") })
	lists := p.Cloud.Calls(p.ID)["resourcePolicies.list"]
	p.Restart()
	p.Eventually("the new process to read", func() error {
		if p.Cloud.Calls(p.ID)["resourcePolicies.list"] == lists {
			return errors.New("it has made no list")
		}
		return nil
	})
	forAll(func(o *object) error { return p.Client.Delete(p.Context(), o) })
	for _, o := range objects {
		p.AwaitGone(o)
	}
	p.requireNoCompanions()

	calls := p.Cloud.Calls(p.ID)
	t.Logf("%.2f calls an object: %v", float64(calls.Total())/float64(len(objects)), calls)
	writes := calls["addresses.insert"] + calls["addresses.delete"] + calls["resourcePolicies.insert"] + calls["resourcePolicies.delete"]
	if gets := calls["addresses.get"] + calls["resourcePolicies.get"]; writes != 2*len(objects) || gets != 0 {
		t.Errorf("%d writes and %d gets for %d objects, want two writes each and no get", writes, gets, len(objects))
	}
	// Lists and polls are paced by the polled, so a busy machine makes more of them. If objects did not
	// share them, there would be four lists and two polls for each object.
	lists = calls["addresses.list"] + calls["resourcePolicies.list"]
	if polls := calls.Total() - writes - lists; lists > len(objects) || polls > len(objects)*3/2 {
		t.Errorf("%d lists and %d polls for %d objects", lists, polls, len(objects))
	}
}
