package emulator

import (
	"maps"
	"slices"
	"strings"
	"time"

	compute "google.golang.org/api/compute/v1"
)

// The accessors return copies, count as no call, and see through faults. Where they take a project,
// "" means every project.

// Write is a call that the cloud accepted and began an operation for. A repeat of a request id is none.
type Write struct {
	Call
	Time   time.Time
	ID     uint64            // of the resource
	Labels map[string]string // that the VM had then
	Caller string            // the email address in the operation's user field
}

func (s *Server) logWrite(c *call, target *stored, labels map[string]string) {
	w := Write{Call: c.Call, Time: s.now, ID: target.id, Labels: maps.Clone(labels), Caller: c.user}
	w.Name = target.ref.name
	s.writes = append(s.writes, w)
}

// Creator returns the insert that made the resource with this id, even after the resource is deleted.
// It reports false for a resource that no API call inserted, such as a foreign one.
func (s *Server) Creator(id uint64) (Write, bool) {
	defer s.lock()()
	for _, w := range s.writes {
		if w.ID == id && strings.HasSuffix(w.Method, ".insert") {
			return w, true
		}
	}
	return Write{}, false
}

// Writes returns the log of writes, oldest first.
func (s *Server) Writes(project string) []Write {
	defer s.lock()()
	var writes []Write
	for _, w := range s.writes {
		if project == "" || w.Project == project {
			writes = append(writes, w)
		}
	}
	return writes
}

type countKey struct{ project, method string }

// Counts gives the number of calls by method, refused ones included.
type Counts map[string]int

// Total returns the number of all calls.
func (c Counts) Total() (total int) {
	for _, n := range c {
		total += n
	}
	return total
}

// Calls counts the API calls so far. Token fetches are not among them.
func (s *Server) Calls(project string) Counts {
	defer s.lock()()
	counts := Counts{}
	for key, n := range s.counts {
		if project == "" || key.project == project {
			counts[key.method] += n
		}
	}
	return counts
}

// Stats are the counters of the whole cloud.
type Stats struct {
	Calls     Counts `json:"calls"`
	Throttled int    `json:"throttled"` // calls refused by a rate limit
	Tokens    int    `json:"tokens"`    // access tokens issued
	Writes    int    `json:"writes"`
}

// Stats returns the counters so far.
func (s *Server) Stats() Stats {
	calls := s.Calls("")
	defer s.lock()()
	return Stats{Calls: calls, Throttled: s.throttled, Tokens: s.tokens, Writes: len(s.writes)}
}

// Violations lists the exchanges that broke Google's discovery documents. See Config.CheckDiscovery.
func (s *Server) Violations() []string {
	defer s.lock()()
	return slices.Clone(s.violations)
}

// VM is the gist of an instance, cheap enough to poll for thousands.
type VM struct {
	Project     string            `json:"project"`
	Zone        string            `json:"zone"`
	Name        string            `json:"name"`
	ID          uint64            `json:"id,string"`
	Status      string            `json:"status"`
	MachineType string            `json:"machineType"`
	Spot        bool              `json:"spot,omitempty"` // or preemptible
	Preempted   bool              `json:"preempted,omitempty"`
	InternalIP  string            `json:"internalIP,omitempty"`
	ExternalIP  string            `json:"externalIP,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
}

// VMs lists instances by project, zone and name, leaving out those that Seed made.
func (s *Server) VMs(project string) []VM {
	defer s.lock()()
	vms := []VM{}
	for v := range s.instances.all(project) {
		if v.seeded {
			continue
		}
		nic := v.NetworkInterfaces[0]
		gist := VM{Project: v.ref.project, Zone: v.ref.zone(), Name: v.Name, ID: v.id, Status: v.Status, MachineType: lastPart(v.MachineType),
			Spot: v.Scheduling.Preemptible, Preempted: v.preempted, InternalIP: nic.NetworkIP, Labels: maps.Clone(v.Labels)}
		if len(nic.AccessConfigs) > 0 {
			gist.ExternalIP = nic.AccessConfigs[0].NatIP
		}
		vms = append(vms, gist)
	}
	return vms
}

func copies[T resource, W any](s *Server, from *store[T], project string, wire func(T) *W) []*W {
	defer s.lock()()
	var all []*W
	for item := range from.all(project) {
		all = append(all, clone(wire(item)))
	}
	return all
}

// Instances returns every VM in full, seeded ones included.
func (s *Server) Instances(project string) []*compute.Instance {
	return copies(s, &s.instances, project, func(v *vm) *compute.Instance { return &v.Instance })
}

// Instance returns one VM, or nil.
func (s *Server) Instance(project, zone, name string) *compute.Instance {
	defer s.lock()()
	if v, ok := s.instances.get(zonal(project, zone).ref("instances", name)); ok {
		return clone(&v.Instance)
	}
	return nil
}

// Disks returns the persistent disks.
func (s *Server) Disks(project string) []*compute.Disk {
	return copies(s, &s.disks, project, func(d *disk) *compute.Disk { return &d.Disk })
}

// Operations returns Compute Engine's operations that have not expired.
func (s *Server) Operations(project string) []*compute.Operation {
	return copies(s, &s.operations, project, func(op *operation) *compute.Operation { return &op.Operation })
}

// Addresses returns the regional and global addresses.
func (s *Server) Addresses(project string) []*compute.Address {
	return copies(s, &s.addresses, project, func(a *address) *compute.Address { return &a.Address })
}

// Subnetworks returns the subnetworks, also those that sprang into being.
func (s *Server) Subnetworks(project string) []*compute.Subnetwork {
	return copies(s, &s.subnetworks, project, func(n *subnetwork) *compute.Subnetwork { return &n.Subnetwork })
}

// ResourcePolicies returns the resource policies.
func (s *Server) ResourcePolicies(project string) []*compute.ResourcePolicy {
	return copies(s, &s.policies, project, func(p *policy) *compute.ResourcePolicy { return &p.ResourcePolicy })
}

// TargetPools returns the target pools.
func (s *Server) TargetPools(project string) []*compute.TargetPool {
	return copies(s, &s.targetPools, project, func(p *targetPool) *compute.TargetPool { return &p.TargetPool })
}

// BackendServices returns the regional backend services.
func (s *Server) BackendServices(project string) []*compute.BackendService {
	return copies(s, &s.backendServices, project, func(b *backendService) *compute.BackendService { return &b.BackendService })
}

// GroupMembers returns the names of the VMs in an instance group.
func (s *Server) GroupMembers(project, zone, group string) (names []string) {
	defer s.lock()()
	if g, ok := s.instanceGroups.get(zonal(project, zone).ref("instanceGroups", group)); ok {
		for _, v := range g.members {
			names = append(names, v.Name)
		}
	}
	slices.Sort(names)
	return names
}
