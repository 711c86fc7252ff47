package simulation

import (
	"cmp"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// incumbentsVM returns the request with which OpenShift's provider would build a machine's VM. It has no token.
func (w *world) incumbentsVM(m *trackedMachine) *compute.Instance {
	wanted := m.manifest
	return &compute.Instance{
		Name: m.name, MachineType: "zones/" + wanted.zone + "/machineTypes/" + wanted.machineType,
		Labels: map[string]string{w.api.clusterLabel(): "owned", idLabel: m.id},
		Disks: []*compute.AttachedDisk{{Boot: true, AutoDelete: true, InitializeParams: &compute.AttachedDiskInitializeParams{
			SourceImage: image, DiskSizeGb: bootDiskGB, Labels: map[string]string{idLabel: m.id},
		}}},
		NetworkInterfaces: []*compute.NetworkInterface{{
			Network: "global/networks/main", Subnetwork: "regions/" + region + "/subnetworks/nodes",
		}},
	}
}

// inherit creates a machine whose VM another controller made. The edits change that VM.
func (w *world) inherit(name string, wanted machineManifest, edits ...func(*compute.Instance)) *trackedMachine {
	m := w.trackMachine(name, wanted, "inherits")
	request := w.incumbentsVM(m)
	for _, edit := range edits {
		edit(request)
	}
	id, err := w.cloud.CreateForeignVM(project, wanted.zone, request)
	w.must(err)
	w.locked(func() { m.inherited = &emulator.VM{Zone: wanted.zone, Name: name, ID: id} })
	object := w.api.blank(name)
	w.api.handOver(w, object, providerID(wanted.zone, name))
	w.submit(object, m)
	owner := &clusterv1.Machine{ObjectMeta: named(m.id)}
	w.updateStatus(owner, func() {
		owner.Status.Addresses = clusterv1.MachineAddresses{{Type: clusterv1.MachineInternalIP, Address: w.vmsOf(m)[0].InternalIP}}
	})
	// Kubernetes keeps times to the second, and no VM is replaced faster than that.
	w.sleep(time.Second)
	return m
}

// noteHeir passes a VM on to the machine whose record has taken it, if it may: the VM has no token but the cluster's
// label, and the earlier machine of that name is gone. The caller holds the lock.
func (w *world) noteHeir(m *trackedMachine) {
	for _, earlier := range w.machines {
		vm := earlier.inherited
		if vm == nil || earlier.alive() || earlier.name != m.name || !strings.Contains(m.status.record, strconv.FormatUint(vm.ID, 10)) {
			continue
		}
		found := w.cloud.Instance(project, vm.Zone, vm.Name)
		if found != nil && found.Id == vm.ID && found.Labels[records.OwnerLabel] == "" {
			m.inherited, earlier.inherited, earlier.heir, earlier.passedOnAt = vm, nil, m, time.Now()
			m.builtFrom = cmp.Or(earlier.builtFrom, &earlier.manifests[0])
			w.logLocked(controller, "adopts the VM of %s for %s", earlier, m)
		}
	}
}

// inheritOneWithANamesake replaces a VM before the controller has seen it.
func (h *history) inheritOneWithANamesake() bool {
	name, free := h.freeName()
	if !free || h.cloud.Instance(project, zoneA, name) != nil {
		return false
	}
	h.crash()
	m := h.inherit(name, defaultManifest)
	h.deleteVMFromOutside(m, *m.inherited)
	h.createForeignVM(zoneA, name, h.foreignLabels())
	h.start()
	return true
}

func TestAVMThatIsYoungerThanTheMachinesOwnIsNotAdopted(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		w.crash()
		m := w.inherit("ash", defaultManifest)
		w.deleteVMFromOutside(m, *m.inherited)
		w.createForeignVM(zoneA, "ash", map[string]string{w.api.clusterLabel(): "owned"})
		w.start()
		w.awaitReason(m, condition.ReasonInstanceConflict, "instances/ash", "was created")
		w.delete(m)
		w.awaitGone(m)
		w.requireEvent(m, "InstanceLeft", "instances/ash")
	})
}

func TestAVMThatWasRebuiltByHandIsAdoptedOnceItIsLabelled(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		w.crash()
		m := w.inherit("ash", defaultManifest)
		w.must(w.cloud.DeleteVM(project, zoneA, "ash"))
		id, err := w.cloud.CreateForeignVM(project, zoneA, w.incumbentsVM(m))
		w.must(err)
		w.locked(func() { m.inherited.ID = id })
		w.start()
		w.awaitReason(m, condition.ReasonInstanceConflict, records.OwnerLabel+"=")
		_, rest, _ := strings.Cut(w.status(m).message, records.OwnerLabel+"=")
		w.setOwnerLabel(*m.inherited, rest[:16])
		w.awaitRunning(m)
	})
}

func TestEachDifferenceOfAnAdoptedVMIsReported(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		m := w.inherit("ash", with(func(wanted *machineManifest) { wanted.colour = "red" }), func(vm *compute.Instance) {
			vm.MachineType = "zones/" + zoneA + "/machineTypes/" + fallbackType
		})
		w.awaitApplied(m, condition.ReasonNeedsNewMachine, "machineType", fallbackType, "labels", "tags", "gcpMetadata")
		w.crash()
		w.start()
		w.sleep(time.Minute)
		w.awaitApplied(m, condition.ReasonNeedsNewMachine, "machineType", "gcpMetadata")
		w.check(len(w.cloud.Writes(project)) == 0, "the cloud saw %v", w.cloud.Writes(project))

		w.edit(m, func(wanted *machineManifest) { wanted.machineType = fallbackType })
		w.awaitApplied(m, condition.ReasonInstanceDiffers, "labels")
		w.edit(m, func(wanted *machineManifest) { wanted.colour = "blue" })
		w.awaitApplied(m, condition.ReasonUpToDate, "not compared")
	})
}

func TestALabelThatSomeoneRemovesIsReported(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		m := w.create("ash", with(func(wanted *machineManifest) { wanted.colour = "red" }))
		vm := w.awaitRunning(m)
		w.locked(func() { m.tamperings++ })
		w.setLabel(vm, "colour", "")
		w.awaitApplied(m, condition.ReasonInstanceDiffers, "labels", "colour")
		w.setLabel(vm, "colour", "red")
		w.awaitApplied(m, condition.ReasonUpToDate)
	})
}

func TestMetadataThatSomeoneChangesIsReported(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		m := w.create("ash", with(func(wanted *machineManifest) { wanted.colour = "red" }))
		w.awaitRunning(m)
		for _, step := range []struct {
			colour string
			want   condition.Reason
		}{{"blue", condition.ReasonInstanceDiffers}, {"red", condition.ReasonUpToDate}} {
			metadata := w.cloud.Instance(project, zoneA, "ash").Metadata
			metadata.Items = []*compute.MetadataItems{{Key: "colour", Value: &step.colour}}
			w.locked(func() { m.tamperings++ })
			w.must(w.cloud.ChangeVM(project, zoneA, "ash", "setMetadata", metadata))
			w.awaitApplied(m, step.want)
		}
	})
}

func TestLoadBalancersAreRepairedAtTakeoverAndLater(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		m := w.inherit("ash", with(func(wanted *machineManifest) { wanted.pools, wanted.controlPlane = []string{"east"}, true }))
		vm := w.awaitRunning(m)
		requireRepair := func(what string) {
			w.t.Helper()
			if !w.within(12*time.Minute, func() bool { return w.drift(m, vm) == "" }) {
				w.t.Fatalf("%s: it %s", what, w.drift(m, vm))
			}
			w.awaitApplied(m, condition.ReasonUpToDate)
		}
		requireRepair("takeover")

		link := []*compute.InstanceReference{{Instance: w.cloud.Instance(project, zoneA, "ash").SelfLink}}
		service := w.cloud.BackendServices(project)[0]
		group := service.Backends[0].Group[strings.LastIndex(service.Backends[0].Group, "/")+1:]
		for _, damage := range []struct {
			what string
			do   func(...googleapi.CallOption) (*compute.Operation, error)
		}{
			{"pool", w.compute().TargetPools.RemoveInstance(project, region, "east",
				&compute.TargetPoolsRemoveInstanceRequest{Instances: link}).Do},
			{"group", w.compute().InstanceGroups.RemoveInstances(project, zoneA, group,
				&compute.InstanceGroupsRemoveInstancesRequest{Instances: link}).Do},
			{"backend", w.compute().RegionBackendServices.Patch(project, region, service.Name,
				&compute.BackendService{Fingerprint: service.Fingerprint, ForceSendFields: []string{"Backends"}}).Do},
		} {
			_, err := damage.do()
			w.must(err)
			w.await("the damage to show", func() bool { return w.drift(m, vm) != "" })
			requireRepair(damage.what)
		}
	})
}

func TestAStoppedVMIsPutInItsLoadBalancersAtTakeover(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		w.crash()
		m := w.inherit("ash", with(func(wanted *machineManifest) { wanted.pools, wanted.controlPlane = []string{"east"}, true }))
		w.stop(m, *m.inherited)
		w.sleep(2 * time.Minute)
		w.start()
		w.await("the repair", func() bool { return w.drift(m, *m.inherited) == "" })
	})
}

func TestTheNodeOfAnEarlierVMSaysNothingAboutANewOne(t *testing.T) {
	script(t, setup{}, func(w *world) {
		earlier := w.inherit("ash", defaultManifest)
		w.deleteVMFromOutside(earlier, w.awaitRunning(earlier))
		w.forceDelete(earlier)
		w.sleep(time.Minute)

		m := w.create("ash", with(func(wanted *machineManifest) { wanted.zone = zoneB }))
		w.awaitRunning(m)
		w.sleep(time.Minute)
		w.crash()
		w.replace(m, w.exportMachine(m).withoutAnnotations())
		w.start()
		w.requireRunningIn(m, zoneB)
	})
}

func TestAMachineAdoptsTheUnclaimedVMOfItsNameAndSaysHowItDiffers(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		earlier := w.inherit("ash", defaultManifest)
		vm := w.awaitRunning(earlier)
		w.forceDelete(earlier)

		m := w.create("ash", with(func(wanted *machineManifest) { wanted.spot = true }))
		w.awaitApplied(m, condition.ReasonNeedsNewMachine, "provisioningModel")
		vms := w.cloud.VMs(project)
		w.check(len(vms) == 1 && vms[0].ID == vm.ID, "the project has the VMs %v", vms)
	})
}
