// Package v1beta1 holds the Compute Engine companion kinds, compatible with Config Connector's manifests.
//
// +kubebuilder:object:generate=true
// +groupName=compute.cnrm.cloud.google.com
package v1beta1

//go:generate go tool controller-gen object crd:allowDangerousTypes=true paths=. output:crd:dir=../../../../config/companions/crd
