package fleet

import (
	"fmt"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/pool"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

func TestASetWhoseCRDHasNoConditionsStillShowsItsRollout(t *testing.T) {
	const text = `
metadata: {name: web, namespace: ns, annotations: {gce-actuator.dev/rollout: maxSurge=1}}
spec:
  replicas: 0
  selector: {matchLabels: {set: web}}
  template:
    metadata: {labels: {set: web, machine.openshift.io/cluster-api-cluster: demo}}
    spec:
      providerSpec:
        value: {region: us-east1, zone: us-east1-b, machineType: e2-small, networkInterfaces: [{}], disks: [{boot: true, image: os}]}
`
	set := &machinev1.MachineSet{}
	if err := yaml.UnmarshalStrict([]byte(text), set); err != nil {
		t.Fatal(err)
	}
	for revision, want := range map[string]condition.Reason{pool.Revision(set): condition.ReasonRolloutComplete, "earlier": ReasonNotSeen} {
		set.Annotations[records.Annotation] = records.Set{Revision: revision}.Encode()
		f := &Fleet{}
		f.add([]runtime.Object{set})
		f.workOutConditions(t.Context(), nil)
		if got := f.Sets[0].Rollout(); got.Reason != want {
			t.Errorf("with the revision %s: got %v, want %s", revision, got, want)
		}
	}
}

func TestADeploymentShowsItsReturnAndItsSurgeMachine(t *testing.T) {
	const reference = "infrastructureRef: {apiGroup: infrastructure.gce-actuator.dev, name: %s}"
	object := func(kind, metadata, rest string) string {
		return fmt.Sprintf("apiVersion: cluster.x-k8s.io/v1beta2\nkind: %s\nmetadata: {namespace: ns, %s}\n%s", kind, metadata, rest)
	}
	machine := func(name, metadata string) string {
		return object("Machine", "name: "+name+", "+metadata, "spec: {"+fmt.Sprintf(reference, name)+"}\n")
	}
	const infra = "apiVersion: infrastructure.gce-actuator.dev/v1alpha1\nkind: GCEMachine\nmetadata: {namespace: ns, name: %s}"
	surge := records.Replacement{Name: "new", Set: "web-1", Return: true}
	f := fleetOf(t, fmt.Sprintf(infra, "old"), fmt.Sprintf(infra, "new"),
		object("MachineDeployment", "name: web, annotations: {gce-actuator.dev/return-after: 1h}",
			"spec: {template: {spec: {"+fmt.Sprintf(reference, "web")+"}}}\n"+
				`status: {conditions: [{type: MachinesOnFirstChoice, status: "False", reason: FallbackInUse, message: Returning.}]}`),
		machine("old", "labels: {cluster.x-k8s.io/deployment-name: web}, "+
			"ownerReferences: [{kind: MachineSet, name: web-1, controller: true}]")+
			`status: {conditions: [{type: UpToDate, status: "False", message: "* Version v1, v2 required"}]}`,
		machine("new", fmt.Sprintf("annotations: {%s: %q}", records.ReplacementAnnotation, surge.Encode())))
	var got []string
	for _, m := range f.Sets[0].Machines {
		got = append(got, fmt.Sprint(m.Name, m.Standing().Remarks()))
	}
	if want := "[new[surge] old[outdated (Version v1, v2 required)]] Returning."; fmt.Sprint(got, " ", f.Sets[0].Return().Message) != want {
		t.Errorf("got %v and %v, want %s", got, f.Sets[0].Return(), want)
	}
}
