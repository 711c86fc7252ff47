package sandbox

import (
	"context"
	"fmt"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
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
	plane.SetGroupVersionKind(schema.GroupVersionKind{Group: "controlplane.cluster.x-k8s.io", Version: "v1beta2", Kind: "SandboxControlPlane"})
	return plane
}

// hostControlPlanes plays a control plane provider. Without one, Cluster API would neither watch,
// drain nor delete Nodes. Every workload cluster is the sandbox's own API server, where the
// simulated kubelet registers its Nodes.
func (s *Sandbox) hostControlPlanes() error {
	host, err := manager.New(s.Config, manager.Options{
		Scheme:     s.Client.Scheme(),
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: ctrlconfig.Controller{SkipNameValidation: new(true)},
	})
	if err != nil {
		return err
	}
	err = builder.ControllerManagedBy(host).
		For(&clusterv1.Cluster{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(newControlPlane(), builder.MatchEveryOwner).
		Complete(reconcile.Func(s.hostControlPlane))
	if err != nil {
		return err
	}
	s.Go(func(ctx context.Context) {
		if err := host.Start(ctx); err != nil {
			klog.ErrorS(err, "SandboxControlPlanes are no longer served")
		}
	})
	return nil
}

func (s *Sandbox) hostControlPlane(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var cluster clusterv1.Cluster
	if err := s.Client.Get(ctx, request.NamespacedName, &cluster); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	plane := newControlPlane()
	if cluster.Spec.ControlPlaneRef.Kind != plane.GetKind() || ptr.Deref(cluster.Spec.Paused, false) {
		return reconcile.Result{}, nil
	}
	if cluster.DeletionTimestamp != nil {
		return reconcile.Result{}, s.dropNodes(ctx, &cluster)
	}
	kubeconfig, err := os.ReadFile(s.Kubeconfig)
	if err != nil {
		return reconcile.Result{}, err
	}
	// The Secret comes first, since Cluster API looks for a missing one only every 30 s. One that is
	// there may have come with a moved cluster, whose Nodes stay where they were.
	err = s.Client.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       request.Namespace,
			Name:            cluster.Name + "-kubeconfig",
			Labels:          map[string]string{clusterv1.ClusterNameLabel: cluster.Name},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(&cluster, clusterv1.GroupVersion.WithKind(clusterv1.ClusterKind))},
		},
		Type: clusterv1.ClusterSecretType,
		Data: map[string][]byte{"value": kubeconfig},
	})
	if client.IgnoreAlreadyExists(err) != nil {
		return reconcile.Result{}, err
	}

	if err := s.Client.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: cluster.Spec.ControlPlaneRef.Name}, plane); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	version := "null"
	if wanted, found, _ := unstructured.NestedString(plane.Object, "spec", "version"); found {
		version = fmt.Sprintf("%q", wanted)
	}
	status := `{"status":{"initialization":{"controlPlaneInitialized":true},"externalManagedControlPlane":true,"version":` + version + `}}`
	return reconcile.Result{}, client.IgnoreNotFound(s.Client.Status().Patch(ctx, plane, client.RawPatch(types.MergePatchType, []byte(status))))
}

// dropNodes removes what would go with a workload cluster's own API server. Cluster API counts on
// that, and leaves the Nodes of a Cluster that is being deleted.
func (s *Sandbox) dropNodes(ctx context.Context, cluster *clusterv1.Cluster) error {
	var nodes corev1.NodeList
	if err := s.Client.List(ctx, &nodes); err != nil {
		return err
	}
	for _, node := range nodes.Items {
		if node.Annotations[clusterv1.ClusterNameAnnotation] != cluster.Name || node.Annotations[clusterv1.ClusterNamespaceAnnotation] != cluster.Namespace {
			continue
		}
		if err := s.Client.Delete(ctx, &node); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
