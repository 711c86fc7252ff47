package gcpprovider

import (
	"slices"
	"strings"

	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// These lists of Google's machine series go out of date, so they only feed warnings, or stand in for the catalogue
// where it cannot be read.
var (
	armSeries = []string{"a4x", "c4a", "n4a", "t2a"}
	gpuSeries = []string{"a2", "a3", "a4", "a4x", "g2", "g4"}

	attachableGPUs = []string{"nvidia-tesla-k80", "nvidia-tesla-p100", "nvidia-tesla-p4", "nvidia-tesla-t4", "nvidia-tesla-v100"}

	confidentialSeries = map[string][]string{
		infrav1.Enabled:            {"c2d", "c3d", "c4d", "n2d"},
		infrav1.ConfidentialSEV:    {"c2d", "c3d", "c4d", "n2d"},
		infrav1.ConfidentialSEVSNP: {"n2d"},
		infrav1.ConfidentialTDX:    {"a3", "c3"},
	}

	hyperdiskOnlySeries = []string{"a4", "c4", "c4a", "c4d", "g4", "h4d", "m4", "n4", "n4a", "n4d", "x4"}
	seriesWithoutDisk   = map[string][]string{
		"pd-standard":        {"a3", "c3", "c3d", "h3", "z3"},
		"hyperdisk-balanced": {"e2", "n1"},
		"local-ssd":          {"e2"},
	}
)

func seriesOf(machineType string) string {
	series, _, _ := strings.Cut(machineType, "-")
	if series == "custom" {
		return "n1"
	}
	return series
}

// GuessArchitecture returns "arm64" or "amd64" from a machine type's name.
// Prefer the catalogue's answer where there is one.
func GuessArchitecture(machineType string) string {
	if slices.Contains(armSeries, seriesOf(machineType)) {
		return "arm64"
	}
	return "amd64"
}

// GuessBuiltInGPUs reports whether a machine type's name suggests that it comes
// with GPUs. Prefer the catalogue's answer where there is one.
func GuessBuiltInGPUs(machineType string) bool {
	return slices.Contains(gpuSeries, seriesOf(machineType))
}

func seriesTakesDisk(series, diskType string) bool {
	if strings.HasPrefix(diskType, "pd-") && slices.Contains(hyperdiskOnlySeries, series) {
		return false
	}
	return !slices.Contains(seriesWithoutDisk[diskType], series)
}
