package demo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/option"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/internal/sandbox"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

const (
	demoCluster    = "demo"
	demoDeployment = "demo-workers"
)

var clusterAPIActs = []act{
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
}

// PlayClusterAPI is Play for a sandbox that runs Cluster API.
func PlayClusterAPI(ctx context.Context, box *sandbox.Sandbox, out io.Writer) error {
	cloud, err := compute.NewService(ctx, option.WithEndpoint(box.CloudURL+"/compute/v1/"), option.WithoutAuthentication())
	if err != nil {
		return err
	}
	s := &stage{box: box, cloud: cloud, out: out}
	for i, act := range clusterAPIActs {
		fmt.Fprintf(out, "\n== %d. %s\n", i+1, act.title)
		for _, step := range act.steps {
			if err := step(ctx, s); err != nil {
				return fmt.Errorf("%s: %w\nThe controller said:\n%s\nCluster API said:\n%s",
					act.title, err, box.LogTail("controller", 15), box.LogTail(sandbox.ClusterAPI, 15))
			}
		}
	}
	fmt.Fprintln(out, "\nTo try your own manifests: gcectl sandbox --cluster-api -- bash")
	return nil
}

func showTemplates(ctx context.Context, s *stage) error {
	var templates infrav1.GCEMachineTemplateList
	err := wait.PollUntilContextTimeout(ctx, pollPeriod, patience, true, func(ctx context.Context) (bool, error) {
		err := s.box.Client.List(ctx, &templates)
		return !slices.ContainsFunc(templates.Items, func(t infrav1.GCEMachineTemplate) bool { return len(t.Status.Capacity) == 0 }), err
	})
	if err != nil {
		return err
	}
	rows := [][]string{{"TEMPLATE", "TYPE", "CPU", "MEMORY", "ARCH"}}
	for _, t := range templates.Items {
		capacity := t.Status.Capacity
		rows = append(rows, []string{t.Name, t.Spec.Template.Spec.MachineType, capacity.Cpu().String(), capacity.Memory().String(), t.Status.NodeInfo.Architecture})
	}
	return s.table("From Compute Engine's catalogue:", rows)
}

func patchDeployment(patch string) step {
	return func(ctx context.Context, s *stage) error {
		s.echo("kubectl patch machinedeployment %s --type=merge -p '%s'", demoDeployment, patch)
		deployment := &clusterv1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.Namespace, Name: demoDeployment}}
		return s.box.Client.Patch(ctx, deployment, client.RawPatch(types.MergePatchType, []byte(patch)))
	}
}

// awaitDeployment shows progress until there are exactly that many Machines, Nodes and VMs of that type, all running.
func awaitDeployment(want int, machineType string) step {
	return func(ctx context.Context, s *stage) error {
		start, shown := time.Now(), ""
		return wait.PollUntilContextTimeout(ctx, pollPeriod, patience, true, func(ctx context.Context) (bool, error) {
			var machines clusterv1.MachineList
			var nodes corev1.NodeList
			if err := cmp.Or(s.box.Client.List(ctx, &machines), s.box.Client.List(ctx, &nodes)); err != nil {
				return false, err
			}
			phases, vmTypes := map[string]int{}, map[string]int{}
			for _, machine := range machines.Items {
				phases[cmp.Or(machine.Status.Phase, "New")]++
			}
			vms := s.box.Cloud.VMs(sandbox.Project)
			for _, vm := range vms {
				vmTypes[vm.MachineType]++
			}
			if line := fmt.Sprintf("VMs: %s  Nodes: %d  Machines: %s", describe(vmTypes), len(nodes.Items), describe(phases)); line != shown {
				fmt.Fprintf(s.out, "%5.1fs  %s\n", time.Since(start).Seconds(), line)
				shown = line
			}
			counts := []int{len(machines.Items), phases[string(clusterv1.MachinePhaseRunning)], len(vms), vmTypes[machineType], len(nodes.Items)}
			return slices.Min(counts) == want && slices.Max(counts) == want, nil
		})
	}
}

func deleteCluster(ctx context.Context, s *stage) error {
	s.echo("kubectl delete cluster %s", demoCluster)
	cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.Namespace, Name: demoCluster}}
	if err := s.box.Client.Delete(ctx, cluster); err != nil {
		return err
	}
	if err := awaitDeployment(0, "")(ctx, s); err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, pollPeriod, patience, true, func(ctx context.Context) (bool, error) {
		err := s.box.Client.Get(ctx, client.ObjectKeyFromObject(cluster), cluster)
		return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
	})
}
