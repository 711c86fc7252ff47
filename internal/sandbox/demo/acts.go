// Package demo is the tour that `make demo` gives: the samples under config/, played in a sandbox.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/option"

	"github.com/gceactuator/gce-actuator/internal/sandbox"
)

// A step does one thing that the audience sees.
type step func(context.Context, *stage) error

type act struct {
	title string
	steps []step
}

const (
	singleMachine = "samples/machines/machine.yaml"
	workers       = "samples/machines/machineset.yaml"
	withFallback  = "samples/machines/fallback.yaml"
	companions    = "samples/companions"
)

var acts = []act{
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
}

// Play runs the demo and narrates it to out. On a terminal, progress stays on one line.
func Play(ctx context.Context, box *sandbox.Sandbox, out io.Writer, terminal bool) error {
	cloud, err := compute.NewService(ctx, option.WithEndpoint(box.CloudURL+"/compute/v1/"), option.WithoutAuthentication())
	if err != nil {
		return err
	}
	s := &stage{box: box, cloud: cloud, out: out, terminal: terminal}
	for i, act := range acts {
		fmt.Fprintf(out, "\n== %d. %s\n", i+1, act.title)
		for _, step := range act.steps {
			if err := step(ctx, s); err != nil {
				return fmt.Errorf("%s: %w\nThe controller said:\n%s", act.title, err, box.LogTail("controller", 20))
			}
		}
	}
	fmt.Fprintln(out, "\nTo try your own manifests: gcectl sandbox -- bash")
	return nil
}

func requireEmptyCloud(ctx context.Context, s *stage) error {
	vms, err := s.vms(ctx)
	if err != nil {
		return err
	}
	disks, err := s.disks(ctx)
	if err != nil {
		return err
	}
	addresses, err := s.addresses(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(s.out, "Compute Engine has %d VMs, %d disks and %d addresses.\n", len(vms), len(disks), len(addresses))
	if len(vms)+len(disks)+len(addresses) > 0 {
		return errors.New("there should be none")
	}
	return nil
}
