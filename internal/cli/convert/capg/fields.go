package capg

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// This file lists the fields of CAPG's v1beta1 that the conversion knows. Any other is reported as left out.

type object[Spec any] struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            Spec              `json:"spec"`
	// Status is only ever a GCPCluster's. The decoder is silent about unknown fields here.
	Status struct {
		FailureDomains map[string]json.RawMessage `json:"failureDomains"`
		Network        struct {
			SelfLink string            `json:"selfLink"`
			Router   string            `json:"router"`
			Groups   map[string]string `json:"apiServerInstanceGroups"`
		} `json:"network"`
	} `json:"status"`
}

// DeepCopyObject implements runtime.Object, which the decoder needs.
func (o *object[Spec]) DeepCopyObject() runtime.Object {
	var clone object[Spec]
	text, _ := json.Marshal(o) // Plain data always survives this.
	_ = json.Unmarshal(text, &clone)
	return &clone
}

type clusterFields struct {
	Project             string                       `json:"project"`
	Region              string                       `json:"region"`
	Endpoint            clusterv1.APIEndpoint        `json:"controlPlaneEndpoint"`
	Zones               []string                     `json:"failureDomains"`
	Labels              map[string]string            `json:"additionalLabels"`
	ResourceManagerTags []infrav1.ResourceManagerTag `json:"resourceManagerTags"`
	ServiceEndpoints    map[string]string            `json:"serviceEndpoints"`
	Credentials         struct {
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	} `json:"credentialsRef"`
	Network struct {
		Name        string         `json:"name"`
		HostProject string         `json:"hostProject"`
		Auto        *bool          `json:"autoCreateSubnetworks"`
		MTU         int32          `json:"mtu"`
		NATPorts    int32          `json:"minPortsPerVm"`
		BackendPort int32          `json:"loadBalancerBackendPort"`
		Subnets     []subnetFields `json:"subnets"`
		Firewall    struct {
			Management string       `json:"defaultRulesManagement"`
			Rules      []ruleFields `json:"firewallRules"`
		} `json:"firewall"`
	} `json:"network"`
	Balancer struct {
		Type      string `json:"loadBalancerType"`
		GroupWord string `json:"apiServerInstanceGroupTagOverride"`
		Internal  struct {
			Name   string `json:"name"`
			IP     string `json:"ipAddress"`
			Subnet string `json:"subnet"`
			Access string `json:"internalAccess"`
		} `json:"internalLoadBalancer"`
	} `json:"loadBalancer"`
}

type subnetFields struct {
	Name         string            `json:"name"`
	Region       string            `json:"region"`
	Range        string            `json:"cidrBlock"`
	Secondary    map[string]string `json:"secondaryCidrBlocks"`
	Purpose      string            `json:"purpose"`
	GoogleAccess bool              `json:"privateGoogleAccess"`
	FlowLogs     bool              `json:"enableFlowLogs"`
	StackType    string            `json:"stackType"`
	Description  string            `json:"description"`
}

type ruleFields struct {
	Name              string          `json:"name"`
	Direction         string          `json:"direction"`
	Priority          int32           `json:"priority"`
	Allowed           []trafficFields `json:"allowed"`
	Denied            []trafficFields `json:"denied"`
	SourceRanges      []string        `json:"sourceRanges"`
	SourceTags        []string        `json:"sourceTags"`
	DestinationRanges []string        `json:"destinationRanges"`
	TargetTags        []string        `json:"targetTags"`
	Description       string          `json:"description"`
}

type trafficFields struct {
	Protocol string   `json:"IPProtocol"`
	Ports    []string `json:"ports"`
}

type templateFields struct {
	Template struct {
		Metadata clusterv1.ObjectMeta `json:"metadata"`
		Spec     machineFields        `json:"spec"`
	} `json:"template"`
}

type machineFields struct {
	ProviderID  string `json:"providerID"`
	MachineType string `json:"instanceType"`

	Image       string       `json:"image"`
	ImageFamily string       `json:"imageFamily"`
	BootSize    int64        `json:"rootDeviceSize"`
	BootType    string       `json:"rootDeviceType"`
	BootKey     *keyFields   `json:"rootDiskEncryptionKey"`
	Disks       []diskFields `json:"additionalDisks"`

	Subnet       string                 `json:"subnet"`
	PublicIP     bool                   `json:"publicIP"`
	IPForwarding string                 `json:"ipForwarding"`
	AliasRanges  []infrav1.AliasIPRange `json:"aliasIPRanges"`
	Tags         []string               `json:"additionalNetworkTags"`

	Labels              map[string]string            `json:"additionalLabels"`
	Metadata            []infrav1.MetadataItem       `json:"additionalMetadata"`
	ResourceManagerTags []infrav1.ResourceManagerTag `json:"resourceManagerTags"`
	Account             *infrav1.ServiceAccount      `json:"serviceAccounts"`

	GPUs                []infrav1.GPU                  `json:"guestAccelerators"`
	Preemptible         bool                           `json:"preemptible"`
	ProvisioningModel   string                         `json:"provisioningModel"`
	OnHostMaintenance   string                         `json:"onHostMaintenance"`
	ConfidentialCompute string                         `json:"confidentialCompute"`
	Shielded            infrav1.ShieldedInstanceConfig `json:"shieldedInstanceConfig"`
}

type diskFields struct {
	Type string     `json:"deviceType"`
	Size int64      `json:"size"`
	Key  *keyFields `json:"encryptionKey"`
}

type keyFields struct {
	Type    string `json:"keyType"`
	Account string `json:"kmsKeyServiceAccount"`
	Managed struct {
		Path string `json:"kmsKeyName"`
	} `json:"managedKey"`
	// Supplied is a secret, and is never looked into.
	Supplied json.RawMessage `json:"suppliedKey"`
}
