package harness

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/option"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/sandbox"
)

// A Project is one test's namespace, with the sandbox's Secrets, and its Google Cloud project.
// Its methods end the test when they fail.
type Project struct {
	*Env
	T         testing.TB
	Namespace string
	ID        string
	// Controller watches this namespace alone, so a test may kill it (unless Options.ClusterWide).
	Controller *sandbox.Controller
	// Timeout lengthens waits, for a cloud that is slower than the emulator.
	Timeout time.Duration

	replicas int
}

// Project returns a new project with a running controller, which gets args as further flags.
func (e *Env) Project(t testing.TB, args ...string) *Project {
	t.Helper()
	p := e.EmptyProject(t)
	if !e.options.ClusterWide {
		p.StartReplica(args...)
	}
	return p
}

// EmptyProject returns a new project whose controller is yet to be started, with StartReplica.
func (e *Env) EmptyProject(t testing.TB) *Project {
	t.Helper()
	SkipIfShort(t)
	dependOnSources()
	number := e.projects.Add(1)
	p := &Project{Env: e, T: t, Namespace: fmt.Sprintf("test-%03d", number), ID: fmt.Sprintf("project-%03d", number),
		Controller: e.Controller}
	p.Must(e.CreateNamespace(t.Context(), p.Namespace, p.ID))
	t.Cleanup(func() {
		if t.Failed() && e.Controller != nil {
			p.showLog(e.Controller.Name, func(line string) bool {
				return strings.Contains(line, p.Namespace) || strings.Contains(line, p.ID)
			})
		}
	})
	return p
}

// StartReplica starts one more controller for the namespace. The first becomes p.Controller.
func (p *Project) StartReplica(args ...string) *sandbox.Controller {
	p.T.Helper()
	p.replicas++
	name := fmt.Sprintf("%s-controller-%d", p.Namespace, p.replicas)
	controller, err := p.startController(p.Context(), name, p.Namespace, p.options.RBAC, slices.Concat(p.options.Args, args)...)
	p.Must(err)
	p.T.Cleanup(func() {
		controller.Kill()
		if err := p.checkLog(name); err != nil {
			p.T.Error(err)
		}
		if p.T.Failed() {
			p.showLog(name, func(string) bool { return true })
		}
	})
	if p.Controller == nil {
		p.Controller = controller
	}
	return controller
}

// Restart kills p.Controller, if it still runs, and starts it again.
func (p *Project) Restart() {
	p.T.Helper()
	p.Controller.Kill()
	p.Must(p.Controller.Start(p.Context()))
}

// startUpLine matches what controller-runtime logs for each watch, which would crowd out the lines that explain a failure.
var startUpLine = regexp.MustCompile(`"(Starting (EventSource|Controller|workers)|Caches populated)"`)

func (p *Project) showLog(name string, relevant func(line string) bool) {
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(p.Log(name))), func(line string) bool {
		return !relevant(line) || startUpLine.MatchString(line)
	})
	p.T.Logf("the end of the log of %s:\n%s", name, strings.Join(lines[max(0, len(lines)-60):], ""))
}

// Context ends with the test.
func (p *Project) Context() context.Context { return p.T.Context() }

// Compute returns Google's client, for changing the cloud as somebody else would.
func (p *Project) Compute() *compute.Service {
	p.T.Helper()
	service, err := compute.NewService(p.Context(),
		option.WithEndpoint(p.CloudURL+"/compute/v1/"), option.WithHTTPClient(&http.Client{Transport: p.Cloud.Transport()}))
	p.Must(err)
	return service
}

// Inject adds a fault to this project alone, and returns its id for Cloud.Clear and Cloud.Fault.
func (p *Project) Inject(fault emulator.Fault) int {
	fault.Project = p.ID
	id := p.Cloud.Inject(fault)
	p.T.Cleanup(func() { p.Cloud.Clear(id) })
	return id
}

// AwaitHits waits until a fault has met that many calls. A held call counts once it is held.
func (p *Project) AwaitHits(id, count int) {
	p.T.Helper()
	p.Eventually(fmt.Sprintf("%d calls to meet the fault", count), func() error {
		fault := p.Cloud.Fault(id)
		hits := fault.Hits
		if fault.Effect == emulator.Hold || fault.Effect == emulator.HoldReply {
			hits = fault.Held
		}
		if hits < count {
			return fmt.Errorf("%d have", hits)
		}
		return nil
	})
}

// VM returns the project's VM of that name, in whichever zone.
func (p *Project) VM(name string) *compute.Instance {
	p.T.Helper()
	for _, vm := range p.Cloud.Instances(p.ID) {
		if vm.Name == name {
			return vm
		}
	}
	p.T.Fatalf("there is no VM %s; there are %v", name, p.VMNames())
	return nil
}

// VMNames returns the sorted names of the project's VMs.
func (p *Project) VMNames() []string {
	var names []string
	for _, vm := range p.Cloud.Instances(p.ID) {
		names = append(names, vm.Name)
	}
	slices.Sort(names)
	return names
}

// Writes returns the methods of the writes that the cloud has accepted in the project, oldest first.
func (p *Project) Writes() []string {
	var methods []string
	for _, write := range p.Cloud.Writes(p.ID) {
		methods = append(methods, write.Method)
	}
	return methods
}

// RequireEmptyCloud fails the test if the project has a VM or a disk.
func (p *Project) RequireEmptyCloud() {
	p.T.Helper()
	if names := p.VMNames(); len(names) > 0 {
		p.T.Errorf("VMs are left: %v", names)
	}
	for _, disk := range p.Cloud.Disks(p.ID) {
		p.T.Errorf("disk %s is left", disk.Name)
	}
}
