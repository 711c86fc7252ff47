package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
)

// keep writes a file for this run into the profiles' folder.
func (r *run) keep(name string, content []byte) error {
	name = fmt.Sprintf("%s-%s-%d-%d-workers-%s", r.title, r.kind.resource, r.initial, r.workers, name)
	return os.WriteFile(filepath.Join(r.profiles, name), content, 0o644)
}

func (r *run) keepLog() error {
	if r.profiles == "" || r.controller == nil {
		return nil
	}
	text, err := os.ReadFile(r.sandbox.LogPath(controllerLog))
	if err != nil {
		return err
	}
	return r.keep("controller.log", text)
}

// profileAPIServer takes CPU profiles, a few seconds each, until the stage ends.
func (r *run) profileAPIServer(ctx context.Context, s *stage) {
	for i := 1; ctx.Err() == nil; i++ {
		err := r.keepServerProfile(ctx, fmt.Sprintf("apiserver-%s-%d.pprof", s.name, i))
		if err != nil && ctx.Err() == nil {
			fmt.Fprintln(os.Stderr, "bench: profiling the API server:", err)
			return
		}
	}
}

func (r *run) keepServerProfile(ctx context.Context, name string) error {
	reply, err := r.cluster.open(ctx, http.MethodGet, "/debug/pprof/profile?seconds=5", "")
	if err != nil {
		return err
	}
	defer reply.Close()
	profile, err := io.ReadAll(reply)
	if err != nil {
		return err
	}
	return r.keep(name, profile)
}
