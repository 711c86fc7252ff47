package fleet

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	hubv1 "github.com/gceactuator/gce-actuator/pkg/apis/gkehub/v1beta1"
)

// The kinds of companion.
const (
	KindAddress    = "ComputeAddress"
	KindSubnetwork = "ComputeSubnetwork"
	KindPolicy     = "ComputeResourcePolicy"
	KindMembership = "GKEHubFeatureMembership"
)

// Companion is an address, a subnetwork, a resource policy or a fleet feature.
type Companion struct {
	Object
	Location string
	Ready    Condition
	// ClaimedBy is the Kind/name of the Machine that holds an address.
	ClaimedBy string
}

// Wait returns what keeps the companion from being ready, or nil if nothing does.
func (c *Companion) Wait() *Wait {
	switch c.Ready.Status {
	case "True":
		return nil
	case "":
		return &Wait{ReasonNotSeen, "No controller has taken it up yet."}
	}
	return c.Ready.wait()
}

func (f *Fleet) addCompanions(objects []runtime.Object) {
	add := func(kind, location string, object client.Object, status *cnrm.Status) {
		ready := status.Ready()
		since, _ := time.Parse(time.RFC3339, ready.LastTransitionTime) // A missing time becomes the zero time.
		f.Companions = append(f.Companions, &Companion{
			Object: objectOf(kind, object), Location: location,
			Ready:     Condition{ready.Type, ready.Status, ready.Reason, ready.Message, since},
			ClaimedBy: object.GetAnnotations()[cnrm.ClaimAnnotation],
		})
	}
	for _, object := range objects {
		switch o := object.(type) {
		case *computev1.ComputeAddress:
			add(KindAddress, o.Spec.Location, o, o.CommonStatus())
		case *computev1.ComputeSubnetwork:
			add(KindSubnetwork, o.Spec.Region, o, o.CommonStatus())
		case *computev1.ComputeResourcePolicy:
			add(KindPolicy, o.Spec.Region, o, o.CommonStatus())
		case *hubv1.GKEHubFeatureMembership:
			add(KindMembership, o.Spec.Location, o, o.CommonStatus())
		}
	}
}
