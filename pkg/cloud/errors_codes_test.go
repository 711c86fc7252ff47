package cloud_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// googleErrors has each code as an operation spells it. An empty message stands for one that does not matter.
var googleErrors = []struct {
	status        int
	code, message string
	want          cloud.ErrorClass
}{
	// Compute Engine's catalogue of errors, and its pages on quotas and troubleshooting.
	{403, "PERMISSIONS_ERROR", "", "Denied"},
	{400, "INVALID_FIELD_VALUE", "", "Invalid"},
	{400, "FIELD_SIZE_TOO_LARGE", "", "Invalid"},
	{400, "MISSING_REQUIRED_FIELD", "", "Invalid"},
	{404, "PROJECT_NOT_FOUND", "", "NotFound"},
	{404, "NETWORK_NOT_FOUND", "", "NotFound"},
	{500, "SERVICE_UNAVAILABLE_FOR_LOCATION", "", "Transient"},
	{403, "REGION_QUOTA_EXCEEDED", "", "Quota"},
	{403, "QUOTA_EXCEEDED", "", "Quota"},
	{429, "QUOTA_EXCEEDED", "", "Quota"},
	{403, "RATE_LIMIT_EXCEEDED", "", "Throttled"},
	{403, "CONCURRENT_OPERATIONS_QUOTA_EXCEEDED", "", "Throttled"},
	{503, "ZONE_RESOURCE_POOL_EXHAUSTED", "", "Capacity"},
	{503, "ZONE_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS", "", "Capacity"},
	{503, "INSUFFICIENT_CAPACITY", "", "Capacity"},

	// What the cluster autoscaler tells apart.
	{503, "RESOURCE_POOL_EXHAUSTED", "", "Capacity"},
	{400, "IP_SPACE_EXHAUSTED", "", "Capacity"},
	{400, "IP_SPACE_EXHAUSTED_WITH_DETAILS", "", "Capacity"},
	{403, "QUOTA", "", "Quota"},
	{412, "CONDITION_NOT_MET", "Constraint constraints/compute.vmExternalIpAccess violated for project 1.", "Invalid"},
	{412, "CONDITION_NOT_MET", "Specified reservation 'r' does not have available resources for the request.", "Capacity"},
	{412, "CONDITION_NOT_MET", "No available resources in specified reservations 'r'", "Capacity"},
	{412, "CONDITION_NOT_MET", "Its status is CREATING, and it requires reservation to be in READY state.", "Capacity"},
	{412, "CONDITION_NOT_MET", "All automatic reservations in your project, or shared with your project, are fully consumed.", "Capacity"},
	{412, "CONDITION_NOT_MET", "Zone does not currently have sufficient capacity for the requested resources", "Capacity"},
	{412, "CONDITION_NOT_MET", "Specified reservation 'r' does not exist.", "NotFound"},
	{412, "CONDITION_NOT_MET", "Specified reservations [r] do not exist.", "NotFound"},
	{412, "CONDITION_NOT_MET", "Could not find the given reservation with the following name: r", "NotFound"},
	{412, "CONDITION_NOT_MET", "There is no automatic reservation matching the instance in your project.", "NotFound"},
	{412, "CONDITION_NOT_MET", "Incompatible AggregateReservation VMFamily", "Invalid"},
	{412, "CONDITION_NOT_MET", "It must use ReservationAffinity of SPECIFIC_RESERVATION", "Invalid"},
	{412, "CONDITION_NOT_MET", "The reservation must exist in the same project as the instance.", "Invalid"},
	{412, "CONDITION_NOT_MET", "It is only compatible with Aggregate Reservations", "Invalid"},
	{412, "CONDITION_NOT_MET", "Please target a reservation with workload_type = BATCH", "Invalid"},
	{412, "CONDITION_NOT_MET", "AggregateReservation VMFamily: should be a X VM Family for instance with y machine type", "Invalid"},
	{412, "CONDITION_NOT_MET", "VM Family: X is not supported for aggregate reservations.", "Invalid"},
	{412, "CONDITION_NOT_MET", "Reservation r is incorrect for the requested resources", "Invalid"},
	{412, "CONDITION_NOT_MET", "Unsupported TPU configuration", "Invalid"},

	// The reasons that all of Google's APIs share.
	{403, "SERVICE_DISABLED", "", "Denied"},
	{403, "ACCESS_NOT_CONFIGURED", "", "Denied"},
	{403, "BILLING_DISABLED", "", "Denied"},
	{403, "USER_PROJECT_DENIED", "", "Denied"},
	{403, "CONSUMER_SUSPENDED", "", "Denied"},
	{403, "CONSUMER_INVALID", "", "Denied"},
	{403, "SECURITY_POLICY_VIOLATED", "", "Denied"},
	{403, "ACCESS_TOKEN_SCOPE_INSUFFICIENT", "", "Denied"},
	{403, "IAM_PERMISSION_DENIED", "", "Denied"},
	{403, "LOCATION_POLICY_VIOLATED", "", "Denied"},
	{403, "RESOURCE_USAGE_RESTRICTION_VIOLATED", "", "Denied"},
	{403, "ORG_RESTRICTION_VIOLATION", "", "Denied"},
	{401, "ACCESS_TOKEN_EXPIRED", "", "Denied"},
	{401, "REQUIRED", "Login Required.", "Denied"},
	{400, "RESOURCE_PROJECT_INVALID", "", "Invalid"},
	{429, "RESOURCE_QUOTA_EXCEEDED", "", "Quota"},
	{429, "RESOURCE_EXHAUSTED", "", "Throttled"},
	{400, "INVALID_ARGUMENT", "", "Invalid"},
	{400, "FAILED_PRECONDITION", "", "Stale"},
	{409, "ABORTED", "", "Busy"},
	{499, "CANCELLED", "", "Transient"},
	{504, "DEADLINE_EXCEEDED", "", "Transient"},

	// What other clients and their users have met.
	{404, "RESOURCE_NOT_FOUND", "", "NotFound"},
	{400, "EXTERNAL_RESOURCE_NOT_FOUND", "", "NotFound"},
	{400, "MEMBER_NOT_FOUND", "", "NotFound"},
	{409, "RESOURCE_ALREADY_EXISTS", "", "AlreadyExists"},
	{400, "MEMBER_ALREADY_EXISTS", "", "AlreadyExists"},
	{400, "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE", "", "InUse"},
	{400, "IP_IN_USE_BY_ANOTHER_RESOURCE", "", "InUse"},
	{400, "RESOURCE_NOT_READY", "", "Busy"},
	{409, "OPERATION_CANCELED_BY_USER", "", "Busy"},
	{403, "RESOURCE_OPERATION_RATE_EXCEEDED", "", "Throttled"},
	{403, "QUOTA_EXCEEDED", "Quota exceeded for quota metric 'Queries' and limit 'Queries per minute'", "Throttled"},
	{413, "LIMIT_EXCEEDED", "", "Quota"},
	{503, "REGION_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS", "", "Capacity"},
	{503, "REGION_INSUFFICIENT_CAPACITY", "", "Capacity"},
	{503, "POOL_CAPACITY_INSUFFICIENT", "", "Capacity"},
	{429, "POOL_CAPACITY_INSUFFICIENT", "", "Capacity"},
	{400, "PLACEMENT_POLICY_MACHINE_TYPE_UNSUPPORTED", "", "Invalid"},
	{400, "PREEMPTED", "", "Capacity"},
	{500, "INTERNAL_ERROR", "", "Transient"},
	{503, "BACKEND_ERROR", "", "Transient"},
	{403, "FORBIDDEN", "", "Denied"},
	{403, "INSUFFICIENT_PERMISSIONS", "", "Denied"},
	{403, "INACTIVE_BILLING_STATE", "", "Denied"},
	{400, "SERVICE_ACCOUNT_ACCESS_DENIED", "", "Denied"},
	{400, "KMS_PERMISSION_DENIED", "", "Denied"},
	{400, "SERVICE_ACCOUNT_SCOPE_INVALID", "", "Invalid"},
	{400, "INVALID_USAGE", "", "Invalid"},
	{400, "WRONG_SUBNETWORK", "", "Invalid"},
	{400, "INSTANCE_IN_MULTIPLE_LOAD_BALANCED_IGS", "", "Invalid"},

	// One code has several meanings.
	{400, "UNSUPPORTED_OPERATION", "", "Invalid"},
	{400, "UNSUPPORTED_OPERATION", "Instance failed to start due to preemption.", "Capacity"},
	{412, "CONDITION_NOT_MET", "Labels fingerprint either invalid or resource labels have changed", "Stale"},
	{412, "CONDITION_NOT_MET", "Service account a@b needs to have [compute.instances.start] permissions applied", "Denied"},
	{400, "BAD_REQUEST", "Resource cannot be deleted if it's protected against deletion.", "Protected"},
	{400, "BAD_REQUEST", "The user does not have access to service account 'a@b'.", "Denied"},
	{400, "INVALID", "The referenced subnetwork resource cannot be found.", "NotFound"},
	{400, "INVALID", "Specified external IP address not found.", "NotFound"},
	{400, "INVALID", "External IP address is already in-use.", "InUse"},
	{400, "INVALID", "Machine type with name 'x' does not exist in zone 'z'.", "Invalid"},
	{400, "INVALID", "Cloud KMS error when using key k: k is not enabled, current state is: DISABLED.", "Denied"},
	{400, "INVALID", "Cloud KMS error when using key k: CryptoKey k not found.", "NotFound"},
	{400, "INVALID", "The resource 'i' is not ready", "Busy"},
	{400, "INVALID", "Invalid value for field 'resource.metadata.items[0].value': 'echo disk is not ready'.", "Invalid"},

	// A code that nobody has seen goes by its shape, and then by its status. A 5xx never fails a Machine.
	{400, "WIDGET_QUOTA_REACHED", "", "Quota"},
	{400, "WIDGET_NOT_FOUND", "", "NotFound"},
	{400, "WIDGET_NOT_READY", "", "Busy"},
	{400, "WIDGET_UPDATE_IN_PROGRESS", "", "Busy"},
	{400, "SOMETHING_NEW", "", "Invalid"},
	{400, "SOMETHING_NEW", "Please try again later.", "Busy"},
	{400, "SOMETHING_NEW", "Required 'compute.widgets.use' permission for 'w'", "Denied"},
	{400, "SOMETHING_NEW", "Quota 'WIDGETS' exceeded.", "Quota"},
	{400, "SOMETHING_NEW", "The resource 'w' was not found", "NotFound"},
	{429, "SOMETHING_NEW", "The zone 'z' does not have enough resources available to fulfill the request.", "Capacity"},
	{400, "WIDGET_NOT_SUPPORTED_IF_DISABLED", "", "Invalid"},
	{401, "SOMETHING_NEW", "", "Denied"},
	{403, "SOMETHING_NEW", "", "Denied"},
	{404, "SOMETHING_NEW", "", "NotFound"},
	{408, "SOMETHING_NEW", "", "Transient"},
	{409, "SOMETHING_NEW", "", "Busy"},
	{412, "SOMETHING_NEW", "", "Stale"},
	{429, "SOMETHING_NEW", "", "Throttled"},
	{500, "SOMETHING_NEW", "", "Transient"},
	{500, "INVALID_WIDGET", "", "Transient"},
	{503, "WIDGET_NOT_FOUND", "", "Transient"},
}

func camelCase(code string) string {
	words := strings.Split(strings.ToLower(code), "_")
	for i := 1; i < len(words); i++ {
		words[i] = strings.ToUpper(words[i][:1]) + words[i][1:]
	}
	return strings.Join(words, "")
}

func TestEachErrorOfGooglesHasItsClassOnEitherRoute(t *testing.T) {
	withRig(t, emulator.Config{}, func(r *rig) {
		for _, test := range googleErrors {
			for _, effect := range []emulator.Effect{emulator.Refuse, emulator.FailOperation} {
				google := &emulator.Error{Status: test.status, Reason: camelCase(test.code), Code: test.code, Message: test.message}
				r.google.Inject(emulator.Fault{Match: emulator.Match{Method: "instances.insert"}, Effect: effect, Error: google, Times: 1})
				_, err := r.insert(smallVM("vm"))
				// Only a refusal that is an outage leaves open whether the VM is made.
				uncertain := effect == emulator.Refuse && test.want == cloud.Transient
				if got := cloud.Classify(err); got == nil || got.Class != test.want || got.Uncertain != uncertain ||
					got.OperationFailed != (effect == emulator.FailOperation) {
					r.Errorf("%s %v: got %#v", effect, test, got)
				}
			}
		}
	})
}

func TestAnUnknown5xxLeavesTheWriteUncertainWhateverItsShape(t *testing.T) {
	withRig(t, emulator.Config{}, func(r *rig) {
		for _, reason := range []string{"widgetsExhausted", "quotaServiceDown", "rateLimiterDown"} {
			r.google.Inject(emulator.Fault{Effect: emulator.Refuse, Times: 1, Error: &emulator.Error{Status: 503, Reason: reason}})
			if _, err := r.insert(smallVM("vm")); err == nil || !cloud.Classify(err).Uncertain {
				r.Errorf("%s: got %#v", reason, err)
			}
		}
	})
}

func TestRepliesOfOtherForms(t *testing.T) {
	const page, failed = "<html>No.</html>", `{"name": "op", "status": "DONE", `
	for _, test := range []struct {
		status int
		body   string
		class  cloud.ErrorClass
		code   string
	}{
		// What is not Google's own reply says nothing about the spec, the VM or a permission.
		{400, page, "Blocked", "http400"},
		{403, page, "Blocked", "http403"},
		{404, page, "Blocked", "http404"},
		{407, page, "Blocked", "http407"},
		{429, page, "Throttled", "http429"},
		{502, page, "Transient", "http502"},
		{403, `{"error": {"code": 403, "message": "Off.", "status": "PERMISSION_DENIED", "details": [{"reason": "SERVICE_DISABLED"}]}}`,
			"Denied", "SERVICE_DISABLED"},
		{400, `{"error": {"code": 400, "message": "No.", "errors": [{"reason": "invalid"}], "details": [{"reason": "NETWORK_NOT_FOUND"}]}}`,
			"NotFound", "NETWORK_NOT_FOUND"},
		{200, failed + `"httpErrorStatusCode": 403, "httpErrorMessage": "FORBIDDEN"}`, "Denied", "http403"},
		{200, failed + `"error": {"errors": [{"code": "SOMETHING_NEW"}]}}`, "Transient", "SOMETHING_NEW"},
		{200, failed + `"httpErrorStatusCode": 400, "error": {"errors": [{"code": "SOMETHING_NEW"}, {"code": "QUOTA_EXCEEDED"}]}}`,
			"Quota", "QUOTA_EXCEEDED"},
		{200, failed + `"httpErrorStatusCode": 503, "error": {"errors": [{"code": "INTERNAL_ERROR"}, {"code": "PREEMPTED"}]}}`,
			"Capacity", "PREEMPTED"},
	} {
		withRig(t, emulator.Config{}, func(r *rig) {
			transport := transportFunc(func(request *http.Request) (*http.Response, error) {
				if !strings.HasPrefix(request.URL.Path, "/compute/") {
					return r.google.Transport().RoundTrip(request)
				}
				return &http.Response{StatusCode: test.status, Body: io.NopCloser(strings.NewReader(test.body))}, nil
			})
			clients := cloud.NewClients(r.ctx, cloud.Config{ComputeEndpoint: r.google.URL, Transport: transport})
			r.client = must(clients.Client("test/credentials", r.google.Key(project)))(r)
			_, err := r.insert(smallVM("vm"))
			if got := cloud.Classify(err); got == nil || got.Class != test.class || got.Code != test.code {
				r.Errorf("%v: got %#v", test, got)
			}
		})
	}
}
