// Package remedy turns an error from Google into a reason, and a message that says what to do about it.
package remedy

import (
	"regexp"
	"strings"

	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// Explain describes the failure of an action, such as "creating the VM".
func Explain(action string, err error) *condition.Problem {
	failure := cloud.Classify(err)
	reason, advice := For(failure)
	return condition.Problemf(reason, "%s: %s. %s", action, Quote(failure), advice)
}

// For returns the reason for a failure, and a sentence of advice.
func For(failure *cloud.Error) (condition.Reason, string) {
	const resumes = "; work then resumes by itself."
	switch failure.Class {
	case cloud.Denied:
		switch failure.Code {
		case cloud.CodeBadCredentials:
			return condition.ReasonCredentialsInvalid, "Put working credentials in the credentials Secret" + resumes
		case "accessNotConfigured", "SERVICE_DISABLED":
			return condition.ReasonAPIDisabled, "Turn the API on in that project" + resumes
		}
		return condition.ReasonPermissionDenied, "Grant that permission to the controller's service account" + resumes
	case cloud.Throttled:
		return condition.ReasonThrottled, "The call is tried again as Google's rate limit allows."
	case cloud.NotFound:
		return condition.ReasonResourceMissing, "Create it, or correct its name in the spec" + resumes
	case cloud.InUse:
		return condition.ReasonResourceInUse, "Free it" + resumes
	case cloud.Quota:
		return condition.ReasonQuotaExceeded, "Raise the quota or free some of it" + resumes
	case cloud.Capacity:
		if failure.SubnetworkFull() {
			return condition.ReasonSubnetworkFull, "Expand the subnetwork's range or free addresses in it" + resumes
		}
		return condition.ReasonStockout, "Wait for capacity, name a fallback, or use another zone."
	case cloud.Invalid:
		return condition.ReasonRequestRefused, "Correct the spec."
	default:
		return condition.ReasonCloudUnavailable, "This is tried again by itself."
	}
}

// Google quotes the value that it refuses, which for metadata is user data.
var quotedMetadata = regexp.MustCompile(`(?s)((?:resource\.metadata|resource\.items|metadata\.items)[^' ]*'?).*`)

// Quote returns Google's message in a form that is safe to publish: bounded in length, and without user data.
func Quote(failure *cloud.Error) string {
	const longest = 1000
	message := quotedMetadata.ReplaceAllString(failure.Error(), "$1 (value withheld)")
	if len(message) > longest {
		message = strings.ToValidUTF8(message[:longest], "") + "…"
	}
	return strings.TrimRight(message, ". \n")
}
