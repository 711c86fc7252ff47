// Package e2e tests the built binaries against a real API server and the emulator.
package e2e

import (
	"testing"

	"github.com/gceactuator/gce-actuator/internal/sandbox"
	"github.com/gceactuator/gce-actuator/test/harness"
)

var env *harness.Env

// With no flag, the controller must need no CRD beside the Machine API's.
var machineAPIOnly = harness.Options{Sandbox: sandbox.Options{CRDs: []string{"machineapi/crd/*.yaml"}}}

func TestMain(m *testing.M) { harness.Main(m, &env, machineAPIOnly) }
