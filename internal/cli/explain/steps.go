package explain

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/gceactuator/gce-actuator/internal/fleet"
	"github.com/gceactuator/gce-actuator/internal/terminal"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

// Both APIs have a Machine and a MachineSet, so commands name the group.
const (
	machineAPIGroup = ".machine.openshift.io"
	clusterAPIGroup = ".cluster.x-k8s.io"
)

// kubectl returns a command about one object.
func (q *inquiry) kubectl(ref fleet.Ref, verb string, rest ...string) string {
	resource := strings.ToLower(ref.Kind)
	switch {
	case ref.Kind == "MachineDeployment", q.Kind == fleet.KindGCEMachine && strings.HasPrefix(ref.Kind, "Machine"):
		resource += clusterAPIGroup
	case strings.HasPrefix(ref.Kind, "Machine"):
		resource += machineAPIGroup
	}
	return terminal.Command(slices.Concat(q.Kubectl, []string{"-n", ref.Namespace, verb, resource, ref.Name}, rest)...)
}

func (q *inquiry) patch(ref fleet.Ref, json string) string {
	return q.kubectl(ref, "patch", "--type=merge", "-p", json)
}

// gcloud returns a command about the VM, or none if its place is not known.
func (q *inquiry) gcloud(verb string, rest ...string) []string {
	if !q.vm.Valid() {
		return nil
	}
	return []string{terminal.Command(append([]string{"gcloud", "compute", "instances", verb, q.vm.Name, "--project=" + q.vm.Project, "--zone=" + q.vm.Zone}, rest...)...)}
}

// machineRef is the object that users delete, which for a GCEMachine is its Machine.
func (q *inquiry) machineRef() fleet.Ref {
	if q.machine.Owner != "" {
		return fleet.Ref{Kind: fleet.KindMachine, Namespace: q.Namespace, Name: q.machine.Owner}
	}
	return q.Ref
}

func (q *inquiry) replace(lead string) Step {
	text := lead + " the Machine and create it again."
	if set := q.machine.Set; set.Name != "" {
		text = lead + " the Machine; " + set.String() + " then makes another."
	}
	return Step{text, []string{q.kubectl(q.machineRef(), "delete")}}
}

func (q *inquiry) machineSteps() []Step {
	if q.Cause == nil {
		return []Step{}
	}
	switch reason := condition.Reason(q.Cause.Reason); reason {
	case condition.ReasonStockout, condition.ReasonQuotaExceeded:
		return q.shortageSteps(reason)
	case condition.ReasonSecretMissing:
		return q.secretSteps()
	case condition.ReasonCredentialsInvalid:
		if q.site.Secret.Name != "" {
			return []Step{q.fillSecret(q.site.Secret.Name, credentials.Key)}
		}
	case condition.ReasonPermissionDenied, condition.ReasonAPIDisabled:
		if steps := accessSteps(q.Cause.Message, q.vm.Project, q.account); steps != nil {
			return steps
		}
	case condition.ReasonDeletionProtected:
		return q.protectionSteps()
	case condition.ReasonCompanionNotReady, condition.ReasonAddressUnavailable:
		if culprit := q.culprit(); culprit != nil {
			return q.companionSteps(culprit)
		}
	case condition.ReasonPaused:
		return q.pauseSteps()
	case condition.ReasonStopped:
		return []Step{{"Start the VM.", q.gcloud("start")}, q.replace("Or delete")}
	case condition.ReasonInstanceLost, condition.ReasonPreempted, fleet.ReasonFailed:
		return []Step{q.replace("A failed Machine never recovers, so delete")}
	case condition.ReasonNeedsNewMachine:
		return []Step{{"Undo the edit.", []string{q.kubectl(q.Ref, "edit")}}, q.replace("Or, with the edit in its manifest or template, delete")}
	case condition.ReasonInvalidSpec, condition.ReasonRequestRefused:
		return q.specSteps()
	case fleet.ReasonWaitingForNode:
		return q.joinSteps()
	case reasonNodeNotReady:
		return []Step{{"See what the Node reports.", []string{terminal.Command(append(slices.Clone(q.Kubectl), "describe", "node", q.Node)...)}}, q.replace("If it does not recover, delete")}
	case fleet.ReasonDraining:
		return []Step{{"The Node is being drained. If that lasts, a disruption budget probably forbids an eviction: find it, and scale its workload up or relax it.",
			[]string{terminal.Command(append(slices.Clone(q.Kubectl), "get", "poddisruptionbudgets", "-A")...)}}}
	case fleet.ReasonLifecycleHook:
		return []Step{{"Each hook's owner removes it when it has finished. Check that the owner runs; remove a hook yourself only if that work is not needed.", []string{q.kubectl(q.machineRef(), "edit")}}}
	case fleet.ReasonNotSeen:
		return []Step{{Text: "If this lasts more than a few seconds and the timeline shows no refusal, check that the controller runs, holds its lease, and has this namespace in --namespace."}}
	default:
		if reason.Routine() {
			return []Step{{Text: "Wait: this is ordinary progress."}}
		}
	}
	return []Step{advice(q.Cause.Message)}
}

// advice relies on the rule that a condition's message ends with what to do.
func advice(message string) Step {
	message = strings.TrimSpace(message)
	if end := strings.LastIndex(message, ". "); end >= 0 {
		message = message[end+2:]
	}
	return Step{Text: message}
}

var missingSecret = regexp.MustCompile(`Secret "[-a-z0-9]+/([a-z0-9][-.a-z0-9]*)" .*key "([-._a-zA-Z0-9]+)"`)

func (q *inquiry) secretSteps() []Step {
	parts := missingSecret.FindStringSubmatch(q.Cause.Message)
	if parts == nil {
		return []Step{advice(q.Cause.Message)}
	}
	return []Step{q.fillSecret(parts[1], parts[2])}
}

// fillSecret works whether or not the Secret exists, keeps its other keys, and copies nothing into an annotation.
func (q *inquiry) fillSecret(name, key string) Step {
	content := "the data that makes a VM join the cluster"
	if key == credentials.Key {
		content = "working Google credentials"
	}
	kubectl := func(words ...string) string {
		return terminal.Command(slices.Concat(q.Kubectl, []string{"-n", q.Namespace}, words)...)
	}
	return Step{"Put " + content + " in a file called " + key + ", and store that in the Secret. The Machine then goes on by itself.", []string{
		kubectl("create", "secret", "generic", name, "--from-file="+key, "--dry-run=client", "-o", "yaml") + " | " +
			kubectl("apply", "--server-side", "--force-conflicts", "--field-manager=gcectl", "-f", "-"),
	}}
}

func (q *inquiry) protectionSteps() []Step {
	const text = "If the VM really is to go, lift its protection. The deletion then goes on by itself."
	switch {
	case q.subject.Spec == nil || !q.subject.Spec.DeletionProtection:
		return []Step{{text, q.gcloud("update", "--no-deletion-protection")}}
	case q.Kind == fleet.KindGCEMachine:
		return []Step{{text, []string{q.patch(q.Ref, `{"spec":{"deletionProtection":false}}`)}}}
	}
	return []Step{{text, []string{q.patch(q.Ref, `{"spec":{"providerSpec":{"value":{"deletionProtection":false}}}}`)}}}
}

func (q *inquiry) pauseSteps() []Step {
	const text = "Once whoever paused it has finished, let it go on."
	switch {
	case !q.subject.Paused:
		return []Step{advice(q.Cause.Message)}
	case q.Kind == fleet.KindGCEMachine:
		return []Step{{text, []string{q.patch(q.Ref, `{"spec":{"paused":false}}`)}}}
	}
	return []Step{{text, []string{q.kubectl(q.Ref, "annotate", annotationPrefix+"paused-")}}}
}

func (q *inquiry) specSteps() []Step {
	switch set := q.machine.Set; {
	case q.VMState != "" && !q.machine.Failed(), q.object.Deleting():
		return []Step{{"Correct the spec.", []string{q.kubectl(q.Ref, "edit")}}}
	case set.Name != "" && q.Kind == fleet.KindMachine:
		return []Step{{"Correct the set's template, or each new Machine fails alike.", []string{q.kubectl(set, "edit")}}, q.replace("Then delete")}
	}
	return []Step{{Text: "Correct the manifest or template. gcectl lint -f FILE checks it without a cluster."}, q.replace("Then delete")}
}

func (q *inquiry) joinSteps() []Step {
	return []Step{
		{"A VM takes a few minutes to boot and join. After that, its console says what it is stuck on: most often user data that is wrong " +
			"or out of date, or a firewall, route or DNS name between it and the API server.", q.gcloud("get-serial-port-output")},
		{"If the kubelet is up, its certificate request may be waiting for approval, in the cluster that it joins.",
			[]string{terminal.Command(append(slices.Clone(q.Kubectl), "get", "certificatesigningrequests")...)}},
	}
}

// culprit returns the unready companion that the cause names or, for a pool, the first unready address.
func (q *inquiry) culprit() *fleet.Companion {
	for _, c := range q.companions {
		named := strings.Contains(q.Cause.Message, c.Kind+" "+c.Name+" ")
		if c.Wait() != nil && (named || q.Cause.Reason == string(condition.ReasonAddressUnavailable) && c.Kind == "ComputeAddress") {
			return c
		}
	}
	return nil
}

func (q *inquiry) companionSteps(c *fleet.Companion) []Step {
	wait := c.Wait()
	// Companions may have credentials of their own, so the Machine's account is not assumed.
	if steps := accessSteps(wait.Message, "", ""); steps != nil {
		steps[0].Text = c.String() + " is held up. " + steps[0].Text
		return steps
	}
	switch wait.Reason {
	case fleet.ReasonNotSeen:
		return []Step{{Text: "Nothing has reconciled " + c.String() + ". Run the controller with companions in --controllers, or run Config Connector."}}
	case cnrm.ReasonUpdating:
		return []Step{{Text: "Wait: " + c.String() + " is being made or changed."}}
	case cnrm.ReasonDeleting:
		return []Step{
			{Text: c.String() + " is being deleted, and goes once nothing uses it."},
			{"To keep its cloud resource instead, abandon it, and then apply its manifest again.",
				[]string{q.kubectl(c.Ref, "annotate", "--overwrite", cnrm.DeletionPolicyAnnotation+"="+cnrm.DeletionPolicyAbandon)}},
		}
	case cnrm.ReasonManagementConflict:
		return []Step{{"Another object has the same cloud resource. Deleting " + c.String() + " changes nothing in the cloud.", []string{q.kubectl(c.Ref, "delete")}}}
	}
	return []Step{{Text: c.String() + " needs this; whatever waits for it then goes on by itself. " + cmp.Or(wait.Message, wait.Reason)}}
}
