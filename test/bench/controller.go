package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/internal/sandbox"
)

const controllerLog = "controller"

// controller is the process under test. It is known only by its flags and by controller-runtime's
// metrics, so any compatible controller can be measured.
type controller struct {
	run   *run
	abort context.CancelCauseFunc

	process    *sandbox.Process
	metricsURL string
	stopping   *atomic.Bool
	// earlier is what the processes before this one used.
	earlier processUsage
}

func (c *controller) start(ctx context.Context) error {
	health, err := sandbox.FreeAddress()
	if err != nil {
		return err
	}
	metrics, err := sandbox.FreeAddress()
	if err != nil {
		return err
	}
	binary, err := filepath.Abs(c.run.binary)
	if err != nil {
		return err
	}
	flags := slices.Concat([]string{
		// These are the flags that machine-api-operator sets.
		"--logtostderr=true", "--v=3", "--leader-elect=true", "--leader-elect-lease-duration=120s",
		"--namespace=" + namespace, "--feature-gates=MachineAPIMigration=false",
		"--max-concurrent-reconciles=" + strconv.Itoa(c.run.workers),
		// In a pod, these would come from the environment.
		"--leader-elect-resource-namespace=" + namespace, "--health-addr=" + health, "--metrics-bind-address=" + metrics,
	}, c.run.kind.flags)
	process, err := c.run.sandbox.StartProcess(controllerLog, binary, flags, c.run.cloud.variables)
	if err != nil {
		return err
	}
	stopping := &atomic.Bool{}
	c.process, c.metricsURL, c.stopping = process, "http://"+metrics+"/metrics", stopping
	go func() {
		if status := process.ExitCode(); !stopping.Load() {
			c.abort(fmt.Errorf("the controller exited with status %d", status))
		}
	}()
	for ctx.Err() == nil {
		if _, err := c.activity(ctx); !errors.Is(err, syscall.ECONNREFUSED) {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
	return context.Cause(ctx)
}

func (c *controller) stop() {
	c.stopping.Store(true)
	c.process.Terminate()
}

// restart returns the moment at which the new process was started.
func (c *controller) restart(ctx context.Context) (time.Time, error) {
	used, err := c.usage()
	if err != nil {
		return time.Time{}, err
	}
	c.earlier = used
	c.stop()
	// If the old process kept its lease, the new one would wait two minutes for it, and that wait is not to be measured.
	if err := c.run.sandbox.Client.DeleteAllOf(ctx, &coordinationv1.Lease{}, client.InNamespace(namespace)); err != nil {
		return time.Time{}, err
	}
	start := time.Now()
	return start, c.start(ctx)
}

func (c *controller) usage() (processUsage, error) {
	now, err := readProcess(c.process.PID())
	return processUsage{cpu: c.earlier.cpu + now.cpu, peakBytes: max(c.earlier.peakBytes, now.peakBytes)}, err
}

// activity is the state of the one controller that reconciles the benchmark's kind.
type activity struct {
	reconciles int
	// busy counts the objects in the queue or on a worker.
	busy int
	// working is set once it has the lease and its caches.
	working bool
}

func (c *controller) activity(ctx context.Context) (activity, error) {
	var now activity
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.metricsURL, nil)
	if err != nil {
		return now, err
	}
	request.Header.Set("Accept-Encoding", "identity")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return now, err
	}
	defer response.Body.Close()
	err = scanMetrics(response.Body, func(s sample) {
		switch {
		case s.name != "controller_runtime_reconcile_total" && s.name != "controller_runtime_active_workers" && s.name != "workqueue_depth":
		case s.label("controller") != c.run.kind.controller:
		case s.name == "controller_runtime_reconcile_total":
			now.reconciles += int(s.value)
			now.working = true
		default:
			now.busy += int(s.value)
		}
	})
	return now, err
}

// awaitWorkers waits until the controller's workers have started.
func (c *controller) awaitWorkers(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, 3*time.Minute,
		fmt.Errorf("%s shows no controller %q", c.metricsURL, c.run.kind.controller))
	defer cancel()
	for {
		now, err := c.activity(ctx)
		if err != nil {
			return err
		}
		if now.reconciles > 0 {
			return nil
		}
		if now.working && c.earlier.cpu == 0 {
			// The metrics appear a moment before the workers start.
			return sleep(ctx, time.Second)
		}
		if err := sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
}
