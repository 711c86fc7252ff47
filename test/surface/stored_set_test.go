package surface

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/internal/sandbox"
	"github.com/gceactuator/gce-actuator/test/harness"
)

// Each file has a MachineSet whose rollout is paused, then its one member, then its surge Machine.
func TestAStoredRolloutGoesOn(t *testing.T) {
	files, _ := filepath.Glob("testdata/stored/sets/*.yaml")
	if len(files) == 0 {
		t.Fatal("no stored sets")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			objects, err := sandbox.ReadManifests(os.DirFS("."), file)
			p := harness.Start(t, harness.Options{NoPeers: true}).EmptyProject(t)
			p.Must(err)
			p.Namespace, p.ID = sandbox.Namespace, sandbox.Project
			stored, member, surge := objects[0], objects[1], objects[2]
			restore(p, stored)
			set := &machinev1.MachineSet{}
			p.Must(p.Client.Get(p.Context(), client.ObjectKeyFromObject(stored), set))
			for _, machine := range objects[1:] {
				owners := machine.GetOwnerReferences()
				owners[0].UID = set.UID
				machine.SetOwnerReferences(owners)
				rebuildInCloud(p, machine)
				restore(p, machine)
			}

			want := setReports(set)
			p.EditStatus(set, func() { set.Status.Conditions = nil })
			p.StartReplica()
			p.Await(set, "the stored conditions", func() bool { return slices.Equal(setReports(set), want) })
			if record := stored.GetAnnotations()[recordAnnotation]; set.Annotations[recordAnnotation] != record {
				t.Errorf("the record is %s, want %s", set.Annotations[recordAnnotation], record)
			}

			// Only a Machine that is known to be surge goes with the annotations.
			p.Edit(set, func() {
				delete(set.Annotations, "gce-actuator.dev/rollout")
				delete(set.Annotations, "gce-actuator.dev/return-after")
			})
			p.AwaitGone(surge)
			if vms := p.VMNames(); !slices.Equal(vms, []string{member.GetName()}) {
				t.Errorf("the VMs are %v, want only %s", vms, member.GetName())
			}
		})
	}
}

func setReports(set *machinev1.MachineSet) (reports []string) {
	for _, c := range set.Status.Conditions {
		reports = append(reports, string(c.Type)+" "+string(c.Status)+" "+c.Reason)
	}
	slices.Sort(reports)
	return reports
}
