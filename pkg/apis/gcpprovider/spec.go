// Package gcpprovider holds the spec of a VM, reads it from a Machine's provider spec and annotations, and
// validates it. The controller, the admission webhook and gcectl all use these functions, which are pure.
//
// Only what is impossible in itself is an error. Whatever depends on Google's catalogue is at most a warning,
// because the catalogue grows faster than any table here.
package gcpprovider

import (
	"cmp"

	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// Spec is the VM that a Machine or a GCEMachine asks for.
type Spec struct {
	infrav1.InstanceSpec `json:",inline"`
	// UserDataSecret is not in InstanceSpec, because a GCEMachine takes it from its Machine.
	UserDataSecret *infrav1.LocalReference `json:"userDataSecret,omitempty" edit:"replace"`
}

// DeepCopy returns a copy that shares no memory with s.
func (s *Spec) DeepCopy() *Spec {
	return &Spec{InstanceSpec: *s.InstanceSpec.DeepCopy(), UserDataSecret: s.UserDataSecret.DeepCopy()}
}

// The keys of the metadata entry that holds the user data.
const UserDataKey, WindowsUserDataKey = "user-data", "sysprep-specialize-script-ps1"

// UserDataEncodingKey is the key of the entry that tells cloud-init how the user data is encoded.
const UserDataEncodingKey = "user-data-encoding"

// IsUserDataKey reports whether the metadata entry with that key holds user data on some operating system.
func IsUserDataKey(key string) bool { return key == UserDataKey || key == WindowsUserDataKey }

// Interruptible reports whether Google may take the VM back at any time.
func Interruptible(spec *Spec) bool {
	return spec.Preemptible || spec.ProvisioningModel == infrav1.Spot
}

// Model returns the VM's provisioning model as Google spells it. A preemptible VM counts as SPOT.
func Model(spec *Spec) string {
	if Interruptible(spec) {
		return "SPOT"
	}
	return cmp.Or(spec.ProvisioningModel, "STANDARD")
}

// HasEnd reports whether Google deletes the VM at a time that is known once it runs.
func HasEnd(spec *Spec) bool {
	return spec.MaxRunDuration.Value() > 0 || spec.ProvisioningModel == infrav1.ReservationBound
}

// NamesReservation reports whether the VM must use one particular reservation.
func NamesReservation(spec *Spec) bool {
	return spec.Reservation != "" && spec.Reservation != "any" && spec.Reservation != "none"
}

// LocalSSD is the type of a disk that is part of its VM's host.
const LocalSSD = "local-ssd"

// Region returns the spec's region or, if that is unset, the region of its zone.
func Region(spec *Spec) string { return cmp.Or(spec.Region, names.RegionOf(spec.Zone)) }

// BootDisk returns the spec's boot disk, or the zero value if it has none.
func BootDisk(spec *Spec) infrav1.Disk {
	for _, disk := range spec.Disks {
		if disk.Boot {
			return disk
		}
	}
	return infrav1.Disk{}
}

// FallbackTypes returns the other machine types that a VM of that spec may get.
func FallbackTypes(spec *Spec) (types []string) {
	for _, fallback := range spec.Fallback {
		if fallback.MachineType != "" && fallback.MachineType != spec.MachineType {
			types = append(types, fallback.MachineType)
		}
	}
	return Distinct(types)
}

// WithFallback returns a copy of spec with the fallback's changes.
func WithFallback(spec *Spec, fallback infrav1.Fallback) *Spec {
	changed := spec.DeepCopy()
	changed.MachineType = cmp.Or(fallback.MachineType, spec.MachineType)
	if fallback.ProvisioningModel == infrav1.Standard {
		changed.Preemptible, changed.ProvisioningModel, changed.RequestValidForDuration = false, "", ""
	}
	for i, disk := range changed.Disks {
		if disk.Type != LocalSSD {
			changed.Disks[i].Type = cmp.Or(fallback.DiskType, disk.Type)
		}
	}
	// Terminate suits the spec's own VM, but Google would refuse it for this one.
	if changed.OnHostMaintenance == infrav1.Terminate && mustMigrate(changed) && !mustMigrate(spec) {
		changed.OnHostMaintenance = ""
	}
	return changed
}
