package cloud

import (
	"context"
	"iter"
	"reflect"
	"regexp"
	"strings"
)

const (
	maxPageSize = 500
	// newestFirst finds recent items without a filter. Google charges a filter for every item that it leaves out.
	newestFirst = "creationTimestamp desc"
	// With more labels than this, an unfiltered list is simpler than a long filter.
	maxFilterLabels = 16
)

var labelKey = regexp.MustCompile(`^[a-z][-_a-z0-9]{0,62}$`)

// pages reads a list with one call for each page, so that each passes the limiter. A loop that goes on after
// an error asks for the same page again.
func pages[P any](ctx context.Context, c *Client, method Method, where location,
	read func(ctx context.Context, conn *connection, pageToken string) (page P, nextPageToken string, err error),
) iter.Seq2[P, error] {
	return func(yield func(P, error) bool) {
		var current, next string
		for {
			page, err := call(ctx, c, method, where, func(ctx context.Context, conn *connection) (page P, err error) {
				page, next, err = read(ctx, conn, current)
				return page, err
			})
			if !yield(page, err) || err == nil && next == "" {
				return
			}
			if err == nil {
				current = next
			}
		}
	}
}

// listRequest is a request of the generated client whose reply is a page.
type listRequest[R, P any] interface {
	request[R, P]
	PageToken(string) R
}

// listPages is pages for a request of the generated client.
func listPages[R listRequest[R, P], P any](ctx context.Context, c *Client, method Method, where location, list R) iter.Seq2[*P, error] {
	return pages(ctx, c, method, where, func(ctx context.Context, _ *connection, pageToken string) (*P, string, error) {
		if pageToken != "" {
			list.PageToken(pageToken)
		}
		page, err := list.Context(ctx).Do()
		if err != nil {
			return nil, "", err
		}
		// Every generated page has this field, but none has a method that returns it.
		return page, reflect.ValueOf(page).Elem().FieldByName("NextPageToken").String(), nil
	})
}

// recentPages says how far to read a newest-first list for about that many recent items. Beyond that, it is
// cheaper to read the rest one by one.
func recentPages(items int) (size int64, count int) {
	return int64(min(2*items+20, maxPageSize)), 2*items/maxPageSize + 3
}

// ownedFilter matches resources that have any of these label keys with the value "owned". It is empty if there
// are too many, or if one is not a valid key, because such text could change the filter's meaning.
func ownedFilter(labels []string) string {
	if len(labels) > maxFilterLabels {
		return ""
	}
	var terms []string
	for _, label := range labels {
		if !labelKey.MatchString(label) {
			return ""
		}
		terms = append(terms, "(labels."+label+" = owned)")
	}
	return strings.Join(terms, " OR ")
}

// withFilter calls list with the filter, and the method under which such a list counts. The quota for filters is small,
// cannot be raised, and is shared with every program in the project. While it is used up, list gets no filter.
func withFilter[T any](c *Client, method Method, where location, filter string, list func(Method, string) (T, error)) (T, error) {
	if filter != "" && !c.clients.limiter(where, filteredLists).refusesFilters() {
		if result, err := list(method.filtered(), filter); !isFilterRefusal(Classify(err)) {
			return result, err
		}
	}
	return list(method, "")
}

var filterQuota = regexp.MustCompile(`(?i)filtered.list.cost`)

func isFilterRefusal(failure *Error) bool {
	return failure != nil && filterQuota.MatchString(failure.Message)
}

// filterBy narrows a list, unless the filter is empty.
func filterBy[R interface{ Filter(string) R }](list R, filter string) R {
	if filter == "" {
		return list
	}
	return list.Filter(filter)
}
