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

	// These change the cloud as somebody else would, and return when the change is done.
	DeleteVM(name string)
	StopVM(name string)
	AddForeignVM(name string)
}

// RunWithoutFaults runs, in parallel, the scenarios that need no injected fault, and so work on a real cloud too.
func RunWithoutFaults(t *testing.T, open func(*testing.T) (*harness.Project, API, Cloud)) {
	for _, scenario := range withoutFaults {
		t.Run(scenario.name, func(t *testing.T) {
			t.Parallel()
			project, api, cloud := open(t)
			scenario.run(&fixture{Project: project, api: api, cloud: cloud})
		})
	}
}

// These replace the embedded Project's methods, which work only with the emulator.

func (f *fixture) VM(name string) *compute.Instance { return f.cloud.VM(name) }
func (f *fixture) VMNames() []string                { return f.cloud.VMNames() }
func (f *fixture) Writes() []string                 { return f.cloud.Writes() }
func (f *fixture) RequireEmptyCloud()               { f.cloud.RequireEmptyCloud() }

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
