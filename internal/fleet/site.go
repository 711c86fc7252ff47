package fleet

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// A Site is where a cluster keeps VMs, and how the controller gets there.
type Site struct {
	// Secret has no name for default credentials.
	Secret types.NamespacedName
	// Project is empty if the credentials decide it.
	Project   string
	ClusterID string
}

// Locate returns where the subject's VM is or would be. The key has the site's project, and no zone
// if nothing names one.
func Locate(subject *machines.Description) (Site, names.Instance) {
	key, secret := names.Instance{Name: subject.VMName}, ""
	if spec := subject.Spec; spec != nil {
		key.Project, key.Zone = spec.ProjectID, spec.Zone
		if spec.CredentialsSecret != nil {
			secret = spec.CredentialsSecret.Name
		}
	}
	if record := subject.OwnRecord(); record != nil && record.Location().Name != "" {
		key, secret = record.Location(), record.Credentials
	} else if named, ok := subject.OwnProviderID(); ok {
		key = named
	}
	return Site{Secret: secretName(subject.Namespace, secret), Project: key.Project, ClusterID: subject.ClusterID}, key
}

func secretName(namespace, name string) types.NamespacedName {
	if name == "" {
		return types.NamespacedName{}
	}
	return types.NamespacedName{Namespace: namespace, Name: name}
}

// Sites returns the distinct sites of a namespace or, if that is "", of all. Those of sets and
// clusters count too, since these outlast their last Machine.
func (f *Fleet) Sites(namespace string) []Site {
	seen := map[Site]bool{}
	var sites []Site
	add := func(in string, site Site) {
		if !seen[site] && site.ClusterID != "" && (namespace == "" || in == namespace) && (site.Project == "" || names.ValidProject(site.Project)) {
			seen[site], sites = true, append(sites, site)
		}
	}
	// A spec with faults may be another cloud's, and no VM was made from it.
	addSubject := func(subject *machines.Description) {
		if subject != nil && (subject.OwnRecord() != nil || strings.HasPrefix(subject.ProviderID, "gce://") || len(subject.Findings.Errors()) == 0) {
			site, _ := Locate(subject)
			add(subject.Namespace, site)
		}
	}
	for _, m := range f.Machines {
		addSubject(m.Subject())
	}
	for _, set := range f.Sets {
		addSubject(set.Template())
	}
	for name, cluster := range f.gceClusters {
		site := Site{Project: cluster.Spec.ProjectID, ClusterID: machines.ClusterID(name.Namespace, name.Name)}
		if secret := cluster.Spec.CredentialsSecret; secret != nil {
			site.Secret = secretName(name.Namespace, secret.Name)
		}
		add(name.Namespace, site)
	}
	slices.SortFunc(sites, func(a, b Site) int {
		return cmp.Or(cmp.Compare(a.Project, b.Project), cmp.Compare(a.Secret.String(), b.Secret.String()), cmp.Compare(a.ClusterID, b.ClusterID))
	})
	return sites
}
