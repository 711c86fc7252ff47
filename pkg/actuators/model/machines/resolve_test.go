package machines

import (
	"testing"

	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

func worker() *infrav1.GCEMachineSpec {
	return &infrav1.GCEMachineSpec{InstanceSpec: infrav1.InstanceSpec{
		MachineType: "n2-standard-4",
		Disks:       []infrav1.Disk{{Boot: true, AutoDelete: true, Image: "node"}},
	}}
}

var cluster = infrav1.GCEClusterSpec{
	ProjectID: "shared", Region: "us-east1",
	Network:                  infrav1.NetworkReference{Network: "net", Subnetwork: "sub", ProjectID: "host"},
	CredentialsSecret:        &infrav1.LocalReference{Name: "cluster-key"},
	ControlPlaneLoadBalancer: infrav1.LoadBalancer{TargetPools: []string{"api"}},
}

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
	spec, findings = Resolve(own, Placement{Cluster: cluster, DefaultZone: "us-east1-b", ControlPlane: true})
	if len(findings) > 0 || spec.ProjectID != "own" || spec.Zone != "us-east1-c" || spec.CredentialsSecret.Name != "own-key" ||
		spec.NetworkInterfaces[0].NetworkReference != (infrav1.NetworkReference{Subnetwork: "own"}) || len(spec.TargetPools) != 2 {
		t.Errorf("own values: %+v, %v", spec, findings)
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
	if got := ClusterID("team-a", "prod"); got != "687e6377eb6e7c06" {
		t.Errorf("ClusterID = %s", got)
	}
}
