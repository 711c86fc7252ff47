package v1alpha1

import "strings"

// InstanceSpec describes a VM, for both machine APIs. A field that OpenShift's provider spec also has keeps its JSON
// name and its meaning. Package drift explains the tags edit, hash and since.
type InstanceSpec struct {
	// projectID is the project that holds the VM. Default: the GCECluster's.
	// +optional
	ProjectID string `json:"projectID,omitempty" edit:"replace"`

	// region is the VM's region. Default: the region of its zone.
	// +optional
	Region string `json:"region,omitempty" edit:"replace"`

	// zone places the VM when its Machine names no failure domain. With neither, one of the
	// GCECluster's failure domains is chosen, once.
	// +optional
	Zone string `json:"zone,omitempty" edit:"replace"`

	// credentialsSecret names a Secret of this namespace with the key service_account.json.
	// Default: the GCECluster's.
	// +optional
	CredentialsSecret *LocalReference `json:"credentialsSecret,omitempty" edit:"none"`

	// machineType is a predefined or custom machine type, such as n2-standard-4.
	// +required
	// +kubebuilder:validation:MinLength=1
	MachineType string `json:"machineType" edit:"replace"`

	// disks are created with the VM. One of them is the boot disk.
	// +optional
	// +listType=atomic
	Disks []Disk `json:"disks,omitempty" edit:"replace"`

	// networkInterfaces are the VM's NICs. Default: one, on the GCECluster's network.
	// +optional
	// +listType=atomic
	NetworkInterfaces []NetworkInterface `json:"networkInterfaces,omitempty" edit:"replace"`

	// serviceAccounts holds the identity that the VM runs as. Compute Engine allows one.
	// +optional
	// +listType=atomic
	ServiceAccounts []ServiceAccount `json:"serviceAccounts,omitempty" edit:"replace"`

	// canIPForward lets the VM send and receive packets for other addresses than its own.
	// +optional
	CanIPForward bool `json:"canIPForward,omitempty" edit:"replace"`

	// deletionProtection keeps the VM, and so its Machine, until it is set to false. Edits apply in place.
	// +optional
	DeletionProtection bool `json:"deletionProtection,omitempty" edit:"inPlace"`

	// labels are put on the VM. Edits apply in place.
	// +optional
	Labels map[string]string `json:"labels,omitempty" edit:"inPlace"`

	// gcpMetadata is the VM's metadata, beside the bootstrap data: at most 256 entries. Edits apply in place.
	// +optional
	// +listType=atomic
	Metadata []MetadataItem `json:"gcpMetadata,omitempty" edit:"inPlace"`

	// tags are network tags, which firewall rules and routes select. Edits apply in place.
	// +optional
	// +listType=atomic
	Tags []string `json:"tags,omitempty" edit:"inPlace"`

	// targetPools are existing pools of the VM's region that it joins: at most 64. Edits apply in place.
	// +optional
	// +listType=atomic
	TargetPools []string `json:"targetPools,omitempty" edit:"inPlace"`

	// gpus are attached to the VM. Leave it out for machine types with built-in GPUs.
	// +optional
	// +listType=atomic
	GPUs []GPU `json:"gpus,omitempty" edit:"replace"`

	// preemptible asks for a VM that Google may stop at any time, and stops within a day.
	// +optional
	Preemptible bool `json:"preemptible,omitempty" edit:"replace"`

	// provisioningModel Spot asks for a VM that Google may stop at any time.
	// +optional
	// +kubebuilder:validation:Enum=Spot
	ProvisioningModel string `json:"provisioningModel,omitempty" edit:"replace"`

	// onHostMaintenance says whether the VM is moved or stopped when its host is serviced.
	// +optional
	// +kubebuilder:validation:Enum=Migrate;Terminate
	OnHostMaintenance string `json:"onHostMaintenance,omitempty" edit:"replace"`

	// restartPolicy says whether Google starts the VM again after a crash or maintenance.
	// +optional
	// +kubebuilder:validation:Enum=Always;Never
	RestartPolicy string `json:"restartPolicy,omitempty" edit:"replace"`

	// shieldedInstanceConfig sets the Shielded VM options.
	// +optional
	ShieldedInstanceConfig ShieldedInstanceConfig `json:"shieldedInstanceConfig,omitempty,omitzero" edit:"replace"`

	// confidentialCompute encrypts the VM's memory. Enabled means AMDEncryptedVirtualization.
	// +optional
	// +kubebuilder:validation:Enum=Enabled;Disabled;AMDEncryptedVirtualization;AMDEncryptedVirtualizationNestedPaging;IntelTrustedDomainExtensions
	ConfidentialCompute string `json:"confidentialCompute,omitempty" edit:"replace"`

	// resourceManagerTags are bound to the VM and its disks.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=50
	ResourceManagerTags []ResourceManagerTag `json:"resourceManagerTags,omitempty" edit:"replace"`

	// internalAddress gives the first NIC a reserved internal IP.
	// +optional
	InternalAddress *AddressSource `json:"internalAddress,omitempty" edit:"replace" hash:"internal-address"`

	// externalAddress gives the first NIC a reserved external IP.
	// +optional
	ExternalAddress *AddressSource `json:"externalAddress,omitempty" edit:"replace" hash:"external-address"`

	// resourcePolicies names ComputeResourcePolicies of this namespace, for the VM and its disks.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	ResourcePolicies []string `json:"resourcePolicies,omitempty" edit:"replace" hash:"resource-policies"`

	// fallback lists what to try, in order, when the zone has no capacity or the project no quota.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Fallback []Fallback `json:"fallback,omitempty" edit:"none" hash:"-"`

	// onStockout says what happens when no fallback is left. Default: Wait.
	// +optional
	// +kubebuilder:validation:Enum=Fail;Wait
	OnStockout string `json:"onStockout,omitempty" edit:"none" hash:"-"`

	// reservation is any, none, or the name of the reservation to use.
	// +optional
	Reservation string `json:"reservation,omitempty" edit:"replace"`

	// paused keeps observing the VM, but writes nothing to the cloud.
	// +optional
	Paused bool `json:"paused,omitempty" edit:"inPlace" hash:"-"`
}

// Values of the enumerated fields of InstanceSpec.
const (
	Spot, Standard              = "Spot", "Standard"
	Migrate, Terminate          = "Migrate", "Terminate"
	RestartAlways, RestartNever = "Always", "Never"
	Enabled, Disabled           = "Enabled", "Disabled"
	StockoutFail, StockoutWait  = "Fail", "Wait"

	ConfidentialSEV    = "AMDEncryptedVirtualization"
	ConfidentialSEVSNP = "AMDEncryptedVirtualizationNestedPaging"
	ConfidentialTDX    = "IntelTrustedDomainExtensions"
)

// AddressSource chooses a ComputeAddress of the same namespace.
// +kubebuilder:validation:XValidation:rule="has(self.name) != has(self.pool)",message="set exactly one of name and pool"
type AddressSource struct {
	// name is one ComputeAddress.
	// +optional
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	Name string `json:"name,omitempty"`

	// pool is a label selector, such as role=egress. A free ComputeAddress that matches it is claimed.
	// +optional
	// +kubebuilder:validation:MinLength=1
	Pool string `json:"pool,omitempty"`
}

// String spells the source as a Machine's annotation does.
func (a AddressSource) String() string {
	if a.Pool != "" {
		return "pool:" + a.Pool
	}
	return a.Name
}

// Fallback is an alternative to the spec, in the same zone.
// +kubebuilder:validation:XValidation:rule="has(self.machineType) || has(self.provisioningModel)",message="set machineType, provisioningModel or both"
type Fallback struct {
	// machineType replaces the spec's.
	// +optional
	// +kubebuilder:validation:Pattern=`^[a-z][-a-z0-9]*$`
	MachineType string `json:"machineType,omitempty"`

	// provisioningModel Standard gives up Spot or preemptible.
	// +optional
	// +kubebuilder:validation:Enum=Standard
	ProvisioningModel string `json:"provisioningModel,omitempty"`
}

// String spells the fallback as a Machine's annotation does. Records hold it in this form.
func (f Fallback) String() string {
	var parts []string
	if f.MachineType != "" {
		parts = append(parts, "machineType="+f.MachineType)
	}
	if f.ProvisioningModel != "" {
		parts = append(parts, "provisioningModel="+f.ProvisioningModel)
	}
	return strings.Join(parts, "+")
}

// LocalReference names an object of the same namespace.
type LocalReference struct {
	// name is the object's name.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// Disk is a disk that is created with the VM.
type Disk struct {
	// boot marks the disk that the VM starts from.
	// +optional
	Boot bool `json:"boot,omitempty"`

	// autoDelete deletes the disk with the VM. Without it the disk stays, and is billed.
	// +optional
	AutoDelete bool `json:"autoDelete,omitempty"`

	// sizeGb is the size in GiB. Default: the image's.
	// +optional
	// +kubebuilder:validation:Minimum=0
	SizeGB int64 `json:"sizeGb,omitempty"`

	// type is a disk type, such as pd-balanced.
	// +optional
	Type string `json:"type,omitempty"`

	// image is the name, path or URL of an image, or the path of an image family.
	// +optional
	Image string `json:"image,omitempty"`

	// labels are put on the disk.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// encryptionKey encrypts the disk with a key of yours in Cloud KMS.
	// +optional
	EncryptionKey *EncryptionKey `json:"encryptionKey,omitempty"`
}

// EncryptionKey is a customer-managed key and who uses it.
type EncryptionKey struct {
	// kmsKey locates the key.
	// +optional
	KMSKey *KMSKey `json:"kmsKey,omitempty"`

	// kmsKeyServiceAccount uses the key. Default: the Compute Engine service agent.
	// +optional
	KMSKeyServiceAccount string `json:"kmsKeyServiceAccount,omitempty"`
}

// KMSKey locates a key in Cloud KMS.
type KMSKey struct {
	// name is the key's name.
	// +required
	Name string `json:"name"`

	// keyRing holds the key.
	// +required
	KeyRing string `json:"keyRing"`

	// location holds the key ring.
	// +required
	Location string `json:"location"`

	// projectID holds the key ring. Default: the VM's project.
	// +optional
	ProjectID string `json:"projectID,omitempty"`
}

// NetworkReference locates an existing VPC network and subnetwork.
type NetworkReference struct {
	// network is the VPC network's name.
	// +optional
	Network string `json:"network,omitempty"`

	// subnetwork is the name of a subnetwork, or of a ComputeSubnetwork in this namespace.
	// +optional
	Subnetwork string `json:"subnetwork,omitempty"`

	// projectID is the Shared VPC host project. Default: the VM's project.
	// +optional
	ProjectID string `json:"projectID,omitempty"`
}

// NetworkInterface is a NIC. The first one is on the GCECluster's network unless it names a network or subnetwork.
type NetworkInterface struct {
	NetworkReference `json:",inline"`

	// publicIP gives the NIC an ephemeral external address.
	// +optional
	PublicIP bool `json:"publicIP,omitempty"`
}

// ServiceAccount is the identity of a VM.
type ServiceAccount struct {
	// email is the service account's address.
	// +required
	Email string `json:"email"`

	// scopes are the OAuth scopes of the VM's tokens, as URLs or gcloud's short names.
	// +optional
	// +listType=atomic
	Scopes []string `json:"scopes,omitempty"`
}

// MetadataItem is one entry of a VM's metadata.
type MetadataItem struct {
	// key is the entry's name.
	// +required
	Key string `json:"key"`

	// value is the entry's text.
	// +optional
	Value *string `json:"value,omitempty"`
}

// GPU asks for accelerators of one type.
type GPU struct {
	// type is an accelerator type, such as nvidia-tesla-t4.
	// +required
	Type string `json:"type"`

	// count is the number of cards.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Count int32 `json:"count,omitempty"`
}

// Switch turns an option on or off.
// +kubebuilder:validation:Enum=Enabled;Disabled
type Switch string

// ShieldedInstanceConfig sets the Shielded VM options.
type ShieldedInstanceConfig struct {
	// secureBoot runs only signed boot software. Default: Disabled.
	// +optional
	SecureBoot Switch `json:"secureBoot,omitempty"`

	// virtualizedTrustedPlatformModule gives the VM a vTPM. Default: Enabled, if the image supports UEFI.
	// +optional
	VirtualizedTrustedPlatformModule Switch `json:"virtualizedTrustedPlatformModule,omitempty"`

	// integrityMonitoring compares each boot with a baseline. Default: Enabled, if the image supports UEFI.
	// +optional
	IntegrityMonitoring Switch `json:"integrityMonitoring,omitempty"`
}

// ResourceManagerTag is an existing tag value.
type ResourceManagerTag struct {
	// parentID is the organisation number or project id that defines the tag.
	// +required
	ParentID string `json:"parentID"`

	// key is the tag key's short name.
	// +required
	Key string `json:"key"`

	// value is the tag value's short name.
	// +required
	Value string `json:"value"`
}
