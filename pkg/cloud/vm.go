package cloud

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"
	"unique"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// The items of the metadata are left out: user data would be nearly all of each reply.
const (
	vmFields = "name,id,creationTimestamp,status,labels,tags(items),metadata(fingerprint),machineType,deletionProtection," +
		"scheduling(preemptible,provisioningModel,maxRunDuration,instanceTerminationAction,onHostMaintenance,automaticRestart)," +
		"resourceStatus(scheduling(terminationTimestamp),upcomingMaintenance),guestAccelerators(acceleratorType)," +
		"serviceAccounts(email,scopes)," +
		"networkInterfaces(networkIP,ipv6Address,accessConfigs(natIP),ipv6AccessConfigs(externalIpv6))"
	vmListFields = "nextPageToken,items(" + vmFields + ")"
)

// VM holds the few fields of an instance that we keep in memory. It is shared, so never change one.
type VM struct {
	Name string
	ID   uint64
	// Created is by Google's clock. It is zero if Google's timestamp is malformed.
	Created time.Time
	Status  string
	Labels  map[string]string
	Tags    []string
	// MachineType and Accelerator are short names. The latter is that of the attached or built-in GPUs, if any.
	MachineType, Accelerator string
	// MetadataFingerprint changes whenever the metadata does.
	MetadataFingerprint string
	// account is zero for a VM without one. All the VMs of a pool share one copy.
	account unique.Handle[serviceAccount]

	// ProvisioningModel is Google's value, such as STANDARD or FLEX_START. Old VMs may have none.
	ProvisioningModel  string
	Interruptible      bool
	DeletionProtection bool
	// InternalIP is the first interface's IPv4 address or, if it has none, its IPv6 address.
	InternalIP string
	// Addresses are those of all interfaces, in the order in which Google's cloud provider puts them on a Node.
	Addresses []Address

	// These are nil unless Google has announced one.
	End         *End
	Maintenance *Maintenance
}

// serviceAccount has its scopes separated by spaces, so that it is comparable.
type serviceAccount struct{ email, scopes string }

// ServiceAccounts returns the identity that the VM runs as, if it has one.
func (v *VM) ServiceAccounts() []*compute.ServiceAccount {
	if v.account == (unique.Handle[serviceAccount]{}) {
		return nil
	}
	account := v.account.Value()
	return []*compute.ServiceAccount{{Email: account.email, Scopes: strings.Fields(account.scopes)}}
}

// Address is one IP of a VM.
type Address struct {
	IP       string
	External bool
}

// Stopped reports whether the VM has stopped or is stopping, as it also is while being deleted.
func (v *VM) Stopped() bool {
	return slices.Contains([]string{"PENDING_STOP", "STOPPING", "DEPROVISIONING", "STOPPED", "TERMINATED"}, v.Status)
}

func summarize(instance *compute.Instance) *VM {
	if instance == nil {
		return nil
	}
	vm := &VM{
		Name:               instance.Name,
		ID:                 instance.Id,
		Status:             instance.Status,
		Labels:             instance.Labels,
		MachineType:        names.LastSegment(instance.MachineType),
		DeletionProtection: instance.DeletionProtection,
		Addresses:          addressesOf(instance.NetworkInterfaces),
		Created:            parseTimestamp(instance.CreationTimestamp),
		End:                endOf(instance),
		Maintenance:        maintenanceOf(instance),
	}
	if scheduling := instance.Scheduling; scheduling != nil {
		vm.ProvisioningModel = scheduling.ProvisioningModel
		vm.Interruptible = scheduling.Preemptible || scheduling.ProvisioningModel == "SPOT"
	}
	if instance.Metadata != nil {
		vm.MetadataFingerprint = instance.Metadata.Fingerprint
	}
	if instance.Tags != nil {
		vm.Tags = instance.Tags.Items
	}
	if accounts := instance.ServiceAccounts; len(accounts) > 0 {
		vm.account = unique.Make(serviceAccount{accounts[0].Email, strings.Join(slices.Sorted(slices.Values(accounts[0].Scopes)), " ")})
	}
	if len(instance.GuestAccelerators) > 0 {
		vm.Accelerator = names.LastSegment(instance.GuestAccelerators[0].AcceleratorType)
	}
	if len(instance.NetworkInterfaces) > 0 {
		if first := addressesOf(instance.NetworkInterfaces[:1]); len(first) > 0 && !first[0].External {
			vm.InternalIP = first[0].IP
		}
	}
	return vm
}

// parseTimestamp returns zero for a malformed timestamp.
func parseTimestamp(text string) time.Time {
	parsed, _ := time.Parse(time.RFC3339, text)
	return parsed.UTC() // Otherwise each VM keeps a time zone of its own.
}

// addressesOf puts IPv6 last and counts it as internal, as the cloud provider does even for an external one.
func addressesOf(interfaces []*compute.NetworkInterface) []Address {
	var ipv4, ipv6 []Address
	for _, nic := range interfaces {
		ipv4 = append(ipv4, Address{IP: nic.NetworkIP})
		for _, access := range nic.AccessConfigs {
			ipv4 = append(ipv4, Address{IP: access.NatIP, External: true})
		}
		ipv6 = append(ipv6, Address{IP: shortened(nic.Ipv6Address)})
		for _, access := range nic.Ipv6AccessConfigs {
			ipv6 = append(ipv6, Address{IP: shortened(access.ExternalIpv6)})
		}
	}
	return slices.DeleteFunc(append(ipv4, ipv6...), func(a Address) bool { return a.IP == "" })
}

// shortened spells an IPv6 address as Go does. Google writes out a run of zeros, and OpenShift approves a kubelet's
// certificate only if the Machine has the same text.
func shortened(address string) string {
	if ip, err := netip.ParseAddr(address); err == nil {
		return ip.String()
	}
	return address
}

func (v *VM) equal(other *VM) bool {
	if v == nil || other == nil {
		return v == other
	}
	return v.ID == other.ID && v.Status == other.Status && v.MachineType == other.MachineType && v.Accelerator == other.Accelerator &&
		v.Interruptible == other.Interruptible && v.DeletionProtection == other.DeletionProtection &&
		v.MetadataFingerprint == other.MetadataFingerprint && v.ProvisioningModel == other.ProvisioningModel &&
		v.account == other.account &&
		sameValue(v.End, other.End) && sameValue(v.Maintenance, other.Maintenance) &&
		slices.Equal(v.Addresses, other.Addresses) && slices.Equal(v.Tags, other.Tags) && maps.Equal(v.Labels, other.Labels)
}

func sameValue[T comparable](a, b *T) bool {
	return a == b || a != nil && b != nil && *a == *b
}

// ReadVM reads a VM directly. It returns nil only if Google says that this very VM does not exist.
func (c *Client) ReadVM(ctx context.Context, key names.Instance) (*VM, error) {
	instance, err := c.getInstance(ctx, key, vmFields)
	return summarize(instance), err
}
