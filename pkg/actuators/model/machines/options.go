package machines

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// AnnotationPrefix starts the annotations that a Machine API Machine has in place of these fields.
const AnnotationPrefix = "gce-actuator.dev/"

// fields maps each option's annotation to its field.
var fields = map[string]string{
	AnnotationPrefix + "internal-address":  "internalAddress",
	AnnotationPrefix + "external-address":  "externalAddress",
	AnnotationPrefix + "resource-policies": "resourcePolicies",
	AnnotationPrefix + "fallback":          "fallback",
	AnnotationPrefix + "on-stockout":       "onStockout",
	AnnotationPrefix + "reservation":       "reservation",
	AnnotationPrefix + "paused":            "paused",
}

// annotationsOf spells the options as annotations, so that one parser judges them for both APIs.
func annotationsOf(machine *infrav1.GCEMachineSpec) map[string]string {
	var fallbacks []string
	for _, fallback := range machine.Fallback {
		fallbacks = append(fallbacks, gcpprovider.Fallback{MachineType: fallback.MachineType, Standard: fallback.ProvisioningModel != ""}.String())
	}
	return map[string]string{
		AnnotationPrefix + "internal-address":  spellAddress(machine.InternalAddress),
		AnnotationPrefix + "external-address":  spellAddress(machine.ExternalAddress),
		AnnotationPrefix + "resource-policies": strings.Join(machine.ResourcePolicies, ","),
		AnnotationPrefix + "fallback":          strings.Join(fallbacks, ","),
		AnnotationPrefix + "on-stockout":       machine.OnStockout,
		AnnotationPrefix + "reservation":       machine.Reservation,
		AnnotationPrefix + "paused":            strconv.FormatBool(machine.Paused),
	}
}

func spellAddress(source *infrav1.AddressSource) string {
	switch {
	case source == nil:
		return ""
	case source.Pool != "":
		return "pool:" + source.Pool
	}
	return source.Name
}

// fieldOf turns the path of an option's annotation into that of its field.
func fieldOf(path string) string {
	key := strings.TrimSuffix(strings.TrimPrefix(path, "metadata.annotations["), "]")
	if field, ok := fields[key]; ok {
		return field
	}
	return path
}

// StrayAnnotations warns of our annotations on a GCEMachine, where they have no effect.
func StrayAnnotations(annotations map[string]string) gcpprovider.Findings {
	var findings gcpprovider.Findings
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if !strings.HasPrefix(key, AnnotationPrefix) || key == records.Annotation {
			continue
		}
		message := "has no effect on a GCEMachine"
		if field, ok := fields[key]; ok {
			message += "; set the spec's field " + field + " instead"
		}
		printable := strings.Trim(strconv.QuoteToASCII(key), `"`)
		findings = append(findings, gcpprovider.Finding{Path: "metadata.annotations[" + printable + "]", Message: message, Warning: true})
	}
	return findings
}

func setOptions(machine *infrav1.GCEMachineSpec, options gcpprovider.Options) {
	machine.InternalAddress = addressField(options.InternalAddress)
	machine.ExternalAddress = addressField(options.ExternalAddress)
	machine.ResourcePolicies = options.ResourcePolicies
	machine.OnStockout = string(options.OnStockout)
	machine.Reservation = options.Reservation
	machine.Paused = options.Paused
	for _, fallback := range options.Fallback {
		field := infrav1.Fallback{MachineType: fallback.MachineType}
		if fallback.Standard {
			field.ProvisioningModel = "Standard"
		}
		machine.Fallback = append(machine.Fallback, field)
	}
}

func addressField(source gcpprovider.AddressSource) *infrav1.AddressSource {
	if source == (gcpprovider.AddressSource{}) {
		return nil
	}
	return &infrav1.AddressSource{Name: source.Name, Pool: source.Pool}
}
