// Package emulator serves the parts of Compute Engine and GKE Hub that the controllers use.
//
// A Server starts no goroutine and opens no socket. Each call first runs the events that are
// due, so a Server also works on the virtual clock of testing/synctest. Ids are deterministic.
package emulator

import "time"

// Config describes an emulated cloud. The zero value is a cloud with no latency and no limits.
type Config struct {
	Latencies Latencies
	Limits    Limits
	Facts     Facts
	// Strict turns off the automatic creation of projects and referenced resources. See Server.Add.
	Strict bool
	// RequireToken refuses calls that carry no valid access token.
	RequireToken bool
	// CheckDiscovery checks each exchange against Google's discovery documents. See Server.Violations
	// and CheckDiscoveryVariable.
	CheckDiscovery bool
	// Decide, if set, may pick a fault for a call that no injected fault matches. It runs on the
	// caller's goroutine and may use the Server. The fault's Match and Times are ignored.
	Decide func(Call) *Fault
}

// Latencies says how long things take.
type Latencies struct {
	Call             time.Duration // Every call is answered after this time.
	Insert           time.Duration // If it is set, it replaces Call for instances.insert.
	Boot             time.Duration // A VM is RUNNING this long after its insert or start was accepted.
	Delete           time.Duration // A delete or stop of a VM takes this long.
	Operation        time.Duration // Every other operation takes this long.
	PreemptionNotice time.Duration // A VM stays RUNNING this long after its metadata server reports the preemption.
}

// Limits are Google's rate quotas. Zero means no limit.
type Limits struct {
	CallsPerMinute     int // It counts per project and region, and resets on the clock minute. Global calls count separately.
	OperationsInFlight int // It counts per project, region and method.
	FilterUnits        int // It counts per project, region and minute. A list costs a unit for every 10,000 resources filtered out.
}

// Facts switch to the other answer to questions that Google's documentation leaves open. A client must
// work with either answer.
type Facts struct {
	RerunFailedRequests          bool          // A request id whose operation failed runs again, instead of returning the failure.
	RequestIDLifetime            time.Duration // A request id is forgotten after this time. Zero means when its operation expires.
	ListLag                      time.Duration // Lists omit a new resource for this time.
	RefuseOperationIDFilters     bool          // Operations cannot be filtered by clientOperationId or targetId.
	PermissionErrorsInOperation  bool          // An insert without permission is accepted, and then fails.
	InUseErrorsInOperation       bool          // The deletion of a resource that is in use is accepted, and then fails.
	ProtectionIsBadRequest       bool          // The deletion of a protected VM is refused with the reason badRequest.
	RefuseRepeatedPoolAdd        bool          // Adding a member to a target pool again is an error.
	DeletedVMsLeavePools         bool          // A deleted VM is removed from its target pools.
	DropRegionalAddressLabels    bool          // A regional address insert ignores labels, as a global one does.
	RefuseDeletingUsedAddresses  bool          // An address that is in use cannot be deleted, though Google documents that it can.
	DeletePoliciesInUse          bool          // A resource policy that is in use can be deleted.
	SubnetworkChangesEndAtOnce   bool          // The first reply to a change of a subnetwork is already DONE.
	OnePolicyPerDisk             bool          // A disk takes one resource policy at most.
	QueuedInsertsEndAtOnce       bool          // A flex-start insert is DONE while its VM is PENDING, and the VM vanishes if time runs out.
	ImplicitExternalIPv6         bool          // An interface in a subnetwork with external IPv6 gets an address without an access config.
	RemovedMembershipsStayListed bool          // A feature keeps an empty entry for a removed membership.
	AcceptPolicyController       bool          // The configmanagement feature still takes a policyController.
	HubErrorsHaveList            bool          // GKE Hub's errors have an errors list in addition to their status.
}
