package status

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gceactuator/gce-actuator/internal/fleet"
	"github.com/gceactuator/gce-actuator/internal/terminal"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

// Text says how a report is shown.
type Text struct {
	// Namespaces adds a NAMESPACE column.
	Namespaces bool
	// Progress adds a bar to each set.
	Progress bool
}

// Write adds the report to screen.
func (t Text) Write(screen *terminal.Screen, report Report) {
	var clusters, sets, machines, companions [][]terminal.Cell
	for _, c := range report.Clusters {
		clusters = append(clusters, slices.Concat(terminal.Text(t.name(c.Ref)...),
			terminal.Text(c.Region, terminal.Age(c.Created)), []terminal.Cell{waitCell(c.Wait)}))
	}
	for _, set := range report.Sets {
		sets = append(sets, slices.Concat(terminal.Text(t.name(set.Ref)...), []terminal.Cell{t.readiness(set)},
			terminal.Text(strings.Join(set.Zones, ","), strings.Join(set.MachineTypes, ","), terminal.Age(set.Created), set.waits())))
	}
	for _, m := range report.Machines {
		machines = append(machines, slices.Concat(terminal.Text(t.name(m.Ref)...),
			terminal.Text(m.Phase, m.VMState, m.Zone, m.MachineType, terminal.Age(m.Created)), []terminal.Cell{m.reasonCell()}))
	}
	for _, c := range report.Companions {
		companions = append(companions, slices.Concat(terminal.Text(t.name(c.Ref)...),
			terminal.Text(c.Location, terminal.Age(c.Created)), []terminal.Cell{waitCell(c.Wait)}))
	}
	t.table(screen, clusters, "CLUSTER", "REGION", "AGE", "REASON")
	t.table(screen, sets, "SET", "READY", "ZONE", "TYPE", "AGE", "WAITING")
	t.table(screen, machines, "MACHINE", "PHASE", "VM", "ZONE", "TYPE", "AGE", "REASON")
	t.table(screen, companions, "COMPANION", "LOCATION", "AGE", "REASON")
	screen.Gap()
	screen.Line(terminal.Plain, report.summary())
}

func (t Text) table(screen *terminal.Screen, rows [][]terminal.Cell, header ...string) {
	if t.Namespaces {
		header = append([]string{"NAMESPACE"}, header...)
	}
	screen.Table(header, rows)
}

func (t Text) name(ref fleet.Ref) []string {
	name := strings.ToLower(ref.Kind) + "/" + ref.Name
	if t.Namespaces {
		return []string{ref.Namespace, name}
	}
	return []string{name}
}

func (t Text) readiness(set Set) terminal.Cell {
	cell := terminal.Cell{Text: fmt.Sprintf("%d/%d", set.Ready, set.Wanted), Style: terminal.Green}
	if set.hasProblem {
		cell.Style = terminal.Red
	} else if set.Ready != set.Wanted {
		cell.Style = terminal.Yellow
	}
	if t.Progress {
		const length = 10
		full := length
		if set.Ready < set.Wanted {
			full = length * set.Ready / set.Wanted
		}
		cell.Text = strings.Repeat("█", full) + strings.Repeat("░", length-full) + " " + cell.Text
	}
	return cell
}

func waitCell(wait *fleet.Wait) terminal.Cell {
	if wait == nil {
		return terminal.Cell{Text: "Ready", Style: terminal.Green}
	}
	cell := terminal.Cell{Text: wait.Reason, Style: terminal.Red}
	if wait.Routine() {
		cell.Style = terminal.Yellow
	}
	// Even an ordinary drain or Google's queue can last for hours, and the message says what is awaited.
	if !wait.Routine() || wait.Drain != "" || wait.Reason == string(condition.ReasonQueued) {
		cell.Text += ": " + strings.Join(strings.Fields(wait.Message), " ")
	}
	return cell
}

// reasonCell adds the notices to the reason.
func (m Machine) reasonCell() terminal.Cell {
	cell := waitCell(m.Wait)
	for _, notice := range m.Notices {
		message := strings.Join(strings.Fields(notice.Message), " ")
		cell.Text = fmt.Sprintf("%s; %s: %s", strings.TrimSuffix(cell.Text, "."), notice.Reason, message)
		if m.Wait == nil && notice.NeedsAttention() {
			cell.Style = terminal.Yellow
		}
	}
	return cell
}

func (r Report) summary() string {
	summary := fmt.Sprintf("Ready: %d of %d Machines", r.Totals.ReadyMachines, r.Totals.Machines)
	if r.Totals.Companions > 0 {
		summary += fmt.Sprintf(", %d of %d companions", r.Totals.ReadyCompanions, r.Totals.Companions)
	}
	if r.Totals.Clusters > 0 {
		summary += fmt.Sprintf(", %d of %d GCEClusters", r.Totals.ReadyClusters, r.Totals.Clusters)
	}
	if slices.ContainsFunc(r.Machines, func(m Machine) bool { return m.Wait != nil && !m.Wait.Routine() }) ||
		slices.ContainsFunc(r.Clusters, func(c Cluster) bool { return c.Wait != nil && !c.Wait.Routine() }) {
		return summary + ". For what to do next, run gcectl explain NAME."
	}
	return summary + "."
}
