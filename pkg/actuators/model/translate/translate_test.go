package translate_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	compute "google.golang.org/api/compute/v1"
	"sigs.k8s.io/yaml"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/translate"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// translationInput returns a minimal input with the given top-level fields of the spec replaced.
func translationInput(t *testing.T, fields string) translate.Input {
	t.Helper()
	merged := map[string]json.RawMessage{}
	const minimal = `machineType: n1-standard-4, zone: us-central1-a, networkInterfaces: [{}],
		disks: [{boot: true, autoDelete: true, image: os}]`
	for _, text := range []string{minimal, fields} {
		if err := yaml.Unmarshal([]byte("{"+text+"}"), &merged); err != nil {
			t.Fatal(err)
		}
	}
	raw, _ := json.Marshal(merged)
	spec := &gcpprovider.Spec{}
	if err := yaml.UnmarshalStrict(raw, spec); err != nil {
		t.Fatal(err)
	}
	if faults := gcpprovider.Normalize(spec).Errors(); len(faults) > 0 {
		t.Fatal(faults)
	}
	return translate.Input{Name: "vm", Project: "p", ClusterID: "c", Token: "0123456789abcdef", Spec: spec}
}

func requestBytes(t *testing.T, in translate.Input) string {
	t.Helper()
	vm, findings := translate.Instance(in)
	body, err := json.Marshal(vm)
	if err != nil || len(findings) > 0 {
		t.Fatal(err, findings)
	}
	return string(body)
}

// expectRequestField compares the bytes of one top-level field; "" means that it is not sent.
func expectRequestField(t *testing.T, in translate.Input, field, want string) {
	t.Helper()
	var fields map[string]json.RawMessage
	if err := json.Unmarshal([]byte(requestBytes(t, in)), &fields); err != nil {
		t.Fatal(err)
	}
	if got := string(fields[field]); got != want {
		t.Errorf("%s:\n got %s\nwant %s", field, got, want)
	}
}

const ownershipJSON = `"gce-actuator-owner":"0123456789abcdef","kubernetes-io-cluster-c":"owned"`

func TestTranslateOmitsUnsetFields(t *testing.T) {
	const want = `{"disks":[{"autoDelete":true,"boot":true,"initializeParams":{"diskName":"vm-0123456789abcdef",` +
		`"labels":{` + ownershipJSON + `},"sourceImage":"projects/p/global/images/os"}}],` +
		`"labels":{` + ownershipJSON + `},"machineType":"zones/us-central1-a/machineTypes/n1-standard-4",` +
		`"metadata":{"items":[{"key":"user-data","value":""}]},"name":"vm","networkInterfaces":[{}]}`
	for _, fields := range []string{"", `tags: [], labels: {}, gpus: [], serviceAccounts: null, canIPForward: false, preemptible: false,
		deletionProtection: false, shieldedInstanceConfig: {}, confidentialCompute: Disabled, onHostMaintenance: ""`} {
		if got := requestBytes(t, translationInput(t, fields)); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

func TestTranslateFields(t *testing.T) {
	const terminate = `{"onHostMaintenance":"TERMINATE"}`
	for _, c := range []struct{ fields, field, want string }{
		{`canIPForward: true`, "canIpForward", `true`},
		{`deletionProtection: true`, "deletionProtection", `true`},
		{`tags: [b, a, b]`, "tags", `{"items":["b","a"]}`},
		{`labels: {a: "", kubernetes-io-cluster-c: shared}`, "labels", `{"a":"",` + ownershipJSON + `}`},
		{
			`gcpMetadata: [{key: a}, {key: b, value: ""}, {key: user-data, value: mine}]`, "metadata",
			`{"items":[{"key":"user-data","value":"mine"},{"key":"a"},{"key":"b","value":""}]}`,
		},
		{
			`serviceAccounts: [{email: default, scopes: ["https://a/b", trace, "https://www.googleapis.com/auth/trace.append"]}]`,
			"serviceAccounts", `[{"email":"default","scopes":["https://a/b","https://www.googleapis.com/auth/trace.append"]}]`,
		},
		{`networkInterfaces: [{projectID: host}]`, "networkInterfaces", `[{"network":"projects/host/global/networks/default"}]`},
		{`restartPolicy: Never`, "scheduling", `{"automaticRestart":false}`},
		{`restartPolicy: Always, onHostMaintenance: Migrate`, "scheduling", `{"automaticRestart":true,"onHostMaintenance":"MIGRATE"}`},
		{`preemptible: true`, "scheduling", `{"automaticRestart":false,"onHostMaintenance":"TERMINATE","preemptible":true}`},
		{`provisioningModel: Spot`, "scheduling", `{"automaticRestart":false,"onHostMaintenance":"TERMINATE","provisioningModel":"SPOT"}`},
		{
			`gpus: [{type: nvidia-tesla-t4, count: 2}]`, "guestAccelerators",
			`[{"acceleratorCount":2,"acceleratorType":"zones/us-central1-a/acceleratorTypes/nvidia-tesla-t4"}]`,
		},
		{`gpus: [{type: nvidia-tesla-t4}]`, "scheduling", terminate},
		{`machineType: g2-standard-4`, "scheduling", terminate},
		{`confidentialCompute: Enabled`, "scheduling", terminate},
		{`confidentialCompute: AMDEncryptedVirtualization, onHostMaintenance: Migrate`, "scheduling", `{"onHostMaintenance":"MIGRATE"}`},
		{`confidentialCompute: Enabled`, "confidentialInstanceConfig", `{"enableConfidentialCompute":true}`},
		{
			`confidentialCompute: AMDEncryptedVirtualization`, "confidentialInstanceConfig",
			`{"confidentialInstanceType":"SEV","enableConfidentialCompute":true}`,
		},
		{
			`confidentialCompute: AMDEncryptedVirtualizationNestedPaging`, "confidentialInstanceConfig",
			`{"confidentialInstanceType":"SEV_SNP","enableConfidentialCompute":true}`,
		},
		{
			`confidentialCompute: IntelTrustedDomainExtensions`, "confidentialInstanceConfig",
			`{"confidentialInstanceType":"TDX","enableConfidentialCompute":true}`,
		},
		{
			`shieldedInstanceConfig: {secureBoot: Enabled}`, "shieldedInstanceConfig",
			`{"enableIntegrityMonitoring":true,"enableSecureBoot":true,"enableVtpm":true}`,
		},
		{
			`shieldedInstanceConfig: {integrityMonitoring: Disabled}`, "shieldedInstanceConfig",
			`{"enableIntegrityMonitoring":false,"enableSecureBoot":false,"enableVtpm":true}`,
		},
		{
			`shieldedInstanceConfig: {virtualizedTrustedPlatformModule: Disabled}`, "shieldedInstanceConfig",
			`{"enableIntegrityMonitoring":false,"enableSecureBoot":false,"enableVtpm":false}`,
		},
		{
			`networkInterfaces: [{network: a, publicIP: true}, {projectID: host, network: b, subnetwork: s}]`, "networkInterfaces",
			`[{"accessConfigs":[{"type":"ONE_TO_ONE_NAT"}],"network":"projects/p/global/networks/a"},` +
				`{"network":"projects/host/global/networks/b","subnetwork":"projects/host/regions/us-central1/subnetworks/s"}]`,
		},
		{
			`disks: [{boot: true, autoDelete: true, image: "https://www.googleapis.com/compute/v1/projects/i/global/images/family/f"},
				{sizeGb: 50, type: pd-ssd, labels: {a: b},
					encryptionKey: {kmsKeyServiceAccount: a@b, kmsKey: {name: k, keyRing: r, location: global}}},
				{type: local-ssd}]`, "disks",
			`[{"autoDelete":true,"boot":true,"initializeParams":{"diskName":"vm-0123456789abcdef",` +
				`"labels":{` + ownershipJSON + `},"sourceImage":"projects/i/global/images/family/f"}},` +
				`{"autoDelete":false,"diskEncryptionKey":{"kmsKeyName":"projects/p/locations/global/keyRings/r/cryptoKeys/k",` +
				`"kmsKeyServiceAccount":"a@b"},` +
				`"initializeParams":{"diskName":"vm-0123456789abcdef-1","diskSizeGb":"50",` +
				`"diskType":"zones/us-central1-a/diskTypes/pd-ssd",` +
				`"labels":{"a":"b","gce-actuator-keep":"true",` + ownershipJSON + `}}},` +
				`{"autoDelete":true,"initializeParams":{"diskType":"zones/us-central1-a/diskTypes/local-ssd"},"type":"SCRATCH"}]`,
		},
	} {
		t.Run(c.field, func(t *testing.T) { expectRequestField(t, translationInput(t, c.fields), c.field, c.want) })
	}
}

func TestTranslateClusterWideLabelsAndTags(t *testing.T) {
	in := translationInput(t, `labels: {a: spec}, resourceManagerTags: [{parentID: "1", key: k, value: spec}]`)
	in.ClusterLabels = map[string]string{"a": "cluster", "b": "cluster"}
	in.ClusterTags = []infrav1.ResourceManagerTag{{ParentID: "1", Key: "k", Value: "cluster"}, {ParentID: "2", Key: "k", Value: "cluster"}}
	const tags = `"resourceManagerTags":{"1/k":"spec","2/k":"cluster"}`
	expectRequestField(t, in, "labels", `{"a":"spec","b":"cluster",`+ownershipJSON+`}`)
	expectRequestField(t, in, "params", `{`+tags+`}`)
	expectRequestField(t, in, "disks", `[{"autoDelete":true,"boot":true,"initializeParams":{"diskName":"vm-0123456789abcdef",`+
		`"labels":{"a":"cluster","b":"cluster",`+ownershipJSON+`},`+tags+`,"sourceImage":"projects/p/global/images/os"}}]`)
}

func TestTranslateOptionsAndReferences(t *testing.T) {
	in := translationInput(t, `networkInterfaces: [{}, {subnetwork: s}]`)
	in.References = translate.References{
		InternalIP: "10.0.0.9", ExternalIP: "203.0.113.9", ExternalNetworkTier: "STANDARD",
		Subnetworks:  map[int]translate.Subnetwork{1: {Network: "projects/h/n", Subnetwork: "projects/h/s"}},
		DiskPolicies: []string{"projects/p/nightly"}, InstancePolicies: []string{"projects/p/spread"},
	}
	expectRequestField(t, in, "networkInterfaces",
		`[{"accessConfigs":[{"natIP":"203.0.113.9","networkTier":"STANDARD","type":"ONE_TO_ONE_NAT"}],"networkIP":"10.0.0.9"},`+
			`{"network":"projects/h/n","subnetwork":"projects/h/s"}]`)
	expectRequestField(t, in, "resourcePolicies", `["projects/p/spread"]`)
	if body := requestBytes(t, in); !strings.Contains(body, `"resourcePolicies":["projects/p/nightly"],"sourceImage"`) {
		t.Errorf("the disk has no policy: %s", body)
	}
	for reservation, want := range map[string]string{
		"any":  `{"consumeReservationType":"ANY_RESERVATION"}`,
		"none": `{"consumeReservationType":"NO_RESERVATION"}`,
		"mine": `{"consumeReservationType":"SPECIFIC_RESERVATION","key":"compute.googleapis.com/reservation-name","values":["mine"]}`,
	} {
		in.Spec.Reservation = reservation
		expectRequestField(t, in, "reservationAffinity", want)
	}
}

func TestTranslateWindowsUserData(t *testing.T) {
	for userData, want := range map[string]string{
		"<powershell>\nrun\n</powershell>\n<persist>true</persist>": `\nrun\n`,
		"<powershell>run</powershell>\r\n":                          "run",
		" run\n":                                                    ` run\n`,
	} {
		in := translationInput(t, "")
		in.Windows, in.UserData = true, userData
		expectRequestField(t, in, "metadata", `{"items":[{"key":"sysprep-specialize-script-ps1","value":"`+want+`"}]}`)
	}
}

func TestTranslateKeepsTheTokenInLongDiskNames(t *testing.T) {
	in := translationInput(t, `disks: [{boot: true, image: os}`+strings.Repeat(", {}", 11)+`]`)
	in.Name = strings.Repeat("a-", 31) + "z"
	vm, _ := translate.Instance(in)
	seen := map[string]bool{}
	for _, disk := range vm.Disks {
		name := disk.InitializeParams.DiskName
		if seen[name] || !strings.Contains(name, in.Token) || len(gcpprovider.ValidateName(name)) > 0 {
			t.Errorf("disk name %q is repeated, invalid or without the token", name)
		}
		seen[name] = true
	}
}

func TestTranslateRefusesWhatOnlyTheWholeInputExceeds(t *testing.T) {
	in := translationInput(t, `gcpMetadata: [{key: a, value: `+strings.Repeat("x", 256<<10)+`}]`)
	in.UserData, in.ClusterID, in.ClusterLabels = strings.Repeat("s", 256<<10+1), strings.Repeat("c", 42), map[string]string{}
	for i := range 63 {
		in.ClusterLabels[fmt.Sprint("k", i)] = ""
		in.ClusterTags = append(in.ClusterTags, infrav1.ResourceManagerTag{ParentID: "1", Key: fmt.Sprint("k", i)})
	}
	_, findings := translate.Instance(in)
	var got []string
	for _, f := range findings.Errors() {
		got = append(got, f.Path)
	}
	want := []string{
		"metadata.labels[machine.openshift.io/cluster-api-cluster]",
		"labels", "disks[0].labels", "resourceManagerTags", "userDataSecret", "gcpMetadata",
	}
	if !slices.Equal(got, want) || strings.Contains(findings.String(), "sss") {
		t.Errorf("got %s", findings)
	}
}

func TestShieldingIsOffByDefaultForAnImageWithoutUEFI(t *testing.T) {
	in := translationInput(t, "")
	in.BootImage = &compute.Image{GuestOsFeatures: []*compute.GuestOsFeature{{Type: "VIRTIO_SCSI_MULTIQUEUE"}}}
	expectRequestField(t, in, "shieldedInstanceConfig", "")
	in.Spec.ShieldedInstanceConfig.SecureBoot = infrav1.Disabled
	expectRequestField(t, in, "shieldedInstanceConfig", `{"enableIntegrityMonitoring":false,"enableSecureBoot":false,"enableVtpm":false}`)
}

func TestTheCatalogueDecidesWhichTypesHaveGPUs(t *testing.T) {
	for _, machineType := range []string{"a2-ultragpu-1g", "a3-highgpu-8g", "z9-unheard-of-1g"} {
		in := translationInput(t, "machineType: "+machineType)
		in.MachineType = &compute.MachineType{Accelerators: []*compute.MachineTypeAccelerators{
			{GuestAcceleratorType: "nvidia-new", GuestAcceleratorCount: 1},
		}}
		expectRequestField(t, in, "scheduling", `{"onHostMaintenance":"TERMINATE"}`)
		expectRequestField(t, in, "guestAccelerators", "")
	}
}

func TestTranslateFieldsThatOpenShiftLacks(t *testing.T) {
	const flex = "provisioningModel: FLEX_START, maxRunDuration: 1d1s"
	for _, c := range []struct{ fields, field, want string }{
		{"minCpuPlatform: Intel Ice Lake", "minCpuPlatform", `"Intel Ice Lake"`},
		{"advancedMachineFeatures: {threadsPerCore: 1}", "advancedMachineFeatures", `{"threadsPerCore":1}`},
		{"advancedMachineFeatures: {enableNestedVirtualization: false}", "advancedMachineFeatures", ""},
		{"maxRunDuration: 1h30m", "scheduling", `{"instanceTerminationAction":"DELETE","maxRunDuration":{"seconds":"5400"}}`},
		{flex, "scheduling", `{"automaticRestart":false,"instanceTerminationAction":"DELETE","maxRunDuration":{"seconds":"86401"},` +
			`"onHostMaintenance":"TERMINATE","provisioningModel":"FLEX_START"}`},
		{flex, "reservationAffinity", `{"consumeReservationType":"NO_RESERVATION"}`},
		{flex, "params", ""},
		{flex + ", requestValidForDuration: 0s", "params", `{"requestValidForDuration":{"seconds":"0"}}`},
		{"provisioningModel: RESERVATION_BOUND, reservation: r", "scheduling",
			`{"instanceTerminationAction":"DELETE","onHostMaintenance":"TERMINATE","provisioningModel":"RESERVATION_BOUND"}`},
		{"reservation: projects/owner/reservations/r", "reservationAffinity", `{"consumeReservationType":"SPECIFIC_RESERVATION",` +
			`"key":"compute.googleapis.com/reservation-name","values":["projects/owner/reservations/r"]}`},
		{"networkInterfaces: [{stackType: IPV6_ONLY, ipv6AccessConfigs: [{}]}]", "networkInterfaces",
			`[{"ipv6AccessConfigs":[{"name":"external-v6-access-config","networkTier":"PREMIUM","type":"DIRECT_IPV6"}],` +
				`"stackType":"IPV6_ONLY"}]`},
	} {
		expectRequestField(t, translationInput(t, c.fields), c.field, c.want)
	}
	for pool, want := range map[string]string{
		"fast": "projects/p/zones/us-central1-a/storagePools/fast",
		"projects/other/zones/us-central1-a/storagePools/fast": "projects/other/zones/us-central1-a/storagePools/fast",
	} {
		vm, _ := translate.Instance(translationInput(t, "disks: [{boot: true, image: os, storagePool: "+pool+"}]"))
		if got := vm.Disks[0].InitializeParams.StoragePool; got != want {
			t.Errorf("storage pool %s is sent as %s", pool, got)
		}
	}
}

// notInTheRequest lists the fields that Instance ignores on purpose.
var notInTheRequest = map[string]string{
	"credentialsSecret": "picks the client that sends the request",
	"userDataSecret":    "arrives as Input.UserData",
	"projectID":         "arrives as Input.Project",
	"targetPools":       "are joined once the VM exists",
	"internalAddress":   "arrives in Input.References",
	"externalAddress":   "arrives in Input.References",
	"resourcePolicies":  "arrive in Input.References",
	"fallback":          "gives other specs to translate",
	"onStockout":        "tells the controller what to do when an insert fails",
	"onDrift":           "tells the controller what to do when someone changes the VM",
	"drainBeforeEnd":    "tells the controller when to delete the Machine",
	"paused":            "tells the controller to send nothing",
}

// Each field of the Go type, however deep, is changed in turn, and the request must change with it.
func TestEveryFieldIsTranslatedOrIgnored(t *testing.T) {
	in := translationInput(t, `region: us-central1, labels: {a: b}, tags: [a], gcpMetadata: [{key: a, value: b}],
		gpus: [{type: a, count: 1}], serviceAccounts: [{email: default, scopes: [sql]}],
		nodeAffinities: [{key: k, operator: IN, values: [v]}],
		networkInterfaces: [{network: a, subnetwork: b, stackType: IPV4_IPV6, ipv6AccessConfigs: [{}],
			aliasIpRanges: [{ipCidrRange: /24}], aliasIpv6Ranges: [{ipCidrRange: /112}]}],
		resourceManagerTags: [{parentID: "1", key: k, value: v}], provisioningModel: Spot, confidentialCompute: Enabled,
		shieldedInstanceConfig: {secureBoot: Enabled, virtualizedTrustedPlatformModule: Enabled, integrityMonitoring: Enabled},
		disks: [{boot: true, image: os, labels: {a: b}, encryptionKey: {kmsKey: {name: k, keyRing: r, location: global}}}]`)
	in.Spec.RestartPolicy = infrav1.RestartAlways
	before := requestBytes(t, in)
	unused := len(notInTheRequest)

	var visit func(path string, value reflect.Value)
	visit = func(path string, value reflect.Value) {
		if _, ignored := notInTheRequest[path]; ignored {
			unused--
			return
		}
		var changed any
		switch kind := value.Kind(); {
		case kind == reflect.Struct:
			for _, field := range gcpprovider.Fields(value.Type()) {
				visit(strings.TrimPrefix(path+"."+field.Name, "."), value.FieldByIndex(field.Index))
			}
			return
		case kind == reflect.Pointer && !value.IsNil():
			visit(path, value.Elem())
			return
		case kind == reflect.Slice && value.Len() > 0:
			visit(path, value.Index(0))
			return
		case path == "provisioningModel":
			changed = ""
		case kind == reflect.String:
			changed = value.String() + "x"
		case kind == reflect.Bool:
			changed = !value.Bool()
		case kind == reflect.Map:
			changed = map[string]string{"changed": "x"}
		case value.CanInt():
			changed = value.Int() + 1
		default:
			t.Errorf("%s is new: translate it and set it in this test's spec, or list it in notInTheRequest", path)
			return
		}
		defer value.Set(reflect.ValueOf(value.Interface()))
		value.Set(reflect.ValueOf(changed).Convert(value.Type()))
		if requestBytes(t, in) == before {
			t.Errorf("%s does not reach the request: translate it, or list it in notInTheRequest", path)
		}
	}
	visit("", reflect.ValueOf(in.Spec).Elem())
	if unused != 0 || requestBytes(t, in) != before {
		t.Error("notInTheRequest names a field that is gone, or a change was not undone")
	}
}
