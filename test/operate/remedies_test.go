package operate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gceactuator/gce-actuator/test/harness"
)

func TestExplainMissingClusterLabel(t *testing.T) {
	p := newProject(t)
	machine := p.Machine("unlabelled")
	p.Run(machine, p.Machine("labelled"))
	p.Edit(machine, func() { delete(machine.Labels, machinev1.MachineClusterIDLabel) })
	awaitApplied := func(reason string) {
		p.Await(machine, reason, func() bool { return harness.Condition(machine, "SpecApplied").Reason == reason })
	}
	awaitApplied("InvalidSpec")
	p.runStep(p.explain(machine.Name, "InvalidSpec", machinev1.MachineClusterIDLabel), t.TempDir())
	awaitApplied("UpToDate")
	requireEqual(t, "the label", machine.Labels[machinev1.MachineClusterIDLabel], harness.ClusterID)
}

func TestExplainMissingCredentialsInATerminatingNamespace(t *testing.T) {
	p := newProject(t)
	machine := p.Machine("stranded")
	p.Run(machine)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: machine.Status.NodeRef.Name}}
	p.Controller.Kill()
	p.Delete(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: p.Namespace}})
	p.AwaitGone(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: "gcp-cloud-credentials"}})
	p.Await(machine, "deletion", func() bool { return machine.DeletionTimestamp != nil })
	// The controller's own role binding has gone with the namespace.
	kubeconfig, err := p.ServiceAccount(p.Context(), "", p.Namespace, harness.DefaultRBAC)
	p.Must(err)
	controller, err := p.StartController(p.Context(), p.Namespace+"-outside", kubeconfig,
		[]string{harness.Binary(t, "machine-controller-manager")}, "--namespace="+p.Namespace)
	p.Must(err)
	defer controller.Kill()
	p.awaitReason(machine, "SecretMissing")

	requireEqual(t, "gcloud's call", p.runStep(p.explain(machine.Name, "SecretMissing"), t.TempDir()),
		"compute instances delete stranded --project="+p.ID+" --zone=us-central1-a\n")
	p.AwaitGone(machine, node)
}

func TestExplainImmutableSecret(t *testing.T) {
	p := newProject(t)
	p.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: "sealed"}, Immutable: new(true)})
	machine := p.Machine("sealed", func(spec *harness.Spec) { spec.UserDataSecret.Name = "sealed" })
	p.Create(machine)
	p.awaitReason(machine, "SecretMissing")
	folder := t.TempDir()
	p.Must(os.WriteFile(filepath.Join(folder, "userData"), []byte("{}"), 0o600))
	p.runStep(p.explain(machine.Name, "SecretMissing"), folder)
	p.AwaitPhase(machine, machinev1.PhaseRunning)
}

func TestExplainMasksSecretsInTheConsole(t *testing.T) {
	p := newProject(t)
	// A Node of that name is in the way, so none joins for the VM.
	p.Create(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "talkative"}})
	machine := p.Machine("talkative")
	p.Create(machine)
	p.awaitReason(machine, "InstanceRunning")
	for _, text := range []string{
		"+ kubeadm join 10.0.0.2:6443 --token hidden.0123456789hidden\r\nno route to host\r\n",
		"password: " + strings.Repeat("hidden ", 10_000) + "\r\nno route to host\r\n", // The excerpt starts within this line.
	} {
		p.Must(p.Cloud.WriteConsole(p.ID, harness.Zone, machine.Name, text))
		for _, format := range [][]string{nil, {"-o", "json"}} {
			output := p.gcectl(append([]string{"explain", machine.Name}, format...)...)
			if strings.Contains(output, "hidden") || !strings.Contains(output, "no route to host") {
				t.Errorf("with %v, the output shows a secret, or lacks the rest of the console", format)
			}
		}
	}
}
