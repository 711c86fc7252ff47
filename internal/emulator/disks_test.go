package emulator_test

import (
	"strings"
	"testing"
	"time"

	compute "google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

func dataDisk(diskType string, gb, iops, throughput int64) edit {
	return func(vm *compute.Instance) {
		vm.Disks = append(vm.Disks, &compute.AttachedDisk{AutoDelete: true, InitializeParams: &compute.AttachedDiskInitializeParams{
			DiskType: "zones/" + zone + "/diskTypes/" + diskType, DiskSizeGb: gb, ProvisionedIops: iops, ProvisionedThroughput: throughput,
		}})
	}
}

func bootsFrom(diskType string, gb int64) edit {
	return func(vm *compute.Instance) {
		params := vm.Disks[0].InitializeParams
		params.DiskType, params.DiskSizeGb = "zones/"+zone+"/diskTypes/"+diskType, gb
	}
}

func inPool(link string) edit {
	return func(vm *compute.Instance) { vm.Disks[1].InitializeParams.StoragePool = link }
}

func (f fixture) disk(name string) []int64 {
	d := must(f.api.Disks.Get(project, zone, name).Do())
	return []int64{d.SizeGb, d.ProvisionedIops, d.ProvisionedThroughput}
}

const (
	balanced = "hyperdisk-balanced"
	refused  = "400 badRequest"
)

func TestDiskRules(t *testing.T) {
	c3 := ofType("c3-standard-88")
	scsi := func(vm *compute.Instance) { vm.Disks[0].Interface = "SCSI" }
	checkRules(t, nil,
		rule("N4 and Persistent Disk", refused, ofType("n4-standard-4"), bootsFrom("pd-ssd", 0)),
		rule("N2 and Hyperdisk Balanced", refused, bootsFrom(balanced, 0)),
		rule("G2 and pd-standard", refused, flexStart(0), bootsFrom("pd-standard", 0)),
		rule("bare metal and Persistent Disk", refused, ofType("c3-standard-192-metal"), terminates, bootsFrom("pd-balanced", 0)),
		rule("Extreme", "ok", c3, dataDisk("hyperdisk-extreme", 64, 76_800, 0)),
		rule("Extreme on a small VM", refused, ofType("c3-standard-44"), dataDisk("hyperdisk-extreme", 64, 0, 0)),
		rule("Extreme to boot from", refused, c3, bootsFrom("hyperdisk-extreme", 64)),
		rule("Extreme with throughput", refused, c3, dataDisk("hyperdisk-extreme", 64, 0, 200)),
		rule("Throughput too small", "400 invalid", dataDisk("hyperdisk-throughput", 2047, 0, 0)),
		rule("Throughput too fast", refused, dataDisk("hyperdisk-throughput", 2048, 0, 181)),
		rule("ML too slow", refused, c3, dataDisk("hyperdisk-ml", 5000, 0, 599)),
		rule("IOPS on pd-ssd", refused, dataDisk("pd-ssd", 100, 3000, 0)),
		rule("IOPS on pd-extreme", "ok", ofType("n2-standard-64"), dataDisk("pd-extreme", 500, 10_000, 0)),
		rule("smallest Balanced", "ok", c3, dataDisk(balanced, 4, 2000, 500)),
		rule("fastest Balanced", "ok", c3, dataDisk(balanced, 320, 160_000, 2400)),
		rule("too few IOPS", refused, c3, dataDisk(balanced, 100, 2999, 0)),
		rule("too many IOPS for the size", refused, c3, dataDisk(balanced, 10, 5001, 0)),
		rule("too much throughput for the IOPS", refused, c3, dataDisk(balanced, 100, 3000, 751)),
		rule("too little throughput for the IOPS", refused, c3, dataDisk(balanced, 200, 64_000, 249)),
		rule("IOPS without a size", refused, c3, dataDisk(balanced, 0, 3000, 0)),
		rule("SCSI on N2", "ok", scsi),
		rule("SCSI on C3", "400 invalid", c3, scsi),
		rule("one device name twice", "400 invalid", localSSD, func(vm *compute.Instance) { vm.Disks[0].DeviceName = "local-ssd-0" }))
}

func TestDiskDefaults(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		for machineType, want := range map[string]string{
			"n2-standard-4": "pd-standard SCSI", "c3-standard-4": "pd-balanced NVME", "n4-standard-4": "hyperdisk-balanced NVME",
		} {
			f.ok(f.insert(newVM(machineType, ofType(machineType))))
			_, diskType, _ := strings.Cut(must(f.api.Disks.Get(project, zone, machineType).Do()).Type, "/diskTypes/")
			f.equal(machineType, diskType+" "+f.get(machineType).Disks[0].Interface, want)
		}
		f.ok(f.insert(newVM("a", ofType("c3-standard-8-lssd"), dataDisk(balanced, 0, 0, 0), dataDisk("hyperdisk-throughput", 0, 0, 0))))
		f.equal("sizes and performance", [][]int64{f.disk("a-1"), f.disk("a-2")}, "[[100 3600 290] [2048 0 180]]")
		var names []string
		for _, d := range f.get("a").Disks {
			names = append(names, d.DeviceName)
		}
		f.equal("devices", names, "[persistent-disk-0 persistent-disk-1 persistent-disk-2 local-ssd-0 local-ssd-1]")
	})
}

func TestStoragePools(t *testing.T) {
	const pools = "projects/" + project + "/zones/" + zone + "/storagePools/"
	c3, disk := ofType("c3-standard-4"), dataDisk(balanced, 100, 0, 0)
	prepare := func(f fixture) {
		f.equal("add", f.cloud.AddStoragePool(project, zone, &compute.StoragePool{Name: "fast", StoragePoolType: balanced}), nil)
		f.equal("remove", f.cloud.Remove(pools+"gone"), nil)
	}
	checkRules(t, prepare,
		rule("created automatically", "ok", c3, disk, inPool(pools+"any")),
		rule("missing", "404 notFound", c3, disk, inPool(pools+"gone")),
		rule("another zone", "400 invalid", c3, disk, inPool("zones/us-central1-b/storagePools/fast")),
		rule("another type", "400 invalid", c3, dataDisk("hyperdisk-throughput", 0, 0, 0), inPool(pools+"fast")),
		rule("Persistent Disk", "400 invalid", c3, dataDisk("pd-ssd", 0, 0, 0), inPool(pools+"any")))
	withFixture(t, emulator.Config{}, func(f fixture) {
		prepare(f)
		vm := newVM("a", c3, disk, inPool("zones/"+zone+"/storagePools/fast"))
		f.cloud.SetRole(project, emulator.StockRole())
		f.equal("with the stock role", f.outcome(f.insert(vm)), "403 forbidden")
		f.cloud.SetRole(project, append(emulator.StockRole(), "compute.storagePools.use"))
		f.ok(f.insert(vm))
		f.equal("pool", f.cloud.Disks(project)[1].StoragePool, "https://www.googleapis.com/compute/v1/"+pools+"fast")
	})
}

func TestDiskChanges(t *testing.T) {
	const limited = "400 invalidResourceUsage"
	withFixture(t, emulator.Config{}, func(f fixture) {
		resize := func(name string, gb int64) (*compute.Operation, error) {
			return f.api.Disks.Resize(project, zone, name, &compute.DisksResizeRequest{SizeGb: gb}).Do()
		}
		update := func(name string, d *compute.Disk, paths ...string) string {
			return f.outcome(f.api.Disks.Update(project, zone, name, d).Paths(paths...).Do())
		}
		f.ok(f.insert(newVM("a", ofType("c3-standard-4"), dataDisk(balanced, 4, 0, 0))))
		running := must(resize("a", 20))
		f.equal("during another change", f.outcome(resize("a", 30)), limited)
		f.ok(running, nil)
		f.equal("same size", f.outcome(resize("a", 20)), "400 invalid")
		f.equal("smaller", update("a", &compute.Disk{SizeGb: 19}, "sizeGb"), "400 invalid")
		f.ok(resize("a", 30))
		f.ok(resize("a", 40))
		f.equal("the VM's entry", f.get("a").Disks[0].DiskSizeGb, 40)
		f.equal("IOPS of Persistent Disk", update("a", &compute.Disk{ProvisionedIops: 3000}, "provisionedIops"), refused)

		f.equal("growth that needs more IOPS", f.outcome(resize("a-1", 100)), refused)
		wanted := &compute.Disk{SizeGb: 100, ProvisionedIops: 4000, ProvisionedThroughput: 200}
		f.equal("both at once", update("a-1", wanted, "sizeGb", "provisionedIops"), "ok")
		f.equal("only the named fields", f.disk("a-1"), "[100 4000 140]")
		f.ok(f.api.Disks.Update(project, zone, "a-1", wanted).UpdateMask("provisionedIops,provisionedThroughput").Do())
		f.ok(resize("a-1", 200))
		time.Sleep(4*time.Hour - time.Minute)
		f.equal("IOPS again", update("a-1", &compute.Disk{ProvisionedIops: 5000}, "provisionedIops"), limited)
		f.equal("a third growth", f.outcome(resize("a-1", 300)), limited)
		time.Sleep(time.Minute)
		f.equal("four hours later", update("a-1", &compute.Disk{SizeGb: 300, ProvisionedIops: 5000}, "sizeGb", "provisionedIops"), "ok")
		f.equal("in the end", []any{f.disk("a-1"), f.get("a").Disks[1].DiskSizeGb}, "[[300 5000 200] 300]")

		f.cloud.SetRole(project, emulator.StockRole())
		f.equal("with the stock role", []string{reasonOf(f.api.Disks.Get(project, zone, "a").Do()), f.outcome(resize("a", 50)),
			update("a", &compute.Disk{SizeGb: 50}, "sizeGb")}, "[403 forbidden 403 forbidden 403 forbidden]")
	})
}
