package gcpprovider

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// Google's limits.
const (
	maxLabels        = 64
	maxNetworkTags   = 64
	maxResourceTags  = 50
	maxMetadataValue = 256 << 10
	maxMetadataTotal = 512 << 10
	maxDisks         = 128
	minDiskGB        = 10
	maxDiskGB        = 65536
)

// addedLabels counts the owner label and the cluster label.
const addedLabels = 2

var apiVersions = []string{"machine.openshift.io/v1beta1", "gcpprovider.openshift.io/v1beta1", "gcpproviderconfig.openshift.io/v1beta1"}

// Validate returns every fault of a spec that shows without asking Google.
func Validate(spec *Spec) Findings {
	var fs Findings
	fs.checkTypeMeta(spec)
	fs.checkLocation(spec)
	fs.requireName("machineType", spec.MachineType)
	if spec.CredentialsSecret != nil {
		fs.requireObjectName("credentialsSecret.name", "Secret", spec.CredentialsSecret.Name)
	}
	if spec.UserDataSecret != nil {
		fs.requireObjectName("userDataSecret.name", "Secret", spec.UserDataSecret.Name)
	}
	fs.checkDisks(spec)
	fs.checkNetworking(spec)
	fs.checkServiceAccounts(spec.ServiceAccounts)
	fs.checkLabels("labels", spec.Labels, addedLabels)
	fs.checkMetadata(spec.Metadata)
	fs.checkResourceTags(spec.ResourceManagerTags)
	fs.checkGPUs(spec)
	fs.checkScheduling(spec)
	fs.checkShielding(spec)
	return fs
}

func (fs *Findings) checkTypeMeta(spec *Spec) {
	if spec.APIVersion != "" && !slices.Contains(apiVersions, spec.APIVersion) {
		fs.warnf("apiVersion", "%s is read as %s", quote(spec.APIVersion), apiVersions[0])
	}
	if spec.Kind != "" && spec.Kind != "GCPMachineProviderSpec" {
		fs.warnf("kind", "%s is read as GCPMachineProviderSpec", quote(spec.Kind))
	}
}

func (fs *Findings) checkLocation(spec *Spec) {
	fs.checkProject("projectID", spec.ProjectID)
	regionValid := fs.checkName("region", spec.Region)
	if !fs.requireName("zone", spec.Zone) {
		return
	}
	switch region := regionOf(spec.Zone); {
	case spec.Zone == spec.Region || !names.Valid(region):
		fs.errorf("zone", "%s is not a zone: give a region and a letter, like us-central1-a", quote(spec.Zone))
	case regionValid && spec.Region != "" && spec.Region != region:
		fs.errorf("zone", "%s is not in region %s: choose a zone of that region, or set region to %s", quote(spec.Zone), quote(spec.Region), region)
	}
}

func (fs *Findings) checkDisks(spec *Spec) {
	if len(spec.Disks) > maxDisks {
		fs.errorf("disks", "has %d disks; Google allows at most %d", len(spec.Disks), maxDisks)
	}
	bootDisks := 0
	for i, disk := range spec.Disks {
		if disk == nil {
			continue
		}
		path := indexPath("disks", i)
		if disk.Boot {
			if bootDisks++; bootDisks > 1 {
				fs.errorf(path+".boot", "only one disk can be the boot disk")
			} else if i > 0 {
				fs.warnf(path+".boot", "Google expects the boot disk to be the first in the list")
			}
		}
		fs.checkDisk(path, disk, seriesOf(spec.MachineType))
	}
	if bootDisks == 0 {
		fs.errorf("disks", "needs one disk with boot: true and an image")
	}
}

func (fs *Findings) checkDisk(path string, disk *machinev1.GCPDisk, series string) {
	if _, ok := ParseImage(disk.Image); disk.Image != "" && !ok {
		fs.errorf(path+".image", "%s is not an image: use NAME, projects/PROJECT/global/images/NAME or projects/PROJECT/global/images/family/NAME", quote(disk.Image))
	} else if disk.Image == "" && disk.Boot {
		fs.errorf(path+".image", "is required for the boot disk")
	}
	switch {
	case disk.SizeGB < 0 || disk.SizeGB > maxDiskGB:
		fs.errorf(path+".sizeGb", "%d is out of range: use at most %d, or leave it out for the image's size", disk.SizeGB, maxDiskGB)
	case disk.SizeGB > 0 && disk.SizeGB < minDiskGB:
		fs.warnf(path+".sizeGb", "%d is less than the %d GB that most disk types need", disk.SizeGB, minDiskGB)
	}
	if fs.checkName(path+".type", disk.Type) && !seriesTakesDisk(series, disk.Type) {
		fs.warnf(path+".type", "%s machines are not known to take %s disks, so Google may refuse the VM", series, disk.Type)
	}
	if disk.Type == "local-ssd" {
		fs.checkLocalSSD(path, disk)
	}
	added := addedLabels
	if !disk.AutoDelete {
		added++
	}
	fs.checkLabels(path+".labels", disk.Labels, added)
	if disk.EncryptionKey != nil {
		fs.checkEncryptionKey(path+".encryptionKey", disk.EncryptionKey)
	}
}

func (fs *Findings) checkLocalSSD(path string, disk *machinev1.GCPDisk) {
	if disk.Boot || disk.Image != "" || disk.EncryptionKey != nil || len(disk.Labels) > 0 {
		fs.errorf(path+".type", "a local-ssd is blank scratch space: it cannot boot, or have an image, labels or an encryption key")
	}
	if !disk.AutoDelete {
		fs.warnf(path+".autoDelete", "a local-ssd always goes with its VM; set this to true")
	}
}

func (fs *Findings) checkEncryptionKey(path string, key *machinev1.GCPEncryptionKeyReference) {
	fs.checkEmail(path+".kmsKeyServiceAccount", key.KMSKeyServiceAccount)
	if key.KMSKey == nil {
		if key.KMSKeyServiceAccount != "" {
			fs.warnf(path+".kmsKeyServiceAccount", "has no effect without kmsKey; Google's own key encrypts the disk")
		}
		return
	}
	path += ".kmsKey"
	fs.checkProject(path+".projectID", key.KMSKey.ProjectID)
	fs.requireName(path+".location", key.KMSKey.Location)
	for _, part := range [][2]string{{".keyRing", key.KMSKey.KeyRing}, {".name", key.KMSKey.Name}} {
		if field, name := part[0], part[1]; name == "" {
			fs.errorf(path+field, "is required")
		} else if !kmsName.MatchString(name) {
			fs.errorf(path+field, "%s must be a plain name of at most 63 letters, digits, _ and -", quote(name))
		}
	}
}

func (fs *Findings) checkNetworking(spec *Spec) {
	if len(spec.NetworkInterfaces) == 0 {
		fs.errorf("networkInterfaces", "needs at least one entry, with a network or a subnetwork")
	}
	for i, nic := range spec.NetworkInterfaces {
		if nic == nil {
			continue
		}
		path := indexPath("networkInterfaces", i)
		fs.checkProject(path+".projectID", nic.ProjectID)
		fs.checkName(path+".network", nic.Network)
		fs.checkName(path+".subnetwork", nic.Subnetwork)
	}
	if distinct := len(sortedSet(spec.Tags)); distinct > maxNetworkTags {
		fs.errorf("tags", "has %d tags; Google allows at most %d", distinct, maxNetworkTags)
	}
	for i, tag := range spec.Tags {
		fs.requireName(indexPath("tags", i), tag)
	}
	for i, pool := range spec.TargetPools {
		fs.requireName(indexPath("targetPools", i), pool)
	}
}

func sortedSet(items []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}

func (fs *Findings) checkServiceAccounts(accounts []machinev1.GCPServiceAccount) {
	if len(accounts) > 1 {
		fs.errorf("serviceAccounts", "has %d entries; a VM can have only one service account", len(accounts))
	}
	for i, account := range accounts {
		path := indexPath("serviceAccounts", i)
		if account.Email == "" {
			fs.errorf(path+".email", "is required")
		}
		fs.checkEmail(path+".email", account.Email)
		if slices.Contains(account.Scopes, "") {
			fs.errorf(path+".scopes", "has an empty entry; remove it")
		}
	}
}

func (fs *Findings) checkMetadata(items []*machinev1.GCPMetadata) {
	sizes := map[string]int{}
	for i, item := range items {
		if item == nil {
			continue
		}
		path := indexPath("gcpMetadata", i)
		_, repeated := sizes[item.Key]
		switch {
		case !metadataKey.MatchString(item.Key):
			fs.errorf(path+".key", "%s is not a valid key: use 1 to 128 letters, digits, _ and -", quote(item.Key))
		case repeated && (item.Key == "user-data" || item.Key == "sysprep-specialize-script-ps1"):
			fs.warnf(path+".key", "%s is given more than once; the last value is used", quote(item.Key))
		case repeated:
			fs.errorf(path+".key", "%s is given more than once; keep one", quote(item.Key))
		}
		sizes[item.Key] = len(item.Key)
		if item.Value == nil {
			continue
		}
		sizes[item.Key] += len(*item.Value)
		if len(*item.Value) > maxMetadataValue {
			fs.errorf(path+".value", "is %d bytes long; Google allows at most %d", len(*item.Value), maxMetadataValue)
		}
	}
	total := 0
	for _, size := range sizes {
		total += size
	}
	if total > maxMetadataTotal {
		fs.errorf("gcpMetadata", "holds %d bytes; Google allows at most %d in all", total, maxMetadataTotal)
	}
}

var (
	tagKey   = regexp.MustCompile(`^[[:alnum:]](?:[-\w.]{0,61}[[:alnum:]])?$`)
	tagValue = regexp.MustCompile(`^[[:alnum:]](?:[-\w.@%=+:,*#&(){}\[\] ]{0,61}[[:alnum:]])?$`)
)

func (fs *Findings) checkResourceTags(tags []machinev1.ResourceManagerTag) {
	if len(tags) > maxResourceTags {
		fs.errorf("resourceManagerTags", "has %d tags; Google allows at most %d", len(tags), maxResourceTags)
	}
	seen := map[[2]string]bool{}
	for i, tag := range tags {
		path := indexPath("resourceManagerTags", i)
		if !names.ValidProject(tag.ParentID) || tag.ParentID[0] == '0' {
			fs.errorf(path+".parentID", "%s is neither an organisation's number nor a project id", quote(tag.ParentID))
		}
		identity := [2]string{tag.ParentID, tag.Key}
		if !tagKey.MatchString(tag.Key) {
			fs.errorf(path+".key", "%s is not a tag key: use 1 to 63 letters and digits, with . _ or - inside", quote(tag.Key))
		} else if seen[identity] {
			fs.errorf(path+".key", "%s is given more than once; keep one", quote(tag.Key))
		}
		seen[identity] = true
		if !tagValue.MatchString(tag.Value) {
			fs.errorf(path+".value", "%s is not a tag value: use 1 to 63 letters and digits, with spaces or _-.@%%=+:,*#&(){}[] inside", quote(tag.Value))
		}
	}
}

func (fs *Findings) checkGPUs(spec *Spec) {
	if len(spec.GPUs) > 1 {
		fs.errorf("gpus", "has %d entries; a VM takes one type of GPU, so use one entry and its count", len(spec.GPUs))
	}
	for i, gpu := range spec.GPUs {
		path := indexPath("gpus", i)
		if fs.requireName(path+".type", gpu.Type) && !slices.Contains(attachableGPUs, gpu.Type) {
			fs.warnf(path+".type", "%s is not known to be attachable, so Google may refuse the VM; the nearest known type is %s", quote(gpu.Type), nearest(gpu.Type, attachableGPUs))
		}
		if gpu.Count < 0 {
			fs.errorf(path+".count", "%d is negative: use 1 or more", gpu.Count)
		} else if gpu.Count == 0 {
			fs.warnf(path+".count", "is 0 or unset, so one GPU is attached; for none, remove gpus")
		}
	}
	switch {
	case len(spec.GPUs) == 0 || !names.Valid(spec.MachineType):
	case GuessBuiltInGPUs(spec.MachineType):
		fs.warnf("gpus", "%s comes with its own GPUs, so Google may refuse the VM; remove gpus", spec.MachineType)
	case seriesOf(spec.MachineType) != "n1":
		fs.warnf("gpus", "only n1 machines are known to take attached GPUs, so Google may refuse %s", spec.MachineType)
	}
}

func checkEnum[E ~string](fs *Findings, path string, value E) {
	if allowed := enumValues[reflect.TypeFor[E]()]; value != "" && !slices.Contains(allowed, string(value)) {
		fs.errorf(path, "%s is not allowed: use %s, or leave it out", quote(value), strings.Join(allowed, " or "))
	}
}

func (fs *Findings) checkScheduling(spec *Spec) {
	checkEnum(fs, "onHostMaintenance", spec.OnHostMaintenance)
	checkEnum(fs, "restartPolicy", spec.RestartPolicy)
	if spec.ProvisioningModel != nil {
		checkEnum(fs, "provisioningModel", *spec.ProvisioningModel)
	}
	if spec.Preemptible && isSpot(spec) {
		fs.errorf("provisioningModel", "Spot cannot be combined with preemptible: true; keep one")
	}
	if Interruptible(spec) && spec.RestartPolicy == machinev1.RestartPolicyAlways {
		fs.errorf("restartPolicy", "a Spot or preemptible VM cannot restart by itself: use Never, or leave it out")
	}
	switch spec.OnHostMaintenance {
	case machinev1.MigrateHostMaintenanceType:
		fs.checkMigration(spec)
	case machinev1.TerminateHostMaintenanceType:
		if mustMigrate(spec) {
			fs.warnf("onHostMaintenance", "Google is known to refuse Terminate for a standard e2 VM; leave it out")
		}
	}
}

func mustMigrate(spec *Spec) bool {
	return seriesOf(spec.MachineType) == "e2" && !Interruptible(spec)
}

func (fs *Findings) checkMigration(spec *Spec) {
	const path, fix = "onHostMaintenance", "use Terminate, or leave it out"
	switch {
	case len(spec.GPUs) > 0:
		fs.errorf(path, "a VM with gpus cannot migrate: %s", fix)
	case Interruptible(spec):
		fs.errorf(path, "a Spot or preemptible VM cannot migrate: %s", fix)
	case spec.ConfidentialCompute == machinev1.ConfidentialComputePolicySEV:
		fs.warnf(path, "only some SEV machines can migrate, so Google may refuse the VM; if so, %s", fix)
	case isConfidential(spec):
		fs.errorf(path, "cannot be Migrate with confidentialCompute %s: %s", quote(spec.ConfidentialCompute), fix)
	case GuessBuiltInGPUs(spec.MachineType):
		fs.warnf(path, "%s machines have GPUs and are not known to migrate, so Google may refuse the VM: %s", seriesOf(spec.MachineType), fix)
	}
}

func (fs *Findings) checkShielding(spec *Spec) {
	const path = "shieldedInstanceConfig."
	shielded := spec.ShieldedInstanceConfig
	checkEnum(fs, path+"secureBoot", shielded.SecureBoot)
	checkEnum(fs, path+"virtualizedTrustedPlatformModule", shielded.VirtualizedTrustedPlatformModule)
	checkEnum(fs, path+"integrityMonitoring", shielded.IntegrityMonitoring)
	if shielded.IntegrityMonitoring == machinev1.IntegrityMonitoringPolicyEnabled &&
		shielded.VirtualizedTrustedPlatformModule == machinev1.VirtualizedTrustedPlatformModulePolicyDisabled {
		fs.errorf(path+"virtualizedTrustedPlatformModule", "cannot be Disabled while integrityMonitoring is Enabled; change one of them")
	}

	checkEnum(fs, "confidentialCompute", spec.ConfidentialCompute)
	known, ok := confidentialSeries[spec.ConfidentialCompute]
	if ok && names.Valid(spec.MachineType) && !slices.Contains(known, seriesOf(spec.MachineType)) {
		fs.warnf("confidentialCompute", "%s is known to work only on %s machines, so Google may refuse %s", spec.ConfidentialCompute, strings.Join(known, ", "), spec.MachineType)
	}
}
