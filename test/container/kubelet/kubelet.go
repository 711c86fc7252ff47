// Package kubelet starts a pod of the released image with runc, as a kubelet would. Use it only inside isolation.Run.
package kubelet

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/gceactuator/gce-actuator/test/harness"
)

// Version and Image are those of a Release. clusterctl accepts only a version whose series is in metadata.yaml.
const (
	Version = "v0.1.0-test"
	Image   = "registry.example.com/gce-actuator:" + Version
)

// A Release names one test package's copy of what `make release` writes.
type Release string

// File returns the path of one of its files.
func (r Release) File(name string) string {
	return filepath.Join(harness.Root(), "bin", "test", "release-"+string(r), name)
}

// Make builds it from the sources as they are now.
func (r Release) Make() error {
	if err := os.RemoveAll(r.File("")); err != nil {
		return err
	}
	release := exec.Command("make", "-C", harness.Root(), "release", "DIST="+r.File(""), "VERSION="+Version, "IMAGE="+Image,
		"PLATFORMS=linux/"+runtime.GOARCH)
	if output, err := release.CombinedOutput(); err != nil {
		return fmt.Errorf("make release: %w\n%s", err, output)
	}
	return nil
}

// A Kubelet runs pods in its Project's namespace.
type Kubelet struct {
	*harness.Project
	Release Release
	// Runc is the program's name or path.
	Runc string
	// Pods run on this Node and VM, whose own files are under NodeRoot.
	Node, VMName, NodeRoot string
	// BlockedHosts resolve to an address at which nothing listens.
	BlockedHosts []string
	// Refusals receives the handshakes in which a pod rejected the cloud's certificate.
	Refusals <-chan string
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}
