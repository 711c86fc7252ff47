package machines

import (
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// leaves lists the kind of each scalar by its JSON path.
func leaves(path string, t reflect.Type, found map[string]reflect.Kind) {
	switch t.Kind() {
	case reflect.Pointer:
		leaves(path, t.Elem(), found)
	case reflect.Slice, reflect.Map:
		leaves(path+"<"+t.Kind().String()+">", t.Elem(), found)
	case reflect.Struct:
		for field := range t.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if field.Name != "TypeMeta" && field.Name != "ObjectMeta" {
				leaves(strings.TrimSuffix(path+"."+name, "."), field.Type, found)
			}
		}
	default:
		found[path] = t.Kind()
	}
}

func TestEveryProviderSpecFieldHasItsTwin(t *testing.T) {
	want, got := map[string]reflect.Kind{}, map[string]reflect.Kind{}
	leaves("", reflect.TypeFor[gcpprovider.Spec](), want)
	leaves("", reflect.TypeFor[infrav1.InstanceSpec](), got)
	delete(want, ".userDataSecret.name")
	if diff := cmp.Diff(want, got); diff != "" || len(got) < 40 {
		t.Errorf("%d fields; provider spec (-) and InstanceSpec (+) differ:\n%s", len(got), diff)
	}
}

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
	spec, _, findings := Resolve(worker(), Placement{Cluster: cluster, DefaultZone: "us-east1-b"})
	want := machinev1.GCPNetworkInterface{Network: "net", Subnetwork: "sub", ProjectID: "host"}
	if len(findings) > 0 || spec.ProjectID != "shared" || spec.Zone != "us-east1-b" || spec.CredentialsSecret.Name != "cluster-key" ||
		*spec.NetworkInterfaces[0] != want || len(spec.TargetPools) > 0 {
		t.Errorf("bare worker: %+v, %v", spec, findings)
	}

	own := worker()
	own.ProjectID, own.Zone, own.TargetPools = "own", "us-east1-c", []string{"api", "web"}
	own.CredentialsSecret = &infrav1.LocalReference{Name: "own-key"}
	own.NetworkInterfaces = []infrav1.NetworkInterface{{NetworkReference: infrav1.NetworkReference{Subnetwork: "own"}}}
	spec, _, findings = Resolve(own, Placement{Cluster: cluster, DefaultZone: "us-east1-b", ControlPlane: true})
	if len(findings) > 0 || spec.ProjectID != "own" || spec.Zone != "us-east1-c" || spec.CredentialsSecret.Name != "own-key" ||
		*spec.NetworkInterfaces[0] != (machinev1.GCPNetworkInterface{Subnetwork: "own"}) || len(spec.TargetPools) != 2 {
		t.Errorf("own values: %+v, %v", spec, findings)
	}
}

func TestTheFailureDomainWinsAloud(t *testing.T) {
	machine := worker()
	machine.Zone = "us-east1-c"
	spec, _, findings := Resolve(machine, Placement{FailureDomain: "us-east1-d"})
	if spec.Zone != "us-east1-d" || len(findings) != 1 || !findings[0].Warning || findings[0].Path != "zone" {
		t.Errorf("zone %s, findings %v", spec.Zone, findings)
	}
}

func TestOptionsSurviveBothDirections(t *testing.T) {
	want := gcpprovider.Options{
		InternalAddress: gcpprovider.AddressSource{Name: "fixed"}, ExternalAddress: gcpprovider.AddressSource{Pool: "role in (a,b)"},
		ResourcePolicies: []string{"daily", "spread"}, OnStockout: gcpprovider.StockoutFail, Reservation: "none", Paused: true,
		Fallback: []gcpprovider.Fallback{{MachineType: "n2d-standard-4"}, {MachineType: "e2-standard-4", Standard: true}},
	}
	for field, value := range reflect.ValueOf(want).Fields() {
		if value.IsZero() {
			t.Errorf("option %s is not covered", field.Name)
		}
	}
	spec, _, _ := Resolve(worker(), Placement{DefaultZone: "us-east1-b"})
	machine := FromProviderSpec(spec, want)
	again, got, findings := Resolve(&machine, Placement{})
	if diff := cmp.Diff(want, got) + cmp.Diff(spec, again); diff != "" || len(findings) > 0 {
		t.Errorf("%v\n%s", findings, diff)
	}
}

func TestFaultsOfOptionsNameTheField(t *testing.T) {
	machine := worker()
	machine.ExternalAddress, machine.Reservation = &infrav1.AddressSource{Pool: "a b c"}, "Not/Valid"
	_, _, findings := Resolve(machine, Placement{DefaultZone: "us-east1-b"})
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
