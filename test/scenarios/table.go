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
	play func(*world)
}

// The slow ones come first, so that they overlap with the rest.
var table = slices.Concat(withEmulator, withoutFaults)

var withEmulator = []scenario{
	{"stockout ends", stockoutEnds},
	{"permission is granted late", permissionGrantedLate},
	{"cloud is down for a while", cloudIsDown},
	{"throttled", throttled},
	{"insert is lost", insertSuffers(emulator.LoseRequest)},
	{"reply to insert is lost", insertSuffers(emulator.LoseReply)},
	{"insert arrives twice", insertSuffers(emulator.Repeat)},
	{"insert is refused with 503", insertSuffers(emulator.Refuse)},
	{"killed before the insert arrives", killedAtInsert(emulator.Hold)},
	{"killed before the insert is answered", killedAtInsert(emulator.HoldReply)},
	{"insert of a killed controller arrives late", overtakenInsert},
	{"deleted before the insert arrives", deletedInFlight(emulator.Hold, false)},
	{"deleted before the insert is answered", deletedInFlight(emulator.HoldReply, false)},
	{"deleted and killed before the insert arrives", deletedInFlight(emulator.Hold, true)},
	{"reply to delete is lost", deleteReplyLost},
	{"killed during delete", killedAtDelete},
	{"renamed copy is deleted", renamedCopy},
	{"quota is used up", quotaUsedUp},
	{"key is rotated", keyRotated},
}

// These reach the cloud through world.cloud alone, so they can run on a real one.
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

func createdAndDeleted(w *world) {
	w.api.Create(subject)
	w.requireOneVMEver()
}

func once(method string, effect emulator.Effect) emulator.Fault {
	return emulator.Fault{Match: emulator.Match{Method: method}, Effect: effect, Times: 1}
}

func insertSuffers(effect emulator.Effect) func(*world) {
	return func(w *world) {
		fault := w.Inject(once(insertVM, effect))
		w.api.Create(subject)
		w.AwaitHits(fault, 1)
		w.requireOneVMEver()
	}
}

// holdInsert creates the subject and returns once its insert is on the wire.
func (w *world) holdInsert(effect emulator.Effect) (release func()) {
	fault := w.Inject(once(insertVM, effect))
	w.api.Create(subject)
	w.AwaitHits(fault, 1)
	return func() { w.Cloud.Clear(fault) }
}

func (w *world) awaitWrites(count int) {
	w.T.Helper()
	w.Eventually(fmt.Sprint(count, " writes"), func() error {
		if writes := w.Writes(); len(writes) < count {
			return fmt.Errorf("there are %v", writes)
		}
		return nil
	})
}

func killedAtInsert(effect emulator.Effect) func(*world) {
	return func(w *world) {
		release := w.holdInsert(effect)
		w.Controller.Kill()
		release()
		w.awaitWrites(1)
		w.Restart()
		w.requireOneVMEver()
	}
}

func overtakenInsert(w *world) {
	release := w.holdInsert(emulator.Hold)
	w.Restart()
	w.awaitReady(subject)
	release()
	w.AwaitInventory()
	w.requireSteady("a machine that stays ready", isReady)
	w.requireOneVMEver()
}

func deletedInFlight(effect emulator.Effect, kill bool) func(*world) {
	return func(w *world) {
		release := w.holdInsert(effect)
		if kill {
			w.Controller.Kill()
		}
		w.api.Delete(subject)
		if kill {
			w.Restart()
			w.AwaitMetric(1, "gce_actuator_cloud_calls_total", "method=instances.get")
		}
		// Until the insert has arrived, the cloud says that there is no such VM.
		if effect == emulator.Hold {
			w.requireSteady("a machine that outlasts its insert", exists)
		}
		release()
		w.awaitGone(subject)
		w.RequireEmptyCloud()
		w.requireWrites(insertVM, deleteVM)
	}
}

func deleteReplyLost(w *world) {
	w.Inject(once(deleteVM, emulator.LoseReply))
	w.api.Create(subject)
	w.requireOneVMEver()
}

func killedAtDelete(w *world) {
	w.provision()
	fault := w.Inject(once(deleteVM, emulator.HoldReply))
	w.api.Delete(subject)
	w.AwaitHits(fault, 1)
	w.Restart()
	w.awaitGone(subject)
	w.RequireEmptyCloud()
}

func renamedCopy(w *world) {
	w.provision()
	original := w.VM(subject)
	w.api.Copy(subject, "copy")
	w.await("copy", "settled", func(s State) bool { return s.Ready || s.Failed })
	w.api.Delete("copy")
	w.awaitGone("copy")

	w.AwaitInventory()
	w.requireSteady("an original that stays ready", isReady)
	if names := w.VMNames(); !slices.Equal(names, []string{subject}) {
		w.T.Fatalf("VMs = %v, want only the original's", names)
	}
	for _, write := range w.Cloud.Writes(w.ID)[1:] {
		if write.ID == original.Id {
			w.T.Errorf("the original's VM got %s", write.Method)
		}
	}
	var nodes corev1.NodeList
	w.Must(w.Client.List(w.Context(), &nodes))
	providerID := w.api.Observe(subject).ProviderID
	if !slices.ContainsFunc(nodes.Items, func(node corev1.Node) bool { return node.Spec.ProviderID == providerID && !node.Spec.Unschedulable }) {
		w.T.Error("the original's Node was drained or deleted")
	}
	w.retire()
}

func restored(w *world) {
	w.provision()
	w.Controller.Kill()
	w.api.Restore(subject)
	w.Restart()
	w.requireOneVMEver()
}

func nameUsedAgain(w *world) {
	keepDisk := func(spec *harness.Spec) { spec.Disks[0].AutoDelete = false }
	w.provision(keepDisk)
	first := w.VM(subject)
	w.api.Delete(subject)
	w.awaitGone(subject)

	w.provision(keepDisk)
	if second := w.VM(subject); second.Id == first.Id || second.Disks[0].Source == first.Disks[0].Source {
		w.T.Errorf("the second machine has VM %d and disk %s; the first had %d and %s", second.Id, second.Disks[0].Source, first.Id, first.Disks[0].Source)
	}
}

func foreignVM(w *world) {
	w.cloud.AddForeignVM(subject)
	w.api.Create(subject)
	state := w.await(subject, "in conflict", func(s State) bool { return mentions(s.Text, "Conflict") })
	if state.Ready || state.ProviderID != "" {
		w.T.Errorf("the machine took the foreign VM: %+v", state)
	}
	w.api.Delete(subject)
	w.awaitGone(subject)
	w.VM(subject)
	w.requireWrites()
}

func vanishedVM(w *world) {
	w.provision()
	w.cloud.DeleteVM(subject)
	w.awaitFailed(subject)
	w.Restart()
	w.requireSteady("a VM that is not rebuilt", func(s State) bool { return s.Failed })
	w.retire()
	w.requireWrites(insertVM)
}

func replacedVM(w *world) {
	w.provision()
	w.Controller.Kill()
	w.cloud.DeleteVM(subject)
	w.cloud.AddForeignVM(subject)
	w.Restart()
	w.await(subject, "without a VM", func(s State) bool { return s.Failed || mentions(s.Text, "Conflict") })
	w.api.Delete(subject)
	w.awaitGone(subject)
	w.VM(subject)
	w.requireWrites(insertVM)
}

func stoppedVM(w *world) {
	w.provision()
	w.cloud.StopVM(subject)
	w.awaitWaiting(subject, "TERMINATED")
	w.AwaitInventory()
	w.requireSteady("a VM that stays stopped", func(s State) bool { return !s.Failed })
	w.retire()
	w.requireWrites(insertVM, deleteVM)
}

func protectedVM(w *world) {
	w.provision(func(spec *harness.Spec) { spec.DeletionProtection = true })
	w.api.Delete(subject)
	w.awaitWaiting(subject, "deletionProtection", "false")
	w.requireSteady("a protected VM that stays", exists)
	w.VM(subject)

	w.api.Edit(subject, func(spec *harness.Spec) { spec.DeletionProtection = false })
	w.awaitGone(subject)
	w.RequireEmptyCloud()
}

func stockoutEnds(w *world) {
	fault := w.Inject(emulator.Stockout(emulator.Match{}))
	w.api.Create(subject)
	if state := w.awaitWaiting(subject, "ZONE_RESOURCE_POOL_EXHAUSTED", harness.Zone); state.ProviderID != "" {
		w.T.Errorf("a machine without a VM has providerID %s", state.ProviderID)
	}
	w.Cloud.Clear(fault)
	w.awaitReady(subject)
	w.retire()
}

func quotaUsedUp(w *world) {
	w.Inject(emulator.QuotaExceeded(emulator.Match{}, "N2_CPUS", 24))
	w.api.Create(subject)
	w.awaitWaiting(subject, "N2_CPUS", "24")
	w.retire()
}

func throttled(w *world) {
	fault := emulator.Throttle(emulator.Match{})
	fault.Times = 3
	w.Inject(fault)
	w.api.Create(subject)
	w.requireOneVMEver()
}

func cloudIsDown(w *world) {
	w.provision()
	fault := w.Inject(emulator.Outage(emulator.Match{}))
	w.Restart()
	w.AwaitHits(fault, 2)
	w.requireSteady("a machine that outlasts the outage", func(s State) bool { return !s.Failed })
	w.api.Delete(subject)
	w.AwaitHits(fault, w.Cloud.Fault(fault).Hits+2)
	w.requireSteady("a machine that outlasts its VM", exists)
	w.Cloud.Clear(fault)
	w.awaitGone(subject)
	w.RequireEmptyCloud()
}

func permissionGrantedLate(w *world) {
	fault := w.Inject(emulator.Deny(emulator.Match{}, "compute.instances.create"))
	w.api.Create(subject)
	w.awaitWaiting(subject, "compute.instances.create")
	w.Cloud.Clear(fault)
	w.requireOneVMEver()
}

func unknownMachineType(w *world) {
	w.api.Create(subject, func(spec *harness.Spec) { spec.MachineType = "n2-standard-7" })
	if state := w.awaitFailed(subject); !mentions(state.Text, "n2-standard-7") {
		w.T.Errorf("the failure does not name the type: %s", state.Text)
	}
	w.retire()
}

func (w *world) credentials(name, account string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: name},
		Data:       map[string][]byte{"service_account.json": emulator.ServiceAccountKey(w.CloudURL, w.ID, account)},
	}
}

func secretComesLate(w *world) {
	w.api.Create(subject, func(spec *harness.Spec) { spec.CredentialsSecret.Name = "late-key" })
	w.awaitWaiting(subject, "late-key")
	w.requireWrites()
	key := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: "gcp-cloud-credentials"}}
	w.Must(w.Get(key))
	w.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: "late-key"}, Data: key.Data})
	w.requireOneVMEver()
}

func keyRotated(w *world) {
	w.provision()
	w.Cloud.Revoke(emulator.ServiceAccountEmail(w.ID, sandbox.Account))
	w.api.Delete(subject)
	w.awaitWaiting(subject, "CredentialsInvalid")
	w.requireSteady("a revoked key that deletes nothing", exists)
	w.VM(subject)

	w.Must(w.Client.Update(w.Context(), w.credentials("gcp-cloud-credentials", "successor")))
	w.awaitGone(subject)
	w.RequireEmptyCloud()
}
