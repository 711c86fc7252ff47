package companions_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// replace is `kubectl replace` with a manifest that has only these annotations, and no finalizers.
func (p project) replace(k kindCase, name string, annotations ...string) *object {
	p.T.Helper()
	o := p.object(k.kind, name, k.spec(name), annotations...)
	p.Kubectl(asJSON(o.Object), "replace", "-f", "-")
	return o
}

// awaitRecord waits until the controller has put its record and its finalizer on the object.
func (p project) awaitRecord(o *object, origin string) {
	p.T.Helper()
	p.Await(o, "a finalizer, and a record with the origin "+origin, func() bool {
		return len(o.GetFinalizers()) > 0 && strings.Contains(o.GetAnnotations()[records.Annotation], `"origin":"`+origin+`"`)
	})
}

// stopDuringInsert creates an object, and kills the controller once the fault has met its insert.
func (p project) stopDuringInsert(k kindCase, name string, effect emulator.Effect) *object {
	p.T.Helper()
	fault := p.Inject(emulator.Fault{Match: emulator.Match{Method: k.insert}, Effect: effect})
	o := p.create(k.kind, name, k.spec(name))
	p.AwaitHits(fault, 1)
	p.Controller.Kill()
	p.Cloud.Clear(fault)
	return o
}

// path is the path of a Compute Engine resource, from its project on.
func (k kindCase) path(name string) string {
	collection, _, _ := strings.Cut(k.insert, ".")
	return "regions/us-central1/" + collection + "/" + name
}

var proofCases = []struct {
	name string
	// needsID is set if the case cannot hold for an entry of a feature, which has neither an id nor a description.
	needsID bool
	run     func(p project, k kindCase, name string)
}{
	{"namesake-after-outage", false, func(p project, k kindCase, name string) {
		o := p.stopDuringInsert(k, name, emulator.Refuse)
		k.createOutside(p, name)
		p.Delete(o)
		p.Restart()
		p.AwaitGone(o)
		p.requireInCloud(k.kind, name, true)
	}},
	{"namesake-acquired-after-outage", false, func(p project, k kindCase, name string) {
		o := p.stopDuringInsert(k, name, emulator.Refuse)
		k.createOutside(p, name)
		p.Restart()
		p.await(o, cnrm.ReasonUpToDate, "existed before")
		p.remove(o)
		p.requireInCloud(k.kind, name, true)
	}},
	{"replaced", false, func(p project, k kindCase, name string) {
		p.ready(k.kind, name, k.spec(name))
		o := p.replace(k, name)
		p.awaitRecord(o, "Created")
		p.remove(o)
		p.requireInCloud(k.kind, name, false)
	}},
	{"replaced-while-down", false, func(p project, k kindCase, name string) {
		p.ready(k.kind, name, k.spec(name))
		p.Controller.Kill()
		o := p.replace(k, name)
		p.Restart()
		p.awaitRecord(o, "Created")
		p.remove(o)
		p.requireInCloud(k.kind, name, false)
	}},
	{"request-id-forgotten", true, func(p project, k kindCase, name string) {
		o := p.stopDuringInsert(k, name, emulator.HoldReply)
		p.Eventually("the end of the insert", func() error {
			p.Cloud.ExpireOperations(p.ID)
			if running := len(p.Cloud.Operations(p.ID)); running > 0 {
				return fmt.Errorf("%d operations are running", running)
			}
			return nil
		})
		p.Restart()
		p.awaitRecord(o, "Created")
		p.remove(o)
		p.requireInCloud(k.kind, name, false)
	}},
	{"namesake-before-the-delete-arrives", true, func(p project, k kindCase, name string) {
		o := p.ready(k.kind, name, k.spec(name))
		held := p.Inject(emulator.Fault{Match: emulator.Match{Method: k.remove}, Effect: emulator.Hold, Times: 1})
		p.Delete(o)
		p.AwaitHits(held, 1)
		p.outside(http.MethodDelete, k.path(name), "")
		k.createOutside(p, name)
		p.Cloud.Clear(held)
		p.AwaitGone(o)
		p.requireInCloud(k.kind, name, true)
	}},
	{"damaged-record", false, func(p project, k kindCase, name string) {
		p.ready(k.kind, name, k.spec(name))
		o := p.replace(k, name, records.Annotation+"={")
		p.awaitRecord(o, "Created")
		p.remove(o)
		p.requireInCloud(k.kind, name, false)
	}},
	{"restored-with-a-damaged-record", false, func(p project, k kindCase, name string) {
		p.requireWrites(nil, func() {
			o := p.object(k.kind, name, k.spec(name), records.Annotation+"={")
			o.SetFinalizers([]string{"cnrm.cloud.google.com/finalizer"})
			p.Create(o)
			p.await(o, cnrm.ReasonUpdateFailed, records.Annotation, "cannot be read")
			p.Delete(o)
			p.await(o, cnrm.ReasonDeleteFailed, records.Annotation, "cannot be read")
			p.Must(p.patch(o, "metadata: {annotations: {"+cnrm.DeletionPolicyAnnotation+": abandon}}"))
			p.AwaitGone(o)
		})
	}},
}

func TestOnlyProofMakesAResourceOurs(t *testing.T) {
	for _, k := range kinds {
		t.Run(k.kind, func(t *testing.T) {
			p := newProject(t)
			for _, c := range proofCases {
				if !c.needsID || k.kind != membershipKind {
					t.Run(c.name, func(t *testing.T) { c.run(p.in(t), k, c.name) })
				}
			}
		})
	}
}

func TestAnEntryWrittenWhileOursWaitsItsTurnIsNotOurs(t *testing.T) {
	p, k := newProject(t), kinds[slices.IndexFunc(kinds, func(k kindCase) bool { return k.kind == membershipKind })]
	held := p.Inject(emulator.Fault{Match: emulator.Match{Method: k.insert}, Effect: emulator.Hold, Times: 1})
	p.create(k.kind, "first", k.spec("first"))
	p.AwaitHits(held, 1)
	queued := p.create(k.kind, "queued", k.spec("queued"))
	p.awaitRecord(queued, "Intended")
	k.createOutside(p, "queued")
	p.Cloud.Clear(held)
	p.await(queued, cnrm.ReasonUpToDate, "existed before")
	p.remove(queued)
	p.requireInCloud(k.kind, "queued", true)
}

func TestADeleteThatFindsNothingIsConfirmedByARead(t *testing.T) {
	p := newProject(t)
	o := p.ready(addressKind, "stubborn", regional)
	p.Inject(emulator.Fault{Match: emulator.Match{Method: "addresses.delete"}, Effect: emulator.Refuse, Times: 1, Error: &emulator.Error{
		Status: http.StatusNotFound, Reason: "notFound", Message: "The resource 'regions/us-central1/addresses/stubborn' was not found",
	}})
	p.remove(o)
	p.requireInCloud(addressKind, "stubborn", false)
}

func TestReadyEndsWhenAResourceIsFoundMissingAfterAnOutage(t *testing.T) {
	p := newProject(t)
	o := p.ready(addressKind, "vanishing", regional, everySecond)
	outage := p.Inject(emulator.Outage(emulator.Match{Method: "addresses.list"}))
	p.AwaitHits(outage, 2)
	p.outside(http.MethodDelete, "regions/us-central1/addresses/vanishing", "")
	held := p.Inject(emulator.Fault{Match: emulator.Match{Method: "addresses.insert"}, Effect: emulator.Hold})
	p.Cloud.Clear(outage)
	p.await(o, cnrm.ReasonUpdating, "Creating")
	p.Cloud.Clear(held)
	p.await(o, cnrm.ReasonUpToDate)
}

func TestACopiedDescriptionIsNoProof(t *testing.T) {
	p := newProject(t)
	o := p.ready(addressKind, "copied", regional+", description: mine")
	var ours struct{ Description string }
	p.Must(json.Unmarshal([]byte(p.inCloud(addressKind, "copied")), &ours))
	if !strings.HasPrefix(ours.Description, "mine [gce-actuator-owner=") {
		t.Errorf("the description is %q", ours.Description)
	}

	p.Controller.Kill()
	p.outside(http.MethodDelete, "regions/us-central1/addresses/copied", "")
	p.outside(http.MethodPost, "regions/us-central1/addresses", fmt.Sprintf("name: copied, description: %q", ours.Description))
	p.Restart()
	p.await(o, cnrm.ReasonUpToDate, "existed before")
	p.remove(o)
	p.requireInCloud(addressKind, "copied", true)
}
