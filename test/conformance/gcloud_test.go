//go:build conformance

package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/oauth2/google"
	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/sandbox"
	"github.com/gceactuator/gce-actuator/test/harness"
)

var env *harness.Env

func TestMain(m *testing.M) {
	if os.Getenv("GCLOUD") == "" {
		fmt.Fprintln(os.Stderr, "FAIL: GCLOUD must be the path of gcloud; `make conformance` sets it.")
		os.Exit(1)
	}
	harness.Main(m, &env, harness.Options{
		Controllers: []string{"machine", "companions"},
		Args:        []string{"--companion-credentials-secret=gcp-cloud-credentials"},
		RBAC:        []string{harness.DefaultRBAC, "companions/rbac/user.yaml", "companions/rbac/roles.yaml"},
		NoPeers:     true,
		Sandbox:     sandbox.Options{Bare: true, Cloud: emulator.Config{RequireToken: true}},
	})
}

// apiVersion is that of the discovery documents.
const apiVersion = "2026-11-01"

// gcloud runs Google's client in one project of the emulator.
type gcloud struct {
	*testing.T
	project string
	environ []string
	sent    *recorder
}

// newGcloud gives gcloud nothing of the user's: no configuration, no credentials, and no way off
// loopback, since its proxy and its metadata server are a listener that fails the test.
func newGcloud(t *testing.T) gcloud {
	t.Helper()
	project := env.EmptyProject(t).ID
	sent := &recorder{}
	api := httptest.NewServer(sent.before(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// gcloud names the version that it was generated from. All else is checked as it was sent.
		r.Header.Set("X-Goog-Api-Version", apiVersion)
		body, _ := io.ReadAll(r.Body) // The emulator refuses a body that was cut short.
		r.Body = io.NopCloser(bytes.NewReader(body))
		answer := httptest.NewRecorder()
		env.Cloud.ServeHTTP(answer, r)
		t.Logf("    %s %s %s: %d", r.Method, r.URL.RequestURI(), body, answer.Code)
		if answer.Code == http.StatusNotImplemented {
			t.Errorf("the emulator lacks %s %s", r.Method, r.URL.Path)
		}
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	})))
	t.Cleanup(api.Close)
	trap := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("gcloud tried to reach %s%s", r.Host, r.URL.Path)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(trap.Close)

	account, err := google.JWTConfigFromJSON(emulator.ServiceAccountKey(env.CloudURL, project, "gcloud"), compute.ComputeScope)
	if err != nil {
		t.Fatal(err)
	}
	token, err := account.TokenSource(t.Context()).Token()
	if err != nil {
		t.Fatal(err)
	}
	home, trapHost := t.TempDir(), trap.Listener.Addr().String()
	// Whatever its settings, gcloud asks the metadata server once, for its user agent, unless it has this answer.
	if err := os.WriteFile(filepath.Join(home, "gce"), []byte("False"), 0o600); err != nil {
		t.Fatal(err)
	}
	return gcloud{T: t, project: project, sent: sent, environ: []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "CLOUDSDK_CONFIG=" + home,
		"CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE=" + api.URL + "/compute/v1/",
		"CLOUDSDK_AUTH_ACCESS_TOKEN=" + token.AccessToken,
		"CLOUDSDK_CORE_PROJECT=" + project,
		"CLOUDSDK_CORE_DISABLE_PROMPTS=true",
		"CLOUDSDK_CORE_DISABLE_USAGE_REPORTING=true",
		"CLOUDSDK_CORE_CHECK_GCE_METADATA=false",
		"CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK=true",
		"CLOUDSDK_SURVEY_DISABLE_PROMPTS=true",
		"http_proxy=" + trap.URL, "https_proxy=" + trap.URL, "no_proxy=127.0.0.1",
		"GCE_METADATA_HOST=" + trapHost, "GCE_METADATA_ROOT=" + trapHost, "GCE_METADATA_IP=" + trapHost,
	}}
}

// try runs `gcloud compute`. In command, each flag extends to the next, so its value may hold spaces.
func (g gcloud) try(command string) (output []byte, err error) {
	g.Helper()
	parts := strings.Split(command, " --")
	args := strings.Fields("compute " + parts[0])
	for _, flag := range parts[1:] {
		args = append(args, "--"+strings.TrimSpace(flag))
	}
	g.Logf("gcloud %s", strings.Join(args, " "))
	var stderr bytes.Buffer
	process := exec.CommandContext(g.Context(), os.Getenv("GCLOUD"), append(args, "--format=json")...)
	process.Env, process.Stderr = g.environ, &stderr
	output, err = process.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, &stderr)
	}
	return output, nil
}

func (g gcloud) run(command string) []byte {
	g.Helper()
	output, err := g.try(command)
	if err != nil {
		g.Fatal(err)
	}
	return output
}

// refused requires that gcloud fails, having understood the emulator's error well enough to show it.
func (g gcloud) refused(command, words string) {
	g.Helper()
	if _, err := g.try(command); err == nil || !strings.Contains(err.Error(), words) {
		g.Errorf("got %v, want an error with %q", err, words)
	}
}

func read[T any](g gcloud, command string) (value T) {
	g.Helper()
	if err := json.Unmarshal(g.run(command), &value); err != nil {
		g.Fatal(err)
	}
	return value
}

// lists requires that a list with a filter has exactly these names.
func (g gcloud) lists(command, filter string, want ...string) {
	g.Helper()
	var names []string
	for _, item := range read[[]struct{ Name string }](g, command+" --filter="+filter) {
		names = append(names, item.Name)
	}
	slices.Sort(names)
	g.equal("the list", names, want)
}

func (g gcloud) equal(what string, got, want any) {
	g.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		g.Errorf("%s is %v, want %v", what, got, want)
	}
}
