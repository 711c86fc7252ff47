package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

// Document is one object. Paths into it look like spec.disks[0].labels[team].
type Document struct {
	File string
	// These are empty where the manifest has none.
	APIVersion, Kind, Namespace, Name string

	root *node
}

func newDocument(file string, root *node, apiVersion, kind string) *Document {
	doc := &Document{File: file, root: root}
	doc.APIVersion, doc.Kind = cmp.Or(doc.Text("apiVersion"), apiVersion), cmp.Or(doc.Text("kind"), kind)
	doc.Namespace, doc.Name = doc.Text("metadata.namespace"), doc.Text("metadata.name")
	return doc
}

// GroupKind returns the object's API group and kind.
func (d *Document) GroupKind() schema.GroupKind {
	return schema.FromAPIVersionAndKind(d.APIVersion, d.Kind).GroupKind()
}

// find returns the node at path, or nil, and the line of as much of the path as exists.
func (d *Document) find(path string, anyCase bool) (*node, int) {
	n, line := d.root, d.root.line
	for _, segment := range segments(path) {
		next := n.step(segment)
		if next == nil || !anyCase && n.shape == object && next.key != segment {
			return nil, line
		}
		n, line = next.node, next.line
	}
	return n, line
}

// Line returns the line of path or, if that is absent, of its nearest parent.
func (d *Document) Line(path string) int {
	_, line := d.find(path, true)
	return line
}

// Has reports whether there is a value other than null at path.
func (d *Document) Has(path string) bool {
	n, _ := d.find(path, false)
	return n != nil && (n.shape != scalar || n.value != nil)
}

// Text returns the string at path, or "".
func (d *Document) Text(path string) string {
	if n, _ := d.find(path, false); n != nil {
		text, _ := n.value.(string)
		return text
	}
	return ""
}

// JSON returns the value at path ("" for the whole object), or nil if there is none.
func (d *Document) JSON(path string) []byte {
	n, _ := d.find(path, false)
	if n == nil {
		return nil
	}
	encoded, _ := json.Marshal(n.tree()) // holds only JSON's own types
	return encoded
}

// RepeatedKeys warns of each entry that another with the same key overrides.
func (d *Document) RepeatedKeys() gcpprovider.Findings {
	var findings gcpprovider.Findings
	d.root.walk("", func(path string, entry child) {
		if entry.replaces != 0 {
			findings = append(findings, gcpprovider.Finding{
				Path:    path,
				Message: fmt.Sprintf("overrides the same key on line %d; keep one", entry.replaces),
				Warning: true,
			})
		}
	})
	return findings
}

// Respelt returns the paths below path of the unquoted numbers and booleans that
// do not come back as they were written, like 007, 1.10 or yes.
func (d *Document) Respelt(path string) []string {
	var respelt []string
	if n, _ := d.find(path, false); n != nil {
		n.walk(path, func(path string, entry child) {
			switch value := entry.node.value.(type) {
			case bool, json.Number:
				if fmt.Sprint(value) != entry.node.written {
					respelt = append(respelt, path)
				}
			}
		})
	}
	return respelt
}

// Locate turns findings with paths from the object's root into diagnostics.
func (d *Document) Locate(findings gcpprovider.Findings) Diagnostics {
	diagnostics := make(Diagnostics, len(findings))
	for i, finding := range findings {
		diagnostics[i] = Diagnostic{
			File: d.File, Line: d.Line(finding.Path), Severity: Error,
			Kind: d.Kind, Namespace: d.Namespace, Name: d.Name,
			Path: finding.Path, Message: finding.Message,
		}
		if finding.Warning {
			diagnostics[i].Severity = Warning
		}
	}
	return diagnostics
}

// Rebase makes the paths of a spec's findings start at the object's root, given
// the paths of the spec and of the metadata that goes with it.
func Rebase(findings gcpprovider.Findings, specPath, metadataPath string) gcpprovider.Findings {
	rebased := make(gcpprovider.Findings, len(findings))
	for i, finding := range findings {
		if rest, ok := strings.CutPrefix(finding.Path, "metadata."); ok {
			finding.Path = metadataPath + "." + rest
		} else if finding.Path == "" || finding.Path[0] == '[' {
			finding.Path = specPath + finding.Path
		} else {
			finding.Path = specPath + "." + finding.Path
		}
		rebased[i] = finding
	}
	return rebased
}
