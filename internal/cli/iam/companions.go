package iam

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/gceactuator/gce-actuator/internal/cli/plan"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
)

func (n *needs) addCompanions(entries []plan.Entry) {
	for _, entry := range entries {
		if kind := kinds.Named(entry.Kind); kind == kinds.Address {
			n.addAddress(entry)
		} else if kind != nil {
			n.grant(companionsRole, entry.Project, feature(kind.Methods).permissions()...)
		}
	}
}

// addAddress narrows the kind's permissions, which cover addresses of every type, to those of this one.
func (n *needs) addAddress(entry plan.Entry) {
	var request struct{ AddressType, Network, Subnetwork string }
	encoded, _ := json.Marshal(entry.Request) // API types always encode.
	_ = json.Unmarshal(encoded, &request)
	global := entry.Location == "global"
	inOtherScope := func(collection string) bool { return strings.HasPrefix(collection, "global") != global }
	permissions := feature(slices.DeleteFunc(slices.Clone(kinds.Address.Methods), inOtherScope)).permissions()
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
		case slices.Contains(permissions, permission+"Internal") && internal && !global:
		default:
			n.grant(companionsRole, entry.Project, permission)
		}
	}
}
