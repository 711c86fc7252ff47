package attachment_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/gceactuator/gce-actuator/pkg/actuators/controllers/attachment"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

var (
	fromPool = withAddresses(nil, &infrav1.AddressSource{Pool: "role=egress"})
)

func withAddresses(internal, external *infrav1.AddressSource) *gcpprovider.Spec {
	return &gcpprovider.Spec{InstanceSpec: infrav1.InstanceSpec{
		Zone: "us-central1-a", InternalAddress: internal, ExternalAddress: external,
		NetworkInterfaces: []infrav1.NetworkInterface{{NetworkReference: infrav1.NetworkReference{Network: "default"}}},
	}}
}

func inTeam(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "team", Name: name} }

func readyAddress(number int, edits ...func(*computev1.ComputeAddress)) *computev1.ComputeAddress {
	address := &computev1.ComputeAddress{ObjectMeta: inTeam(fmt.Sprint("ip-", number))}
	address.Labels, address.Spec.Location = map[string]string{"role": "egress"}, "us-central1"
	address.Status.Conditions = []cnrm.Condition{{Type: cnrm.ConditionReady, Status: "True"}}
	address.Status.SelfLink = "https://www.googleapis.com/compute/v1/projects/p/regions/us-central1/addresses/" + address.Name
	address.Status.ObservedState = computev1.AddressState{Address: fmt.Sprint("192.0.2.", number), NetworkTier: "PREMIUM"}
	for _, edit := range edits {
		edit(address)
	}
	return address
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func clusterWith(t *testing.T, objects ...client.Object) client.WithWatch {
	scheme, builder := runtime.NewScheme(), runtime.NewSchemeBuilder(kinds.AddToScheme, machinev1.Install, infrav1.AddToScheme)
	must(t, builder.AddToScheme(scheme))
	return fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...).Build()
}

func claimant(kind, name string) machines.Ref {
	return machines.Ref{Kind: kind, Namespace: "team", Name: name, Project: "p", Wake: func() {}}
}

func requireWait(t *testing.T, err error, reason condition.Reason, words string) {
	t.Helper()
	if wait, ok := errors.AsType[*condition.Problem](err); !ok || wait.Reason != reason || !strings.Contains(wait.Message, words) {
		t.Fatalf("got %v, want %s with %q", err, reason, words)
	}
}

func TestAMachineAppliedJustBeforeItsSubnetworkWaitsForIt(t *testing.T) {
	cluster := clusterWith(t)
	synctest.Test(t, func(t *testing.T) {
		resolver, who, woken := attachment.NewResolver(cluster), claimant("Machine", "a"), make(chan bool, 10)
		who.Wake = func() { woken <- true }
		resolve := func(subnetwork string) error {
			spec := withAddresses(nil, nil)
			spec.NetworkInterfaces[0].NetworkReference = infrav1.NetworkReference{Subnetwork: subnetwork}
			_, err := resolver.Resolve(t.Context(), who, spec)
			return err
		}
		requireWait(t, resolve("late"), condition.ReasonCreating, "late")
		requireWait(t, resolve("cloud-name"), condition.ReasonCreating, "cloud-name")
		time.Sleep(200 * time.Millisecond)
		late := &computev1.ComputeSubnetwork{ObjectMeta: inTeam("late"), Spec: computev1.ComputeSubnetworkSpec{Region: "us-central1"}}
		must(t, cluster.Create(t.Context(), late))

		<-woken
		requireWait(t, resolve("late"), condition.ReasonCompanionNotReady, "late")
		must(t, resolve("cloud-name"))

		// A name that nobody asks for is forgotten, so the resolver's memory does not only grow.
		time.Sleep(25 * time.Hour)
		requireWait(t, resolve("cloud-name"), condition.ReasonCreating, "cloud-name")
	})
}

func TestTwoProcessesNeverHandOutOneAddressTwice(t *testing.T) {
	cluster := clusterWith(t, readyAddress(1), readyAddress(2), readyAddress(3))
	resolvers := map[string]*attachment.Resolver{"Machine": attachment.NewResolver(cluster), "GCEMachine": attachment.NewResolver(cluster)}
	var holders sync.Map
	var racing sync.WaitGroup
	for i := range 5 {
		// The two kinds share names, and are still different claimants.
		name := fmt.Sprint("worker-", i)
		must(t, cluster.Create(t.Context(), &machinev1.Machine{ObjectMeta: inTeam(name)}))
		must(t, cluster.Create(t.Context(), &infrav1.GCEMachine{ObjectMeta: inTeam(name)}))
		for kind, resolver := range resolvers {
			racing.Go(func() {
				for range 4 {
					got, err := resolver.Resolve(t.Context(), claimant(kind, name), fromPool)
					if err != nil {
						continue
					}
					if holder, _ := holders.LoadOrStore(got.ExternalIP, kind+"/"+name); holder != kind+"/"+name {
						t.Errorf("%s went to %s and to %s/%s", got.ExternalIP, holder, kind, name)
					}
				}
			})
		}
	}
	racing.Wait()
	distinct := map[any]bool{}
	for _, holder := range holders.Range {
		distinct[holder] = true
	}
	if len(distinct) != 3 {
		t.Errorf("the holders are %v, want three", distinct)
	}
}

func TestAStaleCacheDoesNotCauseASecondClaim(t *testing.T) {
	cluster := clusterWith(t, readyAddress(1), readyAddress(2),
		&machinev1.Machine{ObjectMeta: inTeam("a")}, &machinev1.Machine{ObjectMeta: inTeam("b")})
	var stale computev1.ComputeAddressList
	must(t, cluster.List(t.Context(), &stale))
	resolver := attachment.NewResolver(interceptor.NewClient(cluster, interceptor.Funcs{
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			if addresses, ok := list.(*computev1.ComputeAddressList); ok {
				stale.DeepCopyInto(addresses)
				return nil
			}
			return c.List(ctx, list, options...)
		},
	}))
	for _, want := range [][2]string{{"a", "192.0.2.1"}, {"a", "192.0.2.1"}, {"b", "192.0.2.2"}, {"a", "192.0.2.1"}} {
		if got, err := resolver.Resolve(t.Context(), claimant("Machine", want[0]), fromPool); err != nil || got.ExternalIP != want[1] {
			t.Errorf("%s got %q (%v), want %s", want[0], got.ExternalIP, err, want[1])
		}
	}
}

func TestASlowClaimHoldsUpOnlyItsOwnNamespace(t *testing.T) {
	cluster := clusterWith(t, readyAddress(1), readyAddress(2, func(a *computev1.ComputeAddress) { a.Namespace = "other" }))
	var resolver *attachment.Resolver
	resolver = attachment.NewResolver(interceptor.NewClient(cluster, interceptor.Funcs{
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, options ...client.PatchOption) error {
			if o.GetNamespace() == "team" {
				// The other namespace must be served while this claim is under way, or the test never ends.
				other := claimant("Machine", "b")
				other.Namespace = "other"
				if got, err := resolver.Resolve(ctx, other, fromPool); err != nil || got.ExternalIP != "192.0.2.2" {
					t.Errorf("the other namespace got %q (%v)", got.ExternalIP, err)
				}
			}
			return c.Patch(ctx, o, patch, options...)
		},
	}))
	if got, err := resolver.Resolve(t.Context(), claimant("Machine", "a"), fromPool); err != nil || got.ExternalIP != "192.0.2.1" {
		t.Errorf("got %q (%v)", got.ExternalIP, err)
	}
}

func TestAClaimPassesOnOnlyOnceItsMachineIsGone(t *testing.T) {
	holder := &infrav1.GCEMachine{ObjectMeta: inTeam("old")}
	holder.Finalizers = []string{"example.com/hold"}
	cluster := clusterWith(t, readyAddress(1), holder)
	resolver := attachment.NewResolver(cluster)
	_, err := resolver.Resolve(t.Context(), claimant("GCEMachine", "old"), fromPool)
	must(t, errors.Join(err, cluster.Delete(t.Context(), holder)))

	heir, woken := claimant("GCEMachine", "new"), false
	heir.Wake = func() { woken = true }
	_, err = resolver.Resolve(t.Context(), heir, fromPool)
	requireWait(t, err, condition.ReasonAddressUnavailable, "no free external address")

	must(t, cluster.Get(t.Context(), client.ObjectKeyFromObject(holder), holder))
	holder.Finalizers = nil
	must(t, cluster.Update(t.Context(), holder))
	resolver.Notify(holder)
	if got, err := resolver.Resolve(t.Context(), heir, fromPool); !woken || err != nil || got.ExternalIP != "192.0.2.1" {
		t.Errorf("woken %t, got %q (%v)", woken, got.ExternalIP, err)
	}
}

func TestAddressesThatAreNotToBeHadStayUnclaimed(t *testing.T) {
	type address = computev1.ComputeAddress
	byName := func(name string) *gcpprovider.Spec {
		return withAddresses(nil, &infrav1.AddressSource{Name: name})
	}
	elsewhere := func(a *address) { a.Namespace = "other" }
	for name, c := range map[string]struct {
		edit   func(*address)
		spec   *gcpprovider.Spec
		reason condition.Reason
		words  string
	}{
		"another namespace, by pool": {elsewhere, fromPool, condition.ReasonAddressUnavailable, "no external address"},
		"another namespace, by name": {elsewhere, byName("ip-1"), condition.ReasonCompanionNotFound, "namespace team"},
		"another namespace, by path": {elsewhere, byName("other/ip-1"), condition.ReasonCompanionNotFound, "namespace team"},
		"another region": {
			func(a *address) { a.Spec.Location = "us-east1" },
			fromPool, condition.ReasonAddressUnavailable, "it is in us-east1",
		},
		"another project": {
			func(a *address) { a.Status.SelfLink = "projects/q/regions/r/addresses/a" },
			byName("ip-1"), condition.ReasonCompanionInvalid, "project q",
		},
		"not Ready": {
			func(a *address) { a.Status.Conditions = nil },
			byName("ip-1"), condition.ReasonCompanionNotReady, "ip-1",
		},
		"used by a load balancer": {
			func(a *address) { a.Status.Users = []string{"forwardingRules/web"} },
			byName("ip-1"), condition.ReasonAddressUnavailable, "forwardingRules/web",
		},
		"the other address is missing": {
			referringTo(cnrm.Reference{External: "new"}),
			withAddresses(&infrav1.AddressSource{Name: "ip-1"}, fromPool.ExternalAddress),
			condition.ReasonAddressUnavailable, "no external address",
		},
	} {
		t.Run(name, func(t *testing.T) {
			only := readyAddress(1, c.edit)
			cluster := clusterWith(t, only, subnetworkIn("default", "new"))
			_, err := attachment.NewResolver(cluster).Resolve(t.Context(), claimant("Machine", "a"), c.spec)
			requireWait(t, err, c.reason, c.words)
			if must(t, cluster.Get(t.Context(), client.ObjectKeyFromObject(only), only)); len(only.Annotations) > 0 {
				t.Errorf("the address has %v", only.Annotations)
			}
		})
	}
}

func TestAMachineClaimsNothingWhileItsStatusSaysThatItHasFailed(t *testing.T) {
	machine, address := &infrav1.GCEMachine{ObjectMeta: inTeam("a")}, readyAddress(1)
	machine.Status.Conditions = []metav1.Condition{{Type: condition.InstanceReady, Reason: string(condition.ReasonRequestRefused)}}
	cluster := clusterWith(t, machine, address)
	_, err := attachment.NewResolver(cluster).Resolve(t.Context(), claimant("GCEMachine", "a"), fromPool)
	requireWait(t, err, condition.ReasonCreating, "again")
	if must(t, cluster.Get(t.Context(), client.ObjectKeyFromObject(address), address)); len(address.Annotations) > 0 {
		t.Errorf("the address has %v", address.Annotations)
	}
}
