package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/gceactuator/gce-actuator/internal/terminal"
)

var effectText = map[Effect]string{
	NoEffect:          "needs no new Machine",
	InPlace:           "applied in place",
	NewMachinesOnly:   "for new Machines only",
	InPlaceOnMachines: "for new Machines only; applied in place if made on a Machine",
	InPlaceIfForDisks: "on a Machine, applied in place if these policies are for disks; otherwise for new Machines only",
	Refused:           "refused: the field cannot change",
}

// WriteText prints entries for people: each request as a YAML document or,
// after Against, each change on a line.
func WriteText(out io.Writer, entries []Entry) error {
	var text strings.Builder
	for i, entry := range entries {
		title := terminal.Printable(fmt.Sprintf("%s %s in %s", entry.Kind,
			path.Join(entry.Namespace, entry.Name), path.Join(entry.Project, cmp.Or(entry.Zone, entry.Location))))
		if entry.Role != "" {
			title += terminal.Printable(", " + string(entry.Role))
		}
		if entry.Action != "" {
			fmt.Fprintf(&text, "%s: %s\n", title, entry.Action)
			if entry.Action == Removed && entry.Resource != "" {
				fmt.Fprintln(&text, terminal.Printable("  "+entry.Resource+" is deleted"))
			}
			for _, change := range entry.Changes {
				effect := effectText[change.Effect]
				if change.Reason != "" {
					effect = "refused: " + change.Reason
				}
				line := fmt.Sprintf("  %s: %s -> %s (%s)", change.Path, valueText(change.Old), valueText(change.New), effect)
				fmt.Fprintln(&text, terminal.Printable(line))
			}
			continue
		}
		request := entry.Request
		if entry.Instance != nil {
			request = entry.Instance
		}
		body, err := yaml.Marshal(request)
		if err != nil {
			return fmt.Errorf("%s: %w", title, err)
		}
		if i > 0 {
			text.WriteString("---\n")
		}
		fmt.Fprintf(&text, "# %s\n%s", title, body)
	}
	_, err := io.WriteString(out, text.String())
	return err
}

func valueText(value json.RawMessage) string {
	if string(value) == "null" {
		return "unset"
	}
	return string(value)
}
