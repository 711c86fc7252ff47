package manifest

import (
	"regexp"
	"strconv"
	"strings"
)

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

// splitPath splits a path like a.b[0]["c d"] into its keys and indexes.
func splitPath(path string) []string {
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
