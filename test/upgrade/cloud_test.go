//go:build upgrade

package upgrade

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
)

// resources returns the numeric id of each resource in the project, by collection and name.
// A feature's entry for a membership has no id, so its settings stand in for one.
func (p *project) resources() map[string]string {
	found := map[string]string{}
	add := func(collection, name string, id uint64) { found[collection+"/"+name] = strconv.FormatUint(id, 10) }
	for _, vm := range p.Cloud.Instances(p.ID) {
		add("instances", vm.Name, vm.Id)
	}
	for _, disk := range p.Cloud.Disks(p.ID) {
		add("disks", disk.Name, disk.Id)
	}
	for _, address := range p.Cloud.Addresses(p.ID) {
		add("addresses", address.Name, address.Id)
	}
	for _, subnetwork := range p.Cloud.Subnetworks(p.ID) {
		add("subnetworks", subnetwork.Name, subnetwork.Id)
	}
	for _, policy := range p.Cloud.ResourcePolicies(p.ID) {
		add("resourcePolicies", policy.Name, policy.Id)
	}
	for membership, entry := range p.Cloud.Memberships(p.ID, "configmanagement") {
		settings, err := json.Marshal(entry)
		p.Must(err)
		found["memberships/"+path.Base(membership)] = string(settings)
	}
	return found
}

// writesSince returns the method and target of each write after the first count, sorted.
func (p *project) writesSince(count int) (writes []string) {
	for _, write := range p.Cloud.Writes(p.ID)[count:] {
		writes = append(writes, write.Method+" "+write.Name)
	}
	slices.Sort(writes)
	return writes
}

// runningOperations counts Compute Engine's operations that have not ended.
func (p *project) runningOperations() (count int) {
	for _, operation := range p.Cloud.Operations(p.ID) {
		if operation.Status != "DONE" {
			count++
		}
	}
	return count
}

func (p *project) awaitOperations() {
	p.T.Helper()
	p.Eventually("all operations to end", func() error {
		if count := p.runningOperations(); count > 0 {
			return fmt.Errorf("%d are running", count)
		}
		return nil
	})
}
