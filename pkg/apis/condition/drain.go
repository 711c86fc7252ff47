package condition

import (
	"regexp"
	"strings"
)

// Reasons of the condition Drained while it is false.
const (
	ReasonDraining             Reason = "Draining"
	ReasonDrainQueued          Reason = "DrainQueued"
	ReasonControlPlaneCordoned Reason = "ControlPlaneCordoned"
	ReasonDisruptionBudget     Reason = "DisruptionBudget"
	ReasonPodStuck             Reason = "PodStuck"
	ReasonDrainError           Reason = "DrainError"
)

// DrainSkipped is the message of Drained=True for a Machine that has no Node, or is excluded from draining.
const DrainSkipped = "Node drain skipped"

// BudgetRemedy ends the message of a drain that a disruption budget holds.
const BudgetRemedy = "Give the workload more ready pods on other Nodes, or relax its budget; the drain then goes on by itself."

// The stock role cannot read disruption budgets, so the API server's refusal is the only source of a budget's name.
var budgetName = regexp.MustCompile(`The disruption budget ([a-z0-9][^\s,]*) `)

// BudgetIn returns the name of the first disruption budget in the API server's refusal of an eviction, or "".
func BudgetIn(refusal string) string {
	if found := budgetName.FindStringSubmatch(refusal); found != nil {
		return found[1]
	}
	return ""
}

// BudgetHolds returns the sentence with which Drained names a disruption budget, as namespace/name, and its pods.
func BudgetHolds(budget, pods string) string {
	return "The disruption budget " + budget + " holds " + pods + "."
}

// BudgetsHolding returns the budgets, as namespace/name, that a message of Drained names.
func BudgetsHolding(message string) (budgets []string) {
	for _, found := range budgetName.FindAllStringSubmatch(message, -1) {
		if strings.Contains(found[1], "/") {
			budgets = append(budgets, found[1])
		}
	}
	return budgets
}
