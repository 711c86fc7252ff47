package drift

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"google.golang.org/api/compute/v1"
	"k8s.io/utils/ptr"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/subset"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/translate"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// NotInspected names what Inspect cannot see. OpenShift's stock role may not read disks.
const NotInspected = "user data, addresses, resource policies, resource manager tags, and " +
	"the types, images, labels, pools and performance of disks"

// Mismatch is a field in which a real VM differs from its spec.
type Mismatch struct {
	// Field is the key of the field's hash.
	Field string
	// Detail says what the VM has. It never quotes metadata.
	Detail string
	// Effect says what it takes to give the VM the spec's value.
	Effect Effect
	// Drift is set if the field is one that Glance watches, and the VM has more than an addition there.
	Drift bool
}

func (m Mismatch) String() string { return m.Field + " (" + m.Detail + ")" }

// watched lists the fields in which the inventory shows a change. Of the metadata it has only the fingerprint.
var watched = []string{MachineType, ServiceAccounts, DeletionProtection, Labels, Tags, Metadata}

// Glance returns the fields in which the little that the inventory has of a VM differs from its spec. Inspect finds the same
// ones. fallback is the one that the VM was built with, or zero.
func Glance(spec *gcpprovider.Spec, vm *cloud.VM, fallback infrav1.Fallback) (fields []string) {
	in := &inspection{spec: spec, have: &compute.Instance{
		Labels: vm.Labels, Tags: &compute.Tags{Items: vm.Tags}, MachineType: vm.MachineType,
		ServiceAccounts: vm.ServiceAccounts(), DeletionProtection: vm.DeletionProtection,
	}}
	in.machineType(fallback)
	in.identity()
	in.entries()
	for _, mismatch := range in.found {
		if mismatch.Drift {
			fields = append(fields, mismatch.Field)
		}
	}
	return fields
}

// Inspect compares a real VM with a spec, and returns at most one Mismatch for each field. What the spec leaves to
// Google's defaults is not compared, nor is what others add to a Node's VM: labels, metadata and volumes.
func Inspect(spec *gcpprovider.Spec, where names.Instance, vm *compute.Instance, fallback infrav1.Fallback) []Mismatch {
	token := vm.Labels[records.OwnerLabel]
	want, _ := translate.Instance(translate.Input{Name: where.Name, Project: where.Project, Token: token, Spec: spec})
	in := &inspection{spec: spec, want: want, have: vm}
	in.check("projectID", spec.ProjectID == "" || spec.ProjectID == where.Project, "the VM is in %s", where.Project)
	in.check("zone", spec.Zone == where.Zone, "the VM is in %s", where.Zone)
	in.machineType(fallback)
	if fallback == (infrav1.Fallback{}) {
		in.scheduling()
	}
	in.limits()
	in.disks()
	in.network()
	in.identity()
	in.hardware()
	in.verbatim()
	in.entries()
	in.metadata()
	return in.found
}

type inspection struct {
	spec       *gcpprovider.Spec
	want, have *compute.Instance
	found      []Mismatch
}

func (in *inspection) check(field string, same bool, format string, args ...any) {
	if same {
		return
	}
	detail := fmt.Sprintf(format, args...)
	if last := len(in.found) - 1; last >= 0 && in.found[last].Field == field {
		in.found[last].Detail += ", " + detail
	} else {
		effect, _ := EffectOf(field)
		in.found = append(in.found, Mismatch{field, detail, effect, slices.Contains(watched, field)})
	}
}

// adopted is false for a VM that we built. Its subnetworks may have come from companions, under other names.
func (in *inspection) adopted() bool { return !hasToken(in.have) }

func hasToken(vm *compute.Instance) bool { return vm.Labels[records.OwnerLabel] != "" }

// Google drops the series from the name of a custom N1 type.
func sameMachineType(a, b string) bool {
	return strings.TrimPrefix(a, "n1-") == strings.TrimPrefix(b, "n1-")
}

func (in *inspection) machineType(fallback infrav1.Fallback) {
	have := names.LastSegment(in.have.MachineType)
	in.check(MachineType, sameMachineType(in.spec.MachineType, have) || sameMachineType(fallback.MachineType, have), "the VM has %s", have)
}

func (in *inspection) scheduling() {
	want, have := ptr.Deref(in.want.Scheduling, compute.Scheduling{}), ptr.Deref(in.have.Scheduling, compute.Scheduling{})
	field, interruptible := "provisioningModel", have.Preemptible || have.ProvisioningModel == "SPOT"
	if in.spec.Preemptible {
		field = "preemptible"
	}
	if interruptible != gcpprovider.Interruptible(in.spec) {
		in.check(field, false, "interruptible is %t on the VM", interruptible)
	} else if model := cmp.Or(have.ProvisioningModel, "STANDARD"); !interruptible {
		in.check(field, model == gcpprovider.Model(in.spec), "the VM has %s", model)
	}
	in.check("onHostMaintenance", in.spec.OnHostMaintenance == "" || want.OnHostMaintenance == have.OnHostMaintenance,
		"the VM has %s", have.OnHostMaintenance)
	restarts := ptr.Deref(have.AutomaticRestart, true)
	in.check("restartPolicy", in.spec.RestartPolicy == "" || ptr.Deref(want.AutomaticRestart, true) == restarts,
		"automaticRestart is %t on the VM", restarts)
}

const otherValue = "the VM has another value, or none"

// limits compares the parts of scheduling that a fallback keeps.
func (in *inspection) limits() {
	want, have := ptr.Deref(in.want.Scheduling, compute.Scheduling{}), ptr.Deref(in.have.Scheduling, compute.Scheduling{})
	in.check("maxRunDuration", want.MaxRunDuration == nil || subset.Holds(want.MaxRunDuration, have.MaxRunDuration), otherValue)
	in.check("nodeAffinities", want.NodeAffinities == nil || subset.Holds(want.NodeAffinities, have.NodeAffinities), otherValue)
	in.check("minNodeCpus", want.MinNodeCpus == 0 || want.MinNodeCpus == have.MinNodeCpus, "the VM has %d", have.MinNodeCpus)
}

// verbatim compares each field that the spec sets, and that Google has under the same name and in the same shape.
func (in *inspection) verbatim() {
	want, have := reflect.ValueOf(in.want).Elem(), reflect.ValueOf(in.have).Elem()
	for _, field := range gcpprovider.Fields(want.Type()) {
		wanted := want.FieldByIndex(field.Index)
		if effects[field.Name] == Replace && !gcpprovider.InProviderSpec(field.Name) && !wanted.IsZero() {
			in.check(field.Name, subset.Holds(wanted.Interface(), have.FieldByIndex(field.Index).Interface()), otherValue)
		}
	}
}

func (in *inspection) network() {
	const field = "networkInterfaces"
	want, have := in.want.NetworkInterfaces, in.have.NetworkInterfaces
	in.check(field, len(want) == 0 || len(have) == len(want), "the VM has %d", len(have))
	for i := range min(len(want), len(have)) {
		for _, link := range [][2]string{{want[i].Network, have[i].Network}, {want[i].Subnetwork, have[i].Subnetwork}} {
			wanted, used := names.LastSegment(link[0]), names.LastSegment(link[1])
			in.check(field, !in.adopted() || wanted == "" || wanted == used, "interface %d is on %s", i, used)
		}
		public := len(have[i].AccessConfigs) > 0
		in.check(field, public == (len(want[i].AccessConfigs) > 0), "publicIP is %t on interface %d", public, i)
		in.check(field, want[i].NicType == "" || want[i].NicType == have[i].NicType, "interface %d has nicType %q", i, have[i].NicType)
		stack := cmp.Or(have[i].StackType, "IPV4_ONLY")
		in.check(field, want[i].StackType == "" || want[i].StackType == stack, "interface %d is %s", i, stack)
		in.check(field, len(have[i].Ipv6AccessConfigs) >= len(want[i].Ipv6AccessConfigs), "interface %d has no external IPv6 address", i)
		// Google turns a size into a range, and a network plugin may add ranges of its own.
		hasAliases := len(have[i].AliasIpRanges) >= len(want[i].AliasIpRanges) &&
			len(have[i].AliasIpv6Ranges) >= len(want[i].AliasIpv6Ranges)
		in.check(field, hasAliases, "interface %d has fewer alias ranges", i)
	}
	in.check("canIPForward", in.want.CanIpForward == in.have.CanIpForward, "%t on the VM", in.have.CanIpForward)
}

func (in *inspection) identity() {
	const field = ServiceAccounts
	want, have := in.spec.ServiceAccounts, in.have.ServiceAccounts
	in.check(field, len(have) == len(want), "the VM has %d", len(have))
	for i := range min(len(want), len(have)) {
		in.check(field, want[i].Email == "default" || strings.EqualFold(want[i].Email, have[i].Email), "the VM has %s", have[i].Email)
		wanted, granted := gcpprovider.ExpandScopes(want[i].Scopes), gcpprovider.ExpandScopes(have[i].Scopes)
		in.check(field, len(missing(wanted, granted))+len(missing(granted, wanted)) == 0, "the VM has other scopes")
	}
}

func (in *inspection) hardware() {
	gpus := func(vm *compute.Instance) (list []string) {
		for _, gpu := range vm.GuestAccelerators {
			list = append(list, fmt.Sprintf("%d %s", gpu.AcceleratorCount, names.LastSegment(gpu.AcceleratorType)))
		}
		return list
	}
	// Only N1 takes GPUs by choice. Other series list those that their type has.
	byChoice := strings.HasPrefix(in.spec.MachineType, "n1-") || strings.HasPrefix(in.spec.MachineType, "custom-")
	in.check("gpus", !byChoice || slices.Equal(gpus(in.want), gpus(in.have)), "the VM has %q", gpus(in.have))

	wanted, shield := in.spec.ShieldedInstanceConfig, ptr.Deref(in.have.ShieldedInstanceConfig, compute.ShieldedInstanceConfig{})
	asked := ptr.Deref(in.want.ShieldedInstanceConfig, compute.ShieldedInstanceConfig{})
	const shielded = "shieldedInstanceConfig"
	in.check(shielded, asked.EnableSecureBoot == shield.EnableSecureBoot, "secure boot is %t", shield.EnableSecureBoot)
	in.check(shielded, wanted.VirtualizedTrustedPlatformModule == "" || asked.EnableVtpm == shield.EnableVtpm,
		"the vTPM is %t", shield.EnableVtpm)
	in.check(shielded, wanted.IntegrityMonitoring == "" || asked.EnableIntegrityMonitoring == shield.EnableIntegrityMonitoring,
		"integrity monitoring is %t", shield.EnableIntegrityMonitoring)

	in.check("confidentialCompute", confidentiality(in.want) == confidentiality(in.have), "the VM has %s", confidentiality(in.have))
	if want := in.want.ReservationAffinity; want != nil {
		have := ptr.Deref(in.have.ReservationAffinity, compute.ReservationAffinity{ConsumeReservationType: "ANY_RESERVATION"})
		in.check("reservation", want.ConsumeReservationType == have.ConsumeReservationType && slices.Equal(want.Values, have.Values),
			"the VM has %s %q", have.ConsumeReservationType, have.Values)
	}
}

func confidentiality(vm *compute.Instance) string {
	switch config := ptr.Deref(vm.ConfidentialInstanceConfig, compute.ConfidentialInstanceConfig{}); {
	case config.ConfidentialInstanceType != "":
		return config.ConfidentialInstanceType
	case config.EnableConfidentialCompute:
		return "SEV"
	}
	return "none"
}

func (in *inspection) entries() {
	// Protection that is missing has a reason of its own.
	in.check(DeletionProtection, in.spec.DeletionProtection || !in.have.DeletionProtection, "the VM is protected")

	labels := wrongLabels(in.spec, in.have.Labels)
	in.check(Labels, len(labels) == 0, "%s missing or changed", condition.BriefList(labels))

	tags := ptr.Deref(in.have.Tags, compute.Tags{}).Items
	lacking, extra := missing(in.spec.Tags, tags), missing(tags, in.spec.Tags)
	in.check(Tags, len(lacking) == 0, "%s missing", condition.BriefList(lacking))
	if len(extra) > 0 && in.adopted() {
		// They may be left from an edit that the VM's maker never applied.
		in.check(Tags, false, "%s only on the VM", condition.BriefList(extra))
		in.found[len(in.found)-1].Drift = len(lacking) > 0
	}
}

func (in *inspection) metadata() {
	values, wrong := map[string]string{}, map[string]bool{}
	for _, item := range ptr.Deref(in.have.Metadata, compute.Metadata{}).Items {
		values[item.Key] = ptr.Deref(item.Value, "")
	}
	for _, item := range in.spec.Metadata {
		value, found := values[item.Key]
		// The last entry for a key counts.
		wrong[item.Key] = !gcpprovider.IsUserDataKey(item.Key) && (!found || value != ptr.Deref(item.Value, ""))
	}
	maps.DeleteFunc(wrong, func(_ string, isWrong bool) bool { return !isWrong })
	in.check(Metadata, len(wrong) == 0, "%s missing or changed", condition.BriefList(slices.Sorted(maps.Keys(wrong))))
}

// wrongLabels leaves out the labels that the controller sets, whatever the spec says.
func wrongLabels(spec *gcpprovider.Spec, labels map[string]string) (keys []string) {
	for key, wanted := range spec.Labels {
		ours := key == records.OwnerLabel || strings.HasPrefix(key, records.ClusterLabel("")) && labels[key] == "owned"
		if value, found := labels[key]; !ours && (!found || value != wanted) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func missing(wanted, present []string) (absent []string) {
	for _, item := range wanted {
		if !slices.Contains(present, item) {
			absent = append(absent, item)
		}
	}
	return absent
}
