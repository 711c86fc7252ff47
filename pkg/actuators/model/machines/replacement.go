package machines

import (
	"cmp"

	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// AsReplacement changes the spec for as long as the machine is replacing another. replacement may be nil.
func (d *Description) AsReplacement(replacement *records.Replacement) {
	if replacement == nil || d.Spec == nil {
		return
	}
	spec := *d.Spec
	// No autoscaler has asked for this machine, and one that saw it fail would shrink the set.
	spec.OnStockout = cmp.Or(spec.OnStockout, infrav1.StockoutWait)
	if replacement.Return {
		spec.Fallback, spec.OnStockout = nil, infrav1.StockoutWait
	}
	// A surge machine may turn out not to be needed, and must then be able to go.
	spec.DeletionProtection = spec.DeletionProtection && !replacement.Surge()
	d.Spec = &spec
}
