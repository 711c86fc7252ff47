package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gceactuator/gce-actuator/internal/fleet"
	"github.com/gceactuator/gce-actuator/internal/fleet/orphans"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// Verdict says what the controller would do with a Machine.
type Verdict string

// The verdicts.
const (
	Managed Verdict = "managed"
	Adopt   Verdict = "adopt"
	Create  Verdict = "create"
	Delete  Verdict = "delete"
	// Ignore is for a Machine that has failed already, or that another API is in charge of.
	Ignore Verdict = "ignore"
	// Conflict leaves the Machine waiting and the VM of its name alone.
	Conflict Verdict = "conflict"
	// Blocked leaves the Machine waiting until its credentials or its record are mended.
	Blocked Verdict = "blocked"
	// Fail marks the Machine as Failed, after which a health check may replace it.
	Fail    Verdict = "fail"
	Unknown Verdict = "unknown"
)

func (v Verdict) clean() bool {
	return !slices.Contains([]Verdict{Conflict, Blocked, Fail, Unknown}, v)
}

// Machine is the verdict on one Machine.
type Machine struct {
	fleet.Ref
	// VM is a projects/... path.
	VM      string  `json:"vm,omitempty"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail,omitempty"`
	// Changes are what an adoption would write, apart from the record and the conditions.
	Changes []string `json:"changes,omitempty"`
	// Warnings are faults of the spec, and the ways in which the VM differs from it and is left to.
	Warnings []string `json:"warnings,omitempty"`
}

type judge struct {
	google *fleet.Access
	listed map[names.Instance]*cloud.VM
	// claimants holds the Machines that have each providerID.
	claimants map[string][]fleet.Ref
	// unreadable keeps a project that fails from costing a call for each of its Machines.
	unreadable map[fleet.Site]error
}

func newJudge(google *fleet.Access, found *orphans.Result) *judge {
	j := &judge{google: google, listed: found.VMs, claimants: map[string][]fleet.Ref{}, unreadable: map[fleet.Site]error{}}
	for _, m := range found.Machines {
		if _, own := m.Subject().OwnProviderID(); own {
			j.claimants[m.Subject().ProviderID] = append(j.claimants[m.Subject().ProviderID], m.Ref)
		}
	}
	return j
}

// judge follows the life cycle's order. With an error, the verdict is not set.
func (j *judge) judge(ctx context.Context, m *fleet.Machine) (Machine, error) {
	subject := *m.Subject()
	result := Machine{Ref: m.Ref}
	decide := func(verdict Verdict, detail string) (Machine, error) {
		result.Verdict, result.Detail = verdict, detail
		return result, nil
	}
	_, named := subject.OwnProviderID()
	hadVM := named || subject.Provisioned && !subject.CopiedProviderID()
	faults := slices.Concat(subject.Findings.Errors(), gcpprovider.ValidateName(subject.VMName).Errors())
	_, recordErr := records.ParseInstance(subject.Record)
	switch {
	case m.Elsewhere:
		return decide(Ignore, "Cluster API is in charge of it.")
	case m.Failed() && m.Kind == fleet.KindMachine:
		return decide(Ignore, "It has failed already, and is left so until it is deleted.")
	case subject.Record != "" && recordErr != nil:
		return decide(Blocked, "Its record cannot be read: "+recordErr.Error()+".")
	case !hadVM && len(faults) > 0 && m.Deleting():
		return decide(Delete, "It is being deleted.")
	case !hadVM && len(faults) > 0:
		return decide(Fail, "Its spec is invalid: "+faults.String())
	case subject.Spec == nil && subject.OwnRecord() == nil:
		return decide(Blocked, "Its spec, which names the credentials, cannot be read: "+faults.String())
	}

	site, where := fleet.Locate(&subject)
	login, err := j.google.Login(ctx, site.Secret)
	if spec := subject.Spec; login.Fault != nil && spec != nil && spec.CredentialsSecret != nil && spec.CredentialsSecret.Name != "" {
		// Like the controller, turn to the spec's Secret once the recorded one is retired.
		site.Secret = types.NamespacedName{Namespace: subject.Namespace, Name: spec.CredentialsSecret.Name}
		login, err = j.google.Login(ctx, site.Secret)
	}
	if login.Fault != nil {
		return decide(Blocked, "The controller would wait for its credentials: "+login.Fault.Error()+".")
	} else if err != nil {
		return result, err
	}
	if where.Project = cmp.Or(where.Project, login.Project); where.Zone == "" && !hadVM {
		return decide(Create, "It has no zone or VM yet.")
	} else if !where.Valid() {
		return decide(Blocked, "Neither its spec nor its credentials say in which project and zone its VM is.")
	}
	result.VM = where.String()
	vm, err := j.read(ctx, site, login, where)
	if err != nil {
		return result, err
	}

	switch {
	case vm == nil && m.Deleting():
		return decide(Delete, "It is being deleted, and has no VM left.")
	case vm == nil && hadVM:
		return decide(Fail, "Its VM no longer exists, and is never made again.")
	case vm == nil:
		return decide(Create, "It has no VM yet.")
	}
	record := subject.OwnRecord()
	ours := record != nil && record.Token == vm.Labels[records.OwnerLabel]
	if !ours {
		if problem := subject.CheckAdoption(where, vm.Labels); problem != nil {
			return decide(Conflict, problem.Message)
		}
		if slices.ContainsFunc(j.claimants[where.ProviderID()], func(claimant fleet.Ref) bool { return claimant != m.Ref }) {
			return decide(Conflict, machines.Conflict(where, "another Machine claims it").Message)
		}
	}
	switch {
	case m.Deleting():
		return decide(Delete, "It is being deleted, and its VM with it.")
	case vm.Interruptible && vm.Stopped():
		return decide(Fail, "Its interruptible VM is "+vm.Status+", which counts as preempted.")
	case ours, record != nil && named && record.Location() == where:
		return decide(Managed, "")
	}
	result.Changes, result.Warnings = changes(m, &subject, where, vm, hadVM), warnings(&subject, vm)
	return decide(Adopt, "")
}

// read returns nil only after a direct read: a list may be partial, and a VM may lack the cluster's label.
func (j *judge) read(ctx context.Context, site fleet.Site, login *fleet.Login, where names.Instance) (*cloud.VM, error) {
	if vm := j.listed[where]; vm != nil {
		return vm, nil
	}
	if err := j.unreadable[site]; err != nil {
		return nil, err
	}
	vm, err := fleet.Ask(j.google, []*fleet.Login{login}, func(c *cloud.Client) (*cloud.VM, error) { return c.ReadVM(ctx, where) })
	if failure := cloud.Classify(err); failure != nil && (failure.Class == cloud.Denied || failure.Class == cloud.Throttled) {
		j.unreadable[site] = err
	}
	return vm, err
}

func changes(m *fleet.Machine, subject *machines.Description, where names.Instance, vm *cloud.VM, hadVM bool) []string {
	var changes []string
	if providerID := "gce://" + where.Project + "/" + where.Zone + "/" + where.Name; subject.ProviderID != providerID {
		changes = append(changes, "set spec.providerID to "+providerID)
	}
	if m.Kind == fleet.KindMachine {
		wanted := map[string]string{
			machinecontroller.MachineInstanceTypeLabelName: vm.MachineType,
			machinecontroller.MachineRegionLabelName:       where.Region(),
			machinecontroller.MachineAZLabelName:           where.Zone,
		}
		if vm.Interruptible {
			wanted[machinecontroller.MachineInterruptibleInstanceLabelName] = ""
		}
		for _, key := range slices.Sorted(maps.Keys(wanted)) {
			if value, has := m.Labels[key]; !has || value != wanted[key] {
				changes = append(changes, "set the Machine's label "+key+"="+wanted[key])
			}
		}
	}
	// Only a VM whose maker had not finished with it draws a write to the cloud.
	if !hadVM && subject.Spec != nil && !subject.Paused {
		if pools := subject.Spec.TargetPools; len(pools) > 0 {
			changes = append(changes, "add the VM to target pools "+strings.Join(pools, ", ")+", where it is missing")
		}
		if subject.InstanceGroup != "" {
			changes = append(changes, "add the VM to instance group "+subject.InstanceGroup+", if it is missing")
		}
	}
	return changes
}

func warnings(subject *machines.Description, vm *cloud.VM) []string {
	var warnings []string
	for _, finding := range subject.Findings {
		if finding.Warning {
			warnings = append(warnings, finding.String())
		} else {
			warnings = append(warnings, finding.String()+" (no edit is applied until that is mended)")
		}
	}
	spec := subject.Spec
	if spec == nil {
		return warnings
	}
	differs := func(field string, asked, has string) {
		if asked != has {
			warnings = append(warnings, fmt.Sprintf("%s is %q in the spec and %q on the VM, which is left as it is", field, asked, has))
		}
	}
	differs("machineType", spec.MachineType, vm.MachineType)
	differs("deletionProtection", fmt.Sprint(spec.DeletionProtection), fmt.Sprint(vm.DeletionProtection))
	for _, key := range slices.Sorted(maps.Keys(spec.Labels)) {
		differs("labels."+key, spec.Labels[key], vm.Labels[key])
	}
	if vm.Status != "RUNNING" {
		warnings = append(warnings, "the VM is "+vm.Status+", and is left so")
	}
	return warnings
}
