//go:build nodes

package nodes

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/netip"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

var (
	broken   = flag.String("break", "", "What to break, to see TestACluster fail: named-port, health-check or firewall.")
	patience = flag.Duration("patience", 10*time.Minute, "How long each step of building a cluster may take; at least two minutes.")
)

func TestACluster(t *testing.T) {
	buildAll(t)
	if _, known := faults[*broken]; !known && *broken != "" {
		t.Fatalf("-break=%s is not known", *broken)
	}
	for _, endpoint := range []struct {
		name, addresses string
		variables       []string
	}{
		{"external", emulator.ExternalRange, nil},
		{"internal", "10.0.0.0/20", []string{"GCP_LOAD_BALANCER=Internal"}},
	} {
		t.Run(endpoint.name, func(t *testing.T) {
			isolated(t, func() {
				f := newFixture(t, faults[*broken])
				f.apply(generate(t, 3, 2, endpoint.variables...))
				f.awaitEndpoint()
				host := f.cluster.Spec.ControlPlaneEndpoint.Host
				if !netip.MustParsePrefix(endpoint.addresses).Contains(netip.MustParseAddr(host)) {
					t.Errorf("the endpoint is %s, outside %s", host, endpoint.addresses)
				}
				controlPlanes := f.awaitNodes("three control-plane Nodes and two workers are ready", "")
				f.runPods()

				// The oldest ran kubeadm init, and has been the leader of everything.
				old := controlPlanes[0]
				f.Delete(&old)
				f.awaitNodes("the first control-plane machine is replaced", old.Name)

				f.Delete(f.cluster)
				f.awaitDeletion()
			})
		})
	}
}

func (f *fixture) awaitEndpoint() {
	f.T.Helper()
	f.await("the API server answers through the load balancer", func() error {
		_, err := f.workload("", "get", "--raw=/readyz")
		return err
	})
	f.Must(f.Get(f.cluster))
}

// awaitNodes returns the control plane's Machines, oldest first. None of them is the one named gone.
func (f *fixture) awaitNodes(what, gone string) (controlPlanes []clusterv1.Machine) {
	f.T.Helper()
	f.await(what, func() error {
		var machines clusterv1.MachineList
		f.Must(f.Client.List(f.Context(), &machines))
		controlPlanes = nil
		for _, machine := range machines.Items {
			// A control-plane Machine is ready only if its static pods and its etcd member are healthy.
			if machine.Name == gone || !meta.IsStatusConditionTrue(machine.Status.Conditions, clusterv1.MachineReadyCondition) {
				return fmt.Errorf("the Machine %s is %s, and not ready or not gone", machine.Name, machine.Status.Phase)
			}
			if _, is := machine.Labels[clusterv1.MachineControlPlaneLabel]; is {
				controlPlanes = append(controlPlanes, machine)
			}
		}
		if len(controlPlanes) != 3 || len(machines.Items) != 5 {
			return fmt.Errorf("there are %d Machines, %d of them in the control plane", len(machines.Items), len(controlPlanes))
		}
		if err := f.checkNodes(); err != nil {
			return err
		}
		return f.checkBackends(controlPlanes)
	})
	slices.SortFunc(controlPlanes, func(a, b clusterv1.Machine) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return controlPlanes
}

// checkNodes requires a ready Node for each VM and no other, with what Google's cloud controller manager has given it.
func (f *fixture) checkNodes() error {
	output, err := f.workload("", "get", "nodes", "--output=json")
	if err != nil {
		return err
	}
	var nodes corev1.NodeList
	f.Must(json.Unmarshal([]byte(output), &nodes))
	var got, want []string
	for _, node := range nodes.Items {
		_, controls := node.Labels["node-role.kubernetes.io/control-plane"]
		ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == "Ready" && c.Status == "True"
		})
		got = append(got, fmt.Sprint(node.Spec.ProviderID, " ready=", ready, " control-plane=", controls))
	}
	for _, vm := range f.Cloud.VMs(f.ID) {
		providerID := "gce://" + path.Join(f.ID, vm.Zone, vm.Name)
		want = append(want, fmt.Sprint(providerID, " ready=true control-plane=", strings.Contains(vm.Name, "control")))
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) || len(got) != 5 {
		return fmt.Errorf("the Nodes are %q, want %q", got, want)
	}
	return nil
}

// checkBackends asks Compute Engine, which must know these Machines' VMs as healthy, and no others.
func (f *fixture) checkBackends(controlPlanes []clusterv1.Machine) error {
	var want []string
	for _, machine := range controlPlanes {
		want = append(want, path.Base(machine.Spec.ProviderID)+" HEALTHY")
	}
	got := backendHealth(f.Project)
	if slices.Sort(want); !slices.Equal(got, want) {
		return fmt.Errorf("the backends are %q, want %q", got, want)
	}
	return nil
}

// pods are a server and its client, on different workers. The client finds the server by its Service's name.
const pods = `
apiVersion: v1
kind: Service
metadata: {name: server}
spec: {selector: {app: server}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Pod
metadata: {name: server, labels: {app: server}}
spec:
  terminationGracePeriodSeconds: 1
  containers:
  - {name: main, image: busybox, command: [sh, -c, 'echo "hello from $HOSTNAME" >/index.html && httpd -f -h /']}
---
apiVersion: v1
kind: Pod
metadata: {name: client}
spec:
  restartPolicy: Never
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: server}}}
  containers:
  - {name: main, image: busybox, command: [sh, -c, 'until timeout 5 wget -qO- http://server; do sleep 1; done']}
`

func (f *fixture) runPods() {
	f.T.Helper()
	f.await("a pod has reached another Node's pod by its Service, and kubectl logs shows the answer", func() error {
		if _, err := f.workload(pods, "apply", "--filename=-"); err != nil {
			return err
		}
		logs, err := f.workload("", "logs", "client")
		if err == nil && !strings.Contains(logs, "hello from server") {
			return fmt.Errorf("its log is %q", logs)
		}
		return err
	})
}

func (f *fixture) awaitDeletion() {
	f.T.Helper()
	f.await("the Cluster is gone", func() error {
		if err := f.Get(f.cluster); !errors.IsNotFound(err) {
			return fmt.Errorf("the project holds %q (%w)", f.Cloud.Resources(f.ID), err)
		}
		return nil
	})
	if left := f.Cloud.Resources(f.ID); len(left) > 0 {
		f.T.Errorf("the project still holds %q", left)
	}
	f.Eventually("the guests to end", func() error {
		if disks := must(filepath.Glob(f.DiskOf(f.ID, "*", "*")))(f.T); len(disks) > 0 {
			return fmt.Errorf("these disks remain: %q", disks)
		}
		return nil
	})
}
