package emulator_test

import (
	"fmt"
	"testing"
	"time"

	compute "google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

func TestInstanceLife(t *testing.T) {
	inWorld(t, emulator.Config{}, func(w world) {
		op := must(w.insert(newVM("a")))
		id := fmt.Sprint(op.TargetId)
		w.equal("first reply", op.Status, "RUNNING")
		w.equal("status", w.get(id).Status, "PROVISIONING")
		w.equal("second insert", w.outcome(w.insert(newVM("a"))), "409 alreadyExists")
		w.ok(op, nil)
		w.equal("status", w.get("a").Status, "RUNNING")
		w.equal("address", w.get("a").NetworkInterfaces[0].NetworkIP, "10.128.0.2")

		w.ok(w.api.Instances.Stop(project, zone, id).Do())
		w.equal("status", w.get("a").Status, "TERMINATED")
		w.ok(w.api.Instances.Start(project, zone, id).Do())
		list := must(w.api.Instances.List(project, zone).Fields("items(name,status,networkInterfaces/networkIP)").Do())
		w.equal("masked list", string(must(list.MarshalJSON())), `{"items":[{"name":"a","networkInterfaces":[{"networkIP":"10.128.0.2"}],"status":"RUNNING"}]}`)

		op = must(w.api.Instances.Delete(project, zone, id).Do())
		w.equal("status", w.get("a").Status, "STOPPING")
		w.ok(op, nil)
		w.equal("get", reasonOf(w.api.Instances.Get(project, zone, "a").Do()), "404 notFound")
		w.equal("disks", len(w.cloud.Disks("")), 0)
		w.equal("writes", len(w.cloud.Writes(project)), 4)
		w.equal("inserts", w.cloud.Calls(project)["instances.insert"], 2)

		w.ok(w.insert(newVM("a")))
		w.equal("freed address", w.get("a").NetworkInterfaces[0].NetworkIP, "10.128.0.2")
		w.equal("delete of the namesake's id", w.outcome(w.api.Instances.Delete(project, zone, id).Do()), "404 notFound")
		time.Sleep(time.Hour)
		w.equal("old operation", reasonOf(w.api.ZoneOperations.Get(project, zone, op.Name).Do()), "404 notFound")
	})
}

func TestDeleteDuringInsertFailsTheInsert(t *testing.T) {
	inWorld(t, emulator.Config{}, func(w world) {
		insert := must(w.insert(newVM("a")))
		w.ok(w.api.Instances.Delete(project, zone, "a").Do())
		w.equal("insert", w.wait(insert).HttpErrorStatusCode, 409)
		time.Sleep(time.Minute)
		w.equal("left", len(w.cloud.VMs(""))+len(w.cloud.Disks("")), 0)
	})
}

func TestExistingDiskIsAttachedInsteadOfANewOne(t *testing.T) {
	inWorld(t, emulator.Config{}, func(w world) {
		w.ok(w.insert(newVM("a", func(vm *compute.Instance) { vm.Disks[0].AutoDelete = false })))
		old := w.cloud.Disks(project)[0].Id
		w.equal("disk in use", w.outcome(w.insert(newVM("b", func(vm *compute.Instance) { vm.Disks[0].InitializeParams.DiskName = "a" }))),
			"400 resourceInUseByAnotherResource")
		w.ok(w.api.Instances.Delete(project, zone, "a").Do())
		w.ok(w.insert(newVM("a")))
		disks := w.cloud.Disks(project)
		w.equal("disks", []any{len(disks), disks[0].Id, disks[0].Users}, []any{1, old, []string{w.get("a").SelfLink}})
	})
}
