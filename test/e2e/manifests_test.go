package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gceactuator/gce-actuator/internal/sandbox"
	"github.com/gceactuator/gce-actuator/test/harness"
)

// runManifest applies a file, moved to the test's namespace and project, scales what it holds to at
// least one replica, and waits for its Machines to run. Then it deletes them.
func runManifest(p *harness.Project, path string) {
	text, err := os.ReadFile(path)
	p.Must(err)
	manifest := strings.NewReplacer("namespace: "+sandbox.Namespace, "namespace: "+p.Namespace, sandbox.Project, p.ID).Replace(string(text))
	p.Kubectl(manifest, "apply", "--filename=-")

	want := 0
	for name := range strings.FieldsSeq(p.Kubectl(manifest, "get", "--filename=-", "--output=name")) {
		kind, name, _ := strings.Cut(name, "/")
		if !strings.HasPrefix(kind, "machineset.") {
			want++
			continue
		}
		set := p.MachineSet(name, 0)
		p.Edit(set, func() { *set.Spec.Replicas = max(*set.Spec.Replicas, 1) })
		want += int(*set.Spec.Replicas)
	}
	p.AwaitRunning(want)
	requireEqual(p.T, "number of VMs", len(p.VMNames()), want)

	p.Kubectl(manifest, "delete", "--filename=-", "--wait=false")
	p.AwaitRunning(0)
	requireEqual(p.T, "VMs", p.VMNames(), nil)
	kept := 0
	if strings.Contains(manifest, "autoDelete: false") {
		kept = want
	}
	requireEqual(p.T, "number of disks", len(p.Cloud.Disks(p.ID)), kept)
}

func runManifests(t *testing.T, pattern string, excluded map[string]string) {
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("no file matches %s: %v", pattern, err)
	}
	for _, path := range paths {
		if name := filepath.Base(path); excluded[name[:2]] == "" {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				runManifest(env.Project(t), path)
			})
		}
	}
}

func TestSamplesRun(t *testing.T) {
	t.Parallel()
	runManifests(t, filepath.Join(harness.Root(), "config/samples/machines/*.yaml"), nil)
}

func TestPublicManifestsRun(t *testing.T) {
	t.Parallel()
	const controlPlaneSet = "a ControlPlaneMachineSet, whose controller is OpenShift's"
	runManifests(t, filepath.Join(harness.SharedData(t, "machines"), "[0-9]*"), map[string]string{
		"01": "its region is redacted",
		"02": "its zone is outside its region",
		"03": "its zone is outside its region",
		"04": controlPlaneSet, "15": controlPlaneSet, "19": controlPlaneSet,
		"20": "its disks are a map",
	})
}
