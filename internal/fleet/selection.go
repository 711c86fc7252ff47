package fleet

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
)

// A Name is what users type for an object: its name, which may start with a kind and a slash.
type Name string

// Is reports whether it names the object of that kind and name.
func (n Name) Is(kind, name string) bool {
	typedKind, typedName, qualified := strings.Cut(string(n), "/")
	if !qualified {
		return name != "" && name == typedKind
	}
	return name != "" && name == typedName && IsKind(typedKind, kind)
}

// IsKind reports whether typed is one of kubectl's spellings of the kind, such as machinesets or machineset.machine.openshift.io.
func IsKind(typed, kind string) bool {
	typed, _, _ = strings.Cut(strings.ToLower(typed), ".")
	kind = strings.ToLower(kind)
	return typed == kind || typed == kind+"s" || typed == kind+"es"
}

// IsAliasOf reports whether it names the Machine's Node, or a GCEMachine's Machine.
func (n Name) IsAliasOf(m *Machine) bool {
	return n.Is(machines.KindMachine, m.Owner) || n.Is("Node", m.Node)
}

// IsCluster reports whether it names the GCECluster or its Cluster.
func (n Name) IsCluster(c *Cluster) bool {
	return n.Is(c.Kind, c.Name) || n.Is(clusterv1.ClusterKind, c.ClusterName)
}

// A Selection narrows a fleet to the objects that fit all its parts. The zero value selects everything.
type Selection struct {
	Names []Name
	// Labels may be nil.
	Labels labels.Selector
	Zone   string
}

// Named reports whether one of the names is the object's own.
func (s Selection) Named(ref Ref) bool {
	return slices.ContainsFunc(s.Names, func(n Name) bool { return n.Is(ref.Kind, ref.Name) })
}

// NamedMachine reports whether one of the names means that Machine alone.
func (s Selection) NamedMachine(m *Machine) bool {
	return s.Named(m.Ref) || slices.ContainsFunc(s.Names, func(n Name) bool { return n.IsAliasOf(m) })
}

// NamedCluster reports whether one of the names means that GCECluster.
func (s Selection) NamedCluster(c *Cluster) bool {
	return slices.ContainsFunc(s.Names, func(n Name) bool { return n.IsCluster(c) })
}

// fits takes the labels from the weakest to the strongest.
func (s Selection) fits(named bool, zone func() string, layers ...map[string]string) bool {
	if len(s.Names) > 0 && !named || s.Zone != "" && zone() != s.Zone {
		return false
	}
	if s.Labels == nil {
		return true
	}
	var merged labels.Set
	for _, layer := range layers {
		merged = labels.Merge(merged, layer)
	}
	return s.Labels.Matches(merged)
}

// Select returns the selected objects. A Machine goes by its set's name and labels as well as its own, and brings its set
// along. Each set still has all its Machines.
func (f *Fleet) Select(s Selection) *Fleet {
	selected := &Fleet{Kinds: f.Kinds}
	inUse := map[*Set]bool{}
	for _, m := range f.Machines {
		var setLabels map[string]string
		if m.InSet != nil {
			setLabels = m.InSet.Labels
		}
		named := s.NamedMachine(m) || s.Named(m.Set) || m.Cluster != nil && s.NamedCluster(m.Cluster)
		if s.fits(named, zoneOf(m.ZoneAndType), setLabels, m.ownerLabels, m.Labels) {
			selected.Machines, inUse[m.InSet] = append(selected.Machines, m), true
		}
	}
	for _, set := range f.Sets {
		if inUse[set] || s.fits(s.Named(set.Ref), zoneOf(set.ZoneAndType), set.Labels, set.templateLabels) {
			selected.Sets = append(selected.Sets, set)
		}
	}
	for _, c := range f.Companions {
		if s.fits(s.Named(c.Ref), func() string { return c.Location }, c.Labels) {
			selected.Companions = append(selected.Companions, c)
		}
	}
	for _, c := range f.Clusters {
		if s.fits(s.NamedCluster(c), func() string { return c.Layout.Region }, c.Labels) {
			selected.Clusters = append(selected.Clusters, c)
		}
	}
	return selected
}

// zoneOf puts off the look at the zone, which may have to decode a spec.
func zoneOf(zoneAndType func() (string, string)) func() string {
	return func() string {
		zone, _ := zoneAndType()
		return zone
	}
}

// Empty reports whether the fleet has no object.
func (f *Fleet) Empty() bool {
	return len(f.Sets)+len(f.Machines)+len(f.Companions)+len(f.Clusters) == 0
}
