package gcpprovider_test

import (
	"crypto/sha256"
	"encoding/hex"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

const prefix = "gce-actuator.dev/"

func annotationPath(name string) string { return "metadata.annotations[" + prefix + name + "]" }

func TestOptions(t *testing.T) {
	got, findings := gcpprovider.ParseOptions(map[string]string{
		prefix + "internal-address":  "db",
		prefix + "external-address":  "pool: role in (egress, nat)",
		prefix + "resource-policies": "nightly, spread,,nightly",
		prefix + "fallback":          "machineType=n2d-standard-4,\n provisioningModel=Standard, machineType = e2-small + provisioningModel=standard,",
		prefix + "on-stockout":       "wait",
		prefix + "reservation":       "None",
		prefix + "paused":            "true",
		prefix + "fallbacks":         "x",
		records.Annotation:           "{}",
		"example.com/paused":         "?",
	})
	expect(t, findings, "", annotationPath("fallbacks"))
	want := gcpprovider.Options{
		InternalAddress:  gcpprovider.AddressSource{Name: "db"},
		ExternalAddress:  gcpprovider.AddressSource{Pool: "role in (egress, nat)"},
		ResourcePolicies: []string{"nightly", "spread"},
		Fallback:         []gcpprovider.Fallback{{MachineType: "n2d-standard-4"}, {Standard: true}, {MachineType: "e2-small", Standard: true}},
		OnStockout:       gcpprovider.StockoutWait, Reservation: "none", Paused: true,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestBadOptionsAreRefusedAndUnset(t *testing.T) {
	bad := map[string][]string{
		"internal-address":  {"other-namespace/db", "pool:", "pool: ", "pool:a in (", "DB"},
		"resource-policies": {"ok,other-namespace/nightly"},
		"fallback":          {"zone=us-central1-b", "n2-standard-4", "provisioningModel=Spot", "machineType=", "machineType=../a", "machineType=a+machineType=b", many(17, "machineType=t%d")},
		"on-stockout":       {"Retry"},
		"reservation":       {"projects/p/reservations/r", `a" OR "b`},
	}
	for name, values := range bad {
		for _, value := range values {
			options, findings := gcpprovider.ParseOptions(map[string]string{prefix + name: value})
			expect(t, findings, annotationPath(name), "")
			if !cmp.Equal(options, gcpprovider.Options{}) {
				t.Errorf("%s: %q gave %+v", name, value, options)
			}
		}
	}
}

func TestDoubtfulPauseStillPauses(t *testing.T) {
	options, findings := gcpprovider.ParseOptions(map[string]string{prefix + "paused": "yes"})
	expect(t, findings, "", annotationPath("paused"))
	if !options.Paused {
		t.Error("not paused")
	}
}

func TestOptionsAgainstTheSpec(t *testing.T) {
	spot, standard := mustParse(t, "provisioningModel: Spot"), mustParse(t, "")
	fallback := func(f gcpprovider.Fallback) []gcpprovider.Fallback { return []gcpprovider.Fallback{f} }
	validate, path := gcpprovider.ValidateOptions, annotationPath("fallback")
	expect(t, validate(spot, gcpprovider.Options{Reservation: "none", Fallback: fallback(gcpprovider.Fallback{Standard: true})}), "", "")
	expect(t, validate(spot, gcpprovider.Options{Reservation: "mine"}), annotationPath("reservation"), "")
	expect(t, validate(standard, gcpprovider.Options{Fallback: fallback(gcpprovider.Fallback{Standard: true})}), "", path)
	expect(t, validate(standard, gcpprovider.Options{Fallback: fallback(gcpprovider.Fallback{MachineType: "t2a-standard-4"})}), "", path)
	expect(t, validate(standard, gcpprovider.Options{Reservation: "mine", Fallback: fallback(gcpprovider.Fallback{MachineType: "e2-small"})}), path, "")
}

func TestFallbackMakesAValidCopy(t *testing.T) {
	const fields = "preemptible: true, onHostMaintenance: Terminate"
	spec := mustParse(t, fields)
	changed := gcpprovider.Fallback{MachineType: "e2-small", Standard: true}.Apply(spec)
	if diff := cmp.Diff(mustParse(t, "machineType: e2-small"), changed) + cmp.Diff(mustParse(t, fields), spec); diff != "" {
		t.Error(diff)
	}
}

// Machines store these hashes, so a change here would report every one of them as edited.
func TestFingerprintsNeverChange(t *testing.T) {
	spec := mustParse(t, `kind: GCPMachineProviderSpec, tags: [b, a, b], labels: {k: ""}, canIPForward: false, targetPools: [],
		shieldedInstanceConfig: {}, gcpMetadata: [{key: b, value: ""}, {key: a, value: v}], userDataSecret: {name: u},
		disks: [{boot: true, image: os, sizeGb: 20, labels: {}, encryptionKey: {}}]`)
	options := gcpprovider.Options{ExternalAddress: gcpprovider.AddressSource{Pool: "a=b"}, ResourcePolicies: []string{"q", "p"}, Paused: true}
	want := map[string]string{
		"machineType": `"n1-standard-4"`, "zone": `"us-central1-a"`, "tags": `["a","b"]`, "labels": `{"k":""}`,
		"gcpMetadata": `[{"key":"a","value":"v"},{"key":"b"}]`, "userDataSecret": `{"name":"u"}`,
		"disks": `[{"boot":true,"image":"os","sizeGb":20}]`, "networkInterfaces": `[null]`,
		"external-address": `"pool:a=b"`, "resource-policies": `["p","q"]`,
	}
	for field, form := range want {
		sum := sha256.Sum256([]byte(form))
		want[field] = hex.EncodeToString(sum[:4])
	}
	if diff := cmp.Diff(want, gcpprovider.Fingerprints(spec, options)); diff != "" {
		t.Error(diff)
	}
}
