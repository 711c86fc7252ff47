package instance

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/drift"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/translate"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/remedy"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// diskChange changes one disk of the VM.
type diskChange func(ctx context.Context, wanted infrav1.Disk, have *compute.AttachedDisk) error

// eachDisk goes on after a failure, so that one disk cannot hold up the others.
func (e *edit) eachDisk(ctx context.Context, current *compute.Instance, change diskChange) (first error) {
	request, _ := translate.Instance(e.input)
	for i, have := range drift.Attached(request, current) {
		if have == nil {
			e.result.differs = append(e.result.differs, drift.Disks)
		} else if err := change(ctx, e.input.Spec.Disks[i], have); err != nil && first == nil {
			first = &diskError{index: i, err: err}
		}
	}
	return first
}

type diskError struct {
	index int
	err   error
}

func (e *diskError) Error() string { return fmt.Sprintf("disk %d: %v", e.index, e.err) }
func (e *diskError) Unwrap() error { return e.err }

func (e *diskError) explain(field string) *condition.Problem {
	return remedy.Explain(fmt.Sprintf("applying %s to disk %d", field, e.index), e.err)
}

func isDiskField(field string) bool { return gcpprovider.TopField(field) == drift.Disks }

// noteDiskResult tries a refused change only now and then: Google lets a disk change once in several hours.
func (u *update) noteDiskResult(r *reconcile, result *editResult) {
	switch problem := result.diskProblem; {
	case problem != nil:
		u.diskRetry.recordFailure(r, problem)
		staysBusy := problem.Reason == condition.ReasonResourceBusy && u.diskRetry.backoff.Failures() > 3
		if staysBusy || problem.Reason == condition.ReasonRequestRefused {
			u.diskRetry.at = time.Now().Add(recheckPeriod)
		}
	case !u.diskRetry.backingOff():
		u.diskRetry = retry{}
	}
}

// grow leaves a disk that is too large as it is. The inspection then reports it.
func (e *edit) grow(ctx context.Context, wanted infrav1.Disk, have *compute.AttachedDisk) error {
	switch {
	case !drift.CanGrow(have.DiskSizeGb, wanted):
		e.result.differs = append(e.result.differs, drift.DiskSize)
	case wanted.SizeGB > have.DiskSizeGb:
		return e.client.ResizeDisk(ctx, e.where, names.LastSegment(have.Source), wanted.SizeGB)
	}
	return nil
}

// retune makes all edits of a disk in one update: Google allows one in four hours, and size and performance limit each other.
func (e *edit) retune(ctx context.Context, wanted infrav1.Disk, have *compute.AttachedDisk) error {
	if wanted.Type == gcpprovider.LocalSSD || cmp.Or(wanted.ProvisionedIOPS, wanted.ProvisionedThroughput) == 0 {
		return nil
	}
	name := names.LastSegment(have.Source)
	now, err := e.client.ReadDisk(ctx, e.where, name)
	if err != nil {
		return err
	}
	// What the user has not edited stays, since somebody may have changed it on the disk for a reason.
	edited := func(field string, value, current int64) int64 {
		if value == current || !slices.Contains(e.fields, field) {
			return 0
		}
		return value
	}
	change := cloud.DiskSettings{
		IOPS:       edited(drift.DiskIOPS, wanted.ProvisionedIOPS, now.IOPS),
		Throughput: edited(drift.DiskThroughput, wanted.ProvisionedThroughput, now.Throughput),
	}
	if change == (cloud.DiskSettings{}) {
		return nil
	}
	change.SizeGB = edited(drift.DiskSize, max(wanted.SizeGB, now.SizeGB), now.SizeGB)
	return e.client.UpdateDisk(ctx, e.where, name, change)
}
