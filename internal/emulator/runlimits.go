package emulator

import (
	"cmp"
	"time"

	compute "google.golang.org/api/compute/v1"
)

const (
	day         = 24 * time.Hour
	shortestRun = 30 * time.Second
	longestRun  = 120 * day
)

// durationOf caps the seconds at a century, so that they cannot overflow into a valid time.
func durationOf(d *compute.Duration) time.Duration {
	const century = 100 * 365 * 24 * 60 * 60
	if d == nil {
		return 0
	}
	return time.Duration(min(max(d.Seconds, -century), century))*time.Second + time.Duration(d.Nanos)
}

func checkDuration(field string, d, least, most time.Duration) *Error {
	if d < least || d > most {
		return invalid(field, int64(d.Seconds()), "Must be between %.0f and %.0f seconds.", least.Seconds(), most.Seconds())
	}
	return nil
}

func hasRunLimit(s *compute.Scheduling) bool {
	return s.MaxRunDuration != nil || s.TerminationTime != ""
}

// checkRunLimit applies the rules of maxRunDuration and terminationTime to a VM that is about to be created or started.
func (s *Server) checkRunLimit(v *vm) *Error {
	const field = "resource.scheduling."
	limit := v.Scheduling
	discards := limit.OnInstanceStopAction != nil && limit.OnInstanceStopAction.DiscardLocalSsd
	switch {
	case !hasRunLimit(limit):
		return nil
	case limit.MaxRunDuration != nil && limit.TerminationTime != "":
		return invalid(field+"terminationTime", limit.TerminationTime, "Only one of maxRunDuration and terminationTime can be specified.")
	case limit.Preemptible && limit.ProvisioningModel != "SPOT":
		return invalid(field+"preemptible", true, "A time limit is not supported for preemptible VMs. Use provisioning model SPOT.")
	case !oneOf(limit.InstanceTerminationAction, "STOP", "DELETE"):
		return invalid(field+"instanceTerminationAction", limit.InstanceTerminationAction,
			"max-run-duration for given provisioning model is not supported without an instance termination action.")
	case limit.InstanceTerminationAction == "STOP" && countLocalSSDs(v.Disks) > 0 && !discards:
		return invalid(field+"onInstanceStopAction.discardLocalSsd", false, "Local SSD data cannot be preserved at a time limit.")
	case limit.MaxRunDuration != nil:
		return checkDuration(field+"maxRunDuration", durationOf(limit.MaxRunDuration), shortestRun, longestRun)
	}
	end, err := time.Parse(time.RFC3339, limit.TerminationTime)
	if left := end.Sub(s.now); err != nil || left < shortestRun || left > longestRun {
		return invalid(field+"terminationTime", limit.TerminationTime, "Must be an RFC 3339 time between 30 seconds and 120 days from now.")
	}
	return nil
}

// endOfRun returns when Google ends a VM that starts now, or the zero time.
func (s *Server) endOfRun(v *vm) time.Time {
	if v.Scheduling.MaxRunDuration != nil {
		return s.now.Add(durationOf(v.Scheduling.MaxRunDuration))
	}
	if v.Scheduling.ProvisioningModel == reservationBound && v.reservation != nil {
		return v.reservation.end()
	}
	end, _ := time.Parse(time.RFC3339, v.Scheduling.TerminationTime)
	return end
}

// limitRun starts the clock of a VM that has just reached RUNNING.
func (s *Server) limitRun(v *vm) {
	end := s.endOfRun(v)
	if end.IsZero() {
		return
	}
	v.resourceStatus().Scheduling = &compute.ResourceStatusScheduling{TerminationTimestamp: formatTime(end)}
	s.after(max(0, end.Sub(s.now)), v.cancellable(func() {
		if s.instances.holds(v) {
			s.endRun(v)
		}
	}))
}

// endRun carries out the termination action, under an operation of Google's own.
func (s *Server) endRun(v *vm) {
	takes := s.config.Latencies.Delete
	verb, complete := "compute.instances.deferredStop", s.shutDown(v)
	if v.Scheduling.InstanceTerminationAction == "DELETE" {
		v.goneAt = s.now.Add(takes)
		verb, complete = "compute.instances.deferredDelete", func() { s.instances.discard(v) }
	}
	op := s.newOperation(verb, &v.stored, "system")
	op.ends = s.now.Add(takes)
	s.after(takes, func() {
		complete()
		s.finish(op, nil)
	})
}

func (v *vm) resourceStatus() *compute.ResourceStatus {
	v.ResourceStatus = cmp.Or(v.ResourceStatus, &compute.ResourceStatus{})
	return v.ResourceStatus
}

// clearRunLimit removes the termination timestamp of a VM that has stopped.
func (v *vm) clearRunLimit() {
	if v.ResourceStatus != nil && v.ResourceStatus.Scheduling != nil {
		v.ResourceStatus.Scheduling.TerminationTimestamp = ""
	}
}
