package drift

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

// specOf returns a small spec with those top-level fields replaced.
func specOf(t *testing.T, fields string) *gcpprovider.Spec {
	t.Helper()
	spec := &gcpprovider.Spec{}
	for _, text := range []string{"machineType: n1-standard-4, zone: us-central1-a", fields} {
		if err := yaml.UnmarshalStrict([]byte("{"+text+"}"), spec); err != nil {
			t.Fatal(err)
		}
	}
	return spec
}

// Records hold these hashes, so a change here would report every machine as edited.
func TestFieldHashesNeverChange(t *testing.T) {
	spec := specOf(t, `tags: [b, a, b], labels: {k: ""}, canIPForward: false, targetPools: [], networkInterfaces: [{}],
		shieldedInstanceConfig: {}, gcpMetadata: [{key: b, value: ""}, {key: a, value: v}], userDataSecret: {name: u},
		disks: [{boot: true, image: os, sizeGb: 20, labels: {}, encryptionKey: {}}], credentialsSecret: {name: c},
		internalAddress: {name: db}, externalAddress: {pool: a=b}, resourcePolicies: [q, p], reservation: any,
		paused: true, onStockout: Fail, fallback: [{machineType: e2-small}]`)
	want := map[string]string{
		"machineType": `"n1-standard-4"`, "zone": `"us-central1-a"`, "tags": `["a","b"]`, "labels": `{"k":""}`,
		"gcpMetadata": `[{"key":"a","value":"v"},{"key":"b"}]`, "userDataSecret": `{"name":"u"}`, "credentialsSecret": `{"name":"c"}`,
		"disks": `[{"boot":true,"image":"os"}]`, "disks[0].sizeGb": `20`, "networkInterfaces": `[null]`, "reservation": `"any"`,
		"internal-address": `"db"`, "external-address": `"pool:a=b"`, "resource-policies": `["p","q"]`,
	}
	for field, form := range want {
		sum := sha256.Sum256([]byte(form))
		want[field] = hex.EncodeToString(sum[:4])
	}
	if diff := gocmp.Diff(want, FieldHashes(spec)); diff != "" {
		t.Error(diff)
	}
}

func TestCompare(t *testing.T) {
	vmOf := func(fields string) VM {
		spec := specOf(t, fields)
		return VM{Hashes: FieldHashes(spec), Project: cmp.Or(spec.ProjectID, "default-project"), Zone: spec.Zone, Disks: spec.Disks}
	}
	for _, c := range []struct{ name, stored, wanted, want string }{
		{"no edit", "labels: {a: b}", "labels: {a: b}", "[]"},
		{"order of sets", "tags: [a, b], gcpMetadata: [{key: a}, {key: b}]", "tags: [b, a, a], gcpMetadata: [{key: b}, {key: a}]", "[]"},
		{"zeros written out", "", "labels: {}, tags: [], canIPForward: false, shieldedInstanceConfig: {}", "[]"},
		{"defaults written out", "", "region: us-central1, projectID: default-project", "[]"},
		{"defaults left out", "region: us-central1, projectID: default-project", "", "[]"},
		{"another project", "", "projectID: other", "[{projectID replace}]"},
		{"back to the default project", "projectID: other", "", "[{projectID replace}]"},
		{"another zone", "", "zone: us-central1-b, region: us-central1", "[{zone replace}]"},
		{"another region", "region: us-central1", "zone: us-east1-b, region: us-east1", "[{region replace} {zone replace}]"},
		{"renamed credentials", "credentialsSecret: {name: a}", "credentialsSecret: {name: b}", "[{credentialsSecret none}]"},
		{"other user data", "userDataSecret: {name: a}", "userDataSecret: {name: b}", "[{userDataSecret replace}]"},
		{"a disk's field", "disks: [{type: pd-ssd}]", "disks: [{type: pd-balanced}]", "[{disks replace}]"},
		{"a larger disk", "disks: [{sizeGb: 10}]", "disks: [{sizeGb: 20}]", "[{disks[0].sizeGb inPlace}]"},
		{"a smaller disk", "disks: [{}, {sizeGb: 20}]", "disks: [{}, {sizeGb: 10}]", "[{disks[1].sizeGb replace}]"},
		{"one of each", "disks: [{sizeGb: 20}, {sizeGb: 10}]", "disks: [{sizeGb: 10}, {sizeGb: 20}]",
			"[{disks[0].sizeGb replace} {disks[1].sizeGb inPlace}]"},
		{"a larger local SSD", "disks: [{type: local-ssd}]", "disks: [{type: local-ssd, sizeGb: 750}]", "[{disks[0].sizeGb replace}]"},
		{"a faster disk", "disks: [{}]", "disks: [{provisionedIops: 9}]", "[{disks[0].provisionedIops inPlace}]"},
		{"a disk's labels", "disks: [{labels: {a: b}}, {}]", "disks: [{}, {labels: {a: b}}]",
			"[{disks[0].labels inPlace} {disks[1].labels inPlace}]"},
		{"resource policies", "resourcePolicies: [a]", "resourcePolicies: [b]", "[{resource-policies inPlace}]"},
		{"a disk put before another", "disks: [{sizeGb: 10}]", "disks: [{sizeGb: 99}, {sizeGb: 10}]", "[{disks replace}]"},
		{"a duration in other units", "maxRunDuration: 1d", "maxRunDuration: 23h60m", "[]"},
		{"a field that the last release lacked", "", "maxRunDuration: 1d", "[{maxRunDuration replace}]"},
		{"an option", "", "externalAddress: {name: a}", "[{external-address replace}]"},
		{"what only steers the controller", "", "paused: true, onStockout: Fail, onDrift: Revert, fallback: [{machineType: a}]", "[]"},
		{"both effects", "tags: [a]", "machineType: e2-small, labels: {a: b}", "[{labels inPlace} {machineType replace} {tags inPlace}]"},
	} {
		if got := fmt.Sprint(Compare(vmOf(c.stored), vmOf(c.wanted))); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestAHashOfALaterReleaseIsNoEdit(t *testing.T) {
	got := Compare(VM{Hashes: map[string]string{"laterField": "0badcafe", LoadBalancer: "?"}}, VM{})
	if want := []Difference{{LoadBalancer, InPlace}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRecordsOfFormat1AreMigrated(t *testing.T) {
	const disks = "disks: [{boot: true, image: os, sizeGb: 20}, {}, {sizeGb: 500}]"
	old := sha256.Sum256([]byte(`[{"boot":true,"image":"os","sizeGb":20},null,{"sizeGb":500}]`))
	for _, c := range []struct{ name, wanted, want string }{
		{"no edit", disks, "[]"},
		{"a new field", strings.Replace(disks, "500", "500, provisionedIops: 4000", 1), "[{disks[2].provisionedIops inPlace}]"},
		{"a size that was edited before the upgrade", strings.Replace(disks, "500", "600", 1), "[{disks replace}]"},
	} {
		spec := specOf(t, c.wanted)
		stored, wanted := FieldHashes(specOf(t, "")), FieldHashes(spec)
		stored[Disks] = hex.EncodeToString(old[:4])
		Migrate(stored, wanted, spec)
		if got := fmt.Sprint(Compare(VM{Hashes: stored}, VM{Hashes: wanted})); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestTheLabelsOfDisksAreSplitOutOfOlderHashes(t *testing.T) {
	spec := specOf(t, "disks: [{boot: true, sizeGb: 20, labels: {a: b}}, {labels: {c: d}}, {}]")
	for form, alsoStored := range map[string][]string{
		`[{"boot":true,"labels":{"a":"b"},"sizeGb":20},{"labels":{"c":"d"}},null]`: nil,
		`[{"boot":true,"labels":{"a":"b"}},{"labels":{"c":"d"}},null]`:             {"disks[0].sizeGb"},
	} {
		stored, wanted, old := FieldHashes(specOf(t, "")), FieldHashes(spec), sha256.Sum256([]byte(form))
		stored[Disks] = hex.EncodeToString(old[:4])
		for _, key := range alsoStored {
			stored[key] = wanted[key]
		}
		Migrate(stored, wanted, spec)
		if diff := gocmp.Diff(wanted, stored); diff != "" {
			t.Errorf("%s: %s", form, diff)
		}
	}
}

func TestEveryFieldHasAnEffect(t *testing.T) {
	for _, field := range gcpprovider.Fields(specType) {
		effect := Effect(field.Tag.Get("edit"))
		if !slices.Contains([]Effect{None, InPlace, Replace}, effect) {
			t.Errorf(`%s needs the tag edit:"none", edit:"inPlace" or edit:"replace"`, field.Name)
		}
		if _, hashed := hashKey(field); !hashed && effect == Replace {
			t.Errorf("%s has no hash, so an edit to it would go unnoticed", field.Name)
		}
	}
	inPlace := slices.DeleteFunc(slices.Sorted(maps.Keys(effects)), func(key string) bool { return effects[key] != InPlace })
	want := []string{
		DeletionProtection, DiskLabels, DiskIOPS, DiskThroughput, DiskSize, Metadata, Labels, LoadBalancer,
		ResourcePolicies, Tags, TargetPools,
	}
	if !slices.Equal(inPlace, want) {
		t.Errorf("the fields that change in place are %v, but the engine has calls for %v", inPlace, want)
	}
}
