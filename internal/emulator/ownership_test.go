package emulator_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	compute "google.golang.org/api/compute/v1"
	"google.golang.org/api/option"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

func dailyPolicy(name, description string) *compute.ResourcePolicy {
	daily := &compute.ResourcePolicyDailyCycle{DaysInCycle: 1, StartTime: "04:00"}
	return &compute.ResourcePolicy{
		Name: name, Description: description,
		SnapshotSchedulePolicy: &compute.ResourcePolicySnapshotSchedulePolicy{
			Schedule: &compute.ResourcePolicySnapshotSchedulePolicySchedule{DailySchedule: daily},
		},
	}
}

// Each write by id reaches its resource, and no longer reaches anything once another resource has taken the name.
func TestWritesByID(t *testing.T) {
	type write func(f fixture, id string) (*compute.Operation, error)
	const emptyLabels = "42WmSpB8rSM="
	for path, kind := range map[string]struct {
		create func(f fixture) (uint64, error)
		writes []write // The last one deletes.
	}{
		"regions/" + region + "/addresses/x": {
			func(f fixture) (uint64, error) {
				return f.cloud.CreateForeignAddress(project, region, &compute.Address{Name: "x"})
			},
			[]write{
				func(f fixture, id string) (*compute.Operation, error) {
					labels := &compute.RegionSetLabelsRequest{LabelFingerprint: emptyLabels}
					return f.api.Addresses.SetLabels(project, region, id, labels).Do()
				},
				func(f fixture, id string) (*compute.Operation, error) {
					return f.api.Addresses.Delete(project, region, id).Do()
				},
			},
		},
		"global/addresses/x": {
			func(f fixture) (uint64, error) {
				return f.cloud.CreateForeignAddress(project, "", &compute.Address{Name: "x"})
			},
			[]write{
				func(f fixture, id string) (*compute.Operation, error) {
					labels := &compute.GlobalSetLabelsRequest{LabelFingerprint: emptyLabels}
					return f.api.GlobalAddresses.SetLabels(project, id, labels).Do()
				},
				func(f fixture, id string) (*compute.Operation, error) {
					return f.api.GlobalAddresses.Delete(project, id).Do()
				},
			},
		},
		"regions/" + region + "/subnetworks/x": {
			func(f fixture) (uint64, error) {
				subnet := &compute.Subnetwork{Name: "x", Network: "global/networks/main", IpCidrRange: "10.0.0.0/24"}
				return f.cloud.CreateForeignSubnetwork(project, region, subnet)
			},
			[]write{
				func(f fixture, id string) (*compute.Operation, error) {
					patch := &compute.Subnetwork{Fingerprint: f.subnetwork("x").Fingerprint, EnableFlowLogs: true}
					return f.api.Subnetworks.Patch(project, region, id, patch).Do()
				},
				func(f fixture, id string) (*compute.Operation, error) {
					return f.expandSubnetwork(id, "10.0.0.0/23")
				},
				func(f fixture, id string) (*compute.Operation, error) {
					access := &compute.SubnetworksSetPrivateIpGoogleAccessRequest{PrivateIpGoogleAccess: true}
					return f.api.Subnetworks.SetPrivateIpGoogleAccess(project, region, id, access).Do()
				},
				func(f fixture, id string) (*compute.Operation, error) {
					return f.api.Subnetworks.Delete(project, region, id).Do()
				},
			},
		},
		"regions/" + region + "/resourcePolicies/x": {
			func(f fixture) (uint64, error) {
				return f.cloud.CreateForeignPolicy(project, region, dailyPolicy("x", ""))
			},
			[]write{
				func(f fixture, id string) (*compute.Operation, error) {
					return f.api.ResourcePolicies.Patch(project, region, id, dailyPolicy("x", "new")).Do()
				},
				func(f fixture, id string) (*compute.Operation, error) {
					return f.api.ResourcePolicies.Delete(project, region, id).Do()
				},
			},
		},
	} {
		withFixture(t, emulator.Config{}, func(f fixture) {
			id := fmt.Sprint(must(kind.create(f)))
			for _, write := range kind.writes {
				f.equal(path+": get", f.statusOf(path[:len(path)-1]+id), 200)
				f.cloud.Inject(emulator.Fault{Match: emulator.Match{Name: "x"}, Effect: emulator.FailOperation, Times: 1})
				f.equal(path+": a fault matches by name", f.outcome(write(f, id)), "BACKEND_ERROR")
				f.ok(write(f, id))
			}
			must(kind.create(f))
			for _, write := range kind.writes {
				f.equal(path+": the old id", f.outcome(write(f, id)), "404 notFound")
			}
			f.equal(path+": somebody else deletes it", f.cloud.DeleteResource("projects/"+project+"/"+path), nil)
			f.equal(path+": afterwards", f.statusOf(path), 404)
		})
	}
}

// statusOf reads a path below the project.
func (f fixture) statusOf(path string) int {
	status, _ := f.send(http.MethodGet, "/compute/v1/projects/"+project+"/"+path, "")
	return status
}

func TestOnlyAPolicyChangesItsDescription(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.equal("insert", f.insertSubnetwork("s", "10.0.0.0/24", func(s *compute.Subnetwork) { s.Description = "old" }), "ok")
		f.equal("new description", f.patchSubnetwork("s", compute.Subnetwork{Description: "new"}), "400 invalid")
		f.equal("same description", f.patchSubnetwork("s", compute.Subnetwork{Description: "old", EnableFlowLogs: true}), "ok")
		f.ok(f.api.ResourcePolicies.Insert(project, region, dailyPolicy("p", "old")).Do())
		f.ok(f.api.ResourcePolicies.Patch(project, region, "p", &compute.ResourcePolicy{Description: "new"}).Do())
		f.equal("policy", f.cloud.ResourcePolicies(project)[0].Description, "new")
	})
}

func TestForgettingRequestIDsAndOperations(t *testing.T) {
	for name, test := range map[string]struct {
		forget func(*emulator.Server, string)
		repeat string
		listed int
	}{
		"nothing":     {func(*emulator.Server, string) {}, "ok", 1},
		"request ids": {(*emulator.Server).ForgetRequestIDs, "409 alreadyExists", 1},
		"operations":  {(*emulator.Server).ForgetOperations, "ok", 0},
		"both":        {(*emulator.Server).ExpireOperations, "409 alreadyExists", 0},
	} {
		withFixture(t, emulator.Config{}, func(f fixture) {
			insert := f.api.Addresses.Insert(project, region, &compute.Address{Name: "a"}).RequestId(requestID(1))
			f.ok(insert.Do())
			f.ok(f.api.Addresses.Insert(project, region, &compute.Address{Name: "b"}).RequestId(requestID(2)).Do())
			test.forget(f.cloud.Server, "another-project")
			f.equal(name+": repeat after another project forgot", reasonOf(insert.Do()), "ok")

			test.forget(f.cloud.Server, project)
			f.equal(name+": repeat", reasonOf(insert.Do()), test.repeat)
			for _, filter := range []string{fmt.Sprintf("clientOperationId = %q", requestID(1)), "targetLink eq .*/addresses/a"} {
				f.equal(name+": "+filter, len(must(f.api.RegionOperations.List(project, region).Filter(filter).Do()).Items), test.listed)
			}
		})
	}
}

func TestCreator(t *testing.T) {
	f := onLoopback(t, emulator.Config{})
	key := option.WithAuthCredentialsJSON(option.ServiceAccount, f.cloud.Key(project))
	f.api = must(compute.NewService(t.Context(), option.WithEndpoint(f.cloud.ComputeEndpoint()), key))
	ours := must(f.api.Addresses.Insert(project, region, &compute.Address{Name: "ours"}).RequestId(requestID(1)).Do())
	f.ok(f.api.Addresses.Delete(project, region, "ours").RequestId(requestID(2)).Do())
	insert, found := f.cloud.Creator(ours.TargetId)
	f.equal("ours", []any{found, insert.RequestID, insert.Caller},
		[]any{true, requestID(1), emulator.ServiceAccountEmail(project, "controller")})

	calls := f.cloud.Calls("").Total()
	theirs := must(f.cloud.CreateForeignAddress(project, region, &compute.Address{Name: "theirs"}))
	f.equal("calls and writes", []int{f.cloud.Calls("").Total(), len(f.cloud.Writes(""))}, []int{calls, 2})
	f.equal("status", f.cloud.Addresses(project)[0].Status, "RESERVED")
	f.equal("a taken name", reasonOfForeign(f.cloud.CreateForeignAddress(project, region, &compute.Address{Name: "theirs"})),
		"alreadyExists")
	f.equal("an unknown region", reasonOfForeign(f.cloud.CreateForeignAddress(project, "moon", &compute.Address{Name: "a"})), "invalid")
	f.equal("a global subnetwork", reasonOfForeign(f.cloud.CreateForeignSubnetwork(project, "", &compute.Subnetwork{})), "notImplemented")
	operations := must(f.api.RegionOperations.List(project, region).Filter("targetLink eq .*/addresses/theirs").Do()).Items
	f.equal("their operation", []any{operations[0].TargetId, operations[0].User}, []any{theirs, emulator.ForeignUser})

	f.ok(f.api.Addresses.Delete(project, region, "theirs").Do())
	_, found = f.cloud.Creator(theirs)
	f.equal("theirs", found, false)
}

func reasonOfForeign(_ uint64, err error) string {
	if refused, ok := errors.AsType[*emulator.Error](err); ok {
		return refused.Reason
	}
	return fmt.Sprint(err)
}

func TestInstanceGroupsAreFoundByNameOnly(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		op := must(f.api.InstanceGroups.Insert(project, zone, &compute.InstanceGroup{Name: "g"}).Do())
		f.equal("by name", reasonOf(f.api.InstanceGroups.Get(project, zone, "g").Do()), "ok")
		f.equal("by id", reasonOf(f.api.InstanceGroups.Get(project, zone, fmt.Sprint(op.TargetId)).Do()), "404 notFound")
	})
}
