// Package termination watches, from inside a Spot or preemptible VM, for Google's notice that
// the VM is about to stop, and marks its Node so that a health check replaces the Machine.
package termination

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
)

//go:generate go tool mockgen -source termination.go -destination mocks_test.go -package termination

// conditionTerminating is the condition that OpenShift's stock MachineHealthCheck looks for.
const conditionTerminating corev1.NodeConditionType = "Terminating"

const reasonRequested = "TerminationRequested"

// requestTimeout keeps one hung request from using up the 30 seconds that a notice gives.
const requestTimeout = 5 * time.Second

// shutdownTime is how long the handler goes on after it is told to stop. The pod's grace period is 30 seconds.
const shutdownTime = 20 * time.Second

// Metadata reads the VM's metadata server, as cloud.google.com/go/compute/metadata does.
type Metadata interface {
	GetWithContext(ctx context.Context, path string) (string, error)
}

// Nodes patches the status of Nodes, as client-go does.
type Nodes interface {
	PatchStatus(ctx context.Context, name string, patch []byte) (*corev1.Node, error)
}

// A Handler watches one VM.
type Handler struct {
	Metadata Metadata
	Nodes    Nodes
	NodeName string
	// Interval is the time between two polls of the metadata server.
	Interval time.Duration
}

// Run returns once the Node is marked, or ctx has ended and there is no notice. It retries after every error,
// because a handler that is restarting may miss the notice.
func (h *Handler) Run(ctx context.Context) {
	// Google shuts the guest down as it gives notice, so the end of ctx may be the first sign of one.
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(shutdownTime, cancel) })()
	if wait.PollUntilContextCancel(ctx, h.Interval, true, h.preempted) != nil {
		if preempted, _ := h.preempted(late); !preempted {
			return
		}
	}
	klog.InfoS("The VM is being preempted", "node", h.NodeName)
	// The only possible error is that time has run out.
	_ = wait.PollUntilContextCancel(late, min(h.Interval, time.Second), true, h.markNode)
}

func (h *Handler) preempted(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	answer, err := h.Metadata.GetWithContext(ctx, "instance/preempted")
	if err != nil {
		klog.ErrorS(err, "Cannot read the metadata server; will try again")
		return false, nil
	}
	return strings.EqualFold(strings.TrimSpace(answer), "TRUE"), nil
}

func (h *Handler) markNode(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	now := metav1.Now()
	condition, err := json.Marshal(corev1.NodeCondition{
		Type:               conditionTerminating,
		Status:             corev1.ConditionTrue,
		Reason:             reasonRequested,
		Message:            "Compute Engine has given notice that it is stopping this VM",
		LastHeartbeatTime:  now,
		LastTransitionTime: now,
	})
	if err != nil {
		return false, err
	}
	// Conditions merge by type, so this cannot conflict with the kubelet or undo its writes.
	_, err = h.Nodes.PatchStatus(ctx, h.NodeName, fmt.Appendf(nil, `{"status":{"conditions":[%s]}}`, condition))
	switch {
	case apierrors.IsNotFound(err):
		klog.ErrorS(err, "No such Node; check --node-name. Will try again", "node", h.NodeName)
	case err != nil:
		klog.ErrorS(err, "Cannot mark the Node; will try again", "node", h.NodeName)
	default:
		klog.InfoS("Marked the Node as terminating", "node", h.NodeName)
	}
	return err == nil, nil
}
