package explain

import (
	"context"
	"fmt"
	"strings"

	"github.com/gceactuator/gce-actuator/internal/fleet"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

// stuckMachineSteps also adds what that Machine's own explanation found. stuck may be nil.
func (b *builder) stuckMachineSteps(ctx context.Context, stuck *fleet.Machine) []Step {
	if stuck == nil {
		return nil
	}
	own := &builder{Explainer: b.Explainer}
	own.explainMachine(ctx, stuck)
	b.Console, b.Notes = own.Console, append(b.Notes, own.Notes...)
	steps := oneStep("See what holds up Machine "+stuck.Name+", and what can be done for it.", b.gcectl("explain", "machine/"+stuck.Name))
	if own.Cause == nil {
		return steps
	}
	b.add(stuck.WaitingSince(), "object", stuck.String()+" waits as "+own.Cause.Reason, true)
	if own.Cause.Reason == fleet.ReasonWaitingForNode || own.Cause.Reason == reasonNodeNotReady {
		steps = append(steps, step("The serial console of its VM says what that is stuck on: most often an image or user data "+
			"that is wrong, or a network from which the API server cannot be reached.", own.gcloud("get-serial-port-output")...))
	}
	return steps
}

// stallSteps take a nil stuck if the stall is about no Machine that still exists.
func (b *builder) stallSteps(set *fleet.Set, stuck *fleet.Machine) []Step {
	if stuck != nil && strings.Contains(b.Cause.Message, "it has deletionProtection") {
		return oneStep("If that Machine may be changed or replaced, lift its protection. A rollout never does.",
			b.patch(stuck.Ref, liftProtection))
	}
	if stuck != nil && (stuck.Deleting() || stuck.Standing().Outdated && !stuck.Surge) {
		return oneStep("The rollout goes on by itself once that is out of the way.")
	}
	steps := oneStep("Correct the template, or put the old one back, in Git if it comes from there. "+
		"Either heals the set with no further step.", b.kubectl(set.Ref, "edit"))
	if set.Pool().Fault != "" {
		return steps
	}
	return append(steps, step("If the template is right and the cause has been mended elsewhere, this tries again without the usual wait. "+
		"The second command waits until the pause has been seen.",
		b.gcectl("rollout", "pause", set.Name), b.kubectl(set.Ref, "wait", "--for=condition=Progressing=Unknown"),
		b.gcectl("rollout", "resume", set.Name)))
}

func (b *builder) noRoomSteps(set *fleet.Set) []Step {
	policy := set.Policy
	budget := fmt.Sprintf("maxSurge=%s,maxUnavailable=1", &policy.MaxSurge)
	if policy.ProgressDeadline != gcpprovider.DefaultProgressDeadline {
		budget += ",progressDeadline=" + policy.ProgressDeadline.String()
	}
	return []Step{
		step("Let an old Machine go before its replacement comes. The pool is then one Node short at a time.",
			b.kubectl(set.Ref, "annotate", "--overwrite", gcpprovider.RolloutAnnotation+"="+budget)),
		step("Or make room for one more VM. The rollout then goes on by itself."),
	}
}
