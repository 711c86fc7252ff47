package cloud_test

import (
	"testing"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

func TestASpotVMThatIsPreemptedDuringItsInsertIsAShortageAndMayStay(t *testing.T) {
	for _, test := range []struct{ code, action string }{{"UNSUPPORTED_OPERATION", "STOP"}, {"PREEMPTED", ""}, {"PREEMPTED", "DELETE"}} {
		withRig(t, emulator.Config{}, func(r *rig) {
			fault := emulator.PreemptedAtStart(emulator.Match{})
			fault.Error.Code = test.code
			r.google.Inject(fault)
			r.create("standard")

			spot := smallVM("spot")
			spot.Scheduling = &compute.Scheduling{ProvisioningModel: "SPOT", InstanceTerminationAction: test.action}
			id, err := r.insert(spot)
			if got := cloud.Classify(err); got == nil || got.Class != cloud.Capacity || got.Code != test.code || !got.OperationFailed {
				r.Errorf("%v: got %#v, want an operation that failed for lack of capacity", test, got)
			}
			switch vm := must(r.client.ReadVM(r.ctx, keyOf("spot")))(r); {
			case test.action == "DELETE":
				if vm != nil {
					r.Errorf("%v: the VM stays: %+v", test, vm)
				}
			case vm == nil || vm.ID != id || vm.Status != "TERMINATED" || vm.Labels[clusterLabel] != "owned":
				r.Errorf("%v: got %+v, want the VM, stopped and with its labels", test, vm)
			}
		})
	}
}

func TestAnAddressThatIsTakenOrGoneIsNoFaultOfTheSpec(t *testing.T) {
	withRig(t, emulator.Config{}, func(r *rig) {
		must(r.google.CreateForeignAddress(project, "us-central1", &compute.Address{Name: "web"}))(r)
		reserved := r.google.Addresses(project)[0].Address
		insertWith := func(name, ip string) *cloud.Error {
			vm := smallVM(name)
			vm.NetworkInterfaces[0].AccessConfigs = []*compute.AccessConfig{{NatIP: ip}}
			_, err := r.insert(vm)
			return cloud.Classify(err)
		}
		if got := insertWith("first", reserved); got != nil {
			r.Fatal(got)
		}
		for ip, want := range map[string]cloud.ErrorClass{reserved: cloud.InUse, "203.0.113.9": cloud.NotFound} {
			if got := insertWith("second", ip); got == nil || got.Class != want || got.Uncertain {
				r.Errorf("%s: got %#v, want a certain error of class %s", ip, got, want)
			}
		}
	})
}
