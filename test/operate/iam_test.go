package operate

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/gceactuator/gce-actuator/internal/cli/iam"
	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/test/harness"
)

func (p project) manifests(objects ...client.Object) string {
	var documents []string
	for _, object := range objects {
		kind, err := p.Client.GroupVersionKindFor(object)
		p.Must(err)
		object.GetObjectKind().SetGroupVersionKind(kind)
		text, err := yaml.Marshal(object)
		p.Must(err)
		documents = append(documents, string(text))
	}
	return strings.Join(documents, "---\n")
}

func (p project) iam(manifests string, args ...string) string {
	p.T.Helper()
	command := p.Command(p.Context(), harness.Binary(p.T, "gcectl"), append([]string{"iam", "-f", "-", "--project", p.ID}, args...)...)
	command.Stdin = strings.NewReader(manifests)
	r := run(p.T, command)
	if r.status != 0 {
		p.T.Fatalf("gcectl iam exited with %d: %s", r.status, r.stderr)
	}
	p.T.Log(r.stdout)
	return r.stdout
}

// enforceGeneratedRoles runs what gcectl iam prints, and leaves the controller no other permission in those projects.
func (p project) enforceGeneratedRoles(manifests string, projects ...string) map[string][]string {
	p.T.Helper()
	roles := granted(p.shell(p.iam(manifests, "--service-account", p.account()), p.T.TempDir()), p.account())
	requireEqual(p.T, "projects with a role", slices.Sorted(maps.Keys(roles)), projects)
	for project, permissions := range roles {
		p.Cloud.SetRole(project, permissions)
	}
	return roles
}

// requireNoDenial fails the test if a call was denied, unless its method is among the expected ones.
func (p project) requireNoDenial(expected ...string) {
	p.T.Helper()
	p.awaitMetrics("gce_actuator_orphan_sweep_complete 1", `method="instances.delete",result="OK"`)
	for line := range strings.Lines(p.metrics()) {
		isOf := func(method string) bool { return strings.Contains(line, `method="`+method+`"`) }
		if strings.Contains(line, `result="Denied"`) && !slices.ContainsFunc(expected, isOf) {
			p.T.Errorf("a call was denied: %s", line)
		}
	}
}

// fullFeatured returns a control-plane Machine that needs every permission of the default controllers, and a plain set.
func (p project) fullFeatured() (*machinev1.Machine, *machinev1.MachineSet) {
	machine := p.Machine("full-"+p.Namespace, func(spec *harness.Spec) {
		spec.Tags, spec.Labels = []string{"one"}, map[string]string{"a": "b"}
		spec.TargetPools, spec.DeletionProtection = []string{"api"}, true
		spec.Disks[0].Image = "projects/" + p.ID + "-images/global/images/family/nodes"
		spec.ShieldedInstanceConfig.SecureBoot = machinev1.SecureBootPolicyEnabled
		spec.Disks[0].EncryptionKey = &machinev1.GCPEncryptionKeyReference{
			KMSKey: &machinev1.GCPKMSKeyReference{Name: "disks", KeyRing: "ring", Location: "global", ProjectID: p.ID + "-keys"},
		}
		spec.NetworkInterfaces[0].ProjectID, spec.NetworkInterfaces[0].PublicIP = p.ID+"-host", true
		spec.ServiceAccounts = []machinev1.GCPServiceAccount{{Email: "nodes@" + p.ID + ".iam.gserviceaccount.com",
			Scopes: []string{"https://www.googleapis.com/auth/cloud-platform"}}}
		spec.ResourceManagerTags = []machinev1.ResourceManagerTag{{ParentID: "123456", Key: "env", Value: "test"}}
	})
	machine.Labels["machine.openshift.io/cluster-api-machine-role"] = "master"
	return machine, p.MachineSet("plain", 1, func(spec *harness.Spec) { spec.Disks[0].Image = "own-image" })
}

// runLifeCycle takes the objects through creation, edits, a restart and deletion. protectionCall is the method that must
// lift deletion protection.
func (p project) runLifeCycle(machine *machinev1.Machine, set *machinev1.MachineSet, protectionCall string) {
	p.T.Helper()
	// A lost reply makes the controller look for its operation.
	p.Inject(emulator.Fault{Match: emulator.Match{Method: "instances.insert"}, Effect: emulator.LoseReply, Times: 1})
	p.Create(machine, set)
	p.AwaitRunning(2)
	p.Await(set, "its capacity", func() bool { return set.Annotations["machine.openshift.io/vCPU"] == "4" })
	p.EditSpec(machine, func(spec *harness.Spec) {
		spec.Tags, spec.Labels, spec.DeletionProtection = []string{"two"}, map[string]string{"c": "d"}, false
		spec.Metadata = []*machinev1.GCPMetadata{{Key: "note", Value: new("edited")}}
	})
	p.Eventually("the edits", func() error {
		return checkContains(fmt.Sprint(p.Writes()), "setTags", "setLabels", "setMetadata", protectionCall,
			"targetPools.addInstance", "regionBackendServices.patch")
	})
	p.Must(p.Client.Delete(p.Context(), set, client.PropagationPolicy(metav1.DeletePropagationForeground)))
	p.Delete(machine)
	p.AwaitGone(set, machine)
	p.RequireEmptyCloud()
}

func TestLifeCycleUnderTheGeneratedRoles(t *testing.T) {
	p := newProject(t, "--orphan-sweep-period=1s")
	machine, set := p.fullFeatured()
	manifests := p.manifests(machine, set)
	roles := p.enforceGeneratedRoles(manifests, p.ID, p.ID+"-host", p.ID+"-images")
	requireEqual(t, "the host's role", roles[p.ID+"-host"], []string{"compute.subnetworks.use", "compute.subnetworks.useExternalIp"})
	// The next test shows that the controller does without these two.
	inStockRole := func(permission string) bool { return slices.Contains(emulator.StockRole(), permission) }
	requireEqual(t, "permissions beyond OpenShift's stock role",
		slices.DeleteFunc(slices.Concat(slices.Collect(maps.Values(roles))...), inStockRole),
		[]string{"compute.instanceGroups.use", "compute.instances.setDeletionProtection"})
	all := decode[[]iam.Role](t, p.iam(manifests, "-o", "json"))
	keys := all[len(all)-1]
	requireEqual(t, "the role for the key", append([]string{keys.Project}, keys.Permissions...),
		[]string{p.ID + "-keys", "cloudkms.cryptoKeyVersions.useToDecrypt", "cloudkms.cryptoKeyVersions.useToEncrypt"})
	p.runLifeCycle(machine, set, "instances.setDeletionProtection")
	p.requireNoDenial()
}

func TestLifeCycleUnderTheStockRole(t *testing.T) {
	p := newProject(t, "--orphan-sweep-period=1s")
	for _, suffix := range []string{"", "-host", "-images"} {
		p.Cloud.SetRole(p.ID+suffix, emulator.StockRole())
	}
	machine, set := p.fullFeatured()
	p.runLifeCycle(machine, set, "instances.update")
	p.requireNoDenial("instances.setDeletionProtection")
}

func TestAPlainWorkerNeedsLittle(t *testing.T) {
	p := emptyProject(t)
	roles := p.enforceGeneratedRoles(p.manifests(p.MachineSet("plain", 1)), p.ID)
	requireEqual(t, "permissions", strings.ReplaceAll(strings.Join(roles[p.ID], " "), "compute.", ""),
		"disks.create disks.setLabels instances.create instances.delete instances.get instances.list instances.setLabels "+
			"instances.setMetadata machineTypes.get subnetworks.use zoneOperations.get zoneOperations.list")
}

const companions = subnetwork + `---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeAddress
metadata: {name: inside, labels: {team: a}}
spec: {location: us-central1, addressType: INTERNAL, subnetworkRef: {name: nodes}}
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeAddress
metadata: {name: outside}
spec: {location: us-central1}
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeAddress
metadata: {name: own}
spec: {location: us-central1, ipCollectionRef: {external: prefix}}
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeAddress
metadata: {name: peering, labels: {team: a}}
spec:
  location: global
  addressType: INTERNAL
  purpose: VPC_PEERING
  prefixLength: 20
  networkRef: {external: projects/$P/global/networks/test-network}
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeResourcePolicy
metadata: {name: nightly}
spec: {region: us-central1, snapshotSchedulePolicy: {schedule: {dailySchedule: {daysInCycle: 1, startTime: "04:00"}}}}
---
apiVersion: gkehub.cnrm.cloud.google.com/v1beta1
kind: GKEHubFeatureMembership
metadata: {name: mesh}
spec:
  projectRef: {external: projects/$P}
  location: global
  featureRef: {external: projects/$P/locations/global/features/servicemesh}
  membershipRef: {external: projects/$P/locations/global/memberships/one}
  mesh: {management: MANAGEMENT_AUTOMATIC}
`

func TestCompanionsUnderTheGeneratedRoles(t *testing.T) {
	p := newProject(t, append([]string{"--orphan-sweep-period=1s"}, withCompanions...)...)
	machine := p.Machine("attached", func(spec *harness.Spec) { spec.NetworkInterfaces[0].Subnetwork = "nodes" })
	machine.Annotations = map[string]string{
		"gce-actuator.dev/internal-address": "inside", "gce-actuator.dev/external-address": "outside",
		"gce-actuator.dev/resource-policies": "nightly",
	}
	p.enforceGeneratedRoles(p.expand(companions)+"---\n"+p.manifests(machine), p.ID)
	p.apply(companions)
	p.Run(machine)
	p.Kubectl(p.expand(companions), "wait", "-f", "-", "--for=condition=Ready", "--timeout=2m")
	p.awaitMetrics("gce_actuator_orphan_sweep_complete 1")
	requireText(t, p.gcectl("explain", "attached"), "ComputeAddress/inside is ready", "ComputeResourcePolicy/nightly is ready")
	p.Delete(machine)
	p.AwaitGone(machine)
	p.Kubectl(p.expand(companions), "delete", "-f", "-", "--timeout=2m")
	p.requireNoDenial()
}

func TestDisksAndIPv6UnderTheGeneratedRoles(t *testing.T) {
	p := newProject(t)
	const extra = "{disks: [{storagePool: fast, provisionedIops: %d}], " +
		"networkInterfaces: [{stackType: IPV4_IPV6, ipv6AccessConfigs: [{}]}]}"
	machine := p.Machine("tuned", func(spec *harness.Spec) { spec.MachineType, spec.Disks[0].Type = "c3-standard-4", "hyperdisk-balanced" })
	machine.Annotations = map[string]string{"gce-actuator.dev/extra-spec": fmt.Sprintf(extra, 4000)}
	commands := p.iam(p.manifests(machine), "--service-account", p.account(), "--disk-growth")
	p.Cloud.SetRole(p.ID, granted(p.shell(commands, t.TempDir()), p.account())[p.ID])
	p.Run(machine)
	awaitDisk := func(want string) {
		p.Eventually("the disk's change", func() error {
			disk := p.Cloud.Disks(p.ID)[0]
			return checkContains(fmt.Sprint(disk.SizeGb, " GB, ", disk.ProvisionedIops), want)
		})
	}
	p.EditSpec(machine, func(spec *harness.Spec) { spec.Disks[0].SizeGB = 200 })
	awaitDisk("200 GB, 4000")
	p.Edit(machine, func() { machine.Annotations["gce-actuator.dev/extra-spec"] = fmt.Sprintf(extra, 5000) })
	awaitDisk("200 GB, 5000")
}
