package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// maxAliased bounds the bytes that a file's aliases stand for.
	maxAliased = 32 << 20
	// nodeCost is what each value counts for, besides its text.
	nodeCost = 16
)

var yamlErrorLine = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?`)

type yamlParser struct {
	anchors map[*yaml.Node]anchored
	// size is the expanded size so far, and aliased the share of it from aliases.
	size, aliased int
}

type anchored struct {
	node *node
	size int
}

func parseYAML(text []byte) ([]*node, *syntaxError) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var p yamlParser
	var roots []*node
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return roots, describeYAMLError(err, text)
		}
		p.anchors = map[*yaml.Node]anchored{}
		for _, content := range document.Content {
			root, fault := p.convert(content, 0)
			if fault != nil {
				return roots, fault
			}
			roots = append(roots, root)
		}
	}
}

func describeYAMLError(err error, text []byte) *syntaxError {
	prefix := yamlErrorLine.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(prefix[1])
	message := "is not valid YAML: " + err.Error()[len(prefix[0]):]
	badCharacter := strings.Contains(message, "character")
	switch {
	case badCharacter && bytes.Contains(text, []byte("\n\t")):
		message += "; indent with spaces, not tabs"
	case badCharacter && bytes.Contains(text, []byte("```")):
		message += "; remove the ``` lines"
	case bytes.ContainsRune(text, '\u00a0'):
		message += "; the file has no-break spaces (U+00A0), which YAML does not take for spaces"
	}
	return &syntaxError{line, message}
}

func (p *yamlParser) convert(source *yaml.Node, depth int) (converted *node, fault *syntaxError) {
	if depth > maxDepth {
		return nil, &syntaxError{source.Line, fmt.Sprintf("values are nested more than %d deep", maxDepth)}
	}
	before := p.size
	p.size += nodeCost + len(source.Value)
	switch source.Kind {
	case yaml.AliasNode:
		return p.alias(source)
	case yaml.SequenceNode:
		converted, fault = p.list(source, depth)
	case yaml.MappingNode:
		converted, fault = p.object(source, depth)
	default:
		converted, fault = convertScalar(source)
	}
	if source.Anchor != "" {
		p.anchors[source] = anchored{converted, p.size - before}
	}
	return converted, fault
}

func (p *yamlParser) alias(source *yaml.Node) (*node, *syntaxError) {
	target, ok := p.anchors[source.Alias]
	if !ok {
		return nil, &syntaxError{source.Line, fmt.Sprintf("alias %q must refer to a finished value earlier in the same document", source.Value)}
	}
	p.size += target.size
	if p.aliased += target.size; p.aliased > maxAliased {
		return nil, &syntaxError{source.Line, fmt.Sprintf("its aliases expand to more than %d MiB; use fewer, or nest them less", maxAliased>>20)}
	}
	return target.node, nil
}

func (p *yamlParser) list(source *yaml.Node, depth int) (*node, *syntaxError) {
	n := &node{shape: list, line: source.Line}
	for _, content := range source.Content {
		item, fault := p.convert(content, depth+1)
		if fault != nil {
			return nil, fault
		}
		n.children = append(n.children, child{line: content.Line, node: item})
	}
	return n, nil
}

func (p *yamlParser) object(source *yaml.Node, depth int) (*node, *syntaxError) {
	builder := newObject(source.Line)
	for pair := range slices.Chunk(source.Content, 2) {
		key, fault := p.convert(pair[0], depth+1)
		if fault != nil {
			return nil, fault
		}
		value, fault := p.convert(pair[1], depth+1)
		switch {
		case fault != nil:
			return nil, fault
		case pair[0].Tag == "!!merge":
			if !builder.merge(value) {
				return nil, &syntaxError{pair[0].Line, "<< takes a map or a list of maps"}
			}
		case key.value == nil:
			return nil, &syntaxError{pair[0].Line, "a key must be text; if this is a template, render it first"}
		default:
			builder.put(child{key: fmt.Sprint(key.value), line: pair[0].Line, node: value}, false)
		}
	}
	return builder.node, nil
}

// merge follows kubectl, where a merge also overrides the keys written above it.
func (b *objectBuilder) merge(value *node) bool {
	sources := []child{{node: value}}
	if value.shape == list {
		sources = value.children
	}
	for _, source := range slices.Backward(sources) {
		if source.node.shape != object {
			return false
		}
		for _, entry := range source.node.children {
			b.put(entry, true)
		}
	}
	return true
}

// kubectl reads YAML 1.1, which has more booleans than this parser's 1.2.
var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

func convertScalar(source *yaml.Node) (*node, *syntaxError) {
	n := &node{line: source.Line, written: source.Value, value: source.Value}
	if flag, ok := oldBooleans[source.Value]; ok && (source.Style == 0 || source.Tag == "!!bool") {
		n.value = flag
		return n, nil
	}
	switch source.Tag {
	case "!!null", "!!bool", "!!binary", "!!int", "!!float":
	default:
		return n, nil
	}
	if source.Decode(&n.value) != nil {
		return nil, &syntaxError{source.Line, "the value does not fit its tag " + source.Tag}
	}
	if source.Tag == "!!int" || source.Tag == "!!float" {
		number, err := json.Marshal(n.value)
		if err != nil {
			return nil, &syntaxError{source.Line, fmt.Sprintf("%q is not a number that Kubernetes can store; put it in quotes", source.Value)}
		}
		n.value = json.Number(number)
	}
	return n, nil
}
