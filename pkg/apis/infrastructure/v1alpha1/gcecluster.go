package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// GCECluster says where a Cluster's VMs live. It creates and deletes nothing in the cloud.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=gceclusters,categories=cluster-api,shortName=gcec
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.labels['cluster\.x-k8s\.io/cluster-name']`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Region",type=string,JSONPath=`.spec.region`
// +kubebuilder:printcolumn:name="Endpoint",type=string,JSONPath=`.spec.controlPlaneEndpoint.host`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type GCECluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The rules are here and not on the type, because a ClusterClass fills these fields in after
	// copying its template.

	// +required
	// +kubebuilder:validation:XValidation:rule="has(self.region)",message="a GCECluster needs a region, such as us-central1",fieldPath=".region"
	// +kubebuilder:validation:XValidation:rule="!has(self.region) || !has(oldSelf.region) || self.region == oldSelf.region",message="region is immutable; make a new cluster",fieldPath=".region"
	// +kubebuilder:validation:XValidation:rule="!has(oldSelf.projectID) || has(self.projectID) && self.projectID == oldSelf.projectID",message="projectID is immutable once set; make a new cluster",fieldPath=".projectID"
	// +kubebuilder:validation:XValidation:rule="!has(self.zones) || !has(self.region) || self.zones.all(z, z.startsWith(self.region + '-'))",message="every zone must be in the region",fieldPath=".zones"
	Spec GCEClusterSpec `json:"spec"`
	// +optional
	Status GCEClusterStatus `json:"status,omitempty,omitzero"`
}

// GCEClusterSpec holds what a cluster's machines share.
type GCEClusterSpec struct {
	// projectID is the project of the cluster's VMs. Default: the credentials' project.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^([a-z0-9][-.a-z0-9]*:)?[a-z0-9][-a-z0-9]*$`
	ProjectID string `json:"projectID,omitempty"`

	// region is the region of the cluster's zones and load balancer. A GCECluster must have one.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z]([-a-z0-9]*[a-z0-9])?$`
	Region string `json:"region,omitempty"`

	// zones limits the failure domains. Default: every zone of the region but its AI zones.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=63
	Zones []string `json:"zones,omitempty"`

	// network fills in what a machine's first interface leaves unset.
	// +optional
	Network NetworkReference `json:"network,omitempty,omitzero"`

	// credentialsSecret names a Secret of this namespace with the key service_account.json.
	// Default: the controller's own credentials.
	// +optional
	CredentialsSecret *LocalReference `json:"credentialsSecret,omitempty"`

	// controlPlaneEndpoint is where the cluster's API server is reached. If it has no host, the
	// controller fills it in from controlPlaneAddress, with port 6443 unless a port is given.
	// +optional
	ControlPlaneEndpoint clusterv1.APIEndpoint `json:"controlPlaneEndpoint,omitempty,omitzero"`

	// controlPlaneAddress names the ComputeAddress, in this namespace, of the API server's load balancer.
	// +optional
	ControlPlaneAddress *LocalReference `json:"controlPlaneAddress,omitempty"`

	// controlPlaneLoadBalancer names what control-plane machines join.
	// +optional
	ControlPlaneLoadBalancer LoadBalancer `json:"controlPlaneLoadBalancer,omitempty,omitzero"`
}

// LoadBalancer names the back ends of existing load balancers in the cluster's project and region.
type LoadBalancer struct {
	// targetPools are joined by each control-plane VM.
	// +optional
	// +listType=set
	// +kubebuilder:validation:items:Pattern=`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`
	TargetPools []string `json:"targetPools,omitempty"`

	// backendService is a regional backend service. Each control-plane VM joins an instance group
	// of its zone, which is created if missing and added to this service.
	// +optional
	// +kubebuilder:validation:Pattern=`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`
	BackendService string `json:"backendService,omitempty"`
}

// GCEClusterStatus is what Cluster API reads back.
type GCEClusterStatus struct {
	// conditions are Ready and Paused.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// initialization tells Cluster API that machines can be created.
	// +optional
	Initialization Initialization `json:"initialization,omitempty,omitzero"`

	// failureDomains are the zones that machines may use.
	// +optional
	// +listType=map
	// +listMapKey=name
	FailureDomains []clusterv1.FailureDomain `json:"failureDomains,omitempty"`
}

// GCEClusterList is a list of GCEClusters.
// +kubebuilder:object:root=true
type GCEClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GCECluster `json:"items"`
}
