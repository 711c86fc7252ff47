package fleet

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

// Drain is a drain in progress, under either API.
type Drain struct {
	Reason  condition.Reason
	Message string
	Since   time.Time
	// Budgets are the disruption budgets that hold it, as namespace/name.
	Budgets []string
}

// Drain returns nil unless the Machine's deletion waits for its Node to be drained.
func (m *Machine) Drain() *Drain {
	drained, owner := m.condition("Drained"), m.condition(ownerPrefix+clusterv1.MachineDeletingCondition)
	switch {
	case !m.Deleting() || m.HandedOver:
		return nil
	case drained.Status == "False":
		reason := cmp.Or(condition.Reason(drained.Reason), condition.ReasonDraining)
		return &Drain{reason, drained.Message, cmp.Or(drained.Since, m.Deleted), condition.BudgetsHolding(drained.Message)}
	case m.Kind == machines.KindMachine && m.Node != "" && drained.Status == "" && m.condition("Drainable").Status == "True":
		// Ours has yet to report. OpenShift's own drain reports nothing until it has succeeded.
		return &Drain{Reason: condition.ReasonDraining, Message: "Node " + m.Node + " has not been drained yet.", Since: m.Deleted}
	case owner.Reason == clusterv1.MachineDeletingDrainingNodeReason:
		return clusterAPIDrain(owner.Message, m.Deleted)
	}
	return nil
}

// Cluster API has one reason for all drains. Its message has a line for each group of pods, with the API server's answer.
var podsLine = regexp.MustCompile(`(?m)^\* Pods? ([a-z0-9][-a-z0-9]*)/.*$`)

func clusterAPIDrain(message string, since time.Time) *Drain {
	drain := &Drain{Reason: condition.ReasonDraining, Message: message, Since: since}
	for _, line := range podsLine.FindAllStringSubmatch(message, -1) {
		if budget := condition.BudgetIn(line[0]); budget != "" {
			drain.Budgets = append(drain.Budgets, line[1]+"/"+budget)
		}
	}
	if len(drain.Budgets) > 0 {
		drain.Reason, drain.Message = condition.ReasonDisruptionBudget, strings.TrimSuffix(message, ".")+".\n"+condition.BudgetRemedy
	} else if strings.Contains(message, "failed to evict Pod") {
		drain.Reason = condition.ReasonDrainError
	}
	return drain
}
