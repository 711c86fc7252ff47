package instance_test

import (
	"slices"
	"testing"
	"time"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

func TestAQuotaErrorHoldsBackOnlyMachinesThatUseTheSameQuota(t *testing.T) {
	for metric, use := range map[string]func(*gcpprovider.Spec){
		"SSD_TOTAL_GB":     func(spec *gcpprovider.Spec) { spec.Disks[0].Type = "pd-ssd" },
		"IN_USE_ADDRESSES": func(spec *gcpprovider.Spec) { spec.NetworkInterfaces[0].PublicIP = true },
	} {
		t.Run(metric, func(t *testing.T) {
			withFixture(t, func(f *fixture) {
				fault := f.google.Inject(emulator.QuotaExceeded(emulator.Match{Name: "big-*"}, metric, 1))
				first := f.create("big-1")
				use(first.Spec)
				f.run(15 * time.Second)
				first.require(instance.Pending, condition.ReasonQuotaExceeded, metric)

				second, unrelated := f.create("big-2"), f.create("small")
				use(second.Spec)
				unrelated.Spec.OnStockout = infrav1.StockoutFail
				f.run(25 * time.Second)
				unrelated.require(instance.Exists, condition.ReasonRunning)
				second.require(instance.Pending, condition.ReasonQuotaExceeded, metric)
				if inserts := f.writes("instances.insert"); inserts != 2 {
					f.Errorf("got %d inserts, want none for the second machine", inserts)
				}

				f.google.Clear(fault)
				f.run(2 * time.Minute)
				first.require(instance.Exists, condition.ReasonRunning)
				second.require(instance.Exists, condition.ReasonRunning)
			})
		})
	}
}

// A zone can run out of a disk type, or of room in a placement, while it has the machine type.
func TestAStockoutHoldsBackOnlyMachinesThatNeedTheSame(t *testing.T) {
	for name, need := range map[string]func(*gcpprovider.Spec){
		"disk type": func(spec *gcpprovider.Spec) { spec.Disks[0].Type = "pd-ssd" },
		"placement": func(spec *gcpprovider.Spec) { spec.ResourcePolicies = []string{"compact"} },
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, func(f *fixture) {
				f.google.Inject(emulator.Stockout(emulator.Match{Name: "special"}))
				special := f.create("special")
				need(special.Spec)
				f.run(15 * time.Second)
				special.require(instance.Pending, condition.ReasonStockout)

				plain := f.create("plain")
				f.run(25 * time.Second)
				plain.require(instance.Exists, condition.ReasonRunning)
			})
		})
	}
}

func TestAProbeThatMeetsAQuotaPassesItsTurnOn(t *testing.T) {
	withFixture(t, func(f *fixture) {
		stockout := f.google.Inject(emulator.Stockout(emulator.Match{}))
		big := f.create("big")
		big.Spec.Disks[0].SizeGB = 2000
		f.run(25 * time.Second)
		big.require(instance.Pending, condition.ReasonStockout)

		f.google.Clear(stockout)
		f.google.Inject(emulator.QuotaExceeded(emulator.Match{Name: "big"}, "DISKS_TOTAL_GB", 1))
		// The next probe is then under way.
		f.run(25 * time.Second)
		small := f.create("small")
		f.run(time.Second)
		small.require(instance.Pending, condition.ReasonStockout)
		f.run(80 * time.Second)
		small.require(instance.Exists, condition.ReasonRunning)
		if slices.Contains(small.reasons, condition.ReasonQuotaExceeded) {
			f.Errorf("the reasons were %q", small.reasons)
		}
	})
}
