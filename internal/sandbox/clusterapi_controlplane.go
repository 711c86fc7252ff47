package sandbox

import (
	"context"
	"fmt"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func newControlPlane() *unstructured.Unstructured {
	plane := &unstructured.Unstructured{}
	plane.SetAPIVersion("controlplane.cluster.x-k8s.io/v1beta2")
	plane.SetKind("SandboxControlPlane")
	return plane
}

// startControlPlaneProvider simulates a control plane provider. Without one, Cluster API would not watch,
// drain or delete Nodes. Every workload cluster is the sandbox's own API server, where the
// simulated kubelet registers its Nodes.
func (s *Sandbox) startControlPlaneProvider() error {
	provider, err := manager.New(s.Config, manager.Options{
		Scheme:     s.Client.Scheme(),
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: ctrlconfig.Controller{SkipNameValidation: new(true)},
	})
	if err != nil {
		return err
	}
	err = builder.ControllerManagedBy(provider).
		For(&clusterv1.Cluster{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(newControlPlane(), builder.MatchEveryOwner).
		Complete(reconcile.Func(s.reconcileControlPlane))
	if err != nil {
		return err
	}
	s.Go(func(ctx context.Context) {
		if err := provider.Start(ctx); err != nil {
			klog.ErrorS(err, "SandboxControlPlanes are no longer served")
		}
	})
	return nil
}

func (s *Sandbox) reconcileControlPlane(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var cluster clusterv1.Cluster
	if err := s.Client.Get(ctx, request.NamespacedName, &cluster); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	plane := newControlPlane()
	if cluster.Spec.ControlPlaneRef.Kind != plane.GetKind() || ptr.Deref(cluster.Spec.Paused, false) {
		return reconcile.Result{}, nil
	}
	if cluster.DeletionTimestamp != nil {
		return reconcile.Result{}, s.deleteNodes(ctx, &cluster)
	}
	kubeconfig, err := os.ReadFile(s.Kubeconfig)
	if err != nil {
		return reconcile.Result{}, err
	}
	// The Secret comes first, since Cluster API looks for a missing one only every 30 s. An existing
	// Secret is kept: it may belong to a moved cluster, whose Nodes stay in the old sandbox.
	owner := metav1.NewControllerRef(&cluster, clusterv1.GroupVersion.WithKind(clusterv1.ClusterKind))
	err = s.Client.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       request.Namespace,
			Name:            cluster.Name + "-kubeconfig",
			Labels:          map[string]string{clusterv1.ClusterNameLabel: cluster.Name},
			OwnerReferences: []metav1.OwnerReference{*owner},
		},
		Type: clusterv1.ClusterSecretType,
		Data: map[string][]byte{"value": kubeconfig},
	})
	if client.IgnoreAlreadyExists(err) != nil {
		return reconcile.Result{}, err
	}

	key := client.ObjectKey{Namespace: cluster.Namespace, Name: cluster.Spec.ControlPlaneRef.Name}
	if err := s.Client.Get(ctx, key, plane); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	version := "null"
	if wanted, found, _ := unstructured.NestedString(plane.Object, "spec", "version"); found {
		version = fmt.Sprintf("%q", wanted)
	}
	status := `{"status":{"initialization":{"controlPlaneInitialized":true},"externalManagedControlPlane":true,"version":` + version + `}}`
	err = s.Client.Status().Patch(ctx, plane, client.RawPatch(types.MergePatchType, []byte(status)))
	return reconcile.Result{}, client.IgnoreNotFound(err)
}

// deleteNodes removes the Nodes of a Cluster that is being deleted. Cluster API leaves them, because it
// expects them to disappear with the workload cluster's own API server.
func (s *Sandbox) deleteNodes(ctx context.Context, cluster *clusterv1.Cluster) error {
	var nodes corev1.NodeList
	if err := s.Client.List(ctx, &nodes); err != nil {
		return err
	}
	for _, node := range nodes.Items {
		if node.Annotations[clusterv1.ClusterNameAnnotation] != cluster.Name ||
			node.Annotations[clusterv1.ClusterNamespaceAnnotation] != cluster.Namespace {
			continue
		}
		if err := s.Client.Delete(ctx, &node); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
