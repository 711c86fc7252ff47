package cloud_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

func TestTheInventoryListsWithoutItsFilterWhileThatQuotaIsUsedUp(t *testing.T) {
	withRig(t, emulator.Config{}, func(r *rig) {
		id := r.create("vm")
		fault := r.google.Inject(emulator.FilterQuotaExceeded(emulator.Match{}))
		watch := r.client.WatchVM(cloud.WatchOptions{Key: keyOf("vm"), ID: id, Label: clusterLabel, Wake: func() {}})
		defer watch.Stop()
		time.Sleep(5 * time.Minute)
		r.ok(r.google.StopVM(project, zone, "vm"))
		time.Sleep(31 * time.Second)
		if seen := watch.Latest(); seen.Err != nil || seen.VM == nil || seen.VM.Status != "TERMINATED" {
			r.Errorf("got %+v and %v, want the stopped VM", seen.VM, seen.Err)
		}
		// The filter is tried again now and then, since it keeps the list short.
		if hits := r.google.Fault(fault).Hits; hits < 2 || hits > 6 {
			r.Errorf("%d lists were refused in under six minutes", hits)
		}
	})
}

func TestAggregatedListsDoWithoutTheirFilter(t *testing.T) {
	withRig(t, emulator.Config{}, func(r *rig) {
		ours := smallVM("ours")
		ours.Disks[0].InitializeParams.Labels = ours.Labels
		must(r.insert(ours))(r)
		theirs := smallVM("theirs")
		theirs.Labels = nil
		must(r.insert(theirs))(r)
		r.google.Inject(emulator.FilterQuotaExceeded(emulator.Match{}))

		vms := must(r.client.ListOwnedVMs(r.ctx, project, []string{clusterLabel}))(r).Found
		time.Sleep(time.Hour)
		disks := must(r.client.ListOwnedDisks(r.ctx, project, []string{clusterLabel}))(r).Found
		if len(vms) != 1 || vms[0].Resource.Labels[clusterLabel] != "owned" || len(disks) != 1 || disks[0].Resource.Name != "ours" {
			r.Errorf("got the VMs %v and the disks %v", vms, disks)
		}
	})
}

func TestSearchesForOperationsShareOneUnfilteredList(t *testing.T) {
	withRig(t, emulator.Config{}, func(r *rig) {
		requestIDs := map[string]string{}
		for i := range 100 {
			name := fmt.Sprint("vm-", i)
			requestIDs[name] = uuid.NewString()
			must(r.client.InsertInstance(r.ctx, keyOf(name), requestIDs[name], func() *compute.Instance { return smallVM(name) }))(r)
		}
		fault := r.google.Inject(emulator.FilterQuotaExceeded(emulator.Match{}))
		before := r.google.Calls(project).Total()
		var searches sync.WaitGroup
		for name, requestID := range requestIDs {
			searches.Go(func() {
				if op, err := r.client.FindOperation(r.ctx, keyOf(name), requestID); op == nil || op.ClientOperationId != requestID {
					r.Errorf("%s: got %v, %v", name, op, err)
				}
			})
		}
		searches.Wait()
		if lists := r.google.Calls(project).Total() - before - r.google.Fault(fault).Hits; lists != 1 {
			r.Errorf("%d unfiltered lists were made", lists)
		}
		if operations := must(r.client.InstanceOperations(r.ctx, keyOf("vm-1")))(r); len(operations) != 1 {
			r.Errorf("vm-1 has %d operations", len(operations))
		}

		// A search that failed must not pass for one that found nothing, or the insert would be sent again.
		r.google.Inject(emulator.Outage(emulator.Match{}))
		if _, err := r.client.FindOperation(r.ctx, keyOf("vm-1"), requestIDs["vm-1"]); err == nil {
			r.Error("a failed list gave no error")
		}
	})
}
