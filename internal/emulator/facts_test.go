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
	addToPool := func(f fixture) string {
		return f.outcome(f.api.TargetPools.AddInstance(project, region, "api", &compute.TargetPoolsAddInstanceRequest{
			Instances: []*compute.InstanceReference{{Instance: "zones/" + zone + "/instances/a"}}}).Do())
	}
	withPolicies := func(f fixture, names ...string) string {
		vm := newVM("b")
		for _, name := range names {
			group := &compute.ResourcePolicyDiskConsistencyGroupPolicy{}
			policy := &compute.ResourcePolicy{Name: name, DiskConsistencyGroupPolicy: group}
			f.ok(f.api.ResourcePolicies.Insert(project, region, policy).Do())
			params := vm.Disks[0].InitializeParams
			params.ResourcePolicies = append(params.ResourcePolicies, "regions/"+region+"/resourcePolicies/"+name)
		}
		return f.outcome(f.insert(vm))
	}
	for _, test := range []struct {
		facts emulator.Facts
		probe func(f fixture) any // It runs once VM a exists.
		want  string              // It has the default answer, and then the answer with the fact.
	}{
		{emulator.Facts{RequestIDLifetime: time.Minute}, func(f fixture) any {
			insert := f.api.Instances.Insert(project, zone, newVM("b")).RequestId(requestID(1))
			f.ok(insert.Do())
			time.Sleep(time.Minute)
			return f.outcome(insert.Do())
		}, "[ok 409 alreadyExists]"},
		{emulator.Facts{ListLag: time.Minute}, func(f fixture) any { return must(f.names(f.api.Instances.List(project, zone))) },
			"[[a] []]"},
		{emulator.Facts{ProtectionIsBadRequest: true}, func(f fixture) any {
			f.ok(f.api.Instances.SetDeletionProtection(project, zone, "a").Do())
			return f.outcome(f.api.Instances.Delete(project, zone, "a").Do())
		}, "[400 invalidResourceUsage 400 badRequest]"},
		{emulator.Facts{RefuseRepeatedPoolAdd: true}, func(f fixture) any {
			addToPool(f)
			return addToPool(f)
		}, "[ok 400 memberAlreadyExists]"},
		{emulator.Facts{DeletedVMsLeavePools: true}, func(f fixture) any {
			addToPool(f)
			f.ok(f.api.Instances.Delete(project, zone, "a").Do())
			return len(f.cloud.TargetPools(project)[0].Instances)
		}, "[1 0]"},
		{emulator.Facts{DropRegionalAddressLabels: true}, func(f fixture) any {
			f.ok(f.api.Addresses.Insert(project, region, &compute.Address{Name: "x", Labels: map[string]string{"k": "v"}}).Do())
			return len(f.cloud.Addresses(project)[0].Labels)
		}, "[1 0]"},
		{emulator.Facts{RefuseDeletingUsedAddresses: true}, func(f fixture) any {
			f.ok(f.api.Addresses.Insert(project, region,
				&compute.Address{Name: "x", AddressType: "INTERNAL", Subnetwork: workers, Address: "10.128.0.2"}).Do())
			return f.outcome(f.api.Addresses.Delete(project, region, "x").Do())
		}, "[ok " + inUse + "]"},
		{emulator.Facts{DeletePoliciesInUse: true}, func(f fixture) any {
			withPolicies(f, "p")
			return f.outcome(f.api.ResourcePolicies.Delete(project, region, "p").Do())
		}, "[" + inUse + " ok]"},
		{emulator.Facts{OnePolicyPerDisk: true}, func(f fixture) any { return withPolicies(f, "p", "q") }, "[ok 400 invalid]"},
		{emulator.Facts{HubErrorsHaveList: true}, func(f fixture) any {
			_, body := f.send(http.MethodGet, "/v1/projects/p/locations/global/features/nothing", "")
			return []bool{strings.Contains(body, `"NOT_FOUND"`), strings.Contains(body, `"errors"`)}
		}, "[[true false] [true true]]"},
		{emulator.Facts{AcceptPolicyController: true}, func(f fixture) any {
			status, _ := f.send(http.MethodPatch, "/v1/projects/p/locations/global/features/configmanagement?updateMask=membershipSpecs",
				`{"membershipSpecs":{"projects/p/locations/global/memberships/m":
					{"configmanagement":{"policyController":{"enabled":true}}}}}`)
			return status
		}, "[400 200]"},
	} {
		var answers []any
		for _, facts := range []emulator.Facts{{}, test.facts} {
			withFixture(t, emulator.Config{Facts: facts}, func(f fixture) {
				f.ok(f.insert(newVM("a")))
				answers = append(answers, test.probe(f))
			})
		}
		if got := fmt.Sprint(answers); got != test.want {
			t.Errorf("%+v: got %s, want %s", test.facts, got, test.want)
		}
	}
}
