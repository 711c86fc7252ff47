package convert

import (
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/gceactuator/gce-actuator/internal/manifest"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

// copyReturnAfter copies the one annotation of ours that a MachineSet and a MachineDeployment both have.
func copyReturnAfter(from, to map[string]string) {
	if value, found := from[gcpprovider.ReturnAfterAnnotation]; found {
		to[gcpprovider.ReturnAfterAnnotation] = value
	}
}

// policy gives a MachineDeployment the budget and the annotations of the set that it was.
func (c *conversion) policy(own, inTemplate map[string]string, deployment *clusterv1.MachineDeployment) {
	copyReturnAfter(own, deployment.Annotations)
	policy := gcpprovider.ParsePolicy(own)
	if policy.Rollout {
		deployment.Spec.Rollout.Strategy = clusterv1.MachineDeploymentRolloutStrategy{
			Type: clusterv1.RollingUpdateMachineDeploymentStrategyType,
			RollingUpdate: clusterv1.MachineDeploymentRolloutStrategyRollingUpdate{
				MaxSurge: &policy.MaxSurge, MaxUnavailable: &policy.MaxUnavailable,
			},
		}
	}
	if policy.ProgressDeadline != gcpprovider.DefaultProgressDeadline {
		c.found.Warnf(manifest.Join("metadata.annotations", gcpprovider.RolloutAnnotation), "progressDeadline "+noCounterpart)
	}
	if policy.Paused {
		c.found.Warnf(manifest.Join("metadata.annotations", gcpprovider.RolloutPausedAnnotation),
			"is left out; once the MachineDeployment has its Machines, pause it with spec.paused")
	}
	if _, found := inTemplate[gcpprovider.RestartedAtAnnotation]; found {
		c.found.Warnf(manifest.Join("spec.template.metadata.annotations", gcpprovider.RestartedAtAnnotation),
			"is left out, since all the Machines are new; a MachineDeployment is restarted with spec.rollout.after")
	}
}

// setAnnotations returns those of the MachineSet that a MachineDeployment becomes.
func (r *reversal) setAnnotations(deployment *clusterv1.MachineDeployment) map[string]string {
	others := maps.Clone(deployment.Annotations)
	delete(others, gcpprovider.ReturnAfterAnnotation)
	annotations := r.annotations("metadata.annotations", others)
	copyReturnAfter(deployment.Annotations, annotations)

	r.warnOfOtherFields("spec.rollout", "strategy")
	// A MachineSet without the annotation behaves as OnDelete does.
	if strategy := deployment.Spec.Rollout.Strategy; strategy.Type == clusterv1.RollingUpdateMachineDeploymentStrategyType {
		surge := ptr.Deref(strategy.RollingUpdate.MaxSurge, intstr.FromInt32(1))
		unavailable := ptr.Deref(strategy.RollingUpdate.MaxUnavailable, intstr.FromInt32(0))
		annotations[gcpprovider.RolloutAnnotation] = fmt.Sprintf("maxSurge=%s,maxUnavailable=%s", &surge, &unavailable)
	}
	return annotations
}
