package instance

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/drift"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/translate"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// unapplied is the hash of a field whose state in the cloud is not known.
const unapplied = "?"

// No valid spec has a longer list, or a longer key, label or tag in one.
const mostEntries, longestEntry = 256, 128

// update is the phase of a machine that has its VM. It applies the edits that a live VM can take.
type update struct {
	job *job[editResult]
	// Disks have a retry of their own, so that a change that Google puts off holds up no other.
	retry, diskRetry retry
	// Until editUncertainUntil, a call that got no answer may still arrive and undo an edit. provisional holds the hashes
	// of the fields that were applied meanwhile. The record leaves them unapplied, so they are applied again afterwards.
	editUncertainUntil time.Time
	provisional        map[string]string

	inspection    inspection
	loadBalancers loadBalancerCheck
}

// resumeUpdate is for a VM that an earlier process looked after. That process may have been in the middle of an edit.
func resumeUpdate(record *records.Instance) *update {
	if slices.Contains(slices.Collect(maps.Values(record.Applied)), unapplied) {
		return &update{editUncertainUntil: time.Now().Add(settleTime)}
	}
	return &update{}
}

// step brings the VM in line with its spec as far as it can. It returns what is not applied yet, or nil.
// known is false if the VM must first be read to tell.
func (u *update) step(ctx context.Context, r *reconcile, client *cloud.Client, vm *cloud.VM) (_ *condition.Problem, known bool, _ error) {
	if r.record.Applied == nil {
		// The spec could not be read when the VM was adopted.
		r.record.Applied, r.record.Managed = maps.Clone(r.hashes), r.wantedEntries()
	}
	faults := r.machine.Findings.Errors()
	if len(faults) == 0 {
		u.loadBalancers.step(r, client, vm)
	}
	if err := u.finishEdit(ctx, r, client); err != nil {
		return nil, false, err
	}
	if !time.Now().Before(u.editUncertainUntil) {
		u.editUncertainUntil, u.provisional = time.Time{}, nil
	}
	if len(faults) > 0 {
		return condition.Problemf(condition.ReasonInvalidSpec, "No edit is applied until the spec is valid: %s", faults), true, nil
	}

	r.acceptEditsThatMatch(vm)
	var pending, differs *condition.Problem
	inPlace, fixed := u.editedFields(r, client)
	if len(inPlace) > 0 {
		err := u.startEdit(ctx, r, client, inPlace)
		if pending = condition.AsProblem(err); err != nil && pending == nil {
			return nil, false, err
		}
		updating := condition.Problemf(condition.ReasonUpdating, "Applying %s.", strings.Join(inPlace, ", "))
		pending = cmp.Or(pending, joinProblems(u.retry.problem, u.diskRetry.problem), updating)
	}
	// A disk can wait for hours, which must not hide other differences.
	onlyDisksWait := u.diskRetry.problem != nil && !slices.ContainsFunc(inPlace, func(field string) bool { return !isDiskField(field) })
	switch {
	case len(inPlace) > 0 && !onlyDisksWait:
	case u.loadBalancers.job != nil && r.record.Uninspected:
		return nil, false, nil
	default:
		found, known := u.inspection.step(r, client, vm)
		if !known {
			blockedBy := u.inspection.job.blockedBy()
			return blockedBy, blockedBy != nil, nil
		}
		_, fixed = u.editedFields(r, client)
		differs = differing(found, slices.Concat(fixed, inPlace))
	}
	var replace, lifted *condition.Problem
	if len(fixed) > 0 {
		replace = condition.Problemf(condition.ReasonNeedsNewMachine, "Edits to %s cannot be applied to an existing VM, "+
			"and need a new Machine. Delete this Machine and make another, or undo them.", strings.Join(fixed, ", "))
	}
	if vm := r.state.watch.latest().VM; pending == nil && vm != nil && r.machine.Spec.DeletionProtection && !vm.DeletionProtection {
		lifted = condition.Problemf(condition.ReasonProtectionLifted, "deletionProtection is true, but the VM is not protected, "+
			"so deleting the Machine deletes it. Set the field to false, and to true again to protect it.")
	}
	err := r.engine.config.Companions.Review(ctx, r.ref(client, r.record.Location()), r.machine.Spec)
	ambiguous := condition.AsProblem(err)
	if err != nil && ambiguous == nil {
		return nil, false, err
	}
	return joinProblems(replace, pending, ambiguous, differs, lifted), true, nil
}

// acceptEditsThatMatch counts as applied a machine type, provisioning model or disk type that was edited to what the VM
// has, as after a fallback or a resize by hand.
func (r *reconcile) acceptEditsThatMatch(vm *cloud.VM) {
	spec := r.machine.Spec
	sameType, sameModel := spec.MachineType == vm.MachineType, gcpprovider.Model(spec) == modelOf(vm)
	if sameType {
		setHash(&r.record, "machineType", r.hashes["machineType"])
	}
	if sameModel && !vm.Interruptible {
		setHash(&r.record, "provisioningModel", r.hashes["provisioningModel"])
		setHash(&r.record, "preemptible", r.hashes["preemptible"])
	}
	if r.record.FallbackDisks != "" && r.record.FallbackDisks == r.hashes[drift.Disks] {
		r.record.Applied[drift.Disks], r.record.FallbackDisks = r.record.FallbackDisks, ""
	}
	if sameType && sameModel && r.record.FallbackDisks == "" {
		r.record.Fallback = ""
	}
}

// modelOf returns the VM's provisioning model in the form of gcpprovider.Model.
func modelOf(vm *cloud.VM) string {
	if vm.Interruptible {
		return "SPOT"
	}
	return cmp.Or(vm.ProvisioningModel, "STANDARD")
}

// joinProblems returns one problem with the reason of the first and the messages of all, or nil if all are nil.
func joinProblems(problems ...*condition.Problem) (joined *condition.Problem) {
	for _, problem := range problems {
		switch {
		case problem == nil:
		case joined == nil:
			joined = problem
		default:
			joined = condition.Problemf(joined.Reason, "%s Also: %s", joined.Message, problem.Message)
		}
	}
	return joined
}

// withRecheck adds the times at which an edit or a check is due again.
func (u *update) withRecheck(r *reconcile, status Status) Status {
	status = status.recheckBy(u.editUncertainUntil).recheckBy(u.retry.at).recheckBy(u.diskRetry.at)
	return status.recheckBy(u.inspection.dueAt()).recheckBy(u.loadBalancers.dueAt(r))
}

func (u *update) editedFields(r *reconcile, client *cloud.Client) (inPlace, fixed []string) {
	stored := drift.VM{Hashes: r.record.Applied, Project: r.record.Project, Zone: r.record.Zone}
	if len(u.provisional) > 0 {
		stored.Hashes = maps.Clone(stored.Hashes)
		maps.Copy(stored.Hashes, u.provisional)
	}
	wanted := drift.VM{Hashes: r.hashes, Project: cmp.Or(r.machine.Spec.ProjectID, client.Project()), Zone: r.machine.Spec.Zone}
	for _, difference := range drift.Compare(stored, wanted) {
		switch difference.Effect {
		case drift.InPlace:
			inPlace = append(inPlace, difference.Field)
		case drift.Replace:
			fixed = append(fixed, difference.Field)
		}
	}
	return inPlace, fixed
}

// startEdit starts a job that applies the fields, unless one is running or it is too soon to retry.
func (u *update) startEdit(ctx context.Context, r *reconcile, client *cloud.Client, fields []string) error {
	if r.machine.Paused {
		u.job.cancel()
		return paused
	}
	if u.diskRetry.backingOff() {
		fields = slices.DeleteFunc(slices.Clone(fields), isDiskField)
	}
	if u.job != nil || u.retry.backingOff() || len(fields) == 0 {
		return nil
	}
	input, err := r.input(ctx, r.record.Location())
	if err != nil {
		return err
	}
	wanted := r.wantedEntries()
	if translate.RestoresUserData(input, r.record.Managed.Metadata) {
		script, err := r.userData(ctx)
		if err != nil {
			return err
		}
		input.UserData = string(script)
		if problem := invalidSpec(translate.CheckMetadata(input)); problem != nil {
			return problem
		}
	}

	// The intent is saved first, so that a crash cannot leave an entry on the VM that the record does not list.
	for _, field := range fields {
		delete(u.provisional, field)
		r.record.Applied = with(r.record.Applied, field, unapplied)
		if entries := entriesOf(&r.record.Managed, field); entries != nil {
			*entries = union(*entries, *entriesOf(&wanted, field))
		}
	}
	if err := r.save(ctx); err != nil {
		return err
	}
	u.inspection.reset()
	r.log("Updating the VM", "fields", fields)
	edit := &edit{
		client: client, where: r.record.Location(), id: r.record.InstanceID, fields: fields, hashes: r.hashes,
		input: input, managed: r.record.Managed, wanted: wanted, membership: r.machine.Membership,
	}
	u.job = startJob(r.state, edit.run)
	return nil
}

// finishEdit records the result of the job, if it has ended.
func (u *update) finishEdit(ctx context.Context, r *reconcile, client *cloud.Client) error {
	if u.job == nil || u.job.result() == nil {
		return nil
	}
	result := u.job.result()
	final := !u.job.task.Started.Before(u.editUncertainUntil)
	for field, hash := range result.applied {
		if !final {
			u.provisional = with(u.provisional, field, hash)
			continue
		}
		setHash(&r.record, field, hash)
		if field == drift.TargetPools || field == drift.LoadBalancer {
			u.loadBalancers.checkedAt = time.Now()
		}
		if entries := entriesOf(&r.record.Managed, field); entries != nil {
			*entries = *entriesOf(&result.wanted, field)
		}
	}
	if len(result.differs) > 0 {
		r.record.Differs = union(r.record.Differs, result.differs)
	}
	if final && len(result.applied) > 0 {
		if err := r.save(ctx); err != nil {
			return err
		}
	}

	u.job = nil
	if result.uncertain {
		u.editUncertainUntil = time.Now().Add(settleTime)
	}
	if result.vm != nil {
		r.stopWatch()
		r.watchVM(client, &r.record, result.vm)
	}
	u.noteDiskResult(r, result)
	if result.problem != nil {
		u.retry.recordFailure(r, result.problem)
	} else {
		u.retry = retry{}
	}
	return nil
}

// setHash notes that the VM has a field as the spec does. A field that is unset has no hash.
func setHash(record *records.Instance, field, hash string) {
	delete(record.Applied, field)
	if hash != "" {
		record.Applied[field] = hash
	}
}

// withoutLoadBalancers returns the hashes of a VM that was just inserted, and so is in no load balancer yet.
func withoutLoadBalancers(hashes map[string]string) map[string]string {
	applied := maps.Clone(hashes)
	for _, field := range []string{drift.TargetPools, drift.LoadBalancer} {
		if applied[field] != "" {
			applied[field] = unapplied
		}
	}
	return applied
}

// wantedEntries lists the labels, tags, metadata keys and load balancers that the spec asks for.
func (r *reconcile) wantedEntries() records.Managed {
	spec := r.machine.Spec
	if spec == nil {
		return records.Managed{}
	}
	var keys []string
	for _, entry := range spec.Metadata {
		keys = append(keys, entry.Key)
	}
	// The spec of an adopted VM may be invalid, but its record must be valid, and small enough to save.
	bounded := func(items []string) []string {
		items = slices.DeleteFunc(union(items, nil), func(item string) bool { return len(item) > longestEntry })
		return items[:min(len(items), mostEntries)]
	}
	pools := slices.DeleteFunc(slices.Clone(spec.TargetPools), func(pool string) bool { return !names.Valid(pool) })
	wanted := records.Managed{
		Labels: bounded(slices.Collect(maps.Keys(spec.Labels))), Tags: bounded(spec.Tags),
		Metadata: bounded(keys), TargetPools: bounded(pools),
	}
	if r.hashes[drift.LoadBalancer] != "" && names.Valid(r.machine.Membership.Group) {
		wanted.InstanceGroups = []string{r.machine.Membership.Group}
	}
	return wanted
}

// entriesOf returns the list that belongs to a field, or nil if it has none.
func entriesOf(m *records.Managed, field string) *[]string {
	return map[string]*[]string{
		drift.Labels: &m.Labels, drift.Tags: &m.Tags, drift.Metadata: &m.Metadata,
		drift.TargetPools: &m.TargetPools, drift.LoadBalancer: &m.InstanceGroups,
	}[field]
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func without(items, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return slices.Contains(unwanted, item) })
}
