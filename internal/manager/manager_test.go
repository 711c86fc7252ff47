package manager

import (
	"flag"
	"testing"
)

func TestOnlyMachineControllersShareTheLeaseOfOpenShiftsProvider(t *testing.T) {
	for controllers, want := range map[string]string{
		"machine,machineset":           "cluster-api-provider-gcp-leader",
		"webhooks,machineset":          "cluster-api-provider-gcp-leader",
		"clusterapi,webhooks":          "gce-actuator-clusterapi",
		"nodelink,machineset-replicas": "gce-actuator-machineset-replicas-nodelink",
	} {
		flags := flag.NewFlagSet("test", flag.ContinueOnError)
		s := declareFlags(flags)
		if err := flags.Set("controllers", controllers); err != nil {
			t.Fatal(err)
		}
		if err := s.complete(nil); err != nil {
			t.Fatal(err)
		}
		if got := leaseName(s); got != want {
			t.Errorf("--controllers=%s takes lease %s, want %s", controllers, got, want)
		}
	}
}
