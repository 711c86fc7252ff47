package emulator_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	compute "google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

func TestFactsHaveTwoAnswers(t *testing.T) {
	addToPool := func(w world) string {
		return w.outcome(w.api.TargetPools.AddInstance(project, region, "api", &compute.TargetPoolsAddInstanceRequest{
			Instances: []*compute.InstanceReference{{Instance: "zones/" + zone + "/instances/a"}}}).Do())
	}
	withPolicies := func(w world, names ...string) string {
		vm := newVM("b")
		for _, name := range names {
			w.ok(w.api.ResourcePolicies.Insert(project, region, &compute.ResourcePolicy{Name: name, DiskConsistencyGroupPolicy: &compute.ResourcePolicyDiskConsistencyGroupPolicy{}}).Do())
			params := vm.Disks[0].InitializeParams
			params.ResourcePolicies = append(params.ResourcePolicies, "regions/"+region+"/resourcePolicies/"+name)
		}
		return w.outcome(w.insert(vm))
	}
	for _, test := range []struct {
		facts emulator.Facts
		probe func(w world) any // runs once VM a exists
		want  string            // by default, then with the fact
	}{
		{emulator.Facts{RequestIDLifetime: time.Minute}, func(w world) any {
			insert := w.api.Instances.Insert(project, zone, newVM("b")).RequestId(requestID(1))
			w.ok(insert.Do())
			time.Sleep(time.Minute)
			return w.outcome(insert.Do())
		}, "[ok 409 alreadyExists]"},
		{emulator.Facts{ListLag: time.Minute}, func(w world) any { return must(w.names(w.api.Instances.List(project, zone))) }, "[[a] []]"},
		{emulator.Facts{ProtectionIsBadRequest: true}, func(w world) any {
			w.ok(w.api.Instances.SetDeletionProtection(project, zone, "a").Do())
			return w.outcome(w.api.Instances.Delete(project, zone, "a").Do())
		}, "[400 invalidResourceUsage 400 badRequest]"},
		{emulator.Facts{RefuseRepeatedPoolAdd: true}, func(w world) any { addToPool(w); return addToPool(w) }, "[ok 400 memberAlreadyExists]"},
		{emulator.Facts{DeletedVMsLeavePools: true}, func(w world) any {
			addToPool(w)
			w.ok(w.api.Instances.Delete(project, zone, "a").Do())
			return len(w.cloud.TargetPools(project)[0].Instances)
		}, "[1 0]"},
		{emulator.Facts{DropRegionalAddressLabels: true}, func(w world) any {
			w.ok(w.api.Addresses.Insert(project, region, &compute.Address{Name: "x", Labels: map[string]string{"k": "v"}}).Do())
			return len(w.cloud.Addresses(project)[0].Labels)
		}, "[1 0]"},
		{emulator.Facts{RefuseDeletingUsedAddresses: true}, func(w world) any {
			w.ok(w.api.Addresses.Insert(project, region, &compute.Address{Name: "x", AddressType: "INTERNAL", Subnetwork: workers, Address: "10.128.0.2"}).Do())
			return w.outcome(w.api.Addresses.Delete(project, region, "x").Do())
		}, "[ok " + blocked + "]"},
		{emulator.Facts{DeletePoliciesInUse: true}, func(w world) any {
			withPolicies(w, "p")
			return w.outcome(w.api.ResourcePolicies.Delete(project, region, "p").Do())
		}, "[" + blocked + " ok]"},
		{emulator.Facts{OnePolicyPerDisk: true}, func(w world) any { return withPolicies(w, "p", "q") }, "[ok 400 invalid]"},
		{emulator.Facts{HubErrorsHaveList: true}, func(w world) any {
			_, body := w.send(http.MethodGet, "/v1/projects/p/locations/global/features/nothing", "")
			return []bool{strings.Contains(body, `"NOT_FOUND"`), strings.Contains(body, `"errors"`)}
		}, "[[true false] [true true]]"},
		{emulator.Facts{AcceptPolicyController: true}, func(w world) any {
			status, _ := w.send(http.MethodPatch, "/v1/projects/p/locations/global/features/configmanagement?updateMask=membershipSpecs",
				`{"membershipSpecs":{"projects/p/locations/global/memberships/m":{"configmanagement":{"policyController":{"enabled":true}}}}}`)
			return status
		}, "[400 200]"},
	} {
		var answers []any
		for _, facts := range []emulator.Facts{{}, test.facts} {
			inWorld(t, emulator.Config{Facts: facts}, func(w world) {
				w.ok(w.insert(newVM("a")))
				answers = append(answers, test.probe(w))
			})
		}
		if got := fmt.Sprint(answers); got != test.want {
			t.Errorf("%+v: got %s, want %s", test.facts, got, test.want)
		}
	}
}
