package emulator

import (
	"encoding/base64"
	"iter"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	compute "google.golang.org/api/compute/v1"
)

const maxPageSize = 500

type listWarning = compute.InstancesScopedListWarning

type listReply[T any] struct {
	Kind          string       `json:"kind"`
	ID            string       `json:"id"`
	Items         []T          `json:"items"`
	NextPageToken string       `json:"nextPageToken"`
	SelfLink      string       `json:"selfLink"`
	Warning       *listWarning `json:"warning"`
}

// scopedList is one zone or region of an aggregated list.
type scopedList[T any] struct {
	Items   []T          `json:"<plural>"`
	Warning *listWarning `json:"warning"`
}

type aggregatedReply[T any] struct {
	Kind          string                   `json:"kind"`
	ID            string                   `json:"id"`
	Items         map[string]scopedList[T] `json:"items"`
	NextPageToken string                   `json:"nextPageToken"`
	SelfLink      string                   `json:"selfLink"`
	Unreachables  []string                 `json:"unreachables"`
	Warning       *listWarning             `json:"warning"`
}

// listOptions are the parameters of a list call.
type listOptions struct {
	filter      *filter
	size        int
	newestFirst bool
	// The page starts at this scope and name or serial, so that a page token stays valid when the collection changes.
	fromScope, from string
}

func (s *Server) parseListOptions(c *call, item reflect.Type) (listOptions, *Error) {
	l := listOptions{size: maxPageSize}
	if text := c.query.Get("maxResults"); text != "" {
		size, err := strconv.Atoi(text)
		if err != nil || size < 0 {
			return l, invalid("maxResults", text, "Must be greater than or equal to 0")
		}
		if size > 0 {
			l.size = min(size, maxPageSize)
		}
	}
	order := c.query.Get("orderBy")
	l.newestFirst = order == "creationTimestamp desc"
	if !l.newestFirst && order != "" && order != "name" {
		return l, invalid("orderBy", order, "Only sorting by name or creationTimestamp desc is supported.")
	}
	if text := strings.TrimSpace(c.query.Get("filter")); text != "" {
		if order != "" {
			return l, invalid("orderBy", order, "Specifying both a list filter and sort order is not currently supported.")
		}
		f, fields, err := parseFilter(text, item)
		if err != nil {
			return l, invalid("filter", text, "Invalid list filter expression: %v.", err)
		}
		if s.config.Facts.RefuseOperationIDFilters && (oneOf("clientOperationId", fields...) || oneOf("targetId", fields...)) {
			return l, invalid("filter", text, "Invalid list filter expression.")
		}
		l.filter = &f
	}
	if token := c.query.Get("pageToken"); token != "" {
		text, err := base64.RawURLEncoding.DecodeString(token)
		scope, from, ok := strings.Cut(string(text), " ")
		if err != nil || !ok {
			return l, invalid("pageToken", token, "Supplied restart token is invalid.")
		}
		l.fromScope, l.from = scope, from
	}
	return l, nil
}

func pageToken(scope, from string) string {
	return base64.RawURLEncoding.EncodeToString([]byte(scope + " " + from))
}

func startingAt[T resource](items []T, name string) []T {
	at, _ := slices.BinarySearchFunc(items, name, compareName)
	return items[at:]
}

// candidates yields, in order, the resources that may belong on the page.
func (t *table[T]) candidates(l listOptions) iter.Seq[T] {
	if l.newestFirst {
		end := len(t.created)
		if serial, err := strconv.ParseUint(l.from, 10, 64); err == nil {
			end, _ = slices.BinarySearchFunc(t.created, serial+1, compareSerial)
		}
		return func(yield func(T) bool) {
			for _, item := range slices.Backward(t.created[:end]) {
				if !yield(item) {
					return
				}
			}
		}
	}
	if l.filter == nil || l.filter.keys == nil {
		return slices.Values(startingAt(t.sorted, l.from))
	}
	var items []T
	for _, key := range l.filter.keys {
		items = append(items, startingAt(t.indexed[key], l.from)...)
	}
	slices.SortFunc(items, func(a, b T) int { return compareName(a, b.meta().ref.name) })
	return slices.Values(slices.Compact(items))
}

// page returns up to l.size resources, the token of the next page, and how many were filtered out.
func (t *table[T]) page(l listOptions, now time.Time) (items []T, token string, skipped int) {
	if t == nil {
		return nil, "", 0
	}
	passed := len(startingAt(t.sorted, l.from))
	for item := range t.candidates(l) {
		m := item.meta()
		if m.listedAt.After(now) || l.filter != nil && !l.filter.matches(reflect.ValueOf(item)) {
			continue
		}
		if len(items) < l.size {
			items = append(items, item)
			continue
		}
		token = pageToken(m.ref.scope, m.ref.name)
		if l.newestFirst {
			token = pageToken(m.ref.scope, strconv.FormatUint(m.serial, 10))
		}
		passed -= len(startingAt(t.sorted, m.ref.name))
		break
	}
	if l.filter != nil {
		skipped = passed - len(items)
	}
	return items, token, skipped
}

func unreachable(scope string) *listWarning {
	return &listWarning{Code: "UNREACHABLE", Message: "The scope '" + scope + "' is unreachable; results may be incomplete."}
}

func list[T resource](s *Server, c *call, from *store[T]) (*listReply[T], *Error) {
	l, err := s.parseListOptions(c, reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	items, token, skipped := from.tables[c.target.place].page(l, s.now)
	if err := s.chargeFilter(c, skipped); err != nil {
		return nil, err
	}
	kind := "compute#" + kindName(reflect.TypeFor[T]()) + "List"
	result := &listReply[T]{Kind: kind, ID: c.target.String(), Items: items, NextPageToken: token, SelfLink: c.target.link()}
	if c.hasFault(PartialList) {
		result.Items, result.Warning = items[:len(items)/2], unreachable(c.target.scope)
	}
	return result, nil
}

func aggregatedList[T resource](s *Server, c *call, from *store[T]) (any, *Error) {
	l, err := s.parseListOptions(c, reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	kind := "compute#" + kindName(reflect.TypeFor[T]()) + "AggregatedList"
	result := aggregatedReply[T]{Kind: kind, ID: c.target.String(), Items: map[string]scopedList[T]{}, SelfLink: c.target.link()}
	filteredOut := 0
	for _, scope := range s.scopesOf(c.target.kind) {
		p := place{c.Project, scope}
		if p.scope < l.fromScope {
			continue
		}
		if p.scope != l.fromScope {
			l.from = ""
		}
		if c.hasFault(PartialList) && result.Unreachables == nil &&
			("zones/"+c.fault.Zone == scope || c.fault.Zone == "" && from.tables[p] != nil) {
			result.Unreachables = append(result.Unreachables, p.scope)
			result.Items[p.scope] = scopedList[T]{Warning: unreachable(p.scope)}
			continue
		}
		items, token, skipped := from.tables[p].page(l, s.now)
		filteredOut, l.size = filteredOut+skipped, l.size-len(items)
		var warning *listWarning
		if len(items) == 0 {
			warning = &listWarning{Code: "NO_RESULTS_ON_PAGE", Message: "No results for the scope '" + scope + "'.",
				Data: []*compute.InstancesScopedListWarningData{{Key: "scope", Value: scope}}}
		}
		result.Items[p.scope] = scopedList[T]{items, warning}
		if token != "" {
			result.NextPageToken = token
			break
		}
	}
	return result, s.chargeFilter(c, filteredOut)
}

// scopesOf returns, in order, every scope in which a collection can be listed.
func (s *Server) scopesOf(kind string) []string {
	served := func(prefix string) bool { return s.routes[patternOf("list", prefix+kind)] != nil }
	var scopes []string
	if served(inGlobal) {
		scopes = append(scopes, global)
	}
	for _, region := range regionNames {
		if served(inRegion) {
			scopes = append(scopes, "regions/"+region)
		}
	}
	for _, zone := range zoneNames {
		if served(inZone) {
			scopes = append(scopes, "zones/"+zone)
		}
	}
	return scopes
}
