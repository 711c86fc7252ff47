package attachment_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/gceactuator/gce-actuator/pkg/actuators/controllers/attachment"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// renamedSubnetwork returns an object whose cloud resource has another name.
func renamedSubnetwork(network, name string) *computev1.ComputeSubnetwork {
	o := &computev1.ComputeSubnetwork{ObjectMeta: inTeam(name)}
	o.Spec.NetworkRef.External = "projects/p/global/networks/" + network
	o.Status.SelfLink = "https://www.googleapis.com/compute/v1/projects/p/regions/us-central1/subnetworks/prod-" + name
	return o
}

func TestWhichClustersHoldUpADeletion(t *testing.T) {
	for name, c := range map[string]struct {
		named, host, subnetwork string
		provisioned, want       bool
	}{
		"waiting for it":                      {named: "ip-1"},
		"replaced without its host":           {named: "ip-1", provisioned: true, want: true},
		"behind a DNS name":                   {named: "ip-1", host: "api.invalid", want: true},
		"with its IP":                         {named: "ip-2", host: "192.0.2.1", want: true},
		"with another IP":                     {named: "ip-2", host: "192.0.2.2"},
		"with its internal IP":                {host: "192.0.2.1", subnetwork: "prod-nodes", want: true},
		"with its IP in a second subnetwork":  {host: "192.0.2.1", subnetwork: "prod-balancers", want: true},
		"with its IP in an unknown network":   {host: "192.0.2.1", subnetwork: "unknown", want: true},
		"with the same IP in another network": {host: "192.0.2.1", subnetwork: "prod-other"},
	} {
		cluster := &infrav1.GCECluster{ObjectMeta: inTeam("shop")}
		cluster.Spec.Region, cluster.Spec.Network.Subnetwork, cluster.Spec.ControlPlaneEndpoint.Host = "us-central1", "nodes", c.host
		cluster.Status.Initialization.Provisioned = c.provisioned
		if c.named != "" {
			cluster.Spec.ControlPlaneAddress = &infrav1.LocalReference{Name: c.named}
		}
		address := readyAddress(1, func(a *computev1.ComputeAddress) {
			if c.subnetwork != "" {
				a.Spec.AddressType = "INTERNAL"
				a.Status.ObservedState.Subnetwork = "projects/p/regions/us-central1/subnetworks/" + c.subnetwork
			}
		})
		objects := clusterWith(t, cluster,
			renamedSubnetwork("shop", "nodes"), renamedSubnetwork("shop", "balancers"), renamedSubnetwork("lab", "other"))
		users, err := attachment.NewResolver(objects).Users(t.Context(), address)
		if err != nil || slices.Contains(users, "GCECluster shop") != c.want {
			t.Errorf("%s: the users are %v (%v)", name, users, err)
		}
	}
}

func TestAddressesWorkWhereGCEClustersCannotBeRead(t *testing.T) {
	for _, refusal := range []error{&meta.NoKindMatchError{}, apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no role"))} {
		resolver := attachment.NewResolver(interceptor.NewClient(clusterWith(t, readyAddress(1)), interceptor.Funcs{
			List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
				if _, clusters := list.(*infrav1.GCEClusterList); clusters {
					return refusal
				}
				return c.List(ctx, list, options...)
			},
		}))
		if got, err := resolver.Resolve(t.Context(), claimant("Machine", "a"), fromPool); err != nil || got.ExternalIP != "192.0.2.1" {
			t.Errorf("with %v, got %q (%v)", refusal, got.ExternalIP, err)
		}
		if users, err := resolver.Users(t.Context(), readyAddress(2)); err != nil || len(users) > 0 {
			t.Errorf("with %v, the users are %v (%v)", refusal, users, err)
		}
	}
}
