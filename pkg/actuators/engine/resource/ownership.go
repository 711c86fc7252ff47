package resource

import (
	"cmp"
	"context"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// operationProof is Google's answer to whether one request made one resource.
type operationProof struct {
	request string
	id      uint64
	origin  records.Origin
}

// isRecorded reports whether the resource is the very one that the record has settled on.
func isRecorded(record *records.Resource, found *kinds.Resource) bool {
	return record != nil && record.Origin != records.Intended && found != nil && record.ID == found.ID
}

func isIntent(record *records.Resource) bool {
	return record != nil && record.Origin == records.Intended
}

func isUnsettled(record *records.Resource) bool { return record != nil && !record.Unsettled.IsZero() }

func (o *Owner) token() string { return cmp.Or(o.Token, records.TokenFor(o.UID)) }

// Owns reports whether the record or the mark shows that a resource is the owner's to delete.
func (o *Owner) Owns(found *kinds.Resource, includeAcquired bool) bool {
	if record := o.Record(); isRecorded(record, found) {
		return record.Origin == records.Created || includeAcquired
	}
	return found != nil && o.Stored.Marked(found.Mark, o.UID)
}

// Recover records a resource as created, if it has the owner's mark. The stored record must say where it is, and hold no other.
func (o *Owner) Recover(ctx context.Context, found *kinds.Resource) error {
	if !o.Stored.Marked(found.Mark, o.UID) {
		return nil
	}
	record := *o.Stored
	record.Origin, record.ID, record.Token, record.Made = records.Created, found.ID, found.Mark.Token, found.Mark.Serial+1
	return o.save(ctx, &record)
}

// originOf decides who made a resource. There are three proofs that the owner did: the id in its record, its mark,
// and the operation of its insert. The time of creation is none. If the last proof has to be asked for, originOf starts
// that call and returns false.
func (r *reconcile) originOf(found *kinds.Resource) (records.Origin, bool) {
	record, proof := r.owner.Record(), r.life.creation.proof
	switch {
	case isRecorded(record, found):
		return record.Origin, true
	case r.owner.Stored.Marked(found.Mark, r.owner.UID):
		return records.Created, true
	case !isIntent(record) || r.life.creation.unsent:
		return records.Acquired, true
	case proof.request == record.Request && proof.id == found.ID:
		return proof.origin, true
	}
	r.askForOperation(found, record.Request)
	return "", false
}

func (r *reconcile) askForOperation(found *kinds.Resource, request string) {
	var ours bool
	r.life.startCall(func(ctx context.Context) (err error) {
		ours, err = r.api.InsertedBy(ctx, r.client, r.where, found, request)
		return err
	}, func(err error) {
		if err != nil {
			r.life.retry.recordFailure("finding out who created "+r.what, err)
			return
		}
		r.life.creation.proof = operationProof{request: request, id: found.ID, origin: records.Acquired}
		if ours {
			r.life.creation.proof.origin = records.Created
		}
	})
}

// recordFor returns the record as it should be, now that the origin of the resource is known.
func (r *reconcile) recordFor(found *kinds.Resource, origin records.Origin, goal Goal) *records.Resource {
	old := r.owner.Record()
	if isRecorded(old, found) {
		return new(*old)
	}
	record := r.newRecord(goal)
	record.Origin, record.ID = origin, found.ID
	if origin == records.Created {
		record.Token, record.Made = cmp.Or(found.Mark.Token, record.Token), max(record.Made, found.Mark.Serial)+1
		if isIntent(old) {
			record.Applied, record.Managed = old.Applied, old.Managed
		}
	} else if isIntent(old) && !r.life.creation.unsent && r.life.creation.insertMayArrive() {
		// Our insert would still succeed if this resource were deleted before it arrives.
		record.Unsettled = old.Since
	}
	return record
}

// newRecord keeps only what identifies the owner's marks, and what tells of an earlier insert.
func (r *reconcile) newRecord(goal Goal) *records.Resource {
	record := &records.Resource{Object: r.owner.Name, Location: r.where, Links: goal.Links}
	if old := r.owner.Stored; old != nil {
		record.Token, record.Made, record.Unsettled = old.Token, old.Made, old.Unsettled
	}
	return record
}
