package cloud

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"cloud.google.com/go/compute/metadata"
)

// The messages here take only codes from the library's errors, whose text can echo a credential.

const impersonationPermission = "iam.serviceAccounts.getAccessToken"

var (
	oauthErrorCode   = regexp.MustCompile(`"(?:error|status)" *: *"([A-Za-z_]{1,40})"`)
	federationStatus = regexp.MustCompile(`status code (\d{3})`)
	missingTokenFile = regexp.MustCompile(`failed to (open|read) credential file`)
	disabledService  = regexp.MustCompile(`(?s)has not been used in project ([-a-z0-9]+) .*?\b(iamcredentials|sts)\.googleapis\.com`)
)

func badCredentials(format string, args ...any) *Error {
	return &Error{Class: Denied, Code: CodeBadCredentials, Message: fmt.Sprintf(format, args...)}
}

// tokenFailure explains why the credentials in file got no token.
func tokenFailure(err error, file *credentialsFile) *Error {
	if tunnel, ok := errors.AsType[*Error](err); ok {
		return tunnel
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return certificateError(untrusted)
	}
	if refusal := metadataRefusal(err); refusal != nil {
		return refusal
	}
	status, text := 0, err.Error()
	if refusal, ok := errors.AsType[*auth.Error](err); ok && refusal.Response != nil {
		status, text = refusal.Response.StatusCode, string(refusal.Body)
	} else if match := federationStatus.FindStringSubmatch(text); match != nil {
		status, _ = strconv.Atoi(match[1])
	}
	switch {
	case isRejection(status) && status != http.StatusTooManyRequests:
		return tokenRefusal(status, text, file)
	case missingTokenFile.MatchString(text):
		return badCredentials("the file in credential_source.file cannot be read; mount the projected token there")
	}
	message := "no token could be fetched from Google's token service"
	if file.Type == "" {
		message = "no token could be fetched from the metadata server"
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		message += ": " + failure.Err.Error()
	} else if status != 0 {
		message += fmt.Sprintf(": it answered HTTP %d", status)
	}
	return &Error{Class: Transient, Code: codeUnreachable, Message: message}
}

func tokenRefusal(status int, reply string, file *credentialsFile) *Error {
	code, disabled, target := oauthErrorCode.FindStringSubmatch(reply), disabledService.FindStringSubmatch(reply), file.impersonates()
	switch {
	case code == nil:
		return foreignReply(status)
	case disabled != nil:
		return badCredentials("SERVICE_DISABLED: tokens come from %s.googleapis.com, which is off in project %s", disabled[2], disabled[1])
	case strings.Contains(reply, "vpcServiceControls"):
		return badCredentials("VPC Service Controls refused the request for a token")
	case target != "" && code[1] == "PERMISSION_DENIED":
		return badCredentials("Permission '%s' denied on '%s' for '%s'", impersonationPermission, target, file.impersonator())
	case target != "" && code[1] == "NOT_FOUND":
		return badCredentials("the service account %s, which the credentials impersonate, does not exist", target)
	case file.Type == credentials.ExternalAccount:
		return badCredentials("Google refused the federated token (%s); it may have expired, "+
			"or not fit the identity provider's issuer, audience or attribute condition", code[1])
	}
	return badCredentials("Google refused the credentials (%s); they may be revoked or expired", code[1])
}

// metadataRefusal returns nil unless the metadata server has refused a request.
func metadataRefusal(err error) *Error {
	refusal, ok := errors.AsType[*metadata.Error](err)
	if _, undefined := errors.AsType[metadata.NotDefinedError](err); undefined {
		refusal, ok = &metadata.Error{Code: http.StatusNotFound}, true
	}
	if !ok || !isRejection(refusal.Code) || refusal.Code == http.StatusTooManyRequests {
		return nil
	}
	cause := "the VM or workload may have no service account"
	if strings.Contains(refusal.Message, impersonationPermission) || strings.Contains(refusal.Message, "IAM returned 403") {
		cause = "Permission '" + impersonationPermission + "' denied"
	}
	return badCredentials("the metadata server refused the controller's default credentials (HTTP %d): %s", refusal.Code, cause)
}

// Only text of this form is quoted from a credentials file.
var accountEmail = regexp.MustCompile(`(?:^|/serviceAccounts/)([-.\w]{1,64}@[-.a-z0-9]{1,128})(?:$|:generateAccessToken$)`)

func emailIn(text string) string {
	if match := accountEmail.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

func (f *credentialsFile) impersonates() string { return emailIn(f.ImpersonationURL) }

// account returns the service account that calls are made as, or "" if the file names none.
func (f *credentialsFile) account() string { return cmp.Or(f.impersonates(), emailIn(f.ClientEmail)) }

func (f *credentialsFile) impersonator() string {
	if source, err := parseCredentials(f.SourceCredentials); err == nil {
		return cmp.Or(source.account(), "the source credentials")
	}
	return "the workload's identity"
}
