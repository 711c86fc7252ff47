//go:build nodes

package nodes

import (
	"bytes"
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/gceactuator/gce-actuator/hack/release/clusterctlrepo"
	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/sandbox"
	"github.com/gceactuator/gce-actuator/internal/sandbox/nodeimage"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
	"github.com/gceactuator/gce-actuator/test/container/kubelet"
	"github.com/gceactuator/gce-actuator/test/harness"
)

const clusterName = "shop"

// generate renders the released template with the real clusterctl, from a project, a region and an image.
// The credentials are in the Secret that the template names by default.
func generate(t *testing.T, controlPlanes, workers int, variables ...string) string {
	t.Helper()
	home := t.TempDir()
	settings := filepath.Join(home, "clusterctl.yaml")
	components := release.File(filepath.Join(clusterctlrepo.Label, kubelet.Version, "infrastructure-components.yaml"))
	text := fmt.Appendf(nil, "providers:\n- {name: gce-actuator, type: InfrastructureProvider, url: %q}\n", components)
	if err := os.WriteFile(settings, text, 0o600); err != nil {
		t.Fatal(err)
	}
	command := exec.Command(clusterctl(t), "generate", "cluster", clusterName, "--config="+settings,
		"--infrastructure=gce-actuator:"+kubelet.Version, "--target-namespace="+sandbox.Namespace,
		"--kubernetes-version="+nodeimage.KubernetesVersion,
		fmt.Sprint("--control-plane-machine-count=", controlPlanes), fmt.Sprint("--worker-machine-count=", workers))
	command.Env = append(variables, "CLUSTERCTL_DISABLE_VERSIONCHECK=true", "GOPROXY=off", "HOME="+home, "XDG_CONFIG_HOME="+home,
		"GCP_PROJECT="+sandbox.Project, "GCP_REGION="+harness.Region, "GCP_IMAGE=projects/images/global/images/family/node")
	// clusterctl needs no network for this, and gets none.
	command.Stderr, command.SysProcAttr = t.Output(), &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	return string(must(command.Output())(t))
}

// startSandbox returns the default namespace and project of a sandbox with real nodes.
func startSandbox(t *testing.T, withClusterAPI bool) *harness.Project {
	options := sandbox.Options{Cloud: sandbox.DefaultCloud(), RealNodes: realNodes, ClusterAPI: withClusterAPI}
	p := harness.Start(t, harness.Options{NoPeers: true, Sandbox: options}).EmptyProject(t)
	p.Namespace, p.ID = sandbox.Namespace, sandbox.Project
	t.Cleanup(func() {
		for line := range bytes.Lines([]byte(p.Log("sandbox"))) {
			if bytes.Contains(line, []byte("out of step")) {
				t.Errorf("%s", line)
			}
		}
		if t.Failed() {
			t.Logf("the sandbox said:\n%s", p.LogTail("sandbox", 10))
			for _, vm := range p.Cloud.VMs(p.ID) {
				t.Logf("%s said:\n%s", vm.Name, p.LogTail("vm-"+vm.Name, 8))
			}
		}
	})
	return p
}

// A fixture is a management cluster in which the released image runs, and its one Cluster.
type fixture struct {
	*harness.Project
	cluster    *clusterv1.Cluster
	controller *kubelet.Container
	fault      *fault
	started    time.Time
}

func newFixture(t *testing.T, fault *fault) *fixture {
	f := &fixture{Project: startSandbox(t, true), fault: fault}
	f.Timeout = *patience
	f.cluster = &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: clusterName}}
	f.system().Kubectl("", "apply", "--server-side", "--force-conflicts", "--filename="+release.File("gce-actuator-cluster-api.yaml"))
	f.startController()
	t.Cleanup(func() {
		for _, manager := range []string{sandbox.ClusterAPI, nodeimage.BootstrapManager, nodeimage.ControlPlaneManager} {
			if refusal := regexp.MustCompile(`.*is forbidden: User \\?"` + manager + ".*").FindString(f.Log(manager)); refusal != "" {
				t.Errorf("%s needs more than its roles and ours: %s", manager, refusal)
			}
		}
		if t.Failed() {
			const columns = "--output=custom-columns=KIND:kind,NAME:metadata.name,PROBLEMS:status.conditions[?(@.status!=\"True\")].message"
			output, _ := f.Command(context.Background(), "kubectl", "get", columns,
				"clusters,gceclusters,kubeadmcontrolplanes,machines.cluster.x-k8s.io,gcemachines").CombinedOutput()
			t.Logf("the objects say:\n%s", regexp.MustCompile(` {2,}`).ReplaceAll(output, []byte("  ")))
		}
	})
	return f
}

// system returns the provider's own namespace.
func (f *fixture) system() *harness.Project {
	system := *f.Project
	system.Namespace = "gce-actuator-system"
	return &system
}

// startController starts the released Deployment's pod, with one more flag for the emulator's address.
func (f *fixture) startController() {
	system := f.system()
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: system.Namespace, Name: "gce-actuator-clusterapi"}}
	f.Must(f.Get(deployment))
	cloud := httptest.NewServer(f.fault.between(f.Cloud))
	f.T.Cleanup(cloud.Close)
	// The controller takes tokens only from Google, or from the host of its endpoint.
	key := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: "gcp-cloud-credentials"}}
	f.Edit(key, func() { key.Data[credentials.Key] = emulator.ServiceAccountKey(cloud.URL, f.ID, sandbox.Account) })
	pod := deployment.Spec.Template.Spec
	pod.Containers[0].Args = append(pod.Containers[0].Args, "--compute-endpoint="+cloud.URL)
	runc := filepath.Join(realNodes.Image.Root, "usr/sbin/runc")
	node := kubelet.Kubelet{Project: system, Release: release, VMName: "management", Runc: runc}
	f.controller = node.Start(pod)
	f.controller.AwaitProbes()
}

func (f *fixture) apply(manifests string) {
	f.started = time.Now()
	f.Kubectl(manifests, "apply", "--validate=strict", "--filename=-")
}

// await waits until check returns nil, and logs the time since the Cluster was applied.
func (f *fixture) await(what string, check func() error) {
	f.T.Helper()
	f.Eventually(what, check)
	f.T.Logf("%4.0f s: %s", time.Since(f.started).Seconds(), what)
}

// workload runs kubectl in the new cluster, with the kubeconfig that Cluster API has made, and so through the load balancer.
func (f *fixture) workload(input string, args ...string) (string, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: clusterName + "-kubeconfig"}}
	if err := f.Get(secret); err != nil {
		return "", err
	}
	kubeconfig := filepath.Join(f.Dir, "workload-kubeconfig")
	f.Must(os.WriteFile(kubeconfig, secret.Data["value"], 0o600))
	ctx, cancel := context.WithTimeout(f.Context(), 20*time.Second)
	defer cancel()
	command := f.Command(ctx, "kubectl", append([]string{"--kubeconfig=" + kubeconfig}, args...)...)
	var stderr bytes.Buffer
	command.Stdin, command.Stderr = bytes.NewBufferString(input), &stderr
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("kubectl %v: %w: %.300s", args, err, &stderr)
	}
	return string(output), nil
}
