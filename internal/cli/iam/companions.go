package iam

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/gceactuator/gce-actuator/internal/cli/plan"
	"github.com/gceactuator/gce-actuator/internal/fleet"
)

func (n *needs) addCompanions(entries []plan.Entry) {
	for _, entry := range entries {
		switch entry.Kind {
		case fleet.KindAddress:
			n.addAddress(entry)
		case fleet.KindSubnetwork:
			n.grant(companionsRole, entry.Project, subnetworks.permissions()...)
		case fleet.KindPolicy:
			n.grant(companionsRole, entry.Project, policies.permissions()...)
		case fleet.KindMembership:
			n.grant(companionsRole, entry.Project, fleetFeatures.permissions()...)
		}
	}
}

// addAddress narrows the table's permissions, which cover addresses of every type, to those of this one.
func (n *needs) addAddress(entry plan.Entry) {
	var request struct{ AddressType, Network, Subnetwork string }
	encoded, _ := json.Marshal(entry.Request) // API types always encode.
	_ = json.Unmarshal(encoded, &request)
	permissions := addresses.permissions()
	if entry.Location == "global" {
		permissions = globalAddresses.permissions()
	}
	references := map[string]string{"compute.networks.use": request.Network, "compute.subnetworks.use": request.Subnetwork}
	internal := request.AddressType == "INTERNAL"
	for _, permission := range permissions {
		path, isReference := references[permission]
		switch {
		case isReference:
			// An internal address that names neither is in the default subnetwork.
			if path != "" || internal && request.Network == "" && permission == "compute.subnetworks.use" {
				n.grantOn(path, entry.Project, companionsRole, sharedVPCRole, permission)
			}
		case strings.HasSuffix(permission, "Internal") && !internal:
		case slices.Contains(permissions, permission+"Internal") && internal && entry.Location != "global":
		default:
			n.grant(companionsRole, entry.Project, permission)
		}
	}
}
