//go:build container

package container

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gceactuator/gce-actuator/internal/sandbox"
	"github.com/gceactuator/gce-actuator/test/harness"
)

const (
	version = "v0.0.0-test"
	image   = "registry.example.com/gce-actuator:" + version
	// distVariable names the release's folder. It is set only inside the namespaces.
	distVariable = "GCE_ACTUATOR_TEST_DIST"
)

func TestMain(m *testing.M) {
	step := releaseAndEnter
	if os.Getenv(distVariable) != "" {
		step = isolate
	}
	if err := step(); err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		os.Exit(1)
	}
	if os.Getenv(distVariable) != "" {
		os.Exit(m.Run())
	}
}

// releaseAndEnter does what may need a network, and then runs the tests in namespaces of their own.
// The one for process ids ends every container with the tests.
func releaseAndEnter() error {
	if _, err := exec.LookPath("runc"); err != nil || os.Geteuid() != 0 {
		return errors.New("these tests need root and runc (on Debian: apt-get install runc)")
	}
	if err := sandbox.FetchBinaries(context.Background(), os.Stderr); err != nil {
		return err
	}
	dist, err := os.MkdirTemp("", "gce-actuator-dist")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dist)
	release := exec.Command("make", "-C", harness.Root(), "release", "DIST="+dist, "VERSION="+version, "IMAGE="+image,
		"PLATFORMS=linux/"+runtime.GOARCH)
	if output, err := release.CombinedOutput(); err != nil {
		return fmt.Errorf("make release: %w\n%s", err, output)
	}

	tests := exec.Command("unshare", append([]string{"--net", "--mount", "--pid", "--mount-proc", "--kill-child"}, os.Args...)...)
	tests.Env = append(os.Environ(), distVariable+"="+dist, "TMPDIR="+dist)
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	tests.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return tests.Run()
}

// isolate turns on loopback, the only interface here. It also makes this namespace's view of the cgroups
// read-only, so that runc leaves the machine's alone.
func isolate() error {
	if os.Getpid() != 1 {
		return fmt.Errorf("unset %s: the tests set it themselves", distVariable)
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	loopback.SetUint16(unix.IFF_UP)
	return errors.Join(
		unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback),
		unix.MountSetattr(unix.AT_FDCWD, "/sys/fs/cgroup", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
}

func released(name string) string { return filepath.Join(os.Getenv(distVariable), name) }

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}
