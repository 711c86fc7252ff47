package scenarios

import (
	"fmt"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/gceactuator/gce-actuator/test/harness"
)

// MachineAPI returns OpenShift's Machines as an API.
func MachineAPI(p *harness.Project) API { return machineAPI{p} }

type machineAPI struct{ p *harness.Project }

func (a machineAPI) Create(name string, edits ...func(*harness.Spec)) {
	a.p.Create(a.p.Machine(name, edits...))
}

func (a machineAPI) Edit(name string, edit func(*harness.Spec)) {
	a.p.EditSpec(a.p.Machine(name), edit)
}

func (a machineAPI) Delete(name string) { a.p.Delete(a.p.Machine(name)) }

func (a machineAPI) Copy(name, copyName string) {
	a.p.AwaitPhase(a.p.Machine(name), machinev1.PhaseRunning)
	saved := a.p.Kubectl("", "get", "machine", name, "--output=yaml")
	a.p.Kubectl(strings.Replace(saved, "\n  name: "+name+"\n", "\n  name: "+copyName+"\n", 1), "apply", "--filename=-")
}

func (a machineAPI) Restore(name string) {
	machine := a.p.Machine(name)
	a.p.Edit(machine, func() { machine.Finalizers = nil })
	backup := machine.DeepCopy()
	a.p.Delete(machine)
	a.p.AwaitGone(machine)
	backup.UID, backup.ResourceVersion = "", ""
	a.p.Create(backup)
}

func (a machineAPI) Reconcile(name string) { a.p.Reconcile(a.p.Machine(name)) }

func (a machineAPI) Observe(name string) State {
	machine := a.p.Machine(name)
	err := a.p.Get(machine)
	if apierrors.IsNotFound(err) {
		return State{Gone: true}
	}
	a.p.Must(err)
	text := ptr.Deref(machine.Status.ErrorMessage, "")
	for _, condition := range machine.Status.Conditions {
		text += fmt.Sprintf("\n%s=%s %s: %s", condition.Type, condition.Status, condition.Reason, condition.Message)
	}
	phase := harness.Phase(machine)
	return State{
		Ready:      phase == machinev1.PhaseProvisioned || phase == machinev1.PhaseRunning,
		Failed:     phase == machinev1.PhaseFailed,
		ProviderID: ptr.Deref(machine.Spec.ProviderID, ""),
		Text:       text,
	}
}
