package simulation

import (
	"context"
	"errors"
	"net/http"
	"path"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/actuators/controllers/attachment"
	"github.com/gceactuator/gce-actuator/pkg/actuators/controllers/companion"
	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance/instancetest"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
	"github.com/gceactuator/gce-actuator/test/simulation/internal/fakekube"
)

const controller = "controller"

var errDead = errors.New("the process is dead")

// process is one run of the controller. All that it holds in memory dies with it.
type process struct {
	world *world
	ctx   context.Context
	kill  context.CancelFunc

	// Guarded by world.mu. If stepsToCrash is positive, it counts down to a crash that lasts for downtime.
	stepsToCrash int
	downtime     time.Duration
}

// start starts the controller, unless it runs.
func (w *world) start() {
	p := &process{world: w}
	w.locked(func() {
		if w.process == nil || w.process.ctx.Err() != nil {
			p.ctx, p.kill = context.WithCancel(w.ctx)
			w.process = p
			w.logLocked(controller, "starts")
		}
	})
	if p.ctx == nil {
		return
	}
	if err := p.launch(); err != nil {
		p.failed(err)
	}
}

func (p *process) launch() error {
	w := p.world
	mgr := w.store.NewManager(p.ctx, fakekube.Process{
		Name: controller, Network: p.callAPIServer, Lag: w.cacheLag, OnEvent: p.record, OnFailure: p.failed,
	})
	endpoint := emulator.InProcessURL
	clients := cloud.NewClients(p.ctx, cloud.Config{ComputeEndpoint: endpoint, HubEndpoint: endpoint, Transport: p})
	secrets, err := credentials.New(p.ctx, mgr, clients)
	if err != nil {
		return err
	}
	if w.kind != nil {
		err = p.addCompanionControllers(mgr, secrets)
	} else {
		err = p.addMachineControllers(mgr, secrets)
	}
	if err == nil {
		mgr.Launch()
	}
	return err
}

func (p *process) addMachineControllers(mgr *fakekube.Manager, secrets *credentials.Source) error {
	config := instance.Config{Secrets: secrets, Companions: instancetest.NoCompanions{}, Random: p.world.seeded}
	if p.world.addresses {
		resolver, err := attachment.AddResolver(resolverManager{mgr, mgr.Over(p.sendAtOnce)}, "")
		if err != nil {
			return err
		}
		config.Companions = resolver
	}
	return p.world.api.addControllers(p, mgr, config)
}

func (p *process) addCompanionControllers(mgr *fakekube.Manager, secrets *credentials.Source) error {
	resolver, err := attachment.AddResolver(resolverManager{mgr, mgr.Over(p.sendAtOnce)}, "")
	if err != nil {
		return err
	}
	secret := client.ObjectKey{Namespace: namespace, Name: credentialsSecret}
	return companion.Add(p.ctx, mgr, companion.Options{
		Machines: resolver, Credentials: secret, Secrets: secrets, Workers: workers,
	})
}

// resolverManager is the manager as the resolver sees it. Its calls take no time, since it holds a
// mutex across them, and the virtual clock stands still while a goroutine waits for one.
type resolverManager struct {
	*fakekube.Manager
	instant *fakekube.Manager
}

func (m resolverManager) GetClient() client.Client    { return m.instant.GetClient() }
func (m resolverManager) GetAPIReader() client.Reader { return m.instant.GetAPIReader() }

// GetScheme keeps the resolver from writing to the scheme that all histories share.
func (resolverManager) GetScheme() *runtime.Scheme { return runtime.NewScheme() }

func (p *process) failed(err error) {
	p.world.locked(func() { p.world.violate(noPanic, "%v", err) })
}

func (p *process) record(event fakekube.Event) {
	if w := p.world; p.ctx.Err() == nil {
		w.locked(func() { w.events = append(w.events, event) })
	}
}

// crash kills the controller now. It stays down until start.
func (w *world) crash() {
	w.locked(func() {
		w.logLocked(controller, "crashes")
		w.process.kill()
	})
}

// crashAfter kills the controller at that step from now, and starts it again after downtime. There is
// a step before and after each write to the API server, and each call to the cloud.
func (w *world) crashAfter(steps int, downtime time.Duration) {
	w.locked(func() { w.process.stepsToCrash, w.process.downtime = steps, downtime })
}

func (p *process) step(when, what string) error {
	w := p.world
	w.mu.Lock()
	defer w.mu.Unlock()
	p.stepsToCrash--
	if p.stepsToCrash == 0 && p.ctx.Err() == nil {
		w.logLocked(controller, "crashes %s %s", when, what)
		p.kill()
		w.after(p.downtime, w.start)
	}
	if p.ctx.Err() != nil {
		return errDead
	}
	return nil
}

// RoundTrip carries the controller's calls to the cloud.
func (p *process) RoundTrip(request *http.Request) (*http.Response, error) {
	what := request.Method + " " + path.Base(request.URL.Path)
	time.Sleep(upTo(p.world.seeded.forSubject(request.Method+request.URL.Path), 5*time.Millisecond))
	if err := p.step("before", what); err != nil {
		return nil, err
	}
	if p.world.kind != nil {
		if err := p.world.noteInsert(request); err != nil {
			return nil, err
		}
	}
	response, err := p.world.cloud.Transport().RoundTrip(request)
	if dead := p.step("after", what); dead != nil {
		return nil, dead
	}
	return response, err
}

func (p *process) callAPIServer(ctx context.Context, request fakekube.Request, send func() error) error {
	longest := 10 * time.Millisecond
	p.world.locked(func() { longest += p.world.faultRates.apiLatency })
	time.Sleep(time.Millisecond + upTo(p.world.seeded.forSubject("latency "+request.Kind+request.Name), longest))
	return p.sendAtOnce(ctx, request, send)
}

func (p *process) sendAtOnce(_ context.Context, request fakekube.Request, send func() error) error {
	w, what := p.world, request.Verb+" "+request.Kind+" "+request.Name
	random := w.seeded.forSubject(what)
	w.mu.Lock()
	rates, intercept := w.faultRates, w.intercept
	w.mu.Unlock()
	if err := p.step("before", what); err != nil {
		return err
	}

	var err error
	switch {
	case intercept != nil:
		err = intercept(request, send)
	case !chance(random, rates.apiFaults):
		err = send()
	case request.Write && chance(random, 0.4):
		w.log("api server", "loses the reply to %s", what)
		_ = send()
		err = apierrors.NewTimeoutError("the reply was lost", 0)
	case request.Write && chance(random, 0.5):
		// A real conflict comes with another write, which wakes the controller. So make that write, and not just the error.
		w.log("api server", "lets another write overtake %s", what)
		w.touch(request.Kind, request.Name)
		err = send()
	default:
		w.log("api server", "refuses %s", what)
		const status = http.StatusServiceUnavailable
		err = apierrors.NewGenericServerResponse(status, request.Verb, schema.GroupResource{}, request.Name, "", 0, false)
	}
	if dead := p.step("after", what); dead != nil {
		return dead
	}
	return err
}
