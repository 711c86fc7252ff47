//go:build upgrade

package upgrade

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"google.golang.org/api/compute/v1"
	gkehub "google.golang.org/api/gkehub/v1beta"
	"google.golang.org/api/option"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/test/harness"
)

func TestUpgradeOfAFleetAtRest(t *testing.T) {
	t.Parallel()
	p := startRelease(t, env)
	p.createResourcesToAcquire()
	toKeep := p.resources()
	p.Must(p.Cloud.Seed(emulator.Foreign{
		Project: p.ID, Zone: harness.Zone, Name: "adopted", MachineType: "n2-standard-4",
		Labels: map[string]string{"kubernetes-io-cluster-test": "owned"},
	}))
	p.Inject(emulator.Stockout(emulator.Match{ProvisioningModel: "SPOT"}))

	manifests := slices.Concat(p.read("companions.yaml"), p.read("machines.yaml"))
	p.create(manifests...)
	objects := append(withResources(manifests), p.awaitMachinesOfSet(2)...)
	p.awaitReady(objects...)
	// The release reports this edit, and the new controller must go on doing so.
	resized := p.Machine("resized")
	p.EditSpec(resized, func(spec *harness.Spec) { spec.MachineType = "n2-standard-8" })
	p.awaitCondition(find(objects, "resized"), "SpecApplied", "False NeedsNewMachine")
	// The event is sent later than the condition, and would die with the release.
	p.Await(resized, "the release's warning", func() bool { return slices.Contains(p.warnings(), "Machine/resized NeedsNewMachine") })

	p.release.Kill()
	resources, writes, states, warnings := p.resources(), len(p.Writes()), p.states(objects), p.warnings()
	for _, name := range []string{"addresses/abandoned", "subnetworks/foreign"} { // The adopted VM came with the subnetwork.
		toKeep[name] = resources[name]
	}

	p.StartReplica()
	p.AwaitInventory()
	p.reconcile(objects...)
	p.requireNothingOutdatedOrDrifted(objects)
	requireEqual(t, "the objects", p.states(objects), states)
	p.requireConditionsToComeBack(objects)
	requireEqual(t, "the cloud's resources", p.resources(), resources)
	requireEqual(t, "the new controller's writes", p.writesSince(writes), nil)
	requireEqual(t, "the warning events", p.warnings(), warnings)

	p.requireEditsToApply(objects)
	p.requireDiskEditsToApply()
	waiting := p.requireThePoolToBeFull(objects)

	// The set's Machines go with it, and the companions wait for their users.
	p.delete(manifests...)
	p.awaitGone(slices.Concat(manifests, objects, []*object{waiting})...)
	requireEqual(t, "the cloud's resources at the end", p.resources(), toKeep)
}

// requireNothingOutdatedOrDrifted also checks that only the machines that the release built with a fallback say so.
func (p *project) requireNothingOutdatedOrDrifted(objects []*object) {
	p.T.Helper()
	for _, name := range []string{"options", "gce-options"} {
		p.awaitCondition(find(objects, name), "OnFallback", "True FirstChoiceUnavailable")
	}
	set := find(p.read("machines.yaml"), "pooled")
	p.Await(set, "MachinesUpToDate", func() bool { return conditions(set)["MachinesUpToDate"] != "" })
	requireEqual(p.T, "the set's MachinesUpToDate", strings.Fields(conditions(set)["MachinesUpToDate"])[0], "True")
	for _, o := range objects {
		p.Must(p.Get(o))
		requireEqual(p.T, o.GetName()+"'s Drifted", conditions(o)["Drifted"], "")
		requireEqual(p.T, o.GetName()+" is on a fallback", conditions(o)["OnFallback"] != "", strings.HasSuffix(o.GetName(), "options"))
	}
}

// requireConditionsToComeBack clears the objects' conditions. Those that come back are the new controller's own judgement.
func (p *project) requireConditionsToComeBack(objects []*object) {
	p.T.Helper()
	var wanted []map[string]string
	for _, o := range objects {
		wanted = append(wanted, conditions(o))
		p.EditStatus(o, func() { unstructured.RemoveNestedField(o.Object, "status", "conditions") })
	}
	p.reconcile(objects...)
	for i, o := range objects {
		for conditionType, want := range wanted[i] {
			p.awaitCondition(o, conditionType, want)
		}
	}
}

// requireEditsToApply removes labels that the release set. The new controller knows that they are its own only from the record.
func (p *project) requireEditsToApply(objects []*object) {
	p.T.Helper()
	before := len(p.Writes())
	p.EditSpec(p.Machine("options"), func(spec *harness.Spec) { spec.Labels = nil })
	gceMachine := find(objects, "gce-options")
	p.Edit(gceMachine, func() { unstructured.RemoveNestedField(gceMachine.Object, "spec", "labels") })
	p.Eventually("the labels to go", func() error {
		for _, name := range []string{"options", "gce-options"} {
			if labels := p.VM(name).Labels; labels["team"] != "" {
				return fmt.Errorf("%s has %v", name, labels)
			}
		}
		return nil
	})
	requireEqual(p.T, "the writes for the edits", p.writesSince(before),
		[]string{"instances.setLabels gce-options", "instances.setLabels options"})
}

// requireDiskEditsToApply removes a disk's label and a snapshot schedule, of which the release recorded only hashes.
func (p *project) requireDiskEditsToApply() {
	p.T.Helper()
	machine, boot := p.Machine("options"), p.VM("options").Disks[0].Source
	p.EditSpec(machine, func(spec *harness.Spec) { spec.Disks[0].Labels = nil })
	p.Edit(machine, func() { machine.Annotations["gce-actuator.dev/resource-policies"] = "acquired" })
	p.Eventually("the disk's edits", func() error {
		for _, disk := range p.Cloud.Disks(p.ID) {
			if disk.SelfLink == boot && (disk.Labels["disk"] != "" || len(disk.ResourcePolicies) > 0) {
				return fmt.Errorf("it has %v and %v", disk.Labels, disk.ResourcePolicies)
			}
		}
		return nil
	})
}

// requireThePoolToBeFull adds a Machine to the set, and returns it once it waits because the release's claims still hold.
func (p *project) requireThePoolToBeFull(known []*object) *object {
	p.T.Helper()
	p.Scale(p.MachineSet("pooled", 0), 3)
	added := slices.DeleteFunc(p.awaitMachinesOfSet(3), func(machine *object) bool {
		return slices.ContainsFunc(known, func(o *object) bool { return o.GetUID() == machine.GetUID() })
	})[0]
	p.awaitCondition(added, "InstanceReady", "False AddressUnavailable")
	return added
}

func find(objects []*object, name string) *object {
	return objects[slices.IndexFunc(objects, func(o *object) bool { return o.GetName() == name })]
}

// createResourcesToAcquire makes, as somebody else would, the resources of the companions that are named acquired.
func (p *project) createResourcesToAcquire() {
	p.T.Helper()
	service := p.Compute()
	_, err := service.Addresses.Insert(p.ID, harness.Region, &compute.Address{Name: "acquired"}).Do()
	p.Must(err)
	_, err = service.Subnetworks.Insert(p.ID, harness.Region, &compute.Subnetwork{
		Name: "acquired", IpCidrRange: "10.60.0.0/24", Network: "projects/" + p.ID + "/global/networks/fleet",
	}).Do()
	p.Must(err)
	_, err = service.ResourcePolicies.Insert(p.ID, harness.Region, &compute.ResourcePolicy{
		Name: "acquired", GroupPlacementPolicy: &compute.ResourcePolicyGroupPlacementPolicy{AvailabilityDomainCount: 2},
	}).Do()
	p.Must(err)

	hub, err := gkehub.NewService(p.Context(),
		option.WithEndpoint(p.CloudURL+"/"), option.WithHTTPClient(&http.Client{Transport: p.Cloud.Transport()}))
	p.Must(err)
	global := "projects/" + p.ID + "/locations/global"
	feature := &gkehub.Feature{MembershipSpecs: map[string]gkehub.MembershipFeatureSpec{
		global + "/memberships/acquired": {Configmanagement: &gkehub.ConfigManagementMembershipSpec{Management: "MANAGEMENT_AUTOMATIC"}},
	}}
	_, err = hub.Projects.Locations.Features.Patch(global+"/features/configmanagement", feature).UpdateMask("membershipSpecs").Do()
	p.Must(err)

	p.awaitOperations()
	p.Eventually("the feature's entry", func() error {
		if resources := p.resources(); resources["memberships/acquired"] == "" {
			return fmt.Errorf("the cloud has %v", resources)
		}
		return nil
	})
}

// awaitMachinesOfSet waits until the MachineSet has count Machines, and returns them.
func (p *project) awaitMachinesOfSet(count int) (machines []*object) {
	p.T.Helper()
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(machinev1.GroupVersion.WithKind("MachineList"))
	p.Eventually(fmt.Sprintf("%d Machines of the set", count), func() error {
		p.Must(p.Client.List(p.Context(), &list, client.InNamespace(p.Namespace), client.MatchingLabels{"set": "pooled"}))
		if len(list.Items) != count {
			return fmt.Errorf("there are %d", len(list.Items))
		}
		return nil
	})
	for i := range list.Items {
		machines = append(machines, &list.Items[i])
	}
	return machines
}

// A state is the part of an object that an upgrade must leave as it is.
type state struct {
	// Generation grows with each change of the spec.
	Generation int64
	Finalizers []string
	ClaimedBy  string
	Address    string
	// Conditions hold the time of the last transition, which shows a change even after it has been undone.
	Conditions []string
}

func (p *project) states(objects []*object) map[string]state {
	p.T.Helper()
	states := map[string]state{}
	for _, o := range objects {
		p.Must(p.Get(o))
		states[o.GetKind()+"/"+o.GetName()] = state{
			Generation: o.GetGeneration(),
			Finalizers: o.GetFinalizers(),
			ClaimedBy:  o.GetAnnotations()["gce-actuator.dev/claimed-by"],
			Address:    text(o, "status", "observedState", "address"),
			Conditions: transitions(o),
		}
	}
	return states
}

func transitions(o *object) (found []string) {
	for _, c := range conditionsOf(o) {
		if c.Type == "OnFallback" {
			continue // The release does not have it.
		}
		found = append(found, fmt.Sprintf("%s=%s %s since %s", c.Type, c.Status, c.Reason, c.LastTransitionTime))
	}
	slices.Sort(found)
	return found
}

// warnings returns the object and reason of each warning event, once.
func (p *project) warnings() (warnings []string) {
	p.T.Helper()
	var events corev1.EventList
	p.Must(p.Client.List(p.Context(), &events, client.InNamespace(p.Namespace), client.MatchingFields{"type": corev1.EventTypeWarning}))
	for _, event := range events.Items {
		// The release does not send these beside each problem's own event.
		if event.InvolvedObject.Kind == "Machine" &&
			slices.Contains([]string{"FailedCreate", "FailedUpdate", "FailedDelete"}, event.Reason) {
			continue
		}
		warnings = append(warnings, event.InvolvedObject.Kind+"/"+event.InvolvedObject.Name+" "+event.Reason)
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}
