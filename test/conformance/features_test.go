//go:build conformance

package conformance

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/gceactuator/gce-actuator/config"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	"github.com/gceactuator/gce-actuator/test/harness"
)

// recordedProject returns a project whose controller's writes are recorded, and whose workers' user data is hello.
func recordedProject(t *testing.T) (*harness.Project, *recorder) {
	sent := &recorder{}
	api := httptest.NewServer(sent.before(env.Cloud))
	t.Cleanup(api.Close)
	p := env.Project(t, "--compute-endpoint="+api.URL+"/compute/v1/")
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: "worker-user-data"}}
	p.Edit(secret, func() { secret.Data["userData"] = []byte("hello") })
	return p, sent
}

// googlesDefaults are the values that gcloud spells out, and that Google gives to a field which is left out.
var googlesDefaults = map[string]string{
	"canIpForward": "false", "deletionProtection": "false", "scheduling/automaticRestart": "true",
	"disks/*/mode": "READ_WRITE", "disks/*/type": "PERSISTENT", "disks/*/boot": "false",
}

func insertFields(t *testing.T, project string, body []byte) fields {
	t.Helper()
	found := requestFields(t, project, body)
	maps.DeleteFunc(found, func(at, value string) bool {
		for pattern, implied := range googlesDefaults {
			if matches(pattern, at) {
				return value == implied
			}
		}
		return false
	})
	return found
}

var ofEveryInsert = []difference{
	{"labels/gce-actuator-owner", "", anything, "the controller marks what it made"},
	{"labels/kubernetes-io-cluster-*", "", "owned", "the installer finds a cluster's resources by this label"},
	{"disks/*/initializeParams/labels/gce-actuator-owner", "", anything, "the controller marks what it made"},
	{"disks/*/initializeParams/labels/kubernetes-io-cluster-*", "", "owned", "the installer finds a cluster's resources by this label"},
	{"disks/*/initializeParams/diskName", "", anything, "a disk's name carries the Machine's token, so that an old disk is never attached"},
}

// compareInserts has gcloud and the controller each build a VM, and compares their requests.
func compareInserts(t *testing.T, p *harness.Project, sent *recorder, machine *machinev1.Machine, flags string, expected ...difference) {
	g, insert := newGcloud(t), `/instances .*"name": ?"`+machine.Name+`"`
	p.Create(machine)
	g.run("instances create " + machine.Name + flags)
	p.AwaitPhase(machine, machinev1.PhaseProvisioned)
	compare(t, insertFields(t, g.project, g.sent.last(t, insert).body), insertFields(t, p.ID, sent.last(t, insert).body),
		slices.Concat(ofEveryInsert, expected))
}

const (
	rhcos = " --image=rhcos-9-6-20250826-1-gcp-x86-64 --image-project=rhcos-cloud"
	// gcloud wants these said for a VM that Google ends. A Machine implies them.
	ending = " --instance-termination-action=DELETE --maintenance-policy=TERMINATE"
)

// samples gives, for each file of the samples, the flags that ask for the same under either API.
var samples = map[string]string{
	"database": " --machine-type=c3-standard-44 --threads-per-core=1 --boot-disk-type=hyperdisk-balanced" +
		" --create-disk=size=1000GB,type=hyperdisk-balanced,provisioned-iops=20000,provisioned-throughput=600,auto-delete=yes" +
		" --network-interface=network=demo-network,subnet=demo-worker-subnet,no-address",
	"dual-stack": " --machine-type=n2-standard-4 --boot-disk-type=pd-balanced" +
		" --network-interface=network=demo-network,subnet=demo-dual-stack-subnet,no-address,stack-type=IPV4_IPV6,aliases=pods:/24",
	"flex-start": " --machine-type=a3-highgpu-1g --boot-disk-type=hyperdisk-balanced --provisioning-model=FLEX_START" +
		" --request-valid-for-duration=1h --max-run-duration=1d --reservation-affinity=none --no-restart-on-failure" + ending +
		" --network-interface=network=demo-network,subnet=demo-worker-subnet,no-address",
}

func TestRequestsOfTheMachineSetSamples(t *testing.T) {
	t.Parallel()
	shared, sent := recordedProject(t)
	for name, flags := range samples {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, set := in(t, shared), &machinev1.MachineSet{}
			text, err := config.FS.ReadFile("samples/machines/" + name + ".yaml")
			p.Must(err)
			p.Must(yaml.UnmarshalStrict(text, set))
			template := set.Spec.Template
			machine := &machinev1.Machine{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
				Namespace: p.Namespace, Name: name, Labels: template.Labels, Annotations: template.Annotations,
			}}
			compareInserts(t, p, sent, machine, flags+inZone+rhcos+" --boot-disk-size=128GB --tags=demo-worker --metadata=user-data=hello"+
				" --service-account=demo-worker@demo-project.iam.gserviceaccount.com --scopes=cloud-platform")
		})
	}
}

// No Cluster API runs here, so the request is the one that gcectl plan prints, from the controller's own translation.
func TestRequestsOfTheMachineDeploymentSamples(t *testing.T) {
	t.Parallel()
	folder := filepath.Join(harness.Root(), "config", "clusterapi", "samples")
	for name, flags := range samples {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newGcloud(t)
			output, err := exec.CommandContext(t.Context(), harness.Binary(t, "gcectl"), "plan", "--output=json", "--project="+g.project,
				"--filename="+filepath.Join(folder, name+".yaml"), "--filename="+filepath.Join(folder, "sandbox.yaml")).Output()
			var planned []struct {
				Name     string
				Instance json.RawMessage
			}
			if err != nil || json.Unmarshal(output, &planned) != nil || len(planned) == 0 || planned[0].Name != "demo-"+name {
				t.Fatalf("%v: %s", err, output)
			}
			ours := insertFields(t, g.project, planned[0].Instance)
			g.run("instances create " + ours["name"] + flags + inZone + " --image=demo-node-image --boot-disk-size=128GB" +
				" --metadata=user-data=hello --no-service-account --no-scopes")
			compare(t, insertFields(t, g.project, g.sent.last(t, "/instances ").body), ours,
				append(ofEveryInsert, difference{"metadata/items/0/value", "hello", "*", "a plan has no user data"}))
		})
	}
}

func onNetwork(settings string) string {
	return " --network-interface=network=test-network,subnet=test-subnet,no-address" + settings
}

// Each extra is the inside of a YAML flow mapping.
var features = []struct {
	name, machineType, diskType, extra, flags string
	edit                                      func(*harness.Spec)
	expected                                  []difference
}{
	{name: "ipv6-only", extra: "networkInterfaces: [{stackType: IPV6_ONLY}]",
		edit:  func(s *harness.Spec) { s.NetworkInterfaces[0].Subnetwork = "six" },
		flags: " --network-interface=network=test-network,subnet=six,no-address,stack-type=IPV6_ONLY"},
	{name: "external-ipv6", extra: "networkInterfaces: [{stackType: IPV4_IPV6, ipv6AccessConfigs: [{}]}]",
		edit:  func(s *harness.Spec) { s.NetworkInterfaces[0].Subnetwork = "outer" },
		flags: " --network-interface=network=test-network,subnet=outer,no-address,stack-type=IPV4_IPV6,ipv6-network-tier=PREMIUM"},
	{name: "aliases", extra: "networkInterfaces: [{aliasIpRanges: [{ipCidrRange: /28}, {ipCidrRange: /24, subnetworkRangeName: pods}]}]",
		flags: onNetwork(",aliases=/28;pods:/24")},
	{name: "tier-1", machineType: "n2-standard-32",
		extra: "networkInterfaces: [{nicType: GVNIC}], networkPerformanceConfig: {totalEgressBandwidthTier: TIER_1}",
		flags: onNetwork(",nic-type=GVNIC") + " --network-performance-configs=total-egress-bandwidth-tier=TIER_1"},
	{name: "storage-pool", machineType: "c3-standard-4", diskType: "hyperdisk-balanced", extra: "disks: [{}, {storagePool: fast}]",
		edit: func(s *harness.Spec) {
			s.Disks = append(s.Disks, &machinev1.GCPDisk{AutoDelete: true, SizeGB: 200, Type: "hyperdisk-balanced"})
		},
		flags: private + " --create-disk=size=200GB,type=hyperdisk-balanced,storage-pool=fast,auto-delete=yes"},
	{name: "boot-performance", machineType: "c3-standard-4", diskType: "hyperdisk-balanced",
		extra: "disks: [{provisionedIops: 6000, provisionedThroughput: 290, interface: NVME}]",
		flags: private + " --boot-disk-provisioned-iops=6000 --boot-disk-provisioned-throughput=290 --boot-disk-interface=NVME"},
	{name: "disk-interface", extra: "disks: [{interface: SCSI}, {interface: NVME}]",
		edit: func(s *harness.Spec) {
			s.Disks = append(s.Disks, &machinev1.GCPDisk{AutoDelete: true, Type: "local-ssd"})
		},
		flags: private + " --boot-disk-interface=SCSI --local-ssd=interface=NVME"},
	{name: "shared-reservation", extra: "reservation: projects/owner-project/reservations/shared",
		flags: private + " --reservation-affinity=specific --reservation=projects/owner-project/reservations/shared"},
	{name: "reservation-bound", machineType: "a3-highgpu-8g", extra: "provisioningModel: RESERVATION_BOUND, reservation: block",
		flags: private + " --provisioning-model=RESERVATION_BOUND --reservation-affinity=specific --reservation=block" + ending},
	{name: "sole-tenant",
		extra: "minNodeCpus: 2, nodeAffinities: [{key: compute.googleapis.com/node-group-name, operator: IN, values: [own]}]",
		flags: private + " --node-group=own --min-node-cpu=2"},
	{name: "node-affinities", extra: "nodeAffinities: " + affinities, flags: private + " --node-affinity-file=$AFFINITIES"},
	{name: "machine-features", machineType: "c4-standard-8", diskType: "hyperdisk-balanced",
		extra: "advancedMachineFeatures: {enableNestedVirtualization: true, enableUefiNetworking: true, threadsPerCore: 1, " +
			"visibleCoreCount: 2, performanceMonitoringUnit: STANDARD, turboMode: ALL_CORE_MAX}",
		flags: private + " --enable-nested-virtualization --enable-uefi-networking --threads-per-core=1 --visible-core-count=2" +
			" --performance-monitoring-unit=standard --turbo-mode=ALL_CORE_MAX"},
	{name: "min-cpu-platform", extra: "minCpuPlatform: Intel Ice Lake", flags: private + " --min-cpu-platform=Intel Ice Lake"},
	{name: "limited-spot", extra: "maxRunDuration: 1h30m",
		edit:     func(s *harness.Spec) { s.ProvisioningModel = new(machinev1.GCPSpotInstance) },
		flags:    private + " --provisioning-model=SPOT --max-run-duration=1h30m --no-restart-on-failure" + ending,
		expected: []difference{{"scheduling/preemptible", "true", "", "gcloud also sends the older switch, unlike OpenShift"}}},
}

const affinities = "[{key: workload, operator: IN, values: [db, cache]}, {key: stage, operator: NOT_IN, values: [test]}]"

func withExtra(p *harness.Project, name, extra string, edits ...func(*harness.Spec)) *machinev1.Machine {
	machine := p.Machine(name, edits...)
	machine.Annotations = map[string]string{gcpprovider.ExtraSpecAnnotation: "{" + extra + "}"}
	return machine
}

func sized(machineType, diskType string) (edit func(*harness.Spec), flags string) {
	machineType, diskType = cmp.Or(machineType, "n2-standard-4"), cmp.Or(diskType, "pd-ssd")
	return func(s *harness.Spec) { s.MachineType, s.Disks[0].Type = machineType, diskType },
		" --machine-type=" + machineType + " --boot-disk-type=" + diskType + inZone + rhcos +
			" --boot-disk-size=128GB --metadata=user-data=hello --no-service-account --no-scopes"
}

func TestRequestsOfEachFeature(t *testing.T) {
	t.Parallel()
	shared, sent := recordedProject(t)
	file := filepath.Join(t.TempDir(), "affinities.yaml")
	shared.Must(os.WriteFile(file, []byte(affinities), 0o600))
	for _, test := range features {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			p := in(t, shared)
			size, flags := sized(test.machineType, test.diskType)
			edits := []func(*harness.Spec){size}
			if test.edit != nil {
				edits = append(edits, test.edit)
			}
			flags += strings.ReplaceAll(test.flags, "$AFFINITIES", file)
			compareInserts(t, p, sent, withExtra(p, test.name, test.extra, edits...), flags, test.expected...)
		})
	}
}

// diskFields reads all of a write to a disk, and calls that disk DISK.
func diskFields(t *testing.T, project, disk string, w write) fields {
	found := requestFields(t, project, []byte(strings.ReplaceAll(string(w.body), disk, "DISK")))
	found["method"], found["path"] = w.method, strings.NewReplacer(project, "$P", "/disks/"+disk, "/disks/DISK").Replace(w.url.Path)
	for name, values := range w.url.Query() {
		if name != "alt" && name != "prettyPrint" { // These choose the reply's format.
			found["query/"+name] = fmt.Sprint(slices.Sorted(slices.Values(values)))
		}
	}
	return found
}

func TestRequestsThatChangeADisk(t *testing.T) {
	t.Parallel()
	shared, sent := recordedProject(t)
	const performance = "disks: [{provisionedIops: %d, provisionedThroughput: %d}]"
	for name, test := range map[string]struct {
		sizeGB, iops, throughput int64
		command                  string
	}{
		"grow":            {200, 6000, 290, "resize grow --size=200GB"},
		"retune":          {128, 8000, 400, "update retune --provisioned-iops=8000 --provisioned-throughput=400"},
		"grow-and-retune": {200, 8000, 290, "update grow-and-retune --size=200GB --provisioned-iops=8000"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g, p := newGcloud(t), in(t, shared)
			size, flags := sized("c3-standard-4", "hyperdisk-balanced")
			machine := withExtra(p, name, fmt.Sprintf(performance, 6000, 290), size)
			p.Create(machine)
			g.run("instances create " + name + flags + private +
				" --boot-disk-provisioned-iops=6000 --boot-disk-provisioned-throughput=290")
			g.run("disks " + test.command + inZone)

			p.AwaitPhase(machine, machinev1.PhaseProvisioned)
			edited := withExtra(p, name, fmt.Sprintf(performance, test.iops, test.throughput), size,
				func(s *harness.Spec) { s.Disks[0].SizeGB = test.sizeGB })
			p.Edit(machine, func() {
				maps.Copy(machine.Annotations, edited.Annotations)
				machine.Spec.ProviderSpec = edited.Spec.ProviderSpec
			})
			disk := path.Base(p.VM(name).Disks[0].Source)
			p.Eventually("the disk's change", func() error {
				d := find(env.Cloud.Disks(p.ID), func(d *compute.Disk) bool { return d.Name == disk })
				if d.SizeGb != test.sizeGB || d.ProvisionedIops != test.iops || d.ProvisionedThroughput != test.throughput {
					return fmt.Errorf("it has %d GB, %d IOPS and %d MiB/s", d.SizeGb, d.ProvisionedIops, d.ProvisionedThroughput)
				}
				return nil
			})
			compare(t, diskFields(t, g.project, name, g.sent.last(t, "/disks/"+name)),
				diskFields(t, p.ID, disk, sent.last(t, "/disks/"+disk)), nil)
		})
	}
}
