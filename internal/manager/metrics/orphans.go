package metrics

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gceactuator/gce-actuator/internal/fleet/orphans"
)

var (
	orphanCount = prometheus.NewDesc(prefix+"orphans",
		"VMs and disks that have this controller's mark and no Machine, as of the last sweep.", []string{"resource"}, nil)
	sweepComplete = prometheus.NewDesc(prefix+"orphan_sweep_complete",
		"1 if the last sweep for orphans could look everywhere, and 0 if its count may be too low.", nil, nil)
)

// Orphans shows the last sweep. Before the first it shows nothing, since zero would be a guess.
type Orphans struct {
	// Disks says that the sweeps cover disks.
	Disks bool

	last atomic.Pointer[sweep]
}

type sweep struct{ vms, disks, complete float64 }

// Record sets the gauges from the result of a sweep.
func (o *Orphans) Record(result *orphans.Result) {
	found := &sweep{
		vms:   float64(result.Count(orphans.VM, orphans.Orphaned)),
		disks: float64(result.Count(orphans.Disk, orphans.Orphaned)),
	}
	if len(result.Gaps)+len(result.DisksDenied) == 0 {
		found.complete = 1
	}
	o.last.Store(found)
}

// Describe implements prometheus.Collector.
func (o *Orphans) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- orphanCount
	descriptions <- sweepComplete
}

// Collect implements prometheus.Collector.
func (o *Orphans) Collect(samples chan<- prometheus.Metric) {
	last := o.last.Load()
	if last == nil {
		return
	}
	samples <- prometheus.MustNewConstMetric(sweepComplete, prometheus.GaugeValue, last.complete)
	samples <- prometheus.MustNewConstMetric(orphanCount, prometheus.GaugeValue, last.vms, orphans.VM)
	if o.Disks {
		samples <- prometheus.MustNewConstMetric(orphanCount, prometheus.GaugeValue, last.disks, orphans.Disk)
	}
}
