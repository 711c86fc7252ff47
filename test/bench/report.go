package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
)

// figures are the results of one stage.
type figures struct {
	stage *stage
	timing
	usage
}

type results struct {
	objects int
	stages  []figures
}

func (r results) stage(s *stage) figures {
	return r.stages[slices.IndexFunc(r.stages, func(f figures) bool { return f.stage == s })]
}

func (r results) total() figures {
	sum := figures{stage: &stage{name: "all"}}
	for _, f := range r.stages {
		sum.last += f.last
		sum.calls, sum.writes = sum.calls.plus(1, f.calls), sum.writes.plus(1, f.writes)
		sum.tokens += f.tokens
		sum.apiServerCPU += f.apiServerCPU
		sum.controller = processUsage{cpu: sum.controller.cpu + f.controller.cpu, peakBytes: f.controller.peakBytes}
	}
	return sum
}

// The tables are Markdown, and printed row by row, since a stage can take minutes.
func printRow(cells ...string) {
	fmt.Printf("| %-8s |", cells[0])
	for _, cell := range cells[1:] {
		fmt.Printf(" %10s |", cell)
	}
	fmt.Println()
}

func printHeader(cells ...string) {
	fmt.Println()
	printRow(cells...)
	fmt.Println("|----------|" + strings.Repeat("-----------:|", len(cells)-1))
}

func printHeading(s setup) {
	fmt.Printf("\n## %s: %d %s, %d workers", s.title, s.objects, s.kind.resource, s.workers)
	if s.foreignVMs > 0 {
		fmt.Printf(", %d KiB of user data, %d foreign VMs", s.userData>>10, s.foreignVMs)
	}
	if s.otherPods > 0 {
		fmt.Printf(", %d other pods", s.otherPods)
	}
	if limits := s.limits; limits.CallsPerMinute > 0 {
		fmt.Printf(", %d calls a minute, %d operations in flight", limits.CallsPerMinute, limits.OperationsInFlight)
	}
	if load, err := os.ReadFile("/proc/loadavg"); err == nil {
		fmt.Printf(" (load %s)", strings.Fields(string(load))[0])
	}
	fmt.Println()
	printHeader("stage", "median", "last", "calls", "per object", "tokens", "writes/obj", "CPU", "peak", "server CPU")
}

func seconds(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

func mebibytes(bytes int64) string { return fmt.Sprintf("%d MiB", bytes>>20) }

func printStage(f figures, objects int) {
	each := func(count int) string { return fmt.Sprintf("%.2f", float64(count)/float64(objects)) }
	printRow(f.stage.name, seconds(f.median), seconds(f.last), fmt.Sprint(f.calls.total()), each(f.calls.total()), fmt.Sprint(f.tokens),
		each(f.writes.total()), seconds(f.controller.cpu), mebibytes(f.controller.peakBytes), seconds(f.apiServerCPU))
}

func printTotals(r results) {
	printStage(r.total(), r.objects)
	fmt.Println()
	for _, f := range r.stages {
		fmt.Printf("- %s: calls: %s; writes: %s\n", f.stage.name, f.calls, f.writes)
		if f.remark != "" {
			fmt.Printf("- %s: %s\n", f.stage.name, f.remark)
		}
	}
}

func (c counts) String() string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(c)) {
		if c[key] != 0 {
			parts = append(parts, fmt.Sprint(c[key], " ", key))
		}
	}
	if len(parts) == 0 {
		return "none"
	}
	return strings.Join(parts, ", ")
}

func printRatios(ours, peer, wide results) {
	printHeader("figure", "ours", "peer", "peer/ours")
	printComparison(ours, peer)
	compare("create50", ours.stage(create).last, wide.stage(create).last, seconds)
	fmt.Println("\ncreate50 is ours with 10 workers against the peer with 50.")
}

func printGrowth(few, many results) {
	printHeader("figure", fmt.Sprint(few.objects), fmt.Sprint(many.objects), "growth")
	printComparison(few, many)
}

func printComparison(a, b results) {
	for _, f := range a.stages {
		if f.last > 0 {
			compare(f.stage.name, f.last, b.stage(f.stage).last, seconds)
		}
	}
	first, second := a.total(), b.total()
	count := func(n int) string { return fmt.Sprint(n) }
	compare("calls", first.calls.total(), second.calls.total(), count)
	compare("tokens", first.tokens, second.tokens, count)
	compare("writes", first.writes.total(), second.writes.total(), count)
	compare("CPU", first.controller.cpu, second.controller.cpu, seconds)
	compare("peak", first.controller.peakBytes, second.controller.peakBytes, mebibytes)
}

func compare[T ~int | ~int64](name string, a, b T, format func(T) string) {
	printRow(name, format(a), format(b), fmt.Sprintf("%.1f", float64(b)/float64(a)))
}
