package fleet

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/infraspec"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// A Site is where a cluster keeps VMs, and how the controller gets there.
type Site struct {
	// Secret has no name for default credentials.
	Secret types.NamespacedName
	// Project is empty if the credentials decide it.
	Project   string
	ClusterID string
}

// OwnRecord returns the subject's record, or nil if it has none that is readable and its own.
func OwnRecord(subject *instance.Subject) *instance.Record {
	if record, err := instance.ParseRecord(subject.Record); err == nil && record.Names(subject.Key) {
		return record
	}
	return nil
}

var providerIDForm = regexp.MustCompile(`^gce://([-a-z0-9.:]+)/([-a-z0-9]+)/([-a-z0-9]+)$`)

// ProviderKey returns the VM that the subject's providerID names, unless it has none of its own.
func ProviderKey(subject *instance.Subject) (cloud.InstanceKey, bool) {
	parts := providerIDForm.FindStringSubmatch(subject.ProviderID)
	if parts == nil || subject.CopiedProviderID() {
		return cloud.InstanceKey{}, false
	}
	return cloud.InstanceKey{Project: parts[1], Zone: parts[2], Name: parts[3]}, true
}

// Locate returns where the subject's VM is or would be. The key has the site's project, and no zone
// if nothing names one.
func Locate(subject *instance.Subject) (Site, cloud.InstanceKey) {
	key, secret := cloud.InstanceKey{Name: subject.VMName}, ""
	if spec := subject.Spec; spec != nil {
		key.Project, key.Zone = spec.ProjectID, spec.Zone
		if spec.CredentialsSecret != nil {
			secret = spec.CredentialsSecret.Name
		}
	}
	if record := OwnRecord(subject); record != nil && record.Location().Name != "" {
		key, secret = record.Location(), record.CredentialsSecret()
	} else if named, ok := ProviderKey(subject); ok {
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

var (
	projectForm = regexp.MustCompile(`^([a-z0-9][-a-z0-9.]*:)?[a-z0-9][-a-z0-9]*$`)
	nameForm    = regexp.MustCompile(`^[a-z][-a-z0-9]{0,62}$`)
)

// ValidProject reports whether text can be a project's id.
func ValidProject(text string) bool { return projectForm.MatchString(text) }

// Addressable reports whether a VM can have that key. Only such a key may go into a request.
func Addressable(key cloud.InstanceKey) bool {
	return ValidProject(key.Project) && nameForm.MatchString(key.Zone) && nameForm.MatchString(key.Name)
}

// Sites returns the distinct sites of a namespace or, if that is "", of all. Those of sets and
// clusters count too, since these outlast their last Machine.
func (f *Fleet) Sites(namespace string) []Site {
	seen := map[Site]bool{}
	var sites []Site
	add := func(in string, site Site) {
		if !seen[site] && site.ClusterID != "" && (namespace == "" || in == namespace) && (site.Project == "" || ValidProject(site.Project)) {
			seen[site], sites = true, append(sites, site)
		}
	}
	// A spec with faults may be another cloud's, and no VM was made from it.
	addSubject := func(subject *instance.Subject) {
		if subject != nil && (OwnRecord(subject) != nil || strings.HasPrefix(subject.ProviderID, "gce://") || len(subject.Findings.Errors()) == 0) {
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
		site := Site{Project: cluster.Spec.ProjectID, ClusterID: infraspec.ClusterID(name.Namespace, name.Name)}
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
