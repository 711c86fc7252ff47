package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
)

// senders is how many requests the benchmark has under way at once.
const senders = 8

// cluster speaks plain JSON to the API server. A typed client would take processor time from what
// is being measured.
type cluster struct {
	host string
	http *http.Client
	// writes are the benchmark's own, to be taken off the API server's count.
	writes writeCounter
}

func newCluster(config *rest.Config) (*cluster, error) {
	config = rest.CopyConfig(config)
	config.DisableCompression = true
	client, err := rest.HTTPClientFor(config)
	return &cluster{host: strings.TrimSuffix(config.Host, "/"), http: client}, err
}

func (c *cluster) open(ctx context.Context, method, path, body string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.host+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	c.writes.note(method, path)
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusTooManyRequests {
		response.Body.Close()
		if err := sleep(ctx, 200*time.Millisecond); err != nil {
			return nil, err
		}
		return c.open(ctx, method, path, body)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		return nil, fmt.Errorf("%s %s: %s", method, path, text)
	}
	return response.Body, nil
}

// send makes one request. reply may be nil.
func (c *cluster) send(ctx context.Context, method, path, body string, reply any) error {
	content, err := c.open(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer content.Close()
	if reply != nil {
		return json.NewDecoder(content).Decode(reply)
	}
	_, err = io.Copy(io.Discard, content)
	return err
}

func inParallel(ctx context.Context, count int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range senders {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				if err := do(ctx, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
