// Package emulator serves the parts of Compute Engine and GKE Hub that the controllers use.
//
// A Server starts no goroutine and opens no socket. Whatever is due happens when it is next asked
// anything, so it also runs on the virtual clock of testing/synctest. Ids are deterministic.
package emulator

import "time"

// Config describes an emulated cloud. The zero value is a cloud with no latency and no limits.
type Config struct {
	Latencies Latencies
	Limits    Limits
	Facts     Facts
	// Strict stops projects and referenced resources from springing into being. See Server.Add.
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
	Call             time.Duration // before any call is answered
	Insert           time.Duration // the same for instances.insert; Call if zero
	Boot             time.Duration // from an accepted insert or start to RUNNING
	Delete           time.Duration // from an accepted delete or stop to its end
	Operation        time.Duration // every other operation
	PreemptionNotice time.Duration // for which a preempted VM stays RUNNING while its metadata says so
}

// Limits are Google's rate quotas. Zero means no limit.
type Limits struct {
	CallsPerMinute     int // per project and region (global calls have their own), refilled on the clock minute
	OperationsInFlight int // per project, region and method
	FilterUnits        int // per project, region and minute; lists cost one for every 10,000 resources filtered out
}

// Facts picks the other answer to questions that Google's documentation leaves open. A client must
// work with either.
type Facts struct {
	RerunFailedRequests          bool          // a request id whose operation failed runs anew, instead of returning the failure
	RequestIDLifetime            time.Duration // after which a request id is forgotten; zero: with its operation
	ListLag                      time.Duration // for which lists omit a new resource
	RefuseOperationIDFilters     bool          // operations cannot be filtered by clientOperationId or targetId
	PermissionErrorsInOperation  bool          // an insert without permission is accepted, then fails
	InUseErrorsInOperation       bool          // so does the deletion of a resource that is in use
	ProtectionIsBadRequest       bool          // the reason for refusing to delete a protected VM is badRequest
	RefuseRepeatedPoolAdd        bool          // adding a member to a target pool again is an error
	DeletedVMsLeavePools         bool          // target pools forget deleted VMs
	DropRegionalAddressLabels    bool          // a regional address insert ignores labels, as a global one does
	RefuseDeletingUsedAddresses  bool          // an address that is in use cannot be deleted, though Google documents that it can
	DeletePoliciesInUse          bool          // a resource policy that is in use can be deleted
	SubnetworkChangesEndAtOnce   bool          // the first reply to a change of a subnetwork is already DONE
	OnePolicyPerDisk             bool          // a disk takes one resource policy at most
	RemovedMembershipsStayListed bool          // a feature keeps an empty entry for a removed membership
	AcceptPolicyController       bool          // the configmanagement feature still takes a policyController
	HubErrorsHaveList            bool          // GKE Hub's errors carry errors[] beside status
}
