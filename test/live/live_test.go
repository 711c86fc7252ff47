//go:build live

package live

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"
	gkehub "google.golang.org/api/gkehub/v1beta"
	"google.golang.org/api/option"

	"github.com/gceactuator/gce-actuator/internal/sandbox"
	"github.com/gceactuator/gce-actuator/test/harness"
	"github.com/gceactuator/gce-actuator/test/scenarios"
)

// endpoints returns the two APIs' URLs, which are empty for Google's own.
func endpoints() (computeURL, hubURL string) {
	if root := strings.TrimSuffix(os.Getenv("GCP_ENDPOINT"), "/"); root != "" {
		return root + "/compute/v1/", root + "/"
	}
	return "", ""
}

// connectAs names the credentials, so that the libraries look for none.
func connectAs(t *testing.T, variable, endpoint string) []option.ClientOption {
	t.Helper()
	var credentials struct{ Type option.CredentialsType }
	data, err := os.ReadFile(os.Getenv(variable))
	if err != nil || json.Unmarshal(data, &credentials) != nil {
		t.Fatalf("%s must be a credentials file in JSON: %v", variable, cmp.Or(err, os.ErrInvalid))
	}
	options := []option.ClientOption{option.WithAuthCredentialsJSON(credentials.Type, data), option.WithScopes(compute.CloudPlatformScope)}
	if endpoint != "" {
		options = append(options, option.WithEndpoint(endpoint))
	}
	return options
}

func connect(t *testing.T) *testRun {
	t.Helper()
	s := &testRun{
		project: os.Getenv("GCP_PROJECT"), zone: cmp.Or(os.Getenv("GCP_ZONE"), harness.Zone), run: os.Getenv("LIVE_RUN"),
		membershipLock: &sync.Mutex{},
	}
	membershipPath := regexp.MustCompile(`^projects/([^/]+)/locations/([^/]+/memberships/[^/]+)$`)
	membership := membershipPath.FindStringSubmatch(os.Getenv("GCP_MEMBERSHIP"))
	switch {
	case s.project == "":
		t.Skip("GCP_PROJECT is not set")
	case !regexp.MustCompile(`^[0-9a-f]{8}$`).MatchString(s.run):
		t.Fatalf("the run's id is %q, and not eight hex digits; use `make test-live`, which also cleans up", s.run)
	case strings.Count(s.zone, "-") != 2:
		t.Fatalf("GCP_ZONE is %q; it must be a zone, like %s", s.zone, harness.Zone)
	case membership != nil && membership[1] == s.project:
		s.membership = membership[2]
	case os.Getenv("GCP_MEMBERSHIP") != "":
		t.Fatalf("GCP_MEMBERSHIP must be like projects/%s/locations/global/memberships/NAME", s.project)
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var err error
	// The controller gives up on an insert that has left no trace after five minutes.
	s.requestIDAge, err = time.ParseDuration(cmp.Or(os.Getenv("REQUEST_ID_AGE"), "6m"))
	if err != nil {
		t.Fatalf("REQUEST_ID_AGE: %v", err)
	}
	// The clients outlive the test's context, for clean-up.
	ctx := context.WithoutCancel(t.Context())
	computeURL, hubURL := endpoints()
	s.api, err = compute.NewService(ctx, connectAs(t, "GCP_CREDENTIALS", computeURL)...)
	check(err)
	s.hub, err = gkehub.NewService(ctx, connectAs(t, "GCP_CREDENTIALS", hubURL)...)
	check(err)
	if os.Getenv("GCP_READER_CREDENTIALS") != "" {
		s.reader, err = compute.NewService(ctx, connectAs(t, "GCP_READER_CREDENTIALS", computeURL)...)
		check(err)
	}
	return s
}

func TestLive(t *testing.T) {
	s := connect(t)
	if err := s.prepare(); err != nil {
		t.Fatalf("making the network: %v", err)
	}
	var scopes atomic.Int32
	newScope := func(t *testing.T) scope { return s.scope(t, fmt.Sprint(scopes.Add(1))) }

	runAll := func(checks map[string]func(scope)) func(*testing.T) {
		return func(t *testing.T) {
			for name, check := range checks {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					check(newScope(t))
				})
			}
		}
	}
	t.Run("unwitnessed", runAll(unwitnessed))
	t.Run("premises", runAll(assumptions))
	t.Run("facts", func(t *testing.T) {
		for _, name := range slices.Sorted(maps.Keys(probes)) {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				if probes[name](newScope(t)) {
					t.Logf("%s: DIFFERS from the emulator's default", name)
				} else {
					t.Logf("%s: as the emulator's default", name)
				}
			})
		}
	})
	t.Run("scenarios", func(t *testing.T) {
		computeURL, hubURL := endpoints()
		env := harness.Start(t, harness.Options{
			Args:    []string{"--compute-endpoint=" + computeURL, "--gkehub-endpoint=" + hubURL},
			NoPeers: true, Sandbox: sandbox.Options{Bare: true, CRDs: []string{"machineapi/crd/*.yaml"}},
		})
		scenarios.RunWithoutFaults(t, func(t *testing.T) (*harness.Project, scenarios.API, scenarios.Cloud) {
			// The scope comes first so that its clean-up comes last, once the controller has stopped.
			cloud := &liveCloud{scope: newScope(t)}
			p := env.EmptyProject(t)
			p.Timeout = timeout
			useCredentials(p, os.Getenv("GCP_CREDENTIALS"))
			p.StartReplica()
			return p, liveAPI{scenarios.MachineAPI(p), cloud.scope}, cloud
		})
	})
}

func TestCleanUp(t *testing.T) {
	s := connect(t)
	if err := s.sweep(s.prefix()); err != nil {
		t.Fatalf("resources named %s* are left in %s: %v", s.prefix(), s.project, err)
	}
}
