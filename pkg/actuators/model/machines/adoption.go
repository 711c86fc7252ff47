package machines

import (
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// Conflict reports a VM that has a machine's name, but is not that machine's.
func Conflict(where names.Instance, why string) *condition.Problem {
	return condition.Problemf(condition.ReasonInstanceConflict,
		"VM %s exists, but %s, so it is left alone. Delete that VM, or give the Machine another name.", where, why)
}

// CheckAdoption returns nil if the labels of a VM allow the machine to take it over, although its record does not
// prove the VM to be its own. The caller must also make sure that no other machine has the VM's providerID.
func (d *Description) CheckAdoption(where names.Instance, labels map[string]string) *condition.Problem {
	own, hasOwn := d.OwnProviderID()
	named := hasOwn && own == where
	hasToken := labels[records.OwnerLabel] != ""
	inCluster := labels[records.ClusterLabel(d.ClusterID)] == "owned"
	switch {
	case hasToken && (named || inCluster):
		return condition.Problemf(condition.ReasonInstanceConflict,
			"VM %s has a label %s that matches no record on this Machine, so it is left alone. "+
				"If it is this Machine's VM, remove that label from it, and it is adopted. "+
				"Otherwise delete it, or give the Machine another name.", where, records.OwnerLabel)
	case hasToken:
		return Conflict(where, "its label "+records.OwnerLabel+" shows that it was made for another Machine")
	case !named && !inCluster:
		return Conflict(where, "it lacks this cluster's label "+records.ClusterLabel(d.ClusterID))
	}
	return nil
}
