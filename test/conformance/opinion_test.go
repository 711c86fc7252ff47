//go:build conformance

package conformance

import (
	"fmt"
	"slices"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	"github.com/gceactuator/gce-actuator/test/harness"
)

const (
	account = "worker@accounts.iam.gserviceaccount.com"
	// worker is harness.NewSpec and asWorker, as flags of gcloud.
	worker = inZone + " --image=rhcos-9-6-20250826-1-gcp-x86-64 --image-project=rhcos-cloud" +
		" --boot-disk-size=128GB --boot-disk-type=pd-ssd" +
		" --labels=team=web --tags=worker --metadata=user-data=hello --service-account=" + account + " --scopes=cloud-platform"
	private = " --network=test-network --subnet=test-subnet --no-address"
)

func asWorker(spec *harness.Spec) {
	spec.Labels, spec.Tags, spec.UserDataSecret.Name = map[string]string{"team": "web"}, []string{"worker"}, "greeting"
	spec.ServiceAccounts = []machinev1.GCPServiceAccount{{Email: account, Scopes: []string{compute.CloudPlatformScope}}}
}

var ofEveryVM = []difference{
	{"*/labels/gce-actuator-owner", "", anything, "the controller marks what it made"},
	{"*/labels/kubernetes-io-cluster-test", "", "owned", "the installer finds a cluster's resources by this label"},
	{"disk/name", anything, anything, "a disk's name carries the Machine's token, so that an old disk is never attached"},
	{"disk/selfLink", anything, anything, "it holds the disk's name"},
	{"vm/disks/0/source", anything, anything, "it holds the disk's name"},
}

var bothSwitches = difference{"vm/confidentialInstanceConfig/enableConfidentialCompute", "", "true",
	"the controller also sends the older switch, which the type overrides"}

var machines = []struct {
	name, machineType, flags string
	edit                     func(*harness.Spec)
	expected                 []difference
}{
	{name: "gpu", machineType: "n1-standard-8",
		flags: private + " --accelerator=type=nvidia-tesla-t4,count=2 --maintenance-policy=TERMINATE",
		edit:  func(s *harness.Spec) { s.GPUs = []machinev1.GCPGPUConfig{{Type: "nvidia-tesla-t4", Count: 2}} }},
	{name: "built-in-gpu", machineType: "g2-standard-8", flags: private + " --maintenance-policy=TERMINATE --no-restart-on-failure",
		edit: func(s *harness.Spec) { s.RestartPolicy = machinev1.RestartPolicyNever }},
	{name: "cmek", machineType: "n2-standard-4",
		flags: private + " --boot-disk-kms-key=disks --boot-disk-kms-keyring=ring" +
			" --boot-disk-kms-location=us-central1 --boot-disk-kms-project=vault",
		edit: func(s *harness.Spec) {
			s.Disks[0].EncryptionKey = &machinev1.GCPEncryptionKeyReference{
				KMSKey: &machinev1.GCPKMSKeyReference{Name: "disks", KeyRing: "ring", Location: "us-central1", ProjectID: "vault"},
			}
		}},
	{name: "shielded", machineType: "n2-standard-4", flags: private + " --shielded-secure-boot --no-shielded-integrity-monitoring",
		edit: func(s *harness.Spec) {
			s.ShieldedInstanceConfig = machinev1.GCPShieldedInstanceConfig{SecureBoot: "Enabled", IntegrityMonitoring: "Disabled"}
		}},
	{name: "confidential", machineType: "n2d-standard-4", flags: private + " --confidential-compute --maintenance-policy=TERMINATE",
		edit: func(s *harness.Spec) {
			s.ConfidentialCompute, s.OnHostMaintenance = machinev1.ConfidentialComputePolicyEnabled, machinev1.TerminateHostMaintenanceType
		}},
	{name: "confidential-tdx", machineType: "c3-standard-4",
		flags:    private + " --confidential-compute-type=TDX --maintenance-policy=TERMINATE",
		edit:     func(s *harness.Spec) { s.ConfidentialCompute = machinev1.ConfidentialComputePolicyTDX },
		expected: []difference{bothSwitches}},
	{name: "spot-on-shared-vpc", machineType: "n2-standard-4",
		flags: " --provisioning-model=SPOT --network=projects/host/global/networks/shared" +
			" --subnet=projects/host/regions/us-central1/subnetworks/tenants",
		edit: func(s *harness.Spec) {
			s.ProvisioningModel = new(machinev1.GCPSpotInstance)
			s.NetworkInterfaces = []*machinev1.GCPNetworkInterface{{ProjectID: "host", Network: "shared",
				Subnetwork: "tenants", PublicIP: true}}
		},
		expected: []difference{{"vm/networkInterfaces/0/accessConfigs/0/natIP", anything, anything, "the cloud picks it"}}},
}

// vmFields reads a VM and its boot disk, which holds what the VM does not read back.
func vmFields(t *testing.T, project, name string) fields {
	t.Helper()
	vm := env.Cloud.Instance(project, harness.Zone, name)
	if vm == nil {
		t.Fatalf("%s has no VM %s", project, name)
	}
	disk := find(env.Cloud.Disks(project), func(d *compute.Disk) bool { return d.SelfLink == vm.Disks[0].Source })
	return flatten(t, project, struct {
		VM   *compute.Instance `json:"vm"`
		Disk *compute.Disk     `json:"disk"`
	}{vm, disk})
}

func find[T any](items []*T, is func(*T) bool) *T {
	if i := slices.IndexFunc(items, is); i >= 0 {
		return items[i]
	}
	return nil
}

// in returns the project for use in a subtest.
func in(t *testing.T, p *harness.Project) *harness.Project {
	inner := *p
	inner.T = t
	return &inner
}

func TestSecondOpinionOnVMs(t *testing.T) {
	t.Parallel()
	shared := env.Project(t)
	shared.Create(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: shared.Namespace, Name: "greeting"}, StringData: map[string]string{"userData": "hello"},
	})
	for _, test := range machines {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			g, p := newGcloud(t), in(t, shared)
			machine := p.Machine(test.name, asWorker, test.edit, func(s *harness.Spec) { s.MachineType = test.machineType })
			p.Create(machine)
			g.run("instances create " + test.name + " --machine-type=" + test.machineType + worker + test.flags)
			p.AwaitPhase(machine, machinev1.PhaseProvisioned)
			compare(t, vmFields(t, g.project, test.name), vmFields(t, p.ID, test.name), slices.Concat(ofEveryVM, test.expected))
		})
	}
}

const (
	address    = "ComputeAddress"
	subnetwork = "ComputeSubnetwork"
	policy     = "ComputeResourcePolicy"
)

var (
	managed  = difference{"labels/managed-by-cnrm", "", "true", "Config Connector's users filter by this label"}
	marked   = difference{"description", "*", `*\[gce-actuator-owner=*\]`, "the controller marks what it made"}
	pickedIP = difference{"address", anything, anything, "the cloud picks it"}
)

// Each spec is the inside of a YAML flow mapping.
var companions = []struct {
	kind, name, spec, flags string
	expected                []difference
}{
	{address, "external", "location: us-central1, networkTier: STANDARD, description: egress",
		"--network-tier=STANDARD --description=egress" + inRegion, []difference{managed, pickedIP}},
	{address, "internal", "location: us-central1, addressType: INTERNAL, address: 10.128.0.9, subnetworkRef: {external: workers}",
		"--subnet=workers --addresses=10.128.0.9" + inRegion, []difference{managed}},
	{address, "peering", "location: global, addressType: INTERNAL, purpose: VPC_PEERING, address: 10.64.0.0, prefixLength: 16, " +
		"networkRef: {external: main}",
		"--global --purpose=VPC_PEERING --addresses=10.64.0.0 --prefix-length=16 --network=main", []difference{managed}},
	{subnetwork, "nodes", "region: us-central1, ipCidrRange: 10.1.0.0/24, networkRef: {external: main}, privateIpGoogleAccess: true, " +
		"secondaryIpRange: [{rangeName: pods, ipCidrRange: 10.2.0.0/20}], logConfig: {aggregationInterval: INTERVAL_10_MIN, " +
		"flowSampling: 0.25}",
		"--range=10.1.0.0/24 --network=main --enable-private-ip-google-access --secondary-range=pods=10.2.0.0/20" +
			" --enable-flow-logs --logging-aggregation-interval=interval-10-min --logging-flow-sampling=0.25" + inRegion,
		[]difference{
			{"logConfig/metadata", "EXCLUDE_ALL_METADATA", "INCLUDE_ALL_METADATA", "the CRD's default is not Google's"},
			{"logConfig/filterExpr", "", "true", "the CRD's default spells out that nothing is filtered"},
		}},
	{subnetwork, "planned", "region: us-central1, networkRef: {external: planned}, " +
		"reservedInternalRangeRef: {external: " + internalRanges + "nodes}, " +
		"secondaryIpRange: [{rangeName: pods, reservedInternalRangeRef: {external: " + internalRanges + "pods}}]",
		"--network=planned --reserved-internal-range=" + internalRanges + "nodes" +
			" --secondary-range-with-reserved-internal-range=pods=" + internalRanges + "pods" + inRegion, nil},
	{subnetwork, "proxies", "region: us-central1, ipCidrRange: 10.9.0.0/24, networkRef: {external: main}, " +
		"purpose: REGIONAL_MANAGED_PROXY, role: ACTIVE",
		"--range=10.9.0.0/24 --network=main --purpose=REGIONAL_MANAGED_PROXY --role=ACTIVE" + inRegion, nil},
	{policy, "snapshot-schedule",
		"region: us-central1, snapshotSchedulePolicy: {schedule: {weeklySchedule: {dayOfWeeks: [{day: MONDAY, startTime: '04:00'}]}}, " +
			"retentionPolicy: {maxRetentionDays: 7}, " +
			"snapshotProperties: {guestFlush: true, labels: {from: policy}, storageLocations: [us]}}",
		"--weekly-schedule=monday --start-time=04:00 --max-retention-days=7 --guest-flush" +
			" --snapshot-labels=from=policy --storage-location=us" + inRegion, nil},
	{policy, "group-placement", "region: us-central1, groupPlacementPolicy: {collocation: COLLOCATED, vmCount: 4}",
		"--collocation=collocated --vm-count=4" + inRegion, nil},
	{policy, "instance-schedule",
		"region: us-central1, instanceSchedulePolicy: {timeZone: Europe/Paris, vmStopSchedule: {schedule: '0 20 * * *'}}",
		"--timezone=Europe/Paris --vm-stop-schedule=0 20 * * *" + inRegion, nil},
	{policy, "disk-consistency-group", "region: us-central1, diskConsistencyGroupPolicy: {enabled: true}", inRegion, nil},
}

const internalRanges = "//networkconnectivity.googleapis.com/projects/planning/locations/global/internalRanges/"

func companionFields(t *testing.T, project, kind, name string) fields {
	t.Helper()
	switch kind {
	case address:
		return flatten(t, project, find(env.Cloud.Addresses(project), func(a *compute.Address) bool { return a.Name == name }))
	case subnetwork:
		return flatten(t, project, find(env.Cloud.Subnetworks(project), func(s *compute.Subnetwork) bool { return s.Name == name }))
	}
	return flatten(t, project, find(env.Cloud.ResourcePolicies(project), func(p *compute.ResourcePolicy) bool { return p.Name == name }))
}

func TestSecondOpinionOnCompanions(t *testing.T) {
	t.Parallel()
	shared := env.Project(t)
	for _, test := range companions {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			g, p, object := newGcloud(t), in(t, shared), &unstructured.Unstructured{}
			p.Must(yaml.Unmarshal(fmt.Appendf(nil,
				"{apiVersion: compute.cnrm.cloud.google.com/v1beta1, kind: %s, metadata: {name: %s, namespace: %s}, spec: {%s}}",
				test.kind, test.name, p.Namespace, test.spec), object))
			p.Create(object)

			// A policy is named after its kind.
			create := map[string]string{address: "addresses create", subnetwork: "networks subnets create",
				policy: "resource-policies create " + test.name}
			g.run(create[test.kind] + " " + test.name + " " + test.flags)

			p.Await(object, cnrm.ReasonUpToDate, func() bool {
				var status cnrm.Status
				content, _ := object.Object["status"].(map[string]any)
				p.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(content, &status))
				return status.Ready().Reason == cnrm.ReasonUpToDate
			})
			compare(t, companionFields(t, g.project, test.kind, test.name), companionFields(t, p.ID, test.kind, test.name),
				append(test.expected, marked))
		})
	}
}
