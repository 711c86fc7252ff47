package machine_test

import (
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

const (
	paused = "gce-actuator.dev/paused"
	role   = "machine.openshift.io/cluster-api-machine-role"
)

// createInSet creates a set's Machine that is two minutes short of its deadline.
func (f *fixture) createInSet(edits ...func(*machinev1.Machine)) {
	set := &machinev1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: ash.Namespace, Name: "set", UID: "set"}}
	set.Spec.Selector.MatchLabels = map[string]string{"set": "set"}
	f.must(f.kube.Create(f.Context(), set))
	join := func(m *machinev1.Machine) {
		m.CreationTimestamp.Time, m.Labels["set"] = time.Now().Add(-88*time.Minute), "set"
		m.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, machinev1.GroupVersion.WithKind("MachineSet"))}
	}
	f.create(spec, append([]func(*machinev1.Machine){join}, edits...)...)
}

func (f *fixture) becomeOpenShift() {
	f.must(f.kube.Create(f.Context(), &configv1.Infrastructure{ObjectMeta: metav1.ObjectMeta{Name: "cluster"}}))
}

// fate is "replaced", "by hand" if the Machine says that its Node will need approval, or else "waits".
func (f *fixture) fate() string {
	var stored machinev1.Machine
	if !f.exists(ash, &stored) || stored.DeletionTimestamp != nil {
		return "replaced"
	}
	if c := conditions.Get(&stored, "NodeApprovable"); c != nil && c.Reason == "ApprovalNeeded" && strings.Contains(c.Message, "by hand") {
		return "by hand"
	}
	return "waits"
}

func TestAMachineThatOutlastsAutomaticApproval(t *testing.T) {
	type machine = *machinev1.Machine
	stockout := emulator.Stockout(emulator.Match{})
	for name, c := range map[string]struct {
		fault      emulator.Fault
		edit       func(machine)
		kubernetes bool
		want       string
	}{
		"in a set":          {fault: stockout, want: "replaced"},
		"not on OpenShift":  {fault: stockout, kubernetes: true, want: "waits"},
		"in no set":         {fault: stockout, edit: func(m machine) { m.OwnerReferences = nil }, want: "by hand"},
		"of an earlier set": {fault: stockout, edit: func(m machine) { m.OwnerReferences[0].UID = "old" }, want: "by hand"},
		"taken out of it":   {fault: stockout, edit: func(m machine) { delete(m.Labels, "set") }, want: "by hand"},
		"paused":            {fault: stockout, edit: func(m machine) { m.Annotations[paused] = "true" }, want: "by hand"},
		"record unreadable": {fault: stockout, edit: func(m machine) { m.Annotations[records.Annotation] = "{" }, want: "by hand"},
		"in a control plane's set": {
			fault: stockout, edit: func(m machine) { m.OwnerReferences[0].Kind = "ControlPlaneMachineSet" }, want: "by hand",
		},
		"a master in a set": {
			fault: stockout, edit: func(m machine) { m.Labels[role] = "master" }, want: "by hand",
		},
		"insert unsettled": {fault: emulator.Outage(emulator.Match{Method: "instances.insert"}), want: "by hand"},
		"with a VM":        {fault: emulator.Stockout(emulator.Match{Zone: "us-east1-b"}), want: "by hand"},
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, func(f *fixture) {
				if !c.kubernetes {
					f.becomeOpenShift()
				}
				f.google.Inject(c.fault)
				if c.edit == nil {
					c.edit = func(machine) {}
				}
				f.createInSet(c.edit)
				f.run(110 * time.Second)
				if got := f.fate(); got != "waits" {
					f.Errorf("before 90 minutes: got %s", got)
				}
				f.run(time.Minute)
				if got := f.fate(); got != c.want {
					f.Errorf("got %s, want %s", got, c.want)
				}
			})
		})
	}
}

func TestTheNoticeOfApprovalGoesWhenTheNodeJoins(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.becomeOpenShift()
		f.createInSet()
		f.run(3 * time.Minute)
		before := f.fate()
		linkNode(f)
		f.run(2 * time.Second)
		if after := f.fate(); before != "by hand" || after != "waits" {
			f.Errorf("got %s, and then %s", before, after)
		}
	})
}

func TestAMachineIsNotReplacedOnTheStrengthOfAStaleCopy(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.becomeOpenShift()
		f.createInSet(func(m *machinev1.Machine) { m.Annotations[paused] = "true" })
		f.run(3 * time.Minute)
		pause := func(value string) error {
			stored := f.machine()
			stored.Annotations[paused] = value
			return f.kube.Update(f.Context(), stored)
		}
		f.must(pause("false"))
		f.afterGet = func(client.Object) error {
			f.afterGet = nil
			return pause("true")
		}
		f.run(5 * time.Second)
		if got := f.fate(); got != "by hand" {
			f.Errorf("got %s", got)
		}
	})
}
