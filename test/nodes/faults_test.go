//go:build nodes

package nodes

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/utils/ptr"
)

// A fault swaps two texts in the requests for one kind of resource, and swaps them back in the answers. So the cloud has
// what a faulty controller would have made, and the controller sees no drift to repair.
type fault struct{ kind, right, wrong string }

var faults = map[string]*fault{
	"named-port":   {"/instanceGroups", `"name":"apiserver"`, `"name":"other"`},
	"health-check": {"/healthChecks", `"/readyz"`, `"/ready"`},
	"firewall":     {"/firewalls", `"35.191.0.0/16"`, `"203.0.113.0/24"`},
}

func (f *fault) between(cloud http.Handler) http.Handler {
	if f == nil {
		return cloud
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.URL.Path, f.kind) {
			cloud.ServeHTTP(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(f.right), []byte(f.wrong))))
		answer := httptest.NewRecorder()
		cloud.ServeHTTP(answer, r)
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		w.WriteHeader(answer.Code)
		_, _ = io.WriteString(w, strings.ReplaceAll(answer.Body.String(), f.wrong, f.right))
	})
}

func TestABrokenLoadBalancerKeepsTheClusterDown(t *testing.T) {
	buildAll(t)
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		t.Run(name, func(t *testing.T) {
			isolated(t, func() {
				f := newFixture(t, faults[name])
				f.apply(generate(t, 1, 0))
				f.await("the first machine's own API server runs", f.checkOwnAPIServer)

				// This is several times what a sound load balancer needs.
				for start := time.Now(); time.Since(start) < 30*time.Second; time.Sleep(time.Second) {
					_, err := f.workload("", "get", "--raw=/readyz")
					f.Must(f.Get(f.cluster))
					if err == nil || ptr.Deref(f.cluster.Status.Initialization.ControlPlaneInitialized, false) {
						t.Fatal("the cluster has come up")
					}
				}
				health := backendHealth(f.Project)
				if wantHealthy := name == "named-port"; len(health) != 1 || strings.HasSuffix(health[0], " HEALTHY") != wantHealthy {
					t.Errorf("the backends are %q", health)
				}

				// Once the controller can see the fault, it repairs it. So nothing else has kept the cluster down.
				f.controller.Stop()
				f.fault = nil
				f.startController()
				f.awaitEndpoint()
			})
		})
	}
}

// checkOwnAPIServer reads the API server's log, because the firewall keeps the test away from the VM.
func (f *fixture) checkOwnAPIServer() error {
	logs := must(filepath.Glob(filepath.Join(f.DiskOf(f.ID, "*", "*"), "var/log/pods/*/kube-apiserver/*.log")))(f.T)
	for _, log := range logs {
		if text, _ := os.ReadFile(log); bytes.Contains(text, []byte("quota admission added evaluator for: rolebindings")) {
			return nil
		}
	}
	return fmt.Errorf("none of its %d logs shows that it has made its roles", len(logs))
}
