// Package harness runs the built controller, under the shipped RBAC, against a real API server and
// the emulator. A test package shares one cluster and cloud; each test gets a Project in them.
//
//	var env *harness.Env
//
//	func TestMain(m *testing.M) { harness.Main(m, &env, harness.Options{}) }
//
//	func TestSomething(t *testing.T) {
//		t.Parallel()
//		p := env.Project(t)
//		p.Run(p.Machine("one"))
//	}
package harness

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/sandbox"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
)

// Options describe an Env. The zero value runs the default controllers as OpenShift would.
type Options struct {
	// Controllers and Args are the controller's --controllers and further flags.
	Controllers, Args []string
	// RBAC are the files of config.FS whose roles the controller gets. The default is DefaultRBAC.
	RBAC []string
	// ClusterWide runs one controller for all namespaces, Env.Controller, and none per Project.
	ClusterWide bool
	// NoPeers leaves out the Machine API's MachineSet, nodelink and health-check controllers.
	NoPeers bool
	// AllowForbidden keeps a request that RBAC refused from failing the test.
	AllowForbidden bool
	// Sandbox selects CRDs, modes and the cloud. Zero latencies become short ones, and the
	// discovery check is always on.
	Sandbox sandbox.Options
}

// DefaultRBAC holds the roles of the default controllers.
const DefaultRBAC = "rbac/roles.yaml"

const controllerBinary = "machine-controller-manager"

// An Env is a running cluster and cloud.
type Env struct {
	*sandbox.Sandbox
	// Controller is set with Options.ClusterWide.
	Controller *sandbox.Controller

	options  Options
	binary   string
	projects atomic.Int32
}

// Main runs a package's tests with one Env, and exits. With -short there is no Env, and a test that asks for a Project is skipped.
func Main(m *testing.M, env **Env, options Options) {
	// These tests mostly wait, so more of them can run at once than there are cores.
	_ = flag.Set("test.parallel", "8") // The command line, parsed next, still decides.
	flag.Parse()
	if testing.Short() {
		os.Exit(m.Run())
	}
	var err error
	*env, err = start(context.Background(), options)
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		os.Exit(1)
	}
	status := m.Run()
	if err := (*env).stop(); err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		status = 1
	}
	os.Exit(status)
}

// SkipIfShort leaves a test out of `make test-unit`. Start and Project call it.
// A test must call it itself if it starts a server in another way, such as by `gcectl sandbox`, or fetches a program.
func SkipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("it needs a server or a downloaded program")
	}
}

// Start returns an Env for one test alone, such as one that restarts the API server.
func Start(t testing.TB, options Options) *Env {
	t.Helper()
	SkipIfShort(t)
	dependOnSources()
	env, err := start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := env.stop(); err != nil {
			t.Error(err)
		}
	})
	return env
}

func start(ctx context.Context, options Options) (*Env, error) {
	binary, err := build("./cmd/" + controllerBinary)
	if err != nil {
		return nil, err
	}
	if options.RBAC == nil {
		options.RBAC = []string{DefaultRBAC}
	}
	if options.Controllers != nil {
		options.Args = append([]string{"--controllers=" + strings.Join(options.Controllers, ",")}, options.Args...)
	}
	cloud := &options.Sandbox.Cloud
	cloud.CheckDiscovery = true
	if cloud.Latencies == (emulator.Latencies{}) {
		cloud.Latencies = emulator.Latencies{
			Boot: 300 * time.Millisecond, Delete: 200 * time.Millisecond, Operation: 50 * time.Millisecond, PreemptionNotice: time.Second,
		}
	}
	box, err := sandbox.Start(ctx, options.Sandbox)
	if err != nil {
		return nil, err
	}

	if err := kinds.AddToScheme(box.Client.Scheme()); err != nil {
		return nil, err
	}
	e := &Env{Sandbox: box, options: options, binary: binary}
	if !options.NoPeers {
		_, err = e.startController(ctx, "peers", "", []string{"machineapi/rbac/roles.yaml"},
			"--controllers=machineset-replicas,nodelink,machinehealthcheck")
	}
	if err == nil && options.ClusterWide {
		e.Controller, err = e.startController(ctx, "controller", "", options.RBAC, options.Args...)
	}
	if err != nil {
		return nil, errors.Join(err, box.Stop())
	}
	return e, nil
}

func (e *Env) startController(ctx context.Context, name, namespace string, roles []string, args ...string) (*sandbox.Controller, error) {
	kubeconfig, err := e.ServiceAccount(ctx, namespace, name, roles...)
	if err != nil {
		return nil, err
	}
	return e.StartController(ctx, name, kubeconfig, []string{e.binary},
		slices.Concat([]string{"--namespace=" + namespace, "--inventory-period=1s", "--v=2"}, args)...)
}

func (e *Env) stop() error {
	problems := []error{e.checkLog("peers"), e.checkLog("controller")}
	for _, violation := range e.Cloud.Violations() {
		problems = append(problems, fmt.Errorf("discovery check: %s", violation))
	}
	return errors.Join(append(problems, e.Stop())...)
}

// Log returns all that the named process has written.
func (e *Env) Log(name string) string {
	text, _ := os.ReadFile(e.LogPath(name))
	return string(text)
}

// checkLog reports faults that do not stop the controller but must fail the test: a recovered panic,
// a request outside its roles, or a key in the log.
func (e *Env) checkLog(name string) error {
	for line := range strings.Lines(e.Log(name)) {
		switch {
		case strings.Contains(line, "PRIVATE KEY"):
			return fmt.Errorf("%s logged a private key", name)
		case strings.Contains(line, "Observed a panic"), strings.HasPrefix(line, "panic:"), strings.HasPrefix(line, "fatal error:"):
			return fmt.Errorf("%s panicked: %s", name, line)
		case strings.Contains(line, "is forbidden: User") && !e.options.AllowForbidden:
			return fmt.Errorf("%s needs more than the shipped RBAC: %s", name, line)
		}
	}
	return nil
}
