package instance

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// Reason is the stable name of a condition's cause. docs/conditions.md explains each.
type Reason string

// Reasons for which nothing is wrong.
const (
	ReasonCreating   Reason = "Creating"
	ReasonStarting   Reason = "InstanceStarting"
	ReasonRunning    Reason = "InstanceRunning"
	ReasonUpdating   Reason = "Updating"
	ReasonUpToDate   Reason = "UpToDate"
	ReasonUnderstood Reason = "Understood"
	ReasonDeleting   Reason = "Deleting"
)

// Reasons for a wait that ends by itself once its cause is gone.
const (
	ReasonPaused             Reason = "Paused"
	ReasonSecretMissing      Reason = "SecretMissing"
	ReasonCredentialsInvalid Reason = "CredentialsInvalid"
	ReasonProjectUnknown     Reason = "ProjectUnknown"
	ReasonPermissionDenied   Reason = "PermissionDenied"
	ReasonAPIDisabled        Reason = "APIDisabled"
	ReasonResourceMissing    Reason = "ResourceMissing"
	ReasonResourceInUse      Reason = "ResourceInUse"
	ReasonCloudUnavailable   Reason = "CloudUnavailable"
	ReasonThrottled          Reason = "Throttled"
	ReasonStockout           Reason = "Stockout"
	ReasonQuotaExceeded      Reason = "QuotaExceeded"
	ReasonSubnetworkFull     Reason = "SubnetworkFull"
	ReasonInstanceConflict   Reason = "InstanceConflict"
	ReasonInsertUnsettled    Reason = "InsertUnsettled"
	ReasonRecordUnreadable   Reason = "RecordUnreadable"
	ReasonDeletionProtected  Reason = "DeletionProtected"
	ReasonStopped            Reason = "InstanceStopped"
	ReasonRepairing          Reason = "InstanceRepairing"
	ReasonCompanionNotFound  Reason = "CompanionNotFound"
	ReasonCompanionNotReady  Reason = "CompanionNotReady"
	ReasonCompanionInvalid   Reason = "CompanionInvalid"
	ReasonAddressUnavailable Reason = "AddressUnavailable"
)

// Reasons that need an edit or a new Machine.
const (
	ReasonInvalidSpec      Reason = "InvalidSpec"
	ReasonRequestRefused   Reason = "RequestRefused"
	ReasonSpecWarnings     Reason = "SpecWarnings"
	ReasonNeedsNewMachine  Reason = "NeedsNewMachine"
	ReasonProtectionLifted Reason = "ProtectionLifted"
	ReasonInstanceLost     Reason = "InstanceLost"
	ReasonPreempted        Reason = "InstancePreempted"
)

// Routine reports whether the reason describes ordinary progress, which nobody need look into.
func (r Reason) Routine() bool {
	switch r {
	case ReasonCreating, ReasonStarting, ReasonRunning, ReasonUpdating, ReasonUpToDate, ReasonUnderstood, ReasonDeleting:
		return true
	default:
		return false
	}
}

// Problem is a named wait or failure. Its message ends with what to do next.
type Problem struct {
	Reason  Reason
	Message string
}

func (p *Problem) Error() string { return string(p.Reason) + ": " + p.Message }

func problemf(reason Reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// cloudProblem explains a failure of what we were doing, such as "creating the VM".
func cloudProblem(doing string, err error) *Problem {
	failure := cloud.Classify(err)
	reason, next := remedy(failure)
	return problemf(reason, "%s: %s. %s", doing, googleWords(failure), next)
}

func remedy(failure *cloud.Error) (Reason, string) {
	const resumes = "; work then resumes by itself."
	switch failure.Class {
	case cloud.Denied:
		switch failure.Code {
		case cloud.CodeBadCredentials:
			return ReasonCredentialsInvalid, "Put working credentials in the credentials Secret" + resumes
		case "accessNotConfigured", "SERVICE_DISABLED":
			return ReasonAPIDisabled, "Turn the API on in that project" + resumes
		}
		return ReasonPermissionDenied, "Grant that permission to the controller's service account" + resumes
	case cloud.Throttled:
		return ReasonThrottled, "The call is tried again as Google's rate limit allows."
	case cloud.NotFound:
		return ReasonResourceMissing, "Create it, or correct its name in the spec" + resumes
	case cloud.InUse:
		return ReasonResourceInUse, "Free it" + resumes
	case cloud.Quota:
		return ReasonQuotaExceeded, "Raise the quota or free some of it" + resumes
	case cloud.Capacity:
		if failure.SubnetworkFull() {
			return ReasonSubnetworkFull, "Expand the subnetwork's range or free addresses in it" + resumes
		}
		return ReasonStockout, "Wait for capacity, name a fallback, or use another zone."
	case cloud.Invalid:
		return ReasonRequestRefused, "Correct the spec."
	default:
		return ReasonCloudUnavailable, "This is tried again by itself."
	}
}

// Google quotes the value that it refuses, which for metadata is user data.
var quotedMetadata = regexp.MustCompile(`(?s)((?:resource\.metadata|resource\.items|metadata\.items)[^' ]*'?).*`)

func googleWords(failure *cloud.Error) string {
	const longest = 1000
	words := quotedMetadata.ReplaceAllString(failure.Error(), "$1 (value withheld)")
	if len(words) > longest {
		words = strings.ToValidUTF8(words[:longest], "") + "…"
	}
	return strings.TrimRight(words, ". \n")
}

func passing(failure *cloud.Error) bool {
	return failure.Class == cloud.Transient || failure.Class == cloud.Throttled || failure.Class == cloud.Stale
}
