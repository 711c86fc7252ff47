package sandbox

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

const (
	kubeletPeriod = 200 * time.Millisecond
	// rejoinDelay is how long a Node whose name was used before stays unready. nodelink remembers
	// readiness by name, and links a Machine only when that changes.
	rejoinDelay = 2 * time.Second
)

// NeverJoin, anywhere in a VM's metadata, keeps its Node from joining, as a mistake in its user data would.
const NeverJoin = "never-join"

func providerID(vm emulator.VM) string {
	return fmt.Sprintf("gce://%s/%s/%s", vm.Project, vm.Zone, vm.Name)
}

func running(vm emulator.VM) bool { return vm.Status == "RUNNING" }

// A nodeVM is a VM that has been seen running, and the state of its Node.
type nodeVM struct {
	emulator.VM
	gone, neverJoins bool
	// node is the Node's name, and ready its state as last reported. readyAt delays the first Ready.
	node              string
	registered, ready bool
	readyAt           time.Time
}

// kubelet simulates the kubelet of every VM. A Node is Ready only while its VM is running.
type kubelet struct {
	client client.Client
	cloud  *emulator.Server
	// vms are keyed by providerID.
	vms map[string]*nodeVM
	// names maps every Node name that was ever used to its last providerID.
	names map[string]string
	// up holds the names of the Nodes whose VM is running.
	up atomic.Pointer[sets.Set[string]]
}

func newKubelet(kube client.Client, cloud *emulator.Server) *kubelet {
	return &kubelet{client: kube, cloud: cloud, vms: map[string]*nodeVM{}, names: map[string]string{}}
}

func (k *kubelet) run(ctx context.Context) {
	for {
		due := k.observe()
		workqueue.ParallelizeUntil(ctx, 8, len(due), func(i int) {
			if err := k.report(ctx, due[i]); err != nil && ctx.Err() == nil {
				klog.ErrorS(err, "Reporting a Node will be retried", "node", due[i].node)
			}
		})
		select {
		case <-ctx.Done():
			return
		case <-time.After(kubeletPeriod):
		}
	}
}

// observe returns the VMs whose Node is out of date.
func (k *kubelet) observe() []*nodeVM {
	vms := k.cloud.VMs("")
	holders := map[string]int{}
	for _, v := range vms {
		holders[v.InternalIP]++
	}
	present := sets.New[string]()
	for _, v := range vms {
		id := providerID(v)
		present.Insert(id)
		// nodelink also matches Nodes by IP. The networks of a sandbox may overlap, so an IP that may be ambiguous is left out.
		if v.Project != Project || holders[v.InternalIP] > 1 {
			v.InternalIP = ""
		}
		if known := k.vms[id]; known != nil && known.ID == v.ID {
			known.VM = v
		} else if running(v) {
			k.vms[id] = k.track(v)
		}
	}

	var due []*nodeVM
	up := sets.New[string]()
	for id, m := range k.vms {
		m.gone = !present.Has(id)
		if !m.gone && running(m.VM) {
			up.Insert(m.node)
		}
		switch {
		case m.gone && !m.registered:
			delete(k.vms, id)
		case m.neverJoins:
		case m.gone || !m.registered || m.ready != m.shouldBeReady():
			due = append(due, m)
		}
	}
	k.up.Store(&up)
	return due
}

func (k *kubelet) track(v emulator.VM) *nodeVM {
	m := &nodeVM{VM: v, node: v.Name}
	if holder, taken := k.names[m.node]; taken && holder != providerID(v) {
		m.node = v.Hostname()
	}
	if _, taken := k.names[m.node]; taken {
		m.readyAt = time.Now().Add(rejoinDelay)
	}
	k.names[m.node] = providerID(v)
	return m
}

func (m *nodeVM) shouldBeReady() bool { return running(m.VM) && !m.gone && time.Now().After(m.readyAt) }

func (k *kubelet) report(ctx context.Context, m *nodeVM) error {
	ready := m.shouldBeReady()
	if !m.registered {
		instance := k.cloud.Instance(m.Project, m.Zone, m.Name)
		if instance == nil {
			return nil // The next round finds it gone.
		}
		m.neverJoins = slices.ContainsFunc(instance.Metadata.Items, func(item *compute.MetadataItems) bool {
			return strings.Contains(ptr.Deref(item.Value, ""), NeverJoin)
		})
		if m.neverJoins {
			return nil
		}
		err := k.client.Create(ctx, newNode(m, instance, ready))
		if !apierrors.IsAlreadyExists(err) {
			m.registered, m.ready = err == nil, ready
			return err
		}
	}

	node := &corev1.Node{}
	err := k.client.Get(ctx, client.ObjectKey{Name: m.node}, node)
	switch {
	case err != nil:
		// Like a real kubelet, this one does not register again once its Node was deleted.
	case m.gone && node.Annotations["machine.openshift.io/machine"] == "" && node.Annotations["cluster.x-k8s.io/machine"] == "":
		// No Machine owns this Node. In a real cluster, the cloud controller manager would delete it.
		err = k.client.Delete(ctx, node)
	default:
		// Conditions merge by type, which keeps those that others added.
		patch := client.StrategicMergeFrom(&corev1.Node{})
		err = k.client.Status().Patch(ctx, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: m.node},
			Status:     corev1.NodeStatus{Conditions: nodeConditions(ready)},
		}, patch)
	}
	if err == nil && m.ready && !ready {
		err = markPodsUnready(ctx, k.client, m.node)
	}
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	m.registered, m.ready = !m.gone, ready
	return nil
}

// isUp reports whether the Node's VM is running.
func (k *kubelet) isUp(node string) bool {
	up := k.up.Load()
	return up != nil && up.Has(node)
}
