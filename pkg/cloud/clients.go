// Package cloud is the only way to Google: credentials, rate limits, error classes, operations,
// the VM inventory and the catalogue. It knows nothing of Kubernetes objects.
//
// Methods that take a context block, so controllers call them off their workers.
package cloud

import (
	"context"
	"net/http"
	"sync"
	"time"
)

const (
	defaultInventoryPeriod = 30 * time.Second
	// A client that nobody has used for this long is dropped, and its key with it.
	clientIdleLife = 15 * time.Minute
)

// Config says how to reach Google. The zero value reaches Google Cloud.
type Config struct {
	// ComputeEndpoint replaces Compute Engine's base URL. A URL without a path gets /compute/v1/.
	ComputeEndpoint string
	// HubEndpoint replaces GKE Hub's root URL.
	HubEndpoint string
	UserAgent   string
	Trust       Trust
	// InventoryPeriod is the time between two lists of a zone's VMs; 30 s if zero.
	InventoryPeriod time.Duration
	// Transport carries every request, those for tokens too. If nil, proxy variables are honoured.
	Transport http.RoundTripper
	// OnCall hears of every finished call. It must not block.
	OnCall func(CallResult)
}

// CallResult describes one finished call.
type CallResult struct {
	Method   string
	Duration time.Duration
	// Err is nil after a success.
	Err *Error
}

// Clients holds one client per credential, and the rate limits that they share.
type Clients struct {
	ctx     context.Context
	config  Config
	limiter limiter

	mu      sync.Mutex
	clients map[string]*Client
	swept   time.Time
}

// NewClients returns a pool whose background work ends with ctx.
func NewClients(ctx context.Context, config Config) *Clients {
	if config.Transport == nil {
		config.Transport = defaultTransport()
	}
	if config.InventoryPeriod <= 0 {
		config.InventoryPeriod = defaultInventoryPeriod
	}
	return &Clients{ctx: ctx, config: config, clients: map[string]*Client{}}
}

// Client returns the client called name, which from now on signs in with credentialsJSON. An empty
// name selects the environment's default credentials. It is cheap, so call it before each use:
// that is how a rotated key reaches work already under way.
func (p *Clients) Client(name string, credentialsJSON []byte) (*Client, error) {
	p.mu.Lock()
	p.dropIdleClients()
	client := p.clients[name]
	if client == nil {
		client = &Client{clients: p, name: name}
		p.clients[name] = client
	}
	client.touch()
	p.mu.Unlock()

	if err := client.signIn(credentialsJSON); err != nil {
		return nil, err
	}
	return client, nil
}

func (p *Clients) dropIdleClients() {
	if time.Since(p.swept) < time.Minute {
		return
	}
	p.swept = time.Now()
	for name, client := range p.clients {
		if time.Since(time.Unix(0, client.lastUsed.Load())) > clientIdleLife+p.config.InventoryPeriod {
			delete(p.clients, name)
		}
	}
}

func defaultTransport() http.RoundTripper {
	standard, ok := http.DefaultTransport.(*http.Transport)
	if !ok {
		return http.DefaultTransport
	}
	transport := standard.Clone()
	// Over HTTP/1 the default of two idle connections costs a TLS handshake for most calls.
	transport.MaxIdleConns = 4 * maxCallsInFlight
	transport.MaxIdleConnsPerHost = 4 * maxCallsInFlight
	return transport
}
