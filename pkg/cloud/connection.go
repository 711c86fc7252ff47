package cloud

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
)

// computeAPIVersion is what the generated client sends; raw calls must read the same shapes.
const computeAPIVersion = "2026-11-01"

// silent keeps Google's libraries from logging requests, which hold keys and user data.
var silent = slog.New(slog.DiscardHandler)

// connection is everything that follows from one version of a credential.
type connection struct {
	credentialsJSON []byte
	project         string
	tokens          *tokenSource
	http            *http.Client
	compute         *compute.Service
	// Both end in a slash.
	computeBase, hubBase string
}

func (p *Clients) connect(useDefault bool, credentialsJSON []byte) (*connection, error) {
	who, err := p.identify(useDefault, credentialsJSON)
	if err != nil {
		return nil, err
	}
	conn := &connection{
		credentialsJSON: credentialsJSON,
		project:         who.project,
		tokens:          who.tokens,
		computeBase:     baseURL(cmp.Or(p.config.ComputeEndpoint, "https://compute."+who.universe), "/compute/v1/"),
		hubBase:         baseURL(cmp.Or(p.config.HubEndpoint, "https://gkehub."+who.universe), "/"),
	}
	conn.http = &http.Client{
		Transport:     &signer{next: p.config.Transport, identity: who, userAgent: p.config.UserAgent},
		CheckRedirect: refuseRedirect,
	}
	conn.compute, err = compute.NewService(p.ctx,
		option.WithHTTPClient(conn.http), option.WithEndpoint(conn.computeBase), option.WithLogger(silent))
	if err != nil {
		return nil, &Error{Class: Denied, Code: CodeBadCredentials, Message: "cannot set up the Compute Engine client: " + err.Error()}
	}
	return conn, nil
}

// A redirect would carry a token to a host that nobody approved.
func refuseRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

func baseURL(endpoint, defaultPath string) string {
	endpoint = strings.TrimSuffix(endpoint, "/")
	if parsed, err := url.Parse(endpoint); err == nil && parsed.Path == "" {
		return endpoint + defaultPath
	}
	return endpoint + "/"
}

// doJSON makes a call that the generated client cannot. The caller escapes address; body may be nil.
func (conn *connection) doJSON(ctx context.Context, verb, address string, body, reply any) error {
	var content io.Reader
	if body != nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			return fmt.Errorf("encoding the request: %w", err)
		}
		content = bytes.NewReader(encoded)
	}
	request, err := http.NewRequestWithContext(ctx, verb, address, content)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if strings.HasPrefix(address, conn.computeBase) {
		request.Header.Set("X-Goog-Api-Version", computeAPIVersion)
	}
	response, err := conn.http.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if err := googleapi.CheckResponse(response); err != nil {
		return err
	}
	return json.NewDecoder(response.Body).Decode(reply)
}

// signer adds the token to each request.
type signer struct {
	next      http.RoundTripper
	identity  *identity
	userAgent string
}

func (s *signer) RoundTrip(request *http.Request) (*http.Response, error) {
	token, err := s.identity.tokens.token(request.Context())
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+token)
	if s.identity.quotaProject != "" {
		request.Header.Set("X-Goog-User-Project", s.identity.quotaProject)
	}
	if s.userAgent != "" {
		request.Header.Set("User-Agent", s.userAgent)
	}
	response, err := s.next.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		s.identity.tokens.discard(token)
	}
	return response, err
}
