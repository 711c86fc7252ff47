// Package v1beta1 holds the GKE Hub companion kind, compatible with Config Connector's manifests.
//
// +kubebuilder:object:generate=true
// +groupName=gkehub.cnrm.cloud.google.com
package v1beta1

//go:generate go tool controller-gen object crd paths=. output:crd:dir=../../../../config/companions/crd
