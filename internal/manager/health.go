package manager

import (
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/healthz"
)

// probes answers /healthz and /readyz. OpenShift uses /readyz as the liveness probe, with 30 seconds of grace, so neither
// waits for the API server. The manager's own endpoints would: it serves them only after discovery.
type probes struct {
	// checks is nil until the manager is built. Only /readyz?synced depends on it.
	checks atomic.Pointer[[]healthz.Checker]
}

// serve listens until the process ends.
func (p *probes) serve(address string) error {
	if address == "" || address == "0" {
		return nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("--health-addr: %w", err)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("/healthz", p.answer)
	routes.HandleFunc("/readyz", p.answer)
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 30 * time.Second}
	go func() { _ = server.Serve(listener) }() // If it fails, so do the probes.
	return nil
}

func (p *probes) answer(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Has("synced") {
		checks := p.checks.Load()
		if checks == nil {
			http.Error(w, "the controllers are being set up", http.StatusInternalServerError)
			return
		}
		for _, check := range *checks {
			if err := check(r); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
				return
			}
		}
	}
	fmt.Fprint(w, "ok")
}
