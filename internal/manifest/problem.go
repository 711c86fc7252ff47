package manifest

import (
	"strconv"
	"strings"
	"unicode"
)

// Severity says whether a problem keeps a manifest from working.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Problem is a fault at a place in a file. Line is 0 if it is about the whole file.
type Problem struct {
	File      string   `json:"file"`
	Line      int      `json:"line"`
	Severity  Severity `json:"severity"`
	Kind      string   `json:"kind,omitempty"`
	Namespace string   `json:"namespace,omitempty"`
	Name      string   `json:"name,omitempty"`
	Path      string   `json:"path"`
	Message   string   `json:"message"`
}

// String returns "file:line: path: message", safe for a terminal. A warning's
// message starts with "warning: ".
func (p Problem) String() string {
	parts := []string{p.File}
	if p.Line > 0 {
		parts[0] += ":" + strconv.Itoa(p.Line)
	}
	if p.Path != "" {
		parts = append(parts, p.Path)
	}
	if p.Severity == Warning {
		parts = append(parts, string(Warning))
	}
	return Printable(strings.Join(append(parts, p.Message), ": "))
}

// Problems is a list of problems.
type Problems []Problem

// Count returns how many problems have that severity.
func (ps Problems) Count(severity Severity) int {
	count := 0
	for _, p := range ps {
		if p.Severity == severity {
			count++
		}
	}
	return count
}

// Printable escapes whatever in text could break a line or command a terminal.
func Printable(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return safe.String()
}
