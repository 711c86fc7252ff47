package gcpprovider

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// maxFallbacks bounds the inserts that one Machine can cause in a stockout.
const maxFallbacks = 16

// Normalize gives the spec's options their usual spelling, and unsets those that are wrong in themselves. It
// returns every fault of the spec.
func Normalize(spec *Spec) Findings {
	spec.Reservation = respell(strings.TrimSpace(spec.Reservation), "any", "none")
	spec.ResourcePolicies, spec.Fallback = Distinct(spec.ResourcePolicies), Distinct(spec.Fallback)
	for _, source := range []*infrav1.AddressSource{spec.InternalAddress, spec.ExternalAddress} {
		if source != nil {
			source.Pool = strings.TrimSpace(source.Pool)
		}
	}
	var faults Findings
	faults.checkEachOption(spec)
	for _, fault := range faults {
		if i := slices.IndexFunc(Options, func(o Option) bool { return o.Field == TopField(fault.Path) }); i >= 0 {
			Options[i].field(spec).SetZero()
		}
	}
	return append(Validate(spec), faults...)
}

// Distinct returns the first of each set of equal items, in their order.
func Distinct[T comparable](items []T) []T {
	var kept []T
	seen := map[T]bool{}
	for _, item := range items {
		if !seen[item] {
			kept, seen[item] = append(kept, item), true
		}
	}
	return kept
}

func (fs *Findings) checkEachOption(spec *Spec) {
	fs.checkAddress("internalAddress", spec.InternalAddress)
	fs.checkAddress("externalAddress", spec.ExternalAddress)
	for _, policy := range spec.ResourcePolicies {
		fs.requireObjectName("resourcePolicies", "ComputeResourcePolicy", policy)
	}
	fs.checkEnum("onStockout", spec.OnStockout)
	fs.checkName("reservation", spec.Reservation)
	if len(spec.Fallback) > maxFallbacks {
		fs.Errorf("fallback", "has %d alternatives; use at most %d", len(spec.Fallback), maxFallbacks)
		return
	}
	for i, fallback := range spec.Fallback {
		path := indexPath("fallback", i)
		if fallback == (infrav1.Fallback{}) {
			fs.Errorf(path, "needs machineType, provisioningModel or both")
		}
		fs.checkName("fallback", fallback.MachineType)
		fs.checkEnum(path+".provisioningModel", fallback.ProvisioningModel)
	}
}

func (fs *Findings) checkOptionsTogether(spec *Spec) {
	internal, external := spec.InternalAddress, spec.ExternalAddress
	if internal != nil && external != nil && internal.Name != "" && internal.Name == external.Name {
		fs.Errorf("externalAddress", "%s is also the internal address; name another ComputeAddress", quote(external.Name))
	}
	reserved := !slices.Contains([]string{"", "any", "none"}, spec.Reservation)
	if reserved && Interruptible(spec) {
		fs.Errorf("reservation", "a Spot or preemptible VM cannot use a reservation; remove one of the two")
	}
	for _, fallback := range spec.Fallback {
		fs.checkFallback(spec, fallback, reserved)
	}
}

func (fs *Findings) checkAddress(path string, source *infrav1.AddressSource) {
	switch {
	case source == nil:
	case (source.Name == "") == (source.Pool == ""):
		fs.Errorf(path, "needs exactly one of name and pool")
	case source.Name != "":
		fs.requireObjectName(path, "ComputeAddress", source.Name)
	default:
		if selector, err := labels.Parse(source.Pool); err != nil || selector.Empty() {
			fs.Errorf(path, "%s is not a pool: use a label selector, like role=egress", quote(source.Pool))
		}
	}
}

func (fs *Findings) checkFallback(spec *Spec, fallback infrav1.Fallback, reserved bool) {
	const path = "fallback"
	otherType := fallback.MachineType != "" && fallback.MachineType != spec.MachineType
	architecture := GuessArchitecture(fallback.MachineType)
	switch {
	case !otherType && (fallback.ProvisioningModel == "" || !Interruptible(spec)):
		fs.Warnf(path, "%s is what the spec asks for already", quote(fallback.String()))
	case otherType && reserved:
		fs.Errorf(path, "%s cannot use the named reservation, which holds one machine type; remove one of the two",
			quote(fallback.String()))
	case otherType && architecture != GuessArchitecture(spec.MachineType):
		fs.Warnf(path, "%s seems to be %s, unlike the spec's machine type; a fallback to another architecture is skipped",
			fallback.MachineType, architecture)
	}
}
