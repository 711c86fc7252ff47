// Package manager wires the controllers into one process. controllers.go lists them.
package manager

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/gceactuator/gce-actuator/internal/version"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
)

// machineAPILease is also machine-api-provider-gcp's lease, so the two never act at once.
const machineAPILease = "cluster-api-provider-gcp-leader"

func build(ctx context.Context, cluster *rest.Config, s *settings) (*environment, error) {
	options, err := managerOptions(s)
	if err != nil {
		return nil, err
	}
	cluster = rest.CopyConfig(cluster)
	cluster.QPS = -1 // The API server's priority and fairness paces us.
	cluster.UserAgent = commandName + " " + version.UserAgent()
	manager, err := ctrlmanager.New(cluster, options)
	if err != nil {
		return nil, err
	}

	env := newEnvironment(ctx, manager, s)
	for _, controller := range controllers {
		if !s.enabled(controller.name) {
			continue
		}
		if err := awaitCaches(ctx, env, controller.name, controller.needs); err != nil {
			return nil, fmt.Errorf("controller %s: %w", controller.name, err)
		}
		if err := controller.add(ctx, env); err != nil {
			return nil, fmt.Errorf("controller %s: %w", controller.name, err)
		}
	}
	return env, addMonitoring(env)
}

func managerOptions(s *settings) (ctrlmanager.Options, error) {
	options := ctrlmanager.Options{
		Scheme: runtime.NewScheme(),
		Cache: cache.Options{
			SyncPeriod:       new(10 * time.Minute),
			DefaultTransform: cache.TransformStripManagedFields(),
			ByObject: map[client.Object]cache.ByObject{
				&corev1.Secret{}: {Transform: credentials.StripMetadata},
				&corev1.Node{}:   {Transform: stripNode},
			},
		},
		// Reading one Secret must not pull every Secret into memory.
		Client: client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}}}},

		Metrics:                 metricsserver.Options{BindAddress: s.metricsAddress},
		GracefulShutdownTimeout: new(10 * time.Second),

		LeaderElection:                s.leaderElect,
		LeaderElectionID:              leaseName(s),
		LeaderElectionNamespace:       s.leaseNamespace,
		LeaderElectionReleaseOnCancel: true,
		// For the default two minutes: renew every 20 s, and give up after 110 s.
		LeaseDuration: &s.leaseDuration,
		RenewDeadline: new(s.leaseDuration * 11 / 12),
		RetryPeriod:   new(s.leaseDuration / 6),
	}
	if s.namespace != "" {
		options.Cache.DefaultNamespaces = map[string]cache.Config{s.namespace: {}}
	}
	if inPod := os.Getenv("KUBERNETES_SERVICE_HOST") != ""; s.leaseNamespace == "" && !inPod {
		options.LeaderElectionNamespace = s.namespace
	}

	if s.enabled("webhooks") {
		var err error
		if options.WebhookServer, err = webhookServer(s.webhookAddress, s.webhookCertDir); err != nil {
			return options, fmt.Errorf("controller webhooks: %w", err)
		}
	}
	return options, schemes.AddToScheme(options.Scheme)
}

// stripNode drops the largest parts of a Node, which no controller here reads or writes back.
func stripNode(object any) (any, error) {
	if node, ok := object.(*corev1.Node); ok {
		node.ManagedFields, node.Status.Images = nil, nil
	}
	return object, nil
}

// leaseName depends on the controllers, so that processes with different ones can run side by side.
func leaseName(s *settings) string {
	switch {
	case s.enabled("machine") || s.enabled("machineset"):
		return machineAPILease
	case s.enabled("clusterapi"):
		return "gce-actuator-clusterapi"
	case s.enabled("companions"):
		return "gce-actuator-companions"
	}
	return "gce-actuator-" + strings.Join(s.controllers, "-")
}

// awaitCaches makes /readyz?synced depend on the caches of these kinds. They start with the manager, so that a replica
// has them filled before it becomes the leader.
func awaitCaches(ctx context.Context, env *environment, name string, kinds []client.Object) error {
	informers := make([]cache.Informer, len(kinds))
	for i, kind := range kinds {
		var err error
		informers[i], err = env.manager.GetCache().GetInformer(ctx, kind, cache.BlockUntilSynced(false))
		if meta.IsNoMatchError(err) {
			return fmt.Errorf("%w: install its CRD, or leave %s out of --controllers", err, name)
		} else if err != nil {
			return err
		}
	}
	env.syncChecks = append(env.syncChecks, func(*http.Request) error {
		for i, informer := range informers {
			if !informer.HasSynced() {
				return fmt.Errorf("the cache of %T has not synced", kinds[i])
			}
		}
		return nil
	})
	return nil
}
