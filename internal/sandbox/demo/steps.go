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

type runner struct {
	box     *sandbox.Sandbox
	out     io.Writer
	oneLine bool
}

func poll(ctx context.Context, done wait.ConditionWithContextFunc) error {
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 3*time.Minute, true, done)
}

// showProgress polls until check reports done, and prints each new line that it returns.
func (r *runner) showProgress(ctx context.Context, check func(context.Context) (line string, done bool, err error)) error {
	start, shown := time.Now(), ""
	if r.oneLine {
		defer fmt.Fprintln(r.out)
	}
	return poll(ctx, func(ctx context.Context) (bool, error) {
		line, done, err := check(ctx)
		switch {
		case err != nil:
		case r.oneLine:
			fmt.Fprintf(r.out, "\r\x1b[K%5.1fs  %s", time.Since(start).Seconds(), line)
		case line != shown:
			fmt.Fprintf(r.out, "%5.1fs  %s\n", time.Since(start).Seconds(), line)
		}
		shown = line
		return done, err
	})
}

// deleteAndWait deletes objects, runs the step that shows their Machines going, and waits until the objects are gone.
func deleteAndWait[T client.Object](ctx context.Context, r *runner, awaitMachines step, objects ...T) error {
	for _, object := range objects {
		if err := r.box.Client.Delete(ctx, object); err != nil {
			return err
		}
	}
	if err := awaitMachines(ctx, r); err != nil {
		return err
	}
	for _, object := range objects {
		err := poll(ctx, func(ctx context.Context) (bool, error) {
			err := r.box.Client.Get(ctx, client.ObjectKeyFromObject(object), object)
			return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
		})
		if err != nil {
			return fmt.Errorf("waiting for %s to be deleted: %w", object.GetName(), err)
		}
	}
	return nil
}

// echo shows the command that has the same effect as a step.
func (r *runner) echo(format string, args ...any) { fmt.Fprintf(r.out, "\n$ "+format+"\n", args...) }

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
	return func(ctx context.Context, r *runner) error {
		r.echo("kubectl apply -f config/%s", name)
		objects, err := sample(name)
		if err != nil {
			return err
		}
		for _, object := range objects {
			if err := r.box.Client.Create(ctx, object); err != nil {
				return err
			}
		}
		return nil
	}
}

func remove(name string) step {
	return func(ctx context.Context, r *runner) error {
		r.echo("kubectl delete -f config/%s", name)
		objects, err := sample(name)
		if err != nil {
			return err
		}
		return deleteAndWait(ctx, r, awaitMachines(0), objects...)
	}
}

func scale(name string, replicas int) step {
	return func(ctx context.Context, r *runner) error {
		r.echo("kubectl scale machineset %s --replicas=%d", name, replicas)
		set := &machinev1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.Namespace, Name: name}}
		return r.box.Client.Patch(ctx, set, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas)))
	}
}

func stockout(zone, machineType string) step {
	return func(_ context.Context, r *runner) error {
		r.echo("gcectl fault stockout --zone %s --machine-type %s", zone, machineType)
		r.box.Cloud.Inject(emulator.Stockout(emulator.Match{Zone: zone, MachineType: machineType}))
		return nil
	}
}

// showEvents waits until every Machine has an event with that reason, and shows them.
func showEvents(reason string) step {
	return func(ctx context.Context, r *runner) error {
		var machines machinev1.MachineList
		if err := r.box.Client.List(ctx, &machines); err != nil {
			return err
		}
		var events corev1.EventList
		err := poll(ctx, func(ctx context.Context) (bool, error) {
			err := r.box.Client.List(ctx, &events, client.MatchingFields{"reason": reason})
			return len(events.Items) >= len(machines.Items), err
		})
		if err != nil {
			return fmt.Errorf("waiting for %s events: %w", reason, err)
		}
		var rows [][]string
		for _, event := range events.Items {
			rows = append(rows, []string{event.InvolvedObject.Name, event.Message})
		}
		return r.table("Their events say why:", rows)
	}
}

// awaitMachines shows progress until there are exactly that many Machines, VMs and Nodes, all running.
func awaitMachines(want int) step {
	return func(ctx context.Context, r *runner) error {
		return r.showProgress(ctx, func(ctx context.Context) (string, bool, error) {
			var machines machinev1.MachineList
			var nodes corev1.NodeList
			if err := cmp.Or(r.box.Client.List(ctx, &machines), r.box.Client.List(ctx, &nodes)); err != nil {
				return "", false, err
			}
			phases := map[string]int{}
			for _, machine := range machines.Items {
				phases[ptr.Deref(machine.Status.Phase, "New")]++
				if message := machine.Status.ErrorMessage; message != nil {
					return "", false, fmt.Errorf("%s has failed: %s", machine.Name, *message)
				}
			}
			vms := len(r.box.Cloud.VMs(sandbox.Project))
			line := fmt.Sprintf("VMs: %d  Nodes: %d  Machines: %s", vms, len(nodes.Items), describe(phases))
			return line, allEqual(want, len(machines.Items), phases[machinev1.PhaseRunning], vms, len(nodes.Items)), nil
		})
	}
}

func allEqual(counts ...int) bool { return slices.Min(counts) == slices.Max(counts) }

func describe(phases map[string]int) string {
	var parts []string
	for _, phase := range slices.Sorted(maps.Keys(phases)) {
		parts = append(parts, fmt.Sprintf("%d %s", phases[phase], phase))
	}
	return cmp.Or(strings.Join(parts, ", "), "0")
}

func showMachines(ctx context.Context, r *runner) error {
	var machines machinev1.MachineList
	if err := r.box.Client.List(ctx, &machines); err != nil {
		return err
	}
	rows := [][]string{{"MACHINE", "PHASE", "TYPE", "PROVIDER ID"}}
	for _, machine := range machines.Items {
		rows = append(rows, []string{
			machine.Name, ptr.Deref(machine.Status.Phase, ""),
			machine.Labels["machine.openshift.io/instance-type"], ptr.Deref(machine.Spec.ProviderID, ""),
		})
	}
	return r.table("As Kubernetes sees them:", rows)
}

func showVMs(_ context.Context, r *runner) error {
	vms := r.box.Cloud.Instances(sandbox.Project)
	slices.SortFunc(vms, func(a, b *compute.Instance) int { return cmp.Compare(a.Name, b.Name) })
	rows := [][]string{{"VM", "STATUS", "TYPE", "ZONE", "SUBNETWORK", "INTERNAL IP"}}
	for _, vm := range vms {
		nic := vm.NetworkInterfaces[0]
		rows = append(rows, []string{
			vm.Name, vm.Status, path.Base(vm.MachineType), path.Base(vm.Zone), path.Base(nic.Subnetwork), nic.NetworkIP,
		})
	}
	return r.table("As Compute Engine sees them:", rows)
}

func showAddresses(_ context.Context, r *runner) error {
	rows := [][]string{{"ADDRESS", "PUBLIC IP", "USED BY"}}
	for _, address := range r.box.Cloud.Addresses(sandbox.Project) {
		rows = append(rows, []string{address.Name, address.Address, names(address.Users)})
	}
	return r.table("Each has an address from the pool:", rows)
}

func showDisks(_ context.Context, r *runner) error {
	rows := [][]string{{"DISK", "POLICIES"}}
	for _, disk := range r.box.Cloud.Disks(sandbox.Project) {
		rows = append(rows, []string{disk.Name, names(disk.ResourcePolicies)})
	}
	return r.table("Their disks are on the schedule:", rows)
}

// names returns the last part of each link.
func names(links []string) string {
	var names []string
	for _, link := range links {
		names = append(names, path.Base(link))
	}
	return strings.Join(names, ", ")
}

func (r *runner) table(title string, rows [][]string) error {
	fmt.Fprintf(r.out, "\n%s\n", title)
	table := tabwriter.NewWriter(r.out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintf(table, "  %s\n", strings.Join(row, "\t"))
	}
	return table.Flush()
}
