package explain

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/fleet"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

const (
	// The cluster's side of the story must not wait long for Google's.
	googlePatience = 20 * time.Second
	// clockSkew lets in an operation that seems a little older than its Machine.
	clockSkew           = 5 * time.Second
	consoleBytesPerLine = 400
	// Google keeps no more of a console than this.
	consoleSize = 1 << 20
)

// askGoogle adds the VM's operations and console. What it cannot read becomes a note.
func (q *inquiry) askGoogle(ctx context.Context) {
	if q.Google == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, googlePatience)
	defer cancel()
	login, err := q.Google.Login(ctx, q.site.Secret)
	q.account, q.vm.Project = login.Account, cmp.Or(q.vm.Project, login.Project)
	record := q.subject.OwnRecord()
	if asked := q.subject.ProviderID != "" || record != nil && record.Location().Name != ""; !asked {
		return
	}
	if err != nil {
		q.note("Google's side is left out: %v", err)
		return
	}
	if !q.vm.Valid() {
		return
	}
	logins := []*fleet.Login{login}
	operations, err := fleet.Ask(q.Google, logins, func(c *cloud.Client) ([]*compute.Operation, error) { return c.RecentInstanceOperations(ctx, q.vm) })
	if err != nil {
		q.note("Google's operations are left out: %v", err)
	}
	q.addOperations(operations)

	if q.ConsoleLines == 0 || q.Cause == nil || q.Cause.Reason != fleet.ReasonWaitingForNode {
		return
	}
	size := min(int64(min(q.ConsoleLines, consoleSize))*consoleBytesPerLine, consoleSize)
	console, err := fleet.Ask(q.Google, logins, func(c *cloud.Client) (string, error) { return c.ConsoleTail(ctx, q.vm, size) })
	if err != nil {
		q.note("The serial console is left out: %v", err)
		return
	}
	q.Console = lastLines(console, q.ConsoleLines)
}

// addOperations gives one line to each run of operations that ended alike, as the tries in a stockout do.
func (q *inquiry) addOperations(operations []*compute.Operation) {
	started := func(op *compute.Operation) time.Time {
		when, _ := time.Parse(time.RFC3339, op.InsertTime) // Without a time, it passes for an earlier VM's.
		return when
	}
	operations = slices.DeleteFunc(operations, func(op *compute.Operation) bool { return started(op).Before(q.object.Created.Add(-clockSkew)) })
	slices.SortFunc(operations, func(a, b *compute.Operation) int { return started(a).Compare(started(b)) })
	run := 0
	for i, op := range operations {
		run++
		if i+1 < len(operations) && outcome(operations[i+1]) == outcome(op) {
			continue
		}
		text := outcome(op) + " (" + op.Name
		if run > 1 {
			text += fmt.Sprintf(", the last of %d", run)
		}
		q.add(slices.MaxFunc([]time.Time{started(op), q.object.Created}, time.Time.Compare), "operation", text+")", op.Error != nil)
		run = 0
	}
}

// outcome leaves out Google's message, which can quote user data. The conditions have it without.
func outcome(op *compute.Operation) string {
	verb := strings.TrimPrefix(op.OperationType, "compute.instances.")
	switch {
	case op.Status != "DONE":
		return verb + " is " + strings.ToLower(op.Status)
	case op.Error != nil && len(op.Error.Errors) > 0:
		return verb + " failed with " + op.Error.Errors[0].Code
	}
	return verb + " done"
}

// Boot messages are full of colours, which would only clutter the text once they are escaped.
var controlSequence = regexp.MustCompile("\x1b\\[[0-?]*[ -/]*[@-~]")

func lastLines(console string, count int) []string {
	console = strings.ReplaceAll(controlSequence.ReplaceAllString(console, ""), "\t", "    ")
	lines := strings.FieldsFunc(console, func(r rune) bool { return r == '\n' || r == '\r' })
	return lines[max(len(lines)-count, 0):]
}
