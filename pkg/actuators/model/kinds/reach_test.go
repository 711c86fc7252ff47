package kinds

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

// Any text field takes these two values, which are good names and good numbers.
const first, second = "11", "12"

// What a field changes, if not a value in the body.
const theURL, theRefusal = "the URL", "the refusal"

// everyReferent has a Ready object of any kind and name, which stands for a cloud resource of its own.
type everyReferent struct{}

func (everyReferent) NamespaceProject(context.Context, string) (string, error) { return "p", nil }

func (everyReferent) Find(_ context.Context, kind CRD, key types.NamespacedName) (*unstructured.Unstructured, error) {
	name := key.Namespace + "-" + key.Name
	if kind == featureReferent.CRD && name == first+"-"+first {
		name = configFeature
	}
	path := "projects/p/" + map[CRD]string{
		networkReferent.CRD: "global/networks", subnetworkReferent.CRD: "regions/r/subnetworks",
		delegatedPrefixReferent.CRD: "regions/r/publicDelegatedPrefixes", internalRangeReferent.CRD: internalRanges,
	}[kind] + "/" + name
	return &unstructured.Unstructured{Object: map[string]any{
		"spec": map[string]any{"resourceID": name},
		"status": map[string]any{
			"selfLink": path, "externalRef": path, "email": name + "@p.example",
			"conditions": []any{map[string]any{"type": cnrm.ConditionReady, "status": "True"}},
		},
	}}, nil
}

// specLeaves returns the fields of a schema that hold values, by path. In a path, [] follows a list of objects.
func specLeaves(path string, schema apiextensionsv1.JSONSchemaProps) map[string]apiextensionsv1.JSONSchemaProps {
	if schema.Items != nil && schema.Items.Schema.Properties != nil {
		return specLeaves(path+"[]", *schema.Items.Schema)
	}
	if schema.Properties == nil {
		return map[string]apiextensionsv1.JSONSchemaProps{path[1:]: schema}
	}
	leaves := map[string]apiextensionsv1.JSONSchemaProps{}
	for name, property := range schema.Properties {
		maps.Copy(leaves, specLeaves(path+"."+name, property))
	}
	return leaves
}

// twoValues returns two values for a field. The second is nil if the field has only one.
func twoValues(path string, schema apiextensionsv1.JSONSchemaProps) (a, b any) {
	switch {
	case path == "featureRef.external":
		return configFeature, meshFeature
	case strings.HasSuffix(path, "Ref.kind"):
		return nil, "AnotherKind"
	case schema.Enum != nil:
		values := []any{}
		for _, value := range schema.Enum {
			if text := strings.Trim(string(value.Raw), `"`); specified(text) != "" {
				values = append(values, text)
			}
		}
		if len(values) == 1 {
			return values[0], nil
		}
		return values[0], values[len(values)-1]
	case schema.Type == "array":
		a, b = twoValues(path, *schema.Items.Schema)
		return []any{a}, []any{b}
	case schema.Type == "object":
		return map[string]any{"key": first}, map[string]any{"key": second}
	case schema.Type == "boolean":
		return true, false
	case schema.Type == "string":
		return first, second
	}
	return 1, 2
}

// specWith returns an otherwise minimal spec in which the field has the value.
func specWith(t *testing.T, kind *Kind, path string, value any) map[string]any {
	t.Helper()
	top, _, _ := strings.Cut(path, ".")
	feature := cmp.Or(map[string]string{"mesh": meshFeature, "policycontroller": policyFeature}[top], configFeature)
	var spec map[string]any
	if err := json.Unmarshal(asJSON(t, map[*Kind]string{
		Address: "location: r", Subnetwork: "region: r, networkRef: {external: vpc}", ResourcePolicy: "region: r",
		FeatureMembership: "projectRef: {external: p}, location: global, membershipRef: {external: m}, " +
			"featureRef: {external: " + feature + "}",
	}[kind]), &spec); err != nil {
		t.Fatal(err)
	}
	keys := strings.Split(path, ".")
	for i, key := range slices.Backward(keys) {
		name, isList := strings.CutSuffix(key, "[]")
		if isList {
			value = []any{value}
		}
		members := map[string]any{name: value}
		if i > 0 && strings.HasSuffix(keys[i-1], "Ref") && (name == "namespace" || name == "kind") {
			members["name"] = first
		}
		value = members
	}
	maps.Copy(spec, value.(map[string]any))
	return spec
}

// requestFor returns the values in the request that creates the resource, by path, or else the field that is refused.
func requestFor(t *testing.T, kind *Kind, spec map[string]any) map[string]string {
	t.Helper()
	o := kind.New()
	manifest, _ := json.Marshal(map[string]any{"metadata": map[string]any{"namespace": first, "name": "x"}, "spec": spec})
	if err := yaml.UnmarshalStrict(manifest, o); err != nil {
		t.Fatal(err)
	}
	refs := NewReferences(everyReferent{}, o, nil)
	where, err := kind.Locate(t.Context(), refs, o)
	var want *Desired
	if err == nil {
		want, err = kind.Build(t.Context(), refs, o, where)
	}
	if err != nil {
		return map[string]string{theRefusal: condition.AsProblem(err).Field}
	}
	var body map[string]any
	if request, err := want.Request(); err != nil || json.Unmarshal(request, &body) != nil {
		t.Fatalf("%s: %v", request, err)
	}
	entries, _ := body["membershipSpecs"].(map[string]any)
	for _, entry := range entries {
		body = entry.(map[string]any)
	}
	values := map[string]string{theURL: kind.Describe(where)}
	collectValues(values, "", body)
	return values
}

func collectValues(into map[string]string, path string, value any) {
	if list, _ := value.([]any); len(list) > 0 {
		value = list[0]
	}
	encoded, _ := json.Marshal(value)
	into[strings.TrimPrefix(path, ".")] = string(encoded)
	members, _ := value.(map[string]any)
	for key, member := range members {
		collectValues(into, path+"."+key, member)
	}
}

var referenceEnd = regexp.MustCompile(`Ref\.(external|name|namespace)$`)

// destinationOf returns where a field of the spec belongs in the request. Unless it is named here, that has the same path.
func destinationOf(path string) string {
	switch top, _, _ := strings.Cut(path, "."); {
	case slices.Contains([]string{"location", "region", "projectRef", "membershipRef", "membershipLocation"}, top):
		return theURL
	case top == "featureRef", strings.HasSuffix(path, "Ref.kind"):
		return theRefusal // The rest of the spec implies these, so they are only checked.
	}
	return strings.NewReplacer(
		"secondaryIpRange[]", "secondaryIpRanges", "[]", "", "ServiceAccount", "ServiceAccountEmail", "resourceID", "name",
		"diskConsistencyGroupPolicy.enabled", "diskConsistencyGroupPolicy",
	).Replace(referenceEnd.ReplaceAllString(path, ""))
}

func TestEveryFieldOfTheCRDsReachesTheRequest(t *testing.T) {
	for _, kind := range All {
		data, err := os.ReadFile("../../../../config/companions/crd/" + kind.Group + "_" + kind.Plural + ".yaml")
		var crd apiextensionsv1.CustomResourceDefinition
		if err := cmp.Or(err, yaml.Unmarshal(data, &crd)); err != nil {
			t.Fatal(err)
		}
		leaves, onlyChecked := specLeaves("", crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]), 0
		for path, schema := range leaves {
			a, b := twoValues(path, schema)
			before, after := requestFor(t, kind, specWith(t, kind, path, a)), requestFor(t, kind, specWith(t, kind, path, b))
			destination := destinationOf(path)
			wronglyRefused := before[theRefusal] != "" || after[theRefusal] != "" && destination != theRefusal
			if wronglyRefused || before[destination] == after[destination] {
				t.Errorf("%s: changing %s from %v to %v should change %s:\n%v\n%v", kind.Kind, path, a, b, destination, before, after)
			}
			if destination == theRefusal {
				onlyChecked++
			}
		}
		if len(leaves) == 0 {
			t.Errorf("%s has no fields", kind.Kind)
		}
		t.Logf("%s: %d fields reach the request, and %d are only checked", kind.Kind, len(leaves)-onlyChecked, onlyChecked)
	}
}
