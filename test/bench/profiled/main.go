// Command profiled is machine-controller-manager with Go's profilers on, for the benchmark. It leaves
// cpu-PID.pprof and heap-PID.pprof, the latter from when its heap was largest, in $PROFILE_DIR.
package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime/metrics"
	"runtime/pprof"
	"time"

	"github.com/gceactuator/gce-actuator/internal/manager"
)

func main() {
	var cpu bytes.Buffer
	if err := pprof.StartCPUProfile(&cpu); err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	heap := make(chan []byte)
	go func() { heap <- largestHeap(ctx) }()

	status := manager.Main(os.Args[1:])

	pprof.StopCPUProfile()
	stop()
	for name, profile := range map[string][]byte{"cpu": cpu.Bytes(), "heap": <-heap} {
		path := filepath.Join(os.Getenv("PROFILE_DIR"), fmt.Sprintf("%s-%d.pprof", name, os.Getpid()))
		if err := os.WriteFile(path, profile, 0o644); err != nil {
			log.Fatal(err)
		}
	}
	os.Exit(status)
}

func largestHeap(ctx context.Context) []byte {
	var profile bytes.Buffer
	live, largest := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, uint64(0)
	for {
		metrics.Read(live)
		if live[0].Value.Uint64() >= largest+largest/10 {
			largest = live[0].Value.Uint64()
			profile.Reset()
			_ = pprof.WriteHeapProfile(&profile) // Writing to a buffer cannot fail.
		}
		select {
		case <-ctx.Done():
			return profile.Bytes()
		case <-time.After(200 * time.Millisecond):
		}
	}
}
