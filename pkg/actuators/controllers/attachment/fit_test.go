package attachment_test

import (
	"testing"

	"github.com/gceactuator/gce-actuator/pkg/actuators/controllers/attachment"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/translate"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

func subnetworkIn(network, name string) *computev1.ComputeSubnetwork {
	subnetwork := &computev1.ComputeSubnetwork{ObjectMeta: inTeam(name)}
	subnetwork.Spec.Region, subnetwork.Spec.NetworkRef.External = "us-central1", "projects/p/global/networks/"+network
	subnetwork.Status.Conditions = []cnrm.Condition{{Type: cnrm.ConditionReady, Status: "True"}}
	subnetwork.Status.SelfLink = "projects/p/regions/us-central1/subnetworks/" + name
	return subnetwork
}

// referringTo makes an internal address as Config Connector reports it, without a subnetwork in its status.
func referringTo(reference cnrm.Reference) func(*computev1.ComputeAddress) {
	return func(a *computev1.ComputeAddress) {
		a.Spec.AddressType, a.Spec.SubnetworkRef = "INTERNAL", &computev1.Reference{Reference: reference}
	}
}

func TestAnAddressWhoseStatusLacksItsSubnetworkIsJudgedByItsReference(t *testing.T) {
	for _, nic := range []infrav1.NetworkReference{{}, {Network: "default"}, {Subnetwork: "new"}} {
		cluster := clusterWith(t, subnetworkIn("legacy", "old"), subnetworkIn("default", "new"),
			readyAddress(1, referringTo(cnrm.Reference{Name: "old"})), readyAddress(2, referringTo(cnrm.Reference{External: "old"})),
			readyAddress(3, referringTo(cnrm.Reference{Name: "new"})))
		spec := withAddresses(&infrav1.AddressSource{Pool: "role=egress"}, nil)
		spec.NetworkInterfaces[0].NetworkReference = nic
		got, err := attachment.NewResolver(cluster).Resolve(t.Context(), claimant("Machine", "a"), spec)
		want := translate.Subnetwork{
			Network: "projects/p/global/networks/default", Subnetwork: "projects/p/regions/us-central1/subnetworks/new",
		}
		if err != nil || got.InternalIP != "192.0.2.3" || got.Subnetworks[0] != want {
			t.Errorf("%+v got %+v (%v)", nic, got, err)
		}
	}
}
