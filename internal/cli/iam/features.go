package iam

import (
	"strings"

	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// A feature is a reason to make calls.
type feature string

const (
	vms             feature = "VMs"
	networkTags     feature = "network tags"
	protection      feature = "deletion protection"
	targetPools     feature = "target pools"
	backendServices feature = "the control plane's load balancer"
	imageByName     feature = "images"
	imageByFamily   feature = "image families"
	zonesOfRegion   feature = "failure domains"
	addresses       feature = "regional addresses"
	globalAddresses feature = "global addresses"
	subnetworks     feature = "subnetworks"
	policies        feature = "resource policies"
	fleetFeatures   feature = "fleet features"
	diagnosis       feature = "explain and audit"
)

// calls says which calls of cloud.Methods each feature makes, by name or as "collection.*". That table
// has the permissions. A test keeps the two complete.
var calls = map[feature][]string{
	vms: {
		"instances.insert", "instances.get", "instances.list", "instances.aggregatedList", "instances.delete",
		"instances.setLabels", "instances.setMetadata", "machineTypes.get", "zoneOperations.*",
	},
	networkTags:     {"instances.setTags"},
	protection:      {"instances.update"},
	targetPools:     {"targetPools.*"},
	backendServices: {"instanceGroups.*", "regionBackendServices.*"},
	imageByName:     {"images.get"},
	imageByFamily:   {"images.getFromFamily"},
	zonesOfRegion:   {"regions.get"},
	addresses:       {"addresses.*", "regionOperations.*"},
	globalAddresses: {"globalAddresses.*", "globalOperations.*"},
	subnetworks:     {"subnetworks.*", "regionOperations.*"},
	policies:        {"resourcePolicies.*", "regionOperations.*"},
	fleetFeatures:   {"features.*", "operations.get"},
	diagnosis: {
		"instances.get", "instances.aggregatedList", "instances.getSerialPortOutput", "disks.aggregatedList", "zoneOperations.list",
	},
}

func covers(pattern, method string) bool {
	collection, whole := strings.CutSuffix(pattern, "*")
	return pattern == method || whole && strings.HasPrefix(method, collection)
}

func (f feature) permissions() []string {
	var permissions []string
	for _, method := range cloud.Methods() {
		for _, pattern := range calls[f] {
			if covers(pattern, method.Name) {
				permissions = append(permissions, method.Permissions...)
			}
		}
	}
	return permissions
}
