// Package v1alpha1 holds the kinds through which Cluster API (contract v1beta2) asks for Compute Engine VMs.
//
// +kubebuilder:object:generate=true
// +groupName=infrastructure.gce-actuator.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

//go:generate go tool controller-gen object crd paths=. output:crd:dir=../../../../config/clusterapi/crd

// GroupVersion differs in group from cluster-api-provider-gcp's, so that the two install side by side.
var GroupVersion = schema.GroupVersion{Group: "infrastructure.gce-actuator.dev", Version: "v1alpha1"}

// AddToScheme registers the four kinds and their lists.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&GCECluster{}, &GCEClusterList{},
		&GCEClusterTemplate{}, &GCEClusterTemplateList{},
		&GCEMachine{}, &GCEMachineList{},
		&GCEMachineTemplate{}, &GCEMachineTemplateList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
