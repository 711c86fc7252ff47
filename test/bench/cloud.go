package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/sandbox"
)

var latencies = emulator.Latencies{
	Call: 100 * time.Millisecond, Insert: 500 * time.Millisecond,
	Boot: 8 * time.Second, Delete: 5 * time.Second, Operation: 2 * time.Second,
}

// cloud is the emulator's process.
type cloud struct {
	*emulator.Client
	// variables route Google's hosts to the emulator, for a controller that has no flag for its endpoint.
	variables []string
}

func startCloud(ctx context.Context, box *sandbox.Sandbox, s setup) (*cloud, error) {
	address, err := sandbox.FreeAddress()
	if err != nil {
		return nil, err
	}
	gcectl, err := filepath.Abs(s.gcectl)
	if err != nil {
		return nil, err
	}
	url, authority := "http://"+address, filepath.Join(box.Dir, "proxy-ca.pem")
	_, err = box.StartProcess("emulator", gcectl, []string{
		"emulator", "--listen", address, "--proxy-ca-file", authority, "--require-token",
		"--call-latency", latencies.Call.String(), "--insert-latency", latencies.Insert.String(),
		"--boot-time", latencies.Boot.String(), "--delete-time", latencies.Delete.String(),
		"--operation-time", latencies.Operation.String(),
		"--calls-per-minute", strconv.Itoa(s.limits.CallsPerMinute), "--operations-in-flight", strconv.Itoa(s.limits.OperationsInFlight),
	}, nil)
	if err != nil {
		return nil, err
	}
	c := &cloud{Client: emulator.NewClient(url), variables: []string{
		"HTTPS_PROXY=" + url, "HTTP_PROXY=" + url, "NO_PROXY=", "no_proxy=", "SSL_CERT_FILE=" + authority, "GCE_METADATA_HOST=" + address,
	}}
	for deadline := time.Now().Add(time.Minute); ; {
		_, err = c.Stats(ctx)
		if err == nil {
			return c, c.addForeignVMs(ctx, s.foreignVMs)
		}
		if time.Now().After(deadline) || sleep(ctx, 50*time.Millisecond) != nil {
			return nil, fmt.Errorf("%w\nThe emulator said:\n%s", err, box.LogTail("emulator", 10))
		}
	}
}

func (c *cloud) addForeignVMs(ctx context.Context, count int) error {
	for i, zone := range zones {
		share := (count + i) / len(zones)
		if share == 0 {
			continue
		}
		labels := map[string]string{"kubernetes-io-cluster-other": "owned"}
		if err := c.Seed(ctx, emulator.Foreign{Project: project, Zone: zone, Name: "other", Count: share, Labels: labels}); err != nil {
			return err
		}
	}
	return nil
}

// countVMs leaves out the foreign ones.
func (c *cloud) countVMs(ctx context.Context) (int, error) {
	vms, err := c.VMs(ctx, project)
	return len(vms), err
}
