package e2e

import (
	"testing"

	"github.com/gceactuator/gce-actuator/test/scenarios"
)

func TestFaults(t *testing.T) {
	t.Parallel()
	scenarios.Run(t, env, scenarios.MachineAPI)
}
