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

func TestInsertRefusals(t *testing.T) {
	type vm = *compute.Instance
	params := func(v vm) *compute.AttachedDiskInitializeParams { return v.Disks[0].InitializeParams }
	terminate := func(v vm) { v.Scheduling = &compute.Scheduling{OnHostMaintenance: "TERMINATE"} }
	gpu := func(v vm) {
		v.GuestAccelerators = []*compute.AcceleratorConfig{{AcceleratorType: "zones/" + zone + "/acceleratorTypes/nvidia-tesla-t4", AcceleratorCount: 1}}
	}
	sev := func(v vm) {
		v.ConfidentialInstanceConfig = &compute.ConfidentialInstanceConfig{EnableConfidentialCompute: true}
	}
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
		"SSD on N4":             {edits(ofType("n4-standard-4"), func(v vm) { params(v).DiskType = "zones/" + zone + "/diskTypes/pd-ssd" }), "400 badRequest"},
		"no boot disk":          {edits(func(v vm) { v.Disks[0].Boot = false }), "400 invalid"},
		"no interface":          {edits(func(v vm) { v.NetworkInterfaces = nil }), "400 invalid"},
		"subnetwork elsewhere":  {edits(func(v vm) { v.NetworkInterfaces[0].Subnetwork = "regions/us-east1/subnetworks/x" }), "400 invalid"},
		"label":                 {edits(func(v vm) { v.Labels = map[string]string{"a": "B"} }), "400 invalid"},
		"tag":                   {edits(func(v vm) { v.Tags = &compute.Tags{Items: []string{"a_b"}} }), "400 invalid"},
		"large metadata": {edits(func(v vm) {
			v.Metadata = &compute.Metadata{Items: []*compute.MetadataItems{{Key: "k", Value: new(strings.Repeat("x", 256<<10+1))}}}
		}), "413 fieldSizeTooLarge"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, emulator.Config{}, func(w world) {
				w.equal("insert", w.outcome(w.insert(newVM("a", test.edits...))), test.want)
				w.equal("VM and disk exist", len(w.cloud.VMs(""))+len(w.cloud.Disks("")) > 0, test.want == "ok")
			})
		})
	}
}

func TestChangesNeedCurrentFingerprints(t *testing.T) {
	inWorld(t, emulator.Config{}, func(w world) {
		w.ok(w.insert(newVM("a", func(vm *compute.Instance) { vm.DeletionProtection = true })))
		vm := w.get("a")
		w.equal("empty fingerprint", vm.LabelFingerprint, "42WmSpB8rSM=")
		labels := func(value string) *compute.InstancesSetLabelsCall {
			return w.api.Instances.SetLabels(project, zone, "a", &compute.InstancesSetLabelsRequest{LabelFingerprint: vm.LabelFingerprint, Labels: map[string]string{"k": value}})
		}
		first, racing := must(labels("1").Do()), must(labels("2").Do())
		w.ok(first, nil)
		w.equal("racing", w.outcome(racing, nil), "CONDITION_NOT_MET")
		w.equal("stale", w.outcome(labels("3").Do()), "412 conditionNotMet")
		w.equal("found by its new label", len(must(w.api.Instances.List(project, zone).Filter("labels.k = 1").Do()).Items), 1)
		w.equal("tags without fingerprint", w.outcome(w.api.Instances.SetTags(project, zone, "a", &compute.Tags{}).Do()), "412 conditionNotMet")
		text := "quote \" slash \\ bell \a line\n é \u2028"
		vm.Metadata.Items = []*compute.MetadataItems{{Key: "k", Value: &text}}
		w.ok(w.api.Instances.SetMetadata(project, zone, "a", vm.Metadata).Do())
		w.equal("metadata", *w.get("a").Metadata.Items[0].Value, text)

		w.equal("protected", w.outcome(w.api.Instances.Delete(project, zone, "a").Do()), "400 invalidResourceUsage")
		update := func(vm *compute.Instance) string {
			return w.outcome(w.api.Instances.Update(project, zone, "a", vm).MostDisruptiveAllowedAction("REFRESH").Do())
		}
		w.equal("stale update", update(vm), "412 conditionNotMet")
		vm = w.get("a")
		w.equal("update that drops the hardware", update(&compute.Instance{Name: "a", Fingerprint: vm.Fingerprint}), "400 badRequest")
		vm.DeletionProtection = false
		w.equal("update", update(vm), "ok")
		w.ok(w.api.Instances.Delete(project, zone, "a").Do())
	})
}

func TestRequestIDs(t *testing.T) {
	for _, rerun := range []bool{false, true} {
		inWorld(t, emulator.Config{Facts: emulator.Facts{RerunFailedRequests: rerun}}, func(w world) {
			insert := func(name, id string) (*compute.Operation, error) {
				return w.api.Instances.Insert(project, zone, newVM(name)).RequestId(id).Do()
			}
			first := must(insert("a", requestID(1)))
			w.equal("repeat", must(insert("a", requestID(1))).Name, first.Name)
			w.equal("echo", first.ClientOperationId, requestID(1))
			w.equal("not a UUID", w.outcome(insert("b", "1")), "400 invalid")
			w.ok(first, nil)
			w.cloud.ExpireOperations(project)
			w.equal("repeat after expiry", w.outcome(insert("a", requestID(1))), "409 alreadyExists")

			fault := w.cloud.Inject(emulator.Stockout(emulator.Match{}))
			w.equal("failure", w.outcome(insert("b", requestID(2))), "ZONE_RESOURCE_POOL_EXHAUSTED")
			w.cloud.Clear(fault)
			w.equal("repeat after a failure works", w.outcome(insert("b", requestID(2))) == "ok", rerun)
		})
	}
}

func TestSpringingIntoBeing(t *testing.T) {
	inWorld(t, emulator.Config{}, func(w world) {
		w.equal("subnetwork before use", reasonOf(w.api.Subnetworks.Get(project, region, "workers").Do()), "404 notFound")
		w.ok(w.insert(newVM("a")))
		w.equal("subnetwork after use", reasonOf(w.api.Subnetworks.Get(project, region, "workers").Do()), "ok")
		w.equal("pool", reasonOf(w.api.TargetPools.Get(project, region, "api").Do()), "ok")
		w.ok(w.api.TargetPools.Delete(project, region, "api").Do())
		w.equal("deleted pool", reasonOf(w.api.TargetPools.Get(project, region, "api").Do()), "404 notFound")
		w.equal("zone", reasonOf(w.api.Instances.Get(project, "us-central1-z", "a").Do()), "400 invalid")
		w.equal("machine type", reasonOf(w.api.MachineTypes.Get(project, zone, "n2-standard-3").Do()), "404 notFound")
		w.equal("built-in GPUs", must(w.api.MachineTypes.Get(project, zone, "a2-highgpu-2g").Do()).Accelerators[0].GuestAcceleratorCount, 2)
		w.equal("zones", len(must(w.api.Regions.Get(project, region).Do()).Zones), 4)
		w.equal("unknown route", reasonOf(w.api.Firewalls.List(project).Do()), "501 notImplemented")
	})
	inWorld(t, emulator.Config{Strict: true}, func(w world) {
		for _, path := range []string{"projects/" + project, "projects/os/global/images/linux-x86-64",
			"projects/" + project + "/global/networks/main", "projects/" + project + "/regions/" + region + "/subnetworks/workers"} {
			_, err := w.insert(newVM("a"))
			if reason(err) != "404 notFound" || !strings.Contains(err.Error(), "'"+path+"'") {
				w.Fatalf("without %s: %v", path, err)
			}
			w.equal("add", w.cloud.Add(path), nil)
		}
		w.ok(w.insert(newVM("a")))
	})
}

func TestLoadBalancers(t *testing.T) {
	inWorld(t, emulator.Config{}, func(w world) {
		w.ok(w.insert(newVM("a")))
		w.ok(w.insert(newVM("b", func(vm *compute.Instance) { vm.NetworkInterfaces[0].Subnetwork += "2" })))
		member := func(name string) []*compute.InstanceReference {
			return []*compute.InstanceReference{{Instance: w.get(name).SelfLink}}
		}
		w.ok(w.api.TargetPools.AddInstance(project, region, "api", &compute.TargetPoolsAddInstanceRequest{Instances: member("a")}).Do())
		w.ok(w.api.InstanceGroups.Insert(project, zone, &compute.InstanceGroup{Name: "g", Network: "global/networks/main"}).Do())
		join := func(name string) string {
			return w.outcome(w.api.InstanceGroups.AddInstances(project, zone, "g", &compute.InstanceGroupsAddInstancesRequest{Instances: member(name)}).Do())
		}
		w.equal("joins", []string{join("a"), join("a"), join("b")}, "[ok 400 memberAlreadyExists 400 wrongSubnetwork]")
		members := must(w.api.InstanceGroups.ListInstances(project, zone, "g", &compute.InstanceGroupsListInstancesRequest{InstanceState: "ALL"}).Do())
		w.equal("member", members.Items[0].Instance, w.get("a").SelfLink)

		service := must(w.api.RegionBackendServices.Get(project, region, "internal").Do())
		patch := w.api.RegionBackendServices.Patch(project, region, "internal", &compute.BackendService{
			Fingerprint: service.Fingerprint, Backends: []*compute.Backend{{Group: "zones/" + zone + "/instanceGroups/g"}}})
		w.ok(patch.Do())
		w.equal("stale patch", w.outcome(patch.Do()), "412 conditionNotMet")
		w.ok(w.api.RegionBackendServices.Update(project, region, "internal", must(w.api.RegionBackendServices.Get(project, region, "internal").Do())).Do())
		w.equal("group in use", w.outcome(w.api.InstanceGroups.Delete(project, zone, "g").Do()), "400 resourceInUseByAnotherResource")

		w.ok(w.api.Instances.Delete(project, zone, "a").Do())
		w.equal("group after delete", w.cloud.GroupMembers(project, zone, "g"), "[]")
		w.equal("pool after delete", len(w.cloud.TargetPools(project)[0].Instances), 1)
	})
}

func TestSerialConsole(t *testing.T) {
	inWorld(t, emulator.Config{}, func(w world) {
		w.ok(w.insert(newVM("a")))
		w.equal("write", w.cloud.WriteConsole(project, zone, "a", "ignition failed\n"), nil)
		w.equal("tail", must(w.api.Instances.GetSerialPortOutput(project, zone, "a").Start(-7).Do()).Contents, "failed\n")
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
	page := must(api.Instances.List(project, zone).Filter("labels.cluster = ours").Fields("items(name,id,status,labels,networkInterfaces/networkIP)").Do())
	b.ReportMetric(float64(time.Since(start).Nanoseconds())/float64(len(page.Items)), "ns/listed-VM")
}
