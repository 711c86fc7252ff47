package emulator

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// stored is what the emulator keeps about any resource, in addition to Google's fields.
type stored struct {
	ref       ref
	id        uint64
	serial    uint64    // Serials give the order of creation.
	listedAt  time.Time // Lists omit the resource until then.
	visibleAt time.Time // Reads of the resource answer 404 until then.
	busy      bool      // Its insert, or a change that blocks others, is running.
	changing  bool      // A change is running. It blocks other changes, but not references.
	generated bool      // Google made it as a part of another resource.
	keys      []string  // Filters find the resource under these index keys.
}

func (s *stored) meta() *stored { return s }

// A resource is a pointer to a struct that embeds Google's type first, and then stored.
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
	indexed map[string][]T // Each slice is sorted by name.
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
	// byProjectNumber is set for GKE Hub, where a project's id and its number name the same resource.
	byProjectNumber bool
}

// get finds a resource by name or numeric id.
func (s *store[T]) get(r ref) (item T, found bool) {
	if s.byProjectNumber {
		r = byNumber(r)
	}
	t := s.tables[r.place]
	if t == nil {
		return item, false
	}
	if id, err := strconv.ParseUint(r.name, 10, 64); err == nil && !s.namesOnly {
		item, found = t.byID[id]
	} else {
		item, found = t.byName[r.name]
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

// holds reports whether the resource still exists. Another resource with the same name does not count.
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
	s.indexLabels(item)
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
		t.indexed[key] = removeSorted(t.indexed[key], item)
		if len(t.indexed[key]) == 0 {
			delete(t.indexed, key)
		}
	}
	m.keys = keys
	for _, key := range keys {
		t.indexed[key] = insertSorted(t.indexed[key], item)
	}
}

// indexLabels must run after each change of labels, because a filter on a label reads only the index.
func (s *store[T]) indexLabels(item T) {
	fields := reflect.ValueOf(item).Elem()
	var keys []string
	if labels := wireTypeOf(fields.Type()).byName["labels"]; labels != nil {
		for key, value := range fields.FieldByIndex(labels.index).Interface().(map[string]string) {
			keys = append(keys, "labels."+key+"="+value)
		}
	}
	s.index(item, keys)
}

// all returns a project's resources, sorted by scope and name. An empty project means all projects.
func (s *store[T]) all(project string) []T {
	places := slices.SortedFunc(maps.Keys(s.tables), func(a, b place) int {
		return cmp.Or(strings.Compare(a.project, b.project), strings.Compare(a.scope, b.scope))
	})
	var items []T
	for _, p := range places {
		if project == "" || p.project == project {
			items = append(items, s.tables[p].sorted...)
		}
	}
	return items
}
