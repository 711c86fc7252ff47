//go:build upgrade

package upgrade

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/test/harness"
)

// These are the calls that create and delete the cloud resources of one-of-each.yaml.
var (
	inserts = []emulator.Match{
		{Method: "instances.insert", Name: "machine"},
		{Method: "instances.insert", Name: "gce-machine"},
		{Method: "addresses.insert", Name: "address"},
		{Method: "subnetworks.insert", Name: "subnetwork"},
		{Method: "resourcePolicies.insert", Name: "policy"},
		{Method: "features.patch", Name: "configmanagement"},
	}
	deletes = []emulator.Match{
		{Method: "instances.delete", Name: "machine"},
		{Method: "instances.delete", Name: "gce-machine"},
		{Method: "addresses.delete", Name: "address"},
		{Method: "subnetworks.delete", Name: "subnetwork"},
		{Method: "resourcePolicies.delete", Name: "policy"},
		{Method: "features.patch", Name: "configmanagement"},
	}
)

// asWrites returns the calls in the form of writesSince.
func asWrites(calls []emulator.Match) (writes []string) {
	for _, call := range calls {
		writes = append(writes, call.Method+" "+call.Name)
	}
	slices.Sort(writes)
	return writes
}

// oneOfEach is a project for one object of each of the six kinds.
type oneOfEach struct {
	*project
	objects []*object
	// initial holds the resources that the cloud had at the start, and must have at the end.
	initial map[string]string
}

func startOneOfEach(t *testing.T, env *harness.Env) oneOfEach {
	t.Helper()
	t.Parallel()
	p := startRelease(t, env)
	return oneOfEach{project: p, objects: p.read("one-of-each.yaml"), initial: p.resources()}
}

func (p oneOfEach) createAll() { p.create(p.objects...) }
func (p oneOfEach) deleteAll() { p.delete(p.objects...) }

// intercept runs start, and returns the ids of the faults once each of the calls has met one.
func (p oneOfEach) intercept(calls []emulator.Match, effect emulator.Effect, start func()) (faults []int) {
	p.T.Helper()
	for _, call := range calls {
		fault := emulator.Fault{Match: call, Effect: effect}
		if effect == emulator.Hold {
			fault.Times = 1 // The new controller's own request is to overtake the held one.
		}
		faults = append(faults, p.Inject(fault))
	}
	start()
	for _, fault := range faults {
		p.AwaitHits(fault, 1)
	}
	return faults
}

// A handover lets the release send the calls that start causes, and replaces it with the new controller before they have ended.
type handover func(p oneOfEach, calls []emulator.Match, start func())

func requestNeverArrives(p oneOfEach, calls []emulator.Match, start func()) {
	before := len(p.Writes())
	faults := p.intercept(calls, emulator.LoseRequest, start)
	p.release.Kill()
	p.Cloud.Clear(faults...)
	requireEqual(p.T, "the release's writes", p.writesSince(before), nil)
	p.StartReplica()
}

func requestArrivesLate(p oneOfEach, calls []emulator.Match, start func()) {
	before := len(p.Writes())
	faults := p.intercept(calls, emulator.Hold, start)
	p.release.Kill()
	requireEqual(p.T, "the release's writes", p.writesSince(before), nil)
	p.StartReplica()
	p.reconcile(withResources(p.objects)...)
	p.Cloud.Clear(faults...)
}

func replyIsLost(p oneOfEach, calls []emulator.Match, start func()) {
	before := len(p.Writes())
	faults := p.intercept(calls, emulator.HoldReply, start)
	p.release.Kill()
	p.Cloud.Clear(faults...)
	requireEqual(p.T, "the release's writes", p.writesSince(before), asWrites(calls))
	p.awaitOperations()
	p.StartReplica()
}

// operationIsRunning needs a cloud whose operations outlast the start of a controller.
func operationIsRunning(p oneOfEach, calls []emulator.Match, start func()) {
	before := len(p.Writes())
	// Holding the calls makes all the operations begin together.
	p.Cloud.Clear(p.intercept(calls, emulator.Hold, start)...)
	p.Eventually("the release's writes", func() error {
		if writes := p.writesSince(before); !slices.Equal(writes, asWrites(calls)) {
			return fmt.Errorf("they are %v", writes)
		}
		return nil
	})
	p.release.Kill()
	running := p.runningOperations()
	p.StartReplica()
	p.AwaitFirstReconcile(asClientObjects(withResources(p.objects))...)
	if p.runningOperations() < running || running == 0 {
		p.T.Fatal("an operation ended before the new controller had reconciled its object, so this case was not tested")
	}
}

func (p oneOfEach) requireCreationToFinish(handOver handover) {
	handOver(p, inserts, p.createAll)
	p.awaitReady(withResources(p.objects)...)
	p.reconcile(withResources(p.objects)...)
	requireEqual(p.T, "the writes of both controllers", p.writesSince(0), asWrites(inserts))

	// A resource that was taken for somebody else's would be left behind.
	p.deleteAll()
	p.requireNothingLeft()
	requireEqual(p.T, "the writes to delete", p.writesSince(len(inserts)), asWrites(deletes))
}

func (p oneOfEach) requireDeletionToFinish(handOver handover) {
	p.createAll()
	p.awaitReady(withResources(p.objects)...)
	handOver(p, deletes, p.deleteAll)
	p.requireNothingLeft()
	// The new controller may repeat a delete that is under way, which does no harm.
	requireEqual(p.T, "the writes to delete", slices.Compact(p.writesSince(len(inserts))), asWrites(deletes))
}

func (p oneOfEach) requireNothingLeft() {
	p.T.Helper()
	p.awaitGone(p.objects...)
	requireEqual(p.T, "the cloud's resources at the end", p.resources(), p.initial)
}

func TestUpgradeDuringCreation(t *testing.T) {
	t.Parallel()
	for name, handOver := range map[string]handover{
		"the insert never arrives": requestNeverArrives,
		"the insert arrives late":  requestArrivesLate,
		"the reply is lost":        replyIsLost,
	} {
		t.Run(name, func(t *testing.T) { startOneOfEach(t, env).requireCreationToFinish(handOver) })
	}
}

func TestUpgradeDuringDeletion(t *testing.T) {
	t.Parallel()
	for name, handOver := range map[string]handover{
		"the delete never arrives": requestNeverArrives,
		"the reply is lost":        replyIsLost,
	} {
		t.Run(name, func(t *testing.T) { startOneOfEach(t, env).requireDeletionToFinish(handOver) })
	}
}

// When the new controller first looks, the cloud has none of the resources. They leak if it believes that.
func TestUpgradeAfterDeletionWithTheInsertOnItsWay(t *testing.T) {
	p := startOneOfEach(t, env)
	faults := p.intercept(inserts, emulator.Hold, p.createAll)
	p.deleteAll()
	p.release.Kill()
	requireEqual(t, "the release's writes", p.writesSince(0), nil)

	p.StartReplica()
	p.reconcile(withResources(p.objects)...)
	p.Cloud.Clear(faults...)
	p.requireNothingLeft()
	requireEqual(t, "the writes of both controllers", p.writesSince(0), asWrites(slices.Concat(inserts, deletes)))
}

func TestUpgradeWhileOperationsRun(t *testing.T) {
	t.Parallel()
	const long = 30 * time.Second
	slow := options()
	slow.NoPeers = true
	slow.Sandbox.Cloud.Latencies = emulator.Latencies{Boot: long, Delete: long, Operation: long}
	env := harness.Start(t, slow)
	t.Run("inserts", func(t *testing.T) { startOneOfEach(t, env).requireCreationToFinish(operationIsRunning) })
	t.Run("deletes", func(t *testing.T) { startOneOfEach(t, env).requireDeletionToFinish(operationIsRunning) })
}
