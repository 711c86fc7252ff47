package sandbox

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gofrs/flock"
)

func TestFindBinariesWaitsForAnotherInstallation(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("KUBEBUILDER_ASSETS", "")
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	cache, err := os.UserCacheDir()
	must(err)
	prefix := filepath.Join(cache, "gce-actuator", "kubernetes-1.34")
	must(os.MkdirAll(filepath.Join(prefix, "bin"), 0o755))
	other := flock.New(prefix + ".lock")
	must(other.Lock())
	defer other.Close()

	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, err := findBinaries(ctx, io.Discard); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("while the lock is held: got %v, want a timeout", err)
		}

		time.AfterFunc(time.Second, func() {
			for _, name := range []string{"bin/etcd", "bin/kube-apiserver", "complete"} {
				must(os.WriteFile(filepath.Join(prefix, name), nil, 0o644))
			}
			must(other.Unlock())
		})
		if folder, err := findBinaries(t.Context(), io.Discard); err != nil || folder != filepath.Join(prefix, "bin") {
			t.Errorf("after the other installation: got %q and %v", folder, err)
		}
	})
}
