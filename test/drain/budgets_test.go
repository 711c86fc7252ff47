package drain

import (
	"errors"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gceactuator/gce-actuator/test/harness"
)

func TestABudgetHoldsItsNodeAndNoOther(t *testing.T) {
	p := newProject(t, "--max-concurrent-reconciles=1", "--max-concurrent-drains=1")
	blocked := p.running(1)[0]
	p.Create(p.deployment("web", 1), p.budget("web", "web", 1))
	pod := &p.awaitPods("web", 1)[0]
	p.Delete(blocked)
	shown := p.awaitDrained(blocked, "DisruptionBudget", "budget "+p.Namespace+"/web holds pod "+p.Namespace+"/"+pod.Name)
	p.awaitEvents(blocked, "DrainProceeds", "DrainRequeued")
	if shown.Severity != machinev1.ConditionSeverityWarning {
		t.Errorf("got %+v", shown)
	}

	free := p.machine("free")
	p.Run(free)
	p.pod("batch", free)
	p.Delete(free)
	p.AwaitGone(free)
	p.Must(p.Get(blocked))
	version := blocked.ResourceVersion
	p.awaitLooks(2)
	p.requireNotEvicted(pod)
	if p.Must(p.Get(blocked)); blocked.ResourceVersion != version {
		t.Errorf("the Machine was written while nothing changed: %+v", harness.Condition(blocked, "Drained"))
	}

	// This is the remedy: a second pod, on another Node.
	p.Run(p.machine("spare"))
	p.Kubectl("", "scale", "deployment", "web", "--replicas=2")
	p.AwaitGone(pod, blocked)
}

func TestAPodWithTwoBudgetsIsReportedAndTheOthersGo(t *testing.T) {
	p := newProject(t)
	machine := p.running(1)[0]
	torn, free := p.pod("torn", machine), p.pod("free", machine)
	second := p.budget("second", "torn", 0)
	p.Create(p.budget("first", "torn", 0), second)
	p.Delete(machine)
	p.awaitDrained(machine, "DrainError", "/torn", "more than one PodDisruptionBudget")
	p.AwaitGone(free)
	p.requireNotEvicted(torn)
	p.Delete(second)
	p.AwaitGone(torn, machine)
}

// For a budget that has no status yet, the API server tells its client to wait ten seconds and ask again.
func TestNoWorkerWaitsForABudgetThatIsNotProcessedYet(t *testing.T) {
	p := ownCluster(t, "--max-concurrent-reconciles=1")
	machine := p.running(1)[0]
	p.pod("web", machine)
	p.Create(p.budget("web", "web", 1))
	p.Delete(machine)
	p.awaitDrained(machine, "DisruptionBudget", "/web holds")
	refusals := p.Metric("rest_client_requests_total", "code=429")
	// A look that is under way has not been counted yet.
	if looks := p.Metric(reconciles, drainController); refusals > looks+1 {
		t.Errorf("%d looks sent %d evictions", looks, refusals)
	}
}

func TestExcludingAMachineEndsABlockedDrain(t *testing.T) {
	p := newProject(t)
	machine := p.running(1)[0]
	p.pod("web", machine)
	p.Create(p.budget("web", "web", 1))
	p.Delete(machine)
	p.awaitDrained(machine, "DisruptionBudget")
	p.Edit(machine, func() { machine.Annotations[excludeAnnotation] = "" })
	p.AwaitGone(machine)
}

func TestAPodThatComesAfterTheLastRoundIsLeftOnlyIfItsBudgetAllows(t *testing.T) {
	p := newProject(t)
	machine := p.kept("ignored")
	budget := p.budget("guarded", "guarded", 1)
	p.Create(budget)
	// afterEviction adds a pod once the last has been evicted, and only then lets that one go.
	afterEviction := func(last *corev1.Pod, name string, edits ...func(*corev1.Pod)) *corev1.Pod {
		p.awaitEviction(last)
		p.awaitLooks(2) // Timestamps are whole seconds.
		next := p.pod(name, machine, edits...)
		p.release(last)
		return next
	}
	first := p.pod("first", machine, lingering)
	p.Delete(machine)
	guarded := afterEviction(afterEviction(first, "second", lingering), "guarded", lingering)
	p.awaitDrained(machine, "DisruptionBudget", "/guarded")

	p.Delete(budget)
	last := afterEviction(guarded, "last")
	p.awaitDrained(machine, "")
	p.requireNotEvicted(last)
	p.Eventually("a warning", func() error {
		if got := p.Kubectl("", "get", "events", "--field-selector=type=Warning,reason=DrainLeftPods"); !strings.Contains(got, "/last") {
			return errors.New(got)
		}
		return nil
	})
}
