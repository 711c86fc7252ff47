package manager

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"time"

	"k8s.io/klog/v2"
	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gceactuator/gce-actuator/internal/fleet"
	"github.com/gceactuator/gce-actuator/internal/fleet/orphans"
	"github.com/gceactuator/gce-actuator/internal/manager/metrics"
)

// sweepSettings are the flags of the sweep for orphans.
type sweepSettings struct {
	period time.Duration
	disks  bool
}

func (s *sweepSettings) declare(flags *flag.FlagSet) {
	flags.DurationVar(&s.period, "orphan-sweep-period", 15*time.Minute, "Time before and between the counts of VMs that have no Machine, or 0 for none.")
	flags.BoolVar(&s.disks, "orphan-sweep-disks", false, "Count disks that have no Machine too. That needs the permission compute.disks.list.")
}

func addOrphanSweep(env *environment, sweep sweepSettings, kinds []fleet.Kind) error {
	if sweep.period < 0 {
		return fmt.Errorf("--orphan-sweep-period is %s; it must be positive, or 0 for no sweep", sweep.period)
	}
	if sweep.period == 0 || len(kinds) == 0 {
		return nil
	}
	return env.manager.Add(ctrlmanager.RunnableFunc(func(ctx context.Context) error {
		gauges := &metrics.Orphans{Disks: sweep.disks}
		defer export(gauges)()
		var told sweepNews
		for {
			// Waiting first leaves a new leader's quota to the Machines.
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(sweep.period):
			}
			result, err := sweepForOrphans(ctx, env, sweep, env.cachedFleet(kinds))
			if ctx.Err() != nil {
				return nil
			}
			if err != nil {
				result = &orphans.Result{Gaps: []error{err}}
			}
			gauges.Record(result)
			told = told.update(result)
		}
	}))
}

func sweepForOrphans(ctx context.Context, env *environment, sweep sweepSettings, read func(context.Context) (*fleet.Fleet, error)) (*orphans.Result, error) {
	before, err := read(ctx)
	if err != nil {
		return nil, err
	}
	return orphans.Search{
		Sites:  before.Sites(),
		Disks:  sweep.disks,
		Access: &fleet.Access{Reader: env.manager.GetAPIReader(), Clients: env.cloudPool()},
		Machines: func(ctx context.Context) ([]*fleet.Machine, error) {
			after, err := read(ctx)
			if err != nil {
				return nil, err
			}
			return after.Machines, nil
		},
	}.Run(ctx)
}

// sweepNews is what the log has last said of the sweeps.
type sweepNews struct {
	vms, disks int
	incomplete bool
}

// update logs what has changed.
func (told sweepNews) update(result *orphans.Result) sweepNews {
	gaps := result.Gaps
	for _, project := range result.DisksDenied {
		gaps = append(gaps, fmt.Errorf("--orphan-sweep-disks needs the permission compute.disks.list in project %s", project))
	}
	news := sweepNews{result.Count(orphans.VM, orphans.Orphaned), result.Count(orphans.Disk, orphans.Orphaned), len(gaps) > 0}
	if news.incomplete && !told.incomplete {
		klog.ErrorS(errors.Join(gaps...), "The sweep for orphans could not look everywhere")
	}
	if news.vms != told.vms || news.disks != told.disks {
		klog.InfoS("The number of orphans has changed; gcectl audit lists them", "vms", news.vms, "disks", news.disks)
	}
	return news
}
