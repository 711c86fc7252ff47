package drift

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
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
		"disks": `[{"boot":true,"image":"os","sizeGb":20}]`, "networkInterfaces": `[null]`, "reservation": `"any"`,
		"internal-address": `"db"`, "external-address": `"pool:a=b"`, "resource-policies": `["p","q"]`,
	}
	for field, form := range want {
		sum := sha256.Sum256([]byte(form))
		want[field] = hex.EncodeToString(sum[:4])
	}
	if diff := gocmp.Diff(want, FieldHashes(spec, 0)); diff != "" {
		t.Error(diff)
	}
}

func TestCompare(t *testing.T) {
	vmOf := func(fields string) VM {
		spec := specOf(t, fields)
		return VM{Hashes: FieldHashes(spec, FieldSet), Project: cmp.Or(spec.ProjectID, "default-project"), Zone: spec.Zone}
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
		{"a disk's field", "disks: [{sizeGb: 10}]", "disks: [{sizeGb: 20}]", "[{disks replace}]"},
		{"an option", "", "externalAddress: {name: a}", "[{external-address replace}]"},
		{"what only steers the controller", "", "paused: true, onStockout: Fail, fallback: [{machineType: a}]", "[]"},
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

func TestFieldsNewerThanTheVMAreIgnored(t *testing.T) {
	type disk struct {
		Image string `json:"image"`
		Speed int    `json:"speed" since:"2"`
	}
	type spec struct {
		Disks []disk `json:"disks"`
		Color string `json:"color" since:"1"`
	}
	if got := newestField(reflect.TypeFor[spec]()); got != 2 {
		t.Errorf("the newest field has version %d, want 2", got)
	}
	value := reflect.ValueOf(spec{Disks: []disk{{"os", 9}}, Color: "red"})
	for fieldSet, want := range []string{
		"map[disks:[map[image:os]]]", "map[color:red disks:[map[image:os]]]", "map[color:red disks:[map[image:os speed:9]]]",
	} {
		if got := fmt.Sprint(canonical(value, fieldSet)); got != want {
			t.Errorf("field set %d: got %s, want %s", fieldSet, got, want)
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
	if want := []string{DeletionProtection, Metadata, Labels, LoadBalancer, Tags, TargetPools}; !slices.Equal(inPlace, want) {
		t.Errorf("the fields that change in place are %v, but the engine has calls for %v", inPlace, want)
	}
}

// firstFields is version 0 of the field set. Never add to it: give a new field the tag since.
const firstFields = `canIPForward confidentialCompute credentialsSecret.name deletionProtection disks.autoDelete disks.boot
	disks.encryptionKey.kmsKey.keyRing disks.encryptionKey.kmsKey.location disks.encryptionKey.kmsKey.name
	disks.encryptionKey.kmsKey.projectID disks.encryptionKey.kmsKeyServiceAccount disks.image disks.labels disks.sizeGb disks.type
	externalAddress.name externalAddress.pool fallback.machineType fallback.provisioningModel gcpMetadata.key gcpMetadata.value
	gpus.count gpus.type internalAddress.name internalAddress.pool labels machineType networkInterfaces.network
	networkInterfaces.projectID networkInterfaces.publicIP networkInterfaces.subnetwork onHostMaintenance onStockout paused
	preemptible projectID provisioningModel region reservation resourceManagerTags.key resourceManagerTags.parentID
	resourceManagerTags.value resourcePolicies restartPolicy serviceAccounts.email serviceAccounts.scopes
	shieldedInstanceConfig.integrityMonitoring shieldedInstanceConfig.secureBoot
	shieldedInstanceConfig.virtualizedTrustedPlatformModule tags targetPools userDataSecret.name zone`

func TestEveryNewFieldHasAVersion(t *testing.T) {
	var unversioned []string
	var visit func(path string, at reflect.Type)
	visit = func(path string, at reflect.Type) {
		switch at.Kind() {
		case reflect.Pointer, reflect.Slice:
			visit(path, at.Elem())
		case reflect.Struct:
			for _, field := range gcpprovider.Fields(at) {
				tag, versioned := field.Tag.Lookup("since")
				if version, _ := strconv.Atoi(tag); versioned && version < 1 {
					t.Errorf("%s: the tag since must be a number above 0", field.Name)
				}
				if !versioned {
					visit(strings.TrimPrefix(path+"."+field.Name, "."), field.Type)
				}
			}
		default:
			unversioned = append(unversioned, path)
		}
	}
	visit("", specType)
	slices.Sort(unversioned)
	if diff := gocmp.Diff(strings.Fields(firstFields), unversioned); diff != "" {
		t.Errorf("a new field (+) needs the tag since:\"%d\", and an old one (-) must stay:\n%s", FieldSet+1, diff)
	}
}
