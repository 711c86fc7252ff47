package companions_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
)

func (p project) number() string { return fmt.Sprint(emulator.ProjectNumber(p.ID)) }

// shopSpec takes the projects of projectRef, featureRef and membershipRef.
func shopSpec(fleet, feature, member, version string) string {
	return fmt.Sprintf("projectRef: {external: 'projects/%s'}, location: global, configmanagement: {version: %s}, "+
		"featureRef: {external: projects/%s/locations/global/features/configmanagement}, "+
		"membershipRef: {external: projects/%s/locations/global/memberships/shop}", fleet, version, feature, member)
}

func TestAReferenceIntoAnotherProjectIsInvalidHoweverItIsSpelt(t *testing.T) {
	const stranger = "111111111111"
	for _, entries := range []string{"with an entry", "without entries"} {
		t.Run(entries, func(t *testing.T) {
			p := newProject(t)
			if entries == "with an entry" {
				p.setEntry("shop", "configmanagement: {version: 1.19.0}")
			}
			closed := p.Cloud.Inject(emulator.Deny(emulator.Match{Project: p.ID + "-closed"}, "gkehub.features.get"))
			defer p.Cloud.Clear(closed)
			p.requireWrites(nil, func() {
				for i, c := range []struct{ fleet, feature, member, field string }{
					{p.ID, p.ID, stranger, "spec.membershipRef"},
					{p.ID, stranger, p.ID, "spec.featureRef"},
					{p.number(), p.number(), p.ID + "-other", "spec.membershipRef"},
					{p.number(), p.number(), p.ID + "-closed", "spec.membershipRef"},
				} {
					o := p.create(membershipKind, fmt.Sprint("invalid-", i), shopSpec(c.fleet, c.feature, c.member, "1.20.0"))
					p.await(o, cnrm.ReasonDependencyInvalid, c.field)
				}
			})
			p.AwaitHits(closed, 1)
			// The invalid objects are older, but have no right to the entry.
			p.ready(membershipKind, "valid", shopSpec(p.ID, p.number(), p.number(), "1.21.0"))
			p.awaitCloud(membershipKind, "shop", "1.21.0")
		})
	}
}

func TestAProjectsIDAndNumberNameOneEntry(t *testing.T) {
	for _, order := range []string{"id first", "number first"} {
		t.Run(order, func(t *testing.T) {
			p := newProject(t)
			one, other := p.ID, p.number()
			if order == "number first" {
				one, other = other, one
			}
			first := p.create(membershipKind, "first", shopSpec(one, one, one, "1.20.0"))
			later := p.create(membershipKind, "later", shopSpec(other, other, other, "1.21.0"), cnrm.DeletionPolicyAnnotation+"=delete")
			p.await(later, cnrm.ReasonManagementConflict, p.Namespace+"/first")
			p.await(first, cnrm.ReasonUpToDate)
			p.Restart()
			p.remove(later)
			p.awaitCloud(membershipKind, "shop", "1.20.0")

			successor := p.create(membershipKind, "successor", shopSpec(other, one, one, "1.21.0"))
			p.await(successor, cnrm.ReasonManagementConflict)
			p.remove(first)
			p.await(successor, cnrm.ReasonUpToDate)
			p.awaitCloud(membershipKind, "shop", "1.21.0")
		})
	}
}

func TestNamesakesInTwoFleetsDoNotConflict(t *testing.T) {
	p := newProject(t)
	other := fmt.Sprint(emulator.ProjectNumber(p.ID + "-other"))
	p.ready(membershipKind, "first", shopSpec(p.ID, p.ID, p.ID, "1.20.0"))
	p.ready(membershipKind, "later", shopSpec(other, other, other, "1.21.0"))
	p.awaitCloud(membershipKind, "shop", "1.20.0")
}

func TestAnOutageProvesNothingAboutAProjectsNumber(t *testing.T) {
	p := newProject(t)
	outage := p.Inject(emulator.Outage(emulator.Match{Method: "features.get"}))
	o := p.create(membershipKind, "shop", shopSpec(p.ID, p.ID, p.number(), "1.20.0"))
	p.await(o, cnrm.ReasonUpdating, "finding out whether")
	p.Cloud.Clear(outage)
	p.await(o, cnrm.ReasonUpToDate)

	version := o.GetResourceVersion()
	outage = p.Inject(emulator.Outage(emulator.Match{Method: "features.get"}))
	p.Restart()
	p.AwaitHits(outage, 3)
	if p.Must(p.Get(o)); o.GetResourceVersion() != version {
		t.Errorf("the status is now %v", statusOf(o))
	}
}

func TestAMissingFeatureHoldsUpNoDeletion(t *testing.T) {
	p := newProject(t)
	p.ready(membershipKind, "first", shopSpec(p.ID, p.ID, p.ID, "1.20.0"))
	other := fmt.Sprint(emulator.ProjectNumber(p.ID + "-missing"))
	later := p.ready(membershipKind, "later", shopSpec(other, other, other, "1.21.0"))
	p.Controller.Kill()
	missing := p.Cloud.Inject(emulator.Fault{
		Match: emulator.Match{Project: other, Method: "features.get"}, Effect: emulator.Refuse,
		Error: &emulator.Error{Status: http.StatusNotFound, Reason: "notFound", Message: "global/features/configmanagement was not found"},
	})
	defer p.Cloud.Clear(missing)
	p.Restart()
	p.await(later, cnrm.ReasonDependencyNotFound, "features/configmanagement")
	p.remove(later)
}

func TestAProjectsIDAndNumberNameOneAddress(t *testing.T) {
	t.Parallel()
	p := project{env.EmptyProject(t)}
	// Compute Engine takes a project's number for its id, which the emulator does not.
	cloud, err := url.Parse(p.CloudURL)
	p.Must(err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(cloud)
		r.Out.URL.Path = strings.Replace(r.Out.URL.Path, "/projects/"+p.number(), "/projects/"+p.ID, 1)
	}})
	t.Cleanup(proxy.Close)
	p.StartReplica("--compute-endpoint=" + proxy.URL + "/compute/v1/")

	first := p.ready(addressKind, "first", regional)
	p.requireWrites(nil, func() {
		later := p.object(addressKind, "later", regional+", resourceID: first",
			cnrm.ProjectAnnotation+"="+p.number(), cnrm.DeletionPolicyAnnotation+"=delete")
		later.SetLabels(map[string]string{"team": "b"})
		p.Create(later)
		p.await(later, cnrm.ReasonManagementConflict, p.Namespace+"/first")
		p.remove(later)
	})

	successor := p.create(addressKind, "successor", regional+", resourceID: first", cnrm.ProjectAnnotation+"="+p.number())
	p.await(successor, cnrm.ReasonManagementConflict)
	p.remove(first)
	p.await(successor, cnrm.ReasonUpToDate)
	if record := statusOf(successor).Record; !strings.Contains(record, `"origin":"Created"`) {
		t.Errorf("the address that was deleted was acquired: %s", record)
	}
}
