package machine

import (
	"slices"
	"sync"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

// maxSpecs is above the number of MachineSets in most clusters.
const maxSpecs = 256

// specs keeps parsed provider specs. Every pass needs one, and a MachineSet's Machines share theirs.
type specs struct {
	mu     sync.Mutex
	parsed map[string]parsedSpec
}

type parsedSpec struct {
	spec     *gcpprovider.Spec
	findings gcpprovider.Findings
}

// parse is gcpprovider.Parse.
func (s *specs) parse(raw []byte) (*gcpprovider.Spec, gcpprovider.Findings) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known, ok := s.parsed[string(raw)]
	if !ok {
		if s.parsed == nil || len(s.parsed) >= maxSpecs {
			s.parsed = map[string]parsedSpec{}
		}
		known.spec, known.findings = gcpprovider.Parse(raw)
		s.parsed[string(raw)] = known
	}
	return known.spec.DeepCopy(), slices.Clone(known.findings)
}
