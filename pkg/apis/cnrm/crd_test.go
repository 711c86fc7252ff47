package cnrm_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

func shippedCRDs(t *testing.T) []apiextensionsv1.CustomResourceDefinition {
	t.Helper()
	paths, err := filepath.Glob("../../../config/companions/crd/*.cnrm.*.yaml")
	if err != nil || len(paths) != 4 {
		t.Fatalf("want four CRDs, found %v (%v)", paths, err)
	}
	crds := make([]apiextensionsv1.CustomResourceDefinition, len(paths))
	for i, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if err := yaml.UnmarshalStrict(data, &crds[i]); err != nil {
			t.Fatal(err)
		}
	}
	return crds
}

func collectFields(into map[string]string, prefix string, schema apiextensionsv1.JSONSchemaProps) {
	if schema.Items != nil {
		collectFields(into, prefix+"[]", *schema.Items.Schema)
	}
	for name, property := range schema.Properties {
		into[prefix+"."+name] = property.Type
		collectFields(into, prefix+"."+name, property)
	}
}

func TestCRDsHaveTheSpecifiedFieldsAndNoOthers(t *testing.T) {
	table, err := os.ReadFile("../../../../shared/specs/fields.tsv")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the table of specified fields is not here")
	} else if err != nil {
		t.Fatal(err)
	}
	want := map[string]string{}
	for line := range strings.Lines(string(table)) {
		if cells := strings.Fields(line); cells[0] != "kind" {
			want[cells[0]+" "+cells[1]] = cells[2]
		}
	}
	t.Logf("the table has %d fields", len(want))
	// Config Connector lacks these, and each kind's status.record. The companions' manual lists them.
	for _, field := range []string{"networkTier", "purpose", "subnetwork"} {
		want["ComputeAddress status.observedState."+field] = "string"
	}
	got := map[string]string{}
	for _, crd := range shippedCRDs(t) {
		want[crd.Spec.Names.Kind+" status.record"] = "string"
		for _, part := range []string{"spec", "status"} {
			collectFields(got, crd.Spec.Names.Kind+" "+part, crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties[part])
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("fields (-specified +shipped):\n%s", diff)
	}
}

func TestCRDsLookLikeConfigConnectorsButAreNotItsOwn(t *testing.T) {
	for _, crd := range shippedCRDs(t) {
		names, version := crd.Spec.Names, crd.Spec.Versions[0]
		if version.Name != "v1beta1" || version.Subresources.Status == nil || len(version.AdditionalPrinterColumns) < 3 {
			t.Errorf("%s: want v1beta1 with a status subresource and printer columns", crd.Name)
		}
		if !slices.Equal(names.Categories, []string{"gcp"}) ||
			!slices.Equal(names.ShortNames, []string{"gcp" + names.Singular, "gcp" + names.Plural}) {
			t.Errorf("%s: categories %v, short names %v", crd.Name, names.Categories, names.ShortNames)
		}
		if _, labelled := crd.Labels["cnrm.cloud.google.com/managed-by-kcc"]; labelled {
			t.Errorf("%s asks Config Connector to reconcile it", crd.Name)
		}
	}
}
