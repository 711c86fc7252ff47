// Package logging keeps the controller's log quiet while nothing happens.
package logging

import (
	"bytes"
	"io"
	"math"
	"strings"

	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"
)

// UnfilteredLevel is the verbosity from which nothing is dropped. OpenShift passes --v=3.
const UnfilteredLevel = 4

// routineFormats holds the starts of the formats that machine-api-operator's controllers log on every reconcile,
// whether or not it changes anything. They use the global klog, and most give no verbosity.
var routineFormats = []string{
	// Machines.
	"%v: reconciling Machine",
	"%v: reconciling machine ",
	"%v: has no node yet",
	"%v: created instance", // It is also logged after each wait for a VM.
	"%v: setting phase to Provisioning",
	"%v: can't proceed deleting machine",
	"%v: machine has gone %q phase",
	"%v: machine is paused",
	"%s: waiting for node to be drained",
	"%v: not deleting machine: lifecycle blocked",
	// MachineSets.
	"%v: machine set is paused",
	"Creating machine %d of %d",
	// The link between Machines and Nodes.
	"Reconciling Node",
	"Adding providerID", "Adding internal IP",
	"Watched machine event",
	"Finding node from", "Finding machine from",
	"Found node %q", "Found machine %q", "Found internal IP",
	"Matching node not found", "Matching machine not found",
	"Machine %q has no providerID", "Node %q has no providerID", "Node %q has no internal IP", "not found internal IP",
	"Machine for node %q not found",
	"Successfully updated nodeRef",
	"No-op: ",
	// Health checks.
	"Reconciling %s: finding targets",
	"Reconciling %s: health checking",
	"Reconciling %s: no more targets",
	"Reconciling %s: some targets might go unhealthy",
	"Reconciling %s: is likely to go unhealthy",
	"Remediations are allowed",
	"Reconciliation is paused",
}

// healthCheckFormat is matched whole, since warnings start with it too.
const healthCheckFormat = "Reconciling %s"

// klog's filter cannot drop a line. It replaces the line with this marker, which the writer then drops.
const dropped = "\x00"

var droppedEnd = []byte(dropped + "\n")

// Quiet sends klog's output to out, without the routine lines. Those are recognised by their format, and so are
// never formatted. Call it before anything else can log. From UnfilteredLevel up it does nothing.
func Quiet(out io.Writer) {
	if klog.V(UnfilteredLevel).Enabled() {
		return
	}
	klog.SetLogFilter(filter{})
	// klog has checked the verbosity by the time it calls this logger.
	structured := textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(out), textlogger.Verbosity(math.MaxInt32)))
	klog.SetLoggerWithOptions(structured, klog.WriteKlogBuffer(func(line []byte) {
		if !bytes.HasSuffix(line, droppedEnd) {
			_, _ = out.Write(line) // A failure to log cannot be logged.
		}
	}))
}

func isRoutine(format string) bool {
	for _, start := range routineFormats {
		if strings.HasPrefix(format, start) {
			return true
		}
	}
	return format == healthCheckFormat
}

type filter struct{}

func (filter) Filter(args []any) []any { return args }

func (filter) FilterS(message string, pairs []any) (string, []any) { return message, pairs }

func (filter) FilterF(format string, args []any) (string, []any) {
	if isRoutine(format) {
		return dropped, nil
	}
	return format, args
}
