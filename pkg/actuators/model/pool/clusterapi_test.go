package pool_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/pool"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// A fallenDeployment has one Machine, "old", which has run on a fallback for two hours.
type fallenDeployment struct {
	*pool.ClusterAPISet
	now time.Time
}

func newFallenDeployment() fallenDeployment {
	labels := map[string]string{"pool": "workers"}
	set := &clusterv1.MachineSet{ObjectMeta: metav1.ObjectMeta{
		Name: "set", UID: "set", Labels: map[string]string{clusterv1.MachineDeploymentNameLabel: "workers"},
		Annotations: map[string]string{gcpprovider.ReturnAfterAnnotation: "1h", clusterv1.AutoscalerMaxSizeAnnotation: "9"},
	}}
	set.Spec.Selector.MatchLabels, set.Spec.Template.Labels = labels, labels
	d := fallenDeployment{now: time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC), ClusterAPISet: &pool.ClusterAPISet{
		Name: set.Name, Set: set, Cluster: &clusterv1.Cluster{}, Deployment: &clusterv1.MachineDeployment{},
		Template: &infrav1.GCEMachineTemplate{}, Machines: map[string]*clusterv1.Machine{}, GCEMachines: map[string]*infrav1.GCEMachine{},
	}}
	old := d.addRunning("old", "machineType=e2-standard-4", 2*time.Hour)
	old.Labels["pool"], old.OwnerReferences = "workers", []metav1.OwnerReference{{UID: set.UID, Controller: new(true)}}
	return d
}

func (d fallenDeployment) addRunning(name, fallback string, age time.Duration) *clusterv1.Machine {
	since := metav1.NewTime(d.now.Add(-age))
	ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, LastTransitionTime: since}
	machine := &clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{
		Name: name, CreationTimestamp: since, Labels: map[string]string{}, Annotations: map[string]string{},
	}}
	machine.Spec.InfrastructureRef.Name, machine.Spec.ProviderID = name, "gce://p/z/"+name
	machine.Status.NodeRef.Name, machine.Status.Conditions = name, []metav1.Condition{ready}
	record := fmt.Sprintf(`{"v":1,"namespace":"n","name":%q,"project":"p","zone":"z","vm":%[1]q,"token":"0123456789abcdef",`+
		`"state":"built","instanceID":"1","fallback":%q}`, name, fallback)
	infra := &infrav1.GCEMachine{ObjectMeta: metav1.ObjectMeta{
		Namespace: "n", Name: name, Annotations: map[string]string{records.Annotation: record},
	}}
	infra.Spec.ProviderID, infra.Status.Conditions = machine.Spec.ProviderID, []metav1.Condition{ready}
	d.Machines[name], d.GCEMachines[name] = machine, infra
	return machine
}

// addSurge adds the Machine "new", which has been Ready for a minute.
func (d fallenDeployment) addSurge() *clusterv1.Machine {
	replacement := records.Replacement{Name: "new", Set: d.Name, Revision: d.Plan(d.now).Record.Revision, Return: true}
	machine := d.addRunning("new", "", time.Minute)
	machine.Annotations[records.ReplacementAnnotation] = replacement.Encode()
	return machine
}

// hook leaves the two Machines as a crash before the deletion does, or a move after it.
func (d fallenDeployment) hook() (old, surge *clusterv1.Machine) {
	old, surge = d.Machines["old"], d.addSurge()
	pool.Hook(old, records.Handover{Set: d.Name, To: surge.Name})
	return old, surge
}

func (d fallenDeployment) drain() (old, surge *clusterv1.Machine) {
	old, surge = d.hook()
	old.DeletionTimestamp = &metav1.Time{Time: d.now}
	return old, surge
}

func (d fallenDeployment) require(t *testing.T, steps, words string) {
	t.Helper()
	plan := d.Plan(d.now)
	var found []string
	for _, step := range []struct {
		verb  string
		count int
	}{
		{"join", len(plan.Join)}, {"unhook", len(plan.Unhook)}, {"resume", len(plan.Resume)}, {"delete", len(plan.Delete)},
		{"swap", len(plan.Swaps)}, {"complete", len(plan.Complete)}, {"create", plan.Create},
	} {
		for range step.count {
			found = append(found, step.verb)
		}
	}
	if strings.Join(found, " ") != steps || words != "" && !strings.Contains(plan.Condition.Message, words) {
		t.Errorf("the steps are %v with %+v, want %q with %q", found, plan.Condition, steps, words)
	}
}

type returnCase struct {
	edit         func(d fallenDeployment)
	steps, words string
}

func runReturnCases(t *testing.T, cases map[string]returnCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			d := newFallenDeployment()
			c.edit(d)
			d.require(t, c.steps, c.words)
		})
	}
}

func TestWhenADeploymentBeginsToReturn(t *testing.T) {
	runReturnCases(t, map[string]returnCase{
		"it is due": {func(fallenDeployment) {}, "create", "is returning"},
		"too early": {func(d fallenDeployment) { d.Set.Annotations[gcpprovider.ReturnAfterAnnotation] = "3h" }, "", "has run for 3h"},
		"a restart of the VM does not start the wait again": {func(d fallenDeployment) {
			status := &d.GCEMachines["old"].Status
			status.Conditions = append(status.Conditions, status.Conditions[0])
			status.Conditions[0].LastTransitionTime.Time, status.Conditions[1].Type = d.now, "OnFallback"
		}, "create", ""},
		"a control-plane set": {func(d fallenDeployment) {
			d.Set.Spec.Template.Labels = map[string]string{"pool": "workers", clusterv1.MachineControlPlaneLabel: ""}
		}, "", "Control-plane Machines are never replaced"},
		"a control-plane Machine": {func(d fallenDeployment) {
			d.Machines["old"].Labels[clusterv1.MachineControlPlaneLabel] = ""
		}, "", "belongs to the control plane"},
		"a protected VM":   {func(d fallenDeployment) { d.GCEMachines["old"].Spec.DeletionProtection = true }, "", "deletionProtection"},
		"a paused Machine": {func(d fallenDeployment) { d.Machines["old"].Annotations[clusterv1.PausedAnnotation] = "" }, "", "is paused"},
		"no surge": {func(d fallenDeployment) {
			d.Deployment.Spec.Rollout.Strategy.RollingUpdate.MaxSurge = new(intstr.FromInt32(0))
		}, "", "maxSurge is 0"},
		"OnDelete": {func(d fallenDeployment) {
			d.Deployment.Spec.Rollout.Strategy.Type = clusterv1.OnDeleteMachineDeploymentStrategyType
		}, "", "OnDelete"},
		"scaling": {func(d fallenDeployment) { d.Deployment.Spec.Replicas = new(int32(2)) }, "", "scaling"},
		"an upgrade of the control plane": {func(d fallenDeployment) {
			d.Cluster.Status.Conditions = []metav1.Condition{{Type: "ControlPlaneMachinesUpToDate", Status: metav1.ConditionFalse}}
		}, "", "control plane is rolling out"},
	})
}

func TestWhatBecomesOfADeploymentsSurgeMachine(t *testing.T) {
	runReturnCases(t, map[string]returnCase{
		"it is Ready":       {func(d fallenDeployment) { d.addSurge() }, "swap", ""},
		"it is not Ready":   {func(d fallenDeployment) { d.addSurge().Status.Conditions = nil }, "", ""},
		"its VM is down":    {func(d fallenDeployment) { d.addSurge(); d.GCEMachines["new"].Status.Conditions = nil }, "", ""},
		"no GCEMachine now": {func(d fallenDeployment) { d.addSurge(); delete(d.GCEMachines, "new") }, "", ""},
		"it is half made":   {func(d fallenDeployment) { d.addSurge().Spec.ProviderID = ""; delete(d.GCEMachines, "new") }, "complete", ""},
		"the set has gone":  {func(d fallenDeployment) { d.addSurge(); d.Set, d.Deployment = nil, nil }, "delete", ""},
		"the set has lost its deployment": {func(d fallenDeployment) {
			d.addSurge()
			d.Deployment = nil
		}, "delete", ""},
	})
}

func TestAHandoverGoesOnFromAnyStep(t *testing.T) {
	runReturnCases(t, map[string]returnCase{
		"before the deletion":                  {func(d fallenDeployment) { d.hook() }, "resume", ""},
		"a moved Machine has no status so far": {func(d fallenDeployment) { _, surge := d.hook(); surge.Status.Conditions = nil }, "", ""},
		"the new Node has long been down": {func(d fallenDeployment) {
			_, surge := d.hook()
			surge.Status.Conditions, surge.CreationTimestamp.Time = nil, d.now.Add(-time.Hour)
		}, "unhook", ""},
		"the old VM has been protected": {func(d fallenDeployment) {
			d.hook()
			d.GCEMachines["old"].Spec.DeletionProtection = true
		}, "unhook delete", ""},
		"during the drain": {func(d fallenDeployment) { d.drain() }, "", ""},
		"after the drain": {func(d fallenDeployment) {
			old, _ := d.drain()
			old.Status.Conditions = []metav1.Condition{{Type: "Deleting", Reason: "WaitingForPreTerminateHook"}}
		}, "join unhook", ""},
		"without the autoscaler": {func(d fallenDeployment) {
			d.drain()
			delete(d.Set.Annotations, clusterv1.AutoscalerMaxSizeAnnotation)
		}, "join unhook", ""},
		"the annotation is removed": {func(d fallenDeployment) {
			d.drain()
			delete(d.Set.Annotations, gcpprovider.ReturnAfterAnnotation)
		}, "join unhook", ""},
		"the new Machine has gone": {func(d fallenDeployment) { d.drain(); delete(d.Machines, "new") }, "unhook", ""},
	})
}

func TestOnlyOurOwnMarkIsRemovedFromAMachineThatStays(t *testing.T) {
	for name, c := range map[string]struct {
		edit   func(old *clusterv1.Machine)
		marked bool
	}{
		"it stays":               {func(*clusterv1.Machine) {}, false},
		"it is being deleted":    {func(old *clusterv1.Machine) { old.DeletionTimestamp = &metav1.Time{} }, true},
		"someone else marked it": {func(old *clusterv1.Machine) { old.Annotations[clusterv1.DeleteMachineAnnotation] = "yes" }, true},
	} {
		old, _ := newFallenDeployment().hook()
		c.edit(old)
		pool.Unhook(old)
		if _, marked := old.Annotations[clusterv1.DeleteMachineAnnotation]; marked != c.marked || pool.ReturningSetOf(old) != "" {
			t.Errorf("%s: the annotations are %v", name, old.Annotations)
		}
	}
}
