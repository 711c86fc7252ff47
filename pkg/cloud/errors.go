package cloud

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"
)

// ErrorClass sorts errors by their remedy.
type ErrorClass string

// The classes of error.
const (
	// Transient errors go away by themselves: try again. Every unknown error has this class.
	Transient ErrorClass = "Transient"
	// Throttled calls came too fast: try again, and the limiter will pace it.
	Throttled ErrorClass = "Throttled"
	// Stale writes carried an old fingerprint: read again.
	Stale ErrorClass = "Stale"
	// AlreadyExists means that the name is taken.
	AlreadyExists ErrorClass = "AlreadyExists"
	// NotFound may be about the resource, its project, or something it refers to.
	NotFound ErrorClass = "NotFound"
	// Denied calls need working credentials, a permission, or an API to be turned on.
	Denied ErrorClass = "Denied"
	// Capacity means that the zone or subnetwork has no room.
	Capacity ErrorClass = "Capacity"
	// Quota means that the project has used up its allowance.
	Quota ErrorClass = "Quota"
	// InUse resources cannot go while others refer to them.
	InUse ErrorClass = "InUse"
	// Protected VMs have deletion protection on.
	Protected ErrorClass = "Protected"
	// Invalid requests will never succeed.
	Invalid ErrorClass = "Invalid"
)

// Codes of our own, for errors to which Google gives none.
const (
	// CodeBadCredentials marks credentials that are malformed, not trusted or refused.
	CodeBadCredentials = "badCredentials"
	// CodeOperationGone marks an operation that Google no longer knows, so its outcome is unknown.
	CodeOperationGone = "operationGone"

	codeUnreachable       = "unreachable"
	codeTooManyOperations = "CONCURRENT_OPERATIONS_QUOTA_EXCEEDED"
)

// Error is any failure of a call or an operation.
type Error struct {
	Class ErrorClass
	// Code is Google's reason or operation code, as Google spelt it.
	Code    string
	Message string
	// Uncertain is set if the write may have taken effect, or may yet.
	Uncertain bool
	// OperationFailed is set if an operation ended with this error. A new try then needs a new request id.
	OperationFailed bool
}

func (e *Error) Error() string {
	if e.Code == "" {
		return e.Message
	}
	return e.Code + ": " + e.Message
}

// Retryable reports whether the same call may succeed later, without anyone doing anything.
func (e *Error) Retryable() bool {
	return e.Class == Transient || e.Class == Throttled || e.Class == Stale
}

// SubnetworkFull reports whether this is the one Capacity error that no other machine type would avoid.
func (e *Error) SubnetworkFull() bool {
	return strings.HasPrefix(normalize(e.Code), "ipspaceexhausted")
}

// The keys are normalized, because a call spells a reason in camelCase and an operation spells it in UPPER_SNAKE.
var classOf = map[string]ErrorClass{
	"ratelimitexceeded":                 Throttled,
	"userratelimitexceeded":             Throttled,
	"concurrentoperationsquotaexceeded": Throttled,
	"resourceoperationrateexceeded":     Throttled,
	"resourceexhausted":                 Throttled,

	"resourcenotready":   Transient,
	"backenderror":       Transient,
	"internalerror":      Transient,
	"serviceunavailable": Transient,
	"aborted":            Transient,

	"conditionnotmet": Stale,

	"alreadyexists":         AlreadyExists,
	"resourcealreadyexists": AlreadyExists,
	"memberalreadyexists":   AlreadyExists,

	"notfound":         NotFound,
	"resourcenotfound": NotFound,
	"membernotfound":   NotFound,

	"forbidden":                  Denied,
	"permissionserror":           Denied,
	"permissiondenied":           Denied,
	"insufficientpermissions":    Denied,
	"accessnotconfigured":        Denied,
	"servicedisabled":            Denied,
	"billingdisabled":            Denied,
	"serviceaccountaccessdenied": Denied,
	"kmspermissiondenied":        Denied,
	"autherror":                  Denied,
	"unauthenticated":            Denied,

	"zoneresourcepoolexhausted":            Capacity,
	"zoneresourcepoolexhaustedwithdetails": Capacity,
	"resourcepoolexhausted":                Capacity,
	"insufficientcapacity":                 Capacity,
	"preempted":                            Capacity,
	"ipspaceexhausted":                     Capacity,
	"ipspaceexhaustedwithdetails":          Capacity,

	"quotaexceeded": Quota,

	"resourceinusebyanotherresource": InUse,
	"ipinusebyanotherresource":       InUse,

	"invalid":                           Invalid,
	"invalidargument":                   Invalid,
	"invalidfieldvalue":                 Invalid,
	"invalidparameter":                  Invalid,
	"invalidusage":                      Invalid,
	"invalidresourceusage":              Invalid,
	"badrequest":                        Invalid,
	"fieldsizetoolarge":                 Invalid,
	"unsupportedoperation":              Invalid,
	"wrongsubnetwork":                   Invalid,
	"instanceinmultipleloadbalancedigs": Invalid,
}

func normalize(code string) string { return strings.ToLower(strings.ReplaceAll(code, "_", "")) }

// classify goes by Google's reason. It reads the message only where one reason has two meanings.
func classify(code, message string, status int) (class ErrorClass, known bool) {
	class, known = classOf[normalize(code)]
	says := func(text string) bool { return strings.Contains(strings.ToLower(message), text) }
	switch {
	case says("protected against deletion"):
		return Protected, true
	case class == Stale && says("constraints/"):
		return Invalid, true
	case class == Invalid && says("due to preemption"):
		return Capacity, true
	case class == Invalid && (says("cannot be found") || says("ip address") && says("not found")):
		return NotFound, true
	case class == Invalid && (says("already being used") || says("already in-use")):
		return InUse, true
	case known:
		return class, true
	case status == http.StatusTooManyRequests:
		return Throttled, true
	case status == http.StatusUnauthorized:
		return Denied, true
	}
	return Transient, false
}

// Classify returns err as an *Error, or nil if err is nil.
func Classify(err error) *Error {
	if err == nil {
		return nil
	}
	if classified, ok := errors.AsType[*Error](err); ok {
		return classified
	}
	if refusal, ok := errors.AsType[*googleapi.Error](err); ok {
		return refusalError(refusal)
	}
	// The URL and local port differ from call to call, which would rewrite conditions for nothing.
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	sent := true
	if network, ok := errors.AsType[*net.OpError](err); ok {
		sent, err = network.Op != "dial" && network.Op != "proxyconnect", network.Err
	}
	return &Error{Class: Transient, Code: codeUnreachable, Message: err.Error(), Uncertain: sent}
}

func isClass(err error, class ErrorClass) bool { return err != nil && Classify(err).Class == class }

// isMissing tells a 404 about the resource from one about its project.
func isMissing(err error, pathEnd string) bool {
	return isClass(err, NotFound) && strings.Contains(Classify(err).Message, pathEnd)
}

// unsent describes a call that ended before its request left.
func unsent(err error) *Error {
	return &Error{Class: Transient, Code: "cancelled", Message: err.Error()}
}

type refusalBody struct {
	Error struct {
		Status  string `json:"status"`
		Details []struct {
			Reason   string            `json:"reason"`
			Metadata map[string]string `json:"metadata"`
		} `json:"details"`
	} `json:"error"`
}

func refusalError(refusal *googleapi.Error) *Error {
	var body refusalBody
	// A proxy's error page is not JSON. Only its status is used then.
	_ = json.Unmarshal([]byte(refusal.Body), &body)

	code, message := body.Error.Status, cmp.Or(refusal.Message, http.StatusText(refusal.Code))
	if len(refusal.Errors) > 0 {
		code = cmp.Or(refusal.Errors[0].Reason, code)
	}
	for _, detail := range body.Error.Details {
		if detail.Reason == codeTooManyOperations {
			code = detail.Reason
		}
		if metric := detail.Metadata["metricName"]; metric != "" {
			message = withQuota(message, metric, detail.Metadata["limit"])
		}
	}
	code = cmp.Or(code, "http"+strconv.Itoa(refusal.Code))
	class, _ := classify(code, message, refusal.Code)
	if refusal.Code == http.StatusUnauthorized {
		code = CodeBadCredentials
	}
	rejected := refusal.Code >= 400 && refusal.Code < 500 && refusal.Code != http.StatusRequestTimeout
	return &Error{Class: class, Code: code, Message: message, Uncertain: class == Transient && !rejected}
}

// operationError returns the error of a finished operation, or nil.
func operationError(op *compute.Operation) *Error {
	if op.Error == nil || len(op.Error.Errors) == 0 {
		if op.HttpErrorStatusCode < http.StatusBadRequest {
			return nil
		}
		code := "http" + strconv.FormatInt(op.HttpErrorStatusCode, 10)
		return &Error{Class: Transient, Code: code, Message: op.HttpErrorMessage, OperationFailed: true}
	}
	var first *Error
	for _, item := range op.Error.Errors {
		class, known := classify(item.Code, item.Message, 0)
		failure := &Error{Class: class, Code: item.Code, Message: item.Message, OperationFailed: true}
		for _, detail := range item.ErrorDetails {
			if quota := detail.QuotaInfo; quota != nil {
				failure.Message = withQuota(failure.Message, quota.MetricName, strconv.FormatFloat(quota.Limit, 'f', -1, 64))
			}
		}
		if known {
			return failure
		}
		first = cmp.Or(first, failure)
	}
	return first
}

func withQuota(message, metric, limit string) string {
	return fmt.Sprintf("%s (metric %s, limit %s)", message, metric, limit)
}
