package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/klog/v2"

	"github.com/gceactuator/gce-actuator/internal/fleet"
)

const (
	ready         = "Ready"
	censusTimeout = 5 * time.Second
)

var (
	machines = prometheus.NewDesc(prefix+"machines",
		"Machines, by kind and by the reason for which they wait, or Ready.", []string{"kind", "reason"}, nil)
	companions = prometheus.NewDesc(prefix+"companions",
		"Companion objects, by kind and by the reason for which they wait, or Ready.", []string{"kind", "reason"}, nil)
	oldestWait = prometheus.NewDesc(prefix+"oldest_wait_seconds",
		"Longest time for which a Machine has waited for that reason.", []string{"kind", "reason"}, nil)
)

// Census counts objects at each scrape.
type Census struct {
	read    func(context.Context) (*fleet.Fleet, error)
	reasons *vocabulary
}

// NewCensus returns a collector that calls read, which should be served by a cache.
func NewCensus(read func(context.Context) (*fleet.Fleet, error)) *Census {
	return &Census{read: read, reasons: newVocabulary(`^[A-Z][A-Za-z]{1,40}$`, 100)}
}

// Describe implements prometheus.Collector.
func (c *Census) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- machines
	descriptions <- companions
	descriptions <- oldestWait
}

// Collect implements prometheus.Collector.
func (c *Census) Collect(samples chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), censusTimeout)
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
	}
	for _, companion := range current.Companions {
		values[series{companions, companion.Kind, c.reason(companion.Wait())}]++
	}
	for s, value := range values {
		samples <- prometheus.MustNewConstMetric(s.metric, prometheus.GaugeValue, value, s.kind, s.reason)
	}
}

func (c *Census) reason(wait *fleet.Wait) string {
	if wait == nil {
		return ready
	}
	return c.reasons.admit(wait.Reason)
}
