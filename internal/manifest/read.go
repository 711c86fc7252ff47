// Package manifest reads Kubernetes manifests as people save them, gives each
// value the meaning that kubectl would, and remembers its line.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileSize = 64 << 20
	// A parsed value takes a hundred times the two bytes that can spell it.
	maxValues = 4 << 20
	maxDepth  = 200
)

// Set is the content of some files.
type Set struct {
	// Documents holds the objects in the order read, with Lists unpacked.
	Documents []*Document
	// Diagnostics holds what kept a file, or a part of one, from being read.
	Diagnostics Diagnostics
}

// Read reads files, folders (their .yaml, .yml and .json files, at any depth)
// and, for "-", stdin. A file that cannot be read is a diagnostic, and the rest are
// still read.
func Read(paths []string, stdin io.Reader) *Set {
	set := &Set{}
	seen := map[string]bool{}
	readOnce := func(path string) {
		if clean := filepath.Clean(path); !seen[clean] {
			seen[clean] = true
			set.readFile(path, stdin)
		}
	}
	for _, path := range paths {
		if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
			readOnce(path)
			continue
		}
		for _, file := range set.manifestsIn(path) {
			readOnce(file)
		}
	}
	return set
}

// Parse reads the content of one file.
func Parse(file string, content []byte) *Set {
	set := &Set{}
	set.parse(file, content)
	return set
}

// Find returns the last object of that kind, namespace and name, or nil. An
// object without a namespace may be applied to any, and so matches any.
func (s *Set) Find(group, kind, namespace, name string) *Document {
	for _, doc := range slices.Backward(s.Documents) {
		inNamespace := doc.Namespace == namespace || doc.Namespace == "" || namespace == ""
		if doc.Name == name && doc.Kind == kind && inNamespace && doc.GroupKind().Group == group {
			return doc
		}
	}
	return nil
}

func (s *Set) fail(file string, line int, message string) {
	s.Diagnostics = append(s.Diagnostics, Diagnostic{File: file, Line: line, Severity: Error, Message: message})
}

func (s *Set) failToRead(file string, err error) {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	s.fail(file, 0, "cannot be read: "+err.Error())
}

func (s *Set) manifestsIn(folder string) []string {
	var files []string
	// The separator makes the walk enter a folder given by a symbolic link.
	root := folder + string(filepath.Separator)
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		hidden := err == nil && path != root && strings.HasPrefix(entry.Name(), ".")
		switch {
		case err != nil:
			s.failToRead(path, err)
		case hidden && entry.IsDir():
			return filepath.SkipDir
		case !hidden && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
			if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
				files = append(files, path)
			}
		}
		return nil
	})
	if len(files) == 0 {
		s.fail(folder, 0, "has no .yaml, .yml or .json file")
	}
	return files
}

func (s *Set) readFile(path string, stdin io.Reader) {
	source := stdin
	if path == "-" {
		path = "<stdin>"
	} else {
		file, err := os.Open(path)
		if err != nil {
			s.failToRead(path, err)
			return
		}
		defer file.Close()
		source = file
	}
	content, err := io.ReadAll(io.LimitReader(source, maxFileSize+1))
	if err != nil {
		s.failToRead(path, err)
		return
	}
	s.parse(path, content)
}

func (s *Set) parse(file string, content []byte) {
	if len(content) > maxFileSize {
		s.fail(file, 0, fmt.Sprintf("is larger than %d MiB; split it into smaller files", maxFileSize>>20))
		return
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		s.fail(file, 0, "is not text: save it as UTF-8, or as UTF-16 with a byte-order mark")
		return
	}
	separators := 0
	for _, separator := range []string{"\n", "\r", ",", "[", "{", "- "} {
		separators += bytes.Count(text, []byte(separator))
	}
	if separators > maxValues {
		s.fail(file, 0, "has over four million lines and values; split it into smaller files")
		return
	}
	roots, fault := parseText(text)
	for _, root := range roots {
		s.add(file, root, "", "")
	}
	if fault != nil {
		s.fail(file, fault.line, fault.message)
	} else if !slices.ContainsFunc(roots, func(root *node) bool { return root.shape != scalar || root.value != nil }) {
		// A failed export leaves this, and must not pass for a clean result.
		s.Diagnostics = append(s.Diagnostics, Diagnostic{File: file, Severity: Warning, Message: "is empty"})
	}
}

// syntaxError ends the reading of a file.
type syntaxError struct {
	line    int
	message string
}

// parseText returns the documents before the first fault.
func parseText(text []byte) ([]*node, *syntaxError) {
	start := bytes.TrimSpace(text)
	if !bytes.HasPrefix(start, []byte("{")) && !bytes.HasPrefix(start, []byte("[")) {
		return parseYAML(text)
	}
	roots, fault := parseJSON(text)
	if fault == nil {
		return roots, nil
	}
	// YAML may start with a bracket too.
	if yamlRoots, yamlFault := parseYAML(text); yamlFault == nil || len(yamlRoots) > len(roots) {
		return yamlRoots, yamlFault
	}
	return roots, fault
}

// add files root as a document. The items of a typed list may leave out their
// apiVersion and kind.
func (s *Set) add(file string, root *node, apiVersion, kind string) {
	switch root.shape {
	case scalar:
		if root.value != nil {
			s.fail(file, root.line, "is not a Kubernetes object: expected a map with apiVersion and kind")
		}
		return
	case list:
		for _, item := range root.children {
			s.add(file, item.node, apiVersion, kind)
		}
		return
	}
	doc := newDocument(file, root, apiVersion, kind)
	items := root.child("items")
	itemKind, namedList := strings.CutSuffix(doc.Kind, "List")
	switch {
	case items == nil || doc.Kind == "" && doc.APIVersion == "":
		s.Documents = append(s.Documents, doc)
	case namedList && itemKind != "":
		s.add(file, items.node, doc.APIVersion, itemKind)
	default: // To kubectl, any object with items is a list.
		s.add(file, items.node, "", "")
	}
}
