package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/gceactuator/gce-actuator/internal/sandbox"
	"github.com/gceactuator/gce-actuator/test/harness"
)

// OpenShift restarts the controller after three failures of /readyz, which it probes from the start.
func TestProbesAreAnsweredWhileTheAPIServerIsNot(t *testing.T) {
	t.Parallel()
	p := env.EmptyProject(t)
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer silent.Close()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	p.Must(os.WriteFile(kubeconfig, []byte(`{"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}],
		"clusters": [{"name": "c", "cluster": {"server": "`+silent.URL+`"}}]}`), 0o600))
	health, err := sandbox.FreeAddress()
	p.Must(err)
	const name = "silent-api"
	process, err := p.StartProcess(name, harness.Binary(t, "machine-controller-manager"), []string{
		"--leader-elect", "--namespace=" + p.Namespace, "--health-addr=" + health, "--metrics-bind-address=0",
		"--compute-endpoint=" + p.CloudURL,
	}, []string{"KUBECONFIG=" + kubeconfig})
	p.Must(err)
	defer process.Kill()

	for _, path := range []string{"/readyz", "/healthz"} {
		p.Must(p.AwaitReady(t.Context(), name, process, "http://"+health+path))
	}
	response, err := http.Get("http://" + health + "/readyz?synced")
	p.Must(err)
	response.Body.Close()
	requireEqual(t, "/readyz?synced", response.StatusCode, http.StatusInternalServerError)
}
