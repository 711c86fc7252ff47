package emulator

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

var proxiedHosts = []string{
	"compute.googleapis.com", "gkehub.googleapis.com", "www.googleapis.com",
	"oauth2.googleapis.com", "sts.googleapis.com", "iamcredentials.googleapis.com",
}

// Proxy lets a program that has Google's hosts built in reach the emulator, through HTTPS_PROXY and
// SSL_CERT_FILE. It ends every tunnel itself and never opens a connection. Requests other than
// CONNECT go to the emulator as they are, so one port serves both.
type Proxy struct {
	handler http.Handler
	ca      []byte
	tls     *tls.Config
}

// NewProxy makes a certificate authority for one proxy. Its key is dropped once it has signed the server's certificate.
func NewProxy(handler http.Handler) (*Proxy, error) {
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "gce-actuator emulator CA"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	authority, err := issue(ca, nil)
	if err != nil {
		return nil, err
	}
	server, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: proxiedHosts[0]}, DNSNames: proxiedHosts,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, &authority)
	if err != nil {
		return nil, err
	}
	return &Proxy{
		handler: handler,
		ca:      pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authority.Certificate[0]}),
		tls:     &tls.Config{Certificates: []tls.Certificate{server}, NextProtos: []string{"h2", "http/1.1"}, MinVersion: tls.VersionTLS12},
	}, nil
}

// issue signs a certificate for a new key, by itself if there is no issuer.
func issue(template *x509.Certificate, issuer *tls.Certificate) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(0, 1, 0)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}

// CA returns the certificate that clients must trust, as PEM.
func (p *Proxy) CA() []byte { return p.ca }

// ServeHTTP serves a tunnel until its client leaves or the request's context ends.
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodConnect {
		p.handler.ServeHTTP(w, r)
		return
	}
	if host, ok := strings.CutSuffix(r.Host, ":443"); !ok || !slices.Contains(proxiedHosts, host) {
		http.Error(w, "The emulator stands in for "+strings.Join(proxiedHosts, ", ")+" only, and forwards nothing.", http.StatusForbidden)
		return
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	defer func() { _ = conn.Close() }()
	if _, err := io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	inner := &http.Server{
		Handler: p.handler, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				cancel()
			}
		},
	}
	_ = inner.Serve(&tunnel{conn: tls.Server(conn, p.tls), ended: ctx.Done()}) // ends with the tunnel
}

// tunnel is a listener with one connection.
type tunnel struct {
	conn  net.Conn
	ended <-chan struct{}
	once  sync.Once
}

func (t *tunnel) Accept() (conn net.Conn, err error) {
	if t.once.Do(func() { conn = t.conn }); conn != nil {
		return conn, nil
	}
	<-t.ended
	return nil, net.ErrClosed
}

func (t *tunnel) Close() error   { return nil }
func (t *tunnel) Addr() net.Addr { return t.conn.LocalAddr() }
