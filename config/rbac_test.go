package config_test

import (
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/gceactuator/gce-actuator/config"
)

// rules returns what the named Role (in the Machine API's namespace) or ClusterRole allows.
func rules(t *testing.T, files fs.FS, file, kind, name string) []rbacv1.PolicyRule {
	text, err := fs.ReadFile(files, file)
	if err != nil {
		t.Fatal(err)
	}
	for document := range strings.SplitSeq(string(text), "\n---") {
		var role rbacv1.Role
		if err := yaml.Unmarshal([]byte(document), &role); err != nil {
			t.Fatal(err)
		}
		if role.Kind == kind && role.Name == name && (kind == "ClusterRole" || role.Namespace == "openshift-machine-api") {
			return role.Rules
		}
	}
	t.Fatalf("%s has no %s %s", file, kind, name)
	return nil
}

func TestDefaultRolesAreWithinOpenShifts(t *testing.T) {
	folder, err := exec.Command("go", "list", "-m", "-mod=readonly", "-f={{.Dir}}", "github.com/openshift/machine-api-operator").Output()
	if err != nil || len(folder) < 2 {
		t.Skipf("machine-api-operator's manifests are not part of a vendored build: %v", err)
	}
	operator := os.DirFS(strings.TrimSpace(string(folder)))
	covers := func(list []string, item string) bool {
		return slices.Contains(list, item) || slices.Contains(list, "*")
	}

	for _, kind := range []string{"Role", "ClusterRole"} {
		stock := rules(t, operator, "install/0000_30_machine-api-operator_09_rbac.yaml", kind, "machine-api-controllers")
		for _, rule := range rules(t, config.FS, "rbac/roles.yaml", kind, "gce-actuator") {
			for _, group := range rule.APIGroups {
				for _, resource := range rule.Resources {
					for _, verb := range rule.Verbs {
						if !slices.ContainsFunc(stock, func(r rbacv1.PolicyRule) bool {
							return covers(r.APIGroups, group) && covers(r.Resources, resource) && covers(r.Verbs, verb)
						}) {
							t.Errorf("OpenShift's %s does not allow %s on %s in group %q", kind, verb, resource, group)
						}
					}
				}
			}
		}
	}
}
