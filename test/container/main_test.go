//go:build container

package container

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/gceactuator/gce-actuator/internal/sandbox"
	"github.com/gceactuator/gce-actuator/internal/sandbox/isolation"
	"github.com/gceactuator/gce-actuator/test/container/kubelet"
)

const release = kubelet.Release("container")

// The tests run in namespaces of their own, with which every container ends. The cgroups are read-only there,
// so runc leaves the machine's alone.
func TestMain(m *testing.M) {
	space, err := isolation.Current()
	if err == nil && space != nil {
		os.Exit(m.Run())
	}
	if err == nil {
		err = prepareAndIsolate()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		os.Exit(1)
	}
}

// prepareAndIsolate first does what may need a network.
func prepareAndIsolate() error {
	if _, err := exec.LookPath("runc"); err != nil || os.Geteuid() != 0 {
		return errors.New("these tests need root and runc (on Debian: apt-get install runc)")
	}
	if err := errors.Join(sandbox.FetchBinaries(context.Background(), os.Stderr), release.Make()); err != nil {
		return err
	}
	return isolation.Run((*exec.Cmd).Run)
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
