// Package machines describes a Machine or a GCEMachine in terms that are common to both APIs.
package machines

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// Key names the object that a VM belongs to.
type Key struct{ Kind, Namespace, Name string }

func (k Key) String() string { return k.Kind + "/" + k.Namespace + "/" + k.Name }

// Description is an object that wants a VM, as it was when it was read.
type Description struct {
	Key
	UID             types.UID
	ResourceVersion string
	Generation      int64
	Created         time.Time
	// OtherAnnotationBytes is the size of the annotations other than the record.
	OtherAnnotationBytes int

	VMName, ClusterID string
	// Record is the value of records.Annotation.
	Record     string
	ProviderID string
	// Provisioned is set if the object's status shows that it has had a VM.
	Provisioned bool
	Shown       Shown
	// Untouched is set if no controller can have asked for the VM yet.
	Untouched bool

	// Spec is nil if it cannot be decoded. Other machines may share it, so it must not be modified.
	Spec     *gcpprovider.Spec
	Findings gcpprovider.Findings
	// Paused forbids writes to the cloud. It holds even if Spec is nil.
	Paused bool
	// UserDataKey is the key to read in the Secret that Spec.UserDataSecret names.
	UserDataKey string
	Windows     bool
	// Membership has no Group unless the VM is a backend of load balancers.
	Membership cloud.Membership

	// Unzoned is set if nothing names a zone. The controller has then chosen Spec.Zone, and may have chosen others before.
	Unzoned bool
	// Zones are those among which the machine may move until it has a VM, sorted. They are empty if it is tied to Spec.Zone.
	Zones []string
	// membershipIn is set if Membership depends on the zone.
	membershipIn func(zone string) cloud.Membership
}

// In returns the description that an Unzoned machine has once its record names that zone.
func (d *Description) In(zone string) *Description {
	moved, spec := *d, *d.Spec
	moved.Spec, spec.Zone = &spec, zone
	if d.membershipIn != nil {
		moved.Membership = d.membershipIn(zone)
	}
	return &moved
}

// OwnRecord returns the object's record. It returns nil if that is missing, damaged or copied from another object.
func (d *Description) OwnRecord() *records.Instance {
	if record, err := records.ParseInstance(d.Record); err == nil && record.BelongsTo(d.Namespace, d.Name) {
		return record
	}
	return nil
}

// OwnProviderID returns the VM that ProviderID names, unless it is missing, malformed or copied from another object.
func (d *Description) OwnProviderID() (names.Instance, bool) {
	where, ok := names.ParseProviderID(d.ProviderID)
	return where, ok && !d.CopiedProviderID()
}

// CopiedProviderID reports whether ProviderID came from another object. The engine ignores such an id. The
// controller should remove it, before anything links this object to the other's Node.
func (d *Description) CopiedProviderID() bool {
	where, ok := names.ParseProviderID(d.ProviderID)
	if !ok {
		return false
	}
	if where.Name != d.VMName {
		return true
	}
	record, err := records.ParseInstance(d.Record)
	return err == nil && !record.BelongsTo(d.Namespace, d.Name) && record.Location() == where
}

// Ref is a machine that refers to companion objects.
type Ref struct {
	Kind, Namespace, Name string
	// Project is the VM's.
	Project string
	// Client is the machine's own, for look-ups in the background.
	Client *cloud.Client
	// Wake asks for another reconcile. It does not block.
	Wake func()
}
