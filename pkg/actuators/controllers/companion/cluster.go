package companion

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
)

const (
	// connectorLabel is on each CRD that Config Connector reconciles.
	connectorLabel = "cnrm.cloud.google.com/managed-by-kcc"
	// Long enough for a burst of objects to share one read of their namespace.
	projectLife = time.Second
)

// cluster answers the loop's questions about things other than the object at hand.
type cluster struct {
	cached, live client.Reader
	// namespace is the only one in the cache, unless it is empty.
	namespace string
	projects  *cache.Expiring
}

func crdMetadata() *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}
}

// readCRD returns nil if the kind is not installed.
func readCRD(ctx context.Context, reader client.Reader, kind kindInfo) (*metav1.PartialObjectMetadata, error) {
	crd := crdMetadata()
	if err := reader.Get(ctx, client.ObjectKey{Name: kind.crdName()}, crd); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return crd, nil
}

// ours is false if the kind is Config Connector's to reconcile.
func (c *cluster) ours(ctx context.Context, kind kindInfo) (bool, error) {
	crd, err := readCRD(ctx, c.cached, kind)
	return crd != nil && crd.Labels[connectorLabel] != "true", err
}

// uninstalling reports whether the kind's CRD is being deleted, which must not take cloud resources with it.
func (c *cluster) uninstalling(ctx context.Context, kind kindInfo) bool {
	crd, _ := readCRD(ctx, c.cached, kind) // uninstallingNow has the last word.
	return crd != nil && crd.DeletionTimestamp != nil
}

func (c *cluster) uninstallingNow(ctx context.Context, kind kindInfo) (bool, error) {
	crd, err := readCRD(ctx, c.live, kind)
	return crd == nil || crd.DeletionTimestamp != nil, err
}

func (c *cluster) namespaceProject(ctx context.Context, name string) (string, error) {
	if project, known := c.projects.Get(name); known {
		return project.(string), nil
	}
	namespace := &corev1.Namespace{}
	if err := c.live.Get(ctx, client.ObjectKey{Name: name}, namespace); apierrors.IsForbidden(err) {
		return "", problemf(cnrm.ReasonUpdateFailed, "The controller may not read the namespace, to find the project. Grant it get on namespaces, or annotate this object with %s.", cnrm.ProjectAnnotation)
	} else if err != nil {
		return "", fmt.Errorf("reading the namespace: %w", err)
	}
	project := cmp.Or(namespace.Annotations[cnrm.ProjectAnnotation], name)
	c.projects.Set(name, project, projectLife)
	return project, nil
}

func (c *cluster) referent(ctx context.Context, kind kindInfo, key client.ObjectKey) (*unstructured.Unstructured, error) {
	referent := &unstructured.Unstructured{}
	if kind.Kind == subnetworkReferent.Kind && (c.namespace == "" || c.namespace == key.Namespace) {
		subnetwork := &computev1.ComputeSubnetwork{}
		err := c.cached.Get(ctx, key, subnetwork)
		if err == nil {
			referent.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(subnetwork)
		}
		return referent, err
	}
	if crd, err := readCRD(ctx, c.cached, kind); crd == nil {
		return nil, err
	}
	referent.SetGroupVersionKind(kind.GroupVersionKind)
	return referent, c.live.Get(ctx, key, referent)
}
