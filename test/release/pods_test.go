package release

import (
	"cmp"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gceactuator/gce-actuator/hack/release/install"
	"github.com/gceactuator/gce-actuator/internal/sandbox"
)

// rendered returns the objects of these kinds that a folder of config/ installs.
func rendered[T any](t *testing.T, folder string, kinds ...string) (objects []T) {
	for _, object := range must(sandbox.DecodeManifests(must(install.Render(folder, image))(t)))(t) {
		if slices.Contains(kinds, object.GetKind()) {
			var typed T
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed); err != nil {
				t.Fatal(err)
			}
			objects = append(objects, typed)
		}
	}
	return objects
}

// The image's user is root. Plain Kubernetes therefore needs another to be named, and OpenShift refuses one that it did not pick.
func TestNoPodRunsAsRoot(t *testing.T) {
	for folder, namesUser := range map[string]bool{
		"kubernetes": true, "kubernetes/webhook": true, "clusterapi": true,
		"openshift": false, "webhook": false, "openshift/clusterapi": false,
	} {
		t.Run(folder, func(t *testing.T) {
			workloads := rendered[appsv1.Deployment](t, folder, "Deployment", "DaemonSet")
			if len(workloads) == 0 {
				t.Fatal("there is no pod")
			}
			for _, workload := range workloads {
				pod := workload.Spec.Template.Spec
				user := cmp.Or(pod.Containers[0].SecurityContext.RunAsUser, pod.SecurityContext.RunAsUser)
				if !*pod.SecurityContext.RunAsNonRoot || (user != nil) != namesUser || user != nil && *user == 0 {
					t.Errorf("%s has %s", workload.Name, pod.SecurityContext)
				}
			}
		})
	}
}

// Since OpenShift 4.20, the Machine API's namespace lets no connection in that a policy does not allow.
func TestEveryPortIsReachableOnOpenShift(t *testing.T) {
	for _, folder := range []string{"openshift", "webhook"} {
		policies := rendered[networkingv1.NetworkPolicy](t, folder, "NetworkPolicy")
		for _, deployment := range rendered[appsv1.Deployment](t, folder, "Deployment") {
			for _, port := range deployment.Spec.Template.Spec.Containers[0].Ports {
				opens := func(policy networkingv1.NetworkPolicy) bool { return admits(t, policy, deployment, port) }
				if !slices.ContainsFunc(policies, opens) {
					t.Errorf("no policy opens port %s of %s", port.Name, deployment.Name)
				}
			}
		}
	}
}

func admits(t *testing.T, policy networkingv1.NetworkPolicy, deployment appsv1.Deployment, port corev1.ContainerPort) bool {
	selector := must(metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector))(t)
	if policy.Namespace != deployment.Namespace || !selector.Matches(labels.Set(deployment.Spec.Template.Labels)) {
		return false
	}
	return slices.ContainsFunc(policy.Spec.Ingress, func(rule networkingv1.NetworkPolicyIngressRule) bool {
		isPort := func(open networkingv1.NetworkPolicyPort) bool { return open.Port.IntVal == port.ContainerPort }
		return len(rule.From) == 0 && slices.ContainsFunc(rule.Ports, isPort)
	})
}
