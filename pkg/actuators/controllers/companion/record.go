package companion

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

const (
	// finalizer holds a companion until its cloud resource is deleted or abandoned. It is Config
	// Connector's, so that objects can pass between the two controllers in either direction.
	finalizer = "cnrm.cloud.google.com/finalizer"
	// defenderFinalizer is found on objects taken over from Config Connector, and is removed with ours.
	defenderFinalizer = "cnrm.cloud.google.com/deletion-defender"

	defaultInterval = 10 * time.Minute
	// requestLife is how long Google is trusted to remember a request id: the shortest life of an operation.
	requestLife = time.Hour
	clockSkew   = time.Minute
)

// origin says how an object came by its cloud resource.
type origin string

const (
	// intended is saved after the resource was seen absent, and before the insert.
	intended origin = "Intended"
	created  origin = "Created"
	acquired origin = "Acquired"
)

// record is all that a delete needs. It is an annotation, since status does not survive a restore.
type record struct {
	// Object is namespace/name. A record that names another object was copied from it.
	Object string `json:"object"`
	identity
	Origin origin `json:"origin"`
	// ID tells our resource from a later one of the same name.
	ID string `json:"id,omitempty"`
	// Request and Since belong to an intent.
	Request string    `json:"request,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	// Links are the immutable references, as they resolved, by field.
	Links map[string]link `json:"links,omitempty"`
	// Applied is the digest of the resource as it was last brought up to date.
	Applied string `json:"applied,omitempty"`
}

// recordOf returns nil if the object holds no cloud resource.
func recordOf(o client.Object) *record {
	var saved record
	if json.Unmarshal([]byte(o.GetAnnotations()[records.Annotation]), &saved) != nil ||
		saved.Object != client.ObjectKeyFromObject(o).String() || !saved.wellFormed() {
		return nil
	}
	return &saved
}

var recordedPlace = regexp.MustCompile(strings.ReplaceAll(`^* (*)? (locations/*/memberships/)?*$`, "*", namePattern))

// wellFormed checks a record like any input: whoever can edit the object can edit it, and its parts go into URLs.
func (r *record) wellFormed() bool {
	return validProject.MatchString(r.Project) && recordedPlace.MatchString(r.Location+" "+r.Feature+" "+r.Name) &&
		(r.Origin == created || r.Origin == acquired || r.Origin == intended && uuid.Validate(r.Request) == nil)
}

// settled returns the record once it is known whose the resource with that id is.
func (r record) settled(origin origin, id string) *record {
	r.Origin, r.ID, r.Request, r.Since = origin, id, "", time.Time{}
	return &r
}

// originOf judges a resource that an intent may have made, when the insert cannot be asked again.
func (r *record) originOf(found facts) origin {
	if age := found.created.Sub(r.Since); found.created.IsZero() || age > -clockSkew && age < requestLife+clockSkew {
		return created
	}
	return acquired
}

func digest[R any](want *R) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(want) // Request types always encode.
	return hex.EncodeToString(sum.Sum(nil)[:6])
}

// settings are the annotations that steer the loop.
type settings struct {
	// interval is zero if drift is to be left alone.
	interval       time.Duration
	deletionPolicy string
}

func deletionPolicyOf(o client.Object) (string, error) {
	policy := o.GetAnnotations()[cnrm.DeletionPolicyAnnotation]
	switch policy {
	case "", cnrm.DeletionPolicyAbandon, cnrm.DeletionPolicyDelete:
		return policy, nil
	case "none": // Config Connector's word for its default.
		return "", nil
	}
	return "", problemf(cnrm.ReasonUpdateFailed, "metadata.annotations[%s] is %q. Use abandon or delete, or remove it.", cnrm.DeletionPolicyAnnotation, policy)
}

func settingsOf(o client.Object) (settings, error) {
	policy, err := deletionPolicyOf(o)
	s := settings{interval: defaultInterval, deletionPolicy: policy}
	if text, set := o.GetAnnotations()[cnrm.IntervalAnnotation]; set && err == nil {
		seconds, parseErr := strconv.ParseUint(text, 10, 31)
		if parseErr != nil {
			return s, problemf(cnrm.ReasonUpdateFailed, "metadata.annotations[%s] is %q. Use a whole number of seconds, or 0 to leave drift alone.", cnrm.IntervalAnnotation, text)
		}
		s.interval = time.Duration(seconds) * time.Second
	}
	return s, err
}

// isReady reports whether the status says Ready of the present spec.
func isReady(o object) bool {
	status := o.CommonStatus()
	return status.Ready().Status == "True" && status.ObservedGeneration >= o.GetGeneration()
}
