package manager

import (
	"context"
	"flag"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"

	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/gceactuator/gce-actuator/internal/manager/webhook"
)

func init() {
	register("webhooks", func(flags *flag.FlagSet) controller {
		address := flags.String("webhook-addr", ":9443", "Address on which --controllers=webhooks serves HTTPS.")
		folder := flags.String("webhook-cert-dir", "/etc/gce-actuator/tls", "Folder with the webhook's tls.crt and tls.key, which are read again when they change.")
		return controller{
			configure: func(options *ctrlmanager.Options) (err error) {
				options.WebhookServer, err = webhookServer(*address, *folder)
				return err
			},
			setup: func(_ context.Context, env *environment) error {
				server := env.manager.GetWebhookServer()
				server.Register(webhook.Path, webhook.Handler())
				return env.manager.AddReadyzCheck("webhook-server", server.StartedChecker())
			},
		}
	})
}

func webhookServer(address, folder string) (ctrlwebhook.Server, error) {
	host, portText, _ := net.SplitHostPort(address)
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || port == 0 {
		return nil, fmt.Errorf("--webhook-addr must look like :9443 or 127.0.0.1:9443, not %q", address)
	}
	for _, name := range []string{"tls.crt", "tls.key"} {
		if _, err := os.Stat(filepath.Join(folder, name)); err != nil {
			return nil, fmt.Errorf("%w: point --webhook-cert-dir at the serving certificate and its key", err)
		}
	}
	return ctrlwebhook.NewServer(ctrlwebhook.Options{Host: host, Port: int(port), CertDir: folder}), nil
}
