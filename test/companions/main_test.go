// Package companions_test runs the four companion kinds, and Machines that use them, through the built controller.
package companions_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"google.golang.org/api/compute/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	"github.com/gceactuator/gce-actuator/test/harness"
)

const (
	addressKind    = "ComputeAddress"
	subnetworkKind = "ComputeSubnetwork"
	policyKind     = "ComputeResourcePolicy"
	membershipKind = "GKEHubFeatureMembership"

	userRole       = "companions/rbac/user.yaml"
	controllerRole = "companions/rbac/roles.yaml"

	// everySecond makes the controller check for drift once a second.
	everySecond = cnrm.IntervalAnnotation + "=1"
)

var env *harness.Env

var features = []string{"configmanagement", "servicemesh", "policycontroller"}

func TestMain(m *testing.M) {
	harness.Main(m, &env, harness.Options{
		Controllers: []string{"machine", "companions"},
		Args:        []string{"--companion-credentials-secret=gcp-cloud-credentials"},
		RBAC:        []string{harness.DefaultRBAC, userRole, controllerRole},
	})
}

type object = unstructured.Unstructured

// project adds to the harness what tests of companions need. In the text that its methods take, $P is the project's id.
type project struct{ *harness.Project }

func newProject(t *testing.T, args ...string) project {
	t.Helper()
	t.Parallel()
	return project{env.Project(t, args...)}
}

// in returns the project for use in a subtest.
func (p project) in(t *testing.T) project {
	inner := *p.Project
	inner.T = t
	return project{&inner}
}

func (p project) expand(text string) string { return strings.ReplaceAll(text, "$P", p.ID) }

// object returns a companion that is yet to be created. spec is the inside of a YAML flow mapping,
// and each annotation is key=value.
func (p project) object(kind, name, spec string, annotations ...string) *object {
	p.T.Helper()
	group := "compute"
	if strings.HasPrefix(kind, "GKEHub") {
		group = "gkehub"
	}
	o := &object{}
	p.Must(yaml.Unmarshal(fmt.Appendf(nil,
		"{apiVersion: %s.cnrm.cloud.google.com/v1beta1, kind: %s, metadata: {name: %q, namespace: %s}, spec: {%s}}",
		group, kind, name, p.Namespace, p.expand(spec)), o))
	values := map[string]string{}
	for _, annotation := range annotations {
		key, value, _ := strings.Cut(annotation, "=")
		values[key] = value
	}
	o.SetAnnotations(values)
	return o
}

func (p project) create(kind, name, spec string, annotations ...string) *object {
	p.T.Helper()
	o := p.object(kind, name, spec, annotations...)
	p.Create(o)
	return o
}

func (p project) ready(kind, name, spec string, annotations ...string) *object {
	p.T.Helper()
	o := p.create(kind, name, spec, annotations...)
	p.await(o, cnrm.ReasonUpToDate)
	return o
}

func statusOf(o *object) (status cnrm.Status) {
	fields, _ := o.Object["status"].(map[string]any)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status)
	return status
}

func text(o *object, path string) string {
	value, _, _ := unstructured.NestedString(o.Object, strings.Split(path, ".")...)
	return value
}

// await waits for a reason, about the present generation, with a message that has all the words.
func (p project) await(o *object, reason string, words ...string) {
	p.T.Helper()
	p.Await(o, fmt.Sprintf("%s %q", reason, words), func() bool {
		status := statusOf(o)
		ready := status.Ready()
		return ready.Reason == reason && (ready.Status == "True") == (reason == cnrm.ReasonUpToDate) &&
			status.ObservedGeneration == o.GetGeneration() &&
			!slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(ready.Message, p.expand(word)) })
	})
}

// patch applies a merge patch, written as the inside of a YAML flow mapping.
func (p project) patch(o client.Object, change string) error {
	p.T.Helper()
	data, err := yaml.YAMLToJSON([]byte("{" + p.expand(change) + "}"))
	p.Must(err)
	return p.Client.Patch(p.Context(), o, client.RawPatch(types.MergePatchType, data))
}

func (p project) remove(objects ...client.Object) {
	p.T.Helper()
	p.Delete(objects...)
	p.AwaitGone(objects...)
}

// outside makes a write to the cloud as somebody else would, again while the resource is busy, and waits for its operation.
func (p project) outside(method, path, body string) {
	p.T.Helper()
	data, err := yaml.YAMLToJSON([]byte("{" + p.expand(body) + "}"))
	p.Must(err)
	if method == http.MethodDelete {
		data = nil
	}
	if !strings.HasPrefix(path, "/") {
		path = "/compute/v1/projects/$P/" + path
	}
	var operation struct{ Name string }
	p.Eventually(method+" "+path, func() error {
		request, err := http.NewRequestWithContext(p.Context(), method, p.CloudURL+p.expand(path), strings.NewReader(string(data)))
		p.Must(err)
		request.Header.Set("Content-Type", "application/json")
		if strings.HasPrefix(path, "/compute/v1/") {
			request.Header.Set("X-Goog-Api-Version", "2026-11-01")
		}
		response, err := p.Cloud.Transport().RoundTrip(request)
		p.Must(err)
		defer response.Body.Close()
		reply, _ := io.ReadAll(response.Body)
		switch {
		case response.StatusCode == http.StatusOK:
			return json.Unmarshal(reply, &operation)
		case !strings.Contains(string(reply), "resourceNotReady") && !strings.Contains(string(reply), "unable to queue"):
			p.T.Fatalf("%s %s: %s", method, path, reply)
		}
		return fmt.Errorf("%s", reply)
	})
	p.Eventually("the end of "+operation.Name, func() error {
		if !p.operationEnded(operation.Name) {
			return errors.New("it is running")
		}
		return nil
	})
}

// operationEnded takes the name of one of Compute Engine's operations, or the path of one of GKE Hub's.
func (p project) operationEnded(name string) bool {
	p.T.Helper()
	if !strings.HasPrefix(name, "projects/") {
		return slices.ContainsFunc(p.Cloud.Operations(p.ID), func(op *compute.Operation) bool {
			return op.Name == name && op.Status == "DONE"
		})
	}
	var operation struct{ Done bool }
	p.Must(json.Unmarshal([]byte(p.Fetch(p.CloudURL+"/v1beta/"+name)), &operation))
	return operation.Done
}

func asJSON(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

// inCloud returns the JSON of a cloud resource, or "".
func (p project) inCloud(kind, name string) string {
	switch kind {
	case addressKind:
		return named(p.Cloud.Addresses(p.ID), func(a *compute.Address) bool { return a.Name == name })
	case subnetworkKind:
		return named(p.Cloud.Subnetworks(p.ID), func(s *compute.Subnetwork) bool { return s.Name == name })
	case policyKind:
		return named(p.Cloud.ResourcePolicies(p.ID), func(r *compute.ResourcePolicy) bool { return r.Name == name })
	}
	for _, feature := range features {
		for key, entry := range p.Cloud.Memberships(p.ID, feature) {
			if strings.HasSuffix(key, "/"+name) {
				return asJSON(entry)
			}
		}
	}
	return ""
}

func named[T any](items []T, is func(T) bool) string {
	if i := slices.IndexFunc(items, is); i >= 0 {
		return asJSON(items[i])
	}
	return ""
}

// awaitCloud waits until the resource's JSON has each fragment, or with a leading !, lacks it.
func (p project) awaitCloud(kind, name string, fragments ...string) {
	p.T.Helper()
	p.Eventually(fmt.Sprintf("%s in the cloud with %v", name, fragments), func() error {
		resource := p.inCloud(kind, name)
		if resource == "" {
			return fmt.Errorf("it is absent")
		}
		for _, fragment := range fragments {
			if wanted, absent := strings.CutPrefix(p.expand(fragment), "!"); strings.Contains(resource, wanted) == absent {
				return fmt.Errorf("it is %s", resource)
			}
		}
		return nil
	})
}

func (p project) requireInCloud(kind, name string, want bool) {
	p.T.Helper()
	if resource := p.inCloud(kind, name); (resource != "") != want {
		p.T.Fatalf("%s %s is in the cloud: %t, want %t. %s", kind, name, !want, want, resource)
	}
}

// writesDuring returns the cloud writes that were accepted while do ran.
func (p project) writesDuring(do func()) []string {
	before := len(p.Writes())
	do()
	return p.Writes()[before:]
}

func (p project) requireWrites(want []string, do func()) {
	p.T.Helper()
	if got := p.writesDuring(do); !slices.Equal(got, want) {
		p.T.Fatalf("the cloud writes were %v, want %v", got, want)
	}
}

func subnetworkSpec(network, cidr string) string {
	return fmt.Sprintf("region: us-central1, ipCidrRange: %s, networkRef: {external: %s}", cidr, network)
}

const (
	regional      = "location: us-central1"
	dailySchedule = "snapshotSchedulePolicy: {schedule: {dailySchedule: {daysInCycle: 1, startTime: '04:00'}}}"
	nightly       = "region: us-central1, " + dailySchedule
	gitSync       = "configSync: {git: {syncRepo: 'https://git.example/config', secretType: none}}"
	patchFeature  = "/v1beta/projects/$P/locations/global/features/configmanagement?updateMask=membershipSpecs"
)

func membershipSpec(member, settings string) string {
	return fmt.Sprintf("projectRef: {external: projects/$P}, location: global, featureRef: {name: feature}, membershipRef: {name: %s}, %s",
		member, settings)
}

func (p project) setEntry(member, entry string) {
	p.T.Helper()
	p.outside(http.MethodPatch, patchFeature,
		fmt.Sprintf("membershipSpecs: {projects/$P/locations/global/memberships/%s: {%s}}", member, entry))
}
