//go:build conformance

package conformance

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

// A recorder keeps the writes that a client sends. The cloud does not read all of a request back.
type recorder struct {
	mutex  sync.Mutex
	writes []write
}

type write struct {
	method string
	url    url.URL
	body   []byte
}

func (r *recorder) before(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // The emulator refuses a body that was cut short.
		request.Body = io.NopCloser(bytes.NewReader(body))
		if request.Method != http.MethodGet && !strings.Contains(request.URL.Path, "/operations/") {
			r.mutex.Lock()
			r.writes = append(r.writes, write{request.Method, *request.URL, body})
			r.mutex.Unlock()
		}
		next.ServeHTTP(w, request)
	})
}

// last returns the latest write whose path and body, with a space between them, match the pattern.
func (r *recorder) last(t *testing.T, pattern string) write {
	t.Helper()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, w := range slices.Backward(r.writes) {
		if regexp.MustCompile(pattern).MatchString(w.url.Path + " " + string(w.body)) {
			return w
		}
	}
	t.Fatalf("none of %d writes matches %s", len(r.writes), pattern)
	return write{}
}

// Google takes a reference as a URL, or as a path with or without the project.
var referenceStart = regexp.MustCompile(`^(https?://[^/]+/compute/v1/)?(projects/\$P/)?`)

// requestFields reads a request's body, and gives each reference its shortest form.
func requestFields(t *testing.T, project string, body []byte) fields {
	t.Helper()
	found := flatten(t, project, json.RawMessage(body))
	for at, value := range found {
		found[at] = referenceStart.ReplaceAllString(value, "")
	}
	return found
}
