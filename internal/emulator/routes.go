package emulator

import (
	"net/url"
	"slices"
	"strings"
)

type route struct {
	method  string // as in Google's reference
	write   bool
	newBody func() any
	serve   func(*Server, *call) (any, *Error)
}

func read(method string, serve func(*Server, *call) (any, *Error)) *route {
	return &route{method: method, serve: serve}
}

func act(method string, serve func(*Server, *call) (*operation, *Error)) *route {
	return &route{method: method, write: true, serve: func(s *Server, c *call) (any, *Error) { return serve(s, c) }}
}

func write[B, R any](method string, serve func(*Server, *call, *B) (R, *Error)) *route {
	return &route{method: method, write: true, newBody: func() any { return new(B) },
		// The copy keeps the request intact for a repeated delivery.
		serve: func(s *Server, c *call) (any, *Error) { return serve(s, c, clone(c.body.(*B))) }}
}

func query[B any](method string, serve func(*Server, *call, *B) (any, *Error)) *route {
	r := write(method, serve)
	r.write = false
	return r
}

// routes is keyed by HTTP method and the path below the project, with the scope's name left out and * for a resource's.
var routes = map[string]*route{
	"GET ":                         read("projects.get", (*Server).getProject),
	"GET zones":                    read("zones.list", (*Server).listZones),
	"GET zones/":                   read("zones.get", (*Server).getZone),
	"GET regions":                  read("regions.list", (*Server).listRegions),
	"GET regions/":                 read("regions.get", (*Server).getRegion),
	"GET zones/machineTypes":       read("machineTypes.list", (*Server).listMachineTypes),
	"GET zones/machineTypes/*":     read("machineTypes.get", (*Server).getMachineType),
	"GET zones/acceleratorTypes":   read("acceleratorTypes.list", (*Server).listAcceleratorTypes),
	"GET zones/acceleratorTypes/*": read("acceleratorTypes.get", (*Server).getAcceleratorType),
	"GET zones/diskTypes":          read("diskTypes.list", (*Server).listDiskTypes),
	"GET zones/diskTypes/*":        read("diskTypes.get", (*Server).getDiskType),

	"GET zones/imageFamilyViews/*": read("imageFamilyViews.get", (*Server).getImageFamilyView),
	"GET global/images":            read("images.list", (*Server).listImages),
	"GET global/images/*":          read("images.get", (*Server).getImage),
	"GET global/images/family/*":   read("images.getFromFamily", (*Server).getImage),

	"POST zones/instances":                         write("instances.insert", (*Server).insertInstance),
	"GET zones/instances":                          read("instances.list", (*Server).listInstances),
	"GET aggregated/instances":                     read("instances.aggregatedList", (*Server).aggregateInstances),
	"GET zones/instances/*":                        read("instances.get", (*Server).getInstance),
	"PUT zones/instances/*":                        write("instances.update", (*Server).updateInstance),
	"DELETE zones/instances/*":                     act("instances.delete", (*Server).deleteInstance),
	"POST zones/instances/*/stop":                  act("instances.stop", (*Server).stopInstance),
	"POST zones/instances/*/start":                 act("instances.start", (*Server).startInstance),
	"POST zones/instances/*/setLabels":             write("instances.setLabels", (*Server).setInstanceLabels),
	"POST zones/instances/*/setTags":               write("instances.setTags", (*Server).setInstanceTags),
	"POST zones/instances/*/setMetadata":           write("instances.setMetadata", (*Server).setInstanceMetadata),
	"POST zones/instances/*/setDeletionProtection": act("instances.setDeletionProtection", (*Server).setDeletionProtection),
	"GET zones/instances/*/serialPort":             read("instances.getSerialPortOutput", (*Server).getSerialPortOutput),

	"GET zones/disks":      read("disks.list", (*Server).listDisks),
	"GET aggregated/disks": read("disks.aggregatedList", (*Server).aggregateDisks),
	"GET zones/disks/*":    read("disks.get", (*Server).getDisk),
	"DELETE zones/disks/*": act("disks.delete", (*Server).deleteDisk),

	"GET zones/operations":           read("zoneOperations.list", (*Server).listOperations),
	"GET zones/operations/*":         read("zoneOperations.get", (*Server).getOperation),
	"POST zones/operations/*/wait":   read("zoneOperations.wait", (*Server).getOperation),
	"GET regions/operations":         read("regionOperations.list", (*Server).listOperations),
	"GET regions/operations/*":       read("regionOperations.get", (*Server).getOperation),
	"POST regions/operations/*/wait": read("regionOperations.wait", (*Server).getOperation),
	"GET global/operations":          read("globalOperations.list", (*Server).listOperations),
	"GET global/operations/*":        read("globalOperations.get", (*Server).getOperation),
	"POST global/operations/*/wait":  read("globalOperations.wait", (*Server).getOperation),

	"POST regions/targetPools":                  write("targetPools.insert", (*Server).insertTargetPool),
	"GET regions/targetPools":                   read("targetPools.list", (*Server).listTargetPools),
	"GET regions/targetPools/*":                 read("targetPools.get", (*Server).getTargetPool),
	"DELETE regions/targetPools/*":              act("targetPools.delete", (*Server).deleteTargetPool),
	"POST regions/targetPools/*/addInstance":    write("targetPools.addInstance", (*Server).addToTargetPool),
	"POST regions/targetPools/*/removeInstance": write("targetPools.removeInstance", (*Server).removeFromTargetPool),

	"POST zones/instanceGroups":                   write("instanceGroups.insert", (*Server).insertInstanceGroup),
	"GET zones/instanceGroups":                    read("instanceGroups.list", (*Server).listInstanceGroups),
	"GET zones/instanceGroups/*":                  read("instanceGroups.get", (*Server).getInstanceGroup),
	"DELETE zones/instanceGroups/*":               act("instanceGroups.delete", (*Server).deleteInstanceGroup),
	"POST zones/instanceGroups/*/listInstances":   query("instanceGroups.listInstances", (*Server).listGroupMembers),
	"POST zones/instanceGroups/*/addInstances":    write("instanceGroups.addInstances", (*Server).addToInstanceGroup),
	"POST zones/instanceGroups/*/removeInstances": write("instanceGroups.removeInstances", (*Server).removeFromInstanceGroup),

	"POST regions/backendServices":     write("regionBackendServices.insert", (*Server).insertBackendService),
	"GET regions/backendServices/*":    read("regionBackendServices.get", (*Server).getBackendService),
	"PATCH regions/backendServices/*":  write("regionBackendServices.patch", (*Server).changeBackendService),
	"PUT regions/backendServices/*":    write("regionBackendServices.update", (*Server).changeBackendService),
	"DELETE regions/backendServices/*": act("regionBackendServices.delete", (*Server).deleteBackendService),

	"POST global/networks":     write("networks.insert", (*Server).insertNetwork),
	"GET global/networks":      read("networks.list", (*Server).listNetworks),
	"GET global/networks/*":    read("networks.get", (*Server).getNetwork),
	"DELETE global/networks/*": act("networks.delete", (*Server).deleteNetwork),

	"POST regions/subnetworks":                            write("subnetworks.insert", (*Server).insertSubnetwork),
	"GET regions/subnetworks":                             read("subnetworks.list", (*Server).listSubnetworks),
	"GET aggregated/subnetworks":                          read("subnetworks.aggregatedList", (*Server).aggregateSubnetworks),
	"GET regions/subnetworks/*":                           read("subnetworks.get", (*Server).getSubnetwork),
	"DELETE regions/subnetworks/*":                        act("subnetworks.delete", (*Server).deleteSubnetwork),
	"PATCH regions/subnetworks/*":                         write("subnetworks.patch", (*Server).patchSubnetwork),
	"POST regions/subnetworks/*/expandIpCidrRange":        write("subnetworks.expandIpCidrRange", (*Server).expandSubnetwork),
	"POST regions/subnetworks/*/setPrivateIpGoogleAccess": write("subnetworks.setPrivateIpGoogleAccess", (*Server).setGoogleAccess),

	"POST regions/addresses":             write("addresses.insert", (*Server).insertAddress),
	"GET regions/addresses":              read("addresses.list", (*Server).listAddresses),
	"GET aggregated/addresses":           read("addresses.aggregatedList", (*Server).aggregateAddresses),
	"GET regions/addresses/*":            read("addresses.get", (*Server).getAddress),
	"DELETE regions/addresses/*":         act("addresses.delete", (*Server).deleteAddress),
	"POST regions/addresses/*/setLabels": write("addresses.setLabels", (*Server).setAddressLabels),
	"POST global/addresses":              write("globalAddresses.insert", (*Server).insertAddress),
	"GET global/addresses":               read("globalAddresses.list", (*Server).listAddresses),
	"GET global/addresses/*":             read("globalAddresses.get", (*Server).getAddress),
	"DELETE global/addresses/*":          act("globalAddresses.delete", (*Server).deleteAddress),
	"POST global/addresses/*/setLabels":  write("globalAddresses.setLabels", (*Server).setAddressLabels),

	"POST regions/resourcePolicies":     write("resourcePolicies.insert", (*Server).insertPolicy),
	"GET regions/resourcePolicies":      read("resourcePolicies.list", (*Server).listPolicies),
	"GET aggregated/resourcePolicies":   read("resourcePolicies.aggregatedList", (*Server).aggregatePolicies),
	"GET regions/resourcePolicies/*":    read("resourcePolicies.get", (*Server).getPolicy),
	"DELETE regions/resourcePolicies/*": act("resourcePolicies.delete", (*Server).deletePolicy),
	"PATCH regions/resourcePolicies/*":  write("resourcePolicies.patch", (*Server).patchPolicy),

	"GET locations/features/*":   read("features.get", (*Server).getFeature),
	"PATCH locations/features/*": write("features.patch", (*Server).patchFeature),
	"GET locations/operations/*": read("operations.get", (*Server).getHubOperation),
}

// resolve sets the call's API, target and route. It leaves the route nil for an unknown path.
func (c *call) resolve(verb, escapedPath string) {
	api, path, _ := strings.Cut(strings.TrimPrefix(escapedPath, "/"), "/projects/")
	parts := strings.Split(path, "/")
	for i, part := range parts {
		parts[i], _ = url.PathUnescape(part)
	}
	if !slices.Contains([]string{"compute/v1", betaAPI, "v1", "v1beta"}, api) || slices.Contains(parts, "") {
		return
	}
	c.api, c.target.project, parts = api, parts[0], parts[1:]
	key := ""
	switch {
	case len(parts) == 0:
	case len(parts) == 1:
		key, c.target.kind, parts = parts[0], parts[0], nil
	case parts[0] == global || parts[0] == "aggregated":
		key, c.target.scope, parts = parts[0]+"/", parts[0], parts[1:]
	default:
		key, c.target.scope, parts = parts[0]+"/", parts[0]+"/"+parts[1], parts[2:]
	}
	if len(parts) > 0 {
		c.target.kind = parts[0]
	}
	if len(parts) == 3 && parts[0] == "images" && parts[1] == "family" {
		c.target.name, parts[2] = "family/"+parts[2], "*"
	} else if len(parts) > 1 {
		c.target.name, parts[1] = parts[1], "*"
	}
	served := c.isHub() == strings.HasPrefix(key, "locations/")
	if api == betaAPI {
		served = c.target.kind == "resourcePolicies" && key == "regions/" || key+c.target.kind == "regions/operations"
	}
	if served {
		c.route = routes[verb+" "+key+strings.Join(parts, "/")]
	}
}
