package emulator

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

const tokenLifetime = time.Hour

// signingKey is shared by all accounts, because making a key is slow and the emulator checks no signature.
var signingKey = sync.OnceValue(func() string {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
})

// ServiceAccountEmail returns the name by which Revoke and Restore know a ServiceAccountKey.
func ServiceAccountEmail(project, account string) string {
	return account + "@" + project + ".iam.gserviceaccount.com"
}

// ServiceAccountKey returns a key file for a made-up account, whose tokens come from the emulator at baseURL.
func ServiceAccountKey(baseURL, project, account string) []byte {
	email := ServiceAccountEmail(project, account)
	return encode(map[string]string{
		"type": "service_account", "project_id": project, "client_email": email, "client_id": fmt.Sprint(hashOf(email)),
		"private_key_id": fmt.Sprintf("%040x", hashOf(email)), "private_key": signingKey(),
		"token_uri": strings.TrimSuffix(baseURL, "/") + "/token",
	}, nil)
}

// Revoke invalidates a credential and its tokens. A credential is named by its service account's
// email, its refresh token, or the subject token that it exchanges.
func (s *Server) Revoke(credential string) {
	defer s.lock()()
	s.revoked[credential] = true
}

// Restore undoes Revoke.
func (s *Server) Restore(credential string) {
	defer s.lock()()
	delete(s.revoked, credential)
}

// claims are what the emulator reads of a JWT. Its own access tokens have the same form, so that it
// need not store them, and can treat self-signed tokens the same way.
type claims struct {
	Issuer  string `json:"iss"`
	Expires int64  `json:"exp"`
}

func readClaims(token string) (c claims, ok bool) {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return c, false
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	return c, err == nil && json.Unmarshal(payload, &c) == nil && c.Issuer != ""
}

func (s *Server) issueToken(credential string) string {
	s.tokens++
	payload := encode(claims{credential, s.now.Add(tokenLifetime).Unix()}, nil)
	return "ya29." + base64.RawURLEncoding.EncodeToString(payload) + ".emulated"
}

func (s *Server) authenticate(c *call) *Error {
	token, ok := readClaims(c.bearer)
	if ok && (s.revoked[token.Issuer] || s.now.Unix() > token.Expires) || !ok && s.config.RequireToken {
		return newError(http.StatusUnauthorized, "authError", "Request had invalid authentication credentials.")
	}
	c.user = "user@example.com"
	if strings.HasSuffix(token.Issuer, ".gserviceaccount.com") {
		c.user = token.Issuer
	}
	return nil
}

const impersonationSuffix = ":generateAccessToken"

func isTokenPath(path string) bool {
	return oneOf(path, "/token", "/o/oauth2/token", "/oauth2/v4/token", "/v1/token") ||
		strings.HasPrefix(path, "/v1/projects/-/serviceAccounts/") && strings.HasSuffix(path, impersonationSuffix)
}

type tokenReply struct {
	AccessToken string `json:"access_token"`
	TokenType   string `json:"token_type"`
	ExpiresIn   int    `json:"expires_in"`
	IssuedType  string `json:"issued_token_type,omitempty"`
}

func (s *Server) tokenReply(credential string) tokenReply {
	return tokenReply{AccessToken: s.issueToken(credential), TokenType: "Bearer", ExpiresIn: int(tokenLifetime.Seconds())}
}

func oauthError(code, description string) reply {
	return jsonReply(http.StatusBadRequest, map[string]string{"error": code, "error_description": description})
}

func (s *Server) serveToken(r *http.Request, body []byte) reply {
	if sleep(r.Context(), s.config.Latencies.Call) != nil {
		return lost
	}
	defer s.lock()()
	if account, ok := strings.CutSuffix(lastPart(r.URL.Path), impersonationSuffix); ok {
		return s.impersonate(r, account)
	}
	form, _ := url.ParseQuery(string(body))
	var credential, issuedType string
	switch grant := form.Get("grant_type"); grant {
	case "urn:ietf:params:oauth:grant-type:jwt-bearer":
		assertion, _ := readClaims(form.Get("assertion"))
		credential = assertion.Issuer
	case "refresh_token":
		credential = form.Get("refresh_token")
	case "urn:ietf:params:oauth:grant-type:token-exchange":
		if form.Get("audience") == "" {
			return oauthError("invalid_request", "The audience is missing.")
		}
		credential, issuedType = strings.TrimSpace(form.Get("subject_token")), "urn:ietf:params:oauth:token-type:access_token"
	default:
		return oauthError("unsupported_grant_type", "Invalid grant_type: "+cmp.Or(grant, "none"))
	}
	if credential == "" || s.revoked[credential] {
		return oauthError("invalid_grant", "The credential is malformed or has been revoked.")
	}
	token := s.tokenReply(credential)
	token.IssuedType = issuedType
	return jsonReply(http.StatusOK, token)
}

func (s *Server) impersonate(r *http.Request, account string) reply {
	caller := &call{bearer: strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")}
	if err := s.authenticate(caller); err != nil {
		return err.hubReply(false)
	}
	if s.revoked[account] {
		return newError(http.StatusForbidden, "forbidden",
			"Permission 'iam.serviceAccounts.getAccessToken' denied on resource (or it may not exist).").hubReply(false)
	}
	return jsonReply(http.StatusOK, map[string]string{
		"accessToken": s.issueToken(account), "expireTime": s.now.Add(tokenLifetime).UTC().Format(time.RFC3339),
	})
}
