package emulator_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	compute "google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

func TestEffectsOnAnInsert(t *testing.T) {
	insert := emulator.Match{Method: "instances.insert"}
	for name, test := range map[string]struct {
		fault emulator.Fault
		want  string
		vms   int
	}{
		"stockout":           {emulator.Stockout(emulator.Match{Zone: zone, MachineType: "n2-*", ProvisioningModel: "STANDARD"}), "ZONE_RESOURCE_POOL_EXHAUSTED", 0},
		"stockout of Spot":   {emulator.Stockout(emulator.Match{ProvisioningModel: "SPOT"}), "ok", 1},
		"stockout elsewhere": {emulator.Stockout(emulator.Match{Zone: "us-central1-b"}), "ok", 1},
		"another project":    {emulator.Outage(emulator.Match{Project: "other"}), "ok", 1},
		"another name":       {emulator.Outage(emulator.Match{Name: "b"}), "ok", 1},
		"quota":              {emulator.QuotaExceeded(emulator.Match{}, "CPUS", 24), "QUOTA_EXCEEDED", 0},
		"throttle":           {emulator.Throttle(insert), "403 rateLimitExceeded", 0},
		"permission":         {emulator.Deny(emulator.Match{}, "compute.subnetworks.use"), "403 forbidden", 0},
		"unused permission":  {emulator.Deny(emulator.Match{}, "compute.subnetworks.useExternalIp"), "ok", 1},
		"outage":             {emulator.Outage(emulator.Match{}), "503 backendError", 0},
		"lost request":       {emulator.Fault{Match: insert, Effect: emulator.LoseRequest}, "no reply", 0},
		"lost reply":         {emulator.Fault{Match: insert, Effect: emulator.LoseReply}, "no reply", 1},
		"repeat":             {emulator.Fault{Match: insert, Effect: emulator.Repeat}, "409 alreadyExists", 1},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, emulator.Config{}, func(w world) {
				test.fault.Times = 1
				w.cloud.Inject(test.fault)
				w.equal("insert", w.outcome(w.insert(newVM("a"))), test.want)
				w.equal("VMs and disks", []int{len(w.cloud.VMs("")), len(w.cloud.Disks(""))}, []int{test.vms, test.vms})
				w.ok(w.insert(newVM("c")))
			})
		})
	}
}

func TestFailingInsertShowsItsVM(t *testing.T) {
	inWorld(t, emulator.Config{}, func(w world) {
		w.cloud.Inject(emulator.QuotaExceeded(emulator.Match{}, "NVIDIA_T4_GPUS", 0))
		op := must(w.insert(newVM("a")))
		w.equal("meanwhile", w.get("a").Status, "PROVISIONING")
		failure := w.wait(op).Error.Errors[0]
		w.equal("message", failure.Message, "Quota 'NVIDIA_T4_GPUS' exceeded.  Limit: 0.0 in region us-central1.")
		w.equal("metric", failure.ErrorDetails[0].QuotaInfo.MetricName, "compute.googleapis.com/nvidia_t4_gpus")
		w.equal("afterwards", w.cloud.Instance(project, zone, "a") == nil, true)
	})
}

func TestRequestsOutliveTheirClients(t *testing.T) {
	for _, effect := range []emulator.Effect{emulator.Hold, emulator.HoldReply, emulator.Delay} {
		inWorld(t, emulator.Config{}, func(w world) {
			w.cloud.Inject(emulator.Fault{Effect: effect, Delay: time.Minute})
			ctx, cancel := context.WithTimeout(w.Context(), time.Second)
			defer cancel()
			w.equal("insert", reasonOf(w.api.Instances.Insert(project, zone, newVM("a")).Context(ctx).Do()), "no reply")
			w.equal("landed before the client left", len(w.cloud.VMs("")) == 1, effect == emulator.HoldReply)
			w.cloud.Clear()
			time.Sleep(time.Minute)
			w.equal("landed in the end", len(w.cloud.VMs("")), 1)
		})
	}
}

func TestClearingReleasesAHeldCall(t *testing.T) {
	inWorld(t, emulator.Config{}, func(w world) {
		id, result := w.cloud.Inject(emulator.Fault{Effect: emulator.Hold}), make(chan string, 1)
		go func() { result <- reasonOf(w.insert(newVM("a"))) }()
		synctest.Wait()
		w.equal("held, answered", []int{w.cloud.Fault(id).Held, len(result)}, "[1 0]")
		w.cloud.Clear(id)
		w.equal("released", <-result, "ok")
	})
}

func TestIncompleteLists(t *testing.T) {
	inWorld(t, emulator.Config{}, func(w world) {
		w.cloud.Inject(emulator.Fault{Effect: emulator.LateVisibility, Delay: time.Minute})
		op := must(w.insert(newVM("a")))
		w.equal("early get", reasonOf(w.api.Instances.Get(project, zone, "a").Do()), "404 notFound")
		w.ok(op, nil)
		w.equal("get after the insert", w.get("a").Name, "a")
		w.equal("early list", must(w.names(w.api.Instances.List(project, zone))), "[]")
		time.Sleep(time.Minute)
		w.equal("late list", must(w.names(w.api.Instances.List(project, zone))), "[a]")

		w.seed("us-east1-b", "b", 0, nil)
		w.cloud.Inject(emulator.Fault{Match: emulator.Match{Zone: zone}, Effect: emulator.PartialList})
		all := must(w.api.Instances.AggregatedList(project).Do())
		w.equal("aggregated", []any{all.Unreachables, all.Items["zones/"+zone].Warning.Code, len(all.Items["zones/us-east1-b"].Instances)}, "[[zones/us-central1-a] UNREACHABLE 1]")
		one := must(w.api.Instances.List(project, zone).Do())
		w.equal("zonal", []any{len(one.Items), one.Warning.Code}, "[0 UNREACHABLE]")
	})
}

func TestDecideSeesCallsByID(t *testing.T) {
	var seen emulator.Call
	decide := func(c emulator.Call) *emulator.Fault {
		if c.Method != "instances.delete" {
			return nil
		}
		seen = c
		return &emulator.Fault{Effect: emulator.FailOperation, Error: &emulator.Error{Status: 500, Reason: "internalError"}}
	}
	inWorld(t, emulator.Config{Decide: decide}, func(w world) {
		w.ok(w.insert(newVM("a", spot)))
		w.equal("delete", w.outcome(w.api.Instances.Delete(project, zone, idOf(w.get("a"))).Do()), "INTERNAL_ERROR")
		w.equal("status", w.get("a").Status, "RUNNING")
		w.equal("call", seen, emulator.Call{Method: "instances.delete", Project: project, Region: region, Zone: zone, Name: "a",
			MachineType: "n2-standard-4", ProvisioningModel: "SPOT", Write: true})
	})
}

func TestPreemption(t *testing.T) {
	inWorld(t, emulator.Config{}, func(w world) {
		w.ok(w.insert(newVM("standard")))
		w.ok(w.insert(newVM("stops", spot)))
		w.ok(w.insert(newVM("goes", spot, func(vm *compute.Instance) { vm.Scheduling.InstanceTerminationAction = "DELETE" })))
		w.equal("standard VM is refused", w.cloud.Preempt(project, zone, "standard") != nil, true)
		w.equal("preempt", []error{w.cloud.Preempt(project, zone, "stops"), w.cloud.Preempt(project, zone, "goes")}, []error{nil, nil})
		time.Sleep(time.Minute)
		w.equal("stopped", w.get("stops").Status, "TERMINATED")
		w.equal("deleted", w.cloud.Instance(project, zone, "goes") == nil, true)
		w.equal("operations", len(must(w.api.ZoneOperations.List(project, zone).Filter(`operationType = "compute.instances.preempted"`).Do()).Items), 2)
	})
}

func TestRoles(t *testing.T) {
	labelled := func(vm *compute.Instance) { vm.Labels = map[string]string{"a": "b"} }
	inWorld(t, emulator.Config{}, func(w world) {
		w.equal("stock role", len(emulator.StockRole()), 54)
		w.cloud.SetRole(project, emulator.StockRole())
		w.ok(w.insert(newVM("a", labelled)))
		w.equal("protection", w.outcome(w.api.Instances.SetDeletionProtection(project, zone, "a").Do()), "403 forbidden")
		w.equal("regional operations", reasonOf(w.api.RegionOperations.List(project, region).Do()), "403 forbidden")

		shared := newVM("b", func(vm *compute.Instance) {
			vm.NetworkInterfaces = []*compute.NetworkInterface{{Subnetwork: "projects/host/regions/" + region + "/subnetworks/shared"}}
		})
		w.cloud.SetRole("host", []string{})
		if _, err := w.insert(shared); err == nil || !strings.Contains(err.Error(), "'compute.subnetworks.use' permission for 'projects/host/") {
			w.Errorf("without the host project's permission: %v", err)
		}
		w.cloud.SetRole("host", []string{"compute.subnetworks.use"})
		w.ok(w.insert(shared))
	})
	inWorld(t, emulator.Config{Facts: emulator.Facts{PermissionErrorsInOperation: true}}, func(w world) {
		w.cloud.SetRole(project, slices.DeleteFunc(emulator.StockRole(), func(p string) bool { return p == "compute.instances.setLabels" }))
		w.equal("late refusal", w.outcome(w.insert(newVM("a", labelled))), "PERMISSIONS_ERROR")
	})
}
