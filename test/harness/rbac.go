package harness

import (
	"context"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/config"
	"github.com/gceactuator/gce-actuator/internal/sandbox"
)

// ServiceAccount returns the kubeconfig of a service account that is bound to the roles in the
// given files of config.FS, and to nothing else. A Role holds in namespace only; with no
// namespace, in all of them.
func (e *Env) ServiceAccount(ctx context.Context, namespace, name string, files ...string) (string, error) {
	account := rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}
	if namespace == "" {
		account.Namespace = sandbox.Namespace
	}
	for _, file := range files {
		objects, err := sandbox.ReadManifests(config.FS, file)
		if err != nil {
			return "", err
		}
		for _, object := range objects {
			kind := object.GetKind()
			if kind != "Role" && kind != "ClusterRole" {
				continue
			}
			var shipped rbacv1.ClusterRole
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &shipped); err != nil {
				return "", err
			}
			roleName := "shipped-" + strings.ToLower(kind) + "-" + shipped.Name
			role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: roleName}, Rules: shipped.Rules}
			subjects := []rbacv1.Subject{account}
			reference := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role.Name}
			meta := metav1.ObjectMeta{Name: role.Name + ":" + account.Namespace + ":" + name}
			var binding client.Object = &rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: reference, Subjects: subjects}
			if kind == "Role" && namespace != "" {
				meta.Namespace = namespace
				binding = &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: reference, Subjects: subjects}
			}
			for _, object := range []client.Object{role, binding} {
				if err := e.Client.Create(ctx, object); client.IgnoreAlreadyExists(err) != nil {
					return "", err
				}
			}
		}
	}
	return e.AddUser("system:serviceaccount:"+account.Namespace+":"+name, "system:serviceaccounts",
		"system:serviceaccounts:"+account.Namespace)
}
