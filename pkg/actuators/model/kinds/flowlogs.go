package kinds

import (
	"cmp"
	"math"
	"slices"

	"google.golang.org/api/compute/v1"

	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
)

// The fields of flow logs, as records hold them.
const (
	logsPath           = "logConfig"
	intervalPath       = "logConfig.aggregationInterval"
	filterPath         = "logConfig.filterExpr"
	samplingPath       = "logConfig.flowSampling"
	metadataPath       = "logConfig.metadata"
	metadataFieldsPath = "logConfig.metadataFields"
)

// flowLogs sends every default, because the CRD's differ from Google's.
func flowLogs(spec *computev1.LogConfig) *compute.SubnetworkLogConfig {
	if spec == nil {
		return nil
	}
	return &compute.SubnetworkLogConfig{
		Enable:              true,
		AggregationInterval: cmp.Or(spec.AggregationInterval, "INTERVAL_5_SEC"),
		FlowSampling:        *cmp.Or(spec.FlowSampling, new(0.5)),
		Metadata:            cmp.Or(spec.Metadata, "INCLUDE_ALL_METADATA"),
		MetadataFields:      slices.Sorted(slices.Values(spec.MetadataFields)),
		FilterExpr:          cmp.Or(spec.FilterExpr, "true"),
		ForceSendFields:     []string{"FlowSampling", "MetadataFields"},
	}
}

func flowLogFields(spec *computev1.LogConfig) []string {
	if spec == nil {
		return []string{}
	}
	return pathsWhere(map[string]bool{
		logsPath:           true,
		intervalPath:       spec.AggregationInterval != "",
		filterPath:         spec.FilterExpr != "",
		samplingPath:       spec.FlowSampling != nil,
		metadataPath:       spec.Metadata != "",
		metadataFieldsPath: spec.MetadataFields != nil,
	})
}

// flowLogDifferences returns the fields in which two settings differ. Flow logs that are off have no other settings.
func flowLogDifferences(want, have *compute.SubnetworkLogConfig) []string {
	if !logsAreOn(want) || !logsAreOn(have) {
		return pathsWhere(map[string]bool{logsPath: logsAreOn(want) != logsAreOn(have)})
	}
	sorted := func(fields []string) []string { return slices.Sorted(slices.Values(fields)) }
	return pathsWhere(map[string]bool{
		intervalPath:       want.AggregationInterval != have.AggregationInterval,
		filterPath:         cmp.Or(want.FilterExpr, "true") != cmp.Or(have.FilterExpr, "true"),
		samplingPath:       math.Abs(want.FlowSampling-have.FlowSampling) >= 1e-6, // Google keeps 32 bits of it.
		metadataPath:       want.Metadata != have.Metadata,
		metadataFieldsPath: !slices.Equal(sorted(want.MetadataFields), sorted(have.MetadataFields)),
	})
}

func logsAreOn(config *compute.SubnetworkLogConfig) bool { return config != nil && config.Enable }

// flowLogsOver returns the settings that a subnetwork should have. A field that the spec has never set keeps its value,
// and one that it has removed gets its default.
func flowLogsOver(spec *computev1.LogConfig, have *compute.SubnetworkLogConfig, removed []string) *compute.SubnetworkLogConfig {
	managed := slices.Concat(flowLogFields(spec), removed)
	theirs := func(path string) bool { return !slices.Contains(managed, path) }
	want := flowLogs(spec)
	switch {
	case theirs(logsPath):
		return have
	case want == nil:
		return &compute.SubnetworkLogConfig{ForceSendFields: []string{"Enable"}}
	case !logsAreOn(have):
		return want
	}
	if theirs(intervalPath) {
		want.AggregationInterval = have.AggregationInterval
	}
	if theirs(filterPath) {
		want.FilterExpr = have.FilterExpr
	}
	if theirs(samplingPath) {
		want.FlowSampling = have.FlowSampling
	}
	if theirs(metadataPath) {
		want.Metadata = have.Metadata
	}
	// Google takes the list with no other kind of metadata.
	if theirs(metadataFieldsPath) && want.Metadata == "CUSTOM_METADATA" {
		want.MetadataFields = have.MetadataFields
	}
	return want
}
