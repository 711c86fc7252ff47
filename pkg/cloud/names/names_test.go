package names_test

import (
	"strings"
	"testing"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

func TestNamesAndProjects(t *testing.T) {
	for _, row := range []struct {
		text          string
		name, project bool
	}{
		{"a", true, true},
		{"us-central1-a", true, true},
		{strings.Repeat("a", 63), true, true},
		{"123456789012", false, true},
		{"example.com:my-project", false, true},
		{"", false, false},
		{strings.Repeat("a", 64), false, false},
		{"a-", false, false},
		{"Upper", false, false},
		{"a/b", false, false},
		{"..", false, false},
		{"a?x=1", false, false},
		{"a%2fb", false, false},
		{"a\n", false, false},
	} {
		if name, project := names.Valid(row.text), names.ValidProject(row.text); name != row.name || project != row.project {
			t.Errorf("%q: valid as a name: %v, as a project: %v", row.text, name, project)
		}
	}
}

func TestProviderIDs(t *testing.T) {
	vm := names.Instance{Project: "example.com:p", Zone: "us-central1-a", Name: "m"}
	if parsed, ok := names.ParseProviderID("gce://example.com:p/us-central1-a/m"); !ok || parsed != vm {
		t.Errorf("got %v, %v", parsed, ok)
	}
	if id, region := vm.ProviderID(), vm.Region(); id != "gce://example.com:p/us-central1-a/m" || region != "us-central1" {
		t.Errorf("got %q in %q", id, region)
	}
	for _, id := range []string{"", "p/z/m", "aws:///z/i-1", "gce://p/z", "gce://p/z/m/x", "gce://p//m", "gce://p/z/.."} {
		if _, ok := names.ParseProviderID(id); ok {
			t.Errorf("%q was accepted", id)
		}
	}
}

func TestAZonalDNSNameGivesItsVMBack(t *testing.T) {
	for _, project := range []string{"nodes", "corp.example:nodes"} {
		want := names.Instance{Project: project, Zone: "us-central1-a", Name: "c"}
		for i, name := range want.DNSNames() {
			if got, ok := names.ParseZonalDNSName(name); ok != (i == 0) || ok && got != want {
				t.Errorf("%s: got %v, %v", name, got, ok)
			}
		}
	}
}
