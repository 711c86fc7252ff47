package drift_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/emulator/emulatortest"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/drift"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/translate"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

func TestInspectNamesEachDifference(t *testing.T) {
	spec, findings := gcpprovider.Parse([]byte(`{"zone": "us-central1-a", "region": "us-central1", "machineType": "n1-standard-4",
		"disks": [{"sizeGb": 20}, {"boot": true, "autoDelete": true, "image": "os", "sizeGb": 64}],
		"networkInterfaces": [{"network": "n", "subnetwork": "s"}], "onHostMaintenance": "Terminate", "restartPolicy": "Always",
		"serviceAccounts": [{"email": "w@test-project.iam.gserviceaccount.com", "scopes": ["https://www.googleapis.com/auth/compute"]}],
		"gpus": [{"type": "nvidia-tesla-t4", "count": 1}], "labels": {"team": "a"}, "tags": ["node"],
		"gcpMetadata": [{"key": "password", "value": "hunter2"}]}`),
		map[string]string{gcpprovider.AnnotationPrefix + "reservation": "none"})
	if len(findings.Errors()) > 0 {
		t.Fatal(findings)
	}
	where := names.Instance{Project: "test-project", Zone: "us-central1-a", Name: "ash"}
	google := emulatortest.New(t, emulator.Config{})
	request, _ := translate.Instance(translate.Input{Name: where.Name, Project: where.Project, Spec: spec})
	request.Disks[0], request.Disks[1] = request.Disks[1], request.Disks[0]
	if _, err := google.CreateForeignVM(where.Project, where.Zone, request); err != nil {
		t.Fatal(err)
	}

	type vm = compute.Instance
	for want, change := range map[string]func(*vm){
		"[]": func(v *vm) {
			v.Labels["theirs"] = "x"
			v.Disks = append(v.Disks, &compute.AttachedDisk{DeviceName: "volume"})
		},
		"[machineType (the VM has n1-standard-8)]":              func(v *vm) { v.MachineType = "machineTypes/n1-standard-8" },
		"[provisioningModel (interruptible is true on the VM)]": func(v *vm) { v.Scheduling.ProvisioningModel = "SPOT" },
		"[onHostMaintenance (the VM has MIGRATE)]":              func(v *vm) { v.Scheduling.OnHostMaintenance = "MIGRATE" },
		"[restartPolicy (automaticRestart is false on the VM)]": func(v *vm) { v.Scheduling.AutomaticRestart = new(false) },
		"[disks (the VM lacks disk 0) disks[1].sizeGb (the disk has 32 GB)]": func(v *vm) {
			v.Disks[0].DiskSizeGb, v.Disks[1].DeviceName = 32, "a-pods-volume"
		},
		"[disks[0].sizeGb (the disk has 30 GB, which cannot become 20)]": func(v *vm) { v.Disks[1].DiskSizeGb = 30 },
		"[provisioningModel (the VM has FLEX_START)]":                    func(v *vm) { v.Scheduling.ProvisioningModel = "FLEX_START" },
		"[disks (autoDelete is true on disk 0)]":                         func(v *vm) { v.Disks[1].AutoDelete = true },
		"[networkInterfaces (interface 0 is on other)]": func(v *vm) {
			v.NetworkInterfaces[0].Subnetwork = "subnetworks/other"
		},
		"[networkInterfaces (publicIP is true on interface 0)]": func(v *vm) {
			v.NetworkInterfaces[0].AccessConfigs = []*compute.AccessConfig{{}}
		},
		"[canIPForward (true on the VM)]":             func(v *vm) { v.CanIpForward = true },
		"[serviceAccounts (the VM has other scopes)]": func(v *vm) { v.ServiceAccounts[0].Scopes = nil },
		"[serviceAccounts (the VM has 0)]":            func(v *vm) { v.ServiceAccounts = nil },
		"[gpus (the VM has [])]":                      func(v *vm) { v.GuestAccelerators = nil },
		"[shieldedInstanceConfig (secure boot is true)]": func(v *vm) {
			v.ShieldedInstanceConfig = &compute.ShieldedInstanceConfig{EnableSecureBoot: true}
		},
		"[confidentialCompute (the VM has SEV)]": func(v *vm) {
			v.ConfidentialInstanceConfig = &compute.ConfidentialInstanceConfig{EnableConfidentialCompute: true}
		},
		"[reservation (the VM has ANY_RESERVATION [])]": func(v *vm) { v.ReservationAffinity = nil },
		"[labels (team missing or changed)]":            func(v *vm) { v.Labels["team"] = "b" },
		"[tags (node missing, old only on the VM)]":     func(v *vm) { v.Tags.Items = []string{"old"} },
		"[gcpMetadata (password missing or changed)]":   func(v *vm) { v.Metadata.Items = nil },
		"[deletionProtection (the VM is protected)]":    func(v *vm) { v.DeletionProtection = true },
	} {
		found := google.Instance(where.Project, where.Zone, where.Name)
		change(found)
		if got := fmt.Sprint(drift.Inspect(spec, where, found, infrav1.Fallback{})); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestInspectComparesTheFieldsOfTheAnnotation(t *testing.T) {
	const providerSpec = `{"zone": "us-central1-a", "machineType": "n2-standard-32", "disks": [{"boot": true, "image": "os"}],
		"networkInterfaces": [{}]}`
	where := names.Instance{Project: "p", Zone: "us-central1-a", Name: "ash"}
	build := func(extra string) (*gcpprovider.Spec, *compute.Instance) {
		spec, findings := gcpprovider.Parse([]byte(providerSpec), map[string]string{gcpprovider.AnnotationPrefix + "extra-spec": extra})
		if len(findings.Errors()) > 0 {
			t.Fatal(findings)
		}
		vm, _ := translate.Instance(translate.Input{Name: where.Name, Project: where.Project, Spec: spec})
		return spec, vm
	}
	_, plain := build("")
	for _, extra := range []string{
		"minCpuPlatform: Intel Ice Lake", "advancedMachineFeatures: {threadsPerCore: 1}", "maxRunDuration: 1h", "minNodeCpus: 2",
		"networkPerformanceConfig: {totalEgressBandwidthTier: TIER_1}", "nodeAffinities: [{key: k, operator: IN, values: [v]}]",
		"disks: [{interface: NVME}]", "networkInterfaces: [{nicType: GVNIC}]", "networkInterfaces: [{stackType: IPV4_IPV6}]",
		"networkInterfaces: [{aliasIpRanges: [{ipCidrRange: /24}]}]",
	} {
		spec, vm := build(extra)
		field, _, _ := strings.Cut(extra, ":")
		got := drift.Inspect(spec, where, plain, infrav1.Fallback{})
		if len(got) != 1 || got[0].Field != field || got[0].Effect != drift.Replace {
			t.Errorf("%s, on a VM without it: %v", extra, got)
		}
		if got := drift.Inspect(spec, where, vm, infrav1.Fallback{}); len(got) > 0 {
			t.Errorf("%s, on a VM with it: %v", extra, got)
		}
	}
}
