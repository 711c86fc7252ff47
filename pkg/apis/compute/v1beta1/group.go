// Package v1beta1 holds the Compute Engine companion kinds, compatible with Config Connector's manifests.
//
// +kubebuilder:object:generate=true
// +groupName=compute.cnrm.cloud.google.com
package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

//go:generate go tool controller-gen object crd:allowDangerousTypes=true paths=. output:crd:dir=../../../../config/companions/crd

// GroupVersion is the API group and version of this package's kinds.
var GroupVersion = schema.GroupVersion{Group: "compute.cnrm.cloud.google.com", Version: "v1beta1"}

// AddToScheme registers this package's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&ComputeAddress{}, &ComputeAddressList{},
		&ComputeSubnetwork{}, &ComputeSubnetworkList{},
		&ComputeResourcePolicy{}, &ComputeResourcePolicyList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
