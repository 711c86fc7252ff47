package fleet

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// A Site is a project that holds a cluster's VMs, with the credentials that the controller uses there.
type Site struct {
	// Secret has no name for default credentials.
	Secret types.NamespacedName
	// Project is empty if the credentials decide it.
	Project   string
	ClusterID string
}

// Locate returns where a machine's VM is or would be. The project and the zone are empty if nothing names them.
func Locate(desc *machines.Description) (Site, names.Instance) {
	key, secret := names.Instance{Name: desc.VMName}, ""
	if spec := desc.Spec; spec != nil {
		key.Project, key.Zone = spec.ProjectID, spec.Zone
		if spec.CredentialsSecret != nil {
			secret = spec.CredentialsSecret.Name
		}
	}
	if record := desc.OwnRecord(); record != nil && record.Location().Name != "" {
		key, secret = record.Location(), record.Credentials
	} else if named, ok := desc.OwnProviderID(); ok {
		key = named
	}
	return Site{Secret: secretName(desc.Namespace, secret), Project: key.Project, ClusterID: desc.ClusterID}, key
}

func secretName(namespace, name string) types.NamespacedName {
	if name == "" {
		return types.NamespacedName{}
	}
	return types.NamespacedName{Namespace: namespace, Name: name}
}

// Sites returns the fleet's distinct sites. Sets and clusters count too, because they outlive their last Machine.
func (f *Fleet) Sites() []Site {
	var sites []Site
	addMachine := func(desc *machines.Description) {
		// An invalid spec that never had a VM may be another cloud's.
		if desc != nil && (desc.OwnRecord() != nil || strings.HasPrefix(desc.ProviderID, "gce://") || len(desc.Findings.Errors()) == 0) {
			site, _ := Locate(desc)
			sites = append(sites, site)
		}
	}
	for _, m := range f.Machines {
		addMachine(m.Description())
	}
	for _, set := range f.Sets {
		addMachine(set.Template())
	}
	for _, cluster := range f.Clusters {
		sites = append(sites, cluster.Site())
	}
	sites = slices.DeleteFunc(sites, func(s Site) bool { return s.ClusterID == "" || s.Project != "" && !names.ValidProject(s.Project) })
	slices.SortFunc(sites, func(a, b Site) int {
		return cmp.Or(cmp.Compare(a.Project, b.Project), cmp.Compare(a.Secret.Namespace, b.Secret.Namespace),
			cmp.Compare(a.Secret.Name, b.Secret.Name), cmp.Compare(a.ClusterID, b.ClusterID))
	})
	return slices.Compact(sites)
}
