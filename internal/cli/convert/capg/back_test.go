package capg_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gceactuator/gce-actuator/internal/cli/convert/capg"
	"github.com/gceactuator/gce-actuator/internal/manifest"
)

// backFrom hands a template of ours with that spec back to CAPG.
func backFrom(t *testing.T, spec string) outcome {
	now := strings.NewReplacer("infrastructure.cluster.x-k8s.io/v1beta1", "infrastructure.gce-actuator.dev/v1alpha1", "GCP", "GCE").
		Replace(template("machineType: n1-standard-2, " + spec))
	objects, diagnostics := capg.Back(parse(t, now), parse(t, template(vm)), "")
	return outcomeOf(t, objects, diagnostics)
}

func TestAliasRangesGoBack(t *testing.T) {
	const ranges = "[{ipCidrRange: /24, subnetworkRangeName: pods}]"
	backFrom(t, "networkInterfaces: [{aliasIpRanges: "+ranges+"}]").
		has("GCPMachineTemplate", map[string]string{"spec.template.spec": "{" + vm + ", aliasIPRanges: " + ranges + "}"})
}

func TestWhatCAPGLacksDoesNotGoBack(t *testing.T) {
	for spec, path := range map[string]string{
		"disks: [{}, {provisionedIops: 6000}]":                  "disks[1].provisionedIops",
		"disks: [{}, {image: data}]":                            "disks[1].image",
		"disks: [{type: pd-ssd, interface: NVME}]":              "disks[0].interface",
		"disks: [{}, {type: local-ssd, interface: SCSI}]":       "disks[1].interface",
		"networkInterfaces: [{stackType: IPV4_IPV6}]":           "networkInterfaces[0].stackType",
		"networkInterfaces: [{ipv6AccessConfigs: [{}]}]":        "networkInterfaces[0].ipv6AccessConfigs",
		"networkInterfaces: [{}, {subnetwork: storage}]":        "networkInterfaces[1]",
		"provisioningModel: FLEX_START":                         "provisioningModel",
		"maxRunDuration: 6h":                                    "maxRunDuration",
		"advancedMachineFeatures: {threadsPerCore: 1}":          "advancedMachineFeatures",
		"fallback: [{machineType: n2-standard-2}]":              "fallback",
		"operatingSystem: windows":                              "operatingSystem",
		"nodeAffinities: [{key: k, operator: IN, values: [v]}]": "nodeAffinities",
	} {
		t.Run(path, func(t *testing.T) {
			o := backFrom(t, spec)
			if o.refuses("spec.template.spec." + path + ": has no counterpart in CAPG"); o.diagnostics.Count(manifest.Error) != 1 {
				t.Errorf("want one error: %v", o.diagnostics)
			}
		})
	}
}

func TestAllThatCameFromCAPGGoesBack(t *testing.T) {
	saved := gcpCluster("", usedNet) + template(everyField) + deployment("") + machine(everyField)
	objects, diagnostics := capg.Back(run(t, capg.Options{}, saved).objects, parse(t, saved), "")
	if diagnostics.Count(manifest.Error) > 0 {
		t.Fatal(diagnostics)
	}
	outcomeOf(t, objects, diagnostics).
		has("GCPMachineTemplate", map[string]string{"spec.template.spec": fmt.Sprintf("{%s}", everyField)})
}
