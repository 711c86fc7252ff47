package emulator

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// filter is a compiled list filter.
type filter struct {
	matches func(reflect.Value) bool
	// If keys is not nil, every match has at least one of these index keys.
	keys []string
}

type filterParser struct {
	rest              string
	typ               reflect.Type
	fields            []string
	regular, compared bool // These record which dialects the filter has used.
}

// parseFilter reads either of Compute's dialects: comparisons joined by AND and OR, or
// "field eq RE2" terms. It also returns the fields that the filter names.
func parseFilter(text string, t reflect.Type) (filter, []string, error) {
	p := &filterParser{rest: text, typ: t}
	f, err := p.conjunction()
	switch {
	case err != nil:
	case p.rest != "":
		err = fmt.Errorf("unexpected %q", p.rest)
	case p.regular && p.compared:
		err = errors.New("regular expressions cannot be mixed with comparisons, AND or OR")
	}
	return f, p.fields, err
}

func (p *filterParser) take(token string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimLeft(p.rest, " "), token)
	return found
}

func (p *filterParser) keyword(word string) bool {
	p.rest = strings.TrimLeft(p.rest, " ")
	if strings.HasPrefix(p.rest, word+" ") || strings.HasPrefix(p.rest, word+"(") {
		p.compared = true
		return p.take(word)
	}
	return false
}

func (p *filterParser) conjunction() (filter, error) {
	all, err := p.disjunction()
	for err == nil && (p.keyword("AND") || p.rest != "" && p.rest[0] != ')') {
		left := all
		var right filter
		right, err = p.disjunction()
		all.matches = func(v reflect.Value) bool { return left.matches(v) && right.matches(v) }
		if all.keys == nil {
			all.keys = right.keys
		}
	}
	return all, err
}

// disjunction binds tighter than conjunction, as in all of Google's filters.
func (p *filterParser) disjunction() (filter, error) {
	either, err := p.term()
	for err == nil && p.keyword("OR") {
		left := either
		var right filter
		right, err = p.term()
		either = filter{matches: func(v reflect.Value) bool { return left.matches(v) || right.matches(v) }}
		if left.keys != nil && right.keys != nil {
			either.keys = slices.Concat(left.keys, right.keys)
		}
	}
	return either, err
}

var (
	comparisonStart = regexp.MustCompile(`^([A-Za-z][\w.-]*)(?:\s*(!=|>=|<=|=|>|<|:)|\s+(eq|ne)\s)\s*`)
	literalSuffix   = regexp.MustCompile(`^\.\*(/[\w-]+)+$`)
)

func (p *filterParser) term() (filter, error) {
	if p.keyword("NOT") {
		inner, err := p.term()
		return filter{matches: func(v reflect.Value) bool { return !inner.matches(v) }}, err
	}
	if p.take("(") {
		inner, err := p.conjunction()
		if err == nil && !p.take(")") {
			err = errors.New("missing )")
		}
		return inner, err
	}
	start := comparisonStart.FindStringSubmatch(p.rest)
	if start == nil {
		return filter{}, fmt.Errorf("no comparison at %q", p.rest)
	}
	p.rest = p.rest[len(start[0]):]
	field, operator, regular := start[1], start[2]+start[3], start[3] != ""
	p.fields = append(p.fields, field)
	p.regular, p.compared = p.regular || regular, p.compared || !regular
	path := strings.Split(field, ".")
	if !hasPath(p.typ, path) {
		return filter{}, fmt.Errorf("unknown field %q", field)
	}
	literal, err := p.literal(regular)
	if err != nil {
		return filter{}, err
	}
	test, err := valueTest(operator, literal)
	negated := operator == "ne" || operator == "!="
	f := filter{matches: func(v reflect.Value) bool { return anyValue(v, path, test) != negated }}
	switch {
	case operator == "=" && path[0] == "labels" && !strings.Contains(literal, "*"):
		f.keys = []string{field + "=" + literal}
	case field == "targetLink" && operator == "eq" && literalSuffix.MatchString(literal):
		f.keys = []string{"target=" + lastPart(literal)}
	}
	return f, err
}

func (p *filterParser) literal(regular bool) (string, error) {
	if p.rest != "" && (p.rest[0] == '"' || p.rest[0] == '\'') {
		quote := p.rest[:1]
		for i := 1; i < len(p.rest); i++ {
			switch p.rest[i] {
			case '\\':
				i++
			case quote[0]:
				literal := strings.ReplaceAll(p.rest[1:i], `\`+quote, quote)
				p.rest = p.rest[i+1:]
				return literal, nil
			}
		}
		return "", errors.New("missing closing quote")
	}
	end, depth := 0, 0
	for ; end < len(p.rest); end++ {
		c := p.rest[end]
		if c == ')' && depth == 0 || c == ' ' && !regular {
			break
		}
		switch c {
		case '(':
			depth++
		case ')':
			depth--
		}
	}
	literal := strings.TrimSpace(p.rest[:end])
	p.rest = p.rest[end:]
	if literal == "" {
		return "", errors.New("missing value")
	}
	return literal, nil
}

func valueTest(operator, literal string) (func(string) bool, error) {
	switch operator {
	case "eq", "ne":
		pattern, err := regexp.Compile("^(?:" + literal + ")$")
		return pattern.MatchString, err
	case "=", "!=", ":":
		if prefix, ok := strings.CutSuffix(literal, "*"); ok {
			return func(value string) bool { return strings.HasPrefix(value, prefix) }, nil
		}
		return func(value string) bool { return value == literal }, nil
	}
	return func(value string) bool {
		order := strings.Compare(value, literal)
		a, errA := strconv.ParseFloat(value, 64)
		if b, errB := strconv.ParseFloat(literal, 64); errA == nil && errB == nil {
			order = cmp.Compare(a, b)
		}
		return strings.Contains(operator, [...]string{"<", "=", ">"}[order+1])
	}, nil
}

func hasPath(t reflect.Type, path []string) bool {
	t = elementOf(t)
	switch {
	case len(path) == 0:
		return true
	case t.Kind() == reflect.Map:
		return hasPath(t.Elem(), path[1:])
	case t.Kind() == reflect.Struct:
		field := wireTypeOf(t).byName[path[0]]
		return field != nil && hasPath(field.typ, path[1:])
	}
	return false
}

// anyValue reports whether the test holds for one of the values at the path.
func anyValue(v reflect.Value, path []string, test func(string) bool) bool {
	switch v.Kind() {
	case reflect.Invalid:
		return false
	case reflect.Pointer:
		return anyValue(v.Elem(), path, test)
	case reflect.Slice:
		for i := range v.Len() {
			if anyValue(v.Index(i), path, test) {
				return true
			}
		}
		return false
	case reflect.Map:
		if len(path) == 0 {
			return v.Len() > 0 && test("")
		}
		return anyValue(v.MapIndex(reflect.ValueOf(path[0])), path[1:], test)
	case reflect.Struct:
		if len(path) == 0 {
			return test("")
		}
		return anyValue(v.FieldByIndex(wireTypeOf(v.Type()).byName[path[0]].index), path[1:], test)
	case reflect.String:
		return test(v.String())
	}
	return test(string(appendJSON(nil, v, nil)))
}
