package machine_test

import (
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestAMachineThatNodelinkPassesOverFindsOnlyItsOwnNode(t *testing.T) {
	const own = "gce://" + project + "/" + zone + "/ash"
	for name, c := range map[string]struct {
		node, machine, providerID string
		restored, linked          bool
	}{
		"by its DNS name, after a wait": {"ash.c." + project + ".internal", "own/ash", own, false, true},
		"by any name, once restored":    {"ash.example.com", "own/ash", own, true, true},
		"another Machine's":             {"ash", "other/ash", own, true, false},
		"another VM's":                  {"ash", "own/ash", "gce://" + project + "/us-east1-b/ash", true, false},
	} {
		withFixture(t, func(f *fixture) {
			f.createProvisioned()
			f.must(f.kube.Create(f.Context(), &corev1.Node{
				ObjectMeta: metav1.ObjectMeta{Name: c.node, Annotations: map[string]string{"machine.openshift.io/machine": c.machine}},
				Spec:       corev1.NodeSpec{ProviderID: c.providerID},
			}))
			if c.restored {
				f.editStatus(func(status *machinev1.MachineStatus) { *status = machinev1.MachineStatus{} })
			} else {
				time.Sleep(3 * time.Minute)
			}
			f.run(5 * time.Second)
			if got := f.machine().Status.NodeRef; (got != nil) != c.linked {
				f.Errorf("%s: got %v", name, got)
			}
		})
	}
}

// nodelink matches by address too, and a lost VM's address is soon another's.
func TestADeletionTakesTheMachinesOwnNodeWhateverNodelinkSays(t *testing.T) {
	for name, c := range map[string]struct {
		linked, vm string
		kept       bool
	}{
		"another VM's Node":        {"birch", "birch", true},
		"its own, by another name": {"db.example.com", "ash", false},
	} {
		withFixture(t, func(f *fixture) {
			f.createProvisioned()
			linked := &corev1.Node{
				ObjectMeta: metav1.ObjectMeta{Name: c.linked},
				Spec:       corev1.NodeSpec{ProviderID: "gce://" + project + "/" + zone + "/" + c.vm},
			}
			f.must(f.kube.Create(f.Context(), linked))
			f.editStatus(func(status *machinev1.MachineStatus) { status.NodeRef = &corev1.ObjectReference{Name: c.linked} })
			f.must(f.kube.Delete(f.Context(), f.machine()))
			f.run(time.Minute)
			kept := f.exists(client.ObjectKeyFromObject(linked), linked)
			if f.exists(ash, &machinev1.Machine{}) || kept != c.kept || kept && linked.Spec.Unschedulable {
				f.Errorf("%s: the Node is kept: %t, and cordoned: %t; or the Machine is left", name, kept, linked.Spec.Unschedulable)
			}
		})
	}
}
