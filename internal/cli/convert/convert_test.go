package convert_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/gceactuator/gce-actuator/internal/cli/convert"
	"github.com/gceactuator/gce-actuator/internal/cli/plan"
	"github.com/gceactuator/gce-actuator/internal/manifest"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// requests plans a set, and blanks names and ownership labels.
func requests(t *testing.T, set *manifest.Set) []string {
	t.Helper()
	entries, problems := plan.Run(set, "some-project")
	if problems.Count(manifest.Error) > 0 {
		t.Fatalf("cannot be planned: %v", problems)
	}
	removeClusterLabel := func(labels map[string]string) {
		for key := range labels {
			if strings.HasPrefix(key, "kubernetes-io-cluster-") {
				delete(labels, key)
			}
		}
	}
	var bodies []string
	for _, entry := range entries {
		vm := entry.Instance
		vm.Name = ""
		removeClusterLabel(vm.Labels)
		for _, disk := range vm.Disks {
			disk.InitializeParams.DiskName = ""
			removeClusterLabel(disk.InitializeParams.Labels)
		}
		body, err := vm.MarshalJSON()
		if err != nil {
			t.Fatal(err)
		}
		bodies = append(bodies, entry.Project+"/"+entry.Zone+" "+string(body))
	}
	return bodies
}

func requireSameRequests(t *testing.T, files []string) (refused []string) {
	for _, file := range files {
		original := manifest.Read([]string{file}, nil)
		objects, problems := convert.Run(original, "some-cluster")
		if problems.Count(manifest.Error) > 0 {
			refused = append(refused, filepath.Base(file))
			continue
		}
		t.Run(filepath.Base(file), func(t *testing.T) {
			var text bytes.Buffer
			if err := convert.Write(&text, objects); err != nil {
				t.Fatal(err)
			}
			want := requests(t, original)
			if diff := cmp.Diff(want, requests(t, manifest.Parse("converted", text.Bytes()))); diff != "" || len(want) == 0 {
				t.Errorf("%d requests; original (-) and conversion (+):\n%s", len(want), diff)
			}
		})
	}
	return refused
}

func TestAConversionPlansTheSameRequests(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.yaml")
	if refused := requireSameRequests(t, files); len(refused) > 0 || len(files) < 3 {
		t.Errorf("of %d files, these were refused: %v", len(files), refused)
	}
}

func TestPublicManifestsPlanTheSameRequests(t *testing.T) {
	const folder = "../../../../shared/data/machines"
	if _, err := os.Stat(folder); err != nil {
		t.Skipf("optional sample data is absent: %v", err)
	}
	files, _ := filepath.Glob(folder + "/[0-9]*")
	// Four have a zone outside their region; then an excerpt without a zone, and disks as a map.
	want := []string{
		"01-insights-dump-2020.json", "02-gitops-infra-deletion-protection.yaml", "03-gitops-worker.yaml", "04-gitops-cpms.yaml",
		"19-docs-cpms-unknown-field.yaml", "20-docs-disks-as-map.yaml",
	}
	if refused := requireSameRequests(t, files); !slices.Equal(refused, want) {
		t.Errorf("refused %v, want %v", refused, want)
	}
}

func TestWhatSurroundsTheSpecIsCarriedOverOrNamed(t *testing.T) {
	objects, problems := convert.Run(manifest.Read([]string{"testdata/machineset.yaml"}, nil), "")
	if len(objects) != 2 {
		t.Fatalf("%d objects; %v", len(objects), problems)
	}
	spec, deployment := objects[0].(*infrav1.GCEMachineTemplate).Spec.Template.Spec, objects[1].(*clusterv1.MachineDeployment).Spec
	machine, bounds := deployment.Template, objects[1].GetAnnotations()
	delete(bounds, capacityKey+"labels")
	for what, pair := range map[string][2]any{
		"cluster":  {"shop", deployment.ClusterName},
		"replicas": {int32(2), *deployment.Replicas},
		"order":    {clusterv1.OldestMachineSetDeletionOrder, deployment.Deletion.Order},
		"os":       {infrav1.Windows, spec.OperatingSystem},
		"fallback": {[]infrav1.Fallback{{MachineType: "n1-standard-8"}, {ProvisioningModel: "Standard"}}, spec.Fallback},
		"address":  {&infrav1.AddressSource{Pool: "role=egress"}, spec.ExternalAddress},
		"secret":   {"windows-user-data", *machine.Spec.Bootstrap.DataSecretName},
		"taints":   {[]clusterv1.MachineTaint{{Key: "gpu", Effect: "NoSchedule", Propagation: "Always"}}, machine.Spec.Taints},
		"hook":     {map[string]string{"pre-drain.delete.hook.machine.cluster.x-k8s.io/Backup": "backup-operator"}, machine.Annotations},
		"bounds": {map[string]string{
			"cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size": "0",
			"cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size": "9",
		}, bounds},
		"labels": {map[string]string{
			"cluster.x-k8s.io/cluster-name": "shop", "cluster.x-k8s.io/deployment-name": "render",
			"node-role.kubernetes.io/render": "", "team": "video",
		}, machine.Labels},
	} {
		if diff := cmp.Diff(pair[0], pair[1]); diff != "" {
			t.Errorf("%s:\n%s", what, diff)
		}
	}
	for _, path := range []string{
		"metadata.annotations[machine.openshift.io/mystery]", "spec.template.spec.metadata.labels[team]", "spec.template.spec.taints",
		"spec.template.spec.lifecycleHooks.preDrain", "spec.template.spec.lifecycleHooks.preTerminate",
		"spec.template.spec.providerSpec.value.userDataSecret",
	} {
		if !slices.ContainsFunc(problems, func(p manifest.Diagnostic) bool { return p.Path == path && p.Severity == manifest.Warning }) {
			t.Errorf("no warning at %s", path)
		}
	}
}

func TestAMachinesIdentityIsNotCopied(t *testing.T) {
	objects, _ := convert.Run(manifest.Read([]string{"testdata/machine.yaml"}, nil), "")
	var text bytes.Buffer
	if err := convert.Write(&text, objects); err != nil || len(objects) != 2 {
		t.Fatal(len(objects), err)
	}
	if strings.Contains(text.String(), "gce://") || strings.Contains(text.String(), "gce-actuator.dev/record") {
		t.Errorf("two controllers would claim one VM:\n%s", &text)
	}
}
