package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
)

type milestone int

const (
	recorded milestone = iota
	provisioned
	running
	deleted
	milestones
)

// object holds the few fields that the benchmark reads, for any kind.
type object struct {
	Metadata struct {
		Name, UID, ResourceVersion string
		Annotations                struct {
			Record string `json:"gce-actuator.dev/record"`
		}
	}
	Status json.RawMessage
}

// fleet notes when each object first reaches each milestone.
type fleet struct {
	mu      sync.Mutex
	reached [milestones]map[string]bool
	times   [milestones][]time.Time
}

func newFleet() *fleet {
	f := &fleet{}
	for i := range f.reached {
		f.reached[i] = map[string]bool{}
	}
	return f
}

// watch returns only with an error, such as that an object has failed.
func (f *fleet) watch(ctx context.Context, c *cluster, k kind) error {
	for version := "0"; ; {
		stream, err := c.open(ctx, http.MethodGet, k.path("")+"?watch=true&resourceVersion="+version, "")
		if err != nil {
			return err
		}
		err = f.follow(json.NewDecoder(stream), k, &version)
		stream.Close()
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
}

func (f *fleet) follow(events *json.Decoder, k kind, version *string) error {
	for {
		var event struct {
			Type   string
			Object object
		}
		if err := events.Decode(&event); err != nil {
			return err
		}
		metadata := event.Object.Metadata
		switch event.Type {
		case "ERROR":
			return errors.New("the benchmark's watch fell too far behind")
		case "DELETED":
			f.note(deleted, metadata.Name)
		}
		*version = metadata.ResourceVersion
		if metadata.Annotations.Record != "" {
			f.note(recorded, metadata.Name)
		}
		if len(event.Object.Status) == 0 {
			continue
		}
		reached, err := k.progress(event.Object.Status)
		if err != nil {
			return fmt.Errorf("%s: %w", metadata.Name, err)
		}
		for _, m := range reached {
			f.note(m, metadata.Name)
		}
	}
}

func (f *fleet) note(m milestone, name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.reached[m][name] {
		f.reached[m][name] = true
		f.times[m] = append(f.times[m], time.Now())
	}
}

// await returns the times, in order, once count objects have reached the milestone.
func (f *fleet) await(ctx context.Context, m milestone, count int) ([]time.Time, error) {
	for {
		f.mu.Lock()
		times := f.times[m]
		f.mu.Unlock()
		if len(times) >= count {
			return times, nil
		}
		if err := sleep(ctx, 20*time.Millisecond); err != nil {
			return nil, err
		}
	}
}
