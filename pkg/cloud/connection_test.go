package cloud

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

// network is the default transport, joined in memory to a proxy that answers as Google.
type network struct {
	*testing.T
	client    *Client
	transport *http.Transport
	// proxyStatus, if set, is the proxy's answer to CONNECT. Connections below the number cut lose all their packets.
	proxyStatus, dialled, cut atomic.Int32
	accepted                  chan net.Conn
}

func withNetwork(t *testing.T, test func(*network)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		proxy, err := emulator.NewProxy(emulator.New(emulator.Config{}))
		if err != nil {
			t.Fatal(err)
		}
		n := &network{T: t, transport: defaultTransport().(*http.Transport), accepted: make(chan net.Conn)}
		n.transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", User: url.UserPassword("user", "hunter2"), Host: "proxy.example:3128"})
		n.transport.DialContext = n.dial
		n.transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
		n.transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(proxy.CA())
		server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if status := n.proxyStatus.Load(); status != 0 {
				w.WriteHeader(int(status))
				return
			}
			proxy.ServeHTTP(w, r)
		})}
		go func() { _ = server.Serve(n) }()
		defer func() { _ = server.Close() }()

		key := emulator.ServiceAccountKey("https://oauth2.googleapis.com", "demo", "a")
		if n.client, err = NewClients(t.Context(), Config{Transport: n.transport}).Client("ns/key", key); err != nil {
			t.Fatal(err)
		}
		test(n)
	})
}

func (n *network) dial(context.Context, string, string) (net.Conn, error) {
	number := n.dialled.Add(1)
	client, near := net.Pipe()
	server, far := net.Pipe()
	relay := func(to, from net.Conn) {
		for packet := make([]byte, 1<<16); ; {
			size, err := from.Read(packet)
			if err != nil {
				_ = to.Close()
				return
			}
			if number > n.cut.Load() {
				_, _ = to.Write(packet[:size])
			}
		}
	}
	go relay(near, far)
	go relay(far, near)
	context.AfterFunc(n.Context(), func() { _, _ = near.Close(), far.Close() })
	n.accepted <- server
	return client, nil
}

func (n *network) Accept() (net.Conn, error) {
	if conn, open := <-n.accepted; open {
		return conn, nil
	}
	return nil, io.EOF
}

func (n *network) Close() error { close(n.accepted); return nil }
func (*network) Addr() net.Addr { return &net.TCPAddr{} }

// write sends a write that Google refuses with NotFound.
func (n *network) write() *Error {
	_, err := do(n.Context(), n.client, instancesDelete, zonal("demo", "us-central1-a"),
		n.client.api().Instances.Delete("demo", "us-central1-a", "vm"))
	return Classify(err)
}

func TestAConnectionThatDiesWithoutAResetIsReplaced(t *testing.T) {
	withNetwork(t, func(n *network) {
		if got := n.write(); got.Class != NotFound {
			n.Fatal(got)
		}
		n.cut.Store(n.dialled.Load())
		start := time.Now()
		if got := n.write(); got.Class != Transient || !got.Uncertain || time.Since(start) >= callTimeout {
			n.Errorf("on the dead connection: %#v after %s", got, time.Since(start))
		}
		if got := n.write(); got.Class != NotFound {
			n.Errorf("the next call: %v", got)
		}
	})
}

func TestWhatBlocksAConnectionIsNamed(t *testing.T) {
	for name, test := range map[string]struct {
		block func(*network)
		class ErrorClass
		says  string
	}{
		"forbidden":       {func(n *network) { n.proxyStatus.Store(403) }, "Blocked", "proxy.example:3128"},
		"wrong password":  {func(n *network) { n.proxyStatus.Store(407) }, "Blocked", "407"},
		"proxy's outage":  {func(n *network) { n.proxyStatus.Store(503) }, Transient, "proxy.example:3128"},
		"other authority": {func(n *network) { n.transport.TLSClientConfig.RootCAs = x509.NewCertPool() }, "Blocked", "unknown authority"},
		"expired": {func(n *network) {
			n.transport.TLSClientConfig.Time = func() time.Time { return time.Now().AddDate(20, 0, 0) }
		}, "Blocked", "expired"},
	} {
		for _, hasToken := range []bool{false, true} {
			withNetwork(t, func(n *network) {
				if hasToken {
					if _, err := n.client.current.Load().tokens.token(n.Context()); err != nil {
						n.Fatal(err)
					}
				}
				test.block(n)
				got := n.write()
				if got.Class != test.class || got.Uncertain || !strings.Contains(got.Message, test.says) ||
					strings.Contains(got.Message, "hunter2") {
					n.Errorf("%s, with a token %t: got %#v", name, hasToken, got)
				}
				time.Sleep(time.Minute)
				if again := n.write(); again.Message != got.Message {
					n.Errorf("%s: the message changes, which would rewrite conditions: %q, %q", name, got.Message, again.Message)
				}
			})
		}
	}
}
