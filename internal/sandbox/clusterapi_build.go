package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// buildClusterAPI builds Cluster API's manager from the module at source, with one change: its webhooks listen on
// loopback, for which it has no flag. The folder is kept, so that Go builds it only once.
func buildClusterAPI(ctx context.Context, source string, progress io.Writer) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	folder := filepath.Join(cache, "gce-actuator", filepath.Base(source))
	module, binary := filepath.Join(folder, "module"), filepath.Join(folder, ClusterAPI)
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return "", err
	}
	if _, err := os.Stat(binary); err != nil {
		fmt.Fprintf(progress, "Building Cluster API's manager into %s (a few minutes, only this once).\n", folder)
	}
	lock := flock.New(folder + ".lock")
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return "", fmt.Errorf("locking %s: %w", lock.Path(), err)
	}
	defer lock.Close()
	if err := linkWithLoopbackMain(source, module); err != nil {
		return "", err
	}

	// A copy of our go.mod keeps every other module at the version that is compiled already.
	ours, err := runGo(ctx, "env", "GOMOD")
	if err != nil {
		return "", err
	}
	modFile := filepath.Join(folder, "go.mod")
	requirements, modErr := os.ReadFile(ours)
	sums, sumErr := os.ReadFile(filepath.Join(filepath.Dir(ours), "go.sum"))
	requirements = fmt.Appendf(requirements, "\nreplace %s => %q\n", clusterAPIModule, module)
	err = errors.Join(modErr, sumErr,
		os.WriteFile(modFile, requirements, 0o644), os.WriteFile(filepath.Join(folder, "go.sum"), sums, 0o644))
	if err != nil {
		return "", err
	}
	_, err = runGo(ctx, "build", "-mod=readonly", "-modfile="+modFile, "-buildvcs=false", "-ldflags=-s -w", "-o", binary, clusterAPIModule)
	return binary, err
}

// linkWithLoopbackMain fills module with links to all that source holds, and with a main.go of its own.
func linkWithLoopbackMain(source, module string) error {
	const options = "webhook.Options{"
	main, err := os.ReadFile(filepath.Join(source, "main.go"))
	if err != nil {
		return err
	}
	if bytes.Count(main, []byte(options)) != 1 {
		return fmt.Errorf("%s/main.go no longer has one %s, so its webhooks cannot be kept to loopback", source, options)
	}
	main = bytes.Replace(main, []byte(options), []byte(options+`Host: "127.0.0.1",`), 1)
	entries, err := os.ReadDir(source)
	err = errors.Join(err, os.RemoveAll(module), os.Mkdir(module, 0o755), os.WriteFile(filepath.Join(module, "main.go"), main, 0o644))
	for _, entry := range entries {
		if err == nil && entry.Name() != "main.go" {
			err = os.Symlink(filepath.Join(source, entry.Name()), filepath.Join(module, entry.Name()))
		}
	}
	return err
}
