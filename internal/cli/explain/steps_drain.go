package explain

import (
	"strings"

	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/gceactuator/gce-actuator/internal/terminal"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

func (b *builder) drainSteps() []Step {
	drain := b.machine.Drain()
	listPods := b.inNodesCluster("get", "pods", "--all-namespaces", "--field-selector=spec.nodeName="+b.Node)
	switch drain.Reason {
	case condition.ReasonDisruptionBudget:
		look := Step{Text: "See what the budget needs, and whether its workload's other pods are ready or have no Node to go to."}
		for _, budget := range drain.Budgets {
			namespace, name, _ := strings.Cut(budget, "/")
			look.Commands = append(look.Commands, b.inNodesCluster("-n", namespace, "get", "poddisruptionbudget/"+name),
				b.inNodesCluster("-n", namespace, "get", "pods", "-o", "wide"))
		}
		return []Step{look, {Text: condition.BudgetRemedy}, b.skipDrainStep()}
	case condition.ReasonControlPlaneCordoned:
		return oneStep("Only one control-plane Node is cordoned at a time. If the other is being deleted or upgraded, wait. "+
			"If it is to stay, uncordon it.", b.command("get", "nodes"))
	case condition.ReasonDrainQueued:
		return lastSentence(drain.Message)
	case condition.ReasonPodStuck:
		return []Step{step("A pod goes once its kubelet has stopped it and its finalizers are gone. Find which of those is missing.",
			listPods, b.command("describe", "node", b.Node)), b.skipDrainStep()}
	case condition.ReasonDrainError:
		return []Step{step("Correct what the API server objects to. The drain then goes on by itself.", listPods), b.skipDrainStep()}
	default:
		return oneStep("Wait: each pod has its grace period to stop.", listPods)
	}
}

func (b *builder) skipDrainStep() Step {
	annotation := machinecontroller.ExcludeNodeDrainingAnnotation
	if b.clusterAPI {
		annotation = clusterv1.ExcludeNodeDrainingAnnotation
	}
	return step("Or, if those pods may go down with the VM, whatever their budgets, skip the drain.",
		b.kubectl(b.machineRef(), "annotate", annotation+"="))
}

// inNodesCluster returns a kubectl command for the cluster that the Machine's Node is in. Under Cluster API that is the
// workload cluster, whose kubeconfig is piped so that it is written to no file.
func (b *builder) inNodesCluster(words ...string) string {
	if !b.clusterAPI {
		return b.command(words...)
	}
	secret := b.machine.Labels[clusterv1.ClusterNameLabel] + "-kubeconfig"
	return b.command("-n", b.Namespace, "get", "secret", secret, "-o", "go-template={{.data.value|base64decode}}") + " | " +
		terminal.Command(append([]string{"kubectl", "--kubeconfig=/dev/stdin"}, words...)...)
}
