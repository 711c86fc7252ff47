package fleet

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"

	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

func TestWait(t *testing.T) {
	vm := func(status string, reason condition.Reason) []Condition {
		return []Condition{{Type: condition.InstanceReady, Status: status, Reason: string(reason)}}
	}
	running, deleting := vm("True", condition.ReasonRunning), Object{Deleted: time.Unix(1, 0)}
	paused := append(vm("True", condition.ReasonRunning), Condition{Type: "Paused", Status: "True"})
	unchecked := []Condition{{Type: "InstanceExists", Status: "Unknown", Reason: "Why"}}
	draining := []Condition{{Type: "Drained", Status: "False"}}
	held := []Condition{{Type: "Drained", Status: "False", Reason: string(condition.ReasonDisruptionBudget)}}
	for name, c := range map[string]struct {
		machine Machine
		want    string
	}{
		"ready":                   {Machine{Phase: "Running", Conditions: running}, "ready"},
		"new":                     {Machine{awaitsNode: true}, "routine NotSeen"},
		"no condition yet":        {Machine{Phase: "Provisioning", awaitsNode: true}, "routine Creating"},
		"starting":                {Machine{Conditions: vm("False", condition.ReasonStarting)}, "routine InstanceStarting"},
		"no Node":                 {Machine{Conditions: running, awaitsNode: true}, "routine WaitingForNode"},
		"another controller's":    {Machine{Phase: "Provisioned", VMState: "RUNNING", awaitsNode: true}, "routine WaitingForNode"},
		"failed with a cause":     {Machine{Phase: "Failed", Conditions: vm("False", condition.ReasonStockout)}, "problem Stockout"},
		"failed while creating":   {Machine{Phase: "Failed", Conditions: vm("False", condition.ReasonCreating)}, "problem Failed"},
		"paused with a Node":      {Machine{Conditions: paused}, "ready"},
		"paused without a Node":   {Machine{Conditions: paused, awaitsNode: true}, "problem Paused"},
		"handed over":             {Machine{HandedOver: true}, "problem OtherAuthority"},
		"handed over and joined":  {Machine{HandedOver: true, Node: "n"}, "ready"},
		"handed over and deleted": {Machine{Object: deleting, HandedOver: true, Node: "n"}, "problem OtherAuthority"},
		"the reconcile fails":     {Machine{Conditions: unchecked}, "problem Why"},
		"draining comes first":    {Machine{Object: deleting, Conditions: draining, Hooks: []string{"h"}}, "routine Draining"},
		"a budget holds it":       {Machine{Object: deleting, Conditions: held}, "problem Draining"},
		"hook":                    {Machine{Object: deleting, Hooks: []string{"h"}}, "problem LifecycleHook"},
		"deletion is blocked":     {Machine{Object: deleting, Conditions: vm("False", condition.ReasonThrottled)}, "problem Throttled"},
		"problem before delete":   {Machine{Object: deleting, Conditions: vm("False", condition.ReasonStockout)}, "routine Deleting"},
	} {
		c.machine.readiness = condition.InstanceReady
		got := "ready"
		if wait := c.machine.Wait(); wait != nil && wait.Routine() {
			got = "routine " + wait.Reason
		} else if wait != nil {
			got = "problem " + wait.Reason
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func fleetOf(t *testing.T, manifests ...string) *Fleet {
	t.Helper()
	scheme := runtime.NewScheme()
	if err := AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	var objects []runtime.Object
	for _, text := range manifests {
		object, _, err := serializer.NewCodecFactory(scheme).UniversalDeserializer().Decode([]byte(text), nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		objects = append(objects, object)
	}
	f := &Fleet{}
	f.add(objects)
	return f
}

const machine = `
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata: {name: web, namespace: ns, labels: {machine.openshift.io/cluster-api-cluster: demo}}
spec:
  providerSpec:
    value: {projectID: shop, zone: us-east1-b, machineType: e2-small, credentialsSecret: {name: key},
      networkInterfaces: [{}], disks: [{boot: true, image: os}]}
`

func TestLocate(t *testing.T) {
	record := func(owner string) string {
		return `{"v":1,"namespace":"ns","name":"` + owner + `","token":"0123456789abcdef","state":"built",` +
			`"project":"recorded","zone":"us-west1-a","vm":"` + owner + `","credentials":"old-key"}`
	}
	for name, c := range map[string]struct{ record, providerID, want string }{
		"spec":              {"", "", "ns/key shop us-east1-b"},
		"providerID":        {"", "gce://named/us-east1-c/web", "ns/key named us-east1-c"},
		"record":            {record("web"), "gce://named/us-east1-c/web", "ns/old-key recorded us-west1-a"},
		"copied record":     {record("db"), "", "ns/key shop us-east1-b"},
		"copied providerID": {"", "gce://named/us-east1-c/db", "ns/key shop us-east1-b"},
	} {
		desc := fleetOf(t, machine).Machines[0].Description()
		desc.Record, desc.ProviderID = c.record, c.providerID
		site, vm := Locate(desc)
		if got := fmt.Sprint(site.Secret, " ", site.Project, " ", vm.Zone); got != c.want || vm.Name != "web" {
			t.Errorf("%s: got %s and VM %s, want %s", name, got, vm.Name, c.want)
		}
	}
}

func TestSitesAreDistinctAndValid(t *testing.T) {
	edited := func(oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(machine) }
	f := fleetOf(t, machine, edited("name: web", "name: db"), edited("shop", "depot"), edited("shop", "../x"),
		edited("shop", "another-cloud", "machineType", "instanceType"), edited("shop", "unlabelled", ": demo", `: ""`))
	var got []string
	for _, site := range f.Sites() {
		got = append(got, site.Project)
	}
	if want := []string{"depot", "shop"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAGCEMachineTakesItsSetAndHooksFromItsMachine(t *testing.T) {
	f := fleetOf(t, `
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCEMachine
metadata: {name: web-1, namespace: ns}
spec: {machineType: e2-small}
`, `
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: owner
  namespace: ns
  deletionTimestamp: "2026-01-02T03:04:05Z"
  labels: {cluster.x-k8s.io/deployment-name: web}
  annotations: {pre-drain.delete.hook.machine.cluster.x-k8s.io/backup: "", team: shop}
spec:
  failureDomain: us-east1-c
  infrastructureRef: {apiGroup: infrastructure.gce-actuator.dev, kind: GCEMachine, name: web-1}
`)
	if len(f.Machines) != 1 {
		t.Fatalf("got %d Machines, want 1", len(f.Machines))
	}
	m := f.Machines[0]
	zone, _ := m.ZoneAndType()
	got := fmt.Sprintln(m.Ref, m.Owner, m.Set, zone, m.Wait().Reason, len(m.Hooks))
	if want := "GCEMachine/web-1 owner MachineDeployment/web us-east1-c LifecycleHook 1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
