package instance

import (
	"context"
	"maps"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/remedy"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// checkAdoption returns nil if the machine may take over a VM that its record does not prove to be its own.
func (p *pass) checkAdoption(ctx context.Context, where names.Instance, vm *cloud.VM) error {
	if problem := p.subject.CheckAdoption(where, vm.Labels); problem != nil {
		return problem
	}
	claimed, err := p.subject.Claimed(ctx, where.ProviderID())
	if err == nil && claimed {
		return machines.Conflict(where, "another Machine claims it")
	}
	return err
}

// adopt puts a VM at the record's location in the working record, or says why it is not ours.
// unfinished is for a VM whose maker may not have joined it to its load balancers yet.
func (p *pass) adopt(ctx context.Context, vm *cloud.VM, unfinished bool) (bool, error) {
	where := p.record.Location()
	if p.record.Token != "" && vm.Labels[records.OwnerLabel] == p.record.Token {
		p.record.State, p.record.InstanceID, p.record.SentAt = records.Built, vm.ID, 0
		return true, nil
	}
	if err := p.checkAdoption(ctx, where, vm); err != nil {
		return false, err
	}
	if unfinished && inTransit(vm) {
		return false, condition.Problemf(condition.ReasonStarting, "VM %s of this cluster is %s. It is adopted if it comes to run.", where, vm.Status)
	}
	if !p.claim(where, p.memory) {
		return false, machines.Conflict(where, "another Machine claims it")
	}
	if err := p.ensureToken(); err != nil {
		return false, err
	}
	p.record.State, p.record.InstanceID, p.record.Fallback, p.record.SentAt = records.Built, vm.ID, "", 0
	p.record.Applied, p.record.Managed = maps.Clone(p.fingerprints), p.wanted()
	if unfinished {
		p.record.Applied = unjoined(p.fingerprints)
	}
	p.memory.clearSetbacks()
	return true, nil
}

// locateUnrecorded points the working record at a VM that it did not ask for, and returns the
// client that reaches it. It returns nil if nothing says where to look.
func (p *pass) locateUnrecorded(ctx context.Context) (*cloud.Client, error) {
	where, own := p.subject.OwnProviderID()
	if recorded := p.record.Location(); recorded.Name != "" && (!own || recorded == where) {
		return p.recordedClient(ctx)
	}
	spec := p.subject.Spec
	if !own && (spec == nil || !names.Valid(spec.Zone) || !names.Valid(p.subject.VMName)) {
		return nil, nil
	}
	if spec == nil {
		return nil, condition.Problemf(condition.ReasonInvalidSpec, "The spec names the credentials for VM %s, but cannot be read: %s", where, p.subject.Findings.Errors())
	}
	client, err := p.specClient(ctx)
	if err != nil {
		return nil, err
	}
	if !own {
		if where, err = p.specLocation(client); err != nil {
			return nil, err
		}
	}
	p.record.SetLocation(where)
	p.record.Credentials = p.specCredentialsName()
	return client, nil
}

// takeOver is a pass over an object that has had a VM of which there is no record. It never builds.
func (p *pass) takeOver(ctx context.Context) (Status, error) {
	client, err := p.locateUnrecorded(ctx)
	if err != nil {
		return waiting(Unknown, err)
	}
	if client == nil {
		return notReady(Unknown, invalidSpec(p.specFaults())), nil
	}
	p.memory.watchVM(client, &p.record, p.subject.ClusterID, nil)
	sighting := p.memory.watch.Latest()
	if sighting.Err != nil || sighting.VM == nil {
		return p.unseen(sighting), nil
	}
	// The inventory may be older than an object that came after we started, and show an earlier VM of
	// that name. Its next list then brings another pass.
	if !p.subject.Created.Before(p.started) {
		if p.memory.resting() {
			return notReady(Unknown, p.memory.problem), nil
		}
		switch read := p.search(client); {
		case read != nil && read.err != nil:
			p.memory.setBack(remedy.Explain("reading the VM", read.err))
			return notReady(Unknown, p.memory.problem), nil
		case read == nil || read.vm == nil || read.vm.ID != sighting.VM.ID:
			return Status{}, nil
		}
	}
	if adopted, err := p.adopt(ctx, sighting.VM, false); !adopted {
		return waiting(Unknown, err)
	}
	return p.observe(ctx, sighting.VM)
}
