package scenarios

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/sandbox"
	"github.com/gceactuator/gce-actuator/test/harness"
)

type scenario struct {
	name string
	run  func(*fixture)
}

// The slow scenarios come first, so that they overlap with the rest.
var table = slices.Concat(withEmulator, withoutFaults)

var withEmulator = []scenario{
	{"stockout ends", stockoutEnds},
	{"permission is granted late", permissionGrantedLate},
	{"cloud is down for a while", cloudIsDown},
	{"throttled", throttled},
	{"insert is lost", insertWithFault(emulator.LoseRequest)},
	{"reply to insert is lost", insertWithFault(emulator.LoseReply)},
	{"insert arrives twice", insertWithFault(emulator.Repeat)},
	{"insert is refused with 503", insertWithFault(emulator.Refuse)},
	{"killed before the insert arrives", killedAtInsert(emulator.Hold)},
	{"killed before the insert is answered", killedAtInsert(emulator.HoldReply)},
	{"insert of a killed controller arrives late", lateInsertAfterRestart},
	{"deleted before the insert arrives", deletedInFlight(emulator.Hold, false)},
	{"deleted before the insert is answered", deletedInFlight(emulator.HoldReply, false)},
	{"deleted and killed before the insert arrives", deletedInFlight(emulator.Hold, true)},
	{"reply to delete is lost", deleteReplyLost},
	{"killed during delete", killedAtDelete},
	{"renamed copy is deleted", renamedCopy},
	{"quota is used up", quotaUsedUp},
	{"key is rotated", keyRotated},
}

// These reach the cloud only through fixture.cloud, so they can run on a real one.
var withoutFaults = []scenario{
	{"created and deleted", createdAndDeleted},
	{"restored from a backup", restored},
	{"name is used again", nameUsedAgain},
	{"foreign VM has the name", foreignVM},
	{"VM vanishes", vanishedVM},
	{"VM is replaced by a foreign one", replacedVM},
	{"VM is stopped", stoppedVM},
	{"VM is protected", protectedVM},
	{"machine type is unknown", unknownMachineType},
	{"Secret comes late", secretComesLate},
}

func createdAndDeleted(f *fixture) {
	f.api.Create(machineName)
	f.requireOneVMEver()
}

func once(method string, effect emulator.Effect) emulator.Fault {
	return emulator.Fault{Match: emulator.Match{Method: method}, Effect: effect, Times: 1}
}

func insertWithFault(effect emulator.Effect) func(*fixture) {
	return func(f *fixture) {
		fault := f.Inject(once(insertVM, effect))
		f.api.Create(machineName)
		f.AwaitHits(fault, 1)
		f.requireOneVMEver()
	}
}

// holdInsert creates the machine and returns once the emulator holds its insert.
func (f *fixture) holdInsert(effect emulator.Effect) (release func()) {
	fault := f.Inject(once(insertVM, effect))
	f.api.Create(machineName)
	f.AwaitHits(fault, 1)
	return func() { f.Cloud.Clear(fault) }
}

func (f *fixture) awaitWrites(count int) {
	f.T.Helper()
	f.Eventually(fmt.Sprint(count, " writes"), func() error {
		if writes := f.Writes(); len(writes) < count {
			return fmt.Errorf("there are %v", writes)
		}
		return nil
	})
}

func killedAtInsert(effect emulator.Effect) func(*fixture) {
	return func(f *fixture) {
		release := f.holdInsert(effect)
		f.Controller.Kill()
		release()
		f.awaitWrites(1)
		f.Restart()
		f.requireOneVMEver()
	}
}

func lateInsertAfterRestart(f *fixture) {
	release := f.holdInsert(emulator.Hold)
	f.Restart()
	f.awaitReady(machineName)
	release()
	f.AwaitInventory()
	f.requireUnchanged("a machine that stays ready", isReady)
	f.requireOneVMEver()
}

func deletedInFlight(effect emulator.Effect, kill bool) func(*fixture) {
	return func(f *fixture) {
		release := f.holdInsert(effect)
		if kill {
			f.Controller.Kill()
		}
		f.api.Delete(machineName)
		if kill {
			f.Restart()
			f.AwaitMetric(1, "gce_actuator_cloud_calls_total", "method=instances.get")
		}
		// Until the insert has arrived, the cloud says that there is no such VM.
		if effect == emulator.Hold {
			f.requireUnchanged("a machine that outlasts its insert", exists)
		}
		release()
		f.awaitGone(machineName)
		f.RequireEmptyCloud()
		f.requireWrites(insertVM, deleteVM)
	}
}

func deleteReplyLost(f *fixture) {
	f.Inject(once(deleteVM, emulator.LoseReply))
	f.api.Create(machineName)
	f.requireOneVMEver()
}

func killedAtDelete(f *fixture) {
	f.provision()
	fault := f.Inject(once(deleteVM, emulator.HoldReply))
	f.api.Delete(machineName)
	f.AwaitHits(fault, 1)
	f.Restart()
	f.awaitGone(machineName)
	f.RequireEmptyCloud()
}

func renamedCopy(f *fixture) {
	f.provision()
	original := f.VM(machineName)
	f.api.Copy(machineName, "copy")
	f.await("copy", "settled", func(s State) bool { return s.Ready || s.Failed })
	f.api.Delete("copy")
	f.awaitGone("copy")

	f.AwaitInventory()
	f.requireUnchanged("an original that stays ready", isReady)
	if names := f.VMNames(); !slices.Equal(names, []string{machineName}) {
		f.T.Fatalf("VMs = %v, want only the original's", names)
	}
	for _, write := range f.Cloud.Writes(f.ID)[1:] {
		if write.ID == original.Id {
			f.T.Errorf("the original's VM got %s", write.Method)
		}
	}
	var nodes corev1.NodeList
	f.Must(f.Client.List(f.Context(), &nodes))
	providerID := f.api.Observe(machineName).ProviderID
	inService := func(node corev1.Node) bool { return node.Spec.ProviderID == providerID && !node.Spec.Unschedulable }
	if !slices.ContainsFunc(nodes.Items, inService) {
		f.T.Error("the original's Node was drained or deleted")
	}
	f.deleteAndRequireEmpty()
}

func restored(f *fixture) {
	f.provision()
	f.Controller.Kill()
	f.api.Restore(machineName)
	f.Restart()
	f.requireOneVMEver()
}

func nameUsedAgain(f *fixture) {
	keepDisk := func(spec *harness.Spec) { spec.Disks[0].AutoDelete = false }
	f.provision(keepDisk)
	first := f.VM(machineName)
	f.api.Delete(machineName)
	f.awaitGone(machineName)

	f.provision(keepDisk)
	if second := f.VM(machineName); second.Id == first.Id || second.Disks[0].Source == first.Disks[0].Source {
		f.T.Errorf("the second machine has VM %d and disk %s; the first had %d and %s", second.Id, second.Disks[0].Source,
			first.Id, first.Disks[0].Source)
	}
}

func foreignVM(f *fixture) {
	f.cloud.AddForeignVM(machineName)
	f.api.Create(machineName)
	state := f.await(machineName, "in conflict", func(s State) bool { return mentions(s.Text, "Conflict") })
	if state.Ready || state.ProviderID != "" {
		f.T.Errorf("the machine took the foreign VM: %+v", state)
	}
	f.api.Delete(machineName)
	f.awaitGone(machineName)
	f.VM(machineName)
	f.requireWrites()
}

func vanishedVM(f *fixture) {
	f.provision()
	f.cloud.DeleteVM(machineName)
	f.awaitFailed(machineName)
	f.Restart()
	f.requireUnchanged("a VM that is not rebuilt", func(s State) bool { return s.Failed })
	f.deleteAndRequireEmpty()
	f.requireWrites(insertVM)
}

func replacedVM(f *fixture) {
	f.provision()
	f.Controller.Kill()
	f.cloud.DeleteVM(machineName)
	f.cloud.AddForeignVM(machineName)
	f.Restart()
	f.await(machineName, "without a VM", func(s State) bool { return s.Failed || mentions(s.Text, "Conflict") })
	f.api.Delete(machineName)
	f.awaitGone(machineName)
	f.VM(machineName)
	f.requireWrites(insertVM)
}

func stoppedVM(f *fixture) {
	f.provision()
	f.cloud.StopVM(machineName)
	f.awaitWaiting(machineName, "TERMINATED")
	f.AwaitInventory()
	f.requireUnchanged("a VM that stays stopped", func(s State) bool { return !s.Failed })
	f.deleteAndRequireEmpty()
	f.requireWrites(insertVM, deleteVM)
}

func protectedVM(f *fixture) {
	f.provision(func(spec *harness.Spec) { spec.DeletionProtection = true })
	f.api.Delete(machineName)
	f.awaitWaiting(machineName, "deletionProtection", "false")
	f.requireUnchanged("a protected VM that stays", exists)
	f.VM(machineName)

	f.api.Edit(machineName, func(spec *harness.Spec) { spec.DeletionProtection = false })
	f.awaitGone(machineName)
	f.RequireEmptyCloud()
}

func stockoutEnds(f *fixture) {
	fault := f.Inject(emulator.Stockout(emulator.Match{}))
	f.api.Create(machineName)
	if state := f.awaitWaiting(machineName, "ZONE_RESOURCE_POOL_EXHAUSTED", harness.Zone); state.ProviderID != "" {
		f.T.Errorf("a machine without a VM has providerID %s", state.ProviderID)
	}
	f.Cloud.Clear(fault)
	f.awaitReady(machineName)
	f.deleteAndRequireEmpty()
}

func quotaUsedUp(f *fixture) {
	f.Inject(emulator.QuotaExceeded(emulator.Match{}, "N2_CPUS", 24))
	f.api.Create(machineName)
	f.awaitWaiting(machineName, "N2_CPUS", "24")
	f.deleteAndRequireEmpty()
}

func throttled(f *fixture) {
	fault := emulator.Throttle(emulator.Match{})
	fault.Times = 3
	f.Inject(fault)
	f.api.Create(machineName)
	f.requireOneVMEver()
}

func cloudIsDown(f *fixture) {
	f.provision()
	fault := f.Inject(emulator.Outage(emulator.Match{}))
	f.Restart()
	f.AwaitHits(fault, 2)
	f.requireUnchanged("a machine that outlasts the outage", func(s State) bool { return !s.Failed })
	f.api.Delete(machineName)
	f.AwaitHits(fault, f.Cloud.Fault(fault).Hits+2)
	f.requireUnchanged("a machine that outlasts its VM", exists)
	f.Cloud.Clear(fault)
	f.awaitGone(machineName)
	f.RequireEmptyCloud()
}

func permissionGrantedLate(f *fixture) {
	fault := f.Inject(emulator.Deny(emulator.Match{}, "compute.instances.create"))
	f.api.Create(machineName)
	f.awaitWaiting(machineName, "compute.instances.create")
	f.Cloud.Clear(fault)
	f.requireOneVMEver()
}

func unknownMachineType(f *fixture) {
	f.api.Create(machineName, func(spec *harness.Spec) { spec.MachineType = "n2-standard-7" })
	if state := f.awaitFailed(machineName); !mentions(state.Text, "n2-standard-7") {
		f.T.Errorf("the failure does not name the type: %s", state.Text)
	}
	f.deleteAndRequireEmpty()
}

func (f *fixture) credentials(name, account string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: name},
		Data:       map[string][]byte{"service_account.json": emulator.ServiceAccountKey(f.CloudURL, f.ID, account)},
	}
}

func secretComesLate(f *fixture) {
	f.api.Create(machineName, func(spec *harness.Spec) { spec.CredentialsSecret.Name = "late-key" })
	f.awaitWaiting(machineName, "late-key")
	f.requireWrites()
	key := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: "gcp-cloud-credentials"}}
	f.Must(f.Get(key))
	f.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: "late-key"}, Data: key.Data})
	f.requireOneVMEver()
}

func keyRotated(f *fixture) {
	f.provision()
	f.Cloud.Revoke(emulator.ServiceAccountEmail(f.ID, sandbox.Account))
	f.api.Delete(machineName)
	f.awaitWaiting(machineName, "CredentialsInvalid")
	f.requireUnchanged("a revoked key that deletes nothing", exists)
	f.VM(machineName)

	f.Must(f.Client.Update(f.Context(), f.credentials("gcp-cloud-credentials", "successor")))
	f.awaitGone(machineName)
	f.RequireEmptyCloud()
}
