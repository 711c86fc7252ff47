package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
)

// requestLifetime is how long after a client has given up the API server may still carry out its request.
const requestLifetime = time.Minute

// nodes reads and cordons Nodes.
type nodes struct {
	reader client.Reader
	writer client.Writer

	mu sync.Mutex
	// claimant is the only control-plane Node that may be cordoned while claiming is set, and after that until claimEnd.
	// The others try again later, so that no worker blocks.
	claimant string
	claiming bool
	claimEnd time.Time
}

// otherCordoned is the error for a control-plane Node that has to wait for another.
type otherCordoned struct {
	node string
	// confirmed is false if that Node only has the claim, and so may turn out not to be cordoned.
	confirmed bool
}

func (e *otherCordoned) Error() string { return "control-plane Node " + e.node + " is cordoned" }

func (n *nodes) get(ctx context.Context, name string) (*corev1.Node, error) {
	var node corev1.Node
	if err := n.reader.Get(ctx, client.ObjectKey{Name: name}, &node); err != nil {
		return nil, fmt.Errorf("reading the Node: %w", err)
	}
	return &node, nil
}

// cordon makes the Node unschedulable, unless that would make two such Nodes in the control plane.
func (n *nodes) cordon(ctx context.Context, node *corev1.Node) error {
	if !machines.IsControlPlaneNode(node) {
		return n.patch(ctx, node)
	}
	if other := n.claim(node.Name); other != "" {
		return &otherCordoned{node: other}
	}
	if err := n.requireNoneCordoned(ctx); err != nil {
		n.endClaim(0)
		return err
	}
	err := n.patch(ctx, node)
	if err == nil || wasRefused(err) {
		n.endClaim(0)
	} else {
		// The cordon may still take effect, after another Node's check has missed it.
		n.endClaim(requestLifetime)
	}
	return err
}

func (n *nodes) patch(ctx context.Context, node *corev1.Node) error {
	if err := n.writer.Patch(ctx, node, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`))); err != nil {
		return fmt.Errorf("cordoning the Node: %w", err)
	}
	return nil
}

// wasRefused reports whether the API server has answered that it changed nothing.
func wasRefused(err error) bool {
	answer, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && answer.Status().Code < 500
}

// claim reserves the check and the cordon for one Node. If another has the claim, it returns that one's name.
func (n *nodes) claim(name string) (other string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.claimant != name && (n.claiming || time.Now().Before(n.claimEnd)) {
		return n.claimant
	}
	n.claimant, n.claiming = name, true
	return ""
}

// endClaim lets other Nodes have the claim after that delay.
func (n *nodes) endClaim(delay time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.claiming = false
	if delay > 0 {
		n.claimEnd = time.Now().Add(delay)
	}
}

func (n *nodes) requireNoneCordoned(ctx context.Context) error {
	for _, label := range machines.ControlPlaneNodeLabels {
		var list corev1.NodeList
		if err := n.reader.List(ctx, &list, client.HasLabels{label}); err != nil {
			return fmt.Errorf("listing the control-plane Nodes: %w", err)
		}
		if at := slices.IndexFunc(list.Items, func(node corev1.Node) bool { return node.Spec.Unschedulable }); at >= 0 {
			return &otherCordoned{node: list.Items[at].Name, confirmed: true}
		}
	}
	return nil
}

// isUnreachable reports whether the kubelet is silent, and so will never confirm that a pod has stopped.
func isUnreachable(node *corev1.Node) bool {
	return hasCondition(node, corev1.NodeReady, corev1.ConditionUnknown)
}

// isBeingPreempted reports whether the termination handler has passed on Google's notice.
func isBeingPreempted(node *corev1.Node) bool {
	return hasCondition(node, "Terminating", corev1.ConditionTrue)
}

func hasCondition(node *corev1.Node, conditionType corev1.NodeConditionType, status corev1.ConditionStatus) bool {
	found := conditions.GetNodeCondition(node, conditionType)
	return found != nil && found.Status == status
}
