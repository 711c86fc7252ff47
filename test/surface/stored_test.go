package surface

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	"google.golang.org/api/compute/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/sandbox"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	"github.com/gceactuator/gce-actuator/test/harness"
)

// These do not use the product's constants, so that a change to one of those makes the test fail.
const (
	recordAnnotation = "gce-actuator.dev/record"
	ownerLabel       = "gce-actuator-owner"
)

// Each file holds objects as a release stored them. Add a file for a new format, and never edit one.
func TestStoredObjectsOpenWhole(t *testing.T) {
	files, _ := filepath.Glob("testdata/stored/*.yaml")
	if len(files) == 0 {
		t.Fatal("no stored objects")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			objects, err := sandbox.ReadManifests(os.DirFS("."), file)
			p := harness.Start(t, harness.Options{
				NoPeers: true, Controllers: []string{"machine", "companions"},
				RBAC:    []string{harness.DefaultRBAC, "companions/rbac/roles.yaml", "companions/rbac/user.yaml"},
				Sandbox: sandbox.Options{CRDs: []string{"machineapi/crd/*.yaml", "companions/crd/*.yaml", "clusterapi/crd/*.yaml"}},
			}).EmptyProject(t)
			p.Must(err)
			p.Namespace, p.ID = sandbox.Namespace, sandbox.Project
			var managed []client.Object
			for _, object := range objects {
				if rebuildInCloud(p, object) {
					managed = append(managed, object)
				}
				restore(p, object)
			}

			rebuilt := len(p.Cloud.Writes(p.ID))
			p.StartReplica()
			requireMachinesKnowTheirVMs(p)
			requireAddressesReady(p)
			for _, write := range p.Cloud.Writes(p.ID)[rebuilt:] {
				if write.Zone != "" {
					t.Errorf("%s was sent for %s", write.Method, write.Name)
				}
			}
			// Only what a record shows to be ours is deleted.
			p.Delete(managed...)
			p.AwaitGone(managed...)
			if vms, addresses := p.VMNames(), p.Cloud.Addresses(p.ID); len(vms)+len(addresses) > 0 {
				t.Errorf("left in the cloud: VMs %v, and %d addresses", vms, len(addresses))
			}
		})
	}
}

func recorded(object client.Object, field string) string {
	return regexp.MustCompile(`"` + field + `":"([^"]*)"`).FindStringSubmatch(object.GetAnnotations()[recordAnnotation])[1]
}

// rebuildInCloud makes the VM or address that an object records, and reports whether the object is of such a kind.
func rebuildInCloud(p *harness.Project, object *unstructured.Unstructured) bool {
	switch object.GetKind() {
	case "Machine":
		tags, _, _ := unstructured.NestedStringSlice(object.Object, "spec", "providerSpec", "value", "tags")
		inSpec, _, _ := unstructured.NestedStringMap(object.Object, "spec", "providerSpec", "value", "labels")
		p.Must(p.Cloud.Seed(emulator.Foreign{
			Project: p.ID, Zone: recorded(object, "zone"), Name: recorded(object, "vm"), Tags: tags,
			MachineType: object.GetLabels()["machine.openshift.io/instance-type"],
			Labels:      labels.Merge(inSpec, labels.Set{ownerLabel: recorded(object, "token")}),
		}))
		giveIdentityAndMetadata(p, object)
		joinLoadBalancers(p, object)
		return true
	case "ComputeAddress":
		if recorded(object, "origin") == "None" {
			return true // Its insert was refused, so it is the controller that makes the address.
		}
		op, err := p.Compute().Addresses.Insert(p.ID, recorded(object, "location"), &compute.Address{Name: recorded(object, "name")}).Do()
		p.Must(err)
		// The emulator picks the id.
		annotations := object.GetAnnotations()
		newID := strconv.FormatUint(op.TargetId, 10)
		annotations[recordAnnotation] = strings.ReplaceAll(annotations[recordAnnotation], recorded(object, "id"), newID)
		object.SetAnnotations(annotations)
		return true
	}
	return false
}

// giveIdentityAndMetadata keeps a rebuilt VM from looking as if it had drifted.
func giveIdentityAndMetadata(p *harness.Project, machine *unstructured.Unstructured) {
	fields, _, _ := unstructured.NestedMap(machine.Object, "spec", "providerSpec", "value")
	var spec harness.Spec
	p.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &spec))
	zone, name := recorded(machine, "zone"), recorded(machine, "vm")
	for _, account := range spec.ServiceAccounts {
		request := &compute.InstancesSetServiceAccountRequest{Email: account.Email, Scopes: account.Scopes}
		p.Must(p.Cloud.StopVM(p.ID, zone, name))
		p.Must(p.Cloud.ChangeVM(p.ID, zone, name, "setServiceAccount", request))
		p.Must(p.Cloud.ChangeVM(p.ID, zone, name, "start", struct{}{}))
	}
	metadata := p.Cloud.Instance(p.ID, zone, name).Metadata
	for _, item := range spec.Metadata {
		metadata.Items = append(metadata.Items, &compute.MetadataItems{Key: item.Key, Value: item.Value})
	}
	p.Must(p.Cloud.ChangeVM(p.ID, zone, name, "setMetadata", metadata))
	// The emulator picks the fingerprint.
	annotations, seen := machine.GetAnnotations(), p.Cloud.Instance(p.ID, zone, name).Metadata.Fingerprint
	annotations[recordAnnotation] = regexp.MustCompile(`("metadataSeen":")[^"]*`).ReplaceAllString(annotations[recordAnnotation],
		"${1}"+seen)
	machine.SetAnnotations(annotations)
}

// joinLoadBalancers puts a rebuilt VM where its record has it, so that the controller finds nothing to repair.
func joinLoadBalancers(p *harness.Project, machine *unstructured.Unstructured) {
	zone, api := recorded(machine, "zone"), p.Compute()
	region, inZone := zone[:strings.LastIndex(zone, "-")], "projects/"+p.ID+"/zones/"+zone
	vm := []*compute.InstanceReference{{Instance: inZone + "/instances/" + recorded(machine, "vm")}}
	done := func(op *compute.Operation, err error) {
		p.Must(err)
		if op.Zone != "" {
			_, err = api.ZoneOperations.Wait(p.ID, zone, op.Name).Do()
		} else {
			_, err = api.RegionOperations.Wait(p.ID, region, op.Name).Do()
		}
		p.Must(err)
	}

	pools, _, _ := unstructured.NestedStringSlice(machine.Object, "spec", "providerSpec", "value", "targetPools")
	for _, pool := range pools {
		done(api.TargetPools.AddInstance(p.ID, region, pool, &compute.TargetPoolsAddInstanceRequest{Instances: vm}).Do())
	}
	if !strings.Contains(machine.GetAnnotations()[recordAnnotation], `"loadBalancer"`) {
		return
	}
	group, name, _ := strings.Cut(recorded(machine, "loadBalancer"), "/")
	done(api.InstanceGroups.Insert(p.ID, zone, &compute.InstanceGroup{Name: group}).Do())
	done(api.InstanceGroups.AddInstances(p.ID, zone, group, &compute.InstanceGroupsAddInstancesRequest{Instances: vm}).Do())
	service, err := api.RegionBackendServices.Get(p.ID, region, name).Do()
	p.Must(err)
	service.Backends = append(service.Backends, &compute.Backend{Group: inZone + "/instanceGroups/" + group})
	done(api.RegionBackendServices.Patch(p.ID, region, name, service).Do())
}

func restore(p *harness.Project, stored *unstructured.Unstructured) {
	read := stored.DeepCopy()
	p.Must(p.Client.Create(p.Context(), read, client.FieldValidation(metav1.FieldValidationStrict)))
	read.Object["status"] = stored.Object["status"]
	p.Must(p.Client.Status().Update(p.Context(), read))
	for _, part := range []string{"spec", "status"} {
		if difference := cmp.Diff(stored.Object[part], read.Object[part]); difference != "" {
			p.T.Errorf("the %s of %s %s changed:\n%s", part, stored.GetKind(), stored.GetName(), difference)
		}
	}
}

// If the hash of an unchanged spec had changed, the Machine would be reported as edited.
func requireMachinesKnowTheirVMs(p *harness.Project) {
	for _, machine := range p.Machines() {
		p.EditStatus(&machine, func() { machine.Status.Conditions = nil })
		p.Await(&machine, "the condition SpecApplied", func() bool { return harness.Condition(&machine, "SpecApplied").Reason != "" })
		applied := harness.Condition(&machine, "SpecApplied")
		if applied.Reason != "UpToDate" || harness.Phase(&machine) != machinev1.PhaseRunning {
			p.T.Errorf("Machine %s is %s, with %+v", machine.Name, harness.Phase(&machine), applied)
		}
	}
}

// The stored conditions are dropped first, so that Ready is the present controller's judgement of the record.
func requireAddressesReady(p *harness.Project) {
	var addresses computev1.ComputeAddressList
	p.Must(p.Client.List(p.Context(), &addresses, client.InNamespace(p.Namespace)))
	for _, address := range addresses.Items {
		p.EditStatus(&address, func() { address.Status.Conditions = nil })
		p.Await(&address, "Ready", func() bool { return address.Status.Ready().Status == "True" })
	}
}
