package clusterapi

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/hack/release/clusterctlrepo"
	"github.com/gceactuator/gce-actuator/internal/cli/convert"
	"github.com/gceactuator/gce-actuator/internal/lint"
	"github.com/gceactuator/gce-actuator/internal/manifest"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/test/harness"
)

const provider = "--infrastructure=gce-actuator:v0.1.0"

// clusterctl runs the real program, with a local repository of our provider and with its version check off.
func (f *fixture) clusterctl(args ...string) string {
	f.T.Helper()
	binary := harness.Tool(f.T, "sigs.k8s.io/cluster-api/cmd/clusterctl")
	home := f.T.TempDir()
	release, err := clusterctlrepo.Write(home, "v0.1.0", "example.com/gce-actuator:v0.1.0")
	f.Must(err)
	settings := filepath.Join(home, "clusterctl.yaml")
	f.Must(os.WriteFile(settings, fmt.Appendf(nil, "providers:\n- {name: gce-actuator, type: InfrastructureProvider, url: %q}\n",
		filepath.Join(release, "infrastructure-components.yaml")), 0o600))

	command := f.Command(f.Context(), binary, append(args, "--config="+settings)...)
	command.Env = append(command.Env, "CLUSTERCTL_DISABLE_VERSIONCHECK=true", "GOPROXY=off", "HOME="+home, "XDG_CONFIG_HOME="+home,
		"GCP_PROJECT="+f.ID, "GCP_REGION="+harness.Region, "GCP_IMAGE=projects/shop/global/images/family/node",
		"GCP_SERVICE_ACCOUNT=nodes@shop.iam.gserviceaccount.com", "GCP_BACKEND_SERVICE=api", "CONTROL_PLANE_ENDPOINT_HOST=203.0.113.7")
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		f.T.Fatalf("clusterctl %v: %v\n%s", args, err, &stderr)
	}
	return string(output)
}

func TestClusterctlMoveCreatesAndDeletesNothing(t *testing.T) {
	t.Parallel()
	p := env.Project(t)
	from := startCluster(p, building(p, ""))
	from.Create(from.template("small", "e2-standard-2"), from.deployment("moving", "small", 2))
	before := from.awaitFleet(2, "e2-standard-2")
	for _, name := range []string{"gcp-cloud-credentials", bootstrapSecret} {
		secret := &corev1.Secret{ObjectMeta: from.meta(name)}
		from.Edit(secret, func() { secret.Labels = map[string]string{"clusterctl.cluster.x-k8s.io/move": ""} })
	}

	writes := from.Writes()

	// The second management cluster lacks even the companions' CRDs, and uses the first one's cloud.
	second := harness.Start(t, options())
	to := describeCluster(&harness.Project{Env: second, T: t, Namespace: from.Namespace, ID: from.ID})
	to.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: to.Namespace}})
	to.StartReplica("--compute-endpoint=" + env.CloudURL)

	from.clusterctl("move", "--namespace="+from.Namespace, "--kubeconfig="+env.Kubeconfig, "--to-kubeconfig="+second.Kubeconfig)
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

// generate applies a template, as clusterctl renders it, and waits for its infrastructure.
func generate(t *testing.T, args ...string) *fixture {
	f := describeCluster(env.Project(t))
	addService(f.Project, "api")
	rendered := f.clusterctl(append([]string{"generate", "cluster", clusterName, provider, "--target-namespace=" + f.Namespace,
		"--kubernetes-version=v1.34.3", "--control-plane-machine-count=3", "--worker-machine-count=1"}, args...)...)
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
	f := generate(t, "--flavor=existing")
	f.requireEndpoint("203.0.113.7")
	f.requireWrites()
}

func TestThePlainTemplateIsAccepted(t *testing.T) {
	t.Parallel()
	f := generate(t)
	f.requireEndpoint(f.Cloud.ForwardingRules(f.ID)[0].IPAddress)
	// No kubeadm controller runs here, so no Machine is made.
	workers := f.template("shop-workers", "")
	f.awaitReason(workers, &workers.Status.Conditions, "CapacityKnown", "Known")
	controlPlaneTemplate := f.Kubectl("", "get", "kubeadmcontrolplane", "shop-control-plane",
		"--output=jsonpath={.spec.machineTemplate.spec.infrastructureRef.name}")
	f.Must(f.Get(f.template(controlPlaneTemplate, "")))
}

func TestAClusterClassRotatesItsTemplates(t *testing.T) {
	t.Parallel()
	f := generate(t, "--flavor=topology")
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
	if !strings.Contains(rendered, "image: example.com/gce-actuator:v0.1.0") || strings.Contains(rendered, "gce-actuator-system") {
		t.Error("the image or the namespace was not put in")
	}
	f.Kubectl(rendered, "apply", "--server-side", "--force-conflicts", "--dry-run=server", "--validate=strict", "--filename=-")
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
