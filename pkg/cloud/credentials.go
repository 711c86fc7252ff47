package cloud

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"golang.org/x/sync/semaphore"
	"google.golang.org/api/compute/v1"
)

const (
	defaultUniverse = "googleapis.com"
	tokenTimeout    = 30 * time.Second
	// After a failed fetch, callers share the failure for this long.
	tokenRetryPause = 2 * time.Second
)

// identity is the account that a connection acts as.
type identity struct {
	project, quotaProject, universe string
	tokens                          *tokenSource
}

// credentialsFile holds the fields of Google's credential formats that we read or vet.
type credentialsFile struct {
	Type             credentials.CredType `json:"type"`
	ProjectID        string               `json:"project_id"`
	QuotaProjectID   string               `json:"quota_project_id"`
	UniverseDomain   string               `json:"universe_domain"`
	ClientEmail      string               `json:"client_email"`
	PrivateKey       string               `json:"private_key"`
	TokenURI         string               `json:"token_uri"`
	TokenURL         string               `json:"token_url"`
	TokenInfoURL     string               `json:"token_info_url"`
	ImpersonationURL string               `json:"service_account_impersonation_url"`
	Source           *subjectTokenSource  `json:"credential_source"`
	// This stays raw, so that we vet the same bytes that Google's library will read.
	SourceCredentials json.RawMessage `json:"source_credentials"`
}

type subjectTokenSource struct {
	File          string    `json:"file"`
	URL           string    `json:"url"`
	Executable    *struct{} `json:"executable"`
	Certificate   *struct{} `json:"certificate"`
	EnvironmentID string    `json:"environment_id"`
}

func parseCredentials(data []byte) (*credentialsFile, error) {
	var file credentialsFile
	// The decoder's own message can quote the key.
	if json.Unmarshal(data, &file) != nil {
		return nil, badCredentials("the credentials are not a Google credentials file in JSON")
	}
	return &file, nil
}

func (c *Clients) identify(useDefault bool, data []byte) (*identity, error) {
	options := func(tokenURL string) *credentials.DetectOptions {
		return &credentials.DetectOptions{
			Scopes:              []string{compute.CloudPlatformScope},
			TokenURL:            tokenURL,
			Client:              &http.Client{Transport: c.config.Transport, CheckRedirect: refuseRedirect},
			DisableAsyncRefresh: true,
			Logger:              silent,
		}
	}
	if useDefault {
		return defaultIdentity(c.ctx, func() (*auth.Credentials, error) { return credentials.DetectDefault(options("")) })
	}

	file, err := parseCredentials(data)
	if err != nil {
		return nil, err
	}
	if err := c.config.vet(file); err != nil {
		return nil, err
	}
	load := func() (*auth.Credentials, error) {
		return credentials.NewCredentialsFromJSON(file.Type, data, options(file.TokenURI))
	}
	loaded, err := load()
	if err != nil || file.Type == credentials.ServiceAccount && !isPrivateKey(file.PrivateKey) {
		return nil, badCredentials("the %s credentials are incomplete or damaged; export them again", file.Type)
	}
	return &identity{
		project:      file.ProjectID,
		quotaProject: file.QuotaProjectID,
		universe:     cmp.Or(file.UniverseDomain, defaultUniverse),
		tokens:       &tokenSource{file: file, load: load, provider: loaded, fetching: semaphore.NewWeighted(1)},
	}, nil
}

// Google's library finds a damaged key only when it signs, in an error that we cannot tell from others.
func isPrivateKey(text string) bool {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return false
	}
	if _, err := x509.ParsePKCS8PrivateKey(block.Bytes); err == nil {
		return true
	}
	_, err := x509.ParsePKCS1PrivateKey(block.Bytes)
	return err == nil
}

// Default credentials come from whoever runs the controller, so they are not vetted.
func defaultIdentity(ctx context.Context, load func() (*auth.Credentials, error)) (*identity, error) {
	loaded, err := load()
	if err != nil {
		return nil, badCredentials("no credentials Secret is named, and the controller has no usable default credentials")
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	project, projectErr := loaded.ProjectID(ctx)
	quotaProject, quotaErr := loaded.QuotaProjectID(ctx)
	universe, universeErr := loaded.UniverseDomain(ctx)
	if err := errors.Join(projectErr, quotaErr, universeErr); err != nil {
		outage := &Error{Class: Transient, Code: codeUnreachable, Message: "reading the default credentials: " + err.Error()}
		return nil, cmp.Or(metadataRefusal(err), outage)
	}
	file := &credentialsFile{}
	_ = json.Unmarshal(loaded.JSON(), file) // The metadata server's credentials have no file.
	return &identity{
		project:      project,
		quotaProject: quotaProject,
		universe:     cmp.Or(universe, defaultUniverse),
		tokens:       &tokenSource{file: file, load: load, provider: loaded, fetching: semaphore.NewWeighted(1)},
	}, nil
}

// tokenSource shares one token, and one failure to get it, among all callers.
type tokenSource struct {
	file     *credentialsFile
	load     func() (*auth.Credentials, error)
	rejected atomic.Pointer[string]

	// fetching guards the rest. It is held across a request, so a context must be able to end the wait for it.
	fetching *semaphore.Weighted
	provider auth.TokenProvider
	current  string
	loadedAt time.Time
	failure  *Error
	failedAt time.Time
}

// discard notes that Google no longer accepts token.
func (s *tokenSource) discard(token string) { s.rejected.Store(&token) }

func (s *tokenSource) token(ctx context.Context) (string, error) {
	if err := s.fetching.Acquire(ctx, 1); err != nil {
		return "", unsent(err)
	}
	defer s.fetching.Release(1)
	if s.failure != nil && time.Since(s.failedAt) < tokenRetryPause {
		return "", s.failure
	}
	// The library cannot drop its cached token, so load the credentials afresh.
	if rejected := s.rejected.Load(); rejected != nil && *rejected == s.current && time.Since(s.loadedAt) >= tokenRetryPause {
		if loaded, err := s.load(); err == nil {
			s.provider, s.loadedAt = loaded, time.Now()
			s.rejected.Store(nil)
		}
	}
	fetch, cancel := context.WithTimeout(ctx, tokenTimeout)
	defer cancel()
	token, err := s.provider.Token(fetch)
	if err != nil {
		if ctx.Err() != nil {
			return "", unsent(ctx.Err())
		}
		s.failure, s.failedAt = tokenFailure(err, s.file), time.Now()
		return "", s.failure
	}
	s.failure, s.current = nil, token.Value
	return token.Value, nil
}
