//go:build container

package container

import (
	"bytes"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/client-go/util/cert"
)

// googleHosts are the names that the controller calls when no flag gives it another endpoint.
var googleHosts = []string{"compute.googleapis.com", "gkehub.googleapis.com", "sts.googleapis.com"}

// federation is a credentials file as OpenShift writes it for workload identity. It signs in with the pod's projected token.
const federation = `{
	"type": "external_account",
	"audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/cluster/providers/cluster",
	"subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
	"token_url": "https://sts.googleapis.com/v1/token",
	"credential_source": {"file": "/var/run/secrets/openshift/serviceaccount/token", "format": {"type": "text"}}
}`

// An inspectingProxy answers every CONNECT with the emulator, under a certificate authority of its own.
type inspectingProxy struct {
	url, authority string
	// refusals receives the handshakes in which a client rejected the certificate.
	refusals chan string
}

func startProxy(t testing.TB, cloud http.Handler) *inspectingProxy {
	chain, key, err := cert.GenerateSelfSignedCertKey(googleHosts[0], nil, googleHosts)
	if err != nil {
		t.Fatal(err)
	}
	authority := must(cert.ParseCertsPEM(chain))(t)[1]
	proxy := &inspectingProxy{authority: string(must(cert.EncodeCertificates(authority))(t)), refusals: make(chan string, 1)}

	inner := httptest.NewUnstartedServer(cloud)
	inner.TLS = &tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair(chain, key))(t)}}
	inner.EnableHTTP2, inner.Config.ErrorLog = true, log.New(proxy, "", 0)
	inner.StartTLS()
	t.Cleanup(inner.Close)

	outer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		server, err := net.Dial("tcp", inner.Listener.Addr().String())
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer server.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		// An error here only means that one side has hung up.
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	}))
	t.Cleanup(outer.Close)
	proxy.url = outer.URL
	return proxy
}

// Write receives the log of the TLS server.
func (p *inspectingProxy) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("certificate")) {
		select {
		case p.refusals <- string(line):
		default:
		}
	}
	return len(line), nil
}
