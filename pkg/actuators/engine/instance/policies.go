package instance

import (
	"context"
	"slices"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/drift"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/translate"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// withPolicies adds what the spec's resource policies have resolved to.
func withPolicies(entries records.Managed, policies translate.References) records.Managed {
	entries.DiskPolicies = union(lastSegments(policies.DiskPolicies), nil)
	for _, path := range policies.InstancePolicies {
		entries.VMPolicy = names.LastSegment(path)
	}
	return entries
}

func lastSegments(paths []string) (segments []string) {
	for _, path := range paths {
		segments = append(segments, names.LastSegment(path))
	}
	return segments
}

// reviewPolicies resolves an edited list of resource policies, and notes in the record if it needs a new VM. It makes no call
// to Google. It returns a Problem while the edit waits for a companion.
func (r *reconcile) reviewPolicies(ctx context.Context, client *cloud.Client) (translate.References, error) {
	const field = drift.ResourcePolicies
	record, hash := &r.record, r.hashes[field]
	stored := record.Applied[field]
	if stored == hash || !record.NeedsReplacement(field, hash) {
		delete(record.Inapplicable, field)
	}
	// The record of an adopted VM, or of an earlier release, has only the hash of the list.
	unlisted := stored != "" && stored != unapplied && record.Managed.VMPolicy == "" && len(record.Managed.DiskPolicies) == 0
	if stored == hash && !unlisted {
		return translate.References{}, nil
	}
	policies, err := r.engine.config.Companions.ResolvePolicies(ctx, r.ref(client, record.Location()), r.machine.Spec)
	switch {
	case condition.AsProblem(err) != nil && (stored == hash || record.NeedsReplacement(field, hash)):
		// Nothing waits for the companion.
	case err != nil:
		return policies, err
	case stored == hash:
		record.Managed = withPolicies(record.Managed, policies)
	case unlisted || withPolicies(records.Managed{}, policies).VMPolicy != record.Managed.VMPolicy:
		record.Inapplicable = with(record.Inapplicable, field, hash)
	default:
		delete(record.Inapplicable, field)
	}
	return policies, nil
}

// diskPolicies gives each disk that came with the VM the spec's policies. Those that others have attached stay.
func (e *edit) diskPolicies(ctx context.Context, current *compute.Instance) error {
	request, _ := translate.Instance(e.input)
	for _, attached := range drift.Attached(request, current) {
		switch {
		case attached == nil:
			e.result.differs = append(e.result.differs, drift.Disks)
		case !isLocalSSD(attached):
			if err := e.changePolicies(ctx, names.LastSegment(attached.Source)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *edit) changePolicies(ctx context.Context, name string) error {
	disk, err := e.readDisk(ctx, name)
	if err != nil {
		return err
	}
	// Google may allow a disk only one schedule, so the old one goes first.
	dropped := without(e.managed.DiskPolicies, e.wanted.DiskPolicies)
	for _, link := range disk.Policies {
		if slices.Contains(dropped, names.LastSegment(link)) {
			if err := e.client.RemoveDiskPolicy(ctx, e.where, name, link); err != nil {
				return err
			}
		}
	}
	for _, path := range e.input.References.DiskPolicies {
		if !slices.Contains(lastSegments(disk.Policies), names.LastSegment(path)) {
			if err := e.client.AddDiskPolicy(ctx, e.where, name, path); err != nil {
				return err
			}
		}
	}
	return nil
}
