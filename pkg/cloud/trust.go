package cloud

import (
	"cmp"
	"net/url"
	"slices"

	"cloud.google.com/go/auth/credentials"
)

// Trust widens what a credentials file may make this process do. Whoever can write a Secret writes
// that file, so by default it may name only Google's token services and the projected token.
type Trust struct {
	// Hosts are further hosts (with or without a port) and universe domains.
	Hosts []string
	// Files are further files that may be sent as the subject token.
	Files []string
	// Executables lets the file name a command to run.
	Executables bool
}

// projectedTokens may be sent to Google. The pod's token for the Kubernetes API must never be added here.
var projectedTokens = []string{
	"/var/run/secrets/openshift/serviceaccount/token",
	"/var/run/service-account/token",
}

// googleUniverses are Google Cloud, and Google Cloud Dedicated in Germany and France.
var googleUniverses = []string{defaultUniverse, "apis-berlin-build0.goog", "s3nsapis.fr"}

var credentialTypes = []credentials.CredType{
	credentials.ServiceAccount, credentials.ExternalAccount, credentials.AuthorizedUser, credentials.ImpersonatedServiceAccount,
}

func (c *Config) vet(file *credentialsFile) error {
	if !slices.Contains(credentialTypes, file.Type) {
		return badCredentials("the credentials' type must be one of %v", credentialTypes)
	}
	universe := cmp.Or(file.UniverseDomain, defaultUniverse)
	if !slices.Contains(googleUniverses, universe) && !slices.Contains(c.Trust.Hosts, universe) {
		return badCredentials("universe_domain is not one of Google's; allow it with --credentials-allow-hosts")
	}
	for _, link := range []struct{ field, address string }{
		{"token_uri", file.TokenURI},
		{"token_url", file.TokenURL},
		{"token_info_url", file.TokenInfoURL},
		{"service_account_impersonation_url", file.ImpersonationURL},
	} {
		if link.address != "" && !isTokenService(link.address, universe) && !c.allows(link.address) && !c.isEndpoint(link.address) {
			return badCredentials("%s is not one of Google's token services; allow its host with --credentials-allow-hosts", link.field)
		}
	}
	if file.Source != nil {
		if err := c.vetSource(file.Source); err != nil {
			return err
		}
	}
	if file.Type != credentials.ImpersonatedServiceAccount {
		return nil
	}
	inner, err := parseCredentials(file.SourceCredentials)
	if err != nil {
		return err
	}
	return c.vet(inner)
}

func (c *Config) vetSource(source *subjectTokenSource) error {
	switch {
	case source.Certificate != nil, source.EnvironmentID != "":
		return badCredentials("credential_source must be a file, a url or an executable; certificates and AWS are not supported")
	case source.Executable != nil && !c.Trust.Executables:
		return badCredentials("credential_source.executable would run a command; allow that with --credentials-allow-executables")
	case source.URL != "" && !c.allows(source.URL):
		return badCredentials("credential_source.url would call another host; allow it with --credentials-allow-hosts")
	case source.File != "" && !slices.Contains(projectedTokens, source.File) && !slices.Contains(c.Trust.Files, source.File):
		return badCredentials("credential_source.file is not the projected token %s; allow it with --credentials-allow-files",
			projectedTokens[0])
	}
	return nil
}

// isTokenService accepts only known hosts, because others in the universe, such as storage, serve customers' content.
func isTokenService(address, universe string) bool {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "https" {
		return false
	}
	switch parsed.Host {
	case "oauth2." + universe, "sts." + universe, "iamcredentials." + universe, "accounts.google.com":
		return true
	case "www.googleapis.com":
		return parsed.Path == "/oauth2/v4/token"
	}
	return false
}

func (c *Config) allows(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Host != "" &&
		(slices.Contains(c.Trust.Hosts, parsed.Host) || slices.Contains(c.Trust.Hosts, parsed.Hostname()))
}

// An endpoint that the operator chose gets every token anyway.
func (c *Config) isEndpoint(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return false
	}
	return slices.ContainsFunc([]string{c.ComputeEndpoint, c.HubEndpoint}, func(endpoint string) bool {
		own, err := url.Parse(endpoint)
		return err == nil && own.Scheme == parsed.Scheme && own.Host == parsed.Host
	})
}
