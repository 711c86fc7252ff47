package release

import (
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/sandbox"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
	"github.com/gceactuator/gce-actuator/test/harness"
)

const address = `
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeAddress
metadata: {name: ingress}
spec: {location: us-central1}`

// The manifest is applied as it is, and the controller runs with the Deployment's own arguments and
// service account.
func checkOpenShift(t *testing.T, dist string) {
	p := harness.Start(t, harness.Options{NoPeers: true, Sandbox: sandbox.Options{CRDs: []string{"machineapi/crd/*.yaml"}}}).EmptyProject(t)
	p.Namespace, p.ID = sandbox.Namespace, sandbox.Project
	p.Kubectl("", "label", "namespace", p.Namespace, "pod-security.kubernetes.io/warn=restricted")
	p.Kubectl("", "apply", "--warnings-as-errors", "--filename="+filepath.Join(dist, "gce-actuator-openshift.yaml"))
	p.Kubectl("", "wait", "crd", "--all", "--for=condition=Established", "--timeout=2m")
	p.Create(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: "companion-credentials"},
		Data:       map[string][]byte{credentials.Key: emulator.ServiceAccountKey(p.CloudURL, p.ID, "companions")},
	})

	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: "gce-actuator"}}
	p.Must(p.Get(deployment))
	pod := deployment.Spec.Template.Spec
	kubeconfig := must(p.AddUser("system:serviceaccount:" + p.Namespace + ":" + pod.ServiceAccountName))(t)
	args := strings.Fields(strings.ReplaceAll(strings.Join(pod.Containers[0].Args, " "), "$(POD_NAMESPACE)", p.Namespace))
	must(p.StartController(t.Context(), "controller", kubeconfig, []string{harness.Binary(t, "machine-controller-manager")}, args...))(t)

	p.Kubectl(address, "apply", "--filename=-")
	p.Kubectl("", "wait", "computeaddress/ingress", "--for=condition=Ready", "--timeout=2m")
	if reserved := p.Cloud.Addresses(p.ID); len(reserved) != 1 {
		t.Errorf("addresses: %v", reserved)
	}
	p.Kubectl("", "auth", "can-i", "patch", "computeaddresses", "--as=system:serviceaccount:"+p.Namespace+":machine-api-controllers")
}
