package instance

import (
	"context"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

// Key names the object that a VM belongs to.
type Key struct{ Kind, Namespace, Name string }

func (k Key) String() string { return k.Kind + "/" + k.Namespace + "/" + k.Name }

// Subject is one pass's view of an object that wants a VM.
type Subject struct {
	Key
	UID             types.UID
	ResourceVersion string
	Created         time.Time

	VMName, ClusterID string
	// Record is the value of gcpprovider.RecordAnnotation.
	Record     string
	ProviderID string
	// Provisioned is set if the object's status shows that it has had a VM.
	Provisioned bool
	// Untouched is set if no controller can have asked for a VM for it yet.
	Untouched bool

	// Spec is nil if it cannot be decoded. Findings holds the faults of Spec and Options.
	Spec     *gcpprovider.Spec
	Options  gcpprovider.Options
	Findings gcpprovider.Findings
	// UserDataKey is the key to read in the Secret that Spec.UserDataSecret names.
	UserDataKey string
	Windows     bool
	// If both are set, the VM joins this zonal group, and the group this regional service.
	InstanceGroup, BackendService string

	// Save stores a record on the object now. It must fail if the object has changed since it was
	// read or last saved, even when the record is the same: that failure keeps a stale pass from
	// writing to the cloud.
	Save func(ctx context.Context, record string) error
	// Wake asks for another pass. It must not block.
	Wake func()
	// Claimed reports whether another object has that providerID.
	Claimed func(ctx context.Context, providerID string) (bool, error)
	// Autoscaled, if set, reports whether an autoscaler added the object and would look elsewhere
	// once it fails.
	Autoscaled func(ctx context.Context) (bool, error)
	// ClusterDefaults, if set, returns the labels and tags for every VM of the cluster.
	ClusterDefaults func(ctx context.Context) (map[string]string, []machinev1.ResourceManagerTag, error)
}

// CopiedProviderID reports whether ProviderID came from another object. The life cycle ignores such
// an id; the adapter should remove it, before anything links the object to the other's Node.
func (s *Subject) CopiedProviderID() bool {
	key, ok := parseProviderID(s.ProviderID)
	if !ok {
		return false
	}
	if key.Name != s.VMName {
		return true
	}
	stored, err := ParseRecord(s.Record)
	return err == nil && !stored.Names(s.Key) && stored.Location() == key
}

// Secrets reads Secrets on behalf of users, each of which holds one Secret at a time.
type Secrets interface {
	// Data returns a Secret's content, which the caller must not change, or the API's NotFound error.
	// Until the user is released or asks for another Secret, wake is called when this one changes.
	Data(ctx context.Context, key types.NamespacedName, user string, wake func()) (map[string][]byte, error)
	// Release ends a user's hold.
	Release(user string)
}

// Claimant is an object that asks for companions.
type Claimant struct {
	Kind, Namespace, Name string
	// Project is the VM's.
	Project string
	// Wake asks for another pass. It does not block.
	Wake func()
}

// Companions resolves a spec's references to companion objects.
type Companions interface {
	// Resolve runs before each insert, and must not wait on the cloud. It returns a *Problem for a
	// wait, which it later ends by waking the claimant.
	Resolve(ctx context.Context, claimant Claimant, spec *gcpprovider.Spec, options gcpprovider.Options) (Attachments, error)
}
