package clusterapi

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/config"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// kubeadmWait is how long, in seconds, kubeadm must wait for a new global load balancer.
const kubeadmWait = 1200

// requireControlPlaneCheck wants a health check that replaces lost VMs, and spares those that are only slow to start.
func (f *fixture) requireControlPlaneCheck() {
	f.T.Helper()
	var checks clusterv1.MachineHealthCheckChecks
	f.Eventually("a health check for the control plane", func() error {
		var list clusterv1.MachineHealthCheckList
		f.Must(f.Client.List(f.Context(), &list, client.InNamespace(f.Namespace)))
		machine := labels.Set{clusterv1.MachineControlPlaneLabel: "", clusterv1.ClusterTopologyOwnedLabel: ""}
		for _, check := range list.Items {
			if labels.SelectorFromSet(check.Spec.Selector.MatchLabels).Matches(machine) {
				checks = check.Spec.Checks
				return nil
			}
		}
		return errors.New("there is none")
	})
	needsNetworkPlugin := slices.ContainsFunc(checks.UnhealthyNodeConditions, func(c clusterv1.UnhealthyNodeCondition) bool {
		return c.Status == "False"
	})
	if ptr.Deref(checks.NodeStartupTimeoutSeconds, 0) <= kubeadmWait || needsNetworkPlugin || len(checks.UnhealthyMachineConditions) == 0 {
		f.T.Errorf("the checks are %+v", checks)
	}
}

// Cluster API replaces the first machine if the timeouts for joining are others than those for kubeadm init.
func (f *fixture) requirePatientKubeadm() {
	f.T.Helper()
	want := fmt.Sprintf(`{"controlPlaneComponentHealthCheckSeconds":%d,"kubernetesAPICallSeconds":%[1]d}`, kubeadmWait)
	for _, part := range []string{"initConfiguration", "joinConfiguration"} {
		if got := f.Kubectl("", "get", "kubeadmcontrolplanes", "--output=jsonpath={..kubeadmConfigSpec."+part+".timeouts}"); got != want {
			f.T.Errorf("the timeouts of %s are %q", part, got)
		}
	}
}

func TestTheTemplatesNameASecretUnlessToldNotTo(t *testing.T) {
	t.Parallel()
	f := describeCluster(env.EmptyProject(t))
	for _, flavor := range []string{"", "existing", "topology", "topology-existing"} {
		for value, want := range map[string]string{"": "gcp-cloud-credentials", "ops.key-2": "ops.key-2", "#": ""} {
			args := existing(flavor)
			if value != "" {
				args = append(args, "GCP_CREDENTIALS_SECRET="+value)
			}
			got := f.Kubectl(f.render(args...), "create", "--dry-run=client", "--validate=strict", "--filename=-",
				`--output=jsonpath={.spec.credentialsSecret.name}{.spec.topology.variables[?(@.name=="credentialsSecret")].value}`)
			if got != want {
				t.Errorf("flavor %q with %q names the Secret %q, want %q", flavor, value, got, want)
			}
		}
	}
}

// startControlPlane stands in for kubeadm's controller, without whose word the topology gets no workers.
func (f *fixture) startControlPlane() {
	f.T.Helper()
	f.Await(f.cluster, "a control plane", func() bool { return f.cluster.Spec.ControlPlaneRef.IsDefined() })
	f.Kubectl("", "patch", "kubeadmcontrolplane", f.cluster.Spec.ControlPlaneRef.Name, "--subresource=status", "--type=merge",
		`--patch={"status":{"version":"v1.34.3"}}`)
	f.Eventually("workers", func() error {
		var list clusterv1.MachineDeploymentList
		if f.Must(f.Client.List(f.Context(), &list, client.InNamespace(f.Namespace))); len(list.Items) == 0 {
			return errors.New("there is no MachineDeployment")
		}
		return nil
	})
}

// reconcileTopology returns once the topology controller has been through the Cluster again, and has succeeded.
func (f *fixture) reconcileTopology() {
	f.T.Helper()
	f.Edit(f.cluster, func() {
		f.cluster.Spec.AvailabilityGates = append(f.cluster.Spec.AvailabilityGates,
			clusterv1.ClusterAvailabilityGate{ConditionType: fmt.Sprint("Round", len(f.cluster.Spec.AvailabilityGates))})
	})
	f.Await(f.cluster, "a reconciled topology", func() bool {
		reconciled := condition(f.cluster.Status.Conditions, clusterv1.ClusterTopologyReconciledCondition)
		return reconciled.Status == "True" && reconciled.ObservedGeneration == f.cluster.Generation
	})
}

// generations counts the edits of all that the topology has made. A rollout starts with one, or with a new template.
func (f *fixture) generations() map[string]int64 {
	f.T.Helper()
	found := map[string]int64{}
	for kind, version := range map[string]string{
		"GCECluster": infrav1.GroupVersion.String(), "GCEMachineTemplate": infrav1.GroupVersion.String(),
		"KubeadmControlPlane": "controlplane.cluster.x-k8s.io/v1beta2", "KubeadmConfigTemplate": "bootstrap.cluster.x-k8s.io/v1beta2",
		"MachineDeployment": clusterv1.GroupVersion.String(),
	} {
		list := unstructured.UnstructuredList{Object: map[string]any{"apiVersion": version, "kind": kind + "List"}}
		f.Must(f.Client.List(f.Context(), &list, client.InNamespace(f.Namespace), client.HasLabels{clusterv1.ClusterTopologyOwnedLabel}))
		for _, object := range list.Items {
			found[kind+"/"+object.GetName()] = object.GetGeneration()
		}
	}
	if len(found) < 6 {
		f.T.Fatalf("the topology has only %v", found)
	}
	return found
}

// machineSpecs returns the specs of the control plane's and the workers' machines.
func (f *fixture) machineSpecs() (specs []infrav1.GCEMachineSpec) {
	f.T.Helper()
	for _, name := range strings.Fields(f.Kubectl("", "get", "kubeadmcontrolplanes,machinedeployments",
		"--output=jsonpath={..spec.infrastructureRef.name}")) {
		template := f.template(name, "")
		f.Must(f.Get(template))
		specs = append(specs, template.Spec.Template.Spec)
	}
	if len(specs) != 2 {
		f.T.Fatalf("there are %d templates in use", len(specs))
	}
	return specs
}

func TestTheClassBuildsWhatThePlainTemplateBuilds(t *testing.T) {
	t.Parallel()
	for name, variables := range map[string][]string{"default": nil, "internal": {"GCP_LOAD_BALANCER=Internal"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plain, f := generate(t, variables...), generate(t, append(variables, "--flavor=topology")...)
			f.requireEndpoint(f.Cloud.ForwardingRules(f.ID)[0].IPAddress)
			f.requireControlPlaneCheck()
			f.requirePatientKubeadm()
			f.startControlPlane()
			if diff := cmp.Diff(plain.machineSpecs(), f.machineSpecs()); diff != "" {
				t.Errorf("the machines differ:\n%s", diff)
			}

			// The topology controller leaves alone the endpoint that ours has written.
			f.reconcileTopology()
			before := f.generations()
			f.reconcileTopology()
			f.reconcileTopology()
			if diff := cmp.Diff(before, f.generations()); diff != "" {
				t.Errorf("the objects keep changing:\n%s", diff)
			}
			f.infra.Name = f.cluster.Spec.InfrastructureRef.Name
			f.Must(f.Get(f.infra))
			f.Must(plain.Get(plain.infra))
			want := plain.infra.Spec
			want.ProjectID, want.ControlPlaneEndpoint = f.ID, f.cluster.Spec.ControlPlaneEndpoint
			if diff := cmp.Diff(want, f.infra.Spec); diff != "" || f.infra.Generation > 2 {
				t.Errorf("the GCECluster has generation %d, and differs:\n%s", f.infra.Generation, diff)
			}

			// An edit of the spec by the topology controller keeps the endpoint too.
			f.Edit(f.cluster, func() {
				f.cluster.Spec.Topology.Variables = slices.DeleteFunc(f.cluster.Spec.Topology.Variables,
					func(v clusterv1.ClusterVariable) bool { return v.Name == "credentialsSecret" })
			})
			f.Await(f.infra, "the controller's own credentials", func() bool { return f.infra.Spec.CredentialsSecret == nil })
			if f.infra.Spec.ControlPlaneEndpoint != want.ControlPlaneEndpoint {
				t.Errorf("the endpoint has become %v", f.infra.Spec.ControlPlaneEndpoint)
			}
		})
	}
}

func TestANewClassDoesNotRollAClusterOfTheReleasedOne(t *testing.T) {
	t.Parallel()
	f := describeCluster(env.Project(t))
	addService(f.Project, "api")
	applyClass := func(text []byte, err error) {
		f.Must(err)
		f.Kubectl(string(text), "apply", "--validate=strict", "--filename=-")
		class := &clusterv1.ClusterClass{ObjectMeta: f.meta("gce-kubeadm")}
		f.Await(class, "a reconciled class", func() bool { return class.Status.ObservedGeneration == class.Generation })
	}
	applyClass(os.ReadFile("testdata/released-clusterclass.yaml"))
	cluster, err := os.ReadFile("testdata/released-cluster.yaml")
	f.Must(err)
	f.Kubectl(strings.ReplaceAll(string(cluster), "PROJECT", f.ID), "apply", "--filename=-")
	f.awaitProvisioned()
	f.startControlPlane()
	f.reconcileTopology()
	before := f.generations()

	applyClass(config.FS.ReadFile("clusterapi/templates/clusterclass-gce-kubeadm.yaml"))
	f.requireControlPlaneCheck()
	f.reconcileTopology()
	if diff := cmp.Diff(before, f.generations()); diff != "" {
		t.Errorf("the new class has changed these:\n%s", diff)
	}
	f.requireEndpoint("203.0.113.7")
	f.requireWrites()
}
