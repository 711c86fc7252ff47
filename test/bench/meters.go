package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// counts are keyed by a cloud method or an API resource.
type counts map[string]int

func (c counts) total() (sum int) {
	for _, n := range c {
		sum += n
	}
	return sum
}

// plus returns c with other added that many times.
func (c counts) plus(times int, other counts) counts {
	sum := counts{}
	maps.Copy(sum, c)
	for key, n := range other {
		sum[key] += times * n
		if sum[key] == 0 {
			delete(sum, key)
		}
	}
	return sum
}

// usage is a reading of all meters, or the difference between two.
type usage struct {
	calls, writes   counts
	tokens, refused int
	controller      processUsage
	apiServerCPU    time.Duration
}

func (u usage) since(before usage) usage {
	return usage{
		calls: u.calls.plus(-1, before.calls), writes: u.writes.plus(-1, before.writes),
		tokens: u.tokens - before.tokens, refused: u.refused - before.refused,
		controller:   processUsage{cpu: u.controller.cpu - before.controller.cpu, peakBytes: u.controller.peakBytes},
		apiServerCPU: u.apiServerCPU - before.apiServerCPU,
	}
}

func (r *run) readMeters(ctx context.Context) (usage, error) {
	stats, err := r.cloud.Stats(ctx)
	if err != nil {
		return usage{}, err
	}
	now := usage{calls: counts(stats.Calls), writes: counts{}, tokens: stats.Tokens, refused: stats.Throttled}
	now.controller, err = r.controller.usage()
	if err != nil {
		return now, err
	}
	text, err := r.cluster.open(ctx, http.MethodGet, "/metrics", "")
	if err != nil {
		return now, err
	}
	defer text.Close()
	err = scanMetrics(text, func(s sample) {
		switch {
		case s.name == "process_cpu_seconds_total":
			now.apiServerCPU = time.Duration(s.value * float64(time.Second))
		case s.name == "apiserver_request_total" && slices.Contains([]string{"POST", "PUT", "PATCH", "APPLY", "DELETE"}, s.label("verb")):
			// The API server's own housekeeping, and leases, are in other resources.
			if resource := s.label("resource"); resource == r.kind.resource || resource == "nodes" || resource == "events" {
				now.writes[resource] += int(s.value)
			}
		}
	})
	r.cluster.writes.takeFrom(now.writes)
	return now, err
}

// writeCounter counts writes by resource.
type writeCounter struct {
	mu     sync.Mutex
	counts counts
}

func (w *writeCounter) note(method, path string) {
	if method == http.MethodGet {
		return
	}
	_, rest, namespaced := strings.Cut(path, "/namespaces/"+namespace+"/")
	if !namespaced {
		rest = strings.TrimPrefix(path, "/api/v1/")
	}
	resource, _, _ := strings.Cut(rest, "/")
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.counts == nil {
		w.counts = counts{}
	}
	w.counts[resource]++
}

func (w *writeCounter) takeFrom(all counts) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for resource := range all {
		all[resource] -= w.counts[resource]
	}
}

// sample is a line of Prometheus's text format. Prometheus's own parser is not used, because parsing
// the histograms would take more processor time than the controller does in some stages.
type sample struct {
	name, labels string
	value        float64
}

func (s sample) label(name string) string {
	_, rest, _ := strings.Cut(s.labels, ","+name+`="`)
	value, _, _ := strings.Cut(rest, `"`)
	return value
}

func scanMetrics(text io.Reader, visit func(sample)) error {
	lines := bufio.NewScanner(text)
	for lines.Scan() {
		line := lines.Text()
		space := strings.LastIndexByte(line, ' ')
		if value, err := strconv.ParseFloat(line[space+1:], 64); err == nil && space > 0 && line[0] != '#' {
			name, labels, _ := strings.Cut(line[:space], "{")
			visit(sample{name, "," + labels, value})
		}
	}
	return lines.Err()
}

type processUsage struct {
	cpu time.Duration
	// peakBytes is the most that has been resident so far.
	peakBytes int64
}

// readProcess reads /proc, so it works only on Linux.
func readProcess(pid int) (processUsage, error) {
	const tick = 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return processUsage{}, err
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return processUsage{}, err
	}
	var user, system, kibibytes int64
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	if _, err := fmt.Sscan(fields[11]+" "+fields[12]+" "+peak, &user, &system, &kibibytes); err != nil {
		return processUsage{}, fmt.Errorf("reading the usage of process %d: %w", pid, err)
	}
	return processUsage{cpu: time.Duration(user+system) * tick, peakBytes: kibibytes << 10}, nil
}
