package translate

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	compute "google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

func translateDisks(in Input) []*compute.AttachedDisk {
	var disks []*compute.AttachedDisk
	for i, disk := range in.Spec.Disks {
		if disk != nil {
			disks = append(disks, translateDisk(in, i, disk))
		}
	}
	return disks
}

func translateDisk(in Input, index int, disk *machinev1.GCPDisk) *compute.AttachedDisk {
	params := &compute.AttachedDiskInitializeParams{DiskSizeGb: disk.SizeGB}
	if disk.Type != "" {
		params.DiskType = zonalPath(in.Spec, "diskTypes", disk.Type)
	}
	if disk.Type == "local-ssd" {
		// Part of the VM, and no resource with a name or labels of its own.
		return &compute.AttachedDisk{Type: "SCRATCH", AutoDelete: true, InitializeParams: params}
	}

	params.DiskName = tokenDiskName(in, index, disk.Boot)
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
		InitializeParams:  params,
		DiskEncryptionKey: translateDiskKey(in.Project, disk.EncryptionKey),
		// Whether data survives is not left to a default.
		ForceSendFields: []string{"AutoDelete"},
	}
}

// tokenDiskName is unique to one Machine's life. Google attaches an existing
// disk of the requested name instead of making one, and the default name is the
// VM's, so a disk kept from an earlier VM of that name would come back.
func tokenDiskName(in Input, index int, boot bool) string {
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

func translateDiskKey(project string, reference *machinev1.GCPEncryptionKeyReference) *compute.CustomerEncryptionKey {
	if reference == nil || reference.KMSKey == nil {
		return nil
	}
	key := reference.KMSKey
	return &compute.CustomerEncryptionKey{
		KmsKeyName:           "projects/" + cmp.Or(key.ProjectID, project) + "/locations/" + key.Location + "/keyRings/" + key.KeyRing + "/cryptoKeys/" + key.Name,
		KmsKeyServiceAccount: reference.KMSKeyServiceAccount,
	}
}

// BootImage says where in the catalogue to find Input.BootImage.
func BootImage(in Input) (project, name string, family, ok bool) {
	for _, disk := range in.Spec.Disks {
		if disk != nil && disk.Boot {
			image, ok := gcpprovider.ParseImage(disk.Image)
			return cmp.Or(image.Project, in.Project), image.Name, image.Family, ok
		}
	}
	return "", "", false, false
}
