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
	type write func(w world, id string) (*compute.Operation, error)
	const emptyLabels = "42WmSpB8rSM="
	for path, kind := range map[string]struct {
		create func(w world) (uint64, error)
		writes []write // The last one deletes.
	}{
		"regions/" + region + "/addresses/x": {
			func(w world) (uint64, error) {
				return w.cloud.CreateForeignAddress(project, region, &compute.Address{Name: "x"})
			},
			[]write{
				func(w world, id string) (*compute.Operation, error) {
					return w.api.Addresses.SetLabels(project, region, id, &compute.RegionSetLabelsRequest{LabelFingerprint: emptyLabels}).Do()
				},
				func(w world, id string) (*compute.Operation, error) {
					return w.api.Addresses.Delete(project, region, id).Do()
				},
			},
		},
		"global/addresses/x": {
			func(w world) (uint64, error) {
				return w.cloud.CreateForeignAddress(project, "", &compute.Address{Name: "x"})
			},
			[]write{
				func(w world, id string) (*compute.Operation, error) {
					return w.api.GlobalAddresses.SetLabels(project, id, &compute.GlobalSetLabelsRequest{LabelFingerprint: emptyLabels}).Do()
				},
				func(w world, id string) (*compute.Operation, error) {
					return w.api.GlobalAddresses.Delete(project, id).Do()
				},
			},
		},
		"regions/" + region + "/subnetworks/x": {
			func(w world) (uint64, error) {
				subnet := &compute.Subnetwork{Name: "x", Network: "global/networks/main", IpCidrRange: "10.0.0.0/24"}
				return w.cloud.CreateForeignSubnetwork(project, region, subnet)
			},
			[]write{
				func(w world, id string) (*compute.Operation, error) {
					patch := &compute.Subnetwork{Fingerprint: w.subnetwork("x").Fingerprint, EnableFlowLogs: true}
					return w.api.Subnetworks.Patch(project, region, id, patch).Do()
				},
				func(w world, id string) (*compute.Operation, error) {
					wider := &compute.SubnetworksExpandIpCidrRangeRequest{IpCidrRange: "10.0.0.0/23"}
					return w.api.Subnetworks.ExpandIpCidrRange(project, region, id, wider).Do()
				},
				func(w world, id string) (*compute.Operation, error) {
					access := &compute.SubnetworksSetPrivateIpGoogleAccessRequest{PrivateIpGoogleAccess: true}
					return w.api.Subnetworks.SetPrivateIpGoogleAccess(project, region, id, access).Do()
				},
				func(w world, id string) (*compute.Operation, error) {
					return w.api.Subnetworks.Delete(project, region, id).Do()
				},
			},
		},
		"regions/" + region + "/resourcePolicies/x": {
			func(w world) (uint64, error) {
				return w.cloud.CreateForeignPolicy(project, region, dailyPolicy("x", ""))
			},
			[]write{
				func(w world, id string) (*compute.Operation, error) {
					return w.api.ResourcePolicies.Patch(project, region, id, dailyPolicy("x", "new")).Do()
				},
				func(w world, id string) (*compute.Operation, error) {
					return w.api.ResourcePolicies.Delete(project, region, id).Do()
				},
			},
		},
	} {
		inWorld(t, emulator.Config{}, func(w world) {
			id := fmt.Sprint(must(kind.create(w)))
			for _, write := range kind.writes {
				w.equal(path+": get", w.statusOf(path[:len(path)-1]+id), 200)
				w.cloud.Inject(emulator.Fault{Match: emulator.Match{Name: "x"}, Effect: emulator.FailOperation, Times: 1})
				w.equal(path+": a fault matches by name", w.outcome(write(w, id)), "BACKEND_ERROR")
				w.ok(write(w, id))
			}
			must(kind.create(w))
			for _, write := range kind.writes {
				w.equal(path+": the old id", w.outcome(write(w, id)), "404 notFound")
			}
			w.equal(path+": somebody else deletes it", w.cloud.DeleteResource("projects/"+project+"/"+path), nil)
			w.equal(path+": afterwards", w.statusOf(path), 404)
		})
	}
}

// statusOf reads a path below the project.
func (w world) statusOf(path string) int {
	status, _ := w.send(http.MethodGet, "/compute/v1/projects/"+project+"/"+path, "")
	return status
}

func TestOnlyAPolicyChangesItsDescription(t *testing.T) {
	inWorld(t, emulator.Config{}, func(w world) {
		w.equal("insert", w.insertSubnetwork("s", "10.0.0.0/24", func(s *compute.Subnetwork) { s.Description = "old" }), "ok")
		w.equal("new description", w.patchSubnetwork("s", compute.Subnetwork{Description: "new"}), "400 invalid")
		w.equal("same description", w.patchSubnetwork("s", compute.Subnetwork{Description: "old", EnableFlowLogs: true}), "ok")
		w.ok(w.api.ResourcePolicies.Insert(project, region, dailyPolicy("p", "old")).Do())
		w.ok(w.api.ResourcePolicies.Patch(project, region, "p", &compute.ResourcePolicy{Description: "new"}).Do())
		w.equal("policy", w.cloud.ResourcePolicies(project)[0].Description, "new")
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
		inWorld(t, emulator.Config{}, func(w world) {
			insert := w.api.Addresses.Insert(project, region, &compute.Address{Name: "a"}).RequestId(requestID(1))
			w.ok(insert.Do())
			w.ok(w.api.Addresses.Insert(project, region, &compute.Address{Name: "b"}).RequestId(requestID(2)).Do())
			test.forget(w.cloud.Server, "another-project")
			w.equal(name+": repeat after another project forgot", reasonOf(insert.Do()), "ok")

			test.forget(w.cloud.Server, project)
			w.equal(name+": repeat", reasonOf(insert.Do()), test.repeat)
			for _, filter := range []string{fmt.Sprintf("clientOperationId = %q", requestID(1)), "targetLink eq .*/addresses/a"} {
				w.equal(name+": "+filter, len(must(w.api.RegionOperations.List(project, region).Filter(filter).Do()).Items), test.listed)
			}
		})
	}
}

func TestCreator(t *testing.T) {
	w := onLoopback(t, emulator.Config{})
	key := option.WithAuthCredentialsJSON(option.ServiceAccount, w.cloud.Key(project))
	w.api = must(compute.NewService(t.Context(), option.WithEndpoint(w.cloud.ComputeEndpoint()), key))
	ours := must(w.api.Addresses.Insert(project, region, &compute.Address{Name: "ours"}).RequestId(requestID(1)).Do())
	w.ok(w.api.Addresses.Delete(project, region, "ours").RequestId(requestID(2)).Do())
	insert, found := w.cloud.Creator(ours.TargetId)
	w.equal("ours", []any{found, insert.RequestID, insert.Caller}, []any{true, requestID(1), emulator.ServiceAccountEmail(project, "controller")})

	calls := w.cloud.Calls("").Total()
	theirs := must(w.cloud.CreateForeignAddress(project, region, &compute.Address{Name: "theirs"}))
	w.equal("calls and writes", []int{w.cloud.Calls("").Total(), len(w.cloud.Writes(""))}, []int{calls, 2})
	w.equal("status", w.cloud.Addresses(project)[0].Status, "RESERVED")
	w.equal("a taken name", reasonOfForeign(w.cloud.CreateForeignAddress(project, region, &compute.Address{Name: "theirs"})), "alreadyExists")
	w.equal("an unknown region", reasonOfForeign(w.cloud.CreateForeignAddress(project, "moon", &compute.Address{Name: "a"})), "invalid")
	w.equal("a global subnetwork", reasonOfForeign(w.cloud.CreateForeignSubnetwork(project, "", &compute.Subnetwork{})), "notImplemented")
	operations := must(w.api.RegionOperations.List(project, region).Filter("targetLink eq .*/addresses/theirs").Do()).Items
	w.equal("their operation", []any{operations[0].TargetId, operations[0].User}, []any{theirs, emulator.ForeignUser})

	w.ok(w.api.Addresses.Delete(project, region, "theirs").Do())
	_, found = w.cloud.Creator(theirs)
	w.equal("theirs", found, false)
}

func reasonOfForeign(_ uint64, err error) string {
	if refused, ok := errors.AsType[*emulator.Error](err); ok {
		return refused.Reason
	}
	return fmt.Sprint(err)
}

func TestInstanceGroupsAreFoundByNameOnly(t *testing.T) {
	inWorld(t, emulator.Config{}, func(w world) {
		op := must(w.api.InstanceGroups.Insert(project, zone, &compute.InstanceGroup{Name: "g"}).Do())
		w.equal("by name", reasonOf(w.api.InstanceGroups.Get(project, zone, "g").Do()), "ok")
		w.equal("by id", reasonOf(w.api.InstanceGroups.Get(project, zone, fmt.Sprint(op.TargetId)).Do()), "404 notFound")
	})
}
