package kinds

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/subset"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// ResourcePolicy is the kind ComputeResourcePolicy.
var ResourcePolicy = &Kind{
	CRD:     connectorCRD("compute", "ComputeResourcePolicy", "computeresourcepolicies"),
	Example: &computev1.ComputeResourcePolicy{}, ExampleList: &computev1.ComputeResourcePolicyList{},
	Methods: []string{"resourcePolicies", "regionOperations"},
	API:     policyAPI, Translator: policies{},
}

var policyAPI = ComputeAPI[resourcePolicy]{
	Regional: cloud.NewCollection[resourcePolicy]("resourcePolicies", "resourcePolicies", cloud.Permissions{}),
	Header:   func(p *resourcePolicy) (*uint64, *string, *string) { return &p.ID, &p.Name, &p.Description },
	Inspect: func(p *resourcePolicy, found *Resource) {
		switch p.Status {
		case "CREATING", "DELETING":
			found.Busy = p.Status
		case "EXPIRED", "INVALID":
			found.Remark = "Google reports the policy as " + p.Status + "."
		}
	},
}

// resourcePolicy is compute.ResourcePolicy with room for the one field that only the beta API has.
// The generated beta client would double the size of the binary for it.
type resourcePolicy struct {
	ID                uint64 `json:"id,omitempty,string"`
	Name              string `json:"name,omitempty"`
	Description       string `json:"description,omitempty"`
	SelfLink          string `json:"selfLink,omitempty"`
	CreationTimestamp string `json:"creationTimestamp,omitempty"`
	Status            string `json:"status,omitempty"`

	SnapshotSchedule     *compute.ResourcePolicySnapshotSchedulePolicy     `json:"snapshotSchedulePolicy,omitempty"`
	InstanceSchedule     *compute.ResourcePolicyInstanceSchedulePolicy     `json:"instanceSchedulePolicy,omitempty"`
	DiskConsistencyGroup *compute.ResourcePolicyDiskConsistencyGroupPolicy `json:"diskConsistencyGroupPolicy,omitempty"`
	GroupPlacement       *groupPlacement                                   `json:"groupPlacementPolicy,omitempty"`
}

// groupPlacement puts VMs close together or far apart.
type groupPlacement struct {
	AvailabilityDomainCount int64  `json:"availabilityDomainCount,omitempty"`
	Collocation             string `json:"collocation,omitempty"`
	VMCount                 int64  `json:"vmCount,omitempty"`
	// MaxDistance is read and written only through the beta API.
	MaxDistance int64 `json:"maxDistance,omitempty"`
}

type policies struct{}

func (policies) Place(o Object) Place {
	spec := o.(*computev1.ComputeResourcePolicy).Spec
	return Place{Location: spec.Region, ShortName: cloudName(o, spec.ResourceID)}
}

func (t policies) Locate(ctx context.Context, refs *References, o Object) (records.Location, error) {
	where, err := refs.locate(ctx, t.Place(o))
	placement := o.(*computev1.ComputeResourcePolicy).Spec.GroupPlacementPolicy
	where.Beta = placement != nil && placement.MaxDistance != 0
	return where, err
}

func (policies) Build(_ context.Context, _ *References, object Object, where records.Location) (*Desired, error) {
	o := object.(*computev1.ComputeResourcePolicy)
	policy := &resourcePolicy{Name: where.Name, Description: o.Spec.Description}
	if snapshots := o.Spec.SnapshotSchedulePolicy; snapshots != nil {
		policy.SnapshotSchedule = snapshotSchedule(snapshots)
	}
	if placement := o.Spec.GroupPlacementPolicy; placement != nil {
		policy.GroupPlacement = &groupPlacement{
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
	return policyAPI.Desire(where, policy, Fields{}, func(have *resourcePolicy, history History, _ []string) (*Step, error) {
		return nil, checkPolicy(policy, have, history)
	}), nil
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
			schedule.WeeklySchedule.DayOfWeeks = append(schedule.WeeklySchedule.DayOfWeeks,
				&compute.ResourcePolicyWeeklyCycleDayOfWeek{Day: day.Day, StartTime: day.StartTime})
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

// checkPolicy only compares, since no field of a policy is changed in place.
func checkPolicy(want, have *resourcePolicy, history History) error {
	want, have = canonicalPolicy(want), canonicalPolicy(have)
	if want.GroupPlacement != nil && history != NeverApplied {
		// Lists do not show the distance, and it cannot drift.
		placement := *want.GroupPlacement
		placement.MaxDistance, want.GroupPlacement = 0, &placement
	}
	if err := checkImmutable(immutable{"The kind of policy", policyType(want), policyType(have)}); err != nil {
		return err
	}
	if path := subset.Difference(want, have); path != "" {
		return fieldProblem(cnrm.ReasonUpdateFailed, "spec"+path,
			"differs from the cloud resource, and a policy is immutable. %s", immutableRemedy)
	}
	return nil
}

func policyType(policy *resourcePolicy) string {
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
func canonicalPolicy(original *resourcePolicy) *resourcePolicy {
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

func (policies) Report(o Object, found *Resource) {
	status, have := &o.(*computev1.ComputeResourcePolicy).Status, BodyOf[resourcePolicy](found)
	status.SelfLink, status.ExternalRef = strings.Replace(have.SelfLink, "/compute/beta/", "/compute/v1/", 1), names.Path(have.SelfLink)
	status.ObservedState = computev1.ResourcePolicyState{CreationTimestamp: have.CreationTimestamp, Status: have.Status}
	if have.ID <= math.MaxInt64 {
		status.ObservedState.ID = int64(have.ID)
	}
}
