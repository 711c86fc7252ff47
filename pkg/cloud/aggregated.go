package cloud

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

var (
	instancesAggregatedList = declare("instances.aggregatedList", reads, "compute.instances.list")
	disksAggregatedList     = declare("disks.aggregatedList", reads, "compute.disks.list")
)

const (
	vmSurveyFields   = "nextPageToken,unreachables,items/*(warning/code,instances(creationTimestamp," + vmFields + "))"
	diskSurveyFields = "nextPageToken,unreachables,items/*(warning/code,disks(creationTimestamp,name,id,labels,sizeGb,users))"
	// With more labels than this, an unfiltered list is simpler than a long filter.
	maxSurveyLabels = 16
)

var surveyLabel = regexp.MustCompile(`^[a-z][-_a-z0-9]{0,62}$`)

// Survey is a list of resources from all of a project's zones.
type AggregatedList[T any] struct {
	Found []ZonalItem[T]
	// Unreachable names the zones and regions of which Found may hold nothing, or not all.
	Unreachable []string
}

// ZonalItem is one resource of a survey.
type ZonalItem[T any] struct {
	// Zone is the region for a regional disk.
	Zone     string
	Created  time.Time
	Resource T
}

// Disk is the little that a survey reads of a disk.
type Disk struct {
	Name     string
	ID       uint64
	Labels   map[string]string
	SizeGB   int64
	Attached bool
}

// ListOwnedVMs lists a project's VMs that have any of these label keys with the value "owned".
func (c *Client) ListOwnedVMs(ctx context.Context, project string, labels []string) (AggregatedList[*VM], error) {
	var survey AggregatedList[*VM]
	method, filter := ownedFilter(instancesAggregatedList, labels)
	for pageToken := ""; ; {
		page, err := call(ctx, c, method, global(project), func(ctx context.Context, conn *connection) (*compute.InstanceAggregatedList, error) {
			list := withFilter(fromPage(conn.compute.Instances.AggregatedList(project), pageToken), filter)
			return list.MaxResults(maxPageSize).Fields(vmSurveyFields).Context(ctx).Do()
		})
		if err != nil {
			return AggregatedList[*VM]{}, err
		}
		survey.miss(page.Unreachables...)
		for scope, list := range page.Items {
			if list.Warning != nil && leavesOut(list.Warning.Code) {
				survey.miss(scope)
			}
			for _, instance := range list.Instances {
				if ownedByAny(instance.Labels, labels) {
					survey.add(scope, instance.CreationTimestamp, summarize(instance))
				}
			}
		}
		if pageToken = page.NextPageToken; pageToken == "" {
			return survey, nil
		}
	}
}

// ListOwnedDisks is ListOwnedVMs for disks, which OpenShift's stock role may not list.
func (c *Client) ListOwnedDisks(ctx context.Context, project string, labels []string) (AggregatedList[*Disk], error) {
	var survey AggregatedList[*Disk]
	method, filter := ownedFilter(disksAggregatedList, labels)
	for pageToken := ""; ; {
		page, err := call(ctx, c, method, global(project), func(ctx context.Context, conn *connection) (*compute.DiskAggregatedList, error) {
			list := withFilter(fromPage(conn.compute.Disks.AggregatedList(project), pageToken), filter)
			return list.MaxResults(maxPageSize).Fields(diskSurveyFields).Context(ctx).Do()
		})
		if err != nil {
			return AggregatedList[*Disk]{}, err
		}
		survey.miss(page.Unreachables...)
		for scope, list := range page.Items {
			if list.Warning != nil && leavesOut(list.Warning.Code) {
				survey.miss(scope)
			}
			for _, disk := range list.Disks {
				if ownedByAny(disk.Labels, labels) {
					survey.add(scope, disk.CreationTimestamp, &Disk{Name: disk.Name, ID: disk.Id, Labels: disk.Labels, SizeGB: disk.SizeGb, Attached: len(disk.Users) > 0})
				}
			}
		}
		if pageToken = page.NextPageToken; pageToken == "" {
			return survey, nil
		}
	}
}

// RecentInstanceOperations returns one page of the operations that Google remembers on VMs of that name.
func (c *Client) RecentInstanceOperations(ctx context.Context, key names.Instance) ([]*compute.Operation, error) {
	return call(ctx, c, zoneOperationsList.filtered(), locationOf(key), func(ctx context.Context, conn *connection) ([]*compute.Operation, error) {
		page, err := conn.compute.ZoneOperations.List(key.Project, key.Zone).Filter("targetLink eq .*/instances/" + regexp.QuoteMeta(key.Name)).Context(ctx).Do()
		if err != nil {
			return nil, err
		}
		return page.Items, nil
	})
}

func (s *AggregatedList[T]) add(scope, creationTimestamp string, resource T) {
	created, _ := time.Parse(time.RFC3339, creationTimestamp) // The zero time will do for an odd one.
	s.Found = append(s.Found, ZonalItem[T]{Zone: names.LastSegment(scope), Created: created, Resource: resource})
}

func (s *AggregatedList[T]) miss(scopes ...string) {
	for _, scope := range scopes {
		if at, found := slices.BinarySearch(s.Unreachable, names.LastSegment(scope)); !found {
			s.Unreachable = slices.Insert(s.Unreachable, at, names.LastSegment(scope))
		}
	}
}

func leavesOut(warningCode string) bool {
	return warningCode == "UNREACHABLE" || warningCode == "PARTIAL_SUCCESS"
}

func ownedByAny(has map[string]string, labels []string) bool {
	return slices.ContainsFunc(labels, func(label string) bool { return has[label] == "owned" })
}

// ownedFilter leaves out text that is no label key: no resource can have it, and it could widen the filter.
func ownedFilter(list Method, labels []string) (Method, string) {
	var terms []string
	for _, label := range labels {
		if surveyLabel.MatchString(label) {
			terms = append(terms, "(labels."+label+" = owned)")
		}
	}
	if len(terms) == 0 || len(terms) > maxSurveyLabels {
		return list, ""
	}
	return list.filtered(), strings.Join(terms, " OR ")
}

func withFilter[L interface{ Filter(string) L }](list L, filter string) L {
	if filter == "" {
		return list
	}
	return list.Filter(filter)
}
