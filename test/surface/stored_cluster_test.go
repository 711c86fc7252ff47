package surface

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/gceactuator/gce-actuator/internal/sandbox"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/test/harness"
)

// Each file holds a GCECluster that built its resources, as a release stored it. Add a file for a new format, and never edit one.
func TestStoredClustersKeepTheirResources(t *testing.T) {
	files, _ := filepath.Glob("testdata/stored/clusters/*.yaml")
	if len(files) == 0 {
		t.Fatal("no stored clusters")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			objects, err := sandbox.ReadManifests(os.DirFS("."), file)
			p := harness.Start(t, harness.Options{
				NoPeers: true, Controllers: []string{"clusterapi"}, RBAC: []string{"clusterapi/rbac/role.yaml"},
				Sandbox: sandbox.Options{ClusterAPI: true},
			}).EmptyProject(t)
			p.Must(err)
			p.Namespace, p.ID = sandbox.Namespace, sandbox.Project
			stored := objects[0]
			infra := &infrav1.GCECluster{ObjectMeta: metav1.ObjectMeta{Namespace: stored.GetNamespace(), Name: stored.GetName()}}
			cluster := &clusterv1.Cluster{ObjectMeta: infra.ObjectMeta, Spec: clusterv1.ClusterSpec{
				InfrastructureRef: clusterv1.ContractVersionedObjectReference{
					APIGroup: infrav1.GroupVersion.Group, Kind: "GCECluster", Name: infra.Name,
				},
			}}
			awaitReady := func() {
				p.Await(infra, "Ready", func() bool { return meta.IsStatusConditionTrue(infra.Status.Conditions, "Ready") })
			}

			// The cloud is filled by a namesake. Its marks are not the stored object's, so only the record is left as proof.
			namesake := stored.DeepCopy()
			namesake.SetAnnotations(nil)
			p.Create(namesake, cluster.DeepCopy())
			p.StartReplica()
			awaitReady()
			p.Controller.Kill()
			p.Edit(infra, func() { infra.Finalizers = nil })
			takeIDs(p, stored, infra.Annotations[recordAnnotation])
			p.Delete(cluster)
			p.AwaitGone(cluster.DeepCopy(), infra)
			restore(p, stored)

			writes := len(p.Writes())
			p.EditStatus(infra, func() { infra.Status = infrav1.GCEClusterStatus{} })
			p.Create(cluster)
			p.Restart()
			awaitReady()
			if later := p.Writes()[writes:]; len(later) > 0 {
				t.Errorf("the restored cluster sent %v", later)
			}
			p.Delete(cluster)
			p.AwaitGone(infra)
			if left := p.Cloud.Resources(p.ID); len(left) > 0 {
				t.Errorf("left in the cloud: %v", left)
			}
		})
	}
}

// takeIDs gives a stored record the ids that the emulator has picked, for the resources of the same names.
func takeIDs(p *harness.Project, stored *unstructured.Unstructured, builtRecord string) {
	var old, built struct {
		Resources map[string]struct{ ID, Name string }
	}
	annotations := stored.GetAnnotations()
	p.Must(json.Unmarshal([]byte(annotations[recordAnnotation]), &old))
	p.Must(json.Unmarshal([]byte(builtRecord), &built))
	var replacements []string
	for role, resource := range old.Resources {
		if built.Resources[role].Name != resource.Name {
			p.T.Fatalf("the %s was called %s, and is now called %q", role, resource.Name, built.Resources[role].Name)
		}
		replacements = slices.Concat(replacements, []string{resource.ID, built.Resources[role].ID})
	}
	annotations[recordAnnotation] = strings.NewReplacer(replacements...).Replace(annotations[recordAnnotation])
	stored.SetAnnotations(annotations)
}
