package instance

import (
	"context"
	"maps"

	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// owns reports whether the record proves the VM to be ours.
func (r *record) owns(vm *cloud.VM) bool {
	if token := vm.Labels[OwnerLabel]; token != "" {
		return token == r.Token
	}
	return r.InstanceID != 0 && vm.ID == r.InstanceID
}

func conflict(where cloud.InstanceKey, why string) *Problem {
	return problemf(ReasonInstanceConflict, "VM %s exists, but %s, so it is left alone. Delete that VM, or give the Machine another name.", where, why)
}

// Adoptable returns nil if the subject may take over a VM at where that its record does not already
// prove to be its own. A *Problem says why not.
func (s *Subject) Adoptable(ctx context.Context, where cloud.InstanceKey, vm *cloud.VM) error {
	named := s.ProviderID == providerID(where) && !s.CopiedProviderID()
	switch {
	case vm.Labels[OwnerLabel] != "" && (named || vm.Labels[ClusterLabel(s.ClusterID)] == "owned"):
		return problemf(ReasonInstanceConflict, "VM %s has a label %s that matches no record on this Machine, so it is left alone. "+
			"If it is this Machine's VM, remove that label from it, and it is adopted. Otherwise delete it, or give the Machine another name.", where, OwnerLabel)
	case vm.Labels[OwnerLabel] != "":
		return conflict(where, "its label "+OwnerLabel+" shows that it was made for another Machine")
	case !named && vm.Labels[ClusterLabel(s.ClusterID)] != "owned":
		return conflict(where, "it lacks this cluster's label "+ClusterLabel(s.ClusterID))
	}
	claimed, err := s.Claimed(ctx, providerID(where))
	if err == nil && claimed {
		return conflict(where, "another Machine claims it")
	}
	return err
}

// adopt puts a VM at the record's location in the working record, or says why it is not ours.
// unfinished is for a VM whose maker may not have joined it to its load balancers yet.
func (p *pass) adopt(ctx context.Context, vm *cloud.VM, unfinished bool) (bool, error) {
	where := p.record.location()
	if p.record.Token != "" && vm.Labels[OwnerLabel] == p.record.Token {
		p.record.State, p.record.InstanceID, p.record.SentAt = stateBuilt, vm.ID, 0
		return true, nil
	}
	if err := p.subject.Adoptable(ctx, where, vm); err != nil {
		return false, err
	}
	if unfinished && inTransit(vm) {
		return false, problemf(ReasonStarting, "VM %s of this cluster is %s. It is adopted if it comes to run.", where, vm.Status)
	}
	if !p.claim(where, p.memory) {
		return false, conflict(where, "another Machine claims it")
	}
	if err := p.ensureToken(); err != nil {
		return false, err
	}
	p.record.State, p.record.InstanceID, p.record.Fallback, p.record.SentAt = stateBuilt, vm.ID, "", 0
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
	where, own := p.ownProviderID()
	if recorded := p.record.location(); recorded.Name != "" && (!own || recorded == where) {
		return p.recordedClient(ctx)
	}
	spec := p.subject.Spec
	if !own && (spec == nil || !resourceName.MatchString(spec.Zone) || !resourceName.MatchString(p.subject.VMName)) {
		return nil, nil
	}
	if spec == nil {
		return nil, problemf(ReasonInvalidSpec, "The spec names the credentials for VM %s, but cannot be read: %s", where, p.subject.Findings.Errors())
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
	p.record.locate(where)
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
			p.memory.setBack(cloudProblem("reading the VM", read.err))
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
