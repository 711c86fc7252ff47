package instance

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

const recordVersion = 1

// Record is what must outlive a crash, a restore and a move. It is stored as JSON in one annotation.
type Record struct{ stored record }

// record's JSON is a stored format: add to it, but never change a field's name or meaning.
type record struct {
	Version   int    `json:"v"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`

	// The location is empty until an insert is about to be sent or a VM is adopted.
	Project string `json:"project,omitempty"`
	Zone    string `json:"zone,omitempty"`
	VM      string `json:"vm,omitempty"`
	// Credentials names a Secret in Namespace; empty means default credentials.
	Credentials string `json:"credentials,omitempty"`

	Token      string  `json:"token"`
	Attempt    int     `json:"attempt"`
	State      vmState `json:"state,omitempty"`
	InstanceID uint64  `json:"instanceID,omitempty,string"`
	Fallback   string  `json:"fallback,omitempty"`
	// SentAt is when the state became stateSent, in Unix seconds.
	SentAt int64 `json:"sentAt,omitempty"`

	// Applied holds the fingerprint of each field as the VM has it.
	Applied map[string]string `json:"applied,omitempty"`
	Managed managed           `json:"managed,omitzero"`
}

type vmState string

const (
	// stateIdle: no insert is unsettled, and none has succeeded.
	stateIdle vmState = ""
	// stateSent: an insert of this attempt may have reached Google.
	stateSent vmState = "sent"
	// stateBuilt: the object has had its one VM.
	stateBuilt vmState = "built"
)

// managed lists the entries that we put on or around the VM, and so may take away.
type managed struct {
	Labels         []string `json:"labels,omitempty"`
	Tags           []string `json:"tags,omitempty"`
	Metadata       []string `json:"metadata,omitempty"`
	TargetPools    []string `json:"targetPools,omitempty"`
	InstanceGroups []string `json:"instanceGroups,omitempty"`
}

// Anyone who can edit the object can edit its record and providerID, so both are checked like input.
var (
	resourceName = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)
	projectName  = regexp.MustCompile(`^([a-z0-9][-a-z0-9.]*:)?[a-z0-9][-a-z0-9]*$`)
	tokenForm    = regexp.MustCompile(`^[0-9a-f]{16}$`)
)

func wellFormed(key cloud.InstanceKey) bool {
	return projectName.MatchString(key.Project) && resourceName.MatchString(key.Zone) && resourceName.MatchString(key.Name)
}

// ParseRecord reads the value of gcpprovider.RecordAnnotation.
func ParseRecord(value string) (*Record, error) {
	var parsed Record
	if json.Unmarshal([]byte(value), &parsed.stored) != nil {
		return nil, errors.New("it is not the JSON that the controller wrote")
	}
	if parsed.stored.Version != recordVersion {
		return nil, fmt.Errorf("it has version %d, and this controller reads version %d", parsed.stored.Version, recordVersion)
	}
	if !parsed.stored.valid() {
		return nil, errors.New("its token, state, location or a load balancer's name is malformed")
	}
	return &parsed, nil
}

func (r *record) valid() bool {
	for _, names := range [][]string{r.Managed.TargetPools, r.Managed.InstanceGroups} {
		for _, name := range names {
			if !resourceName.MatchString(name) {
				return false
			}
		}
	}
	switch {
	case !tokenForm.MatchString(r.Token):
		return false
	case r.State == stateIdle && r.location() == cloud.InstanceKey{}:
		return true
	}
	return (r.State == stateIdle || r.State == stateSent || r.State == stateBuilt) && wellFormed(r.location())
}

// Names reports whether the record is that object's own, and no copy.
func (r *Record) Names(key Key) bool {
	return r.stored.Namespace == key.Namespace && r.stored.Name == key.Name
}

// Location returns where the VM is or was last asked for. It is zero before the first attempt.
func (r *Record) Location() cloud.InstanceKey { return r.stored.location() }

// OwnerToken returns the value of OwnerLabel on the VM and its disks.
func (r *Record) OwnerToken() string { return r.stored.Token }

// CredentialsSecret returns the name of the Secret that reaches the VM; "" means default credentials.
func (r *Record) CredentialsSecret() string { return r.stored.Credentials }

func (r *record) location() cloud.InstanceKey {
	return cloud.InstanceKey{Project: r.Project, Zone: r.Zone, Name: r.VM}
}

func (r *record) locate(key cloud.InstanceKey) {
	r.Project, r.Zone, r.VM = key.Project, key.Zone, key.Name
}

func (r *record) encode() string {
	// Strings, numbers and maps of them always encode.
	encoded, _ := json.Marshal(r)
	return string(encoded)
}

func (r *record) requestID(verb string) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte("gce-actuator.dev/"+r.Token+"/"+strconv.Itoa(r.Attempt)+"/"+verb)).String()
}

func providerID(key cloud.InstanceKey) string {
	return "gce://" + key.Project + "/" + key.Zone + "/" + key.Name
}

func parseProviderID(id string) (cloud.InstanceKey, bool) {
	path, ok := strings.CutPrefix(id, "gce://")
	parts := strings.Split(path, "/")
	if !ok || len(parts) != 3 {
		return cloud.InstanceKey{}, false
	}
	key := cloud.InstanceKey{Project: parts[0], Zone: parts[1], Name: parts[2]}
	return key, wellFormed(key)
}
