package emulator

import (
	"fmt"
	"net/http"
	"os"
	"slices"

	"github.com/gceactuator/gce-actuator/internal/emulator/discovery"
)

// CheckDiscoveryVariable, if set in the environment, turns Config.CheckDiscovery on for every
// emulator in the process, and has violations printed to standard error after ViolationPrefix.
const CheckDiscoveryVariable = "GCE_EMULATOR_CHECK_DISCOVERY"

// ViolationPrefix starts each line that reports a violation.
const ViolationPrefix = "discovery violation: "

const maxViolations = 100

func (s *Server) checkDiscovery(r *http.Request, body []byte, answer reply) {
	violations := discovery.Check(r, body, answer.status, answer.body)
	if len(violations) == 0 {
		return
	}
	defer s.lock()()
	for _, violation := range violations {
		if len(s.violations) == maxViolations || slices.Contains(s.violations, violation) {
			continue
		}
		s.violations = append(s.violations, violation)
		if os.Getenv(CheckDiscoveryVariable) != "" {
			fmt.Fprintln(os.Stderr, ViolationPrefix+violation)
		}
	}
}
