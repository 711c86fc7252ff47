// Command bench measures a built controller against a real API server and the emulator, each in a
// process of its own. docs/performance.md describes the method; `make bench` runs it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

// settings are the command's flags.
type settings struct {
	controller, peer, gcectl string
	// size is the number of objects; zero leaves it to the scenario.
	size     int
	patience time.Duration
	profiles string
}

func main() {
	var s settings
	known := strings.Join(slices.Sorted(maps.Keys(scenarios)), ", ")
	names := flag.String("scenarios", "fleet,drain,rollout", "Comma-separated scenarios to run, from: "+known+".")
	flag.StringVar(&s.controller, "controller", "bin/machine-controller-manager", "The controller to measure.")
	flag.StringVar(&s.peer, "peer", "", "Another drop-in controller, to compare with in the scenarios fleet and drain.")
	flag.StringVar(&s.gcectl, "gcectl", "bin/gcectl", "The gcectl that serves the emulator.")
	flag.IntVar(&s.size, "n", 0, "Number of objects, if not the scenario's own.")
	flag.DurationVar(&s.patience, "patience", 40*time.Minute, "How long one stage may take.")
	flag.StringVar(&s.profiles, "profiles", "", "Existing folder for the API server's profiles and the controllers' logs.")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := s.run(ctx, strings.Split(*names, ","), known)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (s settings) run(ctx context.Context, names []string, known string) error {
	for _, name := range names {
		if scenarios[name] == nil {
			return fmt.Errorf("there is no scenario %q; choose from %s", name, known)
		}
	}
	if s.size < 0 {
		return errors.New("-n must not be negative")
	}
	// This is checked now, so that a mistake does not show only after the first of several runs.
	for _, path := range []string{s.controller, s.gcectl, s.peer, s.profiles} {
		if _, err := os.Stat(path); path != "" && err != nil {
			return err
		}
	}
	for _, name := range names {
		if err := scenarios[name](ctx, s); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}
