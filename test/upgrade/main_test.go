//go:build upgrade

package upgrade

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/internal/sandbox"
	"github.com/gceactuator/gce-actuator/test/harness"
)

var (
	env           *harness.Env
	releaseBinary string
)

var controllers = []string{"machine", "machineset", "clusterapi", "companions"}

const credentialsFlag = "--companion-credentials-secret=gcp-cloud-credentials"

func options() harness.Options {
	return harness.Options{
		Controllers: controllers,
		Args:        []string{credentialsFlag},
		RBAC:        []string{harness.DefaultRBAC, "clusterapi/rbac/role.yaml", "companions/rbac/roles.yaml", "companions/rbac/user.yaml"},
		Sandbox:     sandbox.Options{ClusterAPI: true},
	}
}

func TestMain(m *testing.M) {
	var err error
	releaseBinary, err = buildLastRelease()
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		os.Exit(1)
	}
	harness.Main(m, &env, options())
}

// The tests use no Go type or constant of the product, so that a rename there cannot hide a change to what is stored.
type object = unstructured.Unstructured

// A project is one upgrade. The last release runs in it first, and the present controller after it.
type project struct {
	*harness.Project
	release *sandbox.Controller
}

// startRelease returns a project in which the last release runs, with a Cluster and the subnetwork that it names.
func startRelease(t *testing.T, env *harness.Env) *project {
	t.Helper()
	p := &project{Project: env.EmptyProject(t)}
	p.Must(p.Cloud.Add("projects/" + p.ID + "/regions/us-central1/subnetworks/nodes"))

	// The release runs as the administrator, because the present roles need not cover what it did.
	name := p.Namespace + "-release"
	release, err := p.StartController(p.Context(), name, p.Kubeconfig, []string{releaseBinary},
		"--namespace="+p.Namespace, "--controllers="+strings.Join(controllers, ","), credentialsFlag, "--inventory-period=1s")
	p.Must(err)
	p.release = release
	t.Cleanup(func() {
		release.Kill()
		if t.Failed() {
			t.Logf("the end of the release's log:\n%s", p.LogTail(name, 30))
		}
	})
	p.create(p.read("cluster.yaml")...)
	return p
}

// read returns the objects of a file in testdata. In the file, $PROJECT stands for the project's id.
func (p *project) read(file string) []*object {
	p.T.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", file))
	p.Must(err)
	objects, err := sandbox.DecodeManifests([]byte(strings.ReplaceAll(string(text), "$PROJECT", p.ID)))
	p.Must(err)
	for _, o := range objects {
		o.SetNamespace(p.Namespace)
	}
	return objects
}

func (p *project) create(objects ...*object) {
	p.T.Helper()
	for _, o := range objects {
		p.Must(p.Client.Create(p.Context(), o, client.FieldValidation("Strict")))
	}
}

// delete allows for objects that are already gone, because Cluster API deletes a GCEMachine with its Machine.
func (p *project) delete(objects ...*object) {
	p.T.Helper()
	for _, o := range objects {
		p.Must(client.IgnoreNotFound(p.Client.Delete(p.Context(), o)))
	}
}

func (p *project) awaitGone(objects ...*object) {
	p.T.Helper()
	p.AwaitGone(asClientObjects(objects)...)
}

func (p *project) reconcile(objects ...*object) {
	p.T.Helper()
	p.Reconcile(asClientObjects(objects)...)
}

func asClientObjects(objects []*object) (converted []client.Object) {
	for _, o := range objects {
		converted = append(converted, o)
	}
	return converted
}

func conditionsOf(o *object) []metav1.Condition {
	var typed struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &typed) // The API server has checked the types.
	return typed.Status.Conditions
}

// conditions returns the status and reason of each of the object's conditions, by type.
func conditions(o *object) map[string]string {
	found := map[string]string{}
	for _, condition := range conditionsOf(o) {
		found[condition.Type] = string(condition.Status) + " " + condition.Reason
	}
	return found
}

func text(o *object, path ...string) string {
	value, _, _ := unstructured.NestedString(o.Object, path...)
	return value
}

func (p *project) awaitCondition(o *object, conditionType, want string) {
	p.T.Helper()
	p.Await(o, conditionType+"="+want, func() bool { return conditions(o)[conditionType] == want })
}

// awaitReady waits until each object reports a cloud resource that is as its spec asks.
func (p *project) awaitReady(objects ...*object) {
	p.T.Helper()
	for _, o := range objects {
		if isMachine(o) {
			p.awaitCondition(o, "InstanceReady", "True InstanceRunning")
			p.awaitCondition(o, "SpecApplied", "True UpToDate")
		} else {
			p.awaitCondition(o, "Ready", "True UpToDate")
		}
	}
}

func isMachine(o *object) bool { return o.GetKind() == "Machine" || o.GetKind() == "GCEMachine" }

// withResources returns the objects that each stand for one cloud resource.
func withResources(objects []*object) []*object {
	return slices.DeleteFunc(slices.Clone(objects), func(o *object) bool {
		return o.GroupVersionKind().Group == "cluster.x-k8s.io" || o.GetKind() == "MachineSet"
	})
}

func requireEqual[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
