// Package v1beta1 holds the GKE Hub companion kind, compatible with Config Connector's manifests.
//
// +kubebuilder:object:generate=true
// +groupName=gkehub.cnrm.cloud.google.com
package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

//go:generate go tool controller-gen object crd paths=. output:crd:dir=../../../../config/companions/crd

// GroupVersion is the API group and version of this package's kinds.
var GroupVersion = schema.GroupVersion{Group: "gkehub.cnrm.cloud.google.com", Version: "v1beta1"}

// AddToScheme registers this package's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&GKEHubFeatureMembership{}, &GKEHubFeatureMembershipList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
