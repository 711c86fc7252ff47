package names

import "strings"

const providerIDScheme = "gce://"

// Instance says where a VM is. Another VM can take the same name later, so writes also need the VM's numeric id.
type Instance struct{ Project, Zone, Name string }

// String returns the VM's path, projects/P/zones/Z/instances/N.
func (i Instance) String() string {
	return "projects/" + i.Project + "/zones/" + i.Zone + "/instances/" + i.Name
}

// Region returns the region of the VM's zone.
func (i Instance) Region() string { return RegionOf(i.Zone) }

// Valid reports whether a VM can be there. Only a valid location may go into a request.
func (i Instance) Valid() bool { return ValidProject(i.Project) && Valid(i.Zone) && Valid(i.Name) }

// ProviderID returns the id by which Kubernetes links a Node to the VM, gce://PROJECT/ZONE/NAME.
func (i Instance) ProviderID() string {
	return providerIDScheme + i.Project + "/" + i.Zone + "/" + i.Name
}

// DNSNames returns the VM's internal names: the zonal one, the global one, and the bare name. A setting of the project
// decides which of the first two is the VM's hostname.
func (i Instance) DNSNames() []string {
	project := i.Project
	if domain, id, scoped := strings.Cut(project, ":"); scoped {
		project = id + "." + domain
	}
	suffix := ".c." + project + ".internal"
	return []string{i.Name + "." + i.Zone + suffix, i.Name + suffix, i.Name}
}

// ParseZonalDNSName returns the VM whose first name in DNSNames that is, and whether there is one.
func ParseZonalDNSName(name string) (Instance, bool) {
	labels := strings.Split(strings.TrimSuffix(name, ".internal"), ".")
	if len(labels) < 4 || labels[2] != "c" {
		return Instance{}, false
	}
	instance := Instance{Name: labels[0], Zone: labels[1], Project: labels[3]}
	if domain := labels[4:]; len(domain) > 0 {
		instance.Project = strings.Join(domain, ".") + ":" + instance.Project
	}
	return instance, instance.Valid()
}

// ParseProviderID returns the VM that a providerID names, and whether it names a valid one.
func ParseProviderID(id string) (Instance, bool) {
	path, ok := strings.CutPrefix(id, providerIDScheme)
	parts := strings.Split(path, "/")
	if !ok || len(parts) != 3 {
		return Instance{}, false
	}
	instance := Instance{Project: parts[0], Zone: parts[1], Name: parts[2]}
	return instance, instance.Valid()
}
