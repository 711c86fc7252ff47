package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gceactuator/gce-actuator/test/harness"
)

func TestConvertKeepsOrNamesASetsPolicy(t *testing.T) {
	t.Parallel()
	sample, err := os.ReadFile(filepath.Join(harness.Root(), "config/samples/machines/rollout.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	set := replaced(t, string(sample), "maxSurge=2,maxUnavailable=0", `maxSurge=25%,maxUnavailable=1,progressDeadline=1h
    gce-actuator.dev/rollout-paused: "true"
    gce-actuator.dev/return-after: 2h`)
	set = replaced(t, set, "  template:\n    metadata:\n", `  template:
    metadata:
      annotations: {gce-actuator.dev/fallback: machineType=n2d-standard-4, gce-actuator.dev/restarted-at: now}
`)
	requireAll := func(text string, parts ...string) {
		t.Helper()
		for _, part := range parts {
			if !strings.Contains(text, part) {
				t.Errorf("%q is not in:\n%s", part, text)
			}
		}
	}
	there := runOffline(t, set, "convert", "-f", "-")
	requireAll(there.stdout, "gce-actuator.dev/return-after: 2h", "maxSurge: 25%", "maxUnavailable: 1", "type: RollingUpdate")
	requireAll(there.stderr, "progressDeadline", "spec.paused", "spec.rollout.after")
	if strings.Contains(there.stdout, "gce-actuator.dev/rollout") {
		t.Errorf("the MachineDeployment has an annotation that has no effect on it:\n%s", there.stdout)
	}

	const cluster = "---\n{apiVersion: infrastructure.gce-actuator.dev/v1alpha1, kind: GCECluster, " +
		"metadata: {name: demo, namespace: openshift-machine-api}, spec: {projectID: demo-project, region: us-central1}}\n"
	back := runOffline(t, there.stdout+cluster, "convert", "--to-machine-api", "-f", "-")
	requireAll(back.stdout+back.stderr, "gce-actuator.dev/return-after: 2h", "gce-actuator.dev/rollout: maxSurge=25%,maxUnavailable=1")
}
