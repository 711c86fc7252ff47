package scenarios

import (
	"fmt"
	"testing"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/test/harness"
)

// A Cloud holds one scenario's VMs, under the names that the scenario gives its machines. Its
// methods end the test when they fail.
type Cloud interface {
	ProviderID(name string) string
	VM(name string) *compute.Instance
	VMNames() []string
	// Writes returns the methods of the controller's writes, oldest first.
	Writes() []string
	RequireEmptyCloud()

	// These act behind the controller's back, and return once that is done.
	DeleteVM(name string)
	StopVM(name string)
	AddForeignVM(name string)
}

// RunWithoutFaults runs, in parallel, the scenarios that any cloud can stage.
func RunWithoutFaults(t *testing.T, open func(*testing.T) (*harness.Project, API, Cloud)) {
	for _, scenario := range withoutFaults {
		t.Run(scenario.name, func(t *testing.T) {
			t.Parallel()
			project, api, cloud := open(t)
			scenario.play(&world{Project: project, api: api, cloud: cloud})
		})
	}
}

// These hide the Project's methods, which know only the emulator.

func (w *world) VM(name string) *compute.Instance { return w.cloud.VM(name) }
func (w *world) VMNames() []string                { return w.cloud.VMNames() }
func (w *world) Writes() []string                 { return w.cloud.Writes() }
func (w *world) RequireEmptyCloud()               { w.cloud.RequireEmptyCloud() }

type emulated struct{ *harness.Project }

func (e emulated) ProviderID(name string) string {
	return fmt.Sprintf("gce://%s/%s/%s", e.ID, harness.Zone, name)
}

func (e emulated) DeleteVM(name string) { e.Must(e.Cloud.DeleteVM(e.ID, harness.Zone, name)) }
func (e emulated) StopVM(name string)   { e.Must(e.Cloud.StopVM(e.ID, harness.Zone, name)) }

func (e emulated) AddForeignVM(name string) {
	e.Must(e.Cloud.Seed(emulator.Foreign{
		Project: e.ID, Zone: harness.Zone, Name: name, Labels: map[string]string{"kubernetes-io-cluster-another": "owned"},
	}))
}
