package cloud_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

func TestAWriteCannotReachAVMThatTookTheName(t *testing.T) {
	withRig(t, emulator.Config{}, func(r *rig) {
		id := r.create("vm")
		r.ok(r.google.DeleteVM(project, zone, "vm"))
		r.create("vm")
		stranger := r.google.Instance(project, zone, "vm")

		_, deleted := r.client.DeleteInstance(r.ctx, keyOf("vm"), id, uuid.NewString())
		for _, err := range []error{
			deleted,
			r.client.SetInstanceLabels(r.ctx, keyOf("vm"), id, nil, stranger.LabelFingerprint),
			r.client.SetInstanceTags(r.ctx, keyOf("vm"), id, []string{"a"}, stranger.Tags.Fingerprint),
			r.client.SetInstanceMetadata(r.ctx, keyOf("vm"), id, nil, stranger.Metadata.Fingerprint),
			r.client.SetDeletionProtection(r.ctx, keyOf("vm"), id, true),
		} {
			if failure := cloud.Classify(err); failure == nil || failure.Class != cloud.NotFound {
				r.Errorf("got %v, want NotFound", err)
			}
		}
		if writes := r.google.Writes(project); len(writes) != 2 {
			r.Errorf("writes besides the two inserts: %v", writes)
		}
	})
}

func TestLiftingProtectionKeepsSettingsThatAreFalse(t *testing.T) {
	withRig(t, emulator.Config{}, func(r *rig) {
		r.google.SetRole(project, emulator.StockRole())
		vm := smallVM("vm")
		vm.DeletionProtection = true
		vm.ShieldedInstanceConfig = &compute.ShieldedInstanceConfig{ForceSendFields: []string{"EnableVtpm", "EnableIntegrityMonitoring"}}
		id := must(r.insert(vm))(r)
		r.ok(r.client.SetDeletionProtection(r.ctx, keyOf("vm"), id, false))
		if got := r.google.Instance(project, zone, "vm"); got.DeletionProtection || got.ShieldedInstanceConfig.EnableVtpm {
			r.Errorf("protection %v, shielding %+v", got.DeletionProtection, got.ShieldedInstanceConfig)
		}
	})
}

func TestABurstOfInsertsSharesItsReads(t *testing.T) {
	withRig(t, emulator.Config{}, func(r *rig) {
		const count = 200
		var inserts sync.WaitGroup
		for i := range count {
			inserts.Go(func() {
				name := fmt.Sprintf("vm-%d", i)
				id, err := r.insert(smallVM(name))
				vm, readErr := r.client.ReadNewVM(r.ctx, keyOf(name), id)
				if err != nil || vm == nil || vm.Status != "RUNNING" || vm.InternalIP == "" {
					r.Errorf("%s: %+v, %v, %v", name, vm, err, readErr)
				}
			})
		}
		inserts.Wait()
		if calls := r.google.Calls(project); calls.Total()-count > count/10 {
			r.Errorf("calls: %v", calls)
		}
	})
}

func TestAnUnreadableOperationIsNeverTakenForFailed(t *testing.T) {
	withRig(t, emulator.Config{}, func(r *rig) {
		requestID := uuid.NewString()
		op := must(r.client.InsertInstance(r.ctx, keyOf("vm"), requestID, func() *compute.Instance { return smallVM("vm") }))(r)
		outage := r.google.Inject(emulator.Outage(emulator.Match{Method: "zoneOperations.*"}))
		if failure := cloud.Classify(r.client.Wait(r.ctx, op)); failure == nil || failure.OperationFailed || !failure.Uncertain {
			r.Fatalf("during an outage: %#v", failure)
		}
		r.google.Clear(outage)
		r.ok(r.client.Wait(r.ctx, op))
		if found := must(r.client.FindOperation(r.ctx, keyOf("vm"), requestID))(r); found == nil || found.Name != op.Name {
			r.Errorf("found %v", found)
		}
		if found := must(r.client.FindOperation(r.ctx, keyOf("vm"), uuid.NewString()))(r); found != nil {
			r.Errorf("found %v for another request", found)
		}

		r.google.ExpireOperations(project)
		failure := cloud.Classify(r.client.Wait(r.ctx, op))
		if failure == nil || failure.Code != cloud.CodeOperationGone || failure.OperationFailed {
			r.Errorf("after it expired: %#v", failure)
		}
	})
}

func TestTheCatalogueIsReadOnceAndItsFailuresPass(t *testing.T) {
	withRig(t, emulator.Config{}, func(r *rig) {
		outage := emulator.Outage(emulator.Match{})
		outage.Times = 1
		r.google.Inject(outage)
		if _, err := r.client.MachineType(r.ctx, project, zone, "n2-standard-2"); err == nil {
			r.Fatal("the outage went unnoticed")
		}
		time.Sleep(2 * time.Second)
		var readers sync.WaitGroup
		for range 20 {
			readers.Go(func() {
				if found, err := r.client.MachineType(r.ctx, project, zone, "n2-standard-2"); err != nil || found.GuestCpus != 2 {
					r.Errorf("got %+v, %v", found, err)
				}
			})
		}
		readers.Wait()
		if calls := r.google.Calls(project); calls.Total() != 2 {
			r.Errorf("calls: %v", calls)
		}
		if zones := must(r.client.Zones(r.ctx, project, "us-central1"))(r); !slices.Contains(zones, zone) {
			r.Errorf("zones: %v", zones)
		}
	})
}

func TestLoadBalancersAreJoinedAndLeftUnderTheStockRole(t *testing.T) {
	withRig(t, emulator.Config{Facts: emulator.Facts{RefuseRepeatedPoolAdd: true}}, func(r *rig) {
		r.google.SetRole(project, emulator.StockRole())
		names := []string{"a", "b", "c"}
		var joining sync.WaitGroup
		for _, name := range names {
			r.create(name)
		}
		for _, name := range names {
			joining.Go(func() {
				for range 2 {
					if err := r.client.JoinTargetPool(r.ctx, keyOf(name), "pool"); err != nil {
						r.Error(err)
					}
					if err := r.client.JoinGroup(r.ctx, keyOf(name), cloud.Membership{Group: "group", Service: "service"}); err != nil {
						r.Error(err)
					}
				}
			})
		}
		joining.Wait()
		r.ok(r.client.LeaveTargetPool(r.ctx, keyOf("a"), "pool"))
		r.ok(r.client.LeaveInstanceGroup(r.ctx, keyOf("a"), "group"))
		members := slices.Sorted(slices.Values(r.google.GroupMembers(project, zone, "group")))
		pooled, backends := r.google.TargetPools(project)[0].Instances, r.google.BackendServices(project)[0].Backends
		if !slices.Equal(members, names[1:]) || len(pooled) != 2 || len(backends) != 1 {
			r.Errorf("group %v, pool %v, %d backends", members, pooled, len(backends))
		}

		r.ok(r.google.Remove("projects/" + project + "/regions/us-central1/targetPools/pool"))
		r.ok(r.client.LeaveTargetPool(r.ctx, keyOf("b"), "pool"))
		r.ok(r.client.LeaveInstanceGroup(r.ctx, keyOf("b"), "never-made"))
	})
}
