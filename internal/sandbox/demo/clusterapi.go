package demo

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/internal/sandbox"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

const (
	demoCluster    = "demo"
	demoDeployment = "demo-workers"
)

// ClusterAPI shows Cluster API scaling and rolling a MachineDeployment.
var ClusterAPI = Tour{NeedsClusterAPI: true, sections: []section{
	{"A Cluster, and what its templates tell the autoscaler", []step{
		apply("clusterapi/samples/sandbox.yaml"), showTemplates,
	}},
	{"A MachineDeployment, scaled from 0 to 3", []step{
		patchDeployment(`{"spec":{"replicas":3}}`), awaitDeployment(3, "e2-standard-2"), showVMs,
	}},
	{"A rolling update to larger VMs", []step{
		patchDeployment(`{"spec":{"template":{"spec":{"infrastructureRef":{"name":"demo-large"}}}}}`),
		awaitDeployment(3, "n2-standard-8"), showVMs,
	}},
	{"What is left once the Cluster is deleted", []step{deleteCluster, requireEmptyCloud}},
}}

func showTemplates(ctx context.Context, r *runner) error {
	var templates infrav1.GCEMachineTemplateList
	err := poll(ctx, func(ctx context.Context) (bool, error) {
		err := r.box.Client.List(ctx, &templates)
		return !slices.ContainsFunc(templates.Items, func(t infrav1.GCEMachineTemplate) bool { return len(t.Status.Capacity) == 0 }), err
	})
	if err != nil {
		return err
	}
	rows := [][]string{{"TEMPLATE", "TYPE", "CPU", "MEMORY", "ARCH"}}
	for _, t := range templates.Items {
		capacity := t.Status.Capacity
		rows = append(rows, []string{
			t.Name, t.Spec.Template.Spec.MachineType, capacity.Cpu().String(), capacity.Memory().String(), t.Status.NodeInfo.Architecture,
		})
	}
	return r.table("From Compute Engine's catalogue:", rows)
}

func patchDeployment(patch string) step {
	return func(ctx context.Context, r *runner) error {
		r.echo("kubectl patch machinedeployment %s --type=merge -p '%s'", demoDeployment, patch)
		deployment := &clusterv1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.Namespace, Name: demoDeployment}}
		return r.box.Client.Patch(ctx, deployment, client.RawPatch(types.MergePatchType, []byte(patch)))
	}
}

// awaitDeployment shows progress until there are exactly that many Machines, Nodes and VMs of that type, all running.
func awaitDeployment(want int, machineType string) step {
	return func(ctx context.Context, r *runner) error {
		return r.showProgress(ctx, func(ctx context.Context) (string, bool, error) {
			var machines clusterv1.MachineList
			var nodes corev1.NodeList
			if err := cmp.Or(r.box.Client.List(ctx, &machines), r.box.Client.List(ctx, &nodes)); err != nil {
				return "", false, err
			}
			phases, vmTypes := map[string]int{}, map[string]int{}
			for _, machine := range machines.Items {
				phases[cmp.Or(machine.Status.Phase, "New")]++
			}
			vms := r.box.Cloud.VMs(sandbox.Project)
			for _, vm := range vms {
				vmTypes[vm.MachineType]++
			}
			line := fmt.Sprintf("VMs: %s  Nodes: %d  Machines: %s", describe(vmTypes), len(nodes.Items), describe(phases))
			running := phases[string(clusterv1.MachinePhaseRunning)]
			return line, allEqual(want, len(machines.Items), running, len(vms), vmTypes[machineType], len(nodes.Items)), nil
		})
	}
}

func deleteCluster(ctx context.Context, r *runner) error {
	r.echo("kubectl delete cluster %s", demoCluster)
	cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.Namespace, Name: demoCluster}}
	return deleteAndWait(ctx, r, awaitDeployment(0, ""), cluster)
}
