package audit

import (
	"strings"
	"testing"
	"time"

	"github.com/gceactuator/gce-actuator/internal/fleet"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

func TestAnAdoptionAnnouncesTheDeletionBeforeAnEnd(t *testing.T) {
	for _, deletes := range []bool{true, false} {
		vm := &cloud.VM{End: &cloud.End{At: time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC), Deletes: deletes}}
		got := strings.Join(changes(&fleet.Machine{}, &machines.Description{}, names.Instance{}, vm), "\n")
		if strings.Contains(got, "delete the Machine before Google deletes its VM at 2027-03-01T12:00:00Z") != deletes {
			t.Errorf("with Deletes %t, the changes are:\n%s", deletes, got)
		}
	}
}
