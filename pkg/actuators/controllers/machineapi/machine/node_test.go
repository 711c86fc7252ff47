package machine_test

import (
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
