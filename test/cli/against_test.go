package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gceactuator/gce-actuator/test/harness"
)

func TestPlanAgainstKnowsWhatTheClusterRefuses(t *testing.T) {
	const subnetwork, cluster = "samples/companions/subnetwork.yaml", "clusterapi/samples/sandbox.yaml"
	for _, test := range []struct{ sample, old, edited, effect string }{
		{subnetwork, "10.40.0.0/24", "10.40.0.0/23", "inPlace"},
		{subnetwork, "10.40.0.0/24", "10.40.0.0/25", "refused"},
		{subnetwork, "10.40.0.0/24", "10.42.0.0/23", "refused"},
		{cluster, "e2-standard-2", "e2-standard-4", "refused"},
		{cluster, "demo-worker-subnet", "other-subnet", "newMachinesOnly"},
	} {
		path := filepath.Join(harness.Root(), "config", test.sample)
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		got := runOffline(t, strings.Replace(string(text), test.old, test.edited, 1), "plan", "-f", "-", "--against", path, "-o", "json")
		if all := strings.Count(got.stdout, `"effect"`); all == 0 || strings.Count(got.stdout, `"effect": "`+test.effect+`"`) != all {
			t.Errorf("%s to %s: want only %s, got %+v", test.old, test.edited, test.effect, got)
		}
	}
}
