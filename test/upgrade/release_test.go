//go:build upgrade

package upgrade

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gceactuator/gce-actuator/test/harness"
)

// lastRelease is the commit to upgrade from. Move it after each release.
const lastRelease = "b47874b2bd017895024be70ad47aea7d1a6686d3"

// buildLastRelease returns the path of the last release's controller. It builds each commit only once.
func buildLastRelease() (string, error) {
	binary := filepath.Join(harness.Root(), "bin", "test", lastRelease, "machine-controller-manager")
	if _, err := os.Stat(binary); err == nil {
		return binary, nil
	}
	if err := run(harness.Root(), "git", "cat-file", "-e", lastRelease+"^{commit}"); err != nil {
		return "", fmt.Errorf("the last release, commit %s, is not in this checkout's git history. "+
			"In a shallow clone, run `git fetch --unshallow` first: %w", lastRelease, err)
	}
	source, err := os.MkdirTemp("", "gce-last-release-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(source)

	archive := filepath.Join(source, "source.tar")
	if err := run(harness.Root(), "git", "archive", "--output="+archive, lastRelease); err != nil {
		return "", err
	}
	if err := run(source, "tar", "-xf", archive); err != nil {
		return "", err
	}
	// The binary gets its name only when it is whole, so that an interrupted build is not reused.
	partial := binary + ".partial"
	err = run(source, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", partial, "./cmd/machine-controller-manager")
	if err != nil {
		return "", err
	}
	return binary, os.Rename(partial, binary)
}

func run(folder, program string, args ...string) error {
	command := exec.Command(program, args...)
	command.Dir = folder
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return nil
}
