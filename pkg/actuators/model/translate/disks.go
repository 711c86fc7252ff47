package translate

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	compute "google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

func translateDisk(in Input, index int, disk infrav1.Disk) *compute.AttachedDisk {
	params := &compute.AttachedDiskInitializeParams{
		DiskSizeGb: disk.SizeGB, ProvisionedIops: disk.ProvisionedIOPS, ProvisionedThroughput: disk.ProvisionedThroughput,
		StoragePool: disk.StoragePool,
	}
	if names.Valid(disk.StoragePool) {
		params.StoragePool = "projects/" + in.Project + "/" + zonalPath(in.Spec, "storagePools", disk.StoragePool)
	}
	if disk.Type != "" {
		params.DiskType = zonalPath(in.Spec, "diskTypes", disk.Type)
	}
	if disk.Type == gcpprovider.LocalSSD {
		// A local SSD is part of the VM, and has no name or labels of its own.
		return &compute.AttachedDisk{Type: "SCRATCH", AutoDelete: true, Interface: disk.Interface, InitializeParams: params}
	}

	params.DiskName = diskName(in, index, disk.Boot)
	params.Labels = layeredLabels(in, disk.Labels)
	if !disk.AutoDelete {
		params.Labels[records.KeepLabel] = "true"
	}
	params.ResourceManagerTags = resourceManagerTags(in)
	params.ResourcePolicies = slices.Clone(in.References.DiskPolicies)
	if image, ok := gcpprovider.ParseImage(disk.Image); ok {
		if image.Family {
			image.Name = "family/" + image.Name
		}
		params.SourceImage = "projects/" + cmp.Or(image.Project, in.Project) + "/global/images/" + image.Name
	}
	return &compute.AttachedDisk{
		Boot:              disk.Boot,
		AutoDelete:        disk.AutoDelete,
		Interface:         disk.Interface,
		InitializeParams:  params,
		DiskEncryptionKey: translateDiskKey(in.Project, disk.EncryptionKey),
		// False is sent too, so that Google's default never decides whether data survives.
		ForceSendFields: []string{"AutoDelete"},
	}
}

// diskName includes the token, because Google attaches an existing disk of the requested name instead of making one.
// With the default name, which is the VM's, a disk kept from an earlier VM of that name would be reused.
func diskName(in Input, index int, boot bool) string {
	const maxName = 63
	var suffix string
	if in.Token != "" {
		suffix = "-" + in.Token
	}
	if !boot {
		suffix += "-" + strconv.Itoa(index)
	}
	return strings.TrimRight(in.Name[:min(len(in.Name), maxName-len(suffix))], "-") + suffix
}

func translateDiskKey(project string, reference *infrav1.EncryptionKey) *compute.CustomerEncryptionKey {
	if reference == nil || reference.KMSKey == nil {
		return nil
	}
	key := reference.KMSKey
	ring := "projects/" + cmp.Or(key.ProjectID, project) + "/locations/" + key.Location + "/keyRings/" + key.KeyRing
	return &compute.CustomerEncryptionKey{
		KmsKeyName:           ring + "/cryptoKeys/" + key.Name,
		KmsKeyServiceAccount: reference.KMSKeyServiceAccount,
	}
}

// BootImage says where in the catalogue to find Input.BootImage.
func BootImage(in Input) (project, name string, family, ok bool) {
	image, ok := gcpprovider.ParseImage(gcpprovider.BootDisk(in.Spec).Image)
	return cmp.Or(image.Project, in.Project), image.Name, image.Family, ok
}
