package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// jsonParser exists beside the YAML one because YAML takes neither a stream of
// JSON values, as jq prints, nor escaped surrogate pairs.
type jsonParser struct {
	text    []byte
	decoder *json.Decoder
	offset  int64
	line    int
}

func parseJSON(text []byte) ([]*node, *syntaxError) {
	p := &jsonParser{text: text, decoder: json.NewDecoder(bytes.NewReader(text)), line: 1}
	p.decoder.UseNumber()
	var roots []*node
	for len(bytes.TrimSpace(text[p.offset:])) > 0 {
		root, err := p.value(0)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return roots, &syntaxError{p.line, "is not valid JSON: it ends too early"}
		} else if err != nil {
			return roots, &syntaxError{p.line, "is not valid JSON: " + err.Error()}
		}
		roots = append(roots, root)
	}
	return roots, nil
}

func (p *jsonParser) token() (json.Token, error) {
	token, err := p.decoder.Token()
	end := p.decoder.InputOffset()
	p.line += bytes.Count(p.text[p.offset:end], []byte("\n"))
	p.offset = end
	return token, err
}

func (p *jsonParser) value(depth int) (*node, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("values are nested more than %d deep", maxDepth)
	}
	token, err := p.token()
	switch {
	case err != nil:
		return nil, err
	case token == json.Delim('['):
		return p.list(depth)
	case token == json.Delim('{'):
		return p.object(depth)
	}
	n := &node{line: p.line, value: token}
	if _, isText := token.(string); !isText {
		n.written = fmt.Sprint(token)
	}
	// kubectl sends 3.0 as 3.
	if number, ok := token.(json.Number); ok && strings.ContainsAny(n.written, ".eE") {
		if value, err := number.Float64(); err == nil {
			shortest, _ := json.Marshal(value)
			n.value = json.Number(shortest)
		}
	}
	return n, nil
}

func (p *jsonParser) list(depth int) (*node, error) {
	n := &node{shape: list, line: p.line}
	for p.decoder.More() {
		item, err := p.value(depth + 1)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child{line: item.line, node: item})
	}
	_, err := p.token()
	return n, err
}

func (p *jsonParser) object(depth int) (*node, error) {
	builder := newObject(p.line)
	for p.decoder.More() {
		key, err := p.token()
		if err != nil {
			return nil, err
		}
		entry := child{key: fmt.Sprint(key), line: p.line}
		if entry.node, err = p.value(depth + 1); err != nil {
			return nil, err
		}
		builder.put(entry, false)
	}
	_, err := p.token()
	return builder.node, err
}
