package demo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/config"
	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/sandbox"
)

const (
	pollPeriod = 100 * time.Millisecond
	patience   = 3 * time.Minute
)

type stage struct {
	box      *sandbox.Sandbox
	cloud    *compute.Service
	out      io.Writer
	terminal bool
}

// echo shows the command that has the same effect as a step.
func (s *stage) echo(format string, args ...any) { fmt.Fprintf(s.out, "\n$ "+format+"\n", args...) }

// sample returns the objects of a file or folder under config/.
func sample(name string) ([]*unstructured.Unstructured, error) {
	if path.Ext(name) == "" {
		name += "/*.yaml"
	}
	objects, err := sandbox.ReadManifests(config.FS, name)
	for _, object := range objects {
		object.SetNamespace(sandbox.Namespace)
	}
	return objects, err
}

func apply(name string) step {
	return func(ctx context.Context, s *stage) error {
		s.echo("kubectl apply -f config/%s", name)
		objects, err := sample(name)
		if err != nil {
			return err
		}
		for _, object := range objects {
			if err := s.box.Client.Create(ctx, object); err != nil {
				return err
			}
		}
		return nil
	}
}

// remove deletes a sample, and follows its Machines until they and its objects are gone.
func remove(name string) step {
	return func(ctx context.Context, s *stage) error {
		s.echo("kubectl delete -f config/%s", name)
		objects, err := sample(name)
		if err != nil {
			return err
		}
		for _, object := range objects {
			if err := s.box.Client.Delete(ctx, object); err != nil {
				return err
			}
		}
		if err := awaitMachines(0)(ctx, s); err != nil {
			return err
		}
		for _, object := range objects {
			err := wait.PollUntilContextTimeout(ctx, pollPeriod, patience, true, func(ctx context.Context) (bool, error) {
				err := s.box.Client.Get(ctx, client.ObjectKeyFromObject(object), object)
				return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
			})
			if err != nil {
				return fmt.Errorf("waiting for %s %s to go: %w", object.GetKind(), object.GetName(), err)
			}
		}
		return nil
	}
}

func scale(name string, replicas int) step {
	return func(ctx context.Context, s *stage) error {
		s.echo("kubectl scale machineset %s --replicas=%d", name, replicas)
		set := &machinev1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.Namespace, Name: name}}
		return s.box.Client.Patch(ctx, set, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas)))
	}
}

func stockout(zone, machineType string) step {
	return func(_ context.Context, s *stage) error {
		s.echo("gcectl fault stockout --zone %s --machine-type %s", zone, machineType)
		s.box.Cloud.Inject(emulator.Stockout(emulator.Match{Zone: zone, MachineType: machineType}))
		return nil
	}
}

// showEvents waits until every Machine has an event with that reason, and shows them.
func showEvents(reason string) step {
	return func(ctx context.Context, s *stage) error {
		machines, err := s.machines(ctx)
		if err != nil {
			return err
		}
		var events corev1.EventList
		err = wait.PollUntilContextTimeout(ctx, pollPeriod, patience, true, func(ctx context.Context) (bool, error) {
			err := s.box.Client.List(ctx, &events, client.MatchingFields{"reason": reason})
			return len(events.Items) >= len(machines), err
		})
		if err != nil {
			return fmt.Errorf("waiting for %s events: %w", reason, err)
		}
		var rows [][]string
		for _, event := range events.Items {
			rows = append(rows, []string{event.InvolvedObject.Name, event.Message})
		}
		return s.table("Their events say why:", rows)
	}
}

// awaitMachines shows progress until there are exactly that many Machines, VMs and Nodes, all running.
func awaitMachines(want int) step {
	return func(ctx context.Context, s *stage) error {
		start, shown := time.Now(), ""
		if s.terminal {
			defer fmt.Fprintln(s.out)
		}
		return wait.PollUntilContextTimeout(ctx, pollPeriod, patience, true, func(ctx context.Context) (bool, error) {
			machines, err := s.machines(ctx)
			if err != nil {
				return false, err
			}
			vms, err := s.vms(ctx)
			if err != nil {
				return false, err
			}
			var nodes corev1.NodeList
			if err := s.box.Client.List(ctx, &nodes); err != nil {
				return false, err
			}
			phases := map[string]int{}
			for _, machine := range machines {
				phases[ptr.Deref(machine.Status.Phase, "New")]++
				if message := machine.Status.ErrorMessage; message != nil {
					return false, fmt.Errorf("%s has failed: %s", machine.Name, *message)
				}
			}

			line := fmt.Sprintf("VMs: %d  Nodes: %d  Machines: %s", len(vms), len(nodes.Items), describe(phases))
			if s.terminal {
				fmt.Fprintf(s.out, "\r\x1b[K%5.1fs  %s", time.Since(start).Seconds(), line)
			} else if line != shown {
				fmt.Fprintf(s.out, "%5.1fs  %s\n", time.Since(start).Seconds(), line)
			}
			shown = line
			return len(machines) == want && phases[machinev1.PhaseRunning] == want && len(vms) == want && len(nodes.Items) == want, nil
		})
	}
}

func describe(phases map[string]int) string {
	var parts []string
	for _, phase := range slices.Sorted(maps.Keys(phases)) {
		parts = append(parts, fmt.Sprintf("%d %s", phases[phase], phase))
	}
	return cmp.Or(strings.Join(parts, ", "), "0")
}

func showMachines(ctx context.Context, s *stage) error {
	machines, err := s.machines(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{{"MACHINE", "PHASE", "TYPE", "PROVIDER ID"}}
	for _, machine := range machines {
		rows = append(rows, []string{
			machine.Name, ptr.Deref(machine.Status.Phase, ""),
			machine.Labels["machine.openshift.io/instance-type"], ptr.Deref(machine.Spec.ProviderID, ""),
		})
	}
	return s.table("As Kubernetes sees them:", rows)
}

func showVMs(ctx context.Context, s *stage) error {
	vms, err := s.vms(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{{"VM", "STATUS", "TYPE", "ZONE", "SUBNETWORK", "INTERNAL IP"}}
	for _, vm := range vms {
		nic := vm.NetworkInterfaces[0]
		rows = append(rows, []string{vm.Name, vm.Status, path.Base(vm.MachineType), path.Base(vm.Zone), path.Base(nic.Subnetwork), nic.NetworkIP})
	}
	return s.table("As Compute Engine sees them:", rows)
}

func showAddresses(ctx context.Context, s *stage) error {
	addresses, err := s.addresses(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{{"ADDRESS", "PUBLIC IP", "USED BY"}}
	for _, address := range addresses {
		rows = append(rows, []string{address.Name, address.Address, names(address.Users)})
	}
	return s.table("Each has an address from the pool:", rows)
}

func showDisks(ctx context.Context, s *stage) error {
	disks, err := s.disks(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{{"DISK", "POLICIES"}}
	for _, disk := range disks {
		rows = append(rows, []string{disk.Name, names(disk.ResourcePolicies)})
	}
	return s.table("Their disks are on the schedule:", rows)
}

// names returns the last part of each link.
func names(links []string) string {
	var names []string
	for _, link := range links {
		names = append(names, path.Base(link))
	}
	return strings.Join(names, ", ")
}

func (s *stage) table(title string, rows [][]string) error {
	fmt.Fprintf(s.out, "\n%s\n", title)
	table := tabwriter.NewWriter(s.out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintf(table, "  %s\n", strings.Join(row, "\t"))
	}
	return table.Flush()
}

func (s *stage) machines(ctx context.Context) ([]machinev1.Machine, error) {
	var list machinev1.MachineList
	err := s.box.Client.List(ctx, &list)
	return list.Items, err
}

func (s *stage) vms(ctx context.Context) ([]*compute.Instance, error) {
	var vms []*compute.Instance
	err := s.cloud.Instances.AggregatedList(sandbox.Project).Pages(ctx, func(page *compute.InstanceAggregatedList) error {
		for _, zone := range page.Items {
			vms = append(vms, zone.Instances...)
		}
		return nil
	})
	slices.SortFunc(vms, func(a, b *compute.Instance) int { return cmp.Compare(a.Name, b.Name) })
	return vms, err
}

func (s *stage) disks(ctx context.Context) ([]*compute.Disk, error) {
	var disks []*compute.Disk
	err := s.cloud.Disks.AggregatedList(sandbox.Project).Pages(ctx, func(page *compute.DiskAggregatedList) error {
		for _, zone := range page.Items {
			disks = append(disks, zone.Disks...)
		}
		return nil
	})
	return disks, err
}

func (s *stage) addresses(ctx context.Context) ([]*compute.Address, error) {
	var addresses []*compute.Address
	err := s.cloud.Addresses.AggregatedList(sandbox.Project).Pages(ctx, func(page *compute.AddressAggregatedList) error {
		for _, region := range page.Items {
			addresses = append(addresses, region.Addresses...)
		}
		return nil
	})
	return addresses, err
}
