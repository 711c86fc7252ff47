package cloud

import (
	"context"
	"net/http"

	"github.com/go-logr/logr"
	"google.golang.org/api/compute/v1"
	gkehub "google.golang.org/api/gkehub/v1beta"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// No line here holds an error's message, because Google quotes the values that it refuses, which can be user data.

// logger prefers the caller's logger, which names the object that the work is for.
func (c *Client) logger(ctx context.Context) logr.Logger {
	if logger, err := logr.FromContext(ctx); err == nil {
		return logger
	}
	return logr.FromContextOrDiscard(c.clients.ctx)
}

// sentWrite is what the log says about a write. The transport fills it in from the HTTP request, so that no
// method has to describe its own writes.
type sentWrite struct{ resource, requestID string }

type sentWriteKey struct{}

func noteIfWrite(request *http.Request) {
	if write, ok := request.Context().Value(sentWriteKey{}).(*sentWrite); ok {
		write.resource, write.requestID = names.Path(request.URL.Path), request.URL.Query().Get("requestId")
	}
}

// log records Google's answer to the write. The reply is used only if there is no failure.
func (w *sentWrite) log(logger logr.Logger, method Method, reply any, failure *Error) {
	const message = "Sent a write to Google"
	if failure != nil {
		outcome := "Refused"
		if failure.Uncertain {
			outcome = "Unknown"
		}
		logger.Info(message, "method", method.Name, "resource", w.resource, "requestID", w.requestID,
			"outcome", outcome, "code", failure.Code)
		return
	}
	resource, operation := w.resource, ""
	switch op := reply.(type) {
	case *compute.Operation:
		operation = op.Name
		// The request's own path ends in a collection or a numeric id, and not in the resource's name.
		if op.TargetLink != "" {
			resource = names.Path(op.TargetLink)
		}
	case *gkehub.Operation:
		operation = op.Name
	}
	logger.Info(message, "method", method.Name, "resource", resource, "requestID", w.requestID,
		"outcome", "Accepted", "operation", operation)
}

// logFailedOperation logs the error with which an operation ended. Other errors only mean that it could not be read.
func logFailedOperation(ctx context.Context, c *Client, operation, link string, failure *Error) {
	if failure != nil && failure.OperationFailed {
		c.logger(ctx).Info("An operation failed", "resource", names.Path(link), "operation", operation, "code", failure.Code)
	}
}
