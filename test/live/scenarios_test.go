//go:build live

package live

import (
	"os"
	"path"
	"slices"
	"strings"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gceactuator/gce-actuator/test/harness"
	"github.com/gceactuator/gce-actuator/test/scenarios"
)

func useCredentials(p *harness.Project, file string) {
	p.T.Helper()
	credentials, err := os.ReadFile(file)
	p.Must(err)
	p.Must(p.Client.Update(p.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: harness.NewSpec().CredentialsSecret.Name},
		Data:       map[string][]byte{"service_account.json": credentials},
	}))
}

// liveAPI gives a scenario's machines the scope's names, and small VMs in its network.
type liveAPI struct {
	machines scenarios.API
	scope    scope
}

func (a liveAPI) small(spec *harness.Spec) {
	s, labels := a.scope, map[string]string{runLabel: a.scope.run}
	spec.ProjectID, spec.Region, spec.Zone, spec.MachineType, spec.Labels = s.project, s.region(), s.zone, machineType, labels
	spec.Disks = []*machinev1.GCPDisk{{Boot: true, AutoDelete: true, SizeGB: 10, Type: "pd-standard", Image: image, Labels: labels}}
	spec.NetworkInterfaces = []*machinev1.GCPNetworkInterface{{Network: s.network(), Subnetwork: s.network()}}
}

func (a liveAPI) Create(name string, edits ...func(*harness.Spec)) {
	a.machines.Create(a.scope.names+name, slices.Insert(edits, 0, a.small)...)
}

func (a liveAPI) Edit(name string, edit func(*harness.Spec)) {
	a.machines.Edit(a.scope.names+name, edit)
}
func (a liveAPI) Delete(name string) { a.machines.Delete(a.scope.names + name) }
func (a liveAPI) Copy(name, copyName string) {
	a.machines.Copy(a.scope.names+name, a.scope.names+copyName)
}
func (a liveAPI) Restore(name string)   { a.machines.Restore(a.scope.names + name) }
func (a liveAPI) Reconcile(name string) { a.machines.Reconcile(a.scope.names + name) }
func (a liveAPI) Observe(name string) scenarios.State {
	return a.machines.Observe(a.scope.names + name)
}

type liveCloud struct {
	scope
	// ours names the operations that the test began, and not the controller.
	ours []string
}

func (c *liveCloud) ProviderID(name string) string {
	return "gce://" + path.Join(c.project, c.zone, c.names+name)
}

func (c *liveCloud) VM(name string) *compute.Instance { return c.get(c.names + name) }

func (c *liveCloud) VMNames() []string {
	names, err := listNames(c.api.Instances.List(c.project, c.zone), c.names)
	c.must(err)
	for i, name := range names {
		names[i] = strings.TrimPrefix(name, c.names)
	}
	return names
}

func (c *liveCloud) RequireEmptyCloud() {
	c.t.Helper()
	disks, err := listNames(c.api.Disks.List(c.project, c.zone), c.names)
	c.must(err)
	if vms := c.VMNames(); len(vms)+len(disks) > 0 {
		c.t.Errorf("VMs %v and disks %v are left", vms, disks)
	}
}

// Writes reads Google's list of operations, since a real cloud has no log of writes.
func (c *liveCloud) Writes() (methods []string) {
	list, err := c.api.ZoneOperations.List(c.project, c.zone).Filter("targetLink eq .*/instances/" + c.names + ".*").Do()
	c.must(err)
	began := func(op *compute.Operation) time.Time {
		at, err := time.Parse(time.RFC3339, op.InsertTime)
		c.must(err)
		return at
	}
	slices.SortStableFunc(list.Items, func(a, b *compute.Operation) int { return began(a).Compare(began(b)) })
	for _, op := range list.Items {
		if op.User != "system" && !slices.Contains(c.ours, op.Name) {
			methods = append(methods, "instances."+op.OperationType)
		}
	}
	return methods
}

func (c *liveCloud) writeOutside(call write) {
	c.t.Helper()
	op, err := c.send(call)
	c.must(err)
	c.ours = append(c.ours, op.Name)
}

func (c *liveCloud) DeleteVM(name string) {
	c.writeOutside(c.api.Instances.Delete(c.project, c.zone, c.names+name))
}
func (c *liveCloud) StopVM(name string) {
	c.writeOutside(c.api.Instances.Stop(c.project, c.zone, c.names+name))
}

func (c *liveCloud) AddForeignVM(name string) {
	vm := c.newVM(name)
	vm.Labels["kubernetes-io-cluster-another"] = "owned"
	c.writeOutside(c.insert(vm))
}
