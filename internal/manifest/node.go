package manifest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type shape uint8

const (
	scalar shape = iota
	list
	object
)

// node is a JSON value with its place in a file. Aliases share their anchor's node.
type node struct {
	shape shape
	line  int
	// value is a scalar's: nil, a string, a bool or a json.Number.
	value any
	// written is how a scalar was spelt.
	written  string
	children []child
	// index finds a map's children by key.
	index map[string]int
}

// child is an entry of a map or, without a key, of a list.
type child struct {
	key string
	// line is the key's.
	line int
	// replaces is the line of an earlier entry with this key that was lost, or 0.
	replaces int
	node     *node
}

func (n *node) child(key string) *child {
	if i, ok := n.index[key]; ok {
		return &n.children[i]
	}
	return nil
}

// step is child for a segment of a path: an index, or a key in any letter case.
func (n *node) step(segment string) *child {
	if n.shape == list {
		if i, err := strconv.Atoi(segment); err == nil && i >= 0 && i < len(n.children) {
			return &n.children[i]
		}
		return nil
	}
	if exact := n.child(segment); exact != nil {
		return exact
	}
	if i := slices.IndexFunc(n.children, func(c child) bool { return strings.EqualFold(c.key, segment) }); i >= 0 {
		return &n.children[i]
	}
	return nil
}

// tree returns the value in the form of encoding/json.
func (n *node) tree() any {
	switch n.shape {
	case list:
		items := make([]any, len(n.children))
		for i, item := range n.children {
			items[i] = item.node.tree()
		}
		return items
	case object:
		entries := make(map[string]any, len(n.children))
		for _, entry := range n.children {
			entries[entry.key] = entry.node.tree()
		}
		return entries
	}
	return n.value
}

// walk visits everything below n, parents first.
func (n *node) walk(path string, visit func(path string, c child)) {
	for i, c := range n.children {
		childPath := n.pathOf(path, i)
		visit(childPath, c)
		c.node.walk(childPath, visit)
	}
}

func (n *node) pathOf(parent string, i int) string {
	if n.shape == list {
		return parent + "[" + strconv.Itoa(i) + "]"
	}
	return Join(parent, n.children[i].key)
}

// objectBuilder keeps the last of several entries with one key, as kubectl does.
type objectBuilder struct {
	node *node
	// merged holds the keys that came from a merge, which are meant to be overridden.
	merged map[string]bool
}

func newObject(line int) *objectBuilder {
	return &objectBuilder{node: &node{shape: object, line: line, index: map[string]int{}}, merged: map[string]bool{}}
}

func (b *objectBuilder) put(entry child, merged bool) {
	if i, repeated := b.node.index[entry.key]; !repeated {
		b.node.index[entry.key] = len(b.node.children)
		b.node.children = append(b.node.children, entry)
	} else {
		if !b.merged[entry.key] {
			entry.replaces = b.node.children[i].line
		}
		b.node.children[i] = entry
	}
	if merged || b.merged[entry.key] {
		b.merged[entry.key] = merged
	}
}

var (
	plainField = regexp.MustCompile(`^[-\w]+$`)
	plainKey   = regexp.MustCompile(`^[-\w./]+$`)
)

// Join returns the path of a map's entry, like spec.zone or labels[team].
func Join(parent, key string) string {
	keyed := strings.HasSuffix(strings.ToLower(parent), "labels") || strings.HasSuffix(parent, "annotations")
	switch {
	case !plainKey.MatchString(key):
		return parent + "[" + strconv.Quote(key) + "]"
	case keyed || !plainField.MatchString(key):
		return parent + "[" + key + "]"
	case parent == "":
		return key
	}
	return parent + "." + key
}

// segments splits a path like a.b[0]["c d"] into its keys and indexes.
func segments(path string) []string {
	var parts []string
	for path != "" {
		var part string
		if rest, bracketed := strings.CutPrefix(path, "["); !bracketed {
			path = strings.TrimPrefix(path, ".")
			end := strings.IndexAny(path+".", ".[")
			part, path = path[:end], path[end:]
		} else if quoted, err := strconv.QuotedPrefix(rest); err == nil {
			part, _ = strconv.Unquote(quoted)
			path = strings.TrimPrefix(rest[len(quoted):], "]")
		} else {
			part, path, _ = strings.Cut(rest, "]")
		}
		parts = append(parts, part)
	}
	return parts
}
