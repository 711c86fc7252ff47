package gcpprovider

import (
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
)

// maxFallbacks bounds the inserts that one Machine can cause in a stockout.
const maxFallbacks = 16

// Fallback is an alternative to the VM that a spec asks for. Each one starts
// from the spec, not from the fallback before it.
type Fallback struct {
	// MachineType replaces the spec's, unless it is empty.
	MachineType string
	// Standard asks for an on-demand VM in place of a Spot or preemptible one.
	Standard bool
}

// Apply returns a copy of spec with the fallback's changes.
func (f Fallback) Apply(spec *Spec) *Spec {
	changed := spec.DeepCopy()
	if f.MachineType != "" {
		changed.MachineType = f.MachineType
	}
	if f.Standard {
		changed.Preemptible, changed.ProvisioningModel = false, nil
	}
	// Terminate suits the spec's VM but would have Google refuse this one.
	if changed.OnHostMaintenance == machinev1.TerminateHostMaintenanceType && mustMigrate(changed) && !mustMigrate(spec) {
		changed.OnHostMaintenance = ""
	}
	return changed
}

// String spells the fallback as in the annotation.
func (f Fallback) String() string {
	var parts []string
	if f.MachineType != "" {
		parts = append(parts, "machineType="+f.MachineType)
	}
	if f.Standard {
		parts = append(parts, "provisioningModel=Standard")
	}
	return strings.Join(parts, "+")
}

func (fs *Findings) parseFallbacks(path, value string) []Fallback {
	entries := commaList(value)
	if len(entries) > maxFallbacks {
		fs.errorf(path, "has %d alternatives; use at most %d", len(entries), maxFallbacks)
		return nil
	}
	fallbacks := make([]Fallback, len(entries))
	for i, entry := range entries {
		fallback := &fallbacks[i]
		for part := range strings.SplitSeq(entry, "+") {
			key, setting, _ := strings.Cut(part, "=")
			key, setting = strings.TrimSpace(key), strings.TrimSpace(setting)
			if strings.EqualFold(key, "machineType") && setting != "" && fallback.MachineType == "" {
				fs.checkName(path, setting)
				fallback.MachineType = setting
			} else if strings.EqualFold(key, "provisioningModel") && strings.EqualFold(setting, "Standard") {
				fallback.Standard = true
			} else {
				fs.errorf(path, "%s is not an alternative: use machineType=TYPE, provisioningModel=Standard, or both joined by +", quote(entry))
				break
			}
		}
	}
	return fallbacks
}

func (fs *Findings) checkFallback(path string, spec *Spec, fallback Fallback, reserved bool) {
	if !fs.checkName(path, fallback.MachineType) {
		return
	}
	otherType := fallback.MachineType != "" && fallback.MachineType != spec.MachineType
	switch {
	case !otherType && (!fallback.Standard || !Interruptible(spec)):
		fs.warnf(path, "%s is what the spec asks for already", quote(fallback.String()))
	case otherType && reserved:
		fs.errorf(path, "%s cannot use the named reservation, which holds one machine type; remove one of the two", quote(fallback.String()))
	case otherType && GuessArchitecture(fallback.MachineType) != GuessArchitecture(spec.MachineType):
		fs.warnf(path, "%s seems to be %s, unlike the spec's machine type; a fallback to another architecture is skipped", fallback.MachineType, GuessArchitecture(fallback.MachineType))
	}
}
