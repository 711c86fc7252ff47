package gcpprovider

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

const annotationPrefix = "gce-actuator.dev/"

// The annotations' names, without the prefix.
const (
	// optionInternalAddress gives the first interface a fixed internal IP: a ComputeAddress's name, or
	// `pool:` and a label selector.
	optionInternalAddress = "internal-address"
	// optionExternalAddress gives the first interface a fixed external IP, named in the same way as an
	// internal one.
	optionExternalAddress = "external-address"
	// optionResourcePolicies names ComputeResourcePolicies for the VM and its disks, comma-separated.
	optionResourcePolicies = "resource-policies"
	// optionFallback lists what to try in a stockout, comma-separated: `machineType=TYPE`,
	// `provisioningModel=Standard`, or both joined by `+`.
	optionFallback = "fallback"
	// optionOnStockout is `Fail` or `Wait`, for when no choice is left.
	optionOnStockout = "on-stockout"
	// optionReservation is `any`, `none`, or a reservation's name.
	optionReservation = "reservation"
	// optionPaused stops all writes to the cloud while it is `"true"`.
	optionPaused = "paused"
)

var optionNames = []string{
	optionInternalAddress, optionExternalAddress, optionResourcePolicies,
	optionFallback, optionOnStockout, optionReservation, optionPaused,
}

// Options is what a Machine can ask for beyond the provider spec.
type Options struct {
	// InternalAddress and ExternalAddress belong to the first network interface.
	InternalAddress, ExternalAddress AddressSource
	// ResourcePolicies names ComputeResourcePolicies in the Machine's namespace.
	ResourcePolicies []string
	// Fallback lists what to try, in order, when the spec's VM cannot be had.
	Fallback   []Fallback
	OnStockout StockoutPolicy
	// Reservation is "any", "none", a reservation's name, or empty for Google's default.
	Reservation string
	// Paused forbids writes to the cloud.
	Paused bool
}

// AddressSource picks a ComputeAddress in the Machine's namespace, by Name or
// by the label selector Pool. The zero value picks none.
type AddressSource struct{ Name, Pool string }

// StockoutPolicy says what a Machine does when no capacity is left to try.
// If it is empty, only Machines that the autoscaler added fail.
type StockoutPolicy string

// The values of the on-stockout annotation.
const (
	StockoutFail StockoutPolicy = "Fail"
	StockoutWait StockoutPolicy = "Wait"
)

func optionPath(name string) string {
	return keyPath("metadata.annotations", annotationPrefix+name)
}

// ParseOptions reads the annotations under gce-actuator.dev/. An option with an
// error is left unset. An empty value is the same as no annotation.
func ParseOptions(annotations map[string]string) (Options, Findings) {
	var options Options
	var fs Findings
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		name, ours := strings.CutPrefix(key, annotationPrefix)
		value := strings.TrimSpace(annotations[key])
		switch {
		case !ours || key == records.Annotation:
		case !slices.Contains(optionNames, name):
			fs.warnf(optionPath(name), "unknown annotation, which has no effect; the nearest known one is %s", annotationPrefix+nearest(name, optionNames))
		case value != "":
			parsed := options
			faults := parsed.set(name, value)
			if fs = append(fs, faults...); len(faults.Errors()) == 0 {
				options = parsed
			}
		}
	}
	return options, fs
}

func (o *Options) set(name, value string) Findings {
	var fs Findings
	path := optionPath(name)
	switch name {
	case optionInternalAddress:
		o.InternalAddress = fs.parseAddress(path, value)
	case optionExternalAddress:
		o.ExternalAddress = fs.parseAddress(path, value)
	case optionResourcePolicies:
		o.ResourcePolicies = commaList(value)
		for _, policy := range o.ResourcePolicies {
			fs.requireObjectName(path, "ComputeResourcePolicy", policy)
		}
	case optionFallback:
		o.Fallback = fs.parseFallbacks(path, value)
	case optionOnStockout:
		o.OnStockout = fs.parseStockoutPolicy(path, value)
	case optionReservation:
		if o.Reservation = value; strings.EqualFold(value, "any") || strings.EqualFold(value, "none") {
			o.Reservation = strings.ToLower(value)
		}
		fs.checkName(path, o.Reservation)
	case optionPaused:
		paused, err := strconv.ParseBool(value)
		// Whoever set it wanted writes to stop, so a doubt means paused.
		o.Paused = paused || err != nil
		if err != nil {
			fs.warnf(path, `%s is read as "true"; use "true" or "false"`, quote(value))
		}
	}
	return fs
}

// commaList splits a value at commas, dropping blank and repeated entries.
func commaList(value string) []string {
	var entries []string
	seen := map[string]bool{"": true}
	for entry := range strings.SplitSeq(value, ",") {
		if entry = strings.TrimSpace(entry); !seen[entry] {
			seen[entry] = true
			entries = append(entries, entry)
		}
	}
	return entries
}

func (fs *Findings) parseAddress(path, value string) AddressSource {
	pool, isPool := strings.CutPrefix(value, "pool:")
	if !isPool {
		fs.requireObjectName(path, "ComputeAddress", value)
		return AddressSource{Name: value}
	}
	pool = strings.TrimSpace(pool)
	if selector, err := labels.Parse(pool); err != nil || selector.Empty() {
		fs.errorf(path, "%s is not a pool: put a label selector after the colon, like pool:role=egress", quote(value))
	}
	return AddressSource{Pool: pool}
}

func (fs *Findings) parseStockoutPolicy(path, value string) StockoutPolicy {
	for _, policy := range []StockoutPolicy{StockoutFail, StockoutWait} {
		if strings.EqualFold(value, string(policy)) {
			return policy
		}
	}
	fs.errorf(path, "%s is not allowed: use Fail or Wait", quote(value))
	return ""
}

// ValidateOptions returns the faults that show only with spec and options side by side.
func ValidateOptions(spec *Spec, options Options) Findings {
	var fs Findings
	reserved := options.Reservation != "" && options.Reservation != "any" && options.Reservation != "none"
	if reserved {
		if fs.checkName(optionPath(optionReservation), options.Reservation) && Interruptible(spec) {
			fs.errorf(optionPath(optionReservation), "a Spot or preemptible VM cannot use a reservation; remove one of the two")
		}
	}
	if name := options.InternalAddress.Name; name != "" && name == options.ExternalAddress.Name {
		fs.errorf(optionPath(optionExternalAddress), "%s is also the internal address; name another ComputeAddress", quote(name))
	}
	for _, fallback := range options.Fallback {
		fs.checkFallback(optionPath(optionFallback), spec, fallback, reserved)
	}
	return fs
}
