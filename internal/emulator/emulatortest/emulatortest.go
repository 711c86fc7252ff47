// Package emulatortest starts emulators for tests. Any request or reply that breaks Google's
// discovery documents fails the test.
package emulatortest

import (
	"net/http"
	"net/http/httptest"
	"testing"

	compute "google.golang.org/api/compute/v1"
	"google.golang.org/api/option"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

// Cloud is an emulator and its base URL.
type Cloud struct {
	*emulator.Server
	URL string
}

// New returns an emulator that is reached through its Transport alone, so it works under testing/synctest.
func New(t testing.TB, config emulator.Config) *Cloud {
	t.Helper()
	config.CheckDiscovery = true
	server := emulator.New(config)
	t.Cleanup(func() {
		server.Clear()
		for _, violation := range server.Violations() {
			t.Errorf("discovery check: %s", violation)
		}
	})
	return &Cloud{server, emulator.InProcessURL}
}

// Start returns an emulator that also listens on loopback until the test ends.
func Start(t testing.TB, config emulator.Config) *Cloud {
	t.Helper()
	cloud := New(t, config)
	listener := httptest.NewServer(cloud.Server)
	t.Cleanup(func() {
		listener.CloseClientConnections()
		cloud.Clear()
		listener.Close()
	})
	cloud.URL = listener.URL
	return cloud
}

// ComputeEndpoint returns the base URL of Compute Engine.
func (c *Cloud) ComputeEndpoint() string { return c.URL + "/compute/v1/" }

// Key returns a service account key for the project. Revoke knows it as
// emulator.ServiceAccountEmail(project, "controller").
func (c *Cloud) Key(project string) []byte {
	return emulator.ServiceAccountKey(c.URL, project, "controller")
}

// Compute returns Google's own client, without credentials. Its calls are counted like any other.
func (c *Cloud) Compute(t testing.TB) *compute.Service {
	t.Helper()
	service, err := compute.NewService(t.Context(),
		option.WithEndpoint(c.ComputeEndpoint()), option.WithHTTPClient(&http.Client{Transport: c.Transport()}))
	if err != nil {
		t.Fatal(err)
	}
	return service
}
