package instance

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/drift"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/translate"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/remedy"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

const (
	// loadBalancerField stands among the spec's fields for the instance group and backend service.
	loadBalancerField = "loadBalancer"
	targetPoolsField  = "targetPools"
	protectionField   = "deletionProtection"
	// unapplied is the fingerprint of a field whose state in the cloud is not known.
	unapplied = "?"
)

// unjoined returns the fingerprints of a VM fresh from its insert, which is in no load balancer.
func unjoined(fingerprints map[string]string) map[string]string {
	applied := maps.Clone(fingerprints)
	for _, field := range []string{targetPoolsField, loadBalancerField} {
		if applied[field] != "" {
			applied[field] = unapplied
		}
	}
	return applied
}

// wanted lists the entries that the spec puts on or around the VM.
func (p *pass) wanted() records.Managed {
	spec := p.subject.Spec
	if spec == nil {
		return records.Managed{}
	}
	wanted := records.Managed{Labels: slices.Sorted(maps.Keys(spec.Labels)), Tags: union(spec.Tags, nil), TargetPools: union(spec.TargetPools, nil)}
	// An adopted spec need not be valid, but a record must.
	wanted.TargetPools = slices.DeleteFunc(wanted.TargetPools, func(pool string) bool { return !names.Valid(pool) })
	for _, entry := range spec.Metadata {
		wanted.Metadata = union(wanted.Metadata, []string{entry.Key})
	}
	if p.fingerprints[loadBalancerField] != "" && names.Valid(p.subject.InstanceGroup) {
		wanted.InstanceGroups = []string{p.subject.InstanceGroup}
	}
	return wanted
}

// of returns the list that belongs to a field, or nil if it has none.
func managedEntries(m *records.Managed, field string) *[]string {
	return map[string]*[]string{
		"labels": &m.Labels, "tags": &m.Tags, "gcpMetadata": &m.Metadata, targetPoolsField: &m.TargetPools, loadBalancerField: &m.InstanceGroups,
	}[field]
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func without(items, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return slices.Contains(unwanted, item) })
}

// editedFields compares the spec with what the VM has.
func (p *pass) editedFields(client *cloud.Client) (inPlace, fixed []string) {
	stored := drift.VM{Hashes: p.record.Applied, Project: p.record.Project, Zone: p.record.Zone}
	if len(p.memory.provisional) > 0 {
		stored.Hashes = maps.Clone(stored.Hashes)
		maps.Copy(stored.Hashes, p.memory.provisional)
	}
	spec := p.subject.Spec
	wanted := drift.VM{Hashes: p.fingerprints, Project: cmp.Or(spec.ProjectID, client.Project()), Zone: spec.Zone}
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

// applyEdits brings a live VM in line with its spec where that can be done, and names what cannot.
func (p *pass) applyEdits(ctx context.Context, client *cloud.Client) (condition.Condition, error) {
	if p.record.Applied == nil {
		// The spec could not be read when the VM became ours.
		p.record.Applied, p.record.Managed = maps.Clone(p.fingerprints), p.wanted()
	}
	if err := p.collectEdit(ctx, client); err != nil {
		return condition.Condition{}, err
	}
	if time.Now().Before(p.memory.editDoubt) {
		p.memory.wakeAt(p.memory.editDoubt)
	} else {
		p.memory.provisional = nil
	}
	if faults := p.subject.Findings.Errors(); len(faults) > 0 {
		return condition.Problemf(condition.ReasonInvalidSpec, "No edit is applied until the spec is valid: %s", faults).Condition(condition.SpecApplied, metav1.ConditionFalse), nil
	}

	inPlace, fixed := p.editedFields(client)
	var pending *condition.Problem
	if len(inPlace) > 0 {
		var err error
		if pending, err = p.startEdit(ctx, client, inPlace); err != nil {
			return condition.Condition{}, err
		}
	}
	if len(fixed) > 0 {
		replace := condition.Problemf(condition.ReasonNeedsNewMachine, "Edits to %s cannot be applied to an existing VM, and need a new Machine. Replace this one, or undo them.", strings.Join(fixed, ", "))
		if pending != nil {
			replace.Message += " Also: " + pending.Message
		}
		pending = replace
	}
	if vm := p.memory.watch.Latest().VM; pending == nil && vm != nil && p.subject.Spec.DeletionProtection && !vm.DeletionProtection {
		pending = condition.Problemf(condition.ReasonProtectionLifted, "deletionProtection is true, but the VM is not protected, so deleting the Machine deletes it. "+
			"Set the field to false, and to true again to protect it.")
	}
	if pending == nil {
		return condition.Condition{Type: condition.SpecApplied, Status: metav1.ConditionTrue, Reason: condition.ReasonUpToDate}, nil
	}
	return pending.Condition(condition.SpecApplied, metav1.ConditionFalse), nil
}

func (p *pass) startEdit(ctx context.Context, client *cloud.Client, fields []string) (*condition.Problem, error) {
	if p.subject.Paused {
		if p.memory.edit != nil {
			p.memory.edit.cancel()
		}
		return paused, nil
	}
	updating := cmp.Or(p.memory.problem, condition.Problemf(condition.ReasonUpdating, "Applying %s.", strings.Join(fields, ", ")))
	if p.memory.edit != nil || p.memory.resting() {
		return updating, nil
	}

	input, err := p.input(ctx, p.record.Location())
	if err != nil {
		return nil, err
	}
	job := &edit{client: client, where: p.record.Location(), id: p.record.InstanceID, input: input, wanted: p.wanted(), service: p.subject.BackendService}
	// Dropping an override of the user data brings the Secret's back.
	if key := translate.Metadata(input)[0].Key; slices.Contains(without(p.record.Managed.Metadata, job.wanted.Metadata), key) {
		script, err := p.userData(ctx)
		if problem, ok := errors.AsType[*condition.Problem](err); ok {
			return problem, nil
		} else if err != nil {
			return nil, err
		}
		job.input.UserData = string(script)
	}

	// Intent first: a crash must not leave an entry on the VM that the record does not list.
	for _, field := range fields {
		delete(p.memory.provisional, field)
		p.record.Applied = with(p.record.Applied, field, unapplied)
		if entries := managedEntries(&p.record.Managed, field); entries != nil {
			*entries = union(*entries, *managedEntries(&job.wanted, field))
		}
	}
	if err := p.save(ctx); err != nil {
		return nil, err
	}
	job.managed = p.record.Managed
	fingerprints := p.fingerprints
	p.memory.edit = start(p.memory, func(ctx context.Context, _ *progress) editResult {
		result := editResult{fingerprints: fingerprints, wanted: job.wanted}
		for _, field := range fields {
			if err := job.apply(ctx, field); err != nil {
				result.problem = cmp.Or(result.problem, remedy.Explain("applying "+field, err))
				result.uncertain = result.uncertain || cloud.Classify(err).Uncertain
			} else {
				result.applied = append(result.applied, field)
			}
		}
		result.vm = job.edited
		return result
	})
	return updating, nil
}

type editResult struct {
	applied []string
	// These two are as the spec was when the edit began.
	fingerprints map[string]string
	wanted       records.Managed
	problem      *condition.Problem
	// uncertain is set if a call that failed may yet take effect.
	uncertain bool
	// vm is set if the edit has outdated the inventory's view.
	vm *cloud.VM
}

func (p *pass) collectEdit(ctx context.Context, client *cloud.Client) error {
	if p.memory.edit == nil {
		return nil
	}
	result := p.memory.edit.outcome()
	if result == nil {
		return nil
	}
	final := !p.memory.edit.started.Before(p.memory.editDoubt)
	for _, field := range result.applied {
		if !final {
			p.memory.provisional = with(p.memory.provisional, field, result.fingerprints[field])
			continue
		}
		if delete(p.record.Applied, field); result.fingerprints[field] != "" {
			p.record.Applied[field] = result.fingerprints[field]
		}
		if entries := managedEntries(&p.record.Managed, field); entries != nil {
			*entries = *managedEntries(&result.wanted, field)
		}
	}
	if final && len(result.applied) > 0 {
		if err := p.save(ctx); err != nil {
			return err
		}
	}
	if result.uncertain {
		p.memory.editDoubt = time.Now().Add(settleTime)
	}
	if p.memory.edit = nil; result.vm != nil {
		p.memory.stopWatch()
		p.memory.watchVM(client, &p.record, p.subject.ClusterID, result.vm)
	}
	if result.problem != nil {
		p.memory.setBack(result.problem)
	} else {
		p.memory.clearSetbacks()
	}
	return nil
}
