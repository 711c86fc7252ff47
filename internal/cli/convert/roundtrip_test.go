package convert

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/translate"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// fill gives every field below value a value of its own, and every list two entries.
func fill(t *testing.T, value reflect.Value, count *int) {
	*count++
	switch value.Kind() {
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(t, value.Elem(), count)
	case reflect.Struct:
		for i := range value.NumField() {
			fill(t, value.Field(i), count)
		}
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 2, 2))
		fill(t, value.Index(0), count)
		fill(t, value.Index(1), count)
	case reflect.Map:
		value.Set(reflect.ValueOf(map[string]string{"key": strconv.Itoa(*count)}))
	case reflect.String:
		value.SetString("text-" + strconv.Itoa(*count))
	case reflect.Bool:
		value.SetBool(true)
	case reflect.Int32, reflect.Int64:
		value.SetInt(int64(*count))
	default:
		t.Fatalf("a %s cannot be filled", value.Type())
	}
}

// No VM can have every field at once, so this test enters both conversions just after lint's verdict.
func TestEveryFieldSurvivesTheWayToMachineAPIAndBack(t *testing.T) {
	for _, model := range []string{infrav1.Spot, infrav1.FlexStart, infrav1.ReservationBound} {
		var want infrav1.InstanceSpec
		fill(t, reflect.ValueOf(&want).Elem(), new(0))
		// Parse unsets an option whose value is wrong in itself.
		want.ProvisioningModel, want.OnStockout, want.InternalAddress.Pool, want.ExternalAddress.Name = model, infrav1.StockoutFail, "", ""
		want.OnDrift = infrav1.DriftRevert
		want.Fallback[0].ProvisioningModel, want.Fallback[1].ProvisioningModel = infrav1.Standard, ""
		// This entry has nothing for the annotation, but must keep its place there.
		want.Disks = append([]infrav1.Disk{{Boot: true}}, want.Disks...)

		annotations := map[string]string{}
		back := &reversal{vm: translate.Input{Spec: &gcpprovider.Spec{InstanceSpec: want}}}
		raw := back.providerSpec(clusterv1.Bootstrap{}, annotations).Value.Raw

		var theirs machinev1.GCPMachineProviderSpec
		strict := json.NewDecoder(bytes.NewReader(raw))
		strict.DisallowUnknownFields()
		if err := strict.Decode(&theirs); err != nil || (theirs.ProvisioningModel != nil) != (model == infrav1.Spot) {
			t.Errorf("OpenShift would not keep this provider spec: %v\n%s", err, raw)
		}

		spec, findings := gcpprovider.Parse(raw, annotations)
		if spec == nil {
			t.Fatal(findings)
		}
		forth := &conversion{vms: []translate.Input{{Spec: spec}}}
		if diff := cmp.Diff(want, forth.gceMachineSpec().InstanceSpec); diff != "" {
			t.Errorf("%s, before (-) and after (+):\n%s", model, diff)
		}
	}
}
