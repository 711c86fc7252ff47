package companions_test

import "testing"

func TestACompactPlacementGetsTheOnlyMaintenancePolicyThatItAllows(t *testing.T) {
	p := newProject(t)
	p.ready(policyKind, "close", "region: us-central1, groupPlacementPolicy: {collocation: COLLOCATED, maxDistance: 2}")
	p.Run(p.machine("near", "nodes", "resource-policies=close"))
	if policy := p.VM("near").Scheduling.OnHostMaintenance; policy != "TERMINATE" {
		t.Errorf("onHostMaintenance is %s", policy)
	}
}
