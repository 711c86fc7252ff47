package emulator

import (
	"net/netip"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

// need is a permission that a call needs on a resource, in that resource's project.
type need struct {
	permission string
	on         ref
}

// StockRole returns the permissions that OpenShift gives its machine controller.
func StockRole() []string {
	var role []string
	for kind, verbs := range map[string]string{
		"iam.serviceAccounts": "actAs get list", "compute.acceleratorTypes": "get list",
		"compute.disks": "create createTagBinding setLabels", "compute.globalOperations": "get list",
		"compute.healthChecks": "useReadOnly", "compute.images": "get getFromFamily useReadOnly",
		"compute.instanceGroups": "create delete get list update",
		"compute.instances":      "create createTagBinding delete get list use setLabels setMetadata setTags setServiceAccount update",
		"compute.machineTypes":   "get list", "compute.projects": "get", "compute.regionBackendServices": "get create update",
		"compute.regionHealthChecks": "useReadOnly", "compute.regions": "get list", "compute.subnetworks": "use useExternalIp",
		"compute.targetPools": "addInstance delete get removeInstance", "compute.zoneOperations": "get list",
		"compute.zones": "get list", "resourcemanager.tagValues": "get list", "serviceusage.quotas": "get", "serviceusage.services": "get list",
	} {
		for verb := range strings.FieldsSeq(verbs) {
			role = append(role, kind+"."+verb)
		}
	}
	slices.Sort(role)
	return role
}

// SetRole limits every caller to these permissions in a project. Nil lifts the limit; an empty role allows nothing.
func (s *Server) SetRole(project string, permissions []string) {
	defer s.lock()()
	s.roles[project] = slices.Clone(permissions)
}

func (s *Server) authorize(c *call) *Error {
	for _, n := range c.needs {
		if role := s.roles[n.on.project]; role == nil || slices.Contains(role, n.permission) {
			continue
		}
		err := forbidden(n.permission, n.on)
		// An operation needs a target, so only an insert can fail late.
		if !s.config.Facts.PermissionErrorsInOperation || !strings.HasSuffix(c.Method, ".insert") {
			return err
		}
		c.failure = err
		break
	}
	return nil
}

var permissionVerbs = map[string]string{
	"insert": "create", "patch": "update", "wait": "get", "aggregatedList": "list",
	"listInstances": "list", "addInstances": "update", "removeInstances": "update",
}

func (s *Server) permissionsFor(c *call) []need {
	kind, verb, _ := strings.Cut(c.Method, ".")
	if other, ok := permissionVerbs[verb]; ok {
		verb = other
	}
	service, target := "compute.", c.target.ref(c.target.kind, c.Name)
	if c.isHub() {
		service = "gkehub."
	}
	needs := []need{{service + kind + "." + verb, target}}
	add := func(permission, link string) {
		if r, ok := parseRef(link, c.Project); ok {
			needs = append(needs, need{permission, r})
		}
	}
	var members []*compute.InstanceReference
	switch body := c.body.(type) {
	case *instanceRequest:
		return append(needs, s.insertPermissions(target, &body.Instance)...)
	case *compute.TargetPoolsAddInstanceRequest:
		members = body.Instances
	case *compute.InstanceGroupsAddInstancesRequest:
		members = body.Instances
	case *compute.Address:
		if body.AddressType == "INTERNAL" {
			needs[0].permission += "Internal"
			add("compute.subnetworks.use", body.Subnetwork)
			add("compute.networks.use", body.Network)
		}
		if len(body.Labels) > 0 && kind == "addresses" {
			needs = append(needs, need{"compute.addresses.setLabels", target})
		}
	case *compute.Subnetwork:
		if verb == "create" {
			add("compute.networks.updatePolicy", body.Network)
		}
	}
	for _, member := range members {
		add("compute.instances.use", member.Instance)
	}
	if a, ok := s.addresses.get(c.target); ok && c.target.kind == "addresses" && verb == "delete" && a.AddressType == "INTERNAL" {
		needs[0].permission += "Internal"
	}
	return needs
}

func (s *Server) insertPermissions(target ref, i *compute.Instance) (needs []need) {
	add := func(used bool, permission string, on ref) {
		if used {
			needs = append(needs, need{permission, on})
		}
	}
	addFor := func(permission string, links ...string) {
		for _, link := range links {
			r, ok := parseRef(link, target.project)
			add(ok, permission, r)
		}
	}
	add(len(i.Labels) > 0, "compute.instances.setLabels", target)
	add(i.Tags != nil && len(i.Tags.Items) > 0, "compute.instances.setTags", target)
	add(i.Metadata != nil && len(i.Metadata.Items) > 0, "compute.instances.setMetadata", target)
	add(len(i.ServiceAccounts) > 0, "compute.instances.setServiceAccount", target)
	add(len(i.ServiceAccounts) > 0, "iam.serviceAccounts.actAs", target)
	add(i.Params != nil && len(i.Params.ResourceManagerTags) > 0, "compute.instances.createTagBinding", target)
	addFor("compute.resourcePolicies.use", i.ResourcePolicies...)
	for _, d := range i.Disks {
		addFor("compute.disks.use", d.Source)
		if params := d.InitializeParams; params != nil {
			add(true, "compute.disks.create", target)
			add(len(params.Labels) > 0, "compute.disks.setLabels", target)
			add(len(params.ResourceManagerTags) > 0, "compute.disks.createTagBinding", target)
			add(len(params.ResourcePolicies) > 0, "compute.disks.addResourcePolicies", target)
			addFor("compute.resourcePolicies.use", params.ResourcePolicies...)
			addFor("compute.images.useReadOnly", params.SourceImage)
		}
	}
	for _, nic := range i.NetworkInterfaces {
		r, ok := parseRef(nic.Subnetwork, target.project)
		if !ok {
			r = target.regional().ref("subnetworks", "default")
		}
		add(true, "compute.subnetworks.use", r)
		add(len(nic.AccessConfigs) > 0, "compute.subnetworks.useExternalIp", r)
		ip, _ := netip.ParseAddr(nic.NetworkIP)
		if subnet, ok := s.subnetworks.get(r); ok && subnet.reserved[ip] != nil {
			add(true, "compute.addresses.useInternal", subnet.reserved[ip].ref)
		}
		for _, access := range nic.AccessConfigs {
			if ip, _ := netip.ParseAddr(access.NatIP); s.reserved[ip] != nil {
				add(true, "compute.addresses.use", s.reserved[ip].ref)
			}
		}
	}
	return needs
}
