package clusterapi

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/hack/release/clusterctlrepo"
	"github.com/gceactuator/gce-actuator/internal/cli/convert"
	"github.com/gceactuator/gce-actuator/internal/lint"
	"github.com/gceactuator/gce-actuator/internal/manifest"
	"github.com/gceactuator/gce-actuator/internal/sandbox"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/test/harness"
)

const (
	provider    = "--infrastructure=gce-actuator:v0.1.0"
	coreVersion = "v1.13.0"
)

// existing returns the arguments for a flavor that uses an existing load balancer.
func existing(flavor string) []string {
	return []string{"--flavor=" + flavor, "GCP_SERVICE_ACCOUNT=nodes@shop.iam.gserviceaccount.com", "GCP_BACKEND_SERVICE=api",
		"CONTROL_PLANE_ENDPOINT_HOST=203.0.113.7"}
}

// clusterctl runs the real program, with local repositories and with its version check off. An argument of the form
// GCP_NAME=value or CONTROL_PLANE_NAME=value is a variable.
func (f *fixture) clusterctl(args ...string) string {
	f.T.Helper()
	binary := harness.Tool(f.T, "sigs.k8s.io/cluster-api/cmd/clusterctl")
	home := f.T.TempDir()
	release, err := clusterctlrepo.Write(home, "v0.1.0", "example.com/gce-actuator:v0.1.0")
	f.Must(err)
	_, err = clusterctlrepo.Write(home, "v0.1.1", "example.com/gce-actuator:v0.1.1")
	f.Must(err)
	// Of the core provider, an upgrade reads only which contract it has.
	core := filepath.Join(home, "cluster-api", coreVersion)
	f.Must(os.CopyFS(core, fstest.MapFS{"metadata.yaml": {Data: []byte("apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3\n" +
		"kind: Metadata\nreleaseSeries: [{major: 1, minor: 13, contract: v1beta2}]\n")}}))
	settings := filepath.Join(home, "clusterctl.yaml")
	f.Must(os.WriteFile(settings, fmt.Appendf(nil, "providers:\n- {name: gce-actuator, type: InfrastructureProvider, url: %q}\n"+
		"- {name: cluster-api, type: CoreProvider, url: %q}\n",
		filepath.Join(release, "infrastructure-components.yaml"), filepath.Join(core, "core-components.yaml")), 0o600))

	command := f.Command(f.Context(), binary)
	command.Env = append(command.Env, "CLUSTERCTL_DISABLE_VERSIONCHECK=true", "GOPROXY=off", "HOME="+home, "XDG_CONFIG_HOME="+home,
		"GCP_PROJECT="+f.ID, "GCP_REGION="+harness.Region, "GCP_IMAGE=projects/shop/global/images/family/node")
	for _, arg := range append(args, "--config="+settings) {
		if strings.HasPrefix(arg, "GCP_") || strings.HasPrefix(arg, "CONTROL_PLANE_") {
			command.Env = append(command.Env, arg)
		} else {
			command.Args = append(command.Args, arg)
		}
	}
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		f.T.Fatalf("clusterctl %v: %v\n%s", args, err, &stderr)
	}
	return string(output)
}

// move takes the cluster to a second management cluster. That lacks even the companions' CRDs, and uses the first one's cloud.
func (f *fixture) move(roles ...string) (to *fixture) {
	f.T.Helper()
	for _, name := range []string{"gcp-cloud-credentials", bootstrapSecret} {
		secret := &corev1.Secret{ObjectMeta: f.meta(name)}
		f.Edit(secret, func() { secret.Labels = map[string]string{"clusterctl.cluster.x-k8s.io/move": ""} })
	}
	wanted := options()
	wanted.RBAC = append(wanted.RBAC, roles...)
	second := harness.Start(f.T, wanted)
	to = describeCluster(&harness.Project{Env: second, T: f.T, Namespace: f.Namespace, ID: f.ID})
	to.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: to.Namespace}})
	to.StartReplica("--compute-endpoint=" + env.CloudURL)

	f.clusterctl("move", "--namespace="+f.Namespace, "--kubeconfig="+env.Kubeconfig, "--to-kubeconfig="+second.Kubeconfig)
	return to
}

func TestClusterctlMoveCreatesAndDeletesNothing(t *testing.T) {
	t.Parallel()
	p := env.Project(t)
	from := startCluster(p, building(p, ""))
	from.Create(from.template("small", "e2-standard-2"), from.deployment("moving", "small", 2))
	before := from.awaitFleet(2, "e2-standard-2")
	writes := from.Writes()

	to := from.move()
	from.awaitFleet(0, "")
	for i, moved := range to.awaitFleet(2, "e2-standard-2") {
		old := before[i]
		if moved.UID == old.UID || moved.Spec.ProviderID != old.Spec.ProviderID ||
			condition(moved.Status.Conditions, "SpecApplied").Status != metav1.ConditionTrue {
			t.Errorf("%s was moved to %+v", old.Spec.ProviderID, moved)
		}
		old.Status.Conditions, moved.Status.Conditions = nil, nil
		if diff := cmp.Diff(old.Status, moved.Status); diff != "" {
			t.Errorf("the status was not rebuilt:\n%s", diff)
		}
		to.Reconcile(&moved)
	}
	to.awaitCluster("Ready", "Ready")
	from.requireWrites(writes...)

	// The VMs and the network are now the second cluster's to delete.
	to.Delete(to.cluster)
	to.AwaitGone(to.cluster)
	from.requireResources()
}

func (f *fixture) render(args ...string) string {
	f.T.Helper()
	return f.clusterctl(append([]string{"generate", "cluster", clusterName, provider, "--target-namespace=" + f.Namespace,
		"--kubernetes-version=v1.34.3", "--control-plane-machine-count=3", "--worker-machine-count=1"}, args...)...)
}

// generate applies a template, as clusterctl renders it, and waits for its infrastructure.
func generate(t *testing.T, args ...string) *fixture {
	f := describeCluster(env.Project(t))
	addService(f.Project, "api")
	rendered := f.render(args...)
	if report := lint.Run(manifest.Parse("rendered", []byte(rendered))); len(report.Diagnostics) > 0 || report.Checked != 3 {
		t.Errorf("lint checked %d objects and found %v", report.Checked, report.Diagnostics)
	}
	f.Kubectl(rendered, "apply", "--validate=strict", "--filename=-")
	f.awaitProvisioned()
	return f
}

func (f *fixture) requireEndpoint(host string) {
	f.T.Helper()
	if endpoint := f.cluster.Spec.ControlPlaneEndpoint; endpoint.String() != host+":6443" {
		f.T.Errorf("the endpoint is %v, want %s", endpoint, host)
	}
}

func TestTheTemplateForAnExistingNetworkBuildsNothing(t *testing.T) {
	t.Parallel()
	f := generate(t, existing("existing")...)
	f.requireControlPlaneCheck()
	f.requireEndpoint("203.0.113.7")
	f.requireWrites()
}

func TestThePlainTemplateIsAccepted(t *testing.T) {
	t.Parallel()
	f := generate(t)
	f.requireEndpoint(f.Cloud.ForwardingRules(f.ID)[0].IPAddress)
	f.requireControlPlaneCheck()
	f.requirePatientKubeadm()
	// No kubeadm controller runs here, so no Machine is made.
	workers := f.template("shop-workers", "")
	f.awaitReason(workers, &workers.Status.Conditions, "CapacityKnown", "Known")
	controlPlaneTemplate := f.Kubectl("", "get", "kubeadmcontrolplane", "shop-control-plane",
		"--output=jsonpath={.spec.machineTemplate.spec.infrastructureRef.name}")
	f.Must(f.Get(f.template(controlPlaneTemplate, "")))
}

func TestAClusterClassRotatesItsTemplates(t *testing.T) {
	t.Parallel()
	f := generate(t, existing("topology-existing")...)
	f.requireEndpoint("203.0.113.7")
	awaitTemplate := func(machineType string) (found infrav1.GCEMachineTemplate) {
		f.Eventually("a control-plane template of type "+machineType, func() error {
			var templates infrav1.GCEMachineTemplateList
			f.Must(f.Client.List(f.Context(), &templates, client.InNamespace(f.Namespace),
				client.HasLabels{clusterv1.ClusterTopologyOwnedLabel}))
			for _, found = range templates.Items {
				spec := found.Spec.Template.Spec
				if spec.MachineType == machineType && slices.Contains(spec.Tags, "shop-control-plane") && len(found.Status.Capacity) > 0 {
					return nil
				}
			}
			f.Must(f.Get(f.cluster))
			return fmt.Errorf("there are %d others, and %+v", len(templates.Items),
				condition(f.cluster.Status.Conditions, clusterv1.ClusterTopologyReconciledCondition))
		})
		return found
	}
	first := awaitTemplate("n2-standard-4")
	spec := first.Spec.Template.Spec
	if spec.Disks[0].Image != "projects/shop/global/images/family/node" || !strings.HasPrefix(spec.ServiceAccounts[0].Email, "nodes@") {
		t.Errorf("the class's patches gave %+v", spec)
	}
	f.Edit(f.cluster, func() {
		variables := f.cluster.Spec.Topology.Variables
		i := slices.IndexFunc(variables, func(v clusterv1.ClusterVariable) bool { return v.Name == "controlPlaneMachineType" })
		variables[i].Value.Raw = []byte(`"n2-standard-8"`)
	})
	if second := awaitTemplate("n2-standard-8"); second.Name == first.Name {
		t.Errorf("template %s was edited in place", first.Name)
	}
}

func TestTheComponentsAreAccepted(t *testing.T) {
	t.Parallel()
	f := describeCluster(env.EmptyProject(t))
	rendered := f.clusterctl("generate", "provider", provider, "--target-namespace="+f.Namespace)
	if !strings.Contains(rendered, "image: example.com/gce-actuator:v0.1.0") ||
		strings.Contains(rendered, "namespace: gce-actuator-system") {
		t.Error("the image or the namespace was not put in")
	}
	f.Kubectl(rendered, "apply", "--server-side", "--force-conflicts", "--dry-run=server", "--validate=strict", "--filename=-")
}

// clusterctl init needs cert-manager, so the components and the inventory are applied as it would apply them.
func TestClusterctlUpgradesAndDeletesTheProvider(t *testing.T) {
	t.Parallel()
	const namespace, account = "gce-actuator-system", "system:serviceaccount:gce-actuator-system:gce-actuator-clusterapi"
	own := harness.Start(t, options())
	f := describeCluster(own.EmptyProject(t))
	apply := func(manifests string) {
		f.T.Helper()
		objects, err := sandbox.ReadManifests(fstest.MapFS{"all.yaml": {Data: []byte(manifests)}}, "all.yaml")
		f.Must(err)
		for _, object := range objects {
			f.Must(f.Client.Apply(f.Context(), client.ApplyConfigurationFromUnstructured(object),
				client.FieldOwner("init"), client.ForceOwnership))
		}
	}
	apply(f.clusterctl("generate", "provider", provider))
	// This installs the inventory's CRD.
	f.clusterctl("delete", "--all", "--kubeconfig="+own.Kubeconfig)
	entry := "{apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3, kind: Provider, providerName: %s, type: %s, version: %s, metadata: " +
		"{namespace: " + namespace + ", name: %s, labels: {clusterctl.cluster.x-k8s.io: '', cluster.x-k8s.io/provider: %[4]s}}}"
	apply(fmt.Sprintf(entry, "cluster-api", "CoreProvider", coreVersion, "cluster-api"))
	apply(fmt.Sprintf(entry, "gce-actuator", "InfrastructureProvider", "v0.1.0", clusterctlrepo.Label))

	f.clusterctl("upgrade", "apply", "--infrastructure=gce-actuator:v0.1.1", "--wait-providers=false", "--kubeconfig="+own.Kubeconfig)
	var deployment appsv1.Deployment
	f.Must(f.Client.Get(f.Context(), client.ObjectKey{Namespace: namespace, Name: "gce-actuator-clusterapi"}, &deployment))
	if image := deployment.Spec.Template.Spec.Containers[0].Image; !strings.HasSuffix(image, ":v0.1.1") {
		t.Errorf("the image is %s", image)
	}
	f.Kubectl("", "auth", "can-i", "patch", "gcemachines.infrastructure.gce-actuator.dev", "--as="+account)

	f.clusterctl("delete", "--infrastructure=gce-actuator", "--kubeconfig="+own.Kubeconfig)
	left := f.Kubectl("", "get", "clusterroles,clusterrolebindings,validatingadmissionpolicies,validatingadmissionpolicybindings",
		"--output=name", "--selector=cluster.x-k8s.io/provider="+clusterctlrepo.Label)
	if strings.Contains(left, "/") {
		t.Errorf("these are left:\n%s", left)
	}
}

func TestConversionsAreAccepted(t *testing.T) {
	t.Parallel()
	for name, folder := range map[string]func(*testing.T) string{
		"own": func(*testing.T) string {
			return filepath.Join(harness.Root(), "internal", "cli", "convert", "testdata")
		},
		"public": func(t *testing.T) string { return harness.SharedData(t, "machines") },
	} {
		t.Run(name, func(t *testing.T) {
			objects, _ := convert.Run(manifest.Read([]string{folder(t)}, nil), "shop")
			if len(objects) < 6 {
				t.Fatalf("only %d objects", len(objects))
			}
			p := env.EmptyProject(t)
			for _, object := range objects {
				object.SetNamespace(p.Namespace)
				if err := p.Client.Create(p.Context(), object, client.DryRunAll); err != nil {
					t.Errorf("%T %s: %v", object, object.GetName(), err)
				}
			}
		})
	}
}
