package records

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// ResourceVersion is the version of the Resource format. A record without a version has a subset of its fields.
const ResourceVersion = 1

// Resource is the record of a cloud resource other than a VM. It is all that a deletion needs.
type Resource struct {
	Version int `json:"v"`
	// Revision grows with each change, so that the newest of several copies is known.
	Revision int `json:"revision"`
	// Object is the owner's namespace/name. A record that names another object was copied from it.
	Object string `json:"object"`
	Location
	Origin Origin `json:"origin"`
	// ID is Google's numeric id, which tells this resource from a later one of the same name. Some kinds have none.
	ID uint64 `json:"id,omitempty,string"`

	// Token is set once an insert has been intended, and Made counts the resources that inserts have made. Together
	// they are the mark that the next insert carries.
	Token string `json:"token,omitempty"`
	Made  int    `json:"made,omitempty"`
	// Request is the id of an intended insert, and Since is when it was intended.
	Request string    `json:"request,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	// Unsettled is the Since of an intent that ended in acquiring a resource, for as long as its insert may still arrive.
	Unsettled time.Time `json:"unsettled,omitzero"`

	// Links are the immutable references as they were resolved, by field.
	Links map[string]Link `json:"links,omitempty"`
	// Applied is the hash of the desired resource, as of the last time that the cloud matched it.
	Applied string `json:"applied,omitempty"`
	// Managed holds the paths of the fields that the object has set, and clears if its spec drops them. It is nil, and not
	// empty, in a record from a release that did not list them, and for a kind that has no such fields.
	Managed []string `json:"managed,omitzero"`
}

// Origin says how an object came by its cloud resource.
type Origin string

// The origins.
const (
	// Intended is saved after the resource was seen to be absent, and before the insert is sent.
	Intended Origin = "Intended"
	// Created means that there is proof that the object's own insert made the resource.
	Created Origin = "Created"
	// Acquired means that somebody else made the resource.
	Acquired Origin = "Acquired"
	// None is saved after an insert has failed for certain. The object then has no resource, but the record stays, so that
	// its revisions never start again and no older copy can pass for the newest.
	None Origin = "None"
)

// Global is the Location of a resource that is in no region.
const Global = "global"

// Location names a cloud resource.
type Location struct {
	Project  string `json:"project"`
	Location string `json:"location"`
	// Feature is set for an entry of a GKE Hub feature, whose Name is locations/L/memberships/M.
	Feature string `json:"feature,omitempty"`
	Name    string `json:"name"`
	// Beta is set if only the beta API shows all of the resource.
	Beta bool `json:"beta,omitempty"`
}

// Identity returns a value that is equal for any two locations of one resource.
func (l Location) Identity() Location {
	l.Beta = false
	return l
}

// Link is a resolved reference.
type Link struct {
	Path string `json:"path"`
	// Missing is the kind that was not installed, if Path was assumed from a name.
	Missing string `json:"missing,omitempty"`
}

// A membership's name, unlike others, may start with a digit.
var locationPattern = regexp.MustCompile(strings.ReplaceAll(`^* (*)? (locations/*/memberships/)?*$`, "*", names.LoosePattern))

// ParseResource reads a record. Anyone who can edit the object can edit that, and its parts go into URLs, so it is
// checked like input.
func ParseResource(value string) (*Resource, error) {
	var r Resource
	if json.Unmarshal([]byte(value), &r) != nil {
		return nil, errNotJSON
	}
	if err := r.check(); err != nil {
		return nil, err
	}
	return &r, nil
}

func (r *Resource) check() error {
	if r.Version != 0 && r.Version != ResourceVersion {
		return fmt.Errorf("it has version %d, and this controller reads version %d", r.Version, ResourceVersion)
	}
	validLocation := names.ValidProject(r.Project) && locationPattern.MatchString(r.Location.Location+" "+r.Feature+" "+r.Name)
	validOrigin := slices.Contains([]Origin{Created, Acquired, None}, r.Origin) || r.Origin == Intended && uuid.Validate(r.Request) == nil
	if r.Object == "" || !validLocation || !validOrigin || r.Made < 0 || r.Token != "" && !tokenPattern.MatchString(r.Token) {
		return errors.New("its object, location, origin or token is malformed")
	}
	return nil
}

// Held returns the record if it tells of a resource or of an intended one, and otherwise nil.
func (r *Resource) Held() *Resource {
	if r == nil || r.Origin == None {
		return nil
	}
	return r
}

// Encode returns the value for Annotation.
func (r *Resource) Encode() string {
	// Strings, numbers and times always encode.
	encoded, _ := json.Marshal(r)
	return string(encoded)
}

// TokenFor returns the token of the object with that UID. It is derived and not random, so that an object that has
// lost its record still recognises what it made.
func TokenFor(uid string) string {
	sum := sha256.Sum256([]byte(uid))
	return hex.EncodeToString(sum[:8])
}

// Mark is the proof of ownership that an insert puts at the end of a resource's description. Most kinds have no labels.
type Mark struct {
	Token string
	// Serial is the number of resources that the owner had made before. It keeps a copy of an earlier resource's
	// description from passing for the present one.
	Serial int
}

// Marked reports whether an insert of the owner with this record, which may be nil, and that UID put the mark there. The mark
// of an earlier resource does not count: on this one, it is a copy that somebody else made.
func (r *Resource) Marked(mark Mark, uid string) bool {
	if r == nil {
		return mark.Token == TokenFor(uid)
	}
	// The tokens differ after a restore, which changes the UID.
	ours := mark.Token != "" && (mark.Token == r.Token || mark.Token == TokenFor(uid))
	return ours && mark.Serial >= r.Made
}

var markPattern = regexp.MustCompile(` ?\[` + OwnerLabel + `=([0-9a-f]{16})-(\d{1,9})\]$`)

// AppendTo returns the description with this mark in place of any other. If the mark does not fit in Google's limit,
// it is left out, and the insert's operation is the only proof.
func (m Mark) AppendTo(description string) string {
	const longest = 2048
	description, _ = CutMark(description)
	mark := "[" + OwnerLabel + "=" + m.Token + "-" + strconv.Itoa(m.Serial) + "]"
	switch {
	case m.Token == "" || len(description)+1+len(mark) > longest:
		return description
	case description == "":
		return mark
	}
	return description + " " + mark
}

// CutMark splits a description into the user's text and the mark, which is zero if there is none.
func CutMark(description string) (string, Mark) {
	match := markPattern.FindStringSubmatch(description)
	if match == nil {
		return description, Mark{}
	}
	serial, _ := strconv.Atoi(match[2]) // The pattern admits only a small number.
	return strings.TrimSuffix(description, match[0]), Mark{Token: match[1], Serial: serial}
}
