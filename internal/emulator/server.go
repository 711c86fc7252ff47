package emulator

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

// InProcessURL is a base URL for clients of Server.Transport. No socket can listen there.
const InProcessURL = "http://127.0.0.1:0"

const maxRequestBytes = 8 << 20

// Server is an emulated cloud. Compute Engine is at /compute/v1/, GKE Hub at /v1beta/ and /v1/.
type Server struct {
	config Config

	mu      sync.Mutex
	now     time.Time
	agenda  agenda
	events  uint64
	serials uint64

	instances       store[*vm]
	disks           store[*disk]
	operations      store[*operation]
	images          store[*image]
	networks        store[*network]
	subnetworks     store[*subnetwork]
	addresses       store[*address]
	policies        store[*policy]
	targetPools     store[*targetPool]
	instanceGroups  store[*instanceGroup]
	backendServices store[*backendService]
	features        store[*feature]
	hubOperations   store[*hubOperation]

	hubRequests map[requestKey]*hubOperation
	projects    map[string]bool // false once removed
	deleted     map[ref]bool    // names that no longer spring into being
	requests    map[requestKey]*operation
	externalIPs ipPool
	reserved    map[netip.Addr]*address // external addresses

	faults  []*activeFault
	faultID int
	roles   map[string][]string
	revoked map[string]bool
	usage   map[place]*usage
	running map[runningKey]int

	counts     map[countKey]int
	throttled  int
	tokens     int
	writes     []Write
	violations []string
}

// New returns an empty cloud.
func New(config Config) *Server {
	config.CheckDiscovery = config.CheckDiscovery || os.Getenv(CheckDiscoveryVariable) != ""
	return &Server{
		config:         config,
		instanceGroups: store[*instanceGroup]{namesOnly: true},
		projects:       map[string]bool{},
		deleted:        map[ref]bool{},
		requests:       map[requestKey]*operation{},
		hubRequests:    map[requestKey]*hubOperation{},
		externalIPs:    newIPPool(netip.MustParsePrefix("198.18.0.0/15")), // set aside for tests by RFC 2544
		reserved:       map[netip.Addr]*address{},
		roles:          map[string][]string{},
		revoked:        map[string]bool{},
		usage:          map[place]*usage{},
		running:        map[runningKey]int{},
		counts:         map[countKey]int{},
	}
}

// newStored gives a new resource its identity.
func (s *Server) newStored(r ref) stored {
	id := s.newID()
	return stored{ref: r, id: id, serial: s.serials, listedAt: s.now.Add(s.config.Facts.ListLag)}
}

// newID returns a 19-digit id. Like Google's, ids say nothing of order.
func (s *Server) newID() uint64 {
	s.serials++
	return 1<<62 | s.serials*0x9E3779B97F4A7C15&(1<<62-1)
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

// lost is the reply that never arrives.
var lost = reply{}

func jsonReply(status int, value any) reply {
	body, err := json.Marshal(value)
	if err != nil {
		return reply{status: http.StatusInternalServerError, body: []byte(err.Error())}
	}
	return reply{status: status, body: body}
}

func (r reply) writeHeader(h http.Header) {
	h.Set("Content-Type", "application/json; charset=UTF-8")
	h.Set("Content-Length", strconv.Itoa(len(r.body)))
	for name, values := range r.header {
		h[name] = values
	}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer := s.respond(r)
	if answer.status == lost.status {
		panic(http.ErrAbortHandler) // net/http's way to cut the connection
	}
	answer.writeHeader(w.Header())
	w.WriteHeader(answer.status)
	_, _ = w.Write(answer.body) // a client that has left needs no answer
}

// Transport returns a RoundTripper that answers every request from this Server, whatever its host.
func (s *Server) Transport() http.RoundTripper { return transport{s} }

type transport struct{ server *Server }

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		defer func() { _ = r.Body.Close() }()
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	answer := t.server.respond(r)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	if answer.status == lost.status {
		return nil, io.ErrUnexpectedEOF
	}
	response := &http.Response{
		Status: fmt.Sprintf("%d %s", answer.status, http.StatusText(answer.status)), StatusCode: answer.status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: http.Header{}, Request: r,
		Body: io.NopCloser(bytes.NewReader(answer.body)), ContentLength: int64(len(answer.body)),
	}
	answer.writeHeader(response.Header)
	return response, nil
}

func (s *Server) respond(r *http.Request) reply {
	var body bytes.Buffer
	if r.Body != nil {
		body.Grow(int(min(max(r.ContentLength, 0), maxRequestBytes)) + bytes.MinRead)
		if _, err := body.ReadFrom(io.LimitReader(r.Body, maxRequestBytes+1)); err != nil {
			return lost
		}
	}
	if body.Len() > maxRequestBytes {
		return refusal(http.StatusRequestEntityTooLarge, "uploadTooLarge", "Request payload size exceeds the limit: %d bytes.", maxRequestBytes).reply()
	}
	switch path := r.URL.Path; {
	case strings.HasPrefix(path, controlPrefix):
		return s.serveControl(r, body.Bytes())
	case strings.HasPrefix(path, metadataPrefix):
		return s.serveMetadata(r)
	case isTokenPath(path):
		return s.serveToken(r, body.Bytes())
	}
	answer := s.serveAPI(r, body.Bytes())
	if s.config.CheckDiscovery {
		s.witness(r, body.Bytes(), answer)
	}
	return answer
}
