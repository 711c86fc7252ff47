//go:build conformance

package conformance

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
)

// fields holds a resource's values by path, such as vm/disks/0/boot.
type fields map[string]string

// flatten reads a resource's JSON. The two sides work in two projects, so the project becomes $P.
func flatten(t *testing.T, project string, resource any) fields {
	t.Helper()
	data, err := json.Marshal(resource)
	if err != nil {
		t.Fatal(err)
	}
	var tree any
	if err := json.Unmarshal([]byte(strings.ReplaceAll(string(data), project, "$P")), &tree); err != nil {
		t.Fatal(err)
	}
	found := fields{}
	found.add("", tree)
	if len(found) == 0 {
		t.Fatalf("%s has no such resource", project)
	}
	return found
}

func (f fields) add(at string, value any) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		if len(value) == 0 {
			f[at] = "{}"
		}
		for key, item := range value {
			f.add(path.Join(at, key), item)
		}
	case []any:
		for i, item := range value {
			f.add(path.Join(at, fmt.Sprint(i)), item)
		}
	default:
		f[at] = fmt.Sprint(value)
	}
}

// isIdentity reports whether a field may differ between two resources, however they were made.
func isIdentity(at string) bool {
	name := path.Base(at)
	return name == "id" || name == "selfLinkWithId" || name == "networkIP" || strings.HasSuffix(name, "Timestamp") ||
		strings.HasSuffix(strings.ToLower(name), "fingerprint")
}

// A difference is an expected one between the resource that gcloud makes and ours.
// All three strings are patterns for path.Match, and "" is an absent field.
type difference struct{ at, gcloud, ours, because string }

func matches(pattern, text string) bool {
	matched, _ := path.Match(pattern, text)
	return matched || pattern == anything && text != ""
}

const anything = "**"

// compare fails for a difference that is not listed, and for a listed one that is not there.
func compare(t *testing.T, gcloud, ours fields, expected []difference) {
	t.Helper()
	all := maps.Clone(gcloud)
	maps.Copy(all, ours)
	seen, agreed := map[difference]bool{}, 0
	for _, at := range slices.Sorted(maps.Keys(all)) {
		i := slices.IndexFunc(expected, func(d difference) bool {
			return matches(d.at, at) && matches(d.gcloud, gcloud[at]) && matches(d.ours, ours[at])
		})
		switch {
		case isIdentity(at):
		case gcloud[at] == ours[at]:
			agreed++
		case i < 0:
			t.Errorf("%s is %q from gcloud, but %q from the controller", at, gcloud[at], ours[at])
		default:
			seen[expected[i]] = true
		}
	}
	for _, d := range expected {
		if !seen[d] {
			t.Errorf("%s no longer differs, though %s", d.at, d.because)
		}
	}
	t.Logf("%d fields agree, and %d listed differences apply", agreed, len(seen))
}
