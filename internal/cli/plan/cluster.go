package plan

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/gceactuator/gce-actuator/internal/lint"
	"github.com/gceactuator/gce-actuator/internal/manifest"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/layout"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

// Completed returns a cluster with placeholders for the project and the region that it lacks. project may be empty.
func Completed(cluster layout.Cluster, project string) layout.Cluster {
	cluster.ProjectID, cluster.Region = cmp.Or(cluster.ProjectID, project, PlaceholderProject), cmp.Or(cluster.Region, lint.AnyRegion)
	return cluster
}

// Zones returns a cluster's zones, or one placeholder for all those of its region, which only Google knows.
func Zones(cluster layout.Cluster) []string {
	if len(cluster.Zones) > 0 {
		return cluster.Zones
	}
	return []string{cluster.Region + "-ZONE"}
}

// planCluster plans each resource of a GCECluster or GCEClusterTemplate. earlier is its old version, and may be nil.
func planCluster(doc, earlier *manifest.Document, project string) (entries []Entry, found gcpprovider.Findings) {
	cluster := Completed(lint.Cluster(doc), project)
	zones := Zones(cluster)
	if earlier != nil && !lint.IsClusterTemplate(doc) {
		if changes := refusedChanges(doc, earlier); len(changes) > 0 {
			return []Entry{{Project: cluster.ProjectID, Location: cluster.Region, Action: Changed, Changes: changes}}, nil
		}
		// The cluster keeps the instance group of a zone that its spec drops. One that had no list has a group in every zone.
		if old := lint.Cluster(earlier); len(old.Zones) == 0 {
			zones = Zones(old)
		} else {
			zones = slices.Concat(zones, old.Zones)
		}
	}
	for _, part := range cluster.Parts(zones) {
		request, _ := part.Desired.Request() // API types always encode.
		entry := Entry{
			Project: part.Location.Project, Location: part.Location.Location, Request: json.RawMessage(request),
			Role: part.Role, Resource: part.Path(), variant: string(part.Role), desired: part.Desired,
		}
		reencode(entry.Request, &entry.compared)
		entries = append(entries, entry)
	}

	switch {
	case len(entries) == 0:
	case lint.IsClusterTemplate(doc):
		found.Warnf("metadata.name", "stands in this plan for the name of each GCECluster that is made from the template, so the "+
			"names and network tags that start with %s will differ; a ClusterClass's patches are not applied", cluster.Prefix())
	case doc.Name == "":
		found.Warnf("metadata.generateName", "leaves the name open, so the names and network tags that start with %s will differ",
			cluster.Prefix())
	case doc.Namespace == "":
		found.Warnf("metadata.namespace", "is not set, so the names and network tags that start with %s will have another hash "+
			"in the cloud; set it to see the real ones", cluster.Prefix())
	}
	return entries, found
}

// refusedChanges returns the changes to a GCECluster's spec for which the API server refuses the edit.
func refusedChanges(doc, earlier *manifest.Document) (changes []Change) {
	value := func(of *manifest.Document, path string) json.RawMessage {
		if !of.Has(path) {
			return json.RawMessage("null")
		}
		return of.JSON(path)
	}
	for _, fault := range lint.CheckClusterEdit(doc, earlier) {
		changes = append(changes, Change{
			Path: strings.TrimPrefix(fault.Path, "spec."), Old: value(earlier, fault.Path), New: value(doc, fault.Path),
			Effect: Refused, Reason: fault.Message,
		})
	}
	return changes
}

// judgePart asks the controller's own comparison what it would do with the resource that the earlier request has made.
func judgePart(changes []Change, earlier, current Entry) []Change {
	step, err := current.desired.Next(earlier.desired.AsInserted(), kinds.Edited, nil)
	if step == nil && err == nil {
		return nil
	}
	for i := range changes {
		changes[i].Effect = InPlace
		if err != nil {
			changes[i].Effect, changes[i].Reason = Refused, err.Error()
		}
	}
	return changes
}
