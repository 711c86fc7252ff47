package emulator

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// stored is what the emulator knows of any resource, beside what Google's type says.
type stored struct {
	ref      ref
	id       uint64
	serial   uint64 // order of creation
	listedAt time.Time
	keys     []string // under which it is indexed
}

func (s *stored) meta() *stored { return s }

type resource interface {
	comparable
	meta() *stored
}

// table holds the resources of one kind in one place, in each order that a list can ask for.
type table[T resource] struct {
	byName  map[string]T
	byID    map[uint64]T
	sorted  []T
	created []T
	indexed map[string][]T // each by name
}

func compareName[T resource](item T, name string) int {
	return strings.Compare(item.meta().ref.name, name)
}

func compareSerial[T resource](item T, serial uint64) int {
	return cmp.Compare(item.meta().serial, serial)
}

func insertSorted[T resource](items []T, item T) []T {
	at, _ := slices.BinarySearchFunc(items, item.meta().ref.name, compareName)
	return slices.Insert(items, at, item)
}

func removeSorted[T resource](items []T, item T) []T {
	at, _ := slices.BinarySearchFunc(items, item.meta().ref.name, compareName)
	return slices.Delete(items, at, at+1)
}

// store holds the resources of one kind.
type store[T resource] struct {
	tables map[place]*table[T]
	// namesOnly is set for a kind whose paths Google does not document to take a numeric id.
	namesOnly bool
}

// get finds a resource by name or numeric id.
func (s *store[T]) get(r ref) (item T, found bool) {
	t := s.tables[r.place]
	if t == nil {
		return item, false
	}
	if item, found = t.byName[r.name]; !found && !s.namesOnly {
		if id, err := strconv.ParseUint(r.name, 10, 64); err == nil {
			item, found = t.byID[id]
		}
	}
	return item, found
}

// nameOf returns the name of the resource that r refers to by name or id, or "" if there is none.
func (s *store[T]) nameOf(r ref) string {
	if item, found := s.get(r); found {
		return item.meta().ref.name
	}
	return ""
}

func (s *store[T]) has(r ref) bool {
	_, found := s.get(r)
	return found
}

// holds reports whether this very resource, not a namesake, still exists.
func (s *store[T]) holds(item T) bool {
	current, _ := s.get(item.meta().ref)
	return current == item
}

func (s *store[T]) find(r ref) (T, *Error) {
	item, found := s.get(r)
	if !found {
		return item, notFound(r)
	}
	return item, nil
}

func (s *store[T]) add(item T) {
	m := item.meta()
	t := s.tables[m.ref.place]
	if t == nil {
		if s.tables == nil {
			s.tables = map[place]*table[T]{}
		}
		t = &table[T]{byName: map[string]T{}, byID: map[uint64]T{}, indexed: map[string][]T{}}
		s.tables[m.ref.place] = t
	}
	t.byName[m.ref.name], t.byID[m.id] = item, item
	t.sorted = insertSorted(t.sorted, item)
	at, _ := slices.BinarySearchFunc(t.created, m.serial, compareSerial)
	t.created = slices.Insert(t.created, at, item)
}

func (s *store[T]) remove(item T) {
	if !s.holds(item) {
		return
	}
	s.index(item, nil)
	m := item.meta()
	t := s.tables[m.ref.place]
	delete(t.byName, m.ref.name)
	delete(t.byID, m.id)
	t.sorted = removeSorted(t.sorted, item)
	at, _ := slices.BinarySearchFunc(t.created, m.serial, compareSerial)
	t.created = slices.Delete(t.created, at, at+1)
}

// index replaces the keys under which filters find the resource.
func (s *store[T]) index(item T, keys []string) {
	m := item.meta()
	t := s.tables[m.ref.place]
	for _, key := range m.keys {
		if t.indexed[key] = removeSorted(t.indexed[key], item); len(t.indexed[key]) == 0 {
			delete(t.indexed, key)
		}
	}
	m.keys = keys
	for _, key := range keys {
		t.indexed[key] = insertSorted(t.indexed[key], item)
	}
}

func labelKeys(labels map[string]string) []string {
	keys := make([]string, 0, len(labels))
	for key, value := range labels {
		keys = append(keys, "labels."+key+"="+value)
	}
	return keys
}

// places returns where a project, or with "" any project, has had resources of this kind.
func (s *store[T]) places(project string) []place {
	places := slices.DeleteFunc(slices.Collect(maps.Keys(s.tables)), func(p place) bool { return project != "" && p.project != project })
	slices.SortFunc(places, func(a, b place) int {
		return cmp.Or(strings.Compare(a.project, b.project), strings.Compare(a.scope, b.scope))
	})
	return places
}

func (s *store[T]) all(project string) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, p := range s.places(project) {
			for _, item := range s.tables[p].sorted {
				if !yield(item) {
					return
				}
			}
		}
	}
}
