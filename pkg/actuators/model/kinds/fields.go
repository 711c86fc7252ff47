package kinds

import "slices"

// Fields tells a field that a spec has removed, which is cleared, from one that it has never set, which keeps the cloud's
// value. The zero value is for a kind in which no field can be removed.
type Fields struct {
	// Set holds the sorted paths of the fields that the spec sets. They are stored in records, so they must stay the same
	// from one release to the next.
	Set []string
	// Surplus returns the fields that a resource would lose if an earlier spec had set them.
	Surplus func(*Resource) []string
}

// Removed returns those of the fields that an object has set which its spec no longer sets.
func (f Fields) Removed(managed []string) []string { return without(managed, f.Set) }

// AddedTo returns the fields that an object has set, once its spec is being applied too. It is nil only for the zero value.
func (f Fields) AddedTo(managed []string) []string {
	if f.Set == nil {
		return nil
	}
	all := append(append([]string{}, f.Set...), f.Removed(managed)...)
	slices.Sort(all)
	return all
}

func without(paths, others []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return slices.Contains(others, path) })
}

// pathsWhere returns the paths for which a condition holds, sorted.
func pathsWhere(conditions map[string]bool) (paths []string) {
	for path, holds := range conditions {
		if holds {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}
