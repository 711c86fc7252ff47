package explain

import (
	"cmp"
	"context"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/gceactuator/gce-actuator/internal/fleet"
	"github.com/gceactuator/gce-actuator/internal/terminal"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

// Both APIs have a Machine and a MachineSet, so commands name the group.
const (
	machineAPIGroup = ".machine.openshift.io"
	clusterAPIGroup = ".cluster.x-k8s.io"
)

func step(text string, commands ...string) Step { return Step{text, commands} }

func oneStep(text string, commands ...string) []Step { return []Step{{text, commands}} }

// command returns a kubectl command for the cluster that is being explained.
func (b *builder) command(words ...string) string {
	return terminal.Command(slices.Concat(b.Kubectl, words)...)
}

// gcectl returns one of our own commands, for the same cluster and namespace.
func (b *builder) gcectl(words ...string) string {
	return terminal.Command(slices.Concat([]string{"gcectl"}, words, []string{"-n", b.Namespace}, b.Kubectl[min(len(b.Kubectl), 1):])...)
}

// kubectl returns a command about one object.
func (b *builder) kubectl(ref fleet.Ref, verb string, rest ...string) string {
	resource := strings.ToLower(ref.Kind)
	switch {
	case b.clusterAPI && strings.HasPrefix(ref.Kind, "Machine"), ref.Kind == clusterv1.ClusterKind:
		resource += clusterAPIGroup
	case strings.HasPrefix(ref.Kind, "Machine"):
		resource += machineAPIGroup
	}
	return b.command(append([]string{"-n", ref.Namespace, verb, resource, ref.Name}, rest...)...)
}

func (b *builder) patch(ref fleet.Ref, json string) string {
	return b.kubectl(ref, "patch", "--type=merge", "-p", json)
}

// gcloud returns a command about the VM, or none if its place is not known.
func (b *builder) gcloud(verb string, rest ...string) []string {
	if !b.vm.Valid() {
		return nil
	}
	words := []string{"gcloud", "compute", "instances", verb, b.vm.Name, "--project=" + b.vm.Project, "--zone=" + b.vm.Zone}
	return []string{terminal.Command(append(words, rest...)...)}
}

// machineRef is the object that users delete, which for a GCEMachine is its Machine.
func (b *builder) machineRef() fleet.Ref {
	if b.machine.Owner != "" {
		return fleet.Ref{Kind: machines.KindMachine, Namespace: b.Namespace, Name: b.machine.Owner}
	}
	return b.Ref
}

func (b *builder) replaceStep(lead string) Step {
	text := lead + " the Machine and create it again."
	if set := b.machine.Set; b.machine.Surge {
		text = lead + " the Machine; the rollout of " + set.String() + " then tries another."
	} else if set.Name != "" {
		text = lead + " the Machine; " + set.String() + " then makes another."
	}
	return Step{text, []string{b.kubectl(b.machineRef(), "delete")}}
}

func (b *builder) machineSteps(ctx context.Context) []Step {
	switch reason := condition.Reason(b.Cause.Reason); reason {
	case condition.ReasonStockout, condition.ReasonQuotaExceeded:
		return b.stockoutSteps(reason)
	case condition.ReasonQueued:
		return b.queueSteps()
	case condition.ReasonSubnetworkFull:
		return b.fullSubnetworkSteps()
	case condition.ReasonSecretMissing, condition.ReasonCredentialsInvalid:
		if steps := b.secretSteps(ctx); steps != nil {
			return steps
		}
	case condition.ReasonSaveRefused:
		return oneStep("Correct what the API server objects to, in one edit. If that is not a field of the Machine, "+
			"have the webhook or policy that it names let the controller through.", b.kubectl(b.Ref, "edit"))
	case condition.ReasonInstanceConflict, condition.ReasonRecordUnreadable:
		if b.object.Deleting() {
			return []Step{{Text: b.Cause.Message}, {"This lets the Machine go, and leaves any VM running.", b.removeFinalizer()}}
		}
	case condition.ReasonPermissionDenied, condition.ReasonAPIDisabled:
		if steps := b.denialSteps(); steps != nil {
			return steps
		}
	case condition.ReasonDeletionProtected:
		return b.protectionSteps()
	case condition.ReasonCompanionNotReady, condition.ReasonAddressUnavailable:
		if companion := b.blockingCompanion(); companion != nil {
			return b.companionSteps(ctx, companion)
		}
	case condition.ReasonPaused:
		if b.desc.Paused {
			return b.pauseSteps()
		}
	case condition.ReasonStopped:
		verb := "start"
		if strings.HasPrefix(b.VMState, "SUSPEND") {
			verb = "resume"
		}
		return []Step{{"Start the VM.", b.gcloud(verb)}, b.replaceStep("Or delete")}
	case condition.ReasonInstanceLost, condition.ReasonPreempted, fleet.ReasonFailed:
		return []Step{b.replaceStep("A failed Machine never recovers, so delete")}
	case condition.ReasonNeedsNewMachine:
		return []Step{
			step("Undo the edit, or make the spec match the VM.", b.kubectl(b.Ref, "edit")),
			b.replaceStep("Or, with the edit in its manifest or template, delete"),
		}
	case condition.ReasonInstanceDiffers:
		return oneStep("Make the spec match the VM, or edit the field to have all of it applied.", b.kubectl(b.Ref, "edit"))
	case condition.ReasonInvalidSpec, condition.ReasonRequestRefused:
		return b.specSteps()
	case fleet.ReasonWaitingForNode:
		return b.joinSteps()
	case reasonNodeNotReady:
		return []Step{
			step("See what the Node reports.", b.command("describe", "node", b.Node)),
			b.replaceStep("If it does not recover, delete"),
		}
	case fleet.ReasonDraining:
		return b.drainSteps()
	case fleet.ReasonLifecycleHook:
		return oneStep("Each hook's owner removes it when it has finished. Check that the owner runs; "+
			"remove a hook yourself only if that work is not needed.", b.kubectl(b.machineRef(), "edit"))
	case fleet.ReasonNotSeen:
		return oneStep("If this lasts more than a few seconds and the timeline shows no refusal, " +
			"check that the controller runs, holds its lease, and has this namespace in --namespace.")
	default:
		if reason.Routine() {
			return oneStep("Wait: this is ordinary progress.")
		}
	}
	return lastSentence(b.Cause.Message)
}

// lastSentence relies on the rule that a condition's message ends with what to do.
func lastSentence(message string) []Step {
	message = strings.TrimSpace(message)
	if end := strings.LastIndex(message, ". "); end >= 0 {
		message = message[end+2:]
	}
	return oneStep(message)
}

func (b *builder) pauseSteps() []Step {
	const text = "Once whoever paused it has finished, let it go on."
	if b.Kind == machines.KindGCEMachine {
		return oneStep(text, b.patch(b.Ref, `{"spec":{"paused":false}}`))
	}
	const elsewhere = " If the annotation extra-spec pauses it, remove paused there."
	return oneStep(text+elsewhere, b.kubectl(b.Ref, "annotate", gcpprovider.AnnotationPrefix+"paused-"))
}

func (b *builder) specSteps() []Step {
	switch set := b.machine.Set; {
	case b.Kind == machines.KindMachine && b.desc.ClusterID == "" && !b.machine.Failed():
		return oneStep("Give it the label with its cluster's id.",
			b.kubectl(b.Ref, "label", "--overwrite", machinev1.MachineClusterIDLabel+"="+b.clusterID()))
	case !b.machine.Failed() && (b.VMState != "" || b.Kind == machines.KindMachine && b.desc.Spec == nil), b.object.Deleting():
		return oneStep("Correct the spec.", b.kubectl(b.Ref, "edit"))
	case set.Name != "" && b.Kind == machines.KindMachine:
		correct := step("Correct the set's template, or each new Machine fails alike.", b.kubectl(set, "edit"))
		return []Step{correct, b.replaceStep("Then delete")}
	case set.Name != "":
		return oneStep("A GCEMachineTemplate cannot be edited. Create a corrected one under a new name, and name that in "+set.String()+
			", or in its ClusterClass if it has one. gcectl lint -f FILE checks it without a cluster.", b.kubectl(set, "edit"))
	}
	return []Step{step("Correct the manifest. gcectl lint -f FILE checks it without a cluster."), b.replaceStep("Then delete")}
}

// clusterID returns the id that the namespace's other Machines agree on, or else a placeholder.
func (b *builder) clusterID() string {
	ids := sets.New[string]()
	for _, other := range b.Fleet.Machines {
		if id := other.Labels[machinev1.MachineClusterIDLabel]; id != "" && other.Namespace == b.Namespace {
			ids.Insert(id)
		}
	}
	if ids.Len() != 1 {
		return "CLUSTER_ID"
	}
	return ids.UnsortedList()[0]
}

func (b *builder) approvalSteps() []Step {
	late := b.machine.Problem(condition.NodeApprovable)
	if late == nil || b.object.Deleting() || b.machine.Failed() {
		return nil
	}
	return oneStep(late.Message, b.command("get", "certificatesigningrequests"), b.command("certificate", "approve", "REQUEST"))
}

func (b *builder) consoleStep() Step {
	return Step{"A VM takes a few minutes to boot and join. After that, its console says what it is stuck on: " +
		"most often user data that is wrong or out of date, or a firewall, route or DNS name between it and the API server.",
		b.gcloud("get-serial-port-output")}
}

func (b *builder) joinSteps() []Step {
	return []Step{
		b.consoleStep(),
		step("If the kubelet is up, its certificate request may be waiting for approval.", b.command("get", "certificatesigningrequests")),
	}
}

// blockingCompanion returns the unready companion that the cause names or, for a pool, the first unready address.
func (b *builder) blockingCompanion() *fleet.Companion {
	for _, c := range b.companions {
		named := strings.Contains(b.Cause.Message, c.Kind+" "+c.Name+" ")
		if c.Wait() != nil && (named || b.Cause.Reason == string(condition.ReasonAddressUnavailable) && c.Kind == kinds.Address.Kind) {
			return c
		}
	}
	return nil
}

func (b *builder) companionSteps(ctx context.Context, c *fleet.Companion) []Step {
	wait := c.Wait()
	abandon := b.kubectl(c.Ref, "annotate", "--overwrite", cnrm.DeletionPolicyAnnotation+"="+cnrm.DeletionPolicyAbandon)
	terminating := c.Deleting() && b.namespaceIsTerminating(ctx)
	if terminating && strings.Contains(wait.Message, `Secret "`+c.Namespace+"/") {
		return oneStep("The namespace is being deleted, so no Secret can be created in it. "+
			"Delete the cloud resource of "+c.String()+" yourself, and then let the object go.", abandon)
	}
	// Companions may have credentials of their own, so the Machine's account is not assumed.
	if steps := accessSteps(wait.Message, "", ""); steps != nil {
		steps[0].Text = c.String() + " is held up. " + steps[0].Text
		return steps
	}
	switch wait.Reason {
	case fleet.ReasonNotSeen:
		return oneStep("Nothing has reconciled " + c.String() + ". " +
			"Run the controller with companions in --controllers, or run Config Connector.")
	case cnrm.ReasonUpdating:
		return oneStep("Wait: " + c.String() + " is being made or changed.")
	case cnrm.ReasonDeleting:
		keep := "To keep its cloud resource instead, abandon it, and then apply its manifest again."
		if terminating {
			keep = "To keep its cloud resource instead, abandon it."
		}
		return []Step{{Text: c.String() + " is being deleted, and goes once nothing uses it."}, step(keep, abandon)}
	case cnrm.ReasonManagementConflict:
		return oneStep("Another object has the same cloud resource. Deleting "+c.String()+" changes nothing in the cloud.",
			b.kubectl(c.Ref, "delete"))
	}
	return oneStep(c.String() + " needs this; whatever waits for it then goes on by itself. " + cmp.Or(wait.Message, wait.Reason))
}
