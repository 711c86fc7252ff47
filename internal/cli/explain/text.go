package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gceactuator/gce-actuator/internal/fleet"
	"github.com/gceactuator/gce-actuator/internal/terminal"
)

// Write adds the explanation to screen.
func (e *Explanation) Write(screen *terminal.Screen) {
	screen.Line(terminal.Bold, e.Kind+" "+e.Namespace+"/"+e.Name)
	facts := []string{e.Phase, prefixed("VM ", e.VMState), e.MachineType, e.Zone, prefixed("Node ", e.Node)}
	facts = slices.DeleteFunc(facts, func(fact string) bool { return fact == "" })
	if len(facts) > 0 {
		screen.Line(terminal.Plain, strings.Join(facts, ", "))
	}

	screen.Gap()
	screen.Line(terminal.Bold, "Timeline")
	for _, moment := range e.Timeline {
		text, mark := moment.Text, " "
		if e.Cause != nil && e.Cause.Message != "" {
			text = strings.TrimSuffix(text, ": "+e.Cause.Message) // The cause is printed in full below.
		}
		for _, notice := range e.Notices {
			text = strings.TrimSuffix(text, ": "+notice.Message) // So is a notice.
		}
		if moment.Problem {
			mark = "!"
		}
		screen.Paragraph(fmt.Sprintf("%s %6s ago  %-9s  ", mark, terminal.Age(moment.Time), moment.Source), text)
	}
	if len(e.Resources) > 0 {
		screen.Gap()
		screen.Line(terminal.Bold, "Resources that are not ready")
		for _, resource := range e.Resources {
			// The cause is printed in full below.
			if e.Cause != nil && strings.HasSuffix(e.Cause.Message, resource.Role+": "+resource.Message) {
				resource.Message = resource.Path
			}
			screen.Paragraph("  "+resource.Role+": ", cmp.Or(resource.Message, resource.Path))
		}
	}
	if len(e.Console) > 0 {
		screen.Gap()
		screen.Line(terminal.Bold, "End of the serial console")
		for _, line := range e.Console {
			screen.Line(terminal.Dim, "  | "+line)
		}
	}
	if len(e.Notes) > 0 {
		screen.Gap()
	}
	for _, note := range e.Notes {
		screen.Paragraph("Note: ", note)
	}

	for _, notice := range e.Notices {
		screen.Gap()
		screen.Line(terminal.Yellow, "Notice: "+string(notice.Reason))
		screen.Paragraph("  ", notice.Message)
	}

	screen.Gap()
	if e.Cause == nil && slices.ContainsFunc(e.Notices, fleet.Notice.NeedsAttention) {
		screen.Line(terminal.Green, "It is ready.")
		return
	} else if e.Cause == nil {
		screen.Line(terminal.Green, "It is ready, and there is nothing to do.")
		return
	}
	style := terminal.Red
	if e.Cause.Routine() {
		style = terminal.Yellow
	}
	screen.Line(style, "Cause: "+e.Cause.Reason)
	screen.Paragraph("  ", e.Cause.Message)
	screen.Gap()
	screen.Line(terminal.Bold, "Next")
	for _, step := range e.Next {
		screen.Paragraph("  - ", step.Text)
		for _, command := range step.Commands {
			screen.Line(terminal.Cyan, "      "+command)
		}
	}
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}
