//go:build container

package container

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/metrics"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/sandbox"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
	"github.com/gceactuator/gce-actuator/test/container/kubelet"
	"github.com/gceactuator/gce-actuator/test/harness"
)

// A cluster is a sandbox whose pods the test starts itself. All use their default ports, so no two tests run at once.
type cluster struct {
	*kubelet.Kubelet
	google *inspectingProxy
}

func newCluster(t *testing.T) *cluster {
	// A preempted VM keeps running, so that only the handler can report it.
	cloud := emulator.Config{Latencies: emulator.Latencies{Boot: 300 * time.Millisecond, PreemptionNotice: time.Hour}}
	options := harness.Options{NoPeers: true, Sandbox: sandbox.Options{Cloud: cloud, CRDs: []string{"machineapi/crd/*.yaml"}}}
	p := harness.Start(t, options).EmptyProject(t)
	p.Namespace, p.ID = sandbox.Namespace, sandbox.Project
	google := startProxy(t, p.Cloud)
	return &cluster{google: google, Kubelet: &kubelet.Kubelet{
		Project: p, Release: release, Runc: "runc", VMName: "master", NodeRoot: t.TempDir(),
		BlockedHosts: googleHosts, Refusals: google.refusals,
	}}
}

func (c *cluster) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: c.Namespace, Name: name}
}

func (c *cluster) addFederation(name string) {
	c.Create(&corev1.Secret{ObjectMeta: c.named(name), StringData: map[string]string{credentials.Key: federation}})
}

func (c *cluster) spotMachine(name, secret string) *machinev1.Machine {
	return c.Machine(name, func(spec *harness.Spec) {
		spec.ProjectID, spec.CredentialsSecret.Name, spec.ProvisioningModel = c.ID, secret, new(machinev1.GCPSpotInstance)
	})
}

// moveTo makes later pods run on the Node of that VM.
func (c *cluster) moveTo(vm string) {
	c.Eventually("the Node of "+vm, func() error {
		var nodes corev1.NodeList
		c.Must(c.Client.List(c.Context(), &nodes))
		for _, node := range nodes.Items {
			if strings.HasSuffix(node.Spec.ProviderID, "/"+vm) {
				c.Node, c.VMName = node.Name, vm
				return nil
			}
		}
		return fmt.Errorf("none of %d is", len(nodes.Items))
	})
}

func (c *cluster) requirePreemptionIsReported(handler *kubelet.Container) {
	c.T.Helper()
	c.Must(c.Cloud.Preempt(c.ID, harness.Zone, c.VMName))
	handler.Await("the condition Terminating", func() error {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: c.Node}}
		c.Must(c.Get(node))
		if !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == "Terminating" }) {
			return fmt.Errorf("the Node has %v", node.Status.Conditions)
		}
		return nil
	})
}

func TestAsTheOperatorStartsTheController(t *testing.T) {
	c := newCluster(t)
	c.becomeOpenShift()
	c.addFederation("federation")
	c.Cloud.SetRole(c.ID, emulator.StockRole())
	pod, _ := c.runOperator()

	// The stock controller's pod is ended only once ours passes its probes, so it still holds the lease.
	lease := &coordinationv1.Lease{ObjectMeta: c.named("cluster-api-provider-gcp-leader"), Spec: coordinationv1.LeaseSpec{
		HolderIdentity: new("stock"), LeaseDurationSeconds: new(int32(3600)), RenewTime: new(metav1.NowMicro()),
	}}
	c.Create(lease)
	standby := c.Start(c.restricted(pod))
	standby.AwaitProbes()
	standby.Stop()
	c.Delete(lease)

	controller := c.Start(c.restricted(pod))
	controller.AwaitProbes()
	controller.RequireNonRoot()
	machine := c.spotMachine("worker", "federation")
	c.Create(machine)
	controller.Await("the phase Provisioned", func() error {
		if c.Must(c.Get(machine)); harness.Phase(machine) != machinev1.PhaseProvisioned {
			return fmt.Errorf("it says %q", harness.Condition(machine, "InstanceReady").Message)
		}
		return nil
	})
	if vm := c.VM("worker"); vm.Status != "RUNNING" {
		t.Errorf("the VM is %s", vm.Status)
	}
	// The operator's kube-rbac-proxy reads the metrics from here.
	if text := c.Fetch("http://localhost" + metrics.DefaultMachineMetricsAddress + "/metrics"); !strings.Contains(text, "gce_actuator_") {
		t.Errorf("the metrics are:\n%s", text)
	}
	controller.Stop()
	if c.Must(c.Get(lease)); ptr.Deref(lease.Spec.HolderIdentity, "") != "" {
		t.Errorf("%s has kept the lease", *lease.Spec.HolderIdentity)
	}
}

func TestAsTheOperatorStartsTheTerminationHandler(t *testing.T) {
	c := newCluster(t)
	c.becomeOpenShift()
	_, pod := c.runOperator()
	c.StartReplica()
	c.Create(c.spotMachine("spot", "gcp-cloud-credentials"))
	c.moveTo("spot")
	c.writeKubeletsFiles()

	handler := c.Start(c.underHandlersConstraint(pod))
	c.requirePreemptionIsReported(handler)
	handler.Stop()
}

const address = `
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeAddress
metadata: {name: ingress}
spec: {location: us-central1}`

func TestAsOurManifestForOpenShiftStartsIt(t *testing.T) {
	c := newCluster(t)
	c.becomeOpenShift()
	c.addFederation("companion-credentials")
	c.Kubectl("", "delete", "validatingadmissionpolicies", "--all") // The sandbox has its own copy of the manifest's.
	c.Kubectl("", "apply", "--server-side", "--filename="+release.File("gce-actuator-openshift.yaml"))
	c.Kubectl("", "wait", "crd", "--all", "--for=condition=Established", "--timeout=2m")
	c.injectBundle()
	deployment := &appsv1.Deployment{ObjectMeta: c.named("gce-actuator")}
	c.Must(c.Get(deployment))

	companions := c.Start(c.restricted(deployment.Spec.Template.Spec))
	companions.AwaitProbes()
	companions.RequireNonRoot()
	c.Kubectl(address, "apply", "--filename=-")
	companions.Await("the address", func() error {
		if len(c.Cloud.Addresses(c.ID)) != 1 {
			return fmt.Errorf("it says %s", c.Kubectl("", "get", "computeaddress/ingress", "--output=jsonpath={.status.conditions}"))
		}
		return nil
	})

	// The operator replaces its own pods when the proxy or the bundle changes. Nothing replaces ours, so it has to end by itself.
	proxy := &configv1.Proxy{ObjectMeta: metav1.ObjectMeta{Name: "cluster"}}
	c.EditStatus(proxy, func() { proxy.Status.NoProxy += ",.example.com" })
	companions.AwaitExit()
	companions = c.Start(c.restricted(deployment.Spec.Template.Spec))
	companions.AwaitProbes()
	c.Must(os.WriteFile(companions.Sources["/etc/pki/ca-trust/extracted/pem"]+"/tls-ca-bundle.pem", []byte("another bundle"), 0o644))
	companions.AwaitExit()
}

func TestAsOurManifestForKubernetesStartsIt(t *testing.T) {
	c := newCluster(t)
	c.Kubectl("", "apply", "--filename="+release.File("gce-actuator-kubernetes.yaml"))
	deployment, daemons := &appsv1.Deployment{ObjectMeta: c.named("gce-actuator")}, &appsv1.DaemonSet{}
	daemons.ObjectMeta = c.named("gce-termination-handler")
	c.Must(c.Get(deployment))
	c.Must(c.Get(daemons))

	pod := deployment.Spec.Template.Spec
	pod.Containers[0].Args = append(pod.Containers[0].Args, "--compute-endpoint="+c.CloudURL)
	controller := c.Start(pod)
	controller.AwaitProbes()
	controller.RequireNonRoot()
	c.Run(c.spotMachine("spot", "gcp-cloud-credentials"))
	controller.Stop()

	c.moveTo("spot")
	handler := c.Start(daemons.Spec.Template.Spec)
	c.requirePreemptionIsReported(handler)
	handler.RequireNonRoot()
}
