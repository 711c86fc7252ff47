package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/klog/v2"

	"github.com/gceactuator/gce-actuator/internal/fleet"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

const (
	ready        = "Ready"
	countTimeout = 5 * time.Second
)

var (
	machines = prometheus.NewDesc(prefix+"machines",
		"Machines, by kind and by the reason for which they wait, or Ready.", []string{"kind", "reason"}, nil)
	companions = prometheus.NewDesc(prefix+"companions",
		"Companion objects, by kind and by the reason for which they wait, or Ready.", []string{"kind", "reason"}, nil)
	oldestWait = prometheus.NewDesc(prefix+"oldest_wait_seconds",
		"Longest time for which a Machine has waited for that reason.", []string{"kind", "reason"}, nil)
	drains = prometheus.NewDesc(prefix+"drains",
		"Drains in progress, by the Machine's kind and by the reason for which they have not ended.", []string{"kind", "reason"}, nil)
	oldestDrain = prometheus.NewDesc(prefix+"oldest_drain_seconds",
		"Age of the oldest drain that has that reason now.", []string{"kind", "reason"}, nil)
	plannedEnds = prometheus.NewDesc(prefix+"planned_ends",
		"Machines whose VM Google will delete or stop at a known time, by kind and by reason.", []string{"kind", "reason"}, nil)
	hostMaintenance = prometheus.NewDesc(prefix+"host_maintenance",
		"Machines on whose host Google has announced maintenance, by kind and by reason.", []string{"kind", "reason"}, nil)

	noticeMetrics = map[string]*prometheus.Desc{condition.InstanceEnding: plannedEnds, condition.HostMaintenance: hostMaintenance}
)

// ObjectCounts counts Machines and companions at each scrape.
type ObjectCounts struct {
	read    func(context.Context) (*fleet.Fleet, error)
	reasons *boundedLabel
}

// NewObjectCounts returns a collector that calls read, which should be served by a cache.
func NewObjectCounts(read func(context.Context) (*fleet.Fleet, error)) *ObjectCounts {
	return &ObjectCounts{read: read, reasons: newBoundedLabel(`^[A-Z][A-Za-z]{1,40}$`, 100)}
}

// Describe implements prometheus.Collector.
func (c *ObjectCounts) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- machines
	descriptions <- companions
	descriptions <- oldestWait
	descriptions <- drains
	descriptions <- oldestDrain
	descriptions <- plannedEnds
	descriptions <- hostMaintenance
}

// Collect implements prometheus.Collector.
func (c *ObjectCounts) Collect(samples chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), countTimeout)
	defer cancel()
	current, err := c.read(ctx)
	if err != nil {
		// An invalid metric would fail the whole scrape.
		klog.ErrorS(err, "Cannot count Machines for the metrics")
		return
	}
	type series struct {
		metric       *prometheus.Desc
		kind, reason string
	}
	values := map[series]float64{}
	for _, m := range current.Machines {
		wait := m.Wait()
		reason := c.reason(wait)
		values[series{machines, m.Kind, reason}]++
		if wait != nil {
			oldest := series{oldestWait, m.Kind, reason}
			values[oldest] = max(values[oldest], time.Since(m.WaitingSince()).Seconds())
		}
		// These are always there, so that graphs show zero and not a gap.
		values[series{drains, m.Kind, fleet.ReasonDraining}] += 0
		values[series{oldestDrain, m.Kind, fleet.ReasonDraining}] += 0
		values[series{plannedEnds, m.Kind, string(condition.ReasonDrainPlanned)}] += 0
		values[series{hostMaintenance, m.Kind, string(condition.ReasonMaintenancePending)}] += 0
		for _, notice := range m.Notices() {
			values[series{noticeMetrics[notice.Type], m.Kind, c.reasons.value(string(notice.Reason))}]++
		}
		if drain := m.Drain(); drain != nil {
			cause := c.reasons.value(string(drain.Reason))
			values[series{drains, m.Kind, cause}]++
			oldest := series{oldestDrain, m.Kind, cause}
			values[oldest] = max(values[oldest], time.Since(drain.Since).Seconds())
		}
	}
	for _, companion := range current.Companions {
		values[series{companions, companion.Kind, c.reason(companion.Wait())}]++
	}
	for s, value := range values {
		samples <- prometheus.MustNewConstMetric(s.metric, prometheus.GaugeValue, value, s.kind, s.reason)
	}
}

func (c *ObjectCounts) reason(wait *fleet.Wait) string {
	if wait == nil {
		return ready
	}
	return c.reasons.value(wait.Reason)
}
