package iam

import (
	"slices"
	"testing"

	"github.com/gceactuator/gce-actuator/internal/manifest"
)

func TestAnInternalAddressWithoutASubnetworkNeedsToReadOne(t *testing.T) {
	for nic, want := range map[string]string{
		"{network: shop}":                        "my-project",
		"{network: shop, projectID: vpc-host}":   "vpc-host",
		"{network: shop, subnetwork: the-nodes}": "",
	} {
		roles, diagnostics := Roles(manifest.Parse("m.yaml", []byte(`
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCEMachine
metadata: {name: m}
spec:
  machineType: e2-small
  zone: us-central1-a
  disks: [{boot: true, autoDelete: true, image: os}]
  internalAddress: {name: inner}
  networkInterfaces: [`+nic+`]
`)), Options{Project: "my-project"})
		var got string
		for _, role := range roles {
			if slices.Contains(role.Permissions, "compute.subnetworks.get") {
				got += role.Project
			}
		}
		if got != want || len(roles) == 0 {
			t.Errorf("%s: it is granted in %q, want %q; %v", nic, got, want, diagnostics)
		}
	}
}
