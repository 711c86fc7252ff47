package rollout

import (
	"context"
	"fmt"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/pool"
)

const (
	// cachePatience is how long a set waits for the cache to show its writes, before it lists its Machines directly.
	cachePatience   = 5 * time.Second
	nodeSyncTimeout = time.Minute
)

// ownWrites keeps a plan from being made on a cache that lacks the last step, which would take that step twice.
type ownWrites struct {
	// upTo is the resourceVersion that the cache must have reached, and at is when it was written.
	upTo string
	at   time.Time
	// certain is false after a start, and after a write whose outcome is not known.
	certain bool
}

// note records the result of a write to a Machine, and returns its error.
func (w *ownWrites) note(machine *machinev1.Machine, err error) error {
	switch {
	case err == nil:
		w.upTo, w.at = newer(w.upTo, machine.ResourceVersion), time.Now()
	case !apierrors.IsConflict(err):
		w.certain = false
	}
	return err
}

// newer returns the later of two resourceVersions of one kind, of which the first may be empty.
func newer(a, b string) string {
	if order, err := resourceversion.CompareResourceVersion(a, b); a == "" || err == nil && order < 0 {
		return b
	}
	return a
}

func (s *step) cacheIsBehind() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	cached := s.cachedUpTo[s.set.Namespace]
	return newer(cached, s.state.writes.upTo) != cached
}

func (s *step) readMachines(ctx context.Context, direct bool) ([]*machinev1.Machine, error) {
	if !direct {
		return s.cachedMachines(ctx, client.ObjectKeyFromObject(s.set))
	}
	// One list, because no selector covers both the members and the surge Machines.
	var list machinev1.MachineList
	if err := s.uncached.List(ctx, &list, client.InNamespace(s.set.Namespace)); err != nil {
		return nil, fmt.Errorf("listing Machines: %w", err)
	}
	writes := &s.state.writes
	for i := range list.Items {
		writes.upTo = newer(writes.upTo, list.Items[i].ResourceVersion)
	}
	writes.certain = true
	return pointers(list.Items), nil
}

// cachedMachines returns Machines that share memory with the cache.
func (r *reconciler) cachedMachines(ctx context.Context, set types.NamespacedName) ([]*machinev1.Machine, error) {
	var list machinev1.MachineList
	err := r.client.List(ctx, &list,
		client.InNamespace(set.Namespace), client.MatchingFields{setIndex: set.Name}, client.UnsafeDisableDeepCopy)
	return pointers(list.Items), err
}

func pointers(machines []machinev1.Machine) []*machinev1.Machine {
	all := make([]*machinev1.Machine, len(machines))
	for i := range machines {
		all[i] = &machines[i]
	}
	return all
}

func (r *reconciler) addNodes(ctx context.Context, p *pool.Pool) error {
	err := r.watchNodes(ctx)
	p.AddNodes(func(name string) *corev1.Node {
		var node corev1.Node
		if err != nil {
			return nil
		}
		if failure := r.client.Get(ctx, client.ObjectKey{Name: name}, &node, client.UnsafeDisableDeepCopy); failure != nil {
			err = client.IgnoreNotFound(failure)
			return nil
		}
		return &node
	})
	return err
}

// watchNodes starts to cache Nodes on its first call, so that a cluster which never rolls a set does not pay for that.
func (r *reconciler) watchNodes(ctx context.Context) error {
	r.nodeWatch.Lock()
	defer r.nodeWatch.Unlock()
	if r.nodeWatch.started {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, nodeSyncTimeout)
	defer cancel()
	informer, err := r.cache.GetInformer(ctx, &corev1.Node{})
	if err == nil {
		_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc: func(any) { r.onNodeChange() },
			UpdateFunc: func(old, node any) {
				if pool.NodeChanged(old.(*corev1.Node), node.(*corev1.Node)) {
					r.onNodeChange()
				}
			},
			DeleteFunc: func(any) { r.onNodeChange() },
		})
	}
	if err != nil {
		return fmt.Errorf("watching Nodes: %w", err)
	}
	r.nodeWatch.started = true
	return nil
}

// onNodeChange wakes every set that is replacing Machines. Few are at any time.
func (r *reconciler) onNodeChange() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, state := range r.sets {
		if state.needsNodes {
			r.waker.WakeAfter(name, state.delay)
		}
	}
}
