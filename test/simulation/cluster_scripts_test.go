package simulation

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/test/simulation/internal/fakekube"
)

// These histories are what the GCECluster controller once got wrong. Most rely on the invariants to fail.

// withCluster plays a history that begins with a ready cluster.
func withCluster(t *testing.T, spec infrav1.GCEClusterSpec, play func(*world, *trackedCluster)) {
	t.Helper()
	script(t, setup{clusterHistory: true}, func(w *world) {
		c := w.createCluster(w.planCluster(clusterKeys[0], spec))
		w.awaitCluster(c)
		play(w, c)
	})
}

func (w *world) awaitCluster(c *trackedCluster) {
	w.t.Helper()
	w.await("the cluster to match its spec", func() (matches bool) {
		w.sleep(time.Second)
		w.locked(func() {
			problem, _ := w.clusterProblem(c, w.snapshot())
			matches = problem == ""
		})
		return matches
	})
	w.sleep(10 * time.Second)
}

func (w *world) setRules(c *trackedCluster, names ...string) {
	w.editCluster(c, func(spec *infrav1.GCEClusterSpec) {
		spec.Firewall.Rules = nil
		for _, name := range names {
			spec.Firewall.Rules = append(spec.Firewall.Rules, userRule(name, "22"))
		}
	})
}

func (c *trackedCluster) rule(name string) string {
	return inGlobal + "firewalls/" + c.prefix() + "-" + name
}

func (w *world) startMachine(c *trackedCluster) {
	w.addControlPlaneMachine(c, zoneA)
	w.await("a VM", func() bool { return w.runningVM(c) != "" })
	w.sleep(time.Minute)
}

// loseRecordAndDelete leaves the controller nothing but the marks to go by.
func (w *world) loseRecordAndDelete(c *trackedCluster) {
	w.crash()
	file := w.exportCluster(c)
	file.Annotations = nil
	w.replaceCluster(c, file)
	w.deleteCluster(c, time.Second)
	w.start()
}

var (
	networkOnly  = clusterSpec(true, infrav1.NoLoadBalancer)
	balancerOnly = clusterSpec(false, infrav1.ExternalLoadBalancer)
)

func TestClusterDoesNotTakeACopyOfARuleThatItHasRemoved(t *testing.T) {
	withCluster(t, networkOnly, func(w *world, c *trackedCluster) {
		w.setRules(c, "ssh")
		w.awaitCluster(c)
		original := w.snapshot()[c.rule("ssh")]
		w.setRules(c)
		w.awaitCluster(c)
		w.check(w.remake(c, original, true), "no copy was made")
		w.setRules(c, "ssh")
	})
}

func TestClusterRemovesWhatItMadeAfterTheBackup(t *testing.T) {
	for _, deleted := range []bool{false, true} {
		t.Run(fmt.Sprint("deleted=", deleted), func(t *testing.T) {
			spec := clusterSpec(true, infrav1.ExternalLoadBalancer)
			spec.VPC.NAT = infrav1.Disabled
			withCluster(t, spec, func(w *world, c *trackedCluster) {
				backup := w.exportCluster(c)
				w.setRules(c, "ssh")
				w.editCluster(c, func(spec *infrav1.GCEClusterSpec) {
					spec.Zones, spec.VPC.NAT = []string{zoneA, zoneB}, infrav1.Enabled
					spec.VPC.Subnetworks = append(spec.VPC.Subnetworks, infrav1.Subnetwork{Name: "gpus", IPCIDRRange: "10.1.0.0/24"})
				})
				w.awaitCluster(c)
				w.restoreCluster(c, backup)
				if deleted {
					w.deleteCluster(c, time.Second)
				}
			})
		})
	}
}

func TestClusterKnowsWhatItMadeBetweenAMoveAndARestore(t *testing.T) {
	withCluster(t, networkOnly, func(w *world, c *trackedCluster) {
		backup := w.exportCluster(c)
		w.moveCluster(c, time.Second)
		w.setRules(c, "ssh")
		w.awaitCluster(c)
		w.restoreCluster(c, backup)
		w.setRules(c, "ssh")
	})
}

func TestClusterWithoutItsRecordRemovesLeftovers(t *testing.T) {
	for name, spec := range map[string]infrav1.GCEClusterSpec{"in its VPC": networkOnly, "in an existing network": balancerOnly} {
		t.Run(name, func(t *testing.T) {
			withCluster(t, spec, func(w *world, c *trackedCluster) {
				w.startMachine(c)
				w.check(w.playCloudController(c), "nothing was left")
				w.loseRecordAndDelete(c)
			})
		})
	}
}

func TestClusterWithoutItsRecordLeavesTheUsersService(t *testing.T) {
	spec := balancerOnly
	spec.ControlPlaneLoadBalancer.BackendService = usersServices[0]
	withCluster(t, spec, func(w *world, c *trackedCluster) {
		w.startMachine(c)
		w.loseRecordAndDelete(c)
	})
}

func TestClusterRemovesNoLeftoversFromANamesakeOfItsNetwork(t *testing.T) {
	withCluster(t, networkOnly, func(w *world, c *trackedCluster) {
		w.check(w.remake(c, w.snapshot()[c.network()], false) && w.addServiceRule(c.network(), []string{c.key.Name}, nil), "no namesake")
		w.deleteCluster(c, 0)
	})
}

func TestClusterKeepsARouteToAVMOfAnotherProject(t *testing.T) {
	withCluster(t, balancerOnly, func(w *world, c *trackedCluster) {
		const other = "service-project"
		w.must(w.cloud.Add("projects/" + other))
		_, err := w.cloud.CreateForeignVM(other, zoneA, strangersVM("node", sharedSubnetwork))
		w.must(err)
		hop := "projects/" + other + "/zones/" + zoneA + "/instances/node"
		w.check(w.addNodeRoute(c.key.Name, sharedNetwork, hop, nil), "no route was made")
	})
}

func TestClusterWaitsForAnInsertBehindANamesake(t *testing.T) {
	withCluster(t, balancerOnly, func(w *world, c *trackedCluster) {
		match := emulator.Match{Name: c.prefix() + "-ssh"}
		sent := w.planWriteFault(emulator.Fault{Match: match, Effect: emulator.Delay, Delay: longestDelay, Times: 1})
		w.setRules(c, "ssh")
		w.await("the insert", sent)
		w.check(w.createForeign(c.rule("ssh"), plainBody(c.rule("ssh")), foreignPart{}), "no namesake")
		w.deleteCluster(c, 0)
		w.sleep(longestDelay - 10*time.Second)
		w.tearDown(c.rule("ssh"))
	})
}

func TestClusterKeepsItsEndpointWhenBothTheFieldAndTheAddressAreLost(t *testing.T) {
	for name, rewrite := range map[string]func(*world, *trackedCluster, *infrav1.GCECluster){
		"replace": (*world).replaceCluster, "restore": (*world).restoreCluster,
	} {
		t.Run(name, func(t *testing.T) {
			withCluster(t, balancerOnly, func(w *world, c *trackedCluster) {
				file := w.exportCluster(c)
				file.Spec.ControlPlaneEndpoint = clusterv1.APIEndpoint{}
				w.crash()
				w.tearDown(inGlobal + "forwardingRules/" + c.prefix() + "-apiserver")
				w.tearDown(inGlobal + "addresses/" + c.prefix() + "-apiserver")
				other := inGlobal + "addresses/other"
				w.check(w.createForeign(other, plainBody(other), foreignPart{}), "nobody has taken the IP")
				rewrite(w, c, file)
			})
		})
	}
}

func TestClusterGetsItsFinalizerBackWithoutTheCloud(t *testing.T) {
	withCluster(t, networkOnly, func(w *world, c *trackedCluster) {
		w.crash()
		w.inject(emulator.Outage(emulator.Match{}))
		w.replaceCluster(c, c.cleanManifest())
		w.start()
		w.sleep(10 * time.Second)
		w.check(len(w.exportCluster(c).Finalizers) > 0, "a deletion would now leave everything")
	})
}

func TestClusterKeepsARenamedRuleWhileTheNewOneMeetsAnOutage(t *testing.T) {
	withCluster(t, networkOnly, func(w *world, c *trackedCluster) {
		w.setRules(c, "ssh")
		w.awaitCluster(c)
		w.inject(emulator.Outage(emulator.Match{Method: "firewalls.insert"}))
		w.setRules(c, "admin")
		w.sleep(10 * time.Minute)
		w.check(w.snapshot()[c.rule("ssh")].id != 0, "the cluster has neither rule")
	})
}

func TestClusterThatIsDeletedWithItsOwnerWaitsForMachinesDespiteAStaleCache(t *testing.T) {
	spec := clusterSpec(false, infrav1.NoLoadBalancer)
	spec.ControlPlaneLoadBalancer.BackendService = usersServices[0]
	withCluster(t, spec, func(w *world, c *trackedCluster) {
		w.startMachine(c)
		w.locked(func() { w.lags["Cluster"] = 5 * time.Second })
		w.deleteCluster(c, 10*time.Second)
	})
}

func TestClusterWarnsOfWhatItMayNotLookFor(t *testing.T) {
	withCluster(t, balancerOnly, func(w *world, c *trackedCluster) {
		w.locked(func() { w.denied = true })
		w.inject(emulator.Deny(emulator.Match{}, "compute.healthChecks.list"))
		w.loseRecordAndDelete(c)
		w.await("the cluster to go", func() bool { return len(w.livingClusters()) == 0 })
		w.locked(func() {
			named := func(e fakekube.Event) bool { return strings.Contains(e.Message, "healthChecks/"+c.prefix()) }
			if !slices.ContainsFunc(w.events, named) {
				w.violate(noLeak, "the health check is left without a word: %v", w.events)
			}
		})
	})
}

func TestClusterDeletesAPartThatAppearsAfterItWasLookedFor(t *testing.T) {
	withCluster(t, networkOnly, func(w *world, c *trackedCluster) {
		backup, match := w.exportCluster(c), emulator.Match{Name: c.prefix() + "-ssh"}
		sent := w.planWriteFault(emulator.Fault{Match: match, Effect: emulator.Delay, Delay: 30 * time.Second, Times: 1})
		w.check(w.addPlainRule(c.network()), "nothing holds the network")
		w.setRules(c, "ssh")
		w.await("the insert", sent)
		backup.Spec = w.exportCluster(c).Spec
		w.restoreCluster(c, backup)
		w.deleteCluster(c, 0)
		w.sleep(20 * time.Minute)
		w.check(w.snapshot()[c.rule("ssh")].id == 0, "the cluster's own rule holds its network")
	})
}

func TestClusterDoesNotTakeTheEndpointOfAnEarlierClusterInTheCache(t *testing.T) {
	withCluster(t, clusterSpec(false, infrav1.NoLoadBalancer), func(w *world, c *trackedCluster) {
		w.locked(func() { w.lags["Cluster"] = 30 * time.Second })
		w.deleteCluster(c, 0)
		w.await("the cluster to go", func() bool { return len(w.livingClusters()) == 0 })
		w.createCluster(w.planCluster(c.key, balancerOnly))
	})
}

func TestClusterMachinesJoinNoNamesakeOfTheirGroup(t *testing.T) {
	withCluster(t, balancerOnly, func(w *world, c *trackedCluster) {
		name := c.prefix() + "-apiserver"
		group := inProject + "zones/" + zoneA + "/instanceGroups/" + name
		w.check(w.remake(c, w.snapshot()[group], true), "no namesake")
		w.sleep(10 * time.Minute)
		w.startMachine(c)
		w.check(len(w.cloud.GroupMembers(project, zoneA, name)) == 0, "the VM is in somebody else's group")
		w.tearDown(group)
		w.await("the VM to join the cluster's new group", func() bool { return len(w.cloud.GroupMembers(project, zoneA, name)) == 1 })
	})
}

func TestClusterLeavesAFormerServiceThatAMachineJoinsLate(t *testing.T) {
	spec := balancerOnly
	spec.ControlPlaneLoadBalancer.BackendService = usersServices[0]
	withCluster(t, spec, func(w *world, c *trackedCluster) {
		match := emulator.Match{Name: usersServices[0]}
		sent := w.planWriteFault(emulator.Fault{Match: match, Effect: emulator.Delay, Delay: 50 * time.Second, Times: 1})
		w.addControlPlaneMachine(c, zoneA)
		w.await("the machine's write to the service", sent)
		w.crash()
		w.editCluster(c, func(spec *infrav1.GCEClusterSpec) { spec.ControlPlaneLoadBalancer.BackendService = "" })
		w.start()
	})
}

// A repeat that is slow could arrive after the cluster's deletion, when Google no longer knows its request id.
func TestAnInsertIsNotRepeatedOnTheWordOfAList(t *testing.T) {
	script(t, setup{clusterHistory: true, facts: emulator.Facts{ListLag: 20 * time.Second}}, func(w *world) {
		w.inject(emulator.Fault{Match: emulator.Match{Method: "routers.insert"}, Effect: emulator.LoseReply, Times: 1})
		w.awaitCluster(w.createCluster(w.planCluster(clusterKeys[0], networkOnly)))
		if sent := w.cloud.Calls(project)["routers.insert"]; sent != 1 {
			w.t.Errorf("the insert was sent %d times", sent)
		}
	})
}
