package manifest

import "go.yaml.in/yaml/v3"

// Folded reports whether the text at path is written as a > block, which joins its lines.
func (d *Document) Folded(path string) bool {
	n, found := d.find(path)
	return found && n.at.folded
}

// lineWithin returns the line of the path within, in the YAML that the text at path holds. Only a literal block keeps its
// lines in the file, so for any other text it returns the line of path.
func (d *Document) lineWithin(path, within string) int {
	n, _ := d.find(path)
	var tree yaml.Node
	if within == "" || n.at.blockLine == 0 || yaml.Unmarshal([]byte(n.at.text), &tree) != nil {
		return d.Line(path)
	}
	at, fault := (&parser{line: n.at.blockLine}).locateDocument(&tree)
	if fault != nil {
		return d.Line(path)
	}
	for _, segment := range splitPath(within) {
		at = at.child(segment)
	}
	return at.line
}
