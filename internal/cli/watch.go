package cli

import (
	"context"
	"fmt"
	"os"
	"time"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/gceactuator/gce-actuator/internal/fleet"
)

// watchFleet calls show after each change until ctx ends. It also calls it periodically, to keep the ages current.
func watchFleet(ctx context.Context, c *cluster, kinds []fleet.Kind, show func(*fleet.Fleet) error) error {
	const shortestPause, longestPause = 200 * time.Millisecond, 2 * time.Second
	options := cache.Options{Scheme: c.Scheme(), Mapper: c.RESTMapper(), DefaultTransform: cache.TransformStripManagedFields()}
	if c.namespace != "" {
		options.DefaultNamespaces = map[string]cache.Config{c.namespace: {}}
	}
	// Informers reconnect by themselves, so their errors are printed and not returned.
	watchErrors := make(chan error, 1)
	options.DefaultWatchErrorHandler = func(_ context.Context, _ *toolscache.Reflector, err error) { trySend(watchErrors, err) }
	watched, err := cache.New(c.config, options)
	if err != nil {
		return err
	}
	changed := make(chan struct{}, 1)
	notify := func(any) { trySend(changed, struct{}{}) }
	handler := toolscache.ResourceEventHandlerFuncs{AddFunc: notify, DeleteFunc: notify, UpdateFunc: func(_, object any) { notify(object) }}
	for _, kind := range kinds {
		informer, err := watched.GetInformer(ctx, kind.Object)
		if err == nil {
			_, err = informer.AddEventHandler(handler)
		}
		if err != nil {
			return err
		}
	}
	go func() { _ = watched.Start(ctx) }() // It fails only if started twice.
	watched.WaitForCacheSync(ctx)

	for ctx.Err() == nil {
		current, err := fleet.Read(ctx, watched, c.namespace, kinds)
		if err == nil {
			err = show(current)
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
		if ctx.Err() == nil {
			time.Sleep(shortestPause)
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(longestPause):
		case err := <-watchErrors:
			fmt.Fprintln(os.Stderr, "Warning: this may be out of date:", printableError(err))
			time.Sleep(longestPause)
		}
	}
	return nil
}

func trySend[T any](channel chan<- T, value T) {
	select {
	case channel <- value:
	default:
	}
}
