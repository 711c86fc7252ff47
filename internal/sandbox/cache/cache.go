// Package cache keeps what the sandbox downloads or builds in the user's cache folder.
package cache

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Folder returns the cache's folder of that name. On first use it calls fill, which must create the folder.
func Folder(ctx context.Context, name string, fill func(folder string) error) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no folder to keep %s in; set HOME: %w", name, err)
	}
	folder := filepath.Join(cache, "gce-actuator", name)
	// The marker is written last, so that interrupted work is done again.
	marker := filepath.Join(folder, "complete")
	if _, err := os.Stat(marker); err == nil {
		return folder, nil
	}
	if err := os.MkdirAll(filepath.Dir(folder), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(folder + ".lock")
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return "", fmt.Errorf("locking %s: %w", lock.Path(), err)
	}
	defer lock.Close()
	if _, err := os.Stat(marker); err == nil {
		return folder, nil
	}
	if err := os.RemoveAll(folder); err != nil {
		return "", err
	}
	if err := fill(folder); err != nil {
		return "", err
	}
	return folder, os.WriteFile(marker, nil, 0o644)
}
