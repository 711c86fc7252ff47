package v1alpha1

// Disk is a disk that is created with the VM.
type Disk struct {
	// boot marks the disk that the VM starts from.
	// +optional
	Boot bool `json:"boot,omitempty"`

	// autoDelete deletes the disk with the VM. Without it the disk stays, and is billed.
	// +optional
	AutoDelete bool `json:"autoDelete,omitempty"`

	// sizeGb is the size in GiB. Default: the image's. Raising it grows the disk in place.
	// +optional
	// +kubebuilder:validation:Minimum=0
	SizeGB int64 `json:"sizeGb,omitempty" edit:"inPlace"`

	// type is a disk type, such as pd-balanced.
	// +optional
	Type string `json:"type,omitempty"`

	// provisionedIops is the IOPS of a Hyperdisk or a pd-extreme. A Hyperdisk is retuned in place.
	// +optional
	// +kubebuilder:validation:Minimum=0
	ProvisionedIOPS int64 `json:"provisionedIops,omitempty" edit:"inPlace"`

	// provisionedThroughput is a Hyperdisk's throughput in MiB/s. It is retuned in place.
	// +optional
	// +kubebuilder:validation:Minimum=0
	ProvisionedThroughput int64 `json:"provisionedThroughput,omitempty" edit:"inPlace"`

	// storagePool holds the disk: a name in the VM's project and zone, or projects/PROJECT/zones/ZONE/storagePools/NAME.
	// +optional
	StoragePool string `json:"storagePool,omitempty" needs:"compute.storagePools.use"`

	// interface is how the disk is attached. Default: Google's for the machine type.
	// +optional
	// +kubebuilder:validation:Enum=NVME;SCSI
	Interface string `json:"interface,omitempty"`

	// image is the name, path or URL of an image, or the path of an image family.
	// +optional
	Image string `json:"image,omitempty"`

	// labels are put on the disk. Edits apply in place.
	// +optional
	Labels map[string]string `json:"labels,omitempty" edit:"inPlace"`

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
