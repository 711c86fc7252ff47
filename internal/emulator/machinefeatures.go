package emulator

import (
	"cmp"

	compute "google.golang.org/api/compute/v1"
)

// threadsPerCore returns how many of a type's vCPUs share a core.
func threadsPerCore(machineType string, size shape) int64 {
	if architectureOf(machineType) == "ARM64" || oneOf(seriesOf(machineType), "t2d", "h3", "h4d") || size.cpus < 2 {
		return 1
	}
	return 2
}

// GuestCPUs returns the number of CPUs that a VM's operating system sees.
func GuestCPUs(i *compute.Instance) int64 {
	name, features := lastPart(i.MachineType), i.AdvancedMachineFeatures
	size, _ := shapeOf(name)
	if features == nil || isBareMetal(name) {
		return size.cpus
	}
	threads := threadsPerCore(name, size)
	return cmp.Or(features.VisibleCoreCount, size.cpus/threads) * cmp.Or(features.ThreadsPerCore, threads)
}

// coreSteps gives, for each series, the sizes in vCPUs from which the visible cores must be a multiple of a number.
var coreSteps = map[string]map[int64]int64{
	"n1": {65: 2}, "n2": {33: 2}, "n2d": {25: 2}, "c2": {60: 2}, "c3": {88: 2, 176: 4}, "c3d": {360: 2},
	"c4": {96: 2, 144: 3, 192: 4, 288: 6}, "c4d": {193: 2}, "z3": {88: 2, 176: 4}, "h3": {0: 4}, "h4d": {0: 4},
	"m3": {128: 2}, "m4": {64: 2, 224: 4}, "a2": {96: 2}, "a3": {0: 2}, "a4": {0: 2}, "g2": {96: 2}, "g4": {0: 2},
}

func checkMachineFeatures(v *vm, size shape) *Error {
	const field = "resource.advancedMachineFeatures."
	features := v.AdvancedMachineFeatures
	if features == nil {
		return nil
	}
	threads, step := threadsPerCore(v.machineType(), size), int64(1)
	for from, multiple := range coreSteps[v.series()] {
		if size.cpus >= from {
			step = max(step, multiple)
		}
	}
	switch cores := features.VisibleCoreCount; {
	case features.ThreadsPerCore != 0 && (threads == 1 || size.shared):
		return invalid(field+"threadsPerCore", features.ThreadsPerCore, "It cannot be set for machine type %s.", v.machineType())
	case cores != 0 && isBareMetal(v.machineType()):
		return invalid(field+"visibleCoreCount", cores, "It cannot be set for a bare metal instance.")
	case cores%step != 0:
		return invalid(field+"visibleCoreCount", cores, "Must be a multiple of %d for machine type %s.", step, v.machineType())
	}
	return cmp.Or(checkBetween(field+"threadsPerCore", features.ThreadsPerCore, 0, 2),
		checkBetween(field+"visibleCoreCount", features.VisibleCoreCount, 0, size.cpus/threads),
		checkEnum(field+"turboMode", features.TurboMode, "", "ALL_CORE_MAX"),
		checkEnum(field+"performanceMonitoringUnit", features.PerformanceMonitoringUnit,
			"", "PERFORMANCE_MONITORING_UNIT_UNSPECIFIED", "ARCHITECTURAL", "STANDARD", "ENHANCED"))
}
