package live

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"google.golang.org/api/compute/v1"
	gkehub "google.golang.org/api/gkehub/v1beta"
	"google.golang.org/api/googleapi"
)

// flexStartType is the cheapest type that can wait for capacity. It also waits in a project without quota for its GPU.
const flexStartType = "g2-standard-4"

// probes has a question for each field of emulator.Facts. True means that the cloud behaves as the
// emulator does with that field set. The controller is meant to work with either answer.
var probes = map[string]func(scope) bool{
	"RerunFailedRequests": func(s scope) bool {
		clashing := s.newVM("clashing")
		clashing.NetworkInterfaces[0].NetworkIP = s.create(s.newVM("vm")).NetworkInterfaces[0].NetworkIP
		insert := s.insert(clashing).RequestId(uuid.NewString())
		first, err := s.send(insert)
		if !inOperation(err) {
			s.t.Skipf("no answer: taking an address that is in use gave %v, and no failed operation", err)
		}
		second, err := s.send(insert)
		if !inOperation(err) {
			s.t.Fatalf("the repeat gave %v, and no failed operation", err)
		}
		return second.Name != first.Name
	},
	"RequestIDLifetime": func(s scope) bool {
		insert := s.insert(s.newVM("vm")).RequestId(uuid.NewString())
		s.must(s.do(insert))
		time.Sleep(s.requestIDAge)
		return !s.succeeded(s.do(insert), "alreadyExists", "resourceAlreadyExists")
	},
	"ListLag": func(s scope) bool {
		s.create(s.newVM("vm"))
		names, err := listNames(s.api.Instances.List(s.project, s.zone), s.names)
		s.must(err)
		return len(names) == 0
	},
	"RefuseOperationIDFilters": func(s scope) bool {
		op, err := s.send(s.insert(s.newVM("vm")).RequestId(uuid.NewString()))
		s.must(err)
		filters := []string{fmt.Sprintf("clientOperationId = %q", op.ClientOperationId), fmt.Sprintf("targetId = %d", op.TargetId)}
		for _, filter := range filters {
			found, err := s.api.ZoneOperations.List(s.project, s.zone).Filter(filter).Do()
			if !s.succeeded(asFailure(err), "invalid") {
				return true
			}
			if len(found.Items) != 1 || found.Items[0].Name != op.Name {
				s.t.Fatalf("%s is accepted, but finds %d operations and not the insert alone", filter, len(found.Items))
			}
		}
		return false
	},
	"PermissionErrorsInOperation": func(s scope) bool {
		if s.reader == nil {
			s.t.Skip("no answer without GCP_READER_CREDENTIALS")
		}
		err := s.do(s.reader.Instances.Insert(s.project, s.zone, s.newVM("vm")))
		if s.succeeded(err, "forbidden", "permissionsError") {
			s.t.Fatal("the account of GCP_READER_CREDENTIALS can create VMs; it should only read")
		}
		return inOperation(err)
	},
	"InUseErrorsInOperation": func(s scope) bool {
		disk := path.Base(s.create(s.newVM("vm")).Disks[0].Source)
		err := s.do(s.api.Disks.Delete(s.project, s.zone, disk))
		if s.succeeded(err, inUse) {
			s.t.Fatal("a running VM's boot disk was deleted")
		}
		return inOperation(err)
	},
	"ProtectionIsBadRequest": func(s scope) bool {
		vm := s.newVM("vm")
		vm.DeletionProtection = true
		err := s.do(s.api.Instances.Delete(s.project, s.zone, s.create(vm).Name))
		if s.succeeded(err, "invalidResourceUsage", "badRequest") {
			s.t.Fatal("a protected VM was deleted")
		}
		return hasReason(err, "badRequest")
	},
	"RefuseRepeatedPoolAdd": func(s scope) bool {
		return !s.succeeded(s.do(s.joinPool(s.create(s.newVM("vm")))), "memberAlreadyExists")
	},
	"DeletedVMsLeavePools": func(s scope) bool {
		vm := s.create(s.newVM("vm"))
		s.joinPool(vm)
		s.must(s.do(s.api.Instances.Delete(s.project, s.zone, vm.Name)))
		pool, err := s.api.TargetPools.Get(s.project, s.region(), s.names+"pool").Do()
		s.must(err)
		return len(pool.Instances) == 0
	},
	"DropRegionalAddressLabels": func(s scope) bool {
		address, err := s.api.Addresses.Get(s.project, s.region(), s.reserve("")).Do()
		s.must(err)
		return len(address.Labels) == 0
	},
	"RefuseDeletingUsedAddresses": func(s scope) bool {
		return !s.succeeded(s.do(s.api.Addresses.Delete(s.project, s.region(), s.reserveAddressOf(s.create(s.newVM("vm"))))), inUse)
	},
	"DeletePoliciesInUse": func(s scope) bool {
		vm, policy := s.newVM("vm"), s.policy("policy")
		vm.Disks[0].InitializeParams.ResourcePolicies = []string{policy}
		s.create(vm)
		return s.succeeded(s.do(s.api.ResourcePolicies.Delete(s.project, s.region(), path.Base(policy))), inUse)
	},
	"OnePolicyPerDisk": func(s scope) bool {
		vm := s.newVM("vm")
		vm.Disks[0].InitializeParams.ResourcePolicies = []string{s.policy("first"), s.policy("second")}
		return !s.succeeded(s.do(s.insert(vm)), "invalid", "badRequest")
	},
	"QueuedInsertsEndAtOnce": func(s scope) bool {
		vm := s.newVM("vm")
		vm.MachineType = path.Join("zones", s.zone, "machineTypes", flexStartType)
		vm.Params = &compute.InstanceParams{RequestValidForDuration: &compute.Duration{Seconds: 90}}
		vm.Scheduling = &compute.Scheduling{ProvisioningModel: "FLEX_START", OnHostMaintenance: "TERMINATE",
			MaxRunDuration: &compute.Duration{Seconds: 600}, InstanceTerminationAction: "DELETE"}
		op, err := s.insert(vm).Do()
		if err != nil {
			s.t.Skipf("no answer: a flex-start %s is refused: %v", flexStartType, err)
		}
		time.Sleep(30 * time.Second)
		op, err = s.api.ZoneOperations.Get(s.project, s.zone, op.Name).Do()
		s.must(err)
		if vm, err = s.api.Instances.Get(s.project, s.zone, vm.Name).Do(); err != nil || vm.Status != "PENDING" {
			s.t.Skip("no answer: the VM did not have to wait")
		}
		return op.Status == "DONE"
	},
	"ImplicitExternalIPv6": func(s scope) bool {
		subnet := &compute.Subnetwork{Name: s.names + "subnet", IpCidrRange: "10.77.2.0/24", Network: "global/networks/" + s.network(),
			StackType: "IPV4_IPV6", Ipv6AccessType: "EXTERNAL"}
		s.must(s.do(s.api.Subnetworks.Insert(s.project, s.region(), subnet)))
		vm := s.newVM("vm")
		vm.NetworkInterfaces[0] = &compute.NetworkInterface{Subnetwork: s.regional("subnetworks", subnet.Name), StackType: "IPV4_IPV6"}
		return len(s.create(vm).NetworkInterfaces[0].Ipv6AccessConfigs) > 0
	},
	"SubnetworkChangesEndAtOnce": func(s scope) bool {
		name := s.names + "subnet"
		s.must(s.addSubnetwork(name, "10.77.1.0/24"))
		subnet, err := s.api.Subnetworks.Get(s.project, s.region(), name).Do()
		s.must(err)
		op, err := s.send(s.api.Subnetworks.Patch(s.project, s.region(), name,
			&compute.Subnetwork{Fingerprint: subnet.Fingerprint, LogConfig: &compute.SubnetworkLogConfig{Enable: true}}))
		s.must(err)
		return op.Status == "DONE"
	},
	"RemovedMembershipsStayListed": func(s scope) bool {
		s.borrowMembership()
		sync := &gkehub.ConfigManagementConfigSync{SourceFormat: "unstructured"}
		s.must(s.setMembership(&gkehub.ConfigManagementMembershipSpec{ConfigSync: sync}))
		s.must(s.setMembership(nil))
		_, listed := s.membershipEntry()
		return listed
	},
	"AcceptPolicyController": func(s scope) bool {
		s.borrowMembership()
		enabled := &gkehub.ConfigManagementPolicyController{Enabled: true}
		err := s.setMembership(&gkehub.ConfigManagementMembershipSpec{PolicyController: enabled})
		if err != nil && !strings.Contains(strings.ToLower(err.Error()), "policy") {
			s.t.Fatalf("refused for another reason: %v", err)
		}
		return err == nil
	},
	"HubErrorsHaveList": func(s scope) bool {
		_, err := s.hub.Projects.Locations.Features.Get(s.feature(s.names + "absent")).Do()
		var refusal *googleapi.Error
		if !errors.As(err, &refusal) {
			s.t.Fatalf("reading a feature that does not exist gave %v", err)
		}
		return len(refusal.Errors) > 0
	},
}

// assumptions check the behaviour without which the controller does not work.
var assumptions = map[string]func(scope){
	"lists can put the newest first": func(s scope) {
		// Sorting by name, in either direction, gives another order than sorting by age.
		want := []string{s.names + "b", s.names + "c", s.names + "a"}
		for _, name := range slices.Backward(want) {
			s.create(s.newVM(strings.TrimPrefix(name, s.names)))
		}
		const newestFirst = "creationTimestamp desc"
		vms, err := s.api.Instances.List(s.project, s.zone).OrderBy(newestFirst).Do()
		s.must(err)
		operations, err := s.api.ZoneOperations.List(s.project, s.zone).OrderBy(newestFirst).Do()
		s.must(err)
		got := map[string][]string{"instances": nil, "operations": nil}
		for _, vm := range vms.Items {
			got["instances"] = append(got["instances"], vm.Name)
		}
		for _, op := range operations.Items {
			got["operations"] = append(got["operations"], path.Base(op.TargetLink))
		}
		for list, names := range got {
			names = slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(want, name) })
			if !slices.Equal(names, want) {
				s.t.Errorf("%s are in the order %v, want %v", list, names, want)
			}
		}
	},
}

// joinPool makes a target pool with the VM in it, and returns the call that added it.
func (s scope) joinPool(vm *compute.Instance) write {
	s.t.Helper()
	s.must(s.do(s.api.TargetPools.Insert(s.project, s.region(), &compute.TargetPool{Name: s.names + "pool"})))
	add := s.api.TargetPools.AddInstance(s.project, s.region(), s.names+"pool",
		&compute.TargetPoolsAddInstanceRequest{Instances: []*compute.InstanceReference{{Instance: vm.SelfLink}}})
	s.must(s.do(add))
	return add
}

// reserve makes an internal address, and returns its name.
func (s scope) reserve(ip string) string {
	s.t.Helper()
	address := &compute.Address{
		Name: s.names + "address", Address: ip, AddressType: "INTERNAL", Subnetwork: s.regional("subnetworks", s.network()),
		Labels: map[string]string{runLabel: s.run},
	}
	s.must(s.do(s.api.Addresses.Insert(s.project, s.region(), address)))
	return address.Name
}

func (s scope) reserveAddressOf(vm *compute.Instance) string {
	s.t.Helper()
	return s.reserve(vm.NetworkInterfaces[0].NetworkIP)
}

// policy makes a snapshot schedule that is not due for days, and returns its path.
func (s scope) policy(name string) string {
	s.t.Helper()
	day := &compute.ResourcePolicyWeeklyCycleDayOfWeek{
		Day: strings.ToUpper(time.Now().UTC().AddDate(0, 0, 3).Weekday().String()), StartTime: "04:00",
	}
	s.must(s.do(s.api.ResourcePolicies.Insert(s.project, s.region(), &compute.ResourcePolicy{
		Name: s.names + name, SnapshotSchedulePolicy: &compute.ResourcePolicySnapshotSchedulePolicy{
			Schedule: &compute.ResourcePolicySnapshotSchedulePolicySchedule{
				WeeklySchedule: &compute.ResourcePolicyWeeklyCycle{DayOfWeeks: []*compute.ResourcePolicyWeeklyCycleDayOfWeek{day}},
			},
		},
	})))
	return s.regional("resourcePolicies", s.names+name)
}

func (s scope) feature(name string) string {
	return "projects/" + s.project + "/locations/global/features/" + name
}

// borrowMembership takes the spare membership, provided that it has no settings to lose.
func (s scope) borrowMembership() {
	s.t.Helper()
	if s.membership == "" {
		s.t.Skip("no answer without GCP_MEMBERSHIP")
	}
	s.membershipLock.Lock()
	s.t.Cleanup(s.membershipLock.Unlock)
	if entry, _ := s.membershipEntry(); entry.Configmanagement != nil {
		s.t.Fatalf("%s has Config Management settings; GCP_MEMBERSHIP must name a membership without any", s.membership)
	}
	s.t.Cleanup(func() { s.must(s.setMembership(nil)) })
}

func (s scope) membershipEntry() (entry gkehub.MembershipFeatureSpec, listed bool) {
	s.t.Helper()
	feature, err := s.hub.Projects.Locations.Features.Get(s.feature("configmanagement")).Do()
	s.must(err)
	for key, entry := range feature.MembershipSpecs {
		// The key comes back with the project's number.
		if strings.HasSuffix(key, "/locations/"+s.membership) {
			return entry, true
		}
	}
	return entry, false
}

func (s scope) setMembership(spec *gkehub.ConfigManagementMembershipSpec) error {
	op, err := s.hub.Projects.Locations.Features.Patch(s.feature("configmanagement"), &gkehub.Feature{
		MembershipSpecs: map[string]gkehub.MembershipFeatureSpec{
			"projects/" + s.project + "/locations/" + s.membership: {Configmanagement: spec},
		},
	}).UpdateMask("membershipSpecs").Do()
	for start := time.Now(); err == nil && !op.Done; op, err = s.hub.Projects.Locations.Operations.Get(op.Name).Do() {
		time.Sleep(time.Second)
		if time.Since(start) > timeout {
			return fmt.Errorf("%s has not ended", op.Name)
		}
	}
	if err == nil && op.Error != nil {
		return errors.New(op.Error.Message)
	}
	return err
}
