package records

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// InstanceVersion is the version of the Instance format.
const InstanceVersion = 1

// Instance is the record of a machine's VM.
type Instance struct {
	Version int `json:"v"`
	// Namespace and Name are the machine's. They tell its own record from one that was copied along with a manifest.
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// UID is that of the object at the last save before the VM was built. Another shows a restore from a backup.
	UID string `json:"uid,omitempty"`

	// The location is empty until an insert is about to be sent or a VM is adopted.
	Project string `json:"project,omitempty"`
	Zone    string `json:"zone,omitempty"`
	VM      string `json:"vm,omitempty"`
	// Credentials names a Secret in Namespace; empty means default credentials.
	Credentials string `json:"credentials,omitempty"`

	// Token is the value of OwnerLabel on the VM and its disks.
	Token string `json:"token"`
	// Attempt counts the inserts that are known to have failed. Each attempt has its own request id.
	Attempt    int    `json:"attempt"`
	State      State  `json:"state,omitempty"`
	InstanceID uint64 `json:"instanceID,omitempty,string"`
	Fallback   string `json:"fallback,omitempty"`
	// FallbackDisks is the hash of the disks as that fallback has them, if it changes their type.
	FallbackDisks string `json:"fallbackDisks,omitempty"`
	// Queues is set while the state is Sent if the insert may wait in Google's queue.
	Queues bool `json:"queues,omitempty"`
	// SentAt is when the state became Sent, in Unix seconds.
	SentAt int64 `json:"sentAt,omitempty"`

	// Applied holds the hash of each field of the spec as the VM has it.
	Applied map[string]string `json:"applied,omitempty"`
	Managed Managed           `json:"managed,omitzero"`
	// DrainBeforeEnd is that field of the last spec which was valid, and had the VM's run limit.
	DrainBeforeEnd string `json:"drainBeforeEnd,omitempty"`
	// Uninspected is set from an adoption until the VM has been compared with the spec.
	Uninspected bool `json:"uninspected,omitempty"`
	// Differs lists the fields in which the VM was last found to differ from the spec.
	Differs []string `json:"differs,omitempty"`
	// MetadataSeen is Google's fingerprint of the VM's metadata when that last matched the spec, or was first seen.
	MetadataSeen string `json:"metadataSeen,omitempty"`
	// Reverting holds the hash of each field that is unapplied only because someone's change to it is being undone.
	Reverting map[string]string `json:"reverting,omitempty"`
	// Inapplicable holds the hash of each edit that turned out to need a new VM, although its field can change in place.
	Inapplicable map[string]string `json:"inapplicable,omitempty"`
}

// State is how far the creation of a VM has come.
type State string

// The states of a record.
const (
	// Idle means that no insert is under way, and none has succeeded.
	Idle State = ""
	// Sent means that an insert of this attempt may have reached Google.
	Sent State = "sent"
	// Built means that the machine has had its one VM.
	Built State = "built"
)

// Managed lists the entries that the controller put on or around the VM, and so may remove.
type Managed struct {
	Labels         []string `json:"labels,omitempty"`
	Tags           []string `json:"tags,omitempty"`
	Metadata       []string `json:"metadata,omitempty"`
	TargetPools    []string `json:"targetPools,omitempty"`
	InstanceGroups []string `json:"instanceGroups,omitempty"`
	// DiskLabels has the keys of each disk's labels, by the disk's position in the spec.
	DiskLabels map[int][]string `json:"diskLabels,omitempty"`
	// These two have the names in the cloud of the resource policies. The VM's own is never removed.
	DiskPolicies []string `json:"diskPolicies,omitempty"`
	VMPolicy     string   `json:"vmPolicy,omitempty"`
}

var errNotJSON = errors.New("it is not the JSON that the controller wrote")

// ParseInstance reads a machine's Annotation. Anyone who can edit the machine can edit that, so it is checked like input.
func ParseInstance(value string) (*Instance, error) {
	var parsed Instance
	if json.Unmarshal([]byte(value), &parsed) != nil {
		return nil, errNotJSON
	}
	if parsed.Version != InstanceVersion {
		return nil, fmt.Errorf("it has version %d, and this controller reads version %d", parsed.Version, InstanceVersion)
	}
	if !parsed.valid() {
		return nil, errors.New("its token, state, location or a load balancer's name is malformed")
	}
	return &parsed, nil
}

func (r *Instance) valid() bool {
	for _, name := range slices.Concat(r.Managed.TargetPools, r.Managed.InstanceGroups) {
		if !names.Valid(name) {
			return false
		}
	}
	switch {
	case !tokenPattern.MatchString(r.Token):
		return false
	case r.State == Idle && r.Location() == names.Instance{}:
		return true
	}
	return (r.State == Idle || r.State == Sent || r.State == Built) && r.Location().Valid()
}

// BelongsTo reports whether the record was written for that machine, and is not a copy of another's.
func (r *Instance) BelongsTo(namespace, name string) bool {
	return r.Namespace == namespace && r.Name == name
}

// Location returns where the VM is or was last asked for. It is zero before the first attempt.
func (r *Instance) Location() names.Instance {
	return names.Instance{Project: r.Project, Zone: r.Zone, Name: r.VM}
}

// SetLocation records where the VM is or will be.
func (r *Instance) SetLocation(where names.Instance) {
	r.Project, r.Zone, r.VM = where.Project, where.Zone, where.Name
}

// Owns reports whether the record proves that the VM with that id and those labels is this machine's.
func (r *Instance) Owns(id uint64, labels map[string]string) bool {
	if token := labels[OwnerLabel]; token != "" {
		return token == r.Token
	}
	return r.InstanceID != 0 && id == r.InstanceID
}

// NeedsReplacement reports whether the controller has found that only a new VM can have the value with that hash in a field
// which often changes in place. The hash of an unset field is "".
func (r *Instance) NeedsReplacement(field, wantedHash string) bool {
	hash, found := r.Inapplicable[field]
	return found && hash == wantedHash
}

// IsReverting reports whether the field, with the value of that hash, is being put back on a VM that has drifted.
func (r *Instance) IsReverting(field, wantedHash string) bool {
	hash, found := r.Reverting[field]
	return found && hash == wantedHash
}

// RequestID returns the id for a write, such as "insert", of the present attempt.
func (r *Instance) RequestID(verb string) string { return requestID(r.Token, r.Attempt, verb) }

// Encode returns the value for Annotation.
func (r *Instance) Encode() string {
	// Strings, numbers and maps of them always encode.
	encoded, _ := json.Marshal(r)
	return string(encoded)
}
