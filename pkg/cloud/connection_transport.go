package cloud

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"
)

// A connection that a NAT or firewall has dropped gets no reset, and over HTTP/2 every call shares it. These two
// together are well below callTimeout, so a dead connection is replaced before calls give up.
const (
	pingAfterSilence = 15 * time.Second
	pingTimeout      = 10 * time.Second
)

func defaultTransport() http.RoundTripper {
	standard, ok := http.DefaultTransport.(*http.Transport)
	if !ok {
		return http.DefaultTransport
	}
	transport := standard.Clone()
	// Over HTTP/1 the default of two idle connections costs a TLS handshake for most calls.
	transport.MaxIdleConns = 4 * maxCallsInFlight
	transport.MaxIdleConnsPerHost = 4 * maxCallsInFlight
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: pingAfterSilence, PingTimeout: pingTimeout}
	transport.OnProxyConnectResponse = checkTunnel
	return transport
}

// checkTunnel replaces net/http's own error, which has only the status text and so does not show that it is a proxy's.
func checkTunnel(_ context.Context, proxy *url.URL, request *http.Request, response *http.Response) error {
	status := response.StatusCode
	if status == http.StatusOK {
		return nil
	}
	message := fmt.Sprintf("the proxy %s answered CONNECT %s with HTTP %d %s", proxy.Host, request.Host, status, http.StatusText(status))
	if status >= http.StatusInternalServerError {
		return &Error{Class: Transient, Code: codeUnreachable, Message: message}
	}
	return &Error{Class: Blocked, Code: "proxyRefused", Message: message}
}

// transportError describes a request that got no reply.
func transportError(err error) *Error {
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return certificateError(untrusted)
	}
	// The URL and local port differ from call to call, which would rewrite conditions for nothing.
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	sent := true
	if network, ok := errors.AsType[*net.OpError](err); ok {
		sent, err = network.Op != "dial" && network.Op != "proxyconnect", network.Err
	}
	return &Error{Class: Transient, Code: codeUnreachable, Message: err.Error(), Uncertain: sent}
}

func certificateError(untrusted *tls.CertificateVerificationError) *Error {
	cause := untrusted.Err
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](cause); ok && invalid.Reason == x509.Expired {
		cause = errors.New("it has expired or is not yet valid, by this host's clock") // The original quotes the current time.
	}
	message := "the server's certificate"
	if chain := untrusted.UnverifiedCertificates; len(chain) > 0 {
		message += fmt.Sprintf(", issued by %q,", chain[0].Issuer.String())
	}
	return &Error{Class: Blocked, Code: CodeUntrustedCertificate, Message: message + " is not trusted: " + cause.Error()}
}
