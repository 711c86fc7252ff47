package e2e

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/openshift/machine-api-operator/pkg/webhooks"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/test/harness"
)

// OpenShift fills in defaults when a Machine is created, but not when its set's template is edited.
func TestRolloutsUnderOpenShiftsWebhooks(t *testing.T) {
	validator := openShiftsValidator(t)
	defaulter, err := webhooks.NewMachineDefaulter()
	if err != nil {
		t.Fatal(err)
	}
	p := env.Project(t)
	enforce(p, validator)
	hook := webhooks.MachineMutatingWebhook()
	hook.ClientConfig, hook.NamespaceSelector = serveWebhook(p, defaulter)
	hook.FailurePolicy, hook.TimeoutSeconds = new(admissionv1.Fail), new(int32(30))
	configuration := &admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: p.Namespace}, Webhooks: []admissionv1.MutatingWebhook{hook},
	}
	p.Create(configuration)
	t.Cleanup(func() { _ = p.Client.Delete(context.Background(), configuration) })
	p.Eventually("the defaults", func() error {
		probe := p.Machine("probe")
		p.Must(p.Client.Create(p.Context(), probe, client.DryRunAll))
		if !strings.Contains(string(probe.Spec.ProviderSpec.Value.Raw), "tags") {
			return errors.New("a Machine gets no tags")
		}
		return nil
	})

	untyped := func(spec *harness.Spec) { spec.Disks[0].Type = "" }
	set := p.MachineSet("defaulted", 1, untyped)
	set.Annotations = map[string]string{"gce-actuator.dev/rollout": "maxSurge=0,maxUnavailable=1"}
	progress := func(reason, words string) {
		t.Helper()
		p.Await(set, reason, func() bool {
			found := harness.ConditionOfSet(set, "Progressing")
			return found.Reason == reason && strings.Contains(found.Message, words)
		})
	}
	p.Create(set)
	first := p.AwaitRunning(1)[0]

	p.Edit(set, func() { set.Spec.Template.Spec.ProviderSpec = harness.Encode(harness.NewSpec(outdated, inAnotherZone)) })
	progress("RolloutStalled", "providerSpec.region")
	requireEqual(t, "the Machine after a refused template", p.AwaitRunning(1)[0].Name, first.Name)

	p.Edit(set, func() { set.Spec.Template.Spec.ProviderSpec = harness.Encode(harness.NewSpec(untyped, inAnotherZone)) })
	p.AwaitGone(&first)
	progress("RolloutComplete", "")
	requireEqual(t, "inserts", p.Cloud.Calls(p.ID)["instances.insert"], 2)
}

func inAnotherZone(spec *harness.Spec) { spec.Zone = harness.Region + "-b" }
