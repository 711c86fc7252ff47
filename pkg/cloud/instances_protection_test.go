package cloud_test

import (
	"strings"
	"testing"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

func TestProtectionIsSetByUpdateOnlyIfItsOwnCallIsDenied(t *testing.T) {
	for want, role := range map[string][]string{"instances.setDeletionProtection": nil, "instances.update": emulator.StockRole()} {
		t.Run(want, func(t *testing.T) {
			withRig(t, emulator.Config{}, func(r *rig) {
				r.google.SetRole(project, role)
				id := r.create("vm")
				for _, protect := range []bool{true, false} {
					r.ok(r.client.SetDeletionProtection(r.ctx, keyOf("vm"), id, protect))
					writes := r.google.Writes(project)
					if writes[len(writes)-1].Method != want || r.google.Instance(project, zone, "vm").DeletionProtection != protect {
						r.Errorf("protection was to be %v, and the writes are %v", protect, writes)
					}
				}

				r.ok(r.google.DeleteVM(project, zone, "vm"))
				r.create("vm")
				failure := cloud.Classify(r.client.SetDeletionProtection(r.ctx, keyOf("vm"), id, true))
				if failure == nil || failure.Class != cloud.NotFound || r.google.Instance(project, zone, "vm").DeletionProtection {
					r.Errorf("with a namesake in its place: %v", failure)
				}
			})
		})
	}
}

func TestARefusedUpdateOfProtectionNamesThePermissionThatAvoidsIt(t *testing.T) {
	withRig(t, emulator.Config{}, func(r *rig) {
		r.google.SetRole(project, emulator.StockRole())
		id := r.create("vm")
		r.google.Inject(emulator.Fault{
			Match: emulator.Match{Method: "instances.update"}, Effect: emulator.Refuse,
			Error: &emulator.Error{Status: 400, Reason: "invalid", Message: "The update needs a restart."},
		})
		failure := cloud.Classify(r.client.SetDeletionProtection(r.ctx, keyOf("vm"), id, true))
		const permission = "compute.instances.setDeletionProtection"
		if failure == nil || failure.Class != cloud.Denied || !strings.Contains(failure.Message, permission) {
			r.Errorf("got %+v", failure)
		}
	})
}
