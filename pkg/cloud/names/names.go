// Package names holds the rules for the names and paths of Google Cloud resources.
package names

import (
	"regexp"
	"strings"
)

// Every name that goes into a URL, a resource path or a filter must match one of these patterns. Neither admits
// a slash, a quote, a space, "?", "#", "%" or "..", so no name can turn a request towards another resource.
const (
	// Pattern matches the name of a resource, a region or a zone.
	Pattern = `[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?`
	// ProjectPattern matches a project's id or number, with its domain if it has one.
	ProjectPattern = `(?:[a-z0-9][-a-z0-9]{0,62}(?:\.[a-z0-9][-a-z0-9]{0,62}){0,4}:)?[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?`
)

var (
	wholeName    = regexp.MustCompile(`^` + Pattern + `$`)
	wholeProject = regexp.MustCompile(`^` + ProjectPattern + `$`)
)

// Valid reports whether text can be the name of a resource, a region or a zone.
func Valid(text string) bool { return wholeName.MatchString(text) }

// ValidProject reports whether text can be a project's id or number.
func ValidProject(text string) bool { return wholeProject.MatchString(text) }

// RegionOf returns the region of a zone.
func RegionOf(zone string) string { return zone[:max(strings.LastIndexByte(zone, '-'), 0)] }

// LastSegment returns the name at the end of a resource's path or URL.
func LastSegment(link string) string { return link[strings.LastIndexByte(link, '/')+1:] }
