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
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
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
	if err := builder.ControllerManagedBy(host).For(newControlPlane()).Complete(reconcile.Func(s.hostControlPlane)); err != nil {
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
	plane := newControlPlane()
	if err := s.Client.Get(ctx, request.NamespacedName, plane); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	owner := metav1.GetControllerOf(plane)
	if owner == nil || plane.GetDeletionTimestamp() != nil {
		return reconcile.Result{}, nil
	}
	kubeconfig, err := os.ReadFile(s.Kubeconfig)
	if err != nil {
		return reconcile.Result{}, err
	}
	// A Secret that is there came with a moved cluster, whose Nodes stay where they were.
	err = s.Client.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       request.Namespace,
			Name:            owner.Name + "-kubeconfig",
			Labels:          map[string]string{clusterv1.ClusterNameLabel: owner.Name},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(plane, plane.GroupVersionKind())},
		},
		Type: clusterv1.ClusterSecretType,
		Data: map[string][]byte{"value": kubeconfig},
	})
	if client.IgnoreAlreadyExists(err) != nil {
		return reconcile.Result{}, err
	}

	version := "null"
	if wanted, found, _ := unstructured.NestedString(plane.Object, "spec", "version"); found {
		version = fmt.Sprintf("%q", wanted)
	}
	status := `{"status":{"initialization":{"controlPlaneInitialized":true},"externalManagedControlPlane":true,"version":` + version + `}}`
	return reconcile.Result{}, client.IgnoreNotFound(s.Client.Status().Patch(ctx, plane, client.RawPatch(types.MergePatchType, []byte(status))))
}
