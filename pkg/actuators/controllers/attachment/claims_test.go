package attachment

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

func TestWhichClaimsStand(t *testing.T) {
	type machine = infrav1.GCEMachine
	const ours, ip, vm, foreign = "GCEMachine/m", "192.0.2.1", "projects/p/zones/z/instances/m", "projects/p/zones/z/instances/x"
	unasked := func(m *machine) { m.Spec.ExternalAddress = nil }
	built := func(ip string) func(*machine) {
		return func(m *machine) {
			m.Spec.ProviderID, m.Status.Addresses = "gce://p/z/m", []clusterv1.MachineAddress{{Address: "m"}, {Address: ip}}
		}
	}
	refusedAt := func(generation int64) func(*machine) {
		return func(m *machine) {
			m.Status.Conditions = []metav1.Condition{
				{Type: condition.InstanceReady, Reason: string(condition.ReasonRequestRefused), ObservedGeneration: generation},
			}
		}
	}
	inserting := func(m *machine) {
		record := records.Instance{
			Version: records.InstanceVersion, Namespace: "team", Name: "m", Token: "0123456789abcdef",
			State: records.Sent, Project: "p", Zone: "us-central1-a", VM: "m",
		}
		m.Annotations = map[string]string{records.Annotation: record.Encode()}
	}
	type edits = []func(*machine)
	for name, row := range map[string]struct {
		edits             edits
		claim, user, want string
	}{
		"waiting":                              {nil, ours, "", ours},
		"no longer asked for":                  {edits{unasked}, ours, "", ""},
		"edited during the insert":             {edits{unasked, inserting}, ours, "", ours},
		"edited before the users show":         {edits{unasked, built(ip)}, ours, "", ours},
		"built with another address":           {edits{built("192.0.2.2")}, ours, "", ""},
		"restored without a status":            {edits{built("")}, ours, "", ours},
		"taken by a foreign VM":                {nil, ours, foreign, ""},
		"refused":                              {edits{refusedAt(2)}, ours, "", ""},
		"refused, and edited since":            {edits{refusedAt(1)}, ours, "", ours},
		"set aside":                            {edits{built(ip)}, "kept-for-vpn", vm, "kept-for-vpn"},
		"dropped by a replace":                 {edits{built(ip)}, "", vm, ours},
		"reverted by a replace":                {edits{built(ip)}, "GCEMachine/gone", vm, ours},
		"on a VM that never asked for it":      {edits{unasked, built(ip)}, "", vm, ""},
		"on a VM of that name in another zone": {edits{built(ip)}, "", "projects/p/zones/y/instances/m", ""},
	} {
		m := &machine{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "m", Generation: 2}}
		m.Spec.ExternalAddress = &infrav1.AddressSource{Pool: "role=egress"}
		for _, edit := range row.edits {
			edit(m)
		}
		address := &computev1.ComputeAddress{ObjectMeta: metav1.ObjectMeta{
			Namespace: "team", Name: "a", Labels: map[string]string{"role": "egress"},
			Annotations: map[string]string{cnrm.ClaimAnnotation: row.claim},
		}}
		address.Status.Conditions = []cnrm.Condition{{Type: cnrm.ConditionReady, Status: "True"}}
		address.Status.SelfLink, address.Status.ObservedState.Address = "projects/p/regions/r/addresses/a", ip
		if row.user != "" {
			address.Status.Users = []string{row.user}
		}
		scheme, builder := runtime.NewScheme(), runtime.NewSchemeBuilder(kinds.AddToScheme, infrav1.AddToScheme)
		if err := builder.AddToScheme(scheme); err != nil {
			t.Fatal(err)
		}
		cluster := fake.NewClientBuilder().WithScheme(scheme).WithObjects(m, address).Build()

		err := NewResolver(cluster).correctClaims(t.Context(), "team")
		after := &computev1.ComputeAddress{}
		if err == nil {
			err = cluster.Get(t.Context(), client.ObjectKeyFromObject(address), after)
		}
		if got := after.Annotations[cnrm.ClaimAnnotation]; err != nil || got != row.want {
			t.Errorf("%s: the claim is %q (%v), want %q", name, got, err, row.want)
		}
	}
}

func TestAForgottenMachineLeavesNoWaiter(t *testing.T) {
	r, key := NewResolver(nil), machines.Key{Kind: machines.KindMachine, Namespace: "team", Name: "m"}
	for _, kind := range kinds.All {
		r.waiters.add(topic{namespace: "team", kind: kind.Kind}, claimant(key), func() {})
	}
	if r.Forget(key); len(r.waiters.byTopic) > 0 {
		t.Errorf("left: %v", r.waiters.byTopic)
	}
}
