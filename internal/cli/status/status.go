// Package status summarizes a fleet: each set, and each Machine, companion or GCECluster that is not ready.
package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gceactuator/gce-actuator/internal/fleet"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

// Report is the output of gcectl status -o json.
type Report struct {
	Sets       []Set       `json:"sets"`
	Machines   []Machine   `json:"machines"`
	Companions []Companion `json:"companions"`
	Clusters   []Cluster   `json:"clusters"`
	Totals     Totals      `json:"totals"`
}

// Totals count all objects, listed or not.
type Totals struct {
	Machines        int `json:"machines"`
	ReadyMachines   int `json:"readyMachines"`
	Companions      int `json:"companions"`
	ReadyCompanions int `json:"readyCompanions"`
	Clusters        int `json:"clusters"`
	ReadyClusters   int `json:"readyClusters"`
}

// Set is a MachineSet or a MachineDeployment.
type Set struct {
	fleet.Ref
	Wanted       int       `json:"wanted"`
	Ready        int       `json:"ready"`
	Zones        []string  `json:"zones"`
	MachineTypes []string  `json:"machineTypes"`
	Created      time.Time `json:"created"`
	// Waiting counts its Machines that are not ready, by reason.
	Waiting map[string]int `json:"waiting"`

	hasProblem bool
}

// Machine is a Machine of either API.
type Machine struct {
	fleet.Ref
	Set         string      `json:"set,omitempty"`
	Phase       string      `json:"phase"`
	VMState     string      `json:"vmState"`
	Zone        string      `json:"zone"`
	MachineType string      `json:"machineType"`
	Created     time.Time   `json:"created"`
	Ready       bool        `json:"ready"`
	Wait        *fleet.Wait `json:"wait,omitempty"`
	// Notices say what Google will do to the VM.
	Notices []fleet.Notice `json:"notices,omitempty"`
}

// Companion is a companion of any kind.
type Companion struct {
	fleet.Ref
	Location string      `json:"location"`
	Created  time.Time   `json:"created"`
	Ready    bool        `json:"ready"`
	Wait     *fleet.Wait `json:"wait,omitempty"`
}

// Cluster is a GCECluster. One that is ready has a Wait during a repair, or while it has no healthy API server.
type Cluster struct {
	fleet.Ref
	Region  string      `json:"region"`
	Created time.Time   `json:"created"`
	Ready   bool        `json:"ready"`
	Wait    *fleet.Wait `json:"wait,omitempty"`
}

// Of summarizes f. Ready objects are listed only with all, or if they still wait for something or have a notice to heed.
func Of(f *fleet.Fleet, all bool) Report {
	report := Report{
		Sets: make([]Set, len(f.Sets)), Machines: []Machine{}, Companions: []Companion{}, Clusters: []Cluster{},
		Totals: Totals{Machines: len(f.Machines), Companions: len(f.Companions), Clusters: len(f.Clusters)},
	}
	sets := map[fleet.Ref]*Set{}
	for i, set := range f.Sets {
		report.Sets[i] = Set{
			Ref: set.Ref, Wanted: int(set.Wanted), Created: set.Created.UTC(),
			Zones: []string{}, MachineTypes: []string{}, Waiting: map[string]int{},
		}
		sets[set.Ref] = &report.Sets[i]
	}
	for _, m := range f.Machines {
		row := machineOf(m)
		if row.Ready {
			report.Totals.ReadyMachines++
		}
		if set := sets[m.Set]; set != nil {
			set.count(row)
		}
		if all || row.Wait != nil || slices.ContainsFunc(row.Notices, fleet.Notice.NeedsAttention) {
			report.Machines = append(report.Machines, row)
		}
	}
	for _, set := range f.Sets {
		if row := sets[set.Ref]; len(row.Zones) == 0 && set.Template() != nil && set.Template().Spec != nil {
			row.addZoneAndType(set.Template().Spec.Zone, set.Template().Spec.MachineType)
		}
	}
	for _, c := range f.Companions {
		wait := c.Wait()
		if wait == nil {
			report.Totals.ReadyCompanions++
		}
		if all || wait != nil {
			row := Companion{Ref: c.Ref, Location: c.Location, Created: c.Created.UTC(), Ready: wait == nil, Wait: wait}
			report.Companions = append(report.Companions, row)
		}
	}
	for _, c := range f.Clusters {
		row := Cluster{Ref: c.Ref, Region: c.Layout.Region, Created: c.Created.UTC(), Ready: c.Ready(), Wait: c.Wait()}
		if row.Ready {
			report.Totals.ReadyClusters++
		}
		if all || row.Wait != nil {
			report.Clusters = append(report.Clusters, row)
		}
	}
	return report
}

func machineOf(m *fleet.Machine) Machine {
	wait := m.Wait()
	zone, machineType := m.ZoneAndType()
	return Machine{
		Ref: m.Ref, Set: m.Set.Name, Phase: m.Phase, VMState: m.VMState, Zone: zone, MachineType: machineType,
		Created: m.Created.UTC(), Ready: wait == nil, Wait: cmp.Or(wait, m.Problem(condition.SpecApplied)), Notices: m.Notices(),
	}
}

func (s *Set) count(m Machine) {
	s.addZoneAndType(m.Zone, m.MachineType)
	if m.Ready {
		s.Ready++
		return
	}
	s.Waiting[m.Wait.Reason]++
	s.hasProblem = s.hasProblem || !m.Wait.Routine()
}

func (s *Set) addZoneAndType(zone, machineType string) {
	s.Zones, s.MachineTypes = insertUnique(s.Zones, zone), insertUnique(s.MachineTypes, machineType)
}

func insertUnique(sorted []string, item string) []string {
	if at, found := slices.BinarySearch(sorted, item); !found && item != "" {
		return slices.Insert(sorted, at, item)
	}
	return sorted
}

// waits returns text like "3 Stockout, 1 Creating".
func (s *Set) waits() string {
	reasons := slices.Sorted(maps.Keys(s.Waiting))
	slices.SortStableFunc(reasons, func(a, b string) int { return s.Waiting[b] - s.Waiting[a] })
	present := s.Ready
	for i, reason := range reasons {
		present += s.Waiting[reason]
		reasons[i] = fmt.Sprintf("%d %s", s.Waiting[reason], reason)
	}
	if present < s.Wanted {
		reasons = append(reasons, fmt.Sprintf("%d without a Machine", s.Wanted-present))
	}
	return strings.Join(reasons, ", ")
}
