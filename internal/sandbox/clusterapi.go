package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/gceactuator/gce-actuator/config"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// ClusterAPI names the process of Cluster API's own manager, its log and its user.
const ClusterAPI = "cluster-api"

const (
	clusterAPIModule = "sigs.k8s.io/cluster-api"
	aggregateLabel   = "cluster.x-k8s.io/aggregate-to-manager"
	// clusterctlLabel marks the CRDs that clusterctl installed, whose objects it moves.
	clusterctlLabel = "clusterctl.cluster.x-k8s.io"
)

func (s *Sandbox) startClusterAPI(ctx context.Context, progress io.Writer) error {
	// Asking for the package, and not the module, downloads it if need be.
	source, err := runGo(ctx, "list", "-mod=readonly", "-find", "-f", "{{.Dir}}", clusterAPIModule)
	if err != nil {
		return err
	}
	binary, err := buildClusterAPI(ctx, source, progress)
	if err != nil {
		return err
	}
	if err := s.installClusterAPIKinds(ctx, os.DirFS(source)); err != nil {
		return err
	}
	kubeconfig, err := s.authorizeClusterAPI(ctx, os.DirFS(source))
	if err != nil {
		return err
	}

	webhooks := envtest.WebhookInstallOptions{
		Paths: []string{filepath.Join(source, "config", "webhook", "manifests.yaml")}, LocalServingHost: "127.0.0.1",
	}
	s.onStop(func() { _ = webhooks.Cleanup() }) // It only removes a temporary folder.
	if err := webhooks.Install(s.Config); err != nil {
		return err
	}
	health, err := FreeAddress()
	if err != nil {
		return err
	}
	process, err := s.StartProcess(ClusterAPI, binary, []string{
		"--health-addr=" + health,
		"--diagnostics-address=0",
		"--webhook-port=" + strconv.Itoa(webhooks.LocalServingPort),
		"--webhook-cert-dir=" + webhooks.LocalServingCertDir,
		"--skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields",
		"--feature-gates=ClusterTopology=true,MachineTaintPropagation=true",
	}, []string{"KUBECONFIG=" + kubeconfig})
	if err != nil {
		return err
	}
	if err := s.AwaitReady(ctx, ClusterAPI, process, "http://"+health+"/readyz"); err != nil {
		return err
	}
	return s.startControlPlaneProvider()
}

func runGo(ctx context.Context, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, "go", args...)
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("this needs Go, and must run inside a checkout of gce-actuator, whose go.mod pins Cluster API: go %s: %w\n%s",
			strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(stdout)), nil
}

// installClusterAPIKinds installs the CRDs as `clusterctl init` would. It leaves out their older versions,
// which would need a conversion webhook. The kubeadm kinds are installed without their controllers.
func (s *Sandbox) installClusterAPIKinds(ctx context.Context, source fs.FS) error {
	theirs, err := readCRDs(source, "config/crd/bases/*.yaml", "*/kubeadm/config/crd/bases/*.yaml")
	if err != nil {
		return err
	}
	ours, err := readCRDs(config.FS, "clusterapi/sandbox/*.yaml", "clusterapi/crd/*.yaml")
	if err != nil {
		return err
	}
	crds := slices.Concat(theirs, ours)
	isOld := func(version apiextensionsv1.CustomResourceDefinitionVersion) bool { return !version.Storage }
	for _, crd := range crds {
		crd.Spec.Versions = slices.DeleteFunc(crd.Spec.Versions, isOld)
		metav1.SetMetaDataLabel(&crd.ObjectMeta, clusterctlLabel, "")
		if crd.Spec.Group != infrav1.GroupVersion.Group {
			metav1.SetMetaDataLabel(&crd.ObjectMeta, clusterv1.GroupVersion.String(), crd.Spec.Versions[0].Name)
		}
	}
	if _, err := envtest.InstallCRDs(s.Config, envtest.CRDInstallOptions{CRDs: crds, MaxTime: startTimeout}); err != nil {
		return err
	}
	return s.createAll(ctx, config.FS, "clusterapi/admission/*.yaml")
}

// authorizeClusterAPI returns a kubeconfig with only the rights that Cluster API's manager has in a
// real cluster: its own role, and the roles that are labelled to be aggregated to it.
func (s *Sandbox) authorizeClusterAPI(ctx context.Context, source fs.FS) (string, error) {
	if err := s.createAll(ctx, source, "config/rbac/role.yaml"); err != nil {
		return "", err
	}
	if err := s.createAll(ctx, config.FS, "clusterapi/rbac/aggregated.yaml"); err != nil {
		return "", err
	}
	var aggregated rbacv1.ClusterRoleList
	if err := s.Client.List(ctx, &aggregated, client.MatchingLabels{aggregateLabel: "true"}); err != nil {
		return "", err
	}
	roles := []string{"manager-role"}
	for _, role := range aggregated.Items {
		roles = append(roles, role.Name)
	}
	for _, role := range roles {
		err := s.Client.Create(ctx, &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: ClusterAPI + ":" + role},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: ClusterAPI}},
		})
		if err != nil {
			return "", err
		}
	}
	return s.AddUser(ClusterAPI)
}

func (s *Sandbox) createAll(ctx context.Context, files fs.FS, pattern string) error {
	objects, err := ReadManifests(files, pattern)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := s.Client.Create(ctx, object); err != nil {
			return fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}
