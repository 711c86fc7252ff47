package kinds

import (
	"encoding/json"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/subset"
	gkehubv1 "github.com/gceactuator/gce-actuator/pkg/apis/gkehub/v1beta1"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// entryIn returns the entry of the membership m in Google's reply.
func entryIn(t *testing.T, reply []byte) *featureEntry {
	t.Helper()
	var feature cloud.Feature
	if err := json.Unmarshal(reply, &feature); err != nil {
		t.Fatal(err)
	}
	return BodyOf[featureEntry](entriesOf(&feature)["locations/global/memberships/m"])
}

func entryFor(t *testing.T, settings string) *featureEntry {
	t.Helper()
	o := object(t, FeatureMembership, settings).(*gkehubv1.GKEHubFeatureMembership)
	entry, err := buildEntry(t.Context(), NewReferences(offline{noManifests{}}, o, nil), o, "p")
	if err != nil {
		t.Fatal(err)
	}
	return entry
}

func asJSON(t *testing.T, flow string) json.RawMessage {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte("{" + flow + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestTheEntryThatIsSent(t *testing.T) {
	config := func(fields string) string { return "configmanagement: {" + fields + "}" }
	sync := func(fields string) string { return config("configSync: {" + fields + "}") }
	const (
		falsehoods = "configSync: {enabled: false, git: {syncRepo: r}}, policyController: {auditIntervalSeconds: '0'}, later: {a: 1}"
		upgrading  = "management: MANAGEMENT_AUTOMATIC"
		manual     = "management: MANAGEMENT_MANUAL"
	)
	for name, row := range map[string]struct{ earlier, spec, have, want string }{
		"false, zero and unknown fields stay": {"", config("version: v"), config(falsehoods), config("version: v, " + falsehoods)},
		"the origin goes":                     {"", config(""), config("cluster: c") + ", origin: {type: FLEET}", config("cluster: c")},
		"a mesh keeps its API": {
			"mesh: {controlPlane: MANUAL}", "mesh: {" + manual + "}",
			"mesh: {controlPlane: MANUAL, configApi: x}", "mesh: {configApi: x, " + manual + "}",
		},
		"an emptied entry is not a removed one": {"mesh: {" + manual + "}", "mesh: {}", "mesh: {" + manual + "}", "mesh: {}"},
		"git displaces oci": {
			"", sync("git: {syncRepo: r}"), sync("oci: {syncRepo: o}, preventDrift: true"),
			sync("enabled: true, git: {syncRepo: r}, preventDrift: true"),
		},
		"a source goes with its repository": {
			sync("git: {syncRepo: r}"), config(""), sync("enabled: true, git: {syncRepo: r, syncRev: v}"), config(""),
		},
		"another's source stays enabled": {
			sync("git: {syncRev: v}"), config(""), sync("enabled: true, git: {syncRepo: r, syncRev: v}"),
			sync("enabled: true, git: {syncRepo: r}"),
		},
		"a block keeps another's field": {
			config("hierarchyController: {enablePodTreeLabels: true}"), config(""),
			config("hierarchyController: {enabled: true, enablePodTreeLabels: true}"), config("hierarchyController: {enabled: true}"),
		},
		"a version ends automatic upgrades": {"", config("version: v"), config(upgrading), config("version: v")},
		"a version leaves manual upgrades":  {"", config("version: v"), config(manual), config("version: v, " + manual)},
		"a removed version stays":           {config("version: v"), config(""), config("version: v"), config("version: v")},
		"the metrics' account is cleared": {
			sync("metricsGcpServiceAccountRef: {name: a}"), config(""), sync("metricsGcpServiceAccountEmail: a, preventDrift: true"),
			sync("preventDrift: true"),
		},
		"another's metrics account stays": {
			"", config(""), sync("metricsGcpServiceAccountEmail: a"), sync("metricsGcpServiceAccountEmail: a"),
		},
		"Policy Controller keeps its version and its bundles": {
			"policycontroller: {version: v, policyControllerHubConfig: {policyContent: {templateLibrary: {installation: ALL}}}}",
			"policycontroller: {}",
			"policycontroller: {version: v, policyControllerHubConfig: " +
				"{policyContent: {bundles: {b: {}}, templateLibrary: {installation: ALL}}}}",
			"policycontroller: {version: v, policyControllerHubConfig: {policyContent: {bundles: {b: {}}}}}",
		},
		"an empty list is set": {
			"", config("policyController: {exemptableNamespaces: []}"),
			config("policyController: {exemptableNamespaces: [a], mutationEnabled: true}"),
			config("policyController: {mutationEnabled: true}"),
		},
	} {
		entry := entryFor(t, row.spec)
		have := entryIn(t, asJSON(t, "membershipSpecs: {projects/1/locations/global/memberships/m: {"+row.have+"}}"))
		removed := append(without(entryFor(t, row.earlier).fields(), entry.fields()), entry.emptied()...)
		got, want := entry.replacing(have, removed).JSON(), subset.TreeOf(asJSON(t, row.want)).JSON()
		if string(got) != string(want) {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
