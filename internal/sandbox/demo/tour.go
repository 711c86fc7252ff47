// Package demo holds the guided tours of `gcectl demo`. They apply the samples under config/ in a sandbox.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/gceactuator/gce-actuator/internal/sandbox"
)

// A Tour is a list of sections.
type Tour struct {
	// NeedsClusterAPI is true if the sandbox must run Cluster API's manager.
	NeedsClusterAPI bool
	sections        []section
}

type section struct {
	title string
	steps []step
}

// A step does one thing and prints it.
type step func(context.Context, *runner) error

const (
	singleMachine = "samples/machines/machine.yaml"
	workers       = "samples/machines/machineset.yaml"
	withFallback  = "samples/machines/fallback.yaml"
	companions    = "samples/companions"
)

// MachineAPI shows Machines, MachineSets and companions.
var MachineAPI = Tour{sections: []section{
	{"One Machine, made by hand", []step{
		apply(singleMachine), awaitMachines(1), showMachines, showVMs,
		remove(singleMachine),
	}},
	{"A MachineSet, scaled from 0 to 5, 2 and 0", []step{
		apply(workers),
		scale("demo-workers", 5), awaitMachines(5), showMachines, showVMs,
		scale("demo-workers", 2), awaitMachines(2), showVMs,
		scale("demo-workers", 0), awaitMachines(0),
	}},
	{"A subnetwork, a pool of addresses, a snapshot schedule and their Machines, from one apply", []step{
		apply(companions), awaitMachines(3), showVMs, showAddresses, showDisks,
		remove(companions),
	}},
	{"A zone runs out of a machine type, and Machines take their fallback", []step{
		stockout("us-central1-c", "n2-standard-8"),
		apply(withFallback), awaitMachines(2), showVMs, showEvents("Fallback"),
		remove(withFallback),
	}},
	{"What is left", []step{requireEmptyCloud}},
}}

// Run runs the tour and describes it on out. With oneLine, each progress line overwrites the last, which needs a terminal.
func (t Tour) Run(ctx context.Context, box *sandbox.Sandbox, out io.Writer, oneLine bool) error {
	r := &runner{box: box, out: out, oneLine: oneLine}
	for i, section := range t.sections {
		fmt.Fprintf(out, "\n== %d. %s\n", i+1, section.title)
		for _, step := range section.steps {
			if err := step(ctx, r); err != nil {
				err = fmt.Errorf("%s: %w\nThe controller said:\n%s", section.title, err, box.LogTail("controller", 20))
				if t.NeedsClusterAPI {
					err = fmt.Errorf("%w\n%s said:\n%s", err, sandbox.ClusterAPI, box.LogTail(sandbox.ClusterAPI, 20))
				}
				return err
			}
		}
	}
	command := "gcectl sandbox"
	if t.NeedsClusterAPI {
		command += " --cluster-api"
	}
	fmt.Fprintf(out, "\nTo try your own manifests: %s -- bash\n", command)
	return nil
}

func requireEmptyCloud(_ context.Context, r *runner) error {
	cloud := r.box.Cloud
	vms, disks, addresses := len(cloud.VMs(sandbox.Project)), len(cloud.Disks(sandbox.Project)), len(cloud.Addresses(sandbox.Project))
	fmt.Fprintf(r.out, "Compute Engine has %d VMs, %d disks and %d addresses.\n", vms, disks, addresses)
	if vms+disks+addresses > 0 {
		return errors.New("there should be none")
	}
	return nil
}
