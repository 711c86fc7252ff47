package simulation

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
	"github.com/gceactuator/gce-actuator/test/simulation/internal/fakekube"
)

const (
	namespace = "machines"
	project   = "simulated"
	region    = "us-central1"
	zoneA     = region + "-a"
	zoneB     = region + "-b"

	credentialsSecret = "credentials"
	userDataSecret    = "user-data"

	// user makes every change that no controller does.
	user = "user"
)

// setup is what stays the same throughout a history. Its zero value gives Machines and a cloud without limits.
type setup struct {
	seed uint64
	api  api
	// kind, if set, makes it a history of companions of that kind, without machines.
	kind companionKind
	// clusterHistory makes it a history of GCEClusters that build their own infrastructure.
	clusterHistory bool
	// setHistory makes it a history of one MachineSet. The cache of the set's own controller is up to setLag behind.
	setHistory bool
	setLag     time.Duration
	latencies  emulator.Latencies
	limits     emulator.Limits
	facts      emulator.Facts
	// addresses gives the cluster ComputeAddresses, and the controller its resolver.
	addresses bool
	// drains gives the Machine API's VMs their Nodes, which are drained. maxDrains is --max-concurrent-drains.
	drains    bool
	maxDrains int
	// checkDiscovery is too slow for random histories.
	checkDiscovery bool
}

// world is a cluster, a cloud, a controller process, and an observer of all three.
type world struct {
	setup
	t      *testing.T
	ctx    context.Context
	began  time.Time
	seeded *seededRandom
	cloud  *emulator.Server
	store  *fakekube.Store
	kube   client.Client
	// rotations counts how often the key has been replaced.
	rotations atomic.Int32

	// mu is taken inside the store's writes, so never hold it across a call to the store.
	mu         sync.Mutex
	process    *process
	faultRates faultRates
	// intercept, if set, stands between the controller and the API server.
	intercept func(request fakekube.Request, send func() error) error
	// lastArrival is when the last delayed request reaches the cloud.
	lastArrival time.Time
	// delays holds the delay of each delayed write, by when it reaches the cloud.
	delays map[int64]time.Duration
	// lags holds, by kind or by kind/name, how far caches are behind, where a script has fixed that.
	lags map[string]time.Duration
	// plannedFault, if set, strikes the next writes to the resource that it names.
	plannedFault *emulator.Fault

	machineObserver
	nodeObserver
	companionObserver
	clusterObserver
	setObserver
	events     []fakekube.Event
	trace      []string
	violations []string
}

// run plays a history in a synctest bubble of its own, and returns its trace. A violation fails the test.
func run(t *testing.T, s setup, play func(*world)) (trace []string) {
	t.Helper()
	if s.clusterHistory {
		s.api = clusterAPI{}
	} else if s.setHistory {
		s.api, s.drains = machineSets{}, true
	} else if s.api == nil {
		s.api = machineAPI{}
	}
	if s.latencies == (emulator.Latencies{}) {
		s.latencies = emulator.Latencies{
			Call: 50 * time.Millisecond, Boot: 10 * time.Second, Delete: 20 * time.Second, Operation: time.Second,
		}
	}
	synctest.Test(t, func(t *testing.T) {
		ctx, end := context.WithCancel(context.Background())
		w := &world{setup: s, t: t, ctx: ctx, began: time.Now(), seeded: &seededRandom{seed: s.seed}}
		w.delays, w.lags, w.companionObserver = map[int64]time.Duration{}, map[string]time.Duration{}, newCompanionObserver()
		w.clusterObserver = newClusterObserver()
		w.cloud = emulator.New(emulator.Config{
			Latencies: s.latencies, Limits: s.limits, Facts: s.facts, Strict: s.clusterHistory,
			RequireToken: true, CheckDiscovery: s.checkDiscovery, Decide: w.cloudFault,
		})
		w.store = fakekube.NewStore(scheme(), w.observe)
		w.kube = w.store.Client(user)
		defer func() {
			end()
			w.cloud.Clear()
			time.Sleep(2 * fakekube.Linger)
			w.mu.Lock()
			defer w.mu.Unlock()
			trace = w.trace
			for _, violation := range slices.Concat(w.violations, w.cloud.Violations()) {
				t.Error(violation)
			}
			if t.Failed() && !*quiet || *replay >= 0 {
				t.Log("\n" + strings.Join(trace, "\n"))
			}
		}()

		w.addressStates = map[string]addressState{}
		if s.addresses {
			w.reserveAddresses()
		}
		w.cloud.SetRole(project, w.controllerRole())
		w.putSecret(credentialsSecret)
		w.putSecret(userDataSecret)
		switch {
		case s.kind != nil:
			w.installCompanions()
		case s.clusterHistory:
			w.installProject()
		default:
			w.api.install(w)
		}
		if s.drains {
			w.nodes = map[string]*trackedNode{}
			w.runKubelets()
		}
		w.start()
		play(w)
		w.audit()
	})
	return trace
}

// script plays a history that a test spells out, and ends it like a random one.
func script(t *testing.T, s setup, play func(*world)) {
	t.Helper()
	t.Parallel()
	s.checkDiscovery = true
	run(t, s, func(w *world) {
		play(w)
		w.finish()
	})
}

func (w *world) controllerRole() []string {
	if w.kind != nil {
		return companionRole()
	} else if w.clusterHistory {
		return nil // Any call is allowed.
	}
	return append(emulator.StockRole(), "compute.addresses.use", "compute.disks.resize", "compute.disks.get")
}

func (w *world) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

// logLocked adds to the trace. The caller holds the lock.
func (w *world) logLocked(who, format string, args ...any) {
	w.trace = append(w.trace, fmt.Sprintf("%9.3fs  %-10s  ", time.Since(w.began).Seconds(), who)+fmt.Sprintf(format, args...))
}

func (w *world) log(who, format string, args ...any) {
	w.locked(func() { w.logLocked(who, format, args...) })
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// sleep lets virtual time pass, and returns when nothing more happens at that instant.
func (w *world) sleep(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// within reports whether something comes true in that much virtual time.
func (w *world) within(limit time.Duration, holds func() bool) bool {
	for began := time.Now(); !holds(); w.sleep(min(10*time.Millisecond+time.Since(began)/10, 20*time.Second)) {
		if time.Since(began) > limit {
			return false
		}
	}
	return true
}

// after does something later, unless the history has ended.
func (w *world) after(d time.Duration, do func()) {
	time.AfterFunc(d, func() {
		if w.ctx.Err() == nil {
			do()
		}
	})
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

func (w *world) secret(name string) *corev1.Secret {
	data := map[string][]byte{"userData": []byte("#!/bin/sh"), "value": []byte("#!/bin/sh")}
	if name == credentialsSecret {
		data = map[string][]byte{credentials.Key: credentialsFile(w.currentKey())}
	}
	return &corev1.Secret{ObjectMeta: named(name), Data: data}
}

func (w *world) putSecret(name string) {
	w.must(client.IgnoreAlreadyExists(w.kube.Create(w.ctx, w.secret(name))))
}

func (w *world) dropSecret(name string) {
	w.log(user, "deletes Secret %s", name)
	w.must(client.IgnoreNotFound(w.kube.Delete(w.ctx, w.secret(name))))
}
