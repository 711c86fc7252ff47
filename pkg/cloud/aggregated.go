package cloud

import (
	"context"
	"slices"
	"time"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

var (
	instancesAggregatedList = declare("instances.aggregatedList", reads, "compute.instances.list")
	disksAggregatedList     = declare("disks.aggregatedList", reads, "compute.disks.list")
)

// AggregatedList is a list of resources from all of a project's zones.
type AggregatedList[T any] struct {
	Found []ZonalItem[T]
	// Unreachable names the zones and regions whose resources may be missing from Found.
	Unreachable []string
}

// ZonalItem is one resource of an AggregatedList.
type ZonalItem[T any] struct {
	// Zone is the region for a regional disk.
	Zone     string
	Created  time.Time
	Resource T
}

// Disk holds the fields that ListOwnedDisks reads.
type Disk struct {
	Name     string
	ID       uint64
	Labels   map[string]string
	SizeGB   int64
	Attached bool
}

// ListOwnedVMs lists a project's VMs that have any of these label keys with the value "owned".
func (c *Client) ListOwnedVMs(ctx context.Context, project string, labels []string) (AggregatedList[*VM], error) {
	const fields = "nextPageToken,unreachables,items/*/warning,items/*/instances(" + vmFields + ")"
	where, owned := global(project), ownedFilter(validKeys(labels))
	return withFilter(c, instancesAggregatedList, where, owned, func(method Method, filter string) (AggregatedList[*VM], error) {
		list := c.api().Instances.AggregatedList(project).MaxResults(maxPageSize).Fields(fields)
		var result AggregatedList[*VM]
		for page, err := range listPages(ctx, c, method, where, filterBy(list, filter)) {
			if err != nil {
				return AggregatedList[*VM]{}, err
			}
			result.addUnreachable(page.Unreachables...)
			for scope, items := range page.Items {
				if items.Warning != nil && isIncomplete(items.Warning.Code) {
					result.addUnreachable(scope)
				}
				for _, instance := range items.Instances {
					if ownedByAny(instance.Labels, labels) {
						result.add(scope, instance.CreationTimestamp, summarize(instance))
					}
				}
			}
		}
		return result, nil
	})
}

// ListOwnedDisks is ListOwnedVMs for disks, which OpenShift's stock role may not list.
func (c *Client) ListOwnedDisks(ctx context.Context, project string, labels []string) (AggregatedList[*Disk], error) {
	const fields = "nextPageToken,unreachables,items/*/warning,items/*/disks(creationTimestamp,name,id,labels,sizeGb,users)"
	where, owned := global(project), ownedFilter(validKeys(labels))
	return withFilter(c, disksAggregatedList, where, owned, func(method Method, filter string) (AggregatedList[*Disk], error) {
		list := c.api().Disks.AggregatedList(project).MaxResults(maxPageSize).Fields(fields)
		var result AggregatedList[*Disk]
		for page, err := range listPages(ctx, c, method, where, filterBy(list, filter)) {
			if err != nil {
				return AggregatedList[*Disk]{}, err
			}
			result.addUnreachable(page.Unreachables...)
			for scope, items := range page.Items {
				if items.Warning != nil && isIncomplete(items.Warning.Code) {
					result.addUnreachable(scope)
				}
				for _, disk := range items.Disks {
					if ownedByAny(disk.Labels, labels) {
						result.add(scope, disk.CreationTimestamp,
							&Disk{Name: disk.Name, ID: disk.Id, Labels: disk.Labels, SizeGB: disk.SizeGb, Attached: len(disk.Users) > 0})
					}
				}
			}
		}
		return result, nil
	})
}

func (l *AggregatedList[T]) add(scope, creationTimestamp string, resource T) {
	created, _ := time.Parse(time.RFC3339, creationTimestamp) // A malformed timestamp becomes the zero time.
	l.Found = append(l.Found, ZonalItem[T]{Zone: names.LastSegment(scope), Created: created, Resource: resource})
}

func (l *AggregatedList[T]) addUnreachable(scopes ...string) {
	for _, scope := range scopes {
		if at, found := slices.BinarySearch(l.Unreachable, names.LastSegment(scope)); !found {
			l.Unreachable = slices.Insert(l.Unreachable, at, names.LastSegment(scope))
		}
	}
}

func isIncomplete(warningCode string) bool {
	return warningCode == "UNREACHABLE" || warningCode == "PARTIAL_SUCCESS"
}

func ownedByAny(has map[string]string, labels []string) bool {
	return slices.ContainsFunc(labels, func(label string) bool { return has[label] == "owned" })
}

// validKeys drops the labels that no resource can have, so that the list can still be filtered by the rest.
func validKeys(labels []string) []string {
	return slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return !labelKey.MatchString(label) })
}
