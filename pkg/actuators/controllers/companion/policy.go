package companion

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/subset"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

type policyKind struct{}

func (policyKind) about() kindInfo {
	info := connectorKind("compute", "ComputeResourcePolicy", "computeresourcepolicies")
	info.collection = "resourcePolicies"
	return info
}

func (policyKind) shortName(o *computev1.ComputeResourcePolicy) string {
	return cloudName(o, o.Spec.ResourceID)
}

func (policyKind) locate(ctx context.Context, refs *references, o *computev1.ComputeResourcePolicy) (identity, error) {
	id, err := refs.computeIdentity(ctx, o.Spec.Region, o.Spec.ResourceID)
	id.Beta = o.Spec.GroupPlacementPolicy != nil && o.Spec.GroupPlacementPolicy.MaxDistance != 0
	return id, err
}

func (policyKind) build(_ context.Context, _ *references, o *computev1.ComputeResourcePolicy, id identity) (*cloud.ResourcePolicy, error) {
	policy := &cloud.ResourcePolicy{Name: id.Name, Description: o.Spec.Description}
	if snapshots := o.Spec.SnapshotSchedulePolicy; snapshots != nil {
		policy.SnapshotSchedule = snapshotSchedule(snapshots)
	}
	if placement := o.Spec.GroupPlacementPolicy; placement != nil {
		policy.GroupPlacement = &cloud.GroupPlacement{
			AvailabilityDomainCount: placement.AvailabilityDomainCount,
			Collocation:             placement.Collocation,
			MaxDistance:             placement.MaxDistance,
			VMCount:                 placement.VMCount,
		}
	}
	if schedule := o.Spec.InstanceSchedulePolicy; schedule != nil {
		policy.InstanceSchedule = &compute.ResourcePolicyInstanceSchedulePolicy{
			TimeZone:        schedule.TimeZone,
			StartTime:       schedule.StartTime,
			ExpirationTime:  schedule.ExpirationTime,
			VmStartSchedule: cronSchedule(schedule.VMStartSchedule),
			VmStopSchedule:  cronSchedule(schedule.VMStopSchedule),
		}
	}
	if group := o.Spec.DiskConsistencyGroupPolicy; group != nil && group.Enabled {
		policy.DiskConsistencyGroup = &compute.ResourcePolicyDiskConsistencyGroupPolicy{}
	}
	return policy, nil
}

func cronSchedule(spec *computev1.CronSchedule) *compute.ResourcePolicyInstanceSchedulePolicySchedule {
	if spec == nil {
		return nil
	}
	return &compute.ResourcePolicyInstanceSchedulePolicySchedule{Schedule: spec.Schedule}
}

func snapshotSchedule(spec *computev1.SnapshotSchedulePolicy) *compute.ResourcePolicySnapshotSchedulePolicy {
	schedule := &compute.ResourcePolicySnapshotSchedulePolicySchedule{}
	if hourly := spec.Schedule.HourlySchedule; hourly != nil {
		schedule.HourlySchedule = &compute.ResourcePolicyHourlyCycle{HoursInCycle: hourly.HoursInCycle, StartTime: hourly.StartTime}
	}
	if daily := spec.Schedule.DailySchedule; daily != nil {
		schedule.DailySchedule = &compute.ResourcePolicyDailyCycle{DaysInCycle: daily.DaysInCycle, StartTime: utcHour(daily.StartTime)}
	}
	if weekly := spec.Schedule.WeeklySchedule; weekly != nil {
		schedule.WeeklySchedule = &compute.ResourcePolicyWeeklyCycle{}
		for _, day := range weekly.DayOfWeeks {
			schedule.WeeklySchedule.DayOfWeeks = append(schedule.WeeklySchedule.DayOfWeeks, &compute.ResourcePolicyWeeklyCycleDayOfWeek{Day: day.Day, StartTime: day.StartTime})
		}
	}
	policy := &compute.ResourcePolicySnapshotSchedulePolicy{Schedule: schedule}
	if retention := spec.RetentionPolicy; retention != nil {
		policy.RetentionPolicy = &compute.ResourcePolicySnapshotSchedulePolicyRetentionPolicy{
			MaxRetentionDays:   retention.MaxRetentionDays,
			OnSourceDiskDelete: cmp.Or(retention.OnSourceDiskDelete, "KEEP_AUTO_SNAPSHOTS"),
		}
	}
	if properties := spec.SnapshotProperties; properties != nil {
		policy.SnapshotProperties = &compute.ResourcePolicySnapshotSchedulePolicySnapshotProperties{
			ChainName: properties.ChainName, Labels: properties.Labels, StorageLocations: properties.StorageLocations,
		}
		if properties.GuestFlush != nil {
			policy.SnapshotProperties.GuestFlush, policy.SnapshotProperties.ForceSendFields = *properties.GuestFlush, []string{"GuestFlush"}
		}
	}
	return policy
}

func (policyKind) next(_ *computev1.ComputeResourcePolicy, _ identity, want, have *cloud.ResourcePolicy, history history) (*step, error) {
	want, have = canonicalPolicy(want), canonicalPolicy(have)
	if want.GroupPlacement != nil && history != neverApplied {
		// Lists do not show it, and it cannot drift.
		placement := *want.GroupPlacement
		placement.MaxDistance, want.GroupPlacement = 0, &placement
	}
	if err := checkImmutable(field{"The kind of policy", policyType(want), policyType(have)}); err != nil {
		return nil, err
	}
	if path := subset.Difference(want, have); path != "" {
		return nil, problemf(cnrm.ReasonUpdateFailed, "spec%s differs from the cloud resource, and a policy is immutable. %s", path, immutableRemedy)
	}
	return nil, nil
}

func policyType(policy *cloud.ResourcePolicy) string {
	switch {
	case policy.SnapshotSchedule != nil:
		return "snapshotSchedulePolicy"
	case policy.GroupPlacement != nil:
		return "groupPlacementPolicy"
	case policy.InstanceSchedule != nil:
		return "instanceSchedulePolicy"
	case policy.DiskConsistencyGroup != nil:
		return "diskConsistencyGroupPolicy"
	}
	return "another kind"
}

// canonicalPolicy returns a copy in which times are in UTC and days in one order.
func canonicalPolicy(original *cloud.ResourcePolicy) *cloud.ResourcePolicy {
	policy := *original
	if policy.InstanceSchedule != nil {
		schedule := *policy.InstanceSchedule
		schedule.StartTime, schedule.ExpirationTime = utcTimestamp(schedule.StartTime), utcTimestamp(schedule.ExpirationTime)
		policy.InstanceSchedule = &schedule
	}
	if policy.SnapshotSchedule == nil || policy.SnapshotSchedule.Schedule == nil {
		return &policy
	}
	snapshots, schedule := *policy.SnapshotSchedule, *policy.SnapshotSchedule.Schedule
	if daily := schedule.DailySchedule; daily != nil {
		schedule.DailySchedule = &compute.ResourcePolicyDailyCycle{DaysInCycle: daily.DaysInCycle, StartTime: utcHour(daily.StartTime)}
	}
	if weekly := schedule.WeeklySchedule; weekly != nil {
		schedule.WeeklySchedule = &compute.ResourcePolicyWeeklyCycle{DayOfWeeks: slices.SortedFunc(slices.Values(weekly.DayOfWeeks),
			func(a, b *compute.ResourcePolicyWeeklyCycleDayOfWeek) int { return strings.Compare(a.Day, b.Day) })}
	}
	snapshots.Schedule, policy.SnapshotSchedule = &schedule, &snapshots
	return &policy
}

func utcTimestamp(timestamp string) string {
	if parsed, err := time.Parse(time.RFC3339, timestamp); err == nil {
		return parsed.UTC().Format(time.RFC3339)
	}
	return timestamp
}

// utcHour turns 13:00-5 into 18:00.
func utcHour(start string) string {
	hourText, offsetText, _ := strings.Cut(start, ":00")
	hour, hourErr := strconv.Atoi(hourText)
	offset, offsetErr := strconv.Atoi(offsetText)
	if hourErr != nil || offsetErr != nil {
		return start
	}
	return fmt.Sprintf("%02d:00", ((hour-offset)%24+24)%24)
}

func (policyKind) facts(have *cloud.ResourcePolicy) facts {
	found := computeFacts(have.ID, have.CreationTimestamp)
	switch have.Status {
	case "CREATING", "DELETING":
		found.busy = have.Status
	case "EXPIRED", "INVALID":
		found.remark = "Google reports the policy as " + have.Status + "."
	}
	return found
}

func (policyKind) report(o *computev1.ComputeResourcePolicy, have *cloud.ResourcePolicy) {
	o.Status.SelfLink = strings.Replace(cmp.Or(have, &cloud.ResourcePolicy{}).SelfLink, "/compute/beta/", "/compute/v1/", 1)
}

func (policyKind) list(ctx context.Context, c *cloud.Client, id identity) (map[string]*cloud.ResourcePolicy, error) {
	items, err := c.ResourcePolicies(ctx, id.Project, id.Location)
	return byName(items, func(policy *cloud.ResourcePolicy) string { return policy.Name }), err
}

func (policyKind) get(ctx context.Context, c *cloud.Client, id identity) (*cloud.ResourcePolicy, error) {
	return c.ResourcePolicy(ctx, id.key(), id.Beta)
}

func (policyKind) insert(ctx context.Context, c *cloud.Client, id identity, want *cloud.ResourcePolicy, requestID string) (uint64, error) {
	return c.InsertResourcePolicy(ctx, id.key(), want, id.Beta, requestID)
}

func (policyKind) remove(ctx context.Context, c *cloud.Client, id identity, _ *cloud.ResourcePolicy) error {
	return c.DeleteResourcePolicy(ctx, id.key())
}
