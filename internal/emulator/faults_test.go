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
	standardN2 := emulator.Match{Zone: zone, MachineType: "n2-*", ProvisioningModel: "STANDARD"}
	for name, test := range map[string]struct {
		fault emulator.Fault
		want  string
		vms   int
	}{
		"stockout":           {emulator.Stockout(standardN2), "ZONE_RESOURCE_POOL_EXHAUSTED", 0},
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
			withFixture(t, emulator.Config{}, func(f fixture) {
				test.fault.Times = 1
				f.cloud.Inject(test.fault)
				f.equal("insert", f.outcome(f.insert(newVM("a"))), test.want)
				f.equal("VMs and disks", []int{len(f.cloud.VMs("")), len(f.cloud.Disks(""))}, []int{test.vms, test.vms})
				f.ok(f.insert(newVM("c")))
			})
		})
	}
}

func TestFailingInsertShowsItsVM(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.cloud.Inject(emulator.QuotaExceeded(emulator.Match{}, "NVIDIA_T4_GPUS", 0))
		op := must(f.insert(newVM("a")))
		f.equal("meanwhile", f.get("a").Status, "PROVISIONING")
		failure := f.wait(op).Error.Errors[0]
		f.equal("message", failure.Message, "Quota 'NVIDIA_T4_GPUS' exceeded.  Limit: 0.0 in region us-central1.")
		f.equal("metric", failure.ErrorDetails[0].QuotaInfo.MetricName, "compute.googleapis.com/nvidia_t4_gpus")
		f.equal("afterwards", f.cloud.Instance(project, zone, "a") == nil, true)
	})
}

func TestRequestsOutliveTheirClients(t *testing.T) {
	for _, effect := range []emulator.Effect{emulator.Hold, emulator.HoldReply, emulator.Delay} {
		withFixture(t, emulator.Config{}, func(f fixture) {
			f.cloud.Inject(emulator.Fault{Effect: effect, Delay: time.Minute})
			ctx, cancel := context.WithTimeout(f.Context(), time.Second)
			defer cancel()
			f.equal("insert", reasonOf(f.api.Instances.Insert(project, zone, newVM("a")).Context(ctx).Do()), "no reply")
			f.equal("landed before the client left", len(f.cloud.VMs("")) == 1, effect == emulator.HoldReply)
			f.cloud.Clear()
			time.Sleep(time.Minute)
			f.equal("landed in the end", len(f.cloud.VMs("")), 1)
		})
	}
}

func TestClearingReleasesAHeldCall(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		id, result := f.cloud.Inject(emulator.Fault{Effect: emulator.Hold}), make(chan string, 1)
		go func() { result <- reasonOf(f.insert(newVM("a"))) }()
		synctest.Wait()
		f.equal("held, answered", []int{f.cloud.Fault(id).Held, len(result)}, "[1 0]")
		f.cloud.Clear(id)
		f.equal("released", <-result, "ok")
	})
}

func TestIncompleteLists(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.cloud.Inject(emulator.Fault{Effect: emulator.LateVisibility, Delay: time.Minute})
		op := must(f.insert(newVM("a")))
		f.equal("early get", reasonOf(f.api.Instances.Get(project, zone, "a").Do()), "404 notFound")
		f.ok(op, nil)
		f.equal("get after the insert", f.get("a").Name, "a")
		f.equal("early list", must(f.names(f.api.Instances.List(project, zone))), "[]")
		time.Sleep(time.Minute)
		f.equal("late list", must(f.names(f.api.Instances.List(project, zone))), "[a]")

		f.seed("us-east1-b", "b", 0, nil)
		f.cloud.Inject(emulator.Fault{Match: emulator.Match{Zone: zone}, Effect: emulator.PartialList})
		all := must(f.api.Instances.AggregatedList(project).Do())
		f.equal("aggregated", []any{all.Unreachables, all.Items["zones/"+zone].Warning.Code, len(all.Items["zones/us-east1-b"].Instances)},
			"[[zones/us-central1-a] UNREACHABLE 1]")
		one := must(f.api.Instances.List(project, zone).Do())
		f.equal("zonal", []any{len(one.Items), one.Warning.Code}, "[0 UNREACHABLE]")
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
	withFixture(t, emulator.Config{Decide: decide}, func(f fixture) {
		f.ok(f.insert(newVM("a", spot)))
		f.equal("delete", f.outcome(f.api.Instances.Delete(project, zone, idOf(f.get("a"))).Do()), "INTERNAL_ERROR")
		f.equal("status", f.get("a").Status, "RUNNING")
		f.equal("call", seen, emulator.Call{Method: "instances.delete", Project: project, Region: region, Zone: zone, Name: "a",
			MachineType: "n2-standard-4", ProvisioningModel: "SPOT", Write: true})
	})
}

func TestPreemption(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.ok(f.insert(newVM("standard")))
		f.ok(f.insert(newVM("stops", spot)))
		f.ok(f.insert(newVM("goes", spot, func(vm *compute.Instance) { vm.Scheduling.InstanceTerminationAction = "DELETE" })))
		f.equal("standard VM is refused", f.cloud.Preempt(project, zone, "standard") != nil, true)
		f.equal("preempt", []error{f.cloud.Preempt(project, zone, "stops"), f.cloud.Preempt(project, zone, "goes")}, []error{nil, nil})
		time.Sleep(time.Minute)
		f.equal("stopped", f.get("stops").Status, "TERMINATED")
		f.equal("deleted", f.cloud.Instance(project, zone, "goes") == nil, true)
		f.equal("operations",
			len(must(f.api.ZoneOperations.List(project, zone).Filter(`operationType = "compute.instances.preempted"`).Do()).Items), 2)
	})
}

func TestRoles(t *testing.T) {
	labelled := func(vm *compute.Instance) { vm.Labels = map[string]string{"a": "b"} }
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.equal("stock role", len(emulator.StockRole()), 54)
		f.cloud.SetRole(project, emulator.StockRole())
		f.ok(f.insert(newVM("a", labelled)))
		f.equal("protection", f.outcome(f.api.Instances.SetDeletionProtection(project, zone, "a").Do()), "403 forbidden")
		f.equal("regional operations", reasonOf(f.api.RegionOperations.List(project, region).Do()), "403 forbidden")

		shared := newVM("b", func(vm *compute.Instance) {
			vm.NetworkInterfaces = []*compute.NetworkInterface{{Subnetwork: "projects/host/regions/" + region + "/subnetworks/shared"}}
		})
		f.cloud.SetRole("host", []string{})
		_, err := f.insert(shared)
		if err == nil || !strings.Contains(err.Error(), "'compute.subnetworks.use' permission for 'projects/host/") {
			f.Errorf("without the host project's permission: %v", err)
		}
		f.cloud.SetRole("host", []string{"compute.subnetworks.use"})
		f.ok(f.insert(shared))
	})
	withFixture(t, emulator.Config{Facts: emulator.Facts{PermissionErrorsInOperation: true}}, func(f fixture) {
		f.cloud.SetRole(project, slices.DeleteFunc(emulator.StockRole(), func(p string) bool { return p == "compute.instances.setLabels" }))
		f.equal("late refusal", f.outcome(f.insert(newVM("a", labelled))), "PERMISSIONS_ERROR")
	})
}
