package emulator_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	compute "google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/emulator/emulatortest"
)

func TestInstanceLife(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		op := must(f.insert(newVM("a")))
		id := fmt.Sprint(op.TargetId)
		f.equal("first reply", op.Status, "RUNNING")
		f.equal("status", f.get(id).Status, "PROVISIONING")
		f.equal("second insert", f.outcome(f.insert(newVM("a"))), "409 alreadyExists")
		f.ok(op, nil)
		f.equal("status", f.get("a").Status, "RUNNING")
		f.equal("address", f.get("a").NetworkInterfaces[0].NetworkIP, "10.128.0.2")

		f.ok(f.api.Instances.Stop(project, zone, id).Do())
		f.equal("status", f.get("a").Status, "TERMINATED")
		f.ok(f.api.Instances.Start(project, zone, id).Do())
		list := must(f.api.Instances.List(project, zone).Fields("items(name,status,networkInterfaces/networkIP)").Do())
		f.equal("masked list", string(must(list.MarshalJSON())),
			`{"items":[{"name":"a","networkInterfaces":[{"networkIP":"10.128.0.2"}],"status":"RUNNING"}]}`)

		op = must(f.api.Instances.Delete(project, zone, id).Do())
		f.equal("status", f.get("a").Status, "STOPPING")
		f.ok(op, nil)
		f.equal("get", reasonOf(f.api.Instances.Get(project, zone, "a").Do()), "404 notFound")
		f.equal("disks", len(f.cloud.Disks("")), 0)
		f.equal("writes", len(f.cloud.Writes(project)), 4)
		f.equal("inserts", f.cloud.Calls(project)["instances.insert"], 2)

		f.ok(f.insert(newVM("a")))
		f.equal("freed address", f.get("a").NetworkInterfaces[0].NetworkIP, "10.128.0.2")
		f.equal("delete by the id of the earlier VM", f.outcome(f.api.Instances.Delete(project, zone, id).Do()), "404 notFound")
		time.Sleep(time.Hour)
		f.equal("old operation", reasonOf(f.api.ZoneOperations.Get(project, zone, op.Name).Do()), "404 notFound")
	})
}

func TestDeleteDuringInsertFailsTheInsert(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		insert := must(f.insert(newVM("a")))
		f.ok(f.api.Instances.Delete(project, zone, "a").Do())
		f.equal("insert", f.wait(insert).HttpErrorStatusCode, 409)
		time.Sleep(time.Minute)
		f.equal("left", len(f.cloud.VMs(""))+len(f.cloud.Disks("")), 0)
	})
}

func TestExistingDiskIsAttachedInsteadOfANewOne(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.ok(f.insert(newVM("a", func(vm *compute.Instance) { vm.Disks[0].AutoDelete = false })))
		old := f.cloud.Disks(project)[0].Id
		f.equal("disk in use", f.outcome(f.insert(newVM("b", func(vm *compute.Instance) { vm.Disks[0].InitializeParams.DiskName = "a" }))),
			"400 resourceInUseByAnotherResource")
		f.ok(f.api.Instances.Delete(project, zone, "a").Do())
		f.ok(f.insert(newVM("a")))
		disks := f.cloud.Disks(project)
		f.equal("disks", []any{len(disks), disks[0].Id, disks[0].Users}, []any{1, old, []string{f.get("a").SelfLink}})
	})
}

func TestInsertRefusals(t *testing.T) {
	type vm = *compute.Instance
	params := func(v vm) *compute.AttachedDiskInitializeParams { return v.Disks[0].InitializeParams }
	terminate := func(v vm) { v.Scheduling = &compute.Scheduling{OnHostMaintenance: "TERMINATE"} }
	gpu := func(v vm) {
		v.GuestAccelerators = []*compute.AcceleratorConfig{
			{AcceleratorType: "zones/" + zone + "/acceleratorTypes/nvidia-tesla-t4", AcceleratorCount: 1},
		}
	}
	sev := func(v vm) {
		v.ConfidentialInstanceConfig = &compute.ConfidentialInstanceConfig{EnableConfidentialCompute: true}
	}
	ssd := func(v vm) { params(v).DiskType = "zones/" + zone + "/diskTypes/pd-ssd" }
	otherRegion := func(v vm) { v.NetworkInterfaces[0].Subnetwork = "regions/us-east1/subnetworks/x" }
	oldImage := func(v vm) { params(v).SourceImage = "global/images/linux-no-uefi" }
	shielding := func(forced ...string) func(vm) {
		return func(v vm) { v.ShieldedInstanceConfig = &compute.ShieldedInstanceConfig{ForceSendFields: forced} }
	}
	edits := func(edits ...func(vm)) []func(vm) { return edits }
	for name, test := range map[string]struct {
		edits []func(vm)
		want  string
	}{
		"bad name":              {edits(func(v vm) { v.Name = "Upper" }), "400 invalid"},
		"unknown type":          {edits(ofType("super-trooper")), "400 invalid"},
		"custom type":           {edits(ofType("n2-custom-6-16384")), "ok"},
		"odd custom type":       {edits(ofType("n2-custom-3-16384")), "400 invalid"},
		"x86 image on Arm":      {edits(ofType("t2a-standard-4")), "400 invalid"},
		"E2 that terminates":    {edits(ofType("e2-standard-4"), terminate), "400 badRequest"},
		"E2 Spot":               {edits(ofType("e2-standard-4"), spot), "ok"},
		"Spot that restarts":    {edits(spot, func(v vm) { v.Scheduling.AutomaticRestart = new(true) }), "400 invalid"},
		"GPU on N1":             {edits(ofType("n1-standard-4"), gpu, terminate), "ok"},
		"GPU on N2":             {edits(gpu, terminate), "400 badRequest"},
		"built-in GPU migrates": {edits(ofType("g2-standard-4")), "400 badRequest"},
		"SEV":                   {edits(ofType("n2d-standard-4"), sev, terminate), "ok"},
		"SEV on Intel":          {edits(sev, terminate), "400 invalid"},
		"no UEFI":               {edits(oldImage), "ok"},
		"no UEFI, one false":    {edits(oldImage, shielding("EnableSecureBoot")), "400 invalid"},
		"no UEFI, all false":    {edits(oldImage, shielding("EnableSecureBoot", "EnableVtpm", "EnableIntegrityMonitoring")), "ok"},
		"integrity, no vTPM":    {edits(shielding("EnableVtpm")), "400 invalid"},
		"small disk":            {edits(func(v vm) { params(v).DiskSizeGb = 9 }), "400 invalid"},
		"SSD on N4":             {edits(ofType("n4-standard-4"), ssd), "400 badRequest"},
		"no boot disk":          {edits(func(v vm) { v.Disks[0].Boot = false }), "400 invalid"},
		"no interface":          {edits(func(v vm) { v.NetworkInterfaces = nil }), "400 invalid"},
		"subnetwork elsewhere":  {edits(otherRegion), "400 invalid"},
		"label":                 {edits(func(v vm) { v.Labels = map[string]string{"a": "B"} }), "400 invalid"},
		"tag":                   {edits(func(v vm) { v.Tags = &compute.Tags{Items: []string{"a_b"}} }), "400 invalid"},
		"large metadata": {edits(func(v vm) {
			v.Metadata = &compute.Metadata{Items: []*compute.MetadataItems{{Key: "k", Value: new(strings.Repeat("x", 256<<10+1))}}}
		}), "413 fieldSizeTooLarge"},
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, emulator.Config{}, func(f fixture) {
				f.equal("insert", f.outcome(f.insert(newVM("a", test.edits...))), test.want)
				f.equal("VM and disk exist", len(f.cloud.VMs(""))+len(f.cloud.Disks("")) > 0, test.want == "ok")
			})
		})
	}
}

func TestChangesNeedCurrentFingerprints(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.ok(f.insert(newVM("a", func(vm *compute.Instance) { vm.DeletionProtection = true })))
		vm := f.get("a")
		f.equal("empty fingerprint", vm.LabelFingerprint, "42WmSpB8rSM=")
		labels := func(value string) *compute.InstancesSetLabelsCall {
			return f.api.Instances.SetLabels(project, zone, "a",
				&compute.InstancesSetLabelsRequest{LabelFingerprint: vm.LabelFingerprint, Labels: map[string]string{"k": value}})
		}
		first, racing := must(labels("1").Do()), must(labels("2").Do())
		f.ok(first, nil)
		f.equal("racing", f.outcome(racing, nil), "CONDITION_NOT_MET")
		f.equal("stale", f.outcome(labels("3").Do()), "412 conditionNotMet")
		f.equal("found by its new label", len(must(f.api.Instances.List(project, zone).Filter("labels.k = 1").Do()).Items), 1)
		f.equal("tags without fingerprint", f.outcome(f.api.Instances.SetTags(project, zone, "a", &compute.Tags{}).Do()),
			"412 conditionNotMet")
		text := "quote \" slash \\ bell \a line\n é \u2028"
		vm.Metadata.Items = []*compute.MetadataItems{{Key: "k", Value: &text}}
		f.ok(f.api.Instances.SetMetadata(project, zone, "a", vm.Metadata).Do())
		f.equal("metadata", *f.get("a").Metadata.Items[0].Value, text)

		f.equal("protected", f.outcome(f.api.Instances.Delete(project, zone, "a").Do()), "400 invalidResourceUsage")
		update := func(vm *compute.Instance) string {
			return f.outcome(f.api.Instances.Update(project, zone, "a", vm).MostDisruptiveAllowedAction("REFRESH").Do())
		}
		f.equal("stale update", update(vm), "412 conditionNotMet")
		vm = f.get("a")
		f.equal("update that drops the hardware", update(&compute.Instance{Name: "a", Fingerprint: vm.Fingerprint}), "400 badRequest")
		vm.DeletionProtection = false
		f.equal("update", update(vm), "ok")
		f.ok(f.api.Instances.Delete(project, zone, "a").Do())
	})
}

func TestRequestIDs(t *testing.T) {
	for _, rerun := range []bool{false, true} {
		withFixture(t, emulator.Config{Facts: emulator.Facts{RerunFailedRequests: rerun}}, func(f fixture) {
			insert := func(name, id string) (*compute.Operation, error) {
				return f.api.Instances.Insert(project, zone, newVM(name)).RequestId(id).Do()
			}
			first := must(insert("a", requestID(1)))
			f.equal("repeat", must(insert("a", requestID(1))).Name, first.Name)
			f.equal("echo", first.ClientOperationId, requestID(1))
			f.equal("not a UUID", f.outcome(insert("b", "1")), "400 invalid")
			f.ok(first, nil)
			f.cloud.ExpireOperations(project)
			f.equal("repeat after expiry", f.outcome(insert("a", requestID(1))), "409 alreadyExists")

			fault := f.cloud.Inject(emulator.Stockout(emulator.Match{}))
			f.equal("failure", f.outcome(insert("b", requestID(2))), "ZONE_RESOURCE_POOL_EXHAUSTED")
			f.cloud.Clear(fault)
			f.equal("repeat after a failure works", f.outcome(insert("b", requestID(2))) == "ok", rerun)
		})
	}
}

func TestAutomaticCreation(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.equal("subnetwork before use", reasonOf(f.api.Subnetworks.Get(project, region, "workers").Do()), "404 notFound")
		f.ok(f.insert(newVM("a")))
		f.equal("subnetwork after use", reasonOf(f.api.Subnetworks.Get(project, region, "workers").Do()), "ok")
		f.equal("pool", reasonOf(f.api.TargetPools.Get(project, region, "api").Do()), "ok")
		f.ok(f.api.TargetPools.Delete(project, region, "api").Do())
		f.equal("deleted pool", reasonOf(f.api.TargetPools.Get(project, region, "api").Do()), "404 notFound")
		f.equal("zone", reasonOf(f.api.Instances.Get(project, "us-central1-z", "a").Do()), "400 invalid")
		f.equal("machine type", reasonOf(f.api.MachineTypes.Get(project, zone, "n2-standard-3").Do()), "404 notFound")
		f.equal("built-in GPUs", must(f.api.MachineTypes.Get(project, zone, "a2-highgpu-2g").Do()).Accelerators[0].GuestAcceleratorCount, 2)
		f.equal("zones, one of them for AI", len(must(f.api.Regions.Get(project, region).Do()).Zones), 5)
		f.equal("unknown route", reasonOf(f.api.UrlMaps.List(project).Do()), "501 notImplemented")
	})
	withFixture(t, emulator.Config{Strict: true}, func(f fixture) {
		for _, path := range []string{"projects/" + project, "projects/os/global/images/linux-x86-64",
			"projects/" + project + "/global/networks/main", "projects/" + project + "/regions/" + region + "/subnetworks/workers"} {
			_, err := f.insert(newVM("a"))
			if reason(err) != "404 notFound" || !strings.Contains(err.Error(), "'"+path+"'") {
				f.Fatalf("without %s: %v", path, err)
			}
			f.equal("add", f.cloud.Add(path), nil)
		}
		f.ok(f.insert(newVM("a")))
	})
}

func TestLoadBalancers(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.ok(f.insert(newVM("a")))
		f.ok(f.insert(newVM("b", func(vm *compute.Instance) { vm.NetworkInterfaces[0].Subnetwork += "2" })))
		member := func(name string) []*compute.InstanceReference {
			return []*compute.InstanceReference{{Instance: f.get(name).SelfLink}}
		}
		f.ok(f.api.TargetPools.AddInstance(project, region, "api", &compute.TargetPoolsAddInstanceRequest{Instances: member("a")}).Do())
		f.ok(f.api.InstanceGroups.Insert(project, zone, &compute.InstanceGroup{Name: "g", Network: "global/networks/main"}).Do())
		join := func(name string) string {
			return f.outcome(f.api.InstanceGroups.AddInstances(project, zone, "g",
				&compute.InstanceGroupsAddInstancesRequest{Instances: member(name)}).Do())
		}
		f.equal("joins", []string{join("a"), join("a"), join("b")}, "[ok 400 memberAlreadyExists 400 wrongSubnetwork]")
		members := must(f.api.InstanceGroups.ListInstances(project, zone, "g",
			&compute.InstanceGroupsListInstancesRequest{InstanceState: "ALL"}).Do())
		f.equal("member", members.Items[0].Instance, f.get("a").SelfLink)

		service := must(f.api.RegionBackendServices.Get(project, region, "internal").Do())
		patch := f.api.RegionBackendServices.Patch(project, region, "internal", &compute.BackendService{
			Fingerprint: service.Fingerprint, Backends: []*compute.Backend{{Group: "zones/" + zone + "/instanceGroups/g"}}})
		f.ok(patch.Do())
		f.equal("stale patch", f.outcome(patch.Do()), "412 conditionNotMet")
		f.ok(f.api.RegionBackendServices.Update(project, region, "internal",
			must(f.api.RegionBackendServices.Get(project, region, "internal").Do())).Do())
		f.equal("group in use", f.outcome(f.api.InstanceGroups.Delete(project, zone, "g").Do()), "400 resourceInUseByAnotherResource")

		f.ok(f.api.Instances.Delete(project, zone, "a").Do())
		f.equal("group after delete", f.cloud.GroupMembers(project, zone, "g"), "[]")
		f.equal("pool after delete", len(f.cloud.TargetPools(project)[0].Instances), 1)
	})
}

func TestSerialConsole(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.ok(f.insert(newVM("a")))
		f.equal("write", f.cloud.WriteConsole(project, zone, "a", "ignition failed\n"), nil)
		f.equal("tail", must(f.api.Instances.GetSerialPortOutput(project, zone, "a").Start(-7).Do()).Contents, "failed\n")
	})
}

// BenchmarkInsert measures an insert with 200 KiB of user data, client included, beside 20,000 foreign VMs.
func BenchmarkInsert(b *testing.B) {
	cloud := &emulatortest.Cloud{Server: emulator.New(emulator.Config{}), URL: emulator.InProcessURL}
	api, userData := cloud.Compute(b), strings.Repeat("x", 200<<10)
	if err := cloud.Seed(emulator.Foreign{Project: project, Zone: zone, Name: "other", Count: 20_000}); err != nil {
		b.Fatal(err)
	}
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	before, n := heap(), 0
	for ; b.Loop(); n++ {
		must(api.Instances.Insert(project, zone, newVM(fmt.Sprint("vm-", n), func(vm *compute.Instance) {
			vm.Labels = map[string]string{"cluster": "ours"}
			vm.Metadata = &compute.Metadata{Items: []*compute.MetadataItems{{Key: "user-data", Value: &userData}}}
		})).Do())
	}
	b.ReportMetric((heap()-before)/float64(n), "kept-B/VM")
	start := time.Now()
	page := must(api.Instances.List(project, zone).Filter("labels.cluster = ours").
		Fields("items(name,id,status,labels,networkInterfaces/networkIP)").Do())
	b.ReportMetric(float64(time.Since(start).Nanoseconds())/float64(len(page.Items)), "ns/listed-VM")
}
