package emulator

import (
	"fmt"
	"time"
)

const (
	resourcesPerFilterUnit = 10_000
	filterMetric           = "Filtered list cost overhead"
)

// usage is what a project has used of a region's rate quotas in one clock minute.
type usage struct {
	minute             time.Time
	calls, filteredOut int
}

type runningKey struct {
	region place
	method string
}

func (s *Server) usageOf(c *call) *usage {
	region, minute := c.target.regional(), s.now.Truncate(time.Minute)
	if u := s.usage[region]; u == nil || !u.minute.Equal(minute) {
		s.usage[region] = &usage{minute: minute}
	}
	return s.usage[region]
}

func rateQuotaExceeded(metric, project string) *Error {
	return rateLimited("RATE_LIMIT_EXCEEDED", fmt.Sprintf(
		"Quota exceeded for quota metric '%s' and limit '%[1]s per minute per region' "+
			"of service 'compute.googleapis.com' for consumer 'project_number:%d'.",
		metric, ProjectNumber(project)))
}

func (s *Server) chargeCall(c *call) *Error {
	if limit := s.config.Limits.CallsPerMinute; limit > 0 && !c.isHub() {
		u := s.usageOf(c)
		if u.calls >= limit {
			return rateQuotaExceeded("Queries", c.Project)
		}
		u.calls++
	}
	return nil
}

func (s *Server) chargeFilter(c *call, filteredOut int) *Error {
	if limit := s.config.Limits.FilterUnits; limit > 0 && filteredOut > 0 {
		u := s.usageOf(c)
		if (u.filteredOut+filteredOut)/resourcesPerFilterUnit > limit {
			return rateQuotaExceeded(filterMetric, c.Project)
		}
		u.filteredOut += filteredOut
	}
	return nil
}

func (s *Server) checkRunning(c *call) *Error {
	if limit := s.config.Limits.OperationsInFlight; limit > 0 && s.running[runningKey{c.target.regional(), c.Method}] >= limit {
		return rateLimited("CONCURRENT_OPERATIONS_QUOTA_EXCEEDED", "Rate Limit Exceeded: too many concurrent operations.")
	}
	return nil
}
