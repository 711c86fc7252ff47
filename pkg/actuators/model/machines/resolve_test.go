package machines

import (
	"testing"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/layout"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

func worker() *infrav1.GCEMachineSpec {
	return &infrav1.GCEMachineSpec{InstanceSpec: infrav1.InstanceSpec{
		MachineType: "n2-standard-4",
		Disks:       []infrav1.Disk{{Boot: true, AutoDelete: true, Image: "node"}},
	}}
}

var cluster = layout.Cluster{GCEClusterSpec: infrav1.GCEClusterSpec{
	ProjectID: "shared", Region: "us-east1",
	Network:                  infrav1.NetworkReference{Network: "net", Subnetwork: "sub", ProjectID: "host"},
	CredentialsSecret:        &infrav1.LocalReference{Name: "cluster-key"},
	ControlPlaneLoadBalancer: infrav1.LoadBalancer{TargetPools: []string{"api"}},
}}

func TestTheClusterFillsOnlyWhatIsUnset(t *testing.T) {
	spec, findings := Resolve(worker(), Placement{Cluster: cluster, DefaultZone: "us-east1-b"})
	want := infrav1.NetworkReference{Network: "net", Subnetwork: "sub", ProjectID: "host"}
	if len(findings) > 0 || spec.ProjectID != "shared" || spec.Zone != "us-east1-b" || spec.CredentialsSecret.Name != "cluster-key" ||
		spec.NetworkInterfaces[0].NetworkReference != want || len(spec.TargetPools) > 0 {
		t.Errorf("bare worker: %+v, %v", spec, findings)
	}

	own := worker()
	own.ProjectID, own.Zone, own.TargetPools = "own", "us-east1-c", []string{"api", "web"}
	own.CredentialsSecret = &infrav1.LocalReference{Name: "own-key"}
	own.NetworkInterfaces = []infrav1.NetworkInterface{{NetworkReference: infrav1.NetworkReference{Subnetwork: "own"}}}
	spec, findings = Resolve(own, Placement{Cluster: cluster, DefaultZone: "us-east1-b"})
	if len(findings) > 0 || spec.ProjectID != "own" || spec.Zone != "us-east1-c" || spec.CredentialsSecret.Name != "own-key" ||
		spec.NetworkInterfaces[0].NetworkReference != (infrav1.NetworkReference{Subnetwork: "own", ProjectID: "host"}) ||
		len(spec.TargetPools) != 2 {
		t.Errorf("own values: %+v, %v", spec, findings)
	}
}

func TestAnInterfaceStaysInTheClustersSharedVPC(t *testing.T) {
	type network = infrav1.NetworkReference
	for written, want := range map[network]network{
		{Subnetwork: "gpu"}:                     {Subnetwork: "gpu", ProjectID: "host"},
		{Network: "net"}:                        {Network: "net", Subnetwork: "sub", ProjectID: "host"},
		{Network: "other"}:                      {Network: "other", ProjectID: "host"},
		{Network: "net", ProjectID: "shared"}:   {Network: "net", ProjectID: "shared"},
		{Subnetwork: "gpu", ProjectID: "other"}: {Subnetwork: "gpu", ProjectID: "other"},
	} {
		machine := worker()
		machine.NetworkInterfaces = []infrav1.NetworkInterface{{NetworkReference: written}}
		spec, _ := Resolve(machine, Placement{Cluster: cluster, DefaultZone: "us-east1-b"})
		if got := spec.NetworkInterfaces[0].NetworkReference; got != want {
			t.Errorf("%+v: got %+v, want %+v", written, got, want)
		}
	}
}

func TestAControlPlaneMachineMustBeWhereItsLoadBalancerIs(t *testing.T) {
	for _, c := range []struct{ project, zone, wrong string }{
		{"shared", "us-east1-c", ""}, {"", "europe-west1-b", "zone"}, {"own", "us-east1-c", "projectID"},
	} {
		machine := worker()
		machine.ProjectID, machine.Zone, machine.TargetPools = c.project, c.zone, []string{"web", "api"}
		spec, findings := Resolve(machine, Placement{Cluster: cluster, ControlPlane: true})
		wrong := ""
		for _, fault := range findings.Errors() {
			wrong += fault.Path
		}
		if wrong != c.wrong || len(spec.TargetPools) != 2 {
			t.Errorf("%+v: got %v and the pools %v", c, findings, spec.TargetPools)
		}
	}
}

func TestTheFailureDomainOverridesTheZoneWithAWarning(t *testing.T) {
	machine := worker()
	machine.Zone = "us-east1-c"
	spec, findings := Resolve(machine, Placement{FailureDomain: "us-east1-d"})
	if spec.Zone != "us-east1-d" || len(findings) != 1 || !findings[0].Warning || findings[0].Path != "zone" {
		t.Errorf("zone %s, findings %v", spec.Zone, findings)
	}
}

func TestFaultsOfOptionsNameTheField(t *testing.T) {
	machine := worker()
	machine.ExternalAddress, machine.Reservation = &infrav1.AddressSource{Pool: "a b c"}, "Not/Valid"
	_, findings := Resolve(machine, Placement{DefaultZone: "us-east1-b"})
	if len(findings.Errors()) != 2 || findings[0].Path != "externalAddress" || findings[1].Path != "reservation" {
		t.Errorf("findings: %v", findings)
	}
}

// Running VMs carry the id in a label.
func TestClusterIDIsStable(t *testing.T) {
	if got := records.ClusterID("team-a", "prod"); got != "687e6377eb6e7c06" {
		t.Errorf("ClusterID = %s", got)
	}
}
