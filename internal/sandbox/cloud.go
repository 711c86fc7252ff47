package sandbox

import (
	"context"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

// DefaultCloud has latencies that are just long enough for a person to watch each step.
func DefaultCloud() emulator.Config {
	return emulator.Config{Latencies: emulator.Latencies{
		Boot:             2 * time.Second,
		Delete:           time.Second,
		Operation:        200 * time.Millisecond,
		PreemptionNotice: 2 * time.Second,
	}}
}

func (s *Sandbox) startCloud(config emulator.Config) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.Cloud, s.CloudURL = emulator.New(config), "http://"+listener.Addr().String()
	server := &http.Server{Handler: s.Cloud, ReadHeaderTimeout: time.Minute}
	s.Go(func(context.Context) { _ = server.Serve(listener) }) // It ends with an error that says it was closed.
	s.onStop(func() {
		server.Close()
		s.Cloud.Clear() // This releases the calls that faults are holding.
	})
	return os.WriteFile(s.defaultCredentialsPath(), emulator.ServiceAccountKey(s.CloudURL, Project, "default"), 0o600)
}

// Account is the service account in each namespace's credentials Secret.
const Account = "controller"

// defaultCredentialsPath holds the key for objects that name no Secret.
func (s *Sandbox) defaultCredentialsPath() string {
	return filepath.Join(s.Dir, "default-credentials.json")
}
