package subset

import (
	"encoding/json"
	"slices"
	"strings"
)

// Tree is a JSON object that can be edited. Unlike a struct of Google's client, it keeps the fields that the client does
// not know, and tells false from absent. A path is keys with dots between them.
type Tree struct{ members map[string]any }

// TreeOf returns a copy of a value's JSON. The tree is empty if that is not an object.
func TreeOf[T any](value T) Tree {
	if members, ok := decoded(value).(map[string]any); ok {
		return Tree{members}
	}
	return Tree{map[string]any{}}
}

// JSON encodes the tree.
func (t Tree) JSON() json.RawMessage {
	data, _ := json.Marshal(t.members) // It was decoded from JSON.
	return data
}

func (t Tree) child(key string) (Tree, bool) {
	members, ok := t.members[key].(map[string]any)
	return Tree{members}, ok
}

// Leaves returns the sorted paths of the values that are not objects. A list is one value.
func (t Tree) Leaves() []string {
	paths := []string{}
	for key := range t.members {
		child, isObject := t.child(key)
		if !isObject {
			paths = append(paths, key)
		}
		for _, path := range child.Leaves() {
			paths = append(paths, key+"."+path)
		}
	}
	slices.Sort(paths)
	return paths
}

// Has reports whether there is a value or an object at the path.
func (t Tree) Has(path string) bool {
	key, rest, nested := strings.Cut(path, ".")
	if !nested {
		return t.members[key] != nil
	}
	child, _ := t.child(key)
	return child.Has(rest)
}

// Remove deletes what is at the path, and each object that is left empty by that.
func (t Tree) Remove(path string) {
	key, rest, nested := strings.Cut(path, ".")
	if child, _ := t.child(key); nested {
		if !child.Has(rest) {
			return
		}
		if child.Remove(rest); len(child.members) > 0 {
			return
		}
	}
	delete(t.members, key)
}

// Overlay puts each of top's values into the tree, and leaves the tree's others. top must not be used afterwards.
func (t Tree) Overlay(top Tree) {
	for key, value := range top.members {
		below, belowIsObject := t.child(key)
		if above, isObject := top.child(key); isObject && belowIsObject {
			below.Overlay(above)
		} else {
			t.members[key] = value
		}
	}
}
