package records

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// ClusterVersion is the version of the Cluster format.
const ClusterVersion = 1

// Cluster is the record of a GCECluster. With the spec, it is all that a deletion needs.
type Cluster struct {
	Version int `json:"v"`
	// Revision grows with each change, so that the newest of several copies is known.
	Revision int `json:"revision"`
	// Object is the GCECluster's namespace/name. A record that names another object was copied from it.
	Object string `json:"object"`
	// ClusterName is that of the Cluster, which may be gone before the deletion ends.
	ClusterName string `json:"cluster"`
	Project     string `json:"project"`
	// Token is in the mark of all the cluster's resources, so that any older copy of the record still recognises them.
	Token string `json:"token,omitempty"`
	// Resources holds the record of each resource, by its role.
	Resources map[string]*Resource `json:"resources,omitempty"`
	// Removed holds, for each role that has left Resources, how many resources were made for it. Their marks no longer count.
	Removed map[string]int `json:"removed,omitempty"`
	// BackendServices are the existing services of which the cluster's instance groups may be backends.
	BackendServices []string `json:"backendServices,omitempty"`
	// MachinesGroups is set if machines may have made instance groups, which stay even when they are no longer backends.
	MachinesGroups bool `json:"machinesGroups,omitempty"`
}

// ParseCluster reads a record, and checks it like input.
func ParseCluster(value string) (*Cluster, error) {
	var c Cluster
	if json.Unmarshal([]byte(value), &c) != nil {
		return nil, errNotJSON
	}
	if c.Version != ClusterVersion {
		return nil, fmt.Errorf("it has version %d, and this controller reads version %d", c.Version, ClusterVersion)
	}
	if c.Object == "" || !names.ValidProject(c.Project) || slices.ContainsFunc(c.BackendServices, invalidName) {
		return nil, errors.New("its object, project or a backend service is malformed")
	}
	if c.Token != "" && !tokenPattern.MatchString(c.Token) || slices.ContainsFunc(slices.Collect(maps.Values(c.Removed)), negative) {
		return nil, errors.New("its token or a count of removed resources is malformed")
	}
	for _, role := range slices.Sorted(maps.Keys(c.Resources)) {
		if c.Resources[role] == nil {
			return nil, fmt.Errorf("its resource %.80q is empty", role)
		}
		if err := c.Resources[role].check(); err != nil {
			return nil, fmt.Errorf("in its resource %.80q, %w", role, err)
		}
	}
	return &c, nil
}

// ClusterOf returns the record in a GCECluster's annotations. It returns nil if there is none, or if it was copied from another object.
func ClusterOf(namespace, name string, annotations map[string]string) (*Cluster, error) {
	if annotations[Annotation] == "" {
		return nil, nil
	}
	record, err := ParseCluster(annotations[Annotation])
	if err != nil || record.Object != namespace+"/"+name {
		return nil, err
	}
	return record, nil
}

// TokenOr returns the cluster's token. Until the record is first saved, that is the token of the GCECluster's UID.
func (c *Cluster) TokenOr(uid string) string { return cmp.Or(c.Token, TokenFor(uid)) }

// ResourceOf returns the record of the resource with that role. A record that has been restored may lack a role. It then gets
// one that holds nothing, but recognises the cluster's mark on a resource at where.
func (c *Cluster) ResourceOf(role, uid string, where Location) *Resource {
	if record := c.Resources[role]; record != nil {
		return record
	}
	return &Resource{
		Version: ResourceVersion, Object: c.Object, Location: where, Origin: None, Token: c.TokenOr(uid), Made: c.Removed[role],
	}
}

func invalidName(name string) bool { return !names.Valid(name) }

func negative(n int) bool { return n < 0 }

// Clone returns a copy whose maps and list can be changed. The resources' records are shared, since nobody changes one.
func (c *Cluster) Clone() *Cluster {
	clone := *c
	clone.Resources, clone.BackendServices = map[string]*Resource{}, slices.Clone(c.BackendServices)
	clone.Removed = map[string]int{}
	maps.Copy(clone.Resources, c.Resources)
	maps.Copy(clone.Removed, c.Removed)
	return &clone
}

// Encode returns the value for Annotation.
func (c *Cluster) Encode() string {
	// Strings, numbers and times always encode.
	encoded, _ := json.Marshal(c)
	return string(encoded)
}

// ClusterID identifies a cluster in the labels of its VMs and the names of its resources, and so must never change. It is
// a hash because a cluster's name is unique only in its namespace, and the two names together may not fit in a label.
func ClusterID(namespace, name string) string {
	sum := sha256.Sum256([]byte(namespace + "/" + name))
	return hex.EncodeToString(sum[:8])
}
